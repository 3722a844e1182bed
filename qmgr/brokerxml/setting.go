package brokerxml

import (
	"math"
	"slices"
	"strconv"
)

// artemisDefaults are those of a whole file that differ from Siding's own. DEFROUTE(MULTICAST) is not among
// them, since with it siding put, which gives no hint, would publish to nobody whenever a name is new.
var artemisDefaults = attributes{"BOTHRESH": "10", "AUTOCRT": "YES", "AUTODEL": "YES", "NOROUTE": "DISCARD"}

// managementMatch is in every file that Artemis generates. Siding has no management address.
const managementMatch = "activemq.management#"

// A setting is one ADDRSET.
type setting struct {
	name   string
	values attributes
	// pattern and element are nil unless it comes from an <address-setting>.
	pattern pattern
	element *element
}

type settings struct {
	list   []*setting
	byName map[string]*setting
}

func (ss *settings) findOrAdd(name string) *setting {
	s := ss.byName[name]
	if s == nil {
		s = &setting{name: name, values: attributes{}}
		ss.list, ss.byName[name] = append(ss.list, s), s
	}
	return s
}

// settings adds to qs the queues for dead letters and expired messages that a whole file implies.
func (r *reader) settings(top *element, signs wildcards, qs *queues) []*setting {
	ss := settings{byName: map[string]*setting{}}
	elements := top.entries("address-settings", "address-setting")
	// Artemis has replaced auto-create-jms-queues and now ignores it. So it counts only in a
	// file from before that, and never overrides what is inherited under the new name.
	oldName := !slices.ContainsFunc(elements, func(e *element) bool { return e.has("auto-create-queues") })
	for _, e := range elements {
		if s := r.newSetting(e, signs, &ss); s != nil {
			r.setting(e, s.values)
			r.creation(e, s.values, oldName)
		}
	}
	for _, kind := range refugeKinds {
		r.refuges(kind, ss.list, signs, qs)
	}
	if r.whole {
		ss.findOrAdd("#").values.fillIn(artemisDefaults)
	}
	for _, a := range qs.addresses {
		values := ss.findOrAdd(a.name).values
		values["ROUTING"] = a.routing()
		if !a.hasQueue {
			values["AUTOADDR"] = "YES" // an address otherwise exists only through its queues
		}
	}
	return ss.list
}

// newSetting adds the ADDRSET for an element's match, or returns nil if there can be none.
func (r *reader) newSetting(e *element, signs wildcards, ss *settings) *setting {
	match, ok := r.required(e, "match")
	if !ok {
		return nil
	}
	words, ok := signs.parse(match)
	name := signs.join(words)
	switch {
	case match == managementMatch:
		e.skipped = true
		r.addHarmless(e, "<address-setting> for %q is not acted on: Siding has no such address", match)
	case !ok || !isCommand("DELETE ADDRSET("+quote(name)+")"):
		r.skipWithNotice(e, "<address-setting> for %q is not acted on: write each word as a wildcard alone, or with the characters that a name may have", shorten(match))
	case name == "*" && signs.delimiter != ".":
		r.skipWithNotice(e, "<address-setting> for %q is not acted on: by itself it would stand for a name with no dot; name the addresses instead", match)
	case ss.byName[name] != nil:
		r.skipWithNotice(e, "<address-setting> for %q is not acted on: an earlier one has the same match; make one of the two", match)
	default:
		s := ss.findOrAdd(name)
		s.pattern, s.element = words, e
		return s
	}
	return nil
}

func (r *reader) setting(e *element, values attributes) {
	values["CLWLMODE"], values["REDISTDL"], values["DUPWIN"], values["BOTHRESH"] = r.mode(e), r.delay(e), r.window(e), r.attempts(e)
	values.fillIn(r.addressDelivery(e))
}

// attempts returns the BOTHRESH that an element's children ask for, or "".
func (r *reader) attempts(parent *element) string {
	n, e := r.number(parent, "max-delivery-attempts", math.MinInt64, "a whole number, or -1 for no limit")
	return onlyIf(e != nil, strconv.FormatInt(max(n, 0), 10))
}

// creation reads the auto-create settings, each of which is inherited on its own.
func (r *reader) creation(e *element, values attributes, oldName bool) {
	values["AUTOCRT"], _ = r.yesOrNo(e, "auto-create-queues")
	values["AUTOADDR"], _ = r.yesOrNo(e, "auto-create-addresses")
	if oldName {
		values["AUTOCRT"], _ = r.yesOrNo(e, "auto-create-jms-queues")
	}
}
