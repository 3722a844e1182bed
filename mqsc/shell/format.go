package shell

import (
	"bufio"
	"fmt"

	"github.com/siding-mq/siding/mqsc"
)

// A format writes the reply to one statement: any messages, then its result. It
// may leave a failed write to be found when the report is flushed.
type format interface {
	message(mqsc.Message) error
	end(result) error
}

// result is how a statement ended.
type result struct {
	mqsc.Outcome
	fault *mqsc.SyntaxError
	// unknown is why the outcome is not known.
	unknown error
}

func (s *Session) format(statement mqsc.Statement, report *bufio.Writer) format {
	if s.JSON {
		return newJSONFormat(s, statement, report)
	}
	return &textFormat{session: s, report: report}
}

// textFormat writes the report as runmqsc does.
type textFormat struct {
	session  *Session
	report   *bufio.Writer
	answered bool
}

func (f *textFormat) message(m mqsc.Message) error {
	f.answered = true
	if f.session.HideSeverity {
		m = m.WithoutSeverity()
	}
	_, err := f.report.WriteString(m.String())
	return err
}

func (f *textFormat) end(r result) error {
	switch {
	case r.fault != nil && f.session.interactive:
		_ = f.message(r.fault.Brief())
	case r.fault != nil:
		for _, m := range r.fault.MessagesIn(f.session.File) {
			_ = f.message(m)
		}
	}
	for _, change := range r.Changes {
		_, _ = fmt.Fprint(f.report, change)
	}
	if f.session.Planning && !f.answered && len(r.Changes) == 0 && r.unknown == nil {
		_, _ = fmt.Fprintln(f.report, "No change.")
	}
	return nil
}

// Trailer returns the lines that close the report.
func (s *Session) Trailer() string {
	if !s.Planning {
		return s.tally.String()
	}
	n := s.planned
	return fmt.Sprintf("%sPlan: %d to create, %d to alter, %d to delete, %d to clear, %d to run. Nothing was changed.\n",
		s.tally, n[mqsc.Creates], n[mqsc.Alters], n[mqsc.Deletes], n[mqsc.Clears], n[mqsc.Runs])
}
