package brokerxml

import (
	"slices"
	"strings"
)

// A pattern is the words of a match, in which * stands for one word and # for any number, whatever signs the file uses.
type pattern []string

// wildcards are the signs in a file's patterns.
type wildcards struct {
	delimiter, anyWords, oneWord string
	// off means that the address of a queue or a divert is never a pattern.
	off bool
}

// split returns the words of an address.
func (w wildcards) split(address string) pattern { return strings.Split(address, w.delimiter) }

func (w wildcards) join(p pattern) string { return strings.Join(p, w.delimiter) }

// parse reads a match. It reports false if a word that is no wildcard has one in it, or a * or a #.
func (w wildcards) parse(match string) (pattern, bool) {
	words := w.split(match)
	for i, word := range words {
		switch {
		case word == w.anyWords:
			words[i] = "#"
		case word == w.oneWord:
			words[i] = "*"
		case strings.ContainsAny(word, "#*"+w.anyWords+w.oneWord):
			return nil, false
		}
	}
	return words, true
}

func isWildcard(word string) bool { return word == "*" || word == "#" }

// overlaps reports whether some address fits both patterns. An address is a pattern too, which only it fits.
func (p pattern) overlaps(q pattern) bool { return p.aligns(q, true) }

// covers reports whether every address that fits q is sure to fit p.
func (p pattern) covers(q pattern) bool { return p.aligns(q, false) }

// aligns reports whether p's wildcards can stand for q's words, with the help of q's wildcards if it is mutual.
func (p pattern) aligns(q pattern, mutual bool) bool {
	// reached[i][j] means that the first i words of p and the first j of q can stand for the same words.
	reached := make([][]bool, len(p)+2)
	for i := range reached {
		reached[i] = make([]bool, len(q)+2)
	}
	reached[0][0] = true
	for i := range len(p) + 1 {
		for j := range len(q) + 1 {
			switch {
			case !reached[i][j]:
			case i < len(p) && p[i] == "#" || mutual && j < len(q) && q[j] == "#":
				reached[i+1][j], reached[i][j+1] = true, true
			case i < len(p) && j < len(q) && q[j] != "#" && (p[i] == q[j] || p[i] == "*" || mutual && q[j] == "*"):
				reached[i+1][j+1] = true
			}
		}
	}
	return reached[len(p)][len(q)]
}

// outranks reports whether Artemis takes p for the more specific. Of two that are equally so, neither outranks the other.
func (p pattern) outranks(q pattern) bool {
	open, otherOpen := slices.Contains(p, "#"), slices.Contains(q, "#")
	switch {
	case open != otherOpen:
		return otherOpen
	case open:
		return len(strings.Join(p, ".")) > len(strings.Join(q, "."))
	}
	for i := range min(len(p), len(q)) {
		if (p[i] == "*") != (q[i] == "*") {
			return q[i] == "*"
		}
	}
	return false
}
