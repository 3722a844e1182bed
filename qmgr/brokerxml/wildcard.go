package brokerxml

import (
	"cmp"
	"slices"
	"strings"
)

// A source is an address that a queue or a divert takes messages from.
type source struct {
	// name is as Siding spells it.
	name string
	// pattern is nil unless it has wildcards.
	pattern pattern
}

func (r *reader) wildcards(top *element) wildcards {
	w := wildcards{delimiter: ".", anyWords: "#", oneWord: "*", off: r.turnsOffWildcards(top, "wild-card-routing-enabled")}
	e := r.onlyChild(top, "wildcard-addresses")
	if e == nil {
		return w
	}
	sign := func(name, usual string) string {
		text, _ := r.text(e, name)
		return cmp.Or(text, usual)
	}
	w.delimiter, w.anyWords, w.oneWord = sign("delimiter", w.delimiter), sign("any-words", w.anyWords), sign("single-word", w.oneWord)
	for _, name := range []string{"routing-enabled", "enabled"} {
		w.off = r.turnsOffWildcards(e, name) || w.off
	}
	if !w.off && (!w.partsTopics() || w.anyWords != "#" || w.oneWord != "*" && w.oneWord != w.sidingsOneWord()) {
		r.addNotice(e, "the signs %q, %q and %q are not read in a client's address, so a subscription that uses them gets nothing; "+
			"have clients write news.*.# or news/+/#", shorten(w.delimiter), shorten(w.oneWord), shorten(w.anyWords))
	}
	return w
}

func (r *reader) turnsOffWildcards(parent *element, name string) bool {
	i := slices.IndexFunc(parent.childrenNamed(name), func(e *element) bool { return strings.EqualFold(r.expand(e.rawText()), "false") })
	if i >= 0 {
		r.addNotice(parent.childrenNamed(name)[i], "<%s> false is not acted on for clients: a subscription to a pattern gets what is published "+
			"to each topic that matches and that its user may consume; see that no topic has a wildcard for a word", name)
	}
	return i >= 0
}

// partsTopics reports whether a subscription's levels can be parted by the delimiter.
func (w wildcards) partsTopics() bool { return w.delimiter == "." || w.delimiter == "/" }

// sidingsOneWord is the sign that shows the delimiter even where it stands alone.
func (w wildcards) sidingsOneWord() string {
	if w.delimiter == "/" {
		return "+"
	}
	return "*"
}

// source reads an address that may have wildcards. If Siding cannot have it, it says why.
func (w wildcards) source(address string) (_ source, problem string) {
	words, ok := w.parse(address)
	switch {
	case w.off || !ok || !slices.ContainsFunc(words, isWildcard):
		return source{name: address}, onlyIf(!usableName(address), nameRule)
	case !w.partsTopics():
		return source{}, "only a dot or a slash can part the words of a subscription. Name each address instead"
	case !usableName(strings.NewReplacer("*", "x", "#", "x").Replace(w.join(words))):
		return source{}, nameRule
	}
	return source{strings.ReplaceAll(w.join(words), "*", w.sidingsOneWord()), words}, ""
}

// wildcardQueues reads the queues of an <address> that has wildcards. The address gets no ADDRSET, which would apply to all that match it.
func (r *reader) wildcardQueues(e *element, from source, qs *queues) {
	for _, entry := range e.listEntries("anycast", "queue") {
		r.skipWithNotice(entry, "this anycast queue of %q is not acted on: a pattern never gets what is put to a queue; "+
			"give it an address of its own, and add a <divert> from the pattern to that", from.name)
	}
	for _, entry := range e.listEntries("multicast", "queue") {
		r.wildcardQueue(entry, from, qs)
	}
}

func (r *reader) wildcardQueue(e *element, from source, qs *queues) {
	r.leniently(e, func() { r.queue(e, queue{address: from.name, gathers: from.pattern, multicast: true}, "filter", qs) })
}

// onAll returns the permissions that Artemis is sure to give on every address that a pattern fits.
func (rules securityRules) onAll(p pattern) byRole {
	var best *securityRule
	for _, rule := range rules.generic {
		if !rule.unsure && rule.pattern.covers(p) && (best == nil || rule.pattern.outranks(best.pattern)) {
			best = rule
		}
	}
	if best == nil {
		return byRole{}
	}
	roles, root := best.roles, rules.signs.join(p[:slices.IndexFunc(p, isWildcard)])
	for _, rule := range rules.generic {
		if rule.mayOverrule(best) && rule.pattern.overlaps(p) && (strings.HasPrefix(root, rule.prefix) || strings.HasPrefix(rule.prefix, root)) {
			roles = roles.meet(rule.roles)
		}
	}
	for match, given := range rules.named {
		if !strings.Contains(match, "::") && p.overlaps(rules.signs.split(match)) {
			roles = roles.meet(given)
		}
	}
	return roles
}
