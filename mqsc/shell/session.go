// Package shell runs MQSC sessions: a batch from a script or a pipe, or a
// readline shell on a terminal.
//
// Both check each command before they send it, so that an error can name its
// line, and both go on after a command that fails. Each reply is written out
// before the next command is read.
package shell

import (
	"bufio"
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

	tally mqsc.Tally
}

// Tally counts the commands so far.
func (s *Session) Tally() mqsc.Tally { return s.tally }

// Batch runs a script until END or the end of its input.
func (s *Session) Batch(ctx context.Context, script io.Reader) error {
	reader, report := mqsc.NewReader(script), bufio.NewWriter(s.Report)
	for {
		statement, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot read the commands: %w", err)
		}
		if s.Echo {
			// Flush reports a failed write.
			_, _ = report.WriteString(statement.Echo(s.tally.Read + 1))
		}
		if statement.IsEnd() {
			return report.Flush()
		}
		if err := s.run(ctx, statement, report); err != nil {
			return err
		}
	}
}

// run answers one statement and flushes the report.
func (s *Session) run(ctx context.Context, statement mqsc.Statement, report *bufio.Writer) error {
	notices, err := s.answer(ctx, statement, func(message mqsc.Message) error {
		_, err := report.WriteString(message.String())
		return err
	})
	if flushErr := report.Flush(); flushErr != nil {
		return fmt.Errorf("cannot write the report: %w", flushErr)
	}
	if statement.Ignored != "" {
		notices = append(notices, "the text after ; is ignored. Start each command on a line of its own.")
	}
	for _, notice := range notices {
		// A script should not stop because its remarks cannot be written.
		_, _ = fmt.Fprintf(s.Notices, "siding: line %d: %s\n", statement.Line, mqsc.Printable(notice))
	}
	return err
}

func (s *Session) answer(ctx context.Context, statement mqsc.Statement, emit func(mqsc.Message) error) (notices []string, err error) {
	if statement.IsEmpty() {
		return nil, nil
	}
	if help, ok := statement.Help(); ok {
		return nil, emit(help)
	}
	s.tally.Read++
	_, err = statement.Parse()
	if fault, ok := errors.AsType[*mqsc.SyntaxError](err); ok {
		s.tally.Invalid++
		for _, message := range fault.Messages() {
			if err := emit(message); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}
	if s.Executor == nil {
		return nil, nil
	}
	outcome, err := s.Executor.Execute(ctx, statement.Text, emit)
	if err != nil || outcome.Reason != 0 {
		s.tally.Failed++
	}
	if err != nil {
		return nil, fmt.Errorf("the command on line %d may or may not have run: %w", statement.Line, err)
	}
	return outcome.Notices, nil
}
