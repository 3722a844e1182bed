package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// mention finds a command line in backquotes, or at the start of a line or a pipe's stage.
var mention = regexp.MustCompile("(?m)(?:`|^|^\\$ |\\| )siding ([a-z][^`|#\n]*)")

// fileHeader is how a file in one of Siding's formats begins, which is no command.
var fileHeader = regexp.MustCompile(`^store \d`)

// checkMention demands that a command and its flags exist. Its operands may be left out.
func checkMention(line string) error {
	words := strings.Fields(line)
	root := rootCommand()
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	cmd, _, err := root.Find(words)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	for _, word := range words {
		word, _, _ = strings.Cut(strings.Trim(word, "[]"), "=")
		if name, long := strings.CutPrefix(word, "--"); long && cmd.Flag(name) == nil ||
			len(word) == 2 && word[0] == '-' && cmd.Flags().ShorthandLookup(word[1:]) == nil {
			return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), word)
		}
	}
	return nil
}

// TestManual runs the examples. This covers the commands in prose and tables too.
func TestManualMentionsOnlyRealCommands(t *testing.T) {
	for name, page := range manualPages(t) {
		for _, match := range mention.FindAllStringSubmatch(page, -1) {
			if err := checkMention(match[1]); err != nil && !fileHeader.MatchString(match[1]) {
				t.Errorf("%s.md has %q: %v", name, "siding "+match[1], err)
			}
		}
	}
	for _, stale := range []string{"launch QM1", "run QM1 --no-such-flag", "mqsc -z QM1"} {
		if checkMention(stale) == nil {
			t.Errorf("siding %s passes for real", stale)
		}
	}
}

var (
	sourceFile = regexp.MustCompile("`([\\w/]+/\\w+\\.go)`")
	link       = regexp.MustCompile(`\]\((?:docs/)?(?:([\w-]+)\.md)?(?:#([\w-]+))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	notAnchor  = regexp.MustCompile(`[^\w -]`)
)

func TestManualNamesOnlyRealFiles(t *testing.T) {
	for name, page := range manualPages(t) {
		for _, match := range sourceFile.FindAllStringSubmatch(page, -1) {
			_, fromRoot := os.Stat("../../" + match[1])
			_, amongParts := os.Stat("../../" + partsFolder + match[1])
			if fromRoot != nil && amongParts != nil {
				t.Errorf("%s.md names %s, which does not exist", name, match[1])
			}
		}
	}
}

func TestManualLinksOnlyToRealHeadings(t *testing.T) {
	pages := manualPages(t)
	for name, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			headings := heading.FindAllStringSubmatch(pages[cmp.Or(match[1], name)], -1)
			fits := func(h []string) bool {
				return match[2] == "" || match[2] == strings.ReplaceAll(notAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-")
			}
			if !slices.ContainsFunc(headings, fits) {
				t.Errorf("%s.md has the link %s, which leads nowhere", name, match[0])
			}
		}
	}
}
