package brokerxml

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// maxNumber is the largest number that MQSC takes.
const maxNumber = 999999999

var (
	propertyPattern = regexp.MustCompile(`\$\{([^{}:]+)(?::([^{}]*))?\}`)
	modes           = []string{"OFF", "STRICT", "ON_DEMAND", "OFF_WITH_REDISTRIBUTION"}
)

// expand fills in each ${name} and ${name:default}, and trims the result. One
// that has no value stays: it is an error only where the value is needed.
func (r *reader) expand(text string) string {
	size := 0
	return strings.TrimSpace(propertyPattern.ReplaceAllStringFunc(text, func(property string) string {
		name, fallback, hasFallback := strings.Cut(property[2:len(property)-1], ":")
		value, ok := r.Property(strings.TrimSpace(name))
		size += len(value)
		if size > maxBytes {
			return "" // the text is already too long for any use
		}
		switch {
		case ok:
			return value
		case hasFallback:
			return fallback
		}
		return property
	}))
}

// missingProperty says which property of an expanded text has no value, if any.
func missingProperty(text string) string {
	match := propertyPattern.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	return fmt.Sprintf("${%s} has no value; set the environment variable %[1]s, or write ${%[1]s:default}", shorten(match[1]))
}

// expandOrFail expands a text that is needed, so a property with no value is an error.
func (r *reader) expandOrFail(e *element, raw string) (string, bool) {
	text := r.expand(raw)
	if problem := missingProperty(text); problem != "" {
		r.fail(e, "<%s>: %s", e.name, problem)
		return "", false
	}
	return text, true
}

// required returns an attribute that must not be blank.
func (r *reader) required(e *element, name string) (string, bool) {
	raw, _ := e.rawAttribute(name)
	value, ok := r.expandOrFail(e, raw)
	if ok && value == "" {
		r.fail(e, `<%s> needs %s="..."`, e.name, name)
	}
	return value, value != ""
}

// onlyChild returns the child of a name that may stand only once, or nil.
func (r *reader) onlyChild(parent *element, name string) *element {
	found := parent.childrenNamed(name)
	if len(found) == 0 {
		return nil
	}
	if len(found) > 1 {
		r.fail(found[1], "<%s> was already given on line %d: expected it only once", found[1].name, found[0].line)
	}
	return found[0]
}

// text returns the content of a child that may stand only once. The element is nil if there is none to use.
func (r *reader) text(parent *element, name string) (string, *element) {
	if e := r.onlyChild(parent, name); e != nil {
		if text, ok := r.expandOrFail(e, e.rawText()); ok {
			return text, e
		}
	}
	return "", nil
}

func (r *reader) badValue(e *element, value, allowed string) {
	r.fail(e, "<%s> is %q: expected %s", e.name, shorten(value), allowed)
}

func (r *reader) boolean(parent *element, name string) (value bool, e *element) {
	text, e := r.text(parent, name)
	value, err := strconv.ParseBool(text)
	if e != nil && err != nil {
		r.badValue(e, text, "true or false")
		return false, nil
	}
	return value, e
}

// yesOrNo returns a boolean as MQSC writes it, or "" if it is not given.
func (r *reader) yesOrNo(parent *element, name string) (string, *element) {
	switch value, e := r.boolean(parent, name); {
	case e == nil:
		return "", nil
	case value:
		return "YES", e
	default:
		return "NO", e
	}
}

func (r *reader) number(parent *element, name string, least int64, allowed string) (int64, *element) {
	text, e := r.text(parent, name)
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case e != nil && (err != nil || n < least):
		r.badValue(e, text, allowed)
		return 0, nil
	case n > maxNumber:
		r.addNotice(e, "<%s> is lowered to the largest that Siding takes, %d", e.name, maxNumber)
	}
	return min(n, maxNumber), e
}

// mode returns the CLWLMODE that an element's children ask for, or "".
func (r *reader) mode(parent *element) string {
	if text, e := r.text(parent, "message-load-balancing"); e != nil {
		return r.checkedMode(e, "<"+e.name+">", text)
	}
	switch forward, e := r.boolean(parent, "forward-when-no-consumers"); {
	case e == nil:
		return ""
	case forward:
		return "STRICT"
	}
	return "ON_DEMAND"
}

func (r *reader) checkedMode(e *element, label, text string) string {
	if mode := strings.ToUpper(text); slices.Contains(modes, mode) {
		return mode
	}
	r.fail(e, "%s is %q: expected OFF, STRICT, ON_DEMAND or OFF_WITH_REDISTRIBUTION", label, shorten(text))
	return ""
}

// delay returns the REDISTDL that an element's children ask for, or "".
func (r *reader) delay(parent *element) string {
	switch n, e := r.number(parent, "redistribution-delay", -1, "-1 (never), 0 (at once) or a whole number of milliseconds"); {
	case e == nil:
		return ""
	case n == -1:
		return "NEVER"
	default:
		return strconv.FormatInt(n, 10)
	}
}

// window returns the DUPWIN that an element's children ask for, or "".
func (r *reader) window(parent *element) string {
	n, e := r.number(parent, "id-cache-size", 0, "0 (off) or a whole number of ids")
	if e == nil {
		return ""
	}
	if total := (mqsc.Object{Kind: mqsc.KindQMgr}).Int("MAXDUPID"); n > int64(total) {
		r.addNotice(e, "<%s> is above %d, the most ids that all addresses keep together; raise that with ALTER QMGR MAXDUPID", e.name, total)
	}
	return strconv.FormatInt(n, 10)
}

func (r *reader) persistIDs(top *element) {
	if persist, e := r.boolean(top, "persist-id-cache"); e != nil && !persist {
		r.addHarmless(e, "<%s> false is not acted on: an id is always stored with its message", e.name)
	}
}
