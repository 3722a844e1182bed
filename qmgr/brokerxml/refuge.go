package brokerxml

import (
	"cmp"
	"slices"

	"github.com/siding-mq/siding/mqsc"
)

// A refugeKind names the settings for dead letters, or those for expired messages, which work alike.
type refugeKind struct {
	word                   string // as in dead-letter-address
	addressAttr, queueAttr mqsc.Attr
	usualPrefix            string
}

var refugeKinds = []refugeKind{{"dead-letter", "DEADADDR", "DEADQ", "DLQ."}, {"expiry", "EXPADDR", "EXPIRYQ", "EXP."}}

// restSuffix ends the name of the queue for the addresses that have none of their own at a refuge.
const restSuffix = ".other"

// A refuge is what one <address-setting> says of one kind. A field with no element is one that it does not give.
type refuge struct {
	*setting
	address, ownQueues, prefix, suffix field
}

// refuges sets DEADADDR or EXPADDR. For a whole file, it adds to qs the queues that the address needs.
func (r *reader) refuges(kind refugeKind, settings []*setting, signs wildcards, qs *queues) {
	var refuges []refuge
	for _, s := range settings {
		refuges = append(refuges, r.refuge(kind, s))
	}
	hadQueue := map[string]bool{}
	for _, a := range qs.addresses {
		hadQueue[a.name] = a.hasQueue
	}
	if r.whole && slices.ContainsFunc(refuges, func(f refuge) bool { return f.ownQueues.text == "YES" }) {
		for _, a := range qs.addresses {
			r.addOwnQueue(kind, a.name, inherit(refuges, signs.split(a.name)), qs)
		}
	}
	for _, f := range refuges {
		if f.address.at != nil {
			f.values[kind.addressAttr] = quote(f.address.text)
			if r.whole && !hadQueue[f.address.text] {
				f.values[kind.queueAttr] = r.lastResort(f.address, qs)
			}
		}
	}
}

func (r *reader) refuge(kind refugeKind, s *setting) refuge {
	f := refuge{setting: s}
	switch address, e := r.text(s.element, kind.word+"-address"); {
	case e == nil:
	case address == "":
		r.addNotice(e, "an empty <%s> is not acted on: that of a wider pattern still applies; narrow that pattern, or name another address here", e.name)
	case !usableName(address):
		r.addNotice(e, "<%s> %q is not acted on: %s", e.name, shorten(address), nameRule)
	default:
		f.address = field{e, "<" + e.name + ">", address}
	}
	given := func(name string) field {
		if value, ok := r.childField(s.element, name); ok {
			return value
		}
		return field{}
	}
	f.ownQueues, f.prefix, f.suffix = given("auto-create-"+kind.word+"-resources"), given(kind.word+"-queue-prefix"), given(kind.word+"-queue-suffix")
	if f.ownQueues.at != nil {
		f.ownQueues.text = either("YES", "NO")(r, f.ownQueues)
	}
	if f.ownQueues.text == "YES" {
		r.addNotice(f.ownQueues.at, "%s gives a queue only to each address that a whole file declares; declare the others, "+
			"or give each a multicast queue on the %s address with the filter _AMQ_ORIG_ADDRESS = 'its name'", f.ownQueues.label, kind.word)
	}
	return f
}

// inherit returns, for each field, what the most specific pattern that gives it says of an address.
func inherit(refuges []refuge, address pattern) refuge {
	fitting := slices.DeleteFunc(slices.Clone(refuges), func(f refuge) bool { return !f.pattern.overlaps(address) })
	best := func(of func(refuge) field) field {
		var found field
		var foundIn pattern
		for _, f := range fitting {
			if of(f).at != nil && (found.at == nil || f.pattern.outranks(foundIn)) {
				found, foundIn = of(f), f.pattern
			}
		}
		return found
	}
	return refuge{
		address: best(func(f refuge) field { return f.address }), ownQueues: best(func(f refuge) field { return f.ownQueues }),
		prefix: best(func(f refuge) field { return f.prefix }), suffix: best(func(f refuge) field { return f.suffix }),
	}
}

// addOwnQueue defines the queue that Artemis would create when an address first has a dead letter or an expired message.
func (r *reader) addOwnQueue(kind refugeKind, address string, f refuge, qs *queues) {
	if f.ownQueues.text != "YES" || f.address.at == nil || f.address.text == address {
		return
	}
	name := cmp.Or(f.prefix.text, onlyIf(f.prefix.at == nil, kind.usualPrefix)) + address + f.suffix.text
	switch {
	case !usableName(name):
		r.addNotice(f.ownQueues.at, "queue %q is not defined: %s", shorten(name), nameRule)
	case qs.byName[name] == nil:
		qs.add(queue{name: name, address: f.address.text, multicast: true, filter: "_AMQ_ORIG_ADDRESS = " + quote(address)}, f.ownQueues.at)
	}
}

// lastResort sees that nothing is left with nowhere to go at an address for which the file declares no queue.
// It returns the DEADQ or EXPIRYQ, or "" if the address now has a queue that takes everything.
func (r *reader) lastResort(address field, qs *queues) string {
	at := qs.byAddress[address.text]
	q := queue{name: address.text, address: address.text, multicast: at != nil && at.multicast && !at.anycast}
	if at != nil && at.hasQueue && !qs.takesAll(q.name, q.address) {
		// A queue on the address would get a second copy of what the others there take.
		q = queue{name: address.text + restSuffix, address: address.text + restSuffix, standsInFor: address.text}
	}
	if qs.byName[q.name] == nil && usableName(q.name) {
		r.addNotice(address.at, "%s %q has no queue in the file, so %q is defined to keep what Artemis would discard; see that something reads it", address.label, address.text, q.name)
		qs.add(q, address.at)
	}
	switch {
	case qs.takesAll(q.name, address.text):
		return ""
	case slices.ContainsFunc(qs.list, func(other queue) bool { return other.name == q.name && other.filter == "" }):
		return quote(q.name)
	}
	r.addNotice(address.at, "%s %q has no queue in the file, so messages stay where they are; give it one", address.label, address.text)
	return ""
}

// takesAll reports whether there is a queue of that name on the address, with no filter.
func (qs *queues) takesAll(name, address string) bool {
	return slices.ContainsFunc(qs.list, func(q queue) bool { return q.name == name && q.address == address && q.filter == "" })
}
