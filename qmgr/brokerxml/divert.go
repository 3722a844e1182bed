package brokerxml

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// untransformedPrefix starts the name of the queue that holds what a divert's transformer would have changed.
const untransformedPrefix = "UNTRANSFORMED."

type divert struct {
	name      string
	from      source
	to        []string
	filter    string
	exclusive bool
	routing   string
}

// diverts adds to qs a queue for each divert that has a transformer.
func (r *reader) diverts(top *element, signs wildcards, qs *queues) (list []divert) {
	names, routingNames := map[string]bool{}, map[[2]string]bool{}
	for _, e := range top.entries("diverts", "divert") {
		var d divert
		r.leniently(e, func() {
			d = r.divert(e, signs)
			if names[d.name] {
				r.fail(e, "divert %q was already given: expected each name only once", d.name)
			}
		})
		if e.skipped {
			continue
		}
		for _, routingName := range e.childrenNamed("routing-name") {
			key := [2]string{d.from.name, r.expand(routingName.rawText())}
			if routingNames[key] && !d.exclusive {
				r.addNotice(routingName, "diverts with one <routing-name> do not take turns: each gets every message; to share the messages, forward to one queue")
			}
			routingNames[key] = routingNames[key] || !d.exclusive
		}
		if transformers := slices.Concat(e.childrenNamed("transformer"), e.childrenNamed("transformer-class-name")); len(transformers) > 0 {
			r.holdUntransformed(&d, transformers, qs)
		}
		r.checkForwarding(e, d, qs)
		list, names[d.name] = append(list, d), true
	}
	return list
}

func (r *reader) divert(e *element, signs wildcards) divert {
	var d divert
	if d.name, _ = r.required(e, "name"); !usableName(untransformedPrefix + d.name) {
		r.fail(e, "divert %q: %s", shorten(d.name), nameRule)
	}
	address, _ := r.text(e, "address")
	var problem string
	if d.from, problem = signs.source(address); problem != "" {
		r.fail(e, "its <address> is %q: %s", shorten(address), problem)
	}
	addresses, _ := r.text(e, "forwarding-address")
	for to := range strings.SplitSeq(strings.TrimRight(addresses, ","), ",") {
		to = strings.TrimSpace(to)
		if !usableName(to) {
			r.fail(e, "its <forwarding-address> has %q: %s", shorten(to), nameRule)
		}
		d.to = append(d.to, to)
	}
	if filter := r.onlyChild(e, "filter"); filter != nil {
		d.filter = r.filter(filter)
	}
	d.exclusive, _ = r.boolean(e, "exclusive")
	if routing, at := r.text(e, "routing-type"); at != nil {
		d.routing = oneOf("STRIP", "PASS", "ANYCAST", "MULTICAST")(r, field{at, "<routing-type>", routing})
	}
	return d
}

// holdUntransformed sends a divert's messages to a queue of their own. A transformer may take out what the readers of the forwarding
// address must not see, and leaving out an exclusive divert would give its messages to the readers of its own address.
func (r *reader) holdUntransformed(d *divert, transformers []*element, qs *queues) {
	name := untransformedPrefix + d.name
	for _, e := range transformers {
		r.skipWithNotice(e, "the transformer of divert %q is not acted on, since no Java code runs in Siding, so its messages wait unchanged on %q and do not reach %q; "+
			"have a client change them and send them on, or remove the transformer", d.name, name, shorten(strings.Join(d.to, ",")))
	}
	if qs.byName[name] == nil {
		qs.add(queue{name: name, address: name, standsInFor: d.from.name, gathers: d.from.pattern}, transformers[0])
	}
	d.to, d.routing = []string{name}, ""
}

// checkForwarding gives a notice where a forwarding address will not get what it did in Artemis.
func (r *reader) checkForwarding(e *element, d divert, qs *queues) {
	for _, to := range d.to {
		if r.whole && qs.byAddress[to] == nil && d.routing != "MULTICAST" {
			r.addNotice(e, "divert %q forwards to %q, which the file does not declare, so an automatic queue may keep what Artemis would discard; "+
				"declare the address, as multicast if it is a topic", d.name, to)
		}
	}
	for _, q := range qs.list {
		if slices.Contains(d.to, q.address) && (strings.Contains(q.filter, "_AMQ_ORIG_") || strings.Contains(q.filter, "x-opt-ORIG-")) {
			r.addNotice(e, "divert %q does not mark where a message came from, so none will pass the filter of queue %q; forward to an address of that queue's own", d.name, q.name)
		}
	}
}

// checkDivertedRefuges gives a notice for a divert on a dead-letter or expiry address.
func (r *reader) checkDivertedRefuges(diverts []divert, settings []*setting) {
	for _, d := range diverts {
		for _, s := range settings {
			for _, kind := range refugeKinds {
				if s.values[kind.addressAttr] == quote(d.from.name) {
					r.addNotice(s.element, "divert %q does not see what Siding sends to the %s address %q; give that address a multicast queue for each reader", d.name, kind.word, d.from.name)
				}
			}
		}
	}
}

// divert is the same for a fragment, which gives all of a divert's settings or none.
func (s *script) divert(d divert) {
	var to []string
	for _, address := range d.to {
		to = append(to, quote(address))
	}
	s.defined[definition{mqsc.FamilyDivert, d.name}] = true
	s.add("DEFINE", quotedAttribute("DIVERT", d.name), quotedAttribute("ADDRESS", d.from.name), bareAttribute("FWDADDR", strings.Join(to, ",")),
		quotedAttribute("FILTER", d.filter), onlyIf(d.exclusive, "EXCLUSIV(YES)"), bareAttribute("ROUTING", d.routing), quotedAttribute("DESCR", importedDescription), "REPLACE")
}
