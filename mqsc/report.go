package mqsc

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Message is one numbered part of a reply.
type Message struct {
	// ID ends in a severity letter, as AMQ8006I does.
	ID   string `json:"id"`
	Text string `json:"text"`
	// Detail holds further lines of prose, and Record the object that DISPLAY shows.
	Detail []string `json:"detail,omitempty"`
	Record []Field  `json:"record,omitempty"`
}

func say(id, text string) Message { return Message{ID: id, Text: text} }

// WithoutSeverity returns the message with an ID such as AMQ8006, which older monitoring programs look for.
func (m Message) WithoutSeverity() Message {
	m.ID = strings.TrimRight(m.ID, "IWEST")
	return m
}

// Outcome is how a command ended.
type Outcome struct {
	// Reason is a reason code, or 0 if the command succeeded.
	Reason int `json:"reason,omitempty"`
	// Notices are for the person who typed the command. They are no part of the report.
	Notices []string `json:"notices,omitempty"`
	// Changes are what the command would do. Only a plan has them.
	Changes []Change `json:"changes,omitempty"`
}

// FieldType says how to read a field's value.
type FieldType string

// The types of field other than text. A flag's value is YES or NO.
const (
	FieldNumber FieldType = "number"
	FieldFlag   FieldType = "flag"
)

// Field is one attribute of a record.
type Field struct {
	Name  Attr      `json:"name"`
	Value string    `json:"value"`
	Type  FieldType `json:"type,omitempty"`
	// Leads keeps the field out of a report's right column.
	Leads bool `json:"leads,omitempty"`
}

func (a *attribute) field(value string) Field {
	field := Field{Name: a.name, Value: value}
	switch {
	case a.typ.secret && value != "":
		field.Value = "********"
	case a.typ.shape == shapeFlag:
		field.Type = FieldFlag
	case a.typ.shape == shapeNumber && value != "" && !strings.ContainsFunc(value, unicode.IsLetter):
		field.Type = FieldNumber
	}
	return field
}

// String returns the field as a report shows it: MAXDEPTH(5000), DESCR( ) or NOSHARE.
func (f Field) String() string {
	switch {
	case f.Type != FieldFlag:
		return Printable(string(f.Name) + "(" + cmp.Or(f.Value, " ") + ")")
	case f.Value == no:
		return "NO" + string(f.Name)
	}
	return string(f.Name)
}

// startsLine reports whether a field must be first on its line of a report. Monitoring programs that ask only for a
// depth or a channel's state find the line with that keyword, and read the first value on it.
func (c *Command) startsLine(kind Kind, attr Attr) bool {
	return len(c.requested) == 1 && c.requested[0] == attr && (attr == "CURDEPTH" || attr == "STATUS" && kind == KindChStatus)
}

// Monitoring programs cut a report's lines at fixed offsets, so these are a promise.
const (
	indent     = "   "
	leftWidth  = 37
	rightWidth = 36
)

// String returns the message's lines in a report, each with its newline.
func (m Message) String() string {
	var b strings.Builder
	b.WriteString(Printable(m.ID+": "+m.Text) + "\n")
	for _, line := range m.Detail {
		b.WriteString(Printable(line) + "\n")
	}
	for rest := m.Record; len(rest) > 0; {
		left := rest[0].String()
		rest = rest[1:]
		padding := leftWidth - utf8.RuneCountInString(left)
		b.WriteString(indent + left + strings.Repeat(" ", max(padding, 0)))
		if padding >= 0 && len(rest) > 0 && !rest[0].Leads {
			right := rest[0].String()
			rest = rest[1:]
			if utf8.RuneCountInString(right) > rightWidth {
				b.WriteByte('\n')
			}
			b.WriteString(indent + right)
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// Banner returns the opening of a report. A blank name means that syntax alone is checked.
func Banner(version, manager string) string {
	second := "Starting MQSC syntax check."
	if manager != "" {
		second = "Starting MQSC for queue manager " + Printable(manager) + "."
	}
	return "Siding " + version + "\n" + second + "\n\n\n"
}

// Echo returns the statement as a report repeats it. Comments and requests for help get no number.
func (s Statement) Echo(number int) string {
	_, asksForHelp := s.Help()
	var b strings.Builder
	for i, line := range s.Lines {
		label := ""
		if i == 0 && !s.IsEmpty() && !asksForHelp {
			label = strconv.Itoa(number)
		}
		fmt.Fprintf(&b, "%6s : %s\n", label, Printable(line))
	}
	return b.String()
}

// Tally counts the commands of a session. Invalid ones are read, but do not count as failed.
type Tally struct{ Read, Invalid, Failed int }

// String returns the three lines that close a report.
func (t Tally) String() string {
	return counted(t.Read, "No MQSC commands read.", "One MQSC command read.", "MQSC commands read.") +
		counted(t.Invalid, "No commands have a syntax error.", "One command has a syntax error.", "commands have a syntax error.") +
		counted(t.Failed, "All valid MQSC commands were processed.",
			"One valid MQSC command could not be processed.", "valid MQSC commands could not be processed.")
}

func counted(n int, none, one, many string) string {
	switch n {
	case 0:
		return none + "\n"
	case 1:
		return one + "\n"
	}
	return strconv.Itoa(n) + " " + many + "\n"
}
