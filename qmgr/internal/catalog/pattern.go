package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// pattern is an ADDRSET. Of its words, * stands for one and # for any number.
type pattern struct {
	text, delimiter string
	// words is nil if there is no wildcard, so that the text is one address.
	words  []string
	policy overrides
}

func (c *Catalog) addPattern(o mqsc.Object) {
	p := pattern{text: o.Name, delimiter: mqsc.PatternDelimiter(o.Name), policy: overridesOf(o)}
	if strings.ContainsAny(p.text, "*#") {
		p.words = strings.Split(p.text, p.delimiter)
	}
	i, _ := slices.BinarySearchFunc(c.patterns, p, bySpecificity)
	c.patterns = slices.Insert(c.patterns, i, p)
	c.forgetPolicies()
}

// bySpecificity sorts the least specific pattern first. Those with # come before the rest, and the shorter of them
// first. Of two without #, the one with * at the first place where they differ comes first. Plain addresses come last.
func bySpecificity(a, b pattern) int {
	open, otherOpen := slices.Contains(a.words, "#"), slices.Contains(b.words, "#")
	switch {
	case open && !otherOpen, a.words != nil && b.words == nil:
		return -1
	case otherOpen && !open, b.words != nil && a.words == nil:
		return 1
	case open && len(a.text) != len(b.text):
		return len(a.text) - len(b.text)
	}
	weight := func(word string) int { return -slices.Index([]string{"*", "#"}, word) }
	return cmp.Or(slices.CompareFunc(a.words, b.words, func(x, y string) int { return weight(x) - weight(y) }), cmp.Compare(a.text, b.text))
}

func (p pattern) matches(address string) bool {
	if p.words == nil {
		return address == p.text
	}
	words := strings.Split(address, p.delimiter)
	// reached[i] means that the pattern so far can stand for the first i words.
	reached := make([]bool, len(words)+1)
	reached[0] = true
	for _, want := range p.words {
		if want == "#" {
			for i := range words {
				reached[i+1] = reached[i+1] || reached[i]
			}
			continue
		}
		for i, word := range slices.Backward(words) {
			reached[i+1] = reached[i] && (want == "*" || want == word)
		}
		reached[0] = false
	}
	return reached[len(words)]
}
