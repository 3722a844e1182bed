package brokerxml

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/siding-mq/siding/mqsc"
)

const nameRule = "a name may have up to 255 letters, digits and . / _ % -, and may not start with SYSTEM."

func usableName(name string) bool {
	return mqsc.ValidQueueName(name) && !strings.HasPrefix(name, "SYSTEM.")
}

type queue struct {
	name, address, filter string
	multicast, exclusive  bool
}

// queues are those of a file's addresses, in its order.
type queues struct {
	list   []queue
	byName map[string]*element
	// byAddress names the queue that stands for an address where MQSC needs a queue.
	byAddress map[string]string
	// addresses are all that the file declares, and topics those that are multicast and nothing else.
	addresses, topics []string
}

func (qs *queues) add(q queue, e *element) {
	qs.list, qs.byName[q.name] = append(qs.list, q), e
	if qs.byAddress[q.address] == "" {
		qs.byAddress[q.address] = q.name
	}
}

func (r *reader) queues(top *element) queues {
	qs := queues{byName: map[string]*element{}, byAddress: map[string]string{}}
	for _, e := range top.entries("addresses", "address") {
		address, ok := r.required(e, "name")
		if !ok {
			continue
		}
		if !usableName(address) {
			r.skipWithNotice(e, "address %q and its queues are not acted on: %s", shorten(address), nameRule)
			continue
		}
		qs.addresses = append(qs.addresses, address)
		for _, routing := range []string{"anycast", "multicast"} {
			for _, entry := range e.listEntries(routing, "queue") {
				r.queue(entry, queue{address: address, multicast: routing == "multicast"}, &qs)
			}
		}
		if len(e.childrenNamed("multicast")) > 0 && len(e.childrenNamed("anycast")) == 0 {
			qs.topics = append(qs.topics, address)
		} else if qs.byAddress[address] == "" {
			r.addNotice(e, "address %q has no queue, so only its name is declared", address)
		}
	}
	return qs
}

func (r *reader) queue(e *element, q queue, qs *queues) {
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
	if filter := r.onlyChild(e, "filter"); filter != nil {
		q.filter = r.filter(filter)
	}
	if durable, at := r.boolean(e, "durable"); at != nil && !durable {
		r.addNotice(at, "<durable> is not acted on: queue %q outlasts a restart, with its persistent messages", q.name)
	}
	if raw, given := e.rawAttribute("max-consumers"); given {
		text := r.expand(raw)
		limit, _ := strconv.Atoi(text)
		q.exclusive = limit == 1
		if limit != 1 && limit != -1 {
			r.addNotice(e, "max-consumers=%q is not acted on: queue %q can be limited to 1 consumer, or not at all", shorten(text), q.name)
		}
	}
	qs.add(q, e)
}

// lineBreaks become blanks in an attribute, as XML demands and encoding/xml omits.
var lineBreaks = strings.NewReplacer("\n", " ", "\r", " ", "\t", " ")

func (r *reader) filter(e *element) string {
	raw, given := e.rawAttribute("string")
	if !given {
		r.fail(e, `<filter> needs string="...", which holds the selector`)
	}
	text, _ := r.expandOrFail(e, raw)
	text = lineBreaks.Replace(text)
	if mqsc.Printable(text) != text || strings.ContainsRune(text, utf8.RuneError) {
		r.fail(e, "<filter> is %q: expected a selector with no control characters", shorten(text))
	} else if err := r.CheckFilter(text); err != nil {
		r.fail(e, "<filter> is %q: %v", shorten(text), err)
	}
	return text
}
