package mqsc

import (
	flags "flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flags.Bool("update", false, "write the reference page from the table")

const referencePage = "../docs/mqsc-reference.md"

func TestReferencePageIsCurrent(t *testing.T) {
	want := reference()
	if *update {
		if err := os.WriteFile(referencePage, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(referencePage); err != nil || string(got) != want {
		t.Errorf("%s is out of date (%v); run: go test ./mqsc -run Reference -update", referencePage, err)
	}
}

const referenceOpening = `# MQSC reference

Every command and attribute that Siding knows. [MQSC](mqsc.md) explains the language.
This page is generated from the table in ` + "`mqsc/table*.go` by `go test ./mqsc -run Reference -update`" + `.

| Use | Meaning |
|---|---|
| acts | Siding does what the attribute says, but for the [exceptions](#exceptions) |
| kept, with a notice | Stored and shown, so that existing scripts load. It has no effect, and a value other than the default draws a notice on stderr, unless it asks for what Siding does anyway |
| kept, fails closed | A restriction that Siding cannot enforce: while it is set, the channel admits nobody |
| read-only | Shown by DISPLAY |

Siding does not speak IBM MQ's client or channel protocols: applications use AMQP 1.0 or HTTP, and a channel leads only to another Siding.
It never runs a program that MQSC names. A secret, such as a PASSWORD, is stored but appears in no DISPLAY, dump or log.
`

func reference() string {
	var b strings.Builder
	b.WriteString(referenceOpening)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = strings.ReplaceAll(cells[i], "|", `\|`)
		}
		b.WriteString("| " + strings.Join(cells, " | ") + " |\n")
	}
	table := func(headings ...string) {
		b.WriteString("\n")
		row(headings...)
		b.WriteString(strings.Repeat("|---", len(headings)) + "|\n")
	}

	b.WriteString("\n## Commands\n\nDEFINE, ALTER and SET also take their object's attributes. DISPLAY takes their names, `ALL` and `WHERE`.\n")
	table("Command", "Does", "Options")
	for _, verb := range verbs() {
		for _, noun := range nouns(Verb(verb)) {
			f := findForm(Verb(verb), noun)
			row("`"+f.title()+"`", f.help, strings.Join(optionNotes(f), "<br>"))
		}
	}

	b.WriteString("\n## Exceptions\n\nThese act in general. In the case given they do not, and draw a notice.\n")
	table("Where", "Attributes", "Why")
	for _, e := range exceptions {
		row(strings.Trim(fmt.Sprint(e.on), "[]"), "`"+strings.Trim(fmt.Sprint(e.attrs), "[]")+"`", e.why)
	}
	for _, e := range optionExceptions {
		row(e.action, "`"+strings.Trim(fmt.Sprint(e.attrs), "[]")+"`", e.why)
	}

	for _, kind := range kindTable {
		fmt.Fprintf(&b, "\n## %s\n\n%s.", kind.kind, kind.help)
		if kind.template != "" {
			fmt.Fprintf(&b, " DEFINE takes its defaults from `%s`.", kind.template)
		}
		if kind.inert != "" {
			fmt.Fprintf(&b, " **The whole object is kept, with a notice**: %s.", kind.inert)
		}
		b.WriteString("\n")
		if kind.family == "" {
			table("Attribute", "Meaning")
			for _, a := range schemas[kind.kind].rows {
				row("`"+string(a.name)+"`", a.help)
			}
			continue
		}
		table("Attribute", "Values", "Default", "Use", "Meaning")
		for _, a := range schemas[kind.kind].rows {
			values, initial := a.typ.String(), a.initial
			switch a.typ.shape {
			case shapeFlag:
				values, initial = either(a.spellings()), a.field(a.initial).String()
			case shapeName:
				values = "a name"
			}
			use := a.use
			if !use.settable() {
				values, initial = "", ""
			} else if kind.inert != "" {
				use = kept
			}
			row("`"+string(a.name)+"`", values, initial, use.String(), a.help)
		}
	}
	return b.String()
}

func optionNotes(f *form) []string {
	var notes []string
	for _, o := range f.options {
		note := "`" + o.syntax() + "`"
		if slices.ContainsFunc(f.needs, func(set []Attr) bool { return slices.Equal(set, []Attr{o.name}) }) {
			note += ", required"
		} else if o.initial != "" && o.typ.shape != shapeFlag {
			note += ", default " + o.initial
		}
		if o.name != "ALL" {
			notes = append(notes, note+": "+o.help)
		}
	}
	for _, attr := range f.selectors {
		notes = append(notes, fmt.Sprintf("`%s(value)`: Only those with this value", attr))
	}
	return notes
}
