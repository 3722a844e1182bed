package brokerxml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

type place struct {
	file string
	line int
}

// message makes a message about this place that is safe to print.
func (p place) message(format string, args ...any) string {
	return mqsc.Printable(fmt.Sprintf("%s: line %d: %s", p.file, p.line, fmt.Sprintf(format, args...)))
}

// An element remembers which of its parts were read, so that the rest can be
// listed, whether or not Siding has heard of them.
type element struct {
	place
	name       string // without its namespace
	order      int    // among all the elements of all the files
	attributes []attribute
	text       []byte
	children   []*element

	read, textRead bool
	// skipped means that a notice already covers the element and all that is in it.
	skipped bool
}

type attribute struct {
	name, value string
	read        bool
}

// is compares the name, and takes an underscore for a hyphen, as in message_load_balancing.
func (e *element) is(name string) bool { return strings.ReplaceAll(e.name, "_", "-") == name }

// has reports whether there is a child of that name, without marking it as read.
func (e *element) has(name string) bool {
	return slices.ContainsFunc(e.children, func(child *element) bool { return child.is(name) })
}

// childrenNamed returns the children of one name, and marks them as read.
func (e *element) childrenNamed(name string) []*element {
	var found []*element
	for _, child := range e.children {
		if child.is(name) {
			child.read = true
			found = append(found, child)
		}
	}
	return found
}

// listEntries returns the entries of a list such as <addresses>.
func (e *element) listEntries(list, name string) []*element {
	var found []*element
	for _, child := range e.childrenNamed(list) {
		found = append(found, child.childrenNamed(name)...)
	}
	return found
}

// entries returns the entries of a list, and those outside any list, as in a fragment.
func (e *element) entries(list, name string) []*element {
	return append(e.listEntries(list, name), e.childrenNamed(name)...)
}

// rawAttribute returns an attribute as it was written.
func (e *element) rawAttribute(name string) (string, bool) {
	for i := range e.attributes {
		if a := &e.attributes[i]; a.name == name {
			a.read = true
			return a.value, true
		}
	}
	return "", false
}

func (e *element) rawText() string {
	e.textRead = true
	return string(e.text)
}

// shorten cuts a user's text for a message.
func shorten(text string) string {
	const limit = 80
	count := 0
	for i := range text {
		count++
		if count > limit {
			return text[:i] + "..."
		}
	}
	return text
}
