package mqsc

import (
	"cmp"
	"slices"
)

// verbs lists the verbs, in alphabetical order.
func verbs() []string {
	var words []string
	for _, f := range formTable {
		words = append(words, string(f.verb))
	}
	return sortedSet(words)
}

// nouns lists what a verb applies to, in alphabetical order.
func nouns(verb Verb) []string {
	var words []string
	for _, f := range formTable {
		if f.verb == verb {
			words = append(words, string(f.noun))
		}
	}
	return sortedSet(words)
}

func sortedSet(words []string) []string {
	slices.Sort(words)
	return slices.Compact(words)
}

func findVerb(word string) (Verb, bool) {
	verb := Verb(cmp.Or(verbSynonyms[word], word))
	return verb, slices.ContainsFunc(formTable, func(f form) bool { return f.verb == verb })
}

func findForm(verb Verb, word string) *form {
	noun := Noun(cmp.Or(nounSynonyms[word], word))
	for i := range formTable {
		if formTable[i].verb == verb && formTable[i].noun == noun {
			return &formTable[i]
		}
	}
	return nil
}

func (f *form) String() string { return string(f.verb) + " " + string(f.noun) }

// sets reports whether the command gives attributes their values.
func (f *form) sets() bool { return f.verb == Define || f.verb == Alter || f.verb == Set }

// typeAttr returns the keyword that picks one of several kinds, such as CHLTYPE, or "".
func (f *form) typeAttr() Attr {
	if !f.sets() || len(f.kinds) < 2 {
		return ""
	}
	return schemas[f.kinds[0]].typeAttr
}

// kindsFor narrows the form's kinds to the one that its typeAttr names.
func (f *form) kindsFor(terms []term) []Kind {
	for _, t := range terms {
		if Attr(t.keyword()) == f.typeAttr() && len(t.Values) == 1 {
			if kind := Kind(upper(t.Values[0].text())); slices.Contains(f.kinds, kind) {
				return on(kind)
			}
		}
	}
	return f.kinds
}

// parameter is a word that may follow a command's name.
type parameter struct {
	*attribute
	isOption bool
}

// parameters lists what may follow the name when the command is about the given kinds.
func (f *form) parameters(kinds []Kind) []parameter {
	var list []parameter
	seen := map[Attr]bool{}
	for _, kind := range kinds {
		for _, row := range schemas[kind].rows {
			if !seen[row.name] && f.takes(row) {
				seen[row.name] = true
				list = append(list, parameter{attribute: row})
			}
		}
	}
	for i := range f.options {
		list = append(list, parameter{&f.options[i], true})
	}
	return list
}

func (f *form) takes(row *attribute) bool {
	return f.verb == Display || f.sets() && (row.use.settable() || row.name == f.typeAttr())
}

// parameter finds one keyword. It also finds read-only attributes, which takes then refuses.
func (f *form) parameter(kinds []Kind, keyword Attr) (parameter, bool) {
	keyword = cmp.Or(f.aliases[keyword], keyword)
	for i := range f.options {
		if f.options[i].name == keyword {
			return parameter{&f.options[i], true}, true
		}
	}
	for _, kind := range kinds {
		if row := schemas[kind].byName[keyword]; row != nil && (f.verb == Display || f.sets()) {
			return parameter{attribute: row}, true
		}
	}
	return parameter{}, false
}

// spellings returns the ways to write a flag: SHARE and NOSHARE, or FORCE alone.
func (a *attribute) spellings() []string {
	if slices.Contains(a.typ.words, no) {
		return []string{string(a.name), "NO" + string(a.name)}
	}
	return []string{string(a.name)}
}
