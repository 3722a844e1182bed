package web

import (
	"strconv"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// spell writes an AMQP value for a person, and names its type. Of a long one it writes a little more than shownBodyBytes.
func spell(v codec.Value) (text, kind string) {
	if s, ok := v.Text(); ok {
		return string(s[:min(len(s), shownBodyBytes+1)]), "string"
	}
	if t, ok := v.Time(); ok {
		return t.UTC().Format(time.RFC3339Nano), "timestamp"
	}
	if n, ok := v.Uint(); ok {
		return strconv.FormatUint(n, 10), "unsigned"
	}
	if _, ok := v.UUID(); ok {
		return selector.Spelling(v), "uuid"
	}
	if b, ok := v.Binary(); ok {
		return selector.Spelling(appendSized(nil, codeBinary, b[:min(len(b), shownBodyBytes)])), "binary"
	}
	if v.IsMap() || v.IsList() {
		return string(appendStructure(nil, v, 0)), "compound"
	}
	if isPlain(v) {
		text, kind, _ = strings.Cut(formatProperty(v), ";")
		return text, kind
	}
	return selector.Spelling(v[:min(len(v), shownBodyBytes)]), "encoded"
}

// isPlain reports whether a value is a number or a boolean.
func isPlain(v codec.Value) bool {
	_, isInt := v.Int()
	_, isUint := v.Uint()
	_, isFloat := v.Float()
	_, isBool := v.Bool()
	return isInt || isUint || isFloat || isBool
}

// spellSections writes the values of a body's sections, one after another, as far as shownBodyBytes.
func spellSections(body []byte) string {
	var text []byte
	for _, section := range sections(body) {
		if len(text) > 0 {
			text = append(text, ',')
		}
		_, value, _ := section.Described()
		if text = appendStructure(text, value, 0); len(text) > shownBodyBytes {
			return string(text[:shownBodyBytes]) + "…"
		}
	}
	return string(text)
}

// appendStructure writes a value much as JSON would. It stops once the text is longer than shownBodyBytes.
func appendStructure(text []byte, v codec.Value, depth int) []byte {
	switch {
	case v.IsNull():
		return append(text, "null"...)
	case depth > codec.MaxDepth:
		return append(text, "…"...)
	case v.IsMap():
		text = append(text, '{')
		for key, value := range v.Entries() {
			text = append(appendStructure(text, key, depth+1), ':')
			if text = append(appendStructure(text, value, depth+1), ','); len(text) > shownBodyBytes {
				return text
			}
		}
		return closeStructure(text, '}')
	case v.IsList():
		text = append(text, '[')
		for item := range v.Items() {
			if text = append(appendStructure(text, item, depth+1), ','); len(text) > shownBodyBytes {
				return text
			}
		}
		return closeStructure(text, ']')
	}
	spelt, _ := spell(v)
	if isPlain(v) {
		return append(text, spelt...)
	}
	return strconv.AppendQuote(text, spelt)
}

// closeStructure puts a bracket in place of the comma that follows the last member.
func closeStructure(text []byte, bracket byte) []byte {
	if last := len(text) - 1; text[last] == ',' {
		text = text[:last]
	}
	return append(text, bracket)
}
