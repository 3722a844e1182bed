package web

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

const (
	// maxReportBytes bounds the reports of one script together, and maxStatements its commands.
	maxReportBytes = 1 << 20
	maxStatements  = 1000
	maxCompletions = 200
)

var errReportFull = errors.New("the report is full")

// display runs a DISPLAY with the user's rights.
func (c *call) display(command string, each func([]mqsc.Field)) {
	_, _ = c.admin.ExecuteAs(c.ctx, c.connection, command, func(m mqsc.Message) error { // only this could fail it
		if m.Record != nil {
			each(m.Record)
		}
		return nil
	})
}

type typedText struct {
	Text string `json:"text"`
}

// transcript is one command of a script, with its report as the shell would print it.
type transcript struct {
	Line    int      `json:"line"`
	Command string   `json:"command"`
	Report  string   `json:"report"`
	Notices []string `json:"notices,omitempty"`
	Failed  bool     `json:"failed"`
	// Cut says that the report did not fit.
	Cut bool `json:"cut"`
}

// typedScript is the commands that were typed, up to any END.
type typedScript struct {
	statements []mqsc.Statement
	// Replies has one for each of those.
	Replies []transcript `json:"replies"`
	// EndLine is the last line of the first END, or 0, and Unrun counts the commands after it.
	EndLine int `json:"endLine"`
	Unrun   int `json:"unrun"`
}

func (c *call) runScript() error {
	var typed typedText
	if err := c.readJSON(maxCommandBytes, &typed); err != nil {
		return err
	}
	s, err := readScript(typed.Text)
	if err != nil {
		return err
	}
	room := maxReportBytes
	for _, statement := range s.statements {
		if err := c.ctx.Err(); err != nil {
			return err
		}
		t := c.runStatement(statement, room)
		s.Replies, room = append(s.Replies, t), room-len(t.Report)
	}
	return c.writeJSON(http.StatusOK, s)
}

func readScript(text string) (*typedScript, error) {
	s := &typedScript{Replies: []transcript{}}
	for reader := mqsc.NewReader(strings.NewReader(text)); ; {
		switch statement, err := reader.Next(); {
		case errors.Is(err, io.EOF):
			return s, nil
		case err != nil:
			return nil, failf(http.StatusBadRequest, "the script cannot be read: %v", err)
		case statement.IsEmpty():
		case statement.IsEnd():
			s.EndLine = cmp.Or(s.EndLine, statement.Line+len(statement.Lines)-1)
		case s.EndLine > 0:
			s.Unrun++
		case len(s.statements) == maxStatements:
			return nil, failf(http.StatusRequestEntityTooLarge, "the console takes at most %d commands at once; use siding mqsc -f", maxStatements)
		default:
			s.statements = append(s.statements, statement)
		}
	}
}

// runStatement ends a DISPLAY whose report outgrows room. Any other command runs all the same.
func (c *call) runStatement(statement mqsc.Statement, room int) transcript {
	t := transcript{Line: statement.Line, Command: strings.Join(statement.Lines, "\n")}
	var report strings.Builder
	emit := func(m mqsc.Message) error {
		if text := m.String(); !t.Cut && report.Len()+len(text) <= room {
			report.WriteString(text)
			return nil
		}
		t.Cut = true
		if m.Record != nil {
			return errReportFull
		}
		return nil
	}
	// Parsing here keeps each error's line, and refuses a command whose last line promised another.
	_, err := statement.Parse()
	if help, ok := statement.Help(); ok {
		_ = emit(help)
	} else if fault, ok := errors.AsType[*mqsc.SyntaxError](err); ok {
		t.Failed = true
		for _, m := range fault.Messages() {
			_ = emit(m)
		}
	} else {
		outcome, _ := c.admin.ExecuteAs(c.ctx, c.connection, statement.Text, emit) // Cut tells of emit's error
		t.Failed, t.Notices = outcome.Reason != 0, append(outcome.Notices, statement.Remarks()...)
	}
	t.Report = report.String()
	return t
}

// complete offers completions for a command. It is a POST because what has been
// typed may hold a password, which a URL would leave in logs.
func (c *call) complete() error {
	var line typedText
	if err := c.readJSON(maxLoginBytes, &line); err != nil {
		return err
	}
	partial, endings := mqsc.Complete(line.Text, func(display string, attr mqsc.Attr) (values []string) {
		c.display(display, func(fields []mqsc.Field) {
			for _, field := range fields {
				if field.Name == attr {
					values = append(values, field.Value)
				}
			}
		})
		return values
	})
	shared := ""
	if len(endings) > 0 {
		shared = endings[0]
	}
	for _, ending := range endings {
		for !strings.HasPrefix(ending, shared) {
			shared = shared[:len(shared)-1]
		}
	}
	return c.writeJSON(http.StatusOK, struct {
		Partial string   `json:"partial"`
		Shared  string   `json:"shared"`
		Endings []string `json:"endings,omitempty"`
		Total   int      `json:"total"`
	}{partial, strings.ToValidUTF8(shared, ""), endings[:min(len(endings), maxCompletions)], len(endings)})
}
