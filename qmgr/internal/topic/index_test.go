package topic

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestBothSpellingsOfAWildcard(t *testing.T) {
	for _, c := range []struct{ pattern, root, matches, misses string }{
		{"price/+/#", "price", "price/fruit price/fruit/apple/red price//x", "price prices/fruit price.fruit"},
		{"news.*.#", "news", "news.eu news.eu.fr.paris", "news news/eu"},
		{"a/#", "a", "a a/ a/b/c", "ab /a"},
		{"#", "", "a a/b a.b /", ""},
		{"+", "", "a a.b", "a/b /a"},
		{"*", "", "a a/b", "a.b"},
		{"#/x/#/y", "", "x/y a/x/b/c/y x/x/y", "x y x/y/z"},
		{"v1.2/*/up", "v1.2", "v1.2/a.b/up", "v1.2/a/b/up"},
		{"a#", "a#", "a#", "a ab"},
		{"a/#+", "a/#+", "a/#+", "a/b"},
		{"a.+", "a.+", "a.+", "a.b"},
		{"c++/#", "c++", "c++/news", "cxx/news"},
	} {
		p := Parse(c.pattern)
		if p.Root() != c.root || IsWild(c.pattern) != (c.root != c.pattern) {
			t.Errorf("%s has the root %q, and is wild: %v", c.pattern, p.Root(), IsWild(c.pattern))
		}
		matches := p.Matcher()
		for want, names := range map[bool]string{true: c.matches, false: c.misses} {
			for name := range strings.FieldsSeq(names) {
				if matches(name) != want {
					t.Errorf("%s matches %s: %v", c.pattern, name, !want)
				}
			}
		}
	}
}

// matchesByDefinition is the rule as the manual gives it.
func matchesByDefinition(pattern, name []string) bool {
	switch {
	case len(pattern) == 0:
		return len(name) == 0
	case pattern[0] == "#":
		return matchesByDefinition(pattern[1:], name) || len(name) > 0 && matchesByDefinition(pattern, name[1:])
	}
	return len(name) > 0 && (pattern[0] == "+" || pattern[0] == name[0]) && matchesByDefinition(pattern[1:], name[1:])
}

func TestAnIndexFindsEachMatchOnceAsPatternsComeAndGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() (words []string) {
		for range 1 + random.IntN(4) {
			words = append(words, []string{"a", "b", "", "+", "#"}[random.IntN(5)])
		}
		return words
	}
	var index Index[string]
	patterns := map[string]Pattern{}
	for range 3000 {
		text := strings.Join(draw(), "/")
		if p, isThere := patterns[text]; isThere {
			index.Remove(p, text)
			delete(patterns, text)
		} else {
			patterns[text] = Parse(text)
			index.Add(patterns[text], text)
		}
		name := draw()
		var want []string
		for text := range patterns {
			if matchesByDefinition(strings.Split(text, "/"), name) {
				want = append(want, text)
			}
		}
		got := index.Match(strings.Join(name, "/"))
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("%q matches %q, want %q", name, got, want)
		}
	}
	for text, p := range patterns {
		index.Remove(p, text)
	}
	if !index.IsEmpty() {
		t.Error("something is left when every pattern has gone")
	}
}
