package main

import (
	"regexp"
	"slices"
	"strings"
)

var (
	findingLine = regexp.MustCompile(`^(?:PROBLEM|WARNING) (\S+):`)
	remedyLine  = regexp.MustCompile(`^    on (\S+): (.*)`)
)

// follow runs the commands that siding doctor has just printed for some checks, as an operator would.
func (s *story) follow(checks []string) {
	check, followed := "", map[string]bool{}
	for line := range strings.Lines(s.ReadFile("stdout")) {
		if match := findingLine.FindStringSubmatch(line); match != nil {
			check = match[1]
		} else if match := remedyLine.FindStringSubmatch(line); match != nil && slices.Contains(checks, check) {
			s.Logf("> on %s: %s", match[1], match[2])
			s.mqsc(match[1:])
			followed[check] = true
		}
	}
	if len(followed) < len(checks) {
		s.Fatalf("the doctor gave commands for %v, want %v", followed, checks)
	}
}
