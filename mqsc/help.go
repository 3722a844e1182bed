package mqsc

import (
	"fmt"
	"slices"
	"strings"
)

const pageWidth = 79

// Help answers a statement that asks for help: one that starts with HELP or ?, or ends with ?.
// The other words may be a verb, a verb and a noun, a noun, or an attribute.
func (s Statement) Help() (Message, bool) {
	words := strings.Fields(upper(s.Text))
	switch {
	case len(words) == 0 || s.fault != "":
		return Message{}, false
	case words[0] == "HELP" || words[0] == "?":
		words = words[1:]
	case words[len(words)-1] == "?" && len(words) <= 3:
		words = words[:len(words)-1]
	default:
		return Message{}, false
	}
	if len(words) == 0 {
		return commandsMessage(""), true
	}
	word := func(i int) string { return strings.SplitN(words[i], "(", 2)[0] }
	if verb, ok := findVerb(word(0)); ok {
		if len(words) > 1 {
			if f := findForm(verb, word(1)); f != nil {
				return f.helpMessage(), true
			}
		}
		return commandsMessage(verb), true
	}
	return keywordMessage(word(0)), true
}

// commandsMessage lists the commands of one verb, or all the verbs.
func commandsMessage(verb Verb) Message {
	m := say("AMQ8426I", "Valid MQSC commands are:")
	m.Detail = []string{""}
	if verb == "" {
		for _, word := range verbs() {
			m.Detail = append(m.Detail, wrap(fmt.Sprintf("    %-8s", word), strings.Repeat(" ", 12), nouns(Verb(word)))...)
		}
		m.Detail = append(m.Detail, "    END", "", "For more, type HELP and a command or keyword, as in HELP DEFINE QLOCAL.")
		return m
	}
	for _, noun := range nouns(verb) {
		m.Detail = append(m.Detail, findForm(verb, noun).summary())
	}
	return m
}

func (f *form) summary() string { return fmt.Sprintf("    %-18s %s", f, f.help) }

// keywordMessage explains a noun, or an attribute for each kind that has it.
func keywordMessage(word string) Message {
	m := say("AMQ8427I", "Valid syntax for "+head(word, 80)+":")
	m.Detail = []string{""}
	for _, verb := range verbs() {
		if f := findForm(Verb(verb), word); f != nil {
			m.Detail = append(m.Detail, f.summary())
		}
	}
	for _, row := range attributeTable {
		if string(row.name) == word {
			var kinds []string
			for _, kind := range row.on {
				kinds = append(kinds, string(kind))
			}
			m.Detail = append(m.Detail, row.explain(" on "+strings.Join(kinds, ", "))...)
		}
	}
	for _, f := range formTable {
		for _, row := range f.options {
			if string(row.name) == word {
				m.Detail = append(m.Detail, row.explain(" on "+f.String())...)
			}
		}
	}
	if len(m.Detail) == 1 {
		m = commandsMessage("")
		m.Detail = append(m.Detail, "There is no command or keyword "+head(word, 80)+".")
	}
	return m
}

func (a *attribute) explain(where string) []string {
	title := "    " + a.syntax() + where
	if a.initial != "" && a.use.settable() && a.typ.shape != shapeFlag {
		title += ", default " + a.initial
	}
	if a.use != acts {
		title += " (" + a.use.String() + ")"
	}
	return append([]string{title}, wrap("       ", "       ", strings.Fields(a.help+"."))...)
}

func (u use) String() string {
	return [...]string{acts: "acts", kept: "kept, with a notice", closes: "kept, fails closed", shown: "read-only", always: "read-only"}[u]
}

// syntax returns the attribute as it is written: MAXDEPTH(0-999999999) or SHARE|NOSHARE.
func (a *attribute) syntax() string {
	if a.typ.shape == shapeFlag {
		return strings.Join(a.spellings(), "|")
	}
	return fmt.Sprintf("%s(%s)", a.name, a.typ.brief())
}

// title returns the command as far as its name.
func (f *form) title() string {
	return f.String() + [...]string{unnamed: "", exact: "(name)", exactOrAll: "(name|*)", generic: "(name*)"}[f.naming]
}

func (f *form) syntaxMessage(kinds []Kind) Message {
	var items []string
	for _, p := range f.parameters(kinds) {
		switch {
		case f.verb != Display || p.isOption:
			items = append(items, p.syntax())
		case slices.Contains(f.selectors, p.name):
			items = append(items, fmt.Sprintf("%s[(%s)]", p.name, p.typ.brief()))
		case p.name != schemas[f.kinds[0]].nameAttr:
			items = append(items, string(p.name))
		}
	}
	if f.verb == Display {
		items = append(items, "WHERE(attribute operator value)")
	}
	m := say("AMQ8427I", "Valid syntax for the MQSC command:")
	m.Detail = append([]string{"", "  " + f.title()}, wrap("    ", "    ", items)...)
	return m
}

// helpMessage gives the syntax, then explains the parameters that do something.
func (f *form) helpMessage() Message {
	m := f.syntaxMessage(f.kinds)
	m.Detail = append(m.Detail, "", "  "+f.help+".")
	// The last kinds of a noun are the ones on which most attributes act.
	kinds := slices.Clone(f.kinds)
	slices.Reverse(kinds)
	for _, p := range f.parameters(kinds) {
		if p.isOption || f.sets() && p.use == acts {
			m.Detail = append(m.Detail, wrap(fmt.Sprintf("    %-9s", p.name), strings.Repeat(" ", 13), strings.Fields(p.help+"."))...)
		}
	}
	return m
}

// wrap fills lines with words, each after a blank. The first line starts with first, the others with rest.
func wrap(first, rest string, words []string) []string {
	var lines []string
	line := first
	for i, word := range words {
		if i > 0 && len(line)+1+len(word) > pageWidth {
			lines, line = append(lines, line), rest
		}
		line += " " + word
	}
	if len(words) > 0 {
		lines = append(lines, line)
	}
	return lines
}
