package mqsc

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
)

// spell writes an attribute so that Parse reads the same value, unless that is
// a secret, which it hides. Each string in it is written by quoteText.
func (a *attribute) spell(value string, quoteText func(string) string) string {
	switch {
	case a.typ.shape == shapeFlag || a.typ.secret && value != "":
		return a.field(value).String()
	case a.typ.item != nil:
		items := strings.Split(value, ",")
		for i := range items {
			items[i] = quoteText(items[i])
		}
		value = strings.Join(items, ",")
	case a.typ.isString():
		value = quoteText(value)
	}
	return fmt.Sprintf("%s(%s)", a.name, value)
}

// quote writes text as an MQSC string. That cannot hold a line break, which a client's selector may, so each becomes a blank.
func quote(text string) string {
	text = strings.Map(func(r rune) rune {
		if isControl(r) {
			return ' '
		}
		return r
	}, text)
	return "'" + cmp.Or(strings.ReplaceAll(strings.TrimRight(text, " "), "'", "''"), " ") + "'"
}

// isControl reports whether MQSC has no way to write a character.
func isControl(r rune) bool { return r != '\t' && unicode.IsControl(r) }

// Quoted returns a name or text as a command must spell it: bare where that means the same, and otherwise in quotes.
func Quoted(name string) string {
	if name != "" && name == upper(name) && len(name) <= objectName.max && namePattern.MatchString(name) {
		return name
	}
	return quote(name)
}
