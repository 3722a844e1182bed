package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

// An outcome is what one run of a program gave.
type outcome struct {
	stdout, stderr string
	err            error
}

func (s *story) siding(stdin string, args ...string) outcome {
	ctx, cancel := context.WithTimeout(context.Background(), 4*patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := s.command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if ctx.Err() != nil {
		s.Fatalf("siding %s hung", strings.Join(args, " "))
	}
	return outcome{stdout.String(), stderr.String(), err}
}

// report hands the output to the stdout and stderr commands, and fails the
// story unless the outcome is the one that the line asked for.
func (s *story) report(o outcome) {
	_, _ = io.WriteString(s.Stdout(), o.stdout)
	_, _ = io.WriteString(s.Stderr(), o.stderr)
	switch {
	case o.err != nil && !s.negated:
		s.Fatalf("%v", o.err)
	case o.err == nil && s.negated:
		s.Fatalf("unexpected success")
	}
}

func (s *story) runMQSC(args []string) outcome {
	script := strings.ReplaceAll(strings.Join(args[1:], " "), `"`, "'") + "\n"
	if len(args) == 3 && args[1] == "-f" {
		script = os.Expand(s.ReadFile(args[2]), s.Getenv)
	}
	return s.siding(script, "mqsc", "-e", args[0])
}

func (s *story) mqsc(args []string) { s.report(s.runMQSC(args)) }

func (s *story) join(args []string) {
	name, repository := args[0], args[1]
	define := func(kind, owner string) string {
		return fmt.Sprintf("DEFINE CHANNEL(TO.%s) CHLTYPE(%s) CLUSTER(DEMO) CONNAME('%s')", owner, kind, s.Getenv(owner+"_ADDR"))
	}
	receiver := define("CLUSRCVR", name) + " " + strings.Join(args[2:], " ")
	if name == repository {
		s.mqsc([]string{name, "ALTER QMGR REPOS(DEMO)\n" + receiver})
		return
	}
	s.mqsc([]string{name, receiver + "\n" + define("CLUSSDR", repository)})
	s.await([]string{`QMTYPE\(REPOS\)`, "mqsc", name, "DISPLAY CLUSQMGR(" + repository + ") QMTYPE"})
	s.await([]string{`QMTYPE\(`, "mqsc", repository, "DISPLAY CLUSQMGR(" + name + ") QMTYPE"})
}

func (s *story) host(args []string) {
	name, queue := args[0], args[1]
	s.mqsc(append([]string{name, "DEFINE QLOCAL(" + queue + ") CLUSTER(DEMO)"}, args[2:]...))
	for folder, d := range s.latest {
		if d.running() && folder == s.folder(folder.Name()) {
			s.await([]string{`CLUSQMGR\(` + name + `\)`, "mqsc", folder.Name(), "DISPLAY QCLUSTER(" + queue + ") CLUSQMGR"})
		}
	}
}

func (s *story) user(args []string) {
	const password = "a-long-password"
	s.Setenv("SIDING_PASSWORD", password)
	s.report(s.siding(password+"\n", append([]string{"user", "add"}, args...)...))
}

func (s *story) exits(args []string) {
	got := 0
	err := s.Exec(args[1], args[2:]...)
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		s.Check(err)
	}
	if want := s.number(args[0]); got != want {
		s.Fatalf("exit code %d, want %d", got, want)
	}
}

// within takes a leading -within=D off args.
func (s *story) within(args []string) (time.Duration, []string) {
	text, ok := strings.CutPrefix(args[0], "-within=")
	if !ok {
		return patience, args
	}
	limit, err := time.ParseDuration(text)
	s.Check(err)
	if raceEnabled() {
		limit *= 5
	}
	return limit, args[1:]
}

func (s *story) await(args []string) {
	limit, args := s.within(args)
	count := -1
	if text, ok := strings.CutPrefix(args[0], "-count="); ok {
		count, args = s.number(text), args[1:]
	}
	pattern, err := regexp.Compile("(?m)" + args[0])
	s.Check(err)
	var last outcome
	err = eventually(limit, func() error {
		last = s.observe(args[1], args[2:])
		switch n := len(pattern.FindAllString(last.stdout, -1)); {
		case count < 0 && n == 0:
			return fmt.Errorf("no match for %#q", args[0])
		case count >= 0 && n != count:
			return fmt.Errorf("%d matches for %#q, want %d", n, args[0], count)
		}
		return nil
	})
	last.err = err
	s.report(last)
}

func (s *story) observe(command string, args []string) outcome {
	switch {
	case command == "log":
		return outcome{stdout: s.daemon(args[0]).log()}
	case command == "cli":
		return s.siding("", args...)
	case command == "exec" && args[0] == "siding":
		return s.siding("", args[1:]...)
	case command != "mqsc":
		s.Fatalf("await repeats mqsc, log, cli or exec siding, not %q", command)
	}
	// A mistyped command or a dead queue manager must not pass for -count=0.
	o := s.runMQSC(args)
	if exit := (*exec.ExitError)(nil); errors.As(o.err, &exit) && (exit.ExitCode() != 10 || strings.Contains(o.stdout, "AMQ8405")) {
		s.report(o)
	}
	return o
}

var curdepth = regexp.MustCompile(`CURDEPTH\((\d+)\)`)

func (s *story) depthOf(manager, queue string) int {
	o := s.runMQSC([]string{manager, "DISPLAY QLOCAL('" + queue + "') CURDEPTH"})
	match := curdepth.FindStringSubmatch(o.stdout)
	if match == nil {
		s.Fatalf("no depth for %s on %s: %v\n%s%s", queue, manager, o.err, o.stdout, o.stderr)
	}
	return s.number(match[1])
}

// awaitDepth waits until the instances of a queue hold want messages in all.
func (s *story) awaitDepth(limit time.Duration, queue string, want int, managers ...string) {
	s.Check(eventually(limit, func() error {
		total := 0
		for _, name := range managers {
			total += s.depthOf(name, queue)
		}
		if total != want {
			return fmt.Errorf("%s on %v holds %d, want %d", queue, managers, total, want)
		}
		return nil
	}))
}

func (s *story) depth(args []string) {
	limit, args := s.within(args)
	s.awaitDepth(limit, args[1], s.number(args[2]), args[0])
}

func (s *story) reaches(args []string) {
	s.Check(eventually(patience, func() error {
		if got, want := s.depthOf(args[0], args[1]), s.number(args[2]); got < want {
			return fmt.Errorf("%s on %s holds %d, want at least %d", args[1], args[0], got, want)
		}
		return nil
	}))
}

// numbered expands a list such as 1-3,7 to one string for each number.
func (s *story) numbered(list string) []string {
	var lines []string
	for span := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		for n, last := s.number(from), s.number(to); n <= last; n++ {
			lines = append(lines, fmt.Sprint(n))
		}
	}
	return lines
}

func (s *story) lines(args []string) {
	width := 0
	if len(args) > 2 {
		width = s.number(args[2])
	}
	var text strings.Builder
	for _, line := range s.numbered(args[1]) {
		text.WriteString(line + strings.Repeat(".", max(0, width-len(line))) + "\n")
	}
	s.Check(os.WriteFile(s.MkAbs(args[0]), []byte(text.String()), 0o600))
}

func (s *story) put(args []string) {
	input := strings.Join(s.numbered(args[2]), "\n") + "\n"
	s.report(s.siding(input, append([]string{"put", args[0], args[1]}, args[3:]...)...))
}

// empty gets every message of a queue and returns their numbers, unpadded.
func (s *story) empty(manager, queue string) []string {
	var got []string
	// CURDEPTH counts a message a moment before it is on disk and can be got.
	s.Check(eventually(patience, func() error {
		o := s.siding("", "get", manager, queue)
		if o.err != nil {
			s.report(o)
		}
		got = append(got, strings.Fields(strings.ReplaceAll(o.stdout, ".", ""))...)
		if left := s.depthOf(manager, queue); left > 0 {
			return fmt.Errorf("%d messages on %s cannot be got", left, queue)
		}
		return nil
	}))
	return got
}

func (s *story) get(args []string) {
	want := s.numbered(args[2])
	s.awaitDepth(patience, args[1], len(want), args[0])
	s.demandEqual(s.empty(args[0], args[1]), want)
}

func (s *story) spread(args []string) {
	queue, want, managers := args[0], s.numbered(args[1]), args[2:]
	s.awaitDepth(patience, queue, len(want), managers...)
	var got []string
	for _, name := range managers {
		got = append(got, s.empty(name, queue)...)
	}
	slices.Sort(got)
	slices.Sort(want)
	s.demandEqual(got, want)
}

func (s *story) demandEqual(got, want []string) {
	i := 0
	for i < len(got) && i < len(want) && got[i] == want[i] {
		i++
	}
	if i < len(got) || i < len(want) {
		s.Fatalf("got %d messages, want %d; after %d alike come %v, want %v",
			len(got), len(want), i, got[i:min(i+5, len(got))], want[i:min(i+5, len(want))])
	}
}
