package brokerxml

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/siding-mq/siding/mqsc"
)

const nameRule = "a name may have up to 255 letters, digits, commas and . / _ % -, with blanks and single colons inside, and may not start with SYSTEM. Rename it"

func usableName(name string) bool {
	return mqsc.ValidQueueName(name) && !strings.HasPrefix(name, "SYSTEM.")
}

type queue struct {
	name, address, filter  string
	multicast, oneConsumer bool
	delivery               attributes
	// standsInFor is the address whose messages it holds, if that is not its own.
	standsInFor string
	// gathers is set if it holds those of every address that fits a pattern.
	gathers pattern
}

// An address is one that the file declares, by itself or through a queue.
type address struct {
	name                         string
	anycast, multicast, hasQueue bool
}

// routing returns the ROUTING of the address's ADDRSET, or "" if it has no routing type.
func (a *address) routing() string {
	switch {
	case a.anycast && a.multicast:
		return "BOTH"
	case a.multicast:
		return "MULTICAST"
	}
	return onlyIf(a.anycast, "ANYCAST")
}

// queues are a file's queues and addresses, in its order.
type queues struct {
	list      []queue
	byName    map[string]*element
	addresses []*address
	byAddress map[string]*address
}

func (qs *queues) declare(name string) *address {
	a := qs.byAddress[name]
	if a == nil {
		a = &address{name: name}
		qs.addresses, qs.byAddress[name] = append(qs.addresses, a), a
	}
	return a
}

func (qs *queues) add(q queue, e *element) {
	qs.list, qs.byName[q.name] = append(qs.list, q), e
	if q.gathers != nil && q.standsInFor == "" {
		return // a pattern is no address
	}
	a := qs.declare(q.address)
	a.anycast, a.multicast, a.hasQueue = a.anycast || !q.multicast, a.multicast || q.multicast, true
}

func (r *reader) queues(top *element, signs wildcards) *queues {
	qs := &queues{byName: map[string]*element{}, byAddress: map[string]*address{}}
	for _, e := range top.entries("addresses", "address") {
		name, ok := r.required(e, "name")
		if !ok {
			continue
		}
		switch from := r.sourceOf(e, name, signs); {
		case e.skipped:
		case from.pattern != nil:
			r.wildcardQueues(e, from, qs)
		default:
			a := qs.declare(name)
			a.anycast, a.multicast = a.anycast || e.has("anycast"), a.multicast || e.has("multicast")
			for _, routing := range []string{"anycast", "multicast"} {
				for _, entry := range e.listEntries(routing, "queue") {
					r.queue(entry, queue{address: name, multicast: routing == "multicast"}, "filter", qs)
				}
			}
		}
	}
	r.oldStyleQueues(top, signs, qs)
	return qs
}

// sourceOf reads the address that an element declares, and skips the element if Siding cannot have it.
func (r *reader) sourceOf(e *element, name string, signs wildcards) source {
	from, problem := signs.source(name)
	if problem != "" {
		r.skipWithNotice(e, "address %q and its queues are not acted on: %s", shorten(name), problem)
	}
	return from
}

// oldStyleQueues reads <queues> and <jms>, which are from before Artemis had <addresses>.
func (r *reader) oldStyleQueues(top *element, signs wildcards, qs *queues) {
	for _, e := range top.listEntries("queues", "queue") {
		var from source
		if address, _ := r.text(e, "address"); !r.repeats(e, qs) && address != "" {
			from = r.sourceOf(e, address, signs)
		}
		switch {
		case e.skipped:
		case from.pattern != nil:
			r.wildcardQueue(e, from, qs)
		default:
			r.queue(e, queue{address: from.name, multicast: true}, "filter", qs)
		}
	}
	for _, e := range top.listEntries("jms", "queue") {
		if !r.repeats(e, qs) {
			r.queue(e, queue{}, "selector", qs)
		}
	}
	for _, e := range top.listEntries("jms", "topic") {
		if name, ok := r.required(e, "name"); ok && r.sourceOf(e, name, signs).pattern == nil && !e.skipped {
			qs.declare(name).multicast = true
		}
	}
}

// repeats skips an old-style queue that is declared already, as in a file that was brought up to date by halves.
func (r *reader) repeats(e *element, qs *queues) bool {
	raw, _ := e.rawAttribute("name")
	name := r.expand(raw)
	if other := qs.byName[name]; other != nil {
		r.skipWithNotice(e, "this queue %q is not acted on, since line %d has one of that name; remove one of them", name, other.line)
	}
	return e.skipped
}

// queue completes q, which is on the address of its own name if it has no other, and adds it.
func (r *reader) queue(e *element, q queue, filterName string, qs *queues) {
	var ok bool
	if q.name, ok = r.required(e, "name"); !ok {
		return
	}
	if !usableName(q.name) {
		r.skipWithNotice(e, "queue %q is not acted on: %s", shorten(q.name), nameRule)
		return
	}
	if earlier := qs.byName[q.name]; earlier != nil {
		r.fail(e, "queue %q was already given on line %d: expected each name only once", q.name, earlier.line)
		return
	}
	errorsBefore := len(r.errors)
	q.address, q.delivery = cmp.Or(q.address, q.name), r.queueDelivery(e)
	if filter := r.onlyChild(e, filterName); filter != nil {
		q.filter = r.filter(filter)
	}
	if durable, at := r.boolean(e, "durable"); at != nil && !durable {
		r.addNotice(at, "<durable> is not acted on: queue %q outlasts a restart, with its persistent messages; send them as non-persistent if they must not", q.name)
	}
	if raw, given := e.rawAttribute("max-consumers"); given {
		text := r.expand(raw)
		limit, _ := strconv.Atoi(text)
		q.oneConsumer = limit == 1
		if limit != 1 && limit != -1 {
			r.addNotice(e, "max-consumers=%q is not acted on: queue %q can be limited to 1 consumer, or not at all; limit them in the application", shorten(text), q.name)
		}
	}
	if len(r.errors) == errorsBefore {
		qs.add(q, e)
	}
}

// lineBreaks become blanks in an attribute, as XML demands and encoding/xml omits.
var lineBreaks = strings.NewReplacer("\n", " ", "\r", " ", "\t", " ")

func (r *reader) filter(e *element) string {
	raw, given := e.rawAttribute("string")
	if !given {
		r.fail(e, `<%s> needs string="...", which holds the selector`, e.name)
	}
	text, _ := r.expandOrFail(e, raw)
	text = lineBreaks.Replace(text)
	if mqsc.Printable(text) != text || strings.ContainsRune(text, utf8.RuneError) {
		r.fail(e, "<%s> is %q: expected a selector with no control characters", e.name, shorten(text))
	} else if err := r.CheckFilter(text); err != nil {
		r.fail(e, "<%s> is %q: %v", e.name, shorten(text), err)
	}
	return text
}
