package simulation

import (
	"fmt"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// Some histories also publish to two topics, and put to a queue that has a divert and a STREAMQ.
// They have no rebuilds or restores, so every copy must be met exactly once.
const (
	fruitTopic = "price/fruit"
	vegTopic   = "price/veg"
	// A divert copies the red messages of ordersQueue to plainQueue, and auditQueue is its STREAMQ.
	ordersQueue = "ORDERS"
	auditQueue  = "AUDIT"
)

var copiedAddresses = []string{fruitTopic, vegTopic, ordersQueue}

// subscriber is a durable one, which just one member has.
type subscriber struct {
	queue, pattern string
	topics         []string
	// isSub means that it is a SUB with the queue as its DEST, and not a multicast queue.
	isSub, onlyRed bool
}

var subscribers = []subscriber{
	{queue: "FRUIT", pattern: fruitTopic, topics: []string{fruitTopic}},
	{queue: "VEG", pattern: vegTopic, topics: []string{vegTopic}},
	{queue: "PRICES", pattern: "price/+", topics: []string{fruitTopic, vegTopic}},
	{queue: "BILLS", pattern: "price/veg/#", topics: []string{vegTopic}, isSub: true},
	{queue: plainQueue, pattern: vegTopic, topics: []string{vegTopic}, isSub: true, onlyRed: true},
}

// defineCopies adds the topics, subscribers, diverts and streaming queues to a cluster that has been built.
func (w *world) defineCopies(d dice) {
	streamer := pick(d, w.sites...)
	for _, s := range w.sites {
		s.define("DEFINE TOPIC(PRICE) TOPICSTR('price') CLUSTER(C) USEDLQ(%s) REPLACE", pick(d, "YES", "NO"))
		s.define("DEFINE DIVERT(RED) ADDRESS(%s) FWDADDR(%s) FILTER('colour = ''red''') EXCLUSIV(NO) REPLACE", ordersQueue, plainQueue)
		if s == streamer || d.oneIn(2) {
			s.defineQueue(d, auditQueue, "DEFBIND(NOTFIXED)")
			s.defineQueue(d, ordersQueue, "DEFBIND(NOTFIXED) STREAMQ("+auditQueue+") STRMQOS(MUSTDUP)")
		}
	}
	w.subscriberHosts = map[string]*site{}
	crowded := pick(d, w.sites...)
	for _, sub := range subscribers {
		s := pick(d, crowded, pick(d, w.sites...))
		w.subscriberHosts[sub.queue] = s
		if !sub.isSub {
			s.defineQueue(d, sub.queue, "DEFBIND(NOTFIXED) ROUTING(MULTICAST) ADDRESS('"+sub.pattern+"')")
			continue
		}
		selector := " "
		if sub.onlyRed {
			selector = "colour = ''red''"
		}
		if sub.queue != plainQueue {
			s.defineQueue(d, sub.queue, "")
		}
		s.define("DEFINE SUB(%s) TOPICSTR('%s') DEST(%[1]s) SELECTOR('%[3]s') REPLACE", sub.queue, sub.pattern, selector)
	}
}

// copiedTo returns the queues that get a copy of a put to one of the copiedAddresses.
func (o order) copiedTo() (queues []string) {
	if o.queue == ordersQueue {
		queues = []string{ordersQueue, auditQueue}
		if o.colour == "red" {
			queues = append(queues, plainQueue)
		}
	}
	for _, sub := range subscribers {
		if slices.Contains(sub.topics, o.queue) && (!sub.onlyRed || o.colour == "red") {
			queues = append(queues, sub.queue)
		}
	}
	return queues
}

// subscribes reports whether the site has the subscriber that a copy is for. The multicast queues of topic
// count too: a sender that knows of only one member with such a queue may put its copy in a publication.
func (s *site) subscribes(c *messageCopy) bool {
	return s.subscriberHosts[c.queue] == s || c.message.queue == topic && slices.Contains(s.queues, c.queue)
}

// storedPublication is a message on a lane that stands for the copies of one member's subscribers.
type storedPublication struct {
	store.Message
	transits []*transit
}

// recordedPublication follows one that is added or numbered. It is taken to be for every subscriber on its member whose
// copy has not been stored by itself, so one that its note leaves out is missed when it arrives.
func (r *run) recordedPublication(record store.Message) {
	p, known := r.disk.publications[record.Ref.ID]
	at := r.disk.places[record.Place]
	if !known {
		m := r.witness.staged[bodyID(record)]
		if m == nil {
			r.breach(audit.Invented, "a publication for %v has bytes that nobody put", at)
			return
		}
		delete(r.witness.staged, record.Ref.ID)
		for _, c := range m.copies {
			if c.turn == 0 && r.siteOf[at.member].subscribes(c) {
				c.turn = r.next()
				p.transits = append(p.transits, &transit{copy: c, from: r.site, source: fmt.Sprint(r.qmid, " publishing"), turn: c.turn})
			}
		}
		r.witness.units = append(r.witness.units, m.unit)
		if len(p.transits) == 0 {
			r.breach(audit.Doubled, "message %v has a publication for %v, where each subscriber has its copy already", m.ids(), at)
		} else if len(p.transits) > 1 {
			r.tally[crossedTogether]++
		}
	}
	for _, t := range p.transits {
		r.logf("stores message %d in a publication on %v at %v", t.copy.id, at, record.At)
		if record.At.Epoch != 0 && record.At != p.At {
			t.to, t.at, t.together = r.siteOf[at.member], record.At, p.transits
			t.copy.transits = append(t.copy.transits, t)
		}
	}
	p.Message = record
	r.disk.publications[record.Ref.ID] = p
}

// deletedPublication reports whether the id was that of one.
func (r *run) deletedPublication(id uint64) bool {
	p, known := r.disk.publications[id]
	delete(r.disk.publications, id)
	for _, t := range p.transits {
		if !t.arrived {
			r.breach(audit.Lost, "message %d was deleted with its publication, though no receiver had it", t.copy.id)
		}
	}
	return known
}

// passedOn follows a subscriber's copy that has arrived, and has gone straight onto a lane: to a SUB's DEST, or to wait for room.
func (r *run) passedOn(stored *storedCopy, at place) {
	if at.member == "" {
		r.tally[heldForSubscriber]++
	} else {
		r.tally[passedToDestination]++
	}
	r.audit.Forwarded(stored.copy.id)
	stored.transit = &transit{copy: stored.copy, from: r.site, source: fmt.Sprint(r.qmid, " passing on"), turn: r.next()}
}

// reachedQueue follows a copy onto the queue that it is for.
func (r *run) reachedQueue(c *messageCopy) {
	switch {
	case c.queue == ordersQueue && !c.streamed:
		c.streamed = true
		r.witness.streamed = append(r.witness.streamed, c.message)
		if c.origin.site != r.site {
			r.tally[streamedOnArrival]++
		}
	case c.queue != plainQueue && r.subscriberHosts[c.queue] != nil && !c.rerouted:
		// However each has come, one member's publications reach a subscriber in order.
		r.audit.Forwarded(c.id)
		r.audit.Arrived(c.id, audit.Lane{From: c.origin.name, To: "a subscriber", Queue: c.queue, Priority: uint8(c.priority)}, c.turn)
	}
}

// checkCopies follows a batch. It must have all of a publication that it has any of, and a STREAMQ's copy with its original.
func (r *run) checkCopies() {
	w := &r.witness
	for _, t := range w.published {
		if !t.arrived {
			r.breach(audit.Torn, "message %d is missing from the commit that has the rest of its publication", t.copy.id)
		}
	}
	for _, m := range w.streamed {
		if !slices.Contains(w.streamCopies, m) {
			r.breach(audit.Torn, "message %d has reached its queue with no copy for the STREAMQ", m.copies[ordersQueue].id)
		}
	}
	for _, m := range w.streamCopies {
		if !slices.Contains(w.streamed, m) {
			r.breach(audit.Torn, "message %d is a STREAMQ's copy that came without its original", m.copies[auditQueue].id)
		}
	}
}
