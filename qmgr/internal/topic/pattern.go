// Package topic matches names against patterns with wildcards. It serves subscriptions,
// in IBM MQ's spelling (price/+/#) and in Artemis's (news.*.#), and address settings and diverts too.
package topic

import (
	"slices"
	"strings"
)

// The wildcards, as Words gives them. Each stands for whole levels.
const (
	OneLevel  = "*"
	AnyLevels = "#"
)

// Pattern is a name, some of whose levels may be wildcards.
type Pattern struct {
	text, delimiter string
	// words is nil if there is no wildcard, so that the text is one name.
	words []string
}

// Parse reads a subscription's topic string. Its levels are parted by the slash or the dot
// that stands beside its first wildcard. A sign that does not fill its level is plain text.
func Parse(text string) Pattern {
	for i := range len(text) {
		if !strings.Contains("#*+", text[i:i+1]) {
			continue
		}
		for _, delimiter := range []string{".", "/"} {
			begins, ends := i == 0 || text[i-1:i] == delimiter, i == len(text)-1 || text[i+1:i+2] == delimiter
			if begins && ends && (text[i] != '+' || delimiter == "/") {
				return Split(text, delimiter)
			}
		}
	}
	return Pattern{text: text}
}

// Split reads a pattern whose delimiter is known. With a blank one, each character is a level.
func Split(text, delimiter string) Pattern {
	words := strings.Split(text, delimiter)
	for i, word := range words {
		if word == "+" && delimiter == "/" {
			words[i] = OneLevel
		}
	}
	if !slices.ContainsFunc(words, isWildcard) {
		words = nil
	}
	return Pattern{text, delimiter, words}
}

func isWildcard(word string) bool { return word == OneLevel || word == AnyLevels }

// IsWild reports whether a subscription's topic string has a wildcard.
func IsWild(text string) bool { return strings.ContainsAny(text, "#*+") && Parse(text).words != nil }

func (p Pattern) String() string { return p.text }

// Words returns the levels, or nil if there is no wildcard. The caller must not change them.
func (p Pattern) Words() []string { return p.words }

// Root returns the levels before the first wildcard, with which every matching name begins.
func (p Pattern) Root() string {
	if p.words == nil {
		return p.text
	}
	return strings.Join(p.words[:slices.IndexFunc(p.words, isWildcard)], p.delimiter)
}

// Matcher returns a test of names against the pattern alone, for one goroutine at a time.
func (p Pattern) Matcher() func(name string) bool {
	var alone Index[bool]
	alone.Add(p, true)
	return func(name string) bool { return len(alone.Match(name)) > 0 }
}
