package catalog

import (
	"cmp"
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

// pattern is an ADDRSET.
type pattern struct {
	topic.Pattern
	policy overrides
}

func (c *Catalog) addPattern(o mqsc.Object) {
	p := &pattern{topic.Split(o.Name, mqsc.PatternDelimiter(o.Name)), overridesOf(o)}
	c.patternsByText[o.Name] = p
	c.patterns.Add(p.Pattern, p)
	c.forgetPolicies()
}

func (c *Catalog) removePattern(text string) {
	if p := c.patternsByText[text]; p != nil {
		delete(c.patternsByText, text)
		c.patterns.Remove(p.Pattern, p)
		c.forgetPolicies()
	}
}

// bySpecificity sorts the least specific pattern first. Those with # come before the rest, and the shorter of them
// first. Of two without #, the one with * at the first place where they differ comes first. Plain addresses come last.
func bySpecificity(a, b *pattern) int {
	open, otherOpen := slices.Contains(a.Words(), "#"), slices.Contains(b.Words(), "#")
	switch {
	case open && !otherOpen, a.Words() != nil && b.Words() == nil:
		return -1
	case otherOpen && !open, b.Words() != nil && a.Words() == nil:
		return 1
	case open && len(a.String()) != len(b.String()):
		return len(a.String()) - len(b.String())
	}
	weight := func(word string) int { return -slices.Index([]string{"*", "#"}, word) }
	return cmp.Or(slices.CompareFunc(a.Words(), b.Words(), func(x, y string) int { return weight(x) - weight(y) }), cmp.Compare(a.String(), b.String()))
}
