package mqsc

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// unprintable reports whether a terminal, or a reader of lines, might act on a character instead of showing it.
func unprintable(r rune) bool {
	return isControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// Printable spells out, as Go escapes, the characters that could steer a terminal or forge a line.
func Printable(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, unprintable) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if unprintable(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// PrintableJSON does the same to encoded JSON, whose strings may hold such
// characters as the one-character CSI unescaped. Its values stay the same.
func PrintableJSON(text []byte) []byte {
	overlooked := func(r rune) bool { return r >= ' ' && unprintable(r) }
	if !bytes.ContainsFunc(text, overlooked) {
		return text
	}
	var escaped []byte
	for _, r := range string(text) {
		if overlooked(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}
