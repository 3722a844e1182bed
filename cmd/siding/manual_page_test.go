package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// A block is a fenced part of a page.
type block struct {
	language, text string
	// steps is empty unless it holds commands.
	steps []step
}

// A step is one shell command, or some MQSC for a queue manager.
type step struct {
	manager, command string
	// shown is the output that the page gives for it.
	shown []string
}

var (
	fence      = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	prompt     = regexp.MustCompile(`^(?:\$|(\w+)>) (.*)`)
	mqscStart  = regexp.MustCompile(`^(\* |[A-Z]{3,} [A-Z])`)
	onManager  = regexp.MustCompile(`^\* On (\w+)`)
	hereMarker = regexp.MustCompile(`<<'?(\w+)`)
	ourCommand = regexp.MustCompile(`\b(siding|curl) `)
)

func readBlocks(page string) (blocks []*block) {
	for _, match := range fence.FindAllStringSubmatch(page, -1) {
		b := &block{language: match[1], text: match[2]}
		lines := strings.Split(strings.TrimSuffix(b.text, "\n"), "\n")
		shell := b.language == "" || b.language == "sh" || b.language == "bash" || b.language == "console"
		switch {
		case (shell || b.language == "mqsc") && prompt.MatchString(b.text):
			b.steps = transcriptSteps(lines)
		case b.language == "mqsc" || b.language == "" && mqscStart.MatchString(b.text):
			b.steps = mqscSteps(lines)
		case shell && ourCommand.MatchString(b.text):
			b.steps = shellSteps(lines)
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// unfinished reports whether a shell command goes on in the next line.
func unfinished(command string) bool {
	if marker := hereMarker.FindStringSubmatch(command); marker != nil {
		return !strings.HasSuffix(command, "\n"+marker[1])
	}
	return strings.HasSuffix(command, `\`) || strings.HasSuffix(command, "|")
}

func shellSteps(lines []string) (steps []step) {
	for _, line := range lines {
		if last := len(steps) - 1; last >= 0 && unfinished(steps[last].command) {
			steps[last].command += "\n" + line
		} else if line != "" {
			steps = append(steps, step{command: line})
		}
	}
	return steps
}

func mqscSteps(lines []string) []step {
	steps := []step{{manager: "QM1"}}
	for _, line := range lines {
		if on := onManager.FindStringSubmatch(line); on != nil {
			steps = append(steps, step{manager: on[1]})
		}
		steps[len(steps)-1].command += line + "\n"
	}
	return steps
}

// transcriptSteps takes lines of which the first has a prompt.
func transcriptSteps(lines []string) (steps []step) {
	for _, line := range lines {
		if typed := prompt.FindStringSubmatch(line); typed != nil {
			steps = append(steps, step{manager: typed[1], command: typed[2]})
			continue
		}
		last := &steps[len(steps)-1]
		if more, continued := strings.CutPrefix(strings.TrimSpace(line), "+>"); continued {
			last.command += "\n" + more
		} else if last.manager == "" && unfinished(last.command) {
			last.command += "\n" + line
		} else {
			last.shown = append(last.shown, line)
		}
	}
	return steps
}

var (
	numbers = regexp.MustCompile(`\d+([.,]\d+)*`)
	spaces  = regexp.MustCompile(`\s+`)
	elision = regexp.MustCompile(`\s*(\.\.\.|…)\s*`)
)

// demandShown looks for the page's lines, in order, in the real output. Spacing and
// numbers may differ, since times and ports do, and ... stands for anything.
func demandShown(shown []string, output string) error {
	loosely := func(text string) string {
		return spaces.ReplaceAllString(numbers.ReplaceAllString(text, "0"), " ")
	}
	rest := loosely(output)
	for _, line := range shown {
		for _, part := range elision.Split(line, -1) {
			var found bool
			if _, rest, found = strings.Cut(rest, strings.TrimSpace(loosely(part))); !found {
				return fmt.Errorf("the page shows %q, which the command does not print there", line)
			}
		}
	}
	return nil
}

func TestStaleOutputIsNoticed(t *testing.T) {
	const output = "AMQ8409I: Display Queue details.\n   QUEUE(ORDERS)     TYPE(QLOCAL)\n   CURDEPTH(1000)\n"
	for shown, fresh := range map[string]bool{
		"QUEUE(ORDERS) TYPE(QLOCAL)\n...\nCURDEPTH(3)": true,
		"AMQ8409I: … details.":                         true,
		"QUEUE(ORDERS) TYPE(QALIAS)":                   false,
		"CURDEPTH(3)\nQUEUE(ORDERS)":                   false,
	} {
		steps := readBlocks("```\nQM1> dis ql(orders)\n" + shown + "\n```\n")[0].steps
		if err := demandShown(steps[0].shown, output); (err == nil) != fresh {
			t.Errorf("%q: %v", shown, err)
		}
	}
}
