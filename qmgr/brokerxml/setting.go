package brokerxml

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// A setting is one ADDRSET. A blank field is one that the file does not name.
type setting struct {
	pattern                             string
	mode, delay, dead, expiry, attempts string
	createQueues, createAddresses       string
	window                              string
	// firstReleaseCreation is only for FirstReleaseScript.
	firstReleaseCreation string
}

type settings struct {
	list      []*setting
	byPattern map[string]*setting
}

func (ss *settings) findOrAdd(pattern string) *setting {
	s := ss.byPattern[pattern]
	if s == nil {
		s = &setting{pattern: pattern}
		ss.list, ss.byPattern[pattern] = append(ss.list, s), s
	}
	return s
}

// settings adds to qs the queues for dead letters that a whole file names and lacks.
func (r *reader) settings(top *element, qs *queues) []*setting {
	ss := settings{byPattern: map[string]*setting{}}
	signs := r.wildcards(top)
	elements := top.entries("address-settings", "address-setting")
	// Artemis has replaced auto-create-jms-queues and now ignores it. So it counts only in a
	// file from before that, and never overrides what is inherited under the new name.
	oldName := !slices.ContainsFunc(elements, func(e *element) bool { return e.has("auto-create-queues") })
	for _, e := range elements {
		match, ok := r.required(e, "match")
		if !ok {
			continue
		}
		switch pattern, ok := signs.pattern(match); {
		case !ok:
			r.skipWithNotice(e, "<address-setting> for %q is not acted on: a pattern is words with dots between, each a wildcard or else letters, digits and / _ %% -", shorten(match))
		case ss.byPattern[pattern] != nil:
			r.skipWithNotice(e, "<address-setting> for %q is not acted on: an earlier one has the same match", match)
		default:
			r.setting(e, ss.findOrAdd(pattern), qs)
			r.creation(e, ss.findOrAdd(pattern), oldName)
		}
	}
	if r.whole {
		all := ss.findOrAdd("#")
		all.attempts, all.createQueues = cmp.Or(all.attempts, "10"), cmp.Or(all.createQueues, "YES")
		all.firstReleaseCreation = cmp.Or(all.firstReleaseCreation, "YES")
	}
	// An automatic queue is anycast, and would gather messages that were meant for subscribers.
	for _, topic := range qs.topics {
		s := ss.findOrAdd(topic)
		s.createQueues, s.firstReleaseCreation = "NO", "NO"
	}
	// An address otherwise exists only through its queues.
	for _, address := range qs.addresses {
		if qs.byAddress[address] == "" {
			ss.findOrAdd(address).createAddresses = "YES"
		}
	}
	return ss.list
}

func (r *reader) setting(e *element, s *setting, qs *queues) {
	s.mode, s.delay, s.window = r.mode(e), r.delay(e), r.window(e)
	s.dead, s.expiry = r.queueForAddress(e, "dead-letter-address", qs), r.queueForAddress(e, "expiry-address", qs)
	if n, at := r.number(e, "max-delivery-attempts", math.MinInt64, "a whole number, or -1 for no limit"); at != nil {
		s.attempts = strconv.FormatInt(max(n, 0), 10)
	}
}

// creation reads the auto-create settings, each of which is inherited on its own.
func (r *reader) creation(e *element, s *setting, oldName bool) {
	s.createQueues, _ = r.yesOrNo(e, "auto-create-queues")
	s.createAddresses, _ = r.yesOrNo(e, "auto-create-addresses")
	var jmsQueues string
	var jmsElement *element
	if s.createQueues == "" {
		jmsQueues, jmsElement = r.yesOrNo(e, "auto-create-jms-queues")
	}
	s.firstReleaseCreation = foldCreation(s.createQueues, jmsQueues, s.createAddresses)
	if oldName {
		s.createQueues = jmsQueues
	} else if jmsElement != nil {
		r.addNotice(jmsElement, "<%s> is not acted on in a file that has <auto-create-queues>, which replaces it", jmsElement.name)
	}
}

// queueForAddress returns the queue that takes what Artemis sends to a dead-letter or expiry address.
func (r *reader) queueForAddress(parent *element, name string, qs *queues) string {
	address, e := r.text(parent, name)
	switch {
	case e == nil:
		return ""
	case address == "":
		r.addNotice(e, "an empty <%s> is not acted on: that of a wider pattern still applies", e.name)
		return ""
	case !usableName(address):
		r.addNotice(e, "<%s> %q is not acted on: %s", e.name, shorten(address), nameRule)
		return ""
	case r.whole && qs.byAddress[address] == "" && qs.byName[address] == nil:
		r.addNotice(e, "<%s> %q has no queue in the file, so one of that name is defined", e.name, address)
		qs.add(queue{name: address, address: address}, e)
	}
	return cmp.Or(qs.byAddress[address], address)
}

// wildcards are the signs in a file's patterns.
type wildcards struct{ delimiter, anyWords, oneWord string }

func (r *reader) wildcards(top *element) wildcards {
	w := wildcards{".", "#", "*"}
	if e := r.onlyChild(top, "wildcard-addresses"); e != nil {
		sign := func(name, usual string) string {
			text, _ := r.text(e, name)
			return cmp.Or(text, usual)
		}
		w = wildcards{sign("delimiter", w.delimiter), sign("any-words", w.anyWords), sign("single-word", w.oneWord)}
	}
	return w
}

// pattern rewrites a match in Siding's signs, if it can be said in them.
func (w wildcards) pattern(match string) (string, bool) {
	words := strings.Split(match, w.delimiter)
	for i, word := range words {
		switch word {
		case w.anyWords:
			words[i] = "#"
		case w.oneWord:
			words[i] = "*"
		case "#", "*":
			return "", false
		}
	}
	pattern := strings.Join(words, w.delimiter)
	if w.delimiter != "." && pattern != "#" && strings.ContainsAny(pattern, "#*") {
		return "", false
	}
	_, err := mqsc.Statement{Text: "DELETE ADDRSET(" + quote(pattern) + ")"}.Parse()
	return pattern, err == nil
}
