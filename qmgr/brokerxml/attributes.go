package brokerxml

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// attributes holds values as a command has them, in quotes where they need those. A blank one is not written.
type attributes map[mqsc.Attr]string

// leadingAttributes are written first, and in this order, since FirstReleaseScript must never change.
var leadingAttributes = []mqsc.Attr{"CLWLMODE", "REDISTDL", "DEADQ", "EXPIRYQ", "BOTHRESH", "AUTOCRT"}

func (as attributes) String() string {
	rest := slices.DeleteFunc(slices.Sorted(maps.Keys(as)), func(attr mqsc.Attr) bool { return slices.Contains(leadingAttributes, attr) })
	var parts []string
	for _, attr := range slices.Concat(leadingAttributes, rest) {
		if as[attr] != "" {
			parts = append(parts, bareAttribute(attr, as[attr]))
		}
	}
	return strings.Join(parts, " ")
}

// fillIn gives their defaults to the attributes that are blank.
func (as attributes) fillIn(defaults attributes) {
	for attr, value := range defaults {
		as[attr] = cmp.Or(as[attr], value)
	}
}

func quote(text string) string { return "'" + strings.ReplaceAll(cmp.Or(text, " "), "'", "''") + "'" }

func onlyIf(condition bool, part string) string {
	if condition {
		return part
	}
	return ""
}

// bareAttribute writes an attribute, or nothing if its value is blank.
func bareAttribute(attr mqsc.Attr, value string) string {
	return onlyIf(value != "", fmt.Sprintf("%s(%s)", attr, value))
}

// quotedAttribute does the same, with the value in quotes.
func quotedAttribute(attr mqsc.Attr, value string) string {
	return onlyIf(value != "", bareAttribute(attr, quote(value)))
}

// isCommand reports whether a text is one line of valid MQSC. It tells whether MQSC can hold a name or a value.
func isCommand(text string) bool {
	_, err := mqsc.Statement{Text: text}.Parse()
	return err == nil && mqsc.Printable(text) == text && !strings.ContainsAny(text, "\r\n\uFFFD")
}
