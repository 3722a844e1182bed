package mqsc

import (
	"slices"
	"strings"
)

// Lookup runs a DISPLAY command, and returns one attribute of each record.
type Lookup func(display string, attr Attr) []string

// Complete returns the word that is being typed at the end of a command, and the
// texts that could be appended to it. Keywords are finished in the user's case.
func Complete(typed string, lookup Lookup) (partial string, endings []string) {
	start := strings.LastIndexAny(typed, " \t,()'") + 1
	if strings.Count(typed, "'")%2 == 1 {
		start = strings.LastIndex(typed, "'")
	}
	before, partial := typed[:start], typed[start:]
	words, err := split(before)
	if err != nil || words.Stray != nil {
		return partial, nil
	}
	lower := typedInLowerCase(partial, before)
	for _, candidate := range sortedSet(candidates(words.Terms, strings.HasPrefix(partial, "'"), lookup)) {
		ending, ok := strings.CutPrefix(candidate, partial)
		if !strings.HasPrefix(candidate, "'") {
			ending, ok = strings.CutPrefix(candidate, upper(partial))
			if lower {
				ending = strings.ToLower(ending)
			}
		}
		if ok && ending == Printable(ending) {
			endings = append(endings, ending)
		}
	}
	return partial, endings
}

func typedInLowerCase(partial, before string) bool {
	if strings.ToLower(partial) == upper(partial) {
		partial, _, _ = strings.Cut(strings.TrimSpace(before), " ")
	}
	return partial != upper(partial)
}

// candidates lists the whole words that may follow terms, each with the character that must follow it.
func candidates(terms []term, quoted bool, lookup Lookup) []string {
	if len(terms) == 0 {
		return append(suffixed(verbs(), " "), "END", "HELP ")
	}
	if terms[0].keyword() == "HELP" {
		return helpCandidates(terms[1:])
	}
	verb, _ := findVerb(terms[0].keyword())
	if len(terms) == 1 {
		var words []string
		for _, noun := range nouns(verb) {
			if findForm(verb, noun).naming == unnamed {
				words = append(words, noun+" ")
			} else {
				words = append(words, noun+"(")
			}
		}
		return words
	}
	f, last := findForm(verb, terms[1].keyword()), terms[len(terms)-1]
	if f == nil {
		return nil
	}
	kinds := f.kindsFor(terms[2:])
	switch {
	case !last.unclosed():
		return f.keywords(kinds, terms[2:])
	case len(terms) == 2:
		return f.nameType.candidates(last.Values, quoted, lookup)
	case verb == Display && last.keyword() == "WHERE":
		return f.whereCandidates(last.Values, quoted, lookup)
	}
	if found, ok := f.parameter(kinds, Attr(last.keyword())); ok {
		return found.typ.candidates(last.Values, quoted, lookup)
	}
	return nil
}

func helpCandidates(terms []term) []string {
	if len(terms) > 0 {
		verb, _ := findVerb(terms[0].keyword())
		return nouns(verb)
	}
	words := suffixed(verbs(), " ")
	for _, row := range attributeTable {
		words = append(words, string(row.name))
	}
	return words
}

// keywords lists the parameters that have not been given yet.
func (f *form) keywords(kinds []Kind, given []term) []string {
	used := func(word string) bool {
		return slices.ContainsFunc(given, func(t term) bool { return t.keyword() == word })
	}
	var words []string
	for _, p := range f.parameters(kinds) {
		switch {
		case used(string(p.name)) || used("NO"+string(p.name)):
		case f.verb == Display:
			words = append(words, string(p.name))
		case p.typ.shape == shapeFlag:
			words = append(words, suffixed(p.spellings(), " ")...)
		default:
			words = append(words, string(p.name)+"(")
		}
	}
	if f.verb == Display && !used("WHERE") {
		words = append(words, "WHERE(")
	}
	return words
}

func (f *form) whereCandidates(given []value, quoted bool, lookup Lookup) []string {
	if len(given) == 0 {
		var words []string
		for _, p := range f.parameters(f.kinds) {
			if !p.isOption {
				words = append(words, string(p.name)+" ")
			}
		}
		return words
	}
	found, ok := f.parameter(f.kinds, Attr(given[0].text()))
	switch {
	case !ok:
		return nil
	case len(given) == 1:
		return suffixed(operators[found.typ.shape], " ")
	}
	return found.typ.candidates(given[2:], quoted, lookup)
}

// candidates lists the values of a type. A name that would not survive folding is offered in quotes.
func (t valueType) candidates(given []value, quoted bool, lookup Lookup) []string {
	if len(given) > 0 && t.shape != shapeList {
		return nil
	}
	words := slices.Clone(t.words)
	if t.shape == shapeNumber && t.max <= 9 {
		for n := t.min; n <= t.max; n++ {
			words = append(words, string(rune('0'+n)))
		}
	}
	for _, from := range t.live {
		for _, word := range lookup(from.display, from.attr) {
			if word == "" {
				continue
			}
			if _, fits := t.canonical(word, false); quoted || !fits || word != upper(word) || !barePattern.MatchString(word) {
				word = "'" + strings.ReplaceAll(word, "'", "''") + "'"
			}
			words = append(words, word)
		}
	}
	return suffixed(words, ") ")
}

func suffixed(words []string, suffix string) []string {
	var out []string
	for _, word := range words {
		out = append(out, word+suffix)
	}
	return out
}
