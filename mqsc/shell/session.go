// Package shell runs MQSC sessions: a batch from a script or a pipe, or a
// readline shell on a terminal.
//
// Both check each command before they send it, so that an error can name its
// line, and both go on after a command that fails. Each reply is written out
// before they wait for more input.
package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/siding-mq/siding/mqsc"
)

// Executor runs one command, whose lines have been joined, and passes each
// message of the reply to emit. A command that fails is an Outcome; an error
// means that the outcome is not known.
type Executor interface {
	Execute(ctx context.Context, command string, emit func(mqsc.Message) error) (mqsc.Outcome, error)
}

// Session is one run of commands against one queue manager.
type Session struct {
	// Executor is nil when syntax alone is checked.
	Executor Executor
	// Report takes the replies, and Notices the remarks that are no part of the report.
	Report, Notices io.Writer
	// Echo repeats each command of a batch in the report.
	Echo bool
	// JSON makes the report one object for each command, which holds its notices too.
	JSON bool
	// Planning says that the Executor only tells what commands would change.
	Planning bool
	// HideSeverity writes AMQ8006 for AMQ8006I.
	HideSeverity bool
	// Prompt is written before each command is read.
	Prompt string
	// File, if not blank, has a syntax error placed by file:line:column.
	File string

	tally   mqsc.Tally
	planned map[mqsc.Effect]int
	// interactive is set once a person types the commands.
	interactive bool
}

// ErrNotRun is wrapped by an Executor's error if the command is known to have had no effect.
var ErrNotRun = errors.New("the command was not run")

// Tally counts the commands so far.
func (s *Session) Tally() mqsc.Tally { return s.tally }

// Batch runs a script until END or the end of its input.
func (s *Session) Batch(ctx context.Context, script io.Reader) error {
	reader, report := mqsc.NewReader(script), bufio.NewWriter(s.Report)
	for steps := []step(nil); ; steps = steps[1:] {
		if s.Prompt != "" && !s.JSON {
			// If this write fails, so will the next, which reports it.
			_, _ = io.WriteString(s.Report, s.Prompt)
		}
		if len(steps) == 0 {
			statement, err := reader.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return fmt.Errorf("cannot read the commands: %w", err)
			}
			steps = s.startGroup(check(statement), reader)
		}
		if s.Echo && !s.JSON {
			// Flush reports a failed write.
			_, _ = report.WriteString(steps[0].Echo(s.tally.Read + 1))
		}
		if steps[0].IsEnd() {
			return report.Flush()
		}
		if err := s.run(ctx, steps[0], report); err != nil {
			return withStarted(err, steps[1:])
		}
	}
}

// run answers one statement and flushes the report.
func (s *Session) run(ctx context.Context, statement step, report *bufio.Writer) error {
	r := result{Outcome: mqsc.Outcome{Notices: statement.Remarks()}}
	var err error
	if !statement.IsEmpty() {
		out := s.format(statement.Statement, report)
		r = s.answer(ctx, statement, out.message)
		err = out.end(r)
	}
	if err = cmp.Or(report.Flush(), err); err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	if !s.JSON || statement.IsEmpty() {
		for _, notice := range r.Notices {
			// A script should not stop because its remarks cannot be written.
			_, _ = fmt.Fprintf(s.Notices, "siding: line %d: %s\n", statement.Line, mqsc.Printable(notice))
		}
	}
	return r.unknown
}

func (s *Session) answer(ctx context.Context, statement step, emit func(mqsc.Message) error) (r result) {
	if help, ok := statement.Help(); ok {
		return result{unknown: emit(help)}
	}
	s.tally.Read++
	r.fault = statement.fault
	if r.fault != nil {
		s.tally.Invalid++
		return r
	}
	if s.Executor != nil {
		var err error
		if r.Outcome, err = s.Executor.Execute(ctx, statement.Text, emit); errors.Is(err, ErrNotRun) {
			r.unknown = fmt.Errorf("line %d: %w", statement.Line, err)
		} else if err != nil {
			r.unknown = fmt.Errorf("the command on line %d may or may not have run: %w", statement.Line, err)
		}
	}
	if r.unknown != nil || r.Reason != 0 {
		s.tally.Failed++
	}
	for _, change := range r.Changes {
		if s.planned == nil {
			s.planned = map[mqsc.Effect]int{}
		}
		s.planned[change.Effect]++
	}
	r.Notices = append(r.Notices, statement.Remarks()...)
	return r
}
