package mqsc

import (
	"fmt"
	"slices"
	"strings"
)

// Effect is a kind of Change.
type Effect string

// The effects. Run is that of a command on live state, such as STOP CHANNEL.
const (
	Creates Effect = "create"
	Alters  Effect = "alter"
	Deletes Effect = "delete"
	Clears  Effect = "clear"
	Runs    Effect = "run"
)

// Change is one thing that a planned command would do.
type Change struct {
	Effect Effect `json:"effect"`
	// Subject is a kind of object or, for Runs, a command.
	Subject    string       `json:"subject"`
	Name       string       `json:"name,omitempty"`
	Attributes []Difference `json:"attributes,omitempty"`
	// Discarded counts the messages that would be lost.
	Discarded int `json:"discarded,omitempty"`
}

// Difference is an attribute before and after a change.
type Difference struct {
	From Field `json:"from"`
	To   Field `json:"to"`
}

// timestamps change with every command, so they are not listed as differences.
var timestamps = []Attr{"ALTDATE", "ALTTIME", "CRDATE", "CRTIME"}

// Differences lists the attributes that differ between two stored objects of one kind.
func Differences(before, after Object) []Difference {
	var list []Difference
	for _, row := range schemas[after.Kind].rows[1:] { // the first is the name
		if from, to := before.Text(row.name), after.Text(row.name); from != to && !slices.Contains(timestamps, row.name) {
			list = append(list, Difference{row.field(from), row.field(to)})
		}
	}
	return list
}

// String returns the change's lines in a report, each with its newline.
func (c Change) String() string { return c.After("Would " + string(c.Effect)) }

// OneLine returns the change for a log.
func (c Change) OneLine() string {
	return strings.TrimSuffix(strings.ReplaceAll(c.After(string(c.Effect)), "\n"+indent, " "), "\n")
}

// After is String with other opening words, such as Created.
func (c Change) After(opening string) string {
	var b strings.Builder
	b.WriteString(opening + " " + c.Subject)
	if c.Name != "" {
		b.WriteString("(" + Printable(c.Name) + ")")
	}
	switch {
	case c.Discarded == 1:
		b.WriteString(" and discard one message")
	case c.Discarded > 1:
		fmt.Fprintf(&b, " and discard %d messages", c.Discarded)
	}
	b.WriteString(".\n")
	for _, d := range c.Attributes {
		switch c.Effect {
		case Creates:
			fmt.Fprintf(&b, "%s%s\n", indent, formatPlanned(d.To))
		case Deletes:
			fmt.Fprintf(&b, "%s%s\n", indent, formatPlanned(d.From))
		default:
			fmt.Fprintf(&b, "%s%s -> %s\n", indent, formatPlanned(d.From), formatPlanned(d.To))
		}
	}
	return b.String()
}

// formatPlanned writes a field as a report does, but quotes a value that could
// pass for the end of one attribute and the start of another.
func formatPlanned(f Field) string {
	if strings.Contains(f.Value, ") ") || strings.HasPrefix(f.Value, "'") {
		f.Value = quote(f.Value)
	}
	return f.String()
}
