package brokerxml

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A field is a value of the file, from an element's text or from one of its attributes.
type field struct {
	at          *element
	label, text string
}

// childField returns the text of a child that may stand only once, if there is one to use.
func (r *reader) childField(parent *element, name string) (field, bool) {
	e := r.onlyChild(parent, name)
	if e == nil {
		return field{}, false
	}
	return r.field(e, "<"+e.name+">", e.rawText())
}

// attributeField returns an attribute, if there is one to use.
func (r *reader) attributeField(e *element, name string) (field, bool) {
	raw, given := e.rawAttribute(name)
	if !given {
		return field{}, false
	}
	return r.field(e, "the attribute "+name, raw)
}

// field makes a notice, not an error, of a property that has no value. Earlier releases did not read
// these fields, and an upgrade must not stop a queue manager whose environment has never had it.
func (r *reader) field(e *element, label, raw string) (field, bool) {
	f := field{e, label, r.expand(raw)}
	problem := missingProperty(f.text)
	if problem != "" {
		r.addNotice(e, "%s is not acted on: %s", label, problem)
	}
	return f, problem == ""
}

// A conversion returns a field as the value of an MQSC attribute, or "" after an error or a notice.
type conversion func(*reader, field) string

func (r *reader) badField(f field, allowed string) string {
	r.fail(f.at, "%s is %q: expected %s", f.label, shorten(f.text), allowed)
	return ""
}

func (r *reader) atMost(f field, n, most int64) string {
	if n > most {
		r.addNotice(f.at, "%s is lowered to the largest that Siding takes, %d", f.label, most)
	}
	return strconv.FormatInt(min(n, most), 10)
}

// either converts a boolean.
func either(ifTrue, ifFalse string) conversion {
	return func(r *reader, f field) string {
		switch value, err := strconv.ParseBool(f.text); {
		case err != nil:
			return r.badField(f, "true or false")
		case value:
			return ifTrue
		}
		return ifFalse
	}
}

func oneOf(words ...string) conversion {
	return func(r *reader, f field) string {
		if word := strings.ToUpper(f.text); slices.Contains(words, word) {
			return word
		}
		return r.badField(f, strings.Join(words, " or "))
	}
}

// wholeNumber converts a number, which it brings into a range. With -1, Artemis turns a setting off, and off is MQSC's word for that.
func wholeNumber(least, most int64, off string) conversion {
	return func(r *reader, f field) string {
		switch n, err := strconv.ParseInt(f.text, 10, 64); {
		case err != nil || n < -1:
			return r.badField(f, "a whole number, or -1 for none")
		case n == -1:
			return off
		default:
			return r.atMost(f, max(n, least), most)
		}
	}
}

var sizePattern = regexp.MustCompile(`^(\d{1,18}) *(?:([kKmMgG])(?:[iI]?[bB])?|[bB])?$`)

// size converts a number of bytes. Artemis's units are powers of 1024, however they are spelled.
func size(r *reader, f field) string {
	const most = 1 << 50
	parts := sizePattern.FindStringSubmatch(f.text)
	switch {
	case f.text == "-1":
		return "NOLIMIT"
	case parts == nil:
		return r.badField(f, "a whole number of bytes, which may end in KB, MB or GB, or -1 for no limit")
	}
	n, _ := strconv.ParseInt(parts[1], 10, 64) // the pattern admits only what fits
	shift := 10 * slices.Index([]string{"", "K", "M", "G"}, strings.ToUpper(parts[2]))
	return r.atMost(f, min(n, most>>shift+1)<<shift, most)
}
