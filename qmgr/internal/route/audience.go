package route

import (
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// Audience is this queue manager's subscribers of one topic string, by their keys. It is for
// a publication whose subscribers have been chosen already: by another member, or because it was retained.
type Audience struct {
	table       *Table
	topic       string
	rules       *catalog.TopicRules
	subscribers map[uint64]Subscriber
}

// Subscriber is a multicast queue or a SUB.
type Subscriber struct {
	// Name is what it is advertised as.
	Name         string
	queue        *queue.Queue
	subscription *catalog.Subscription
	// withheld means that its wildcards do not show it the topic.
	withheld bool
}

// Audience is good until the lock is released.
func (t *Table) Audience(text string) *Audience {
	if a := t.audiences[text]; a != nil {
		return a
	}
	c := t.config.Catalog
	a := &Audience{table: t, topic: text, rules: c.Topics.Rules(text), subscribers: map[uint64]Subscriber{}}
	for _, name := range slices.Concat(c.BoundTo(text), c.WildcardQueues(text)) {
		if q := t.config.Queues.Get(name); q != nil && q.Definition.Multicast {
			a.subscribers[t.KeyOf(q)] = Subscriber{Name: name, queue: q, withheld: t.whyHidden(text, a.rules, q.Definition) != ""}
		}
	}
	for _, s := range c.SubscriptionsTo(text) {
		a.subscribers[s.Key] = Subscriber{Name: s.Name, subscription: s, withheld: whyBlocked(a.rules, s.Address) != ""}
	}
	if t.audiences == nil || t.audienceSize >= maxCached {
		t.audiences, t.audienceSize = map[string]*Audience{}, 0
	}
	t.audiences[text] = a
	t.audienceSize += 1 + len(a.subscribers) + len(text)/catalog.LongestCachedName*10
	return a
}

// KeyOf returns the key of a local multicast queue.
func (t *Table) KeyOf(q *queue.Queue) uint64 {
	return catalog.KeyOf(&q.Definition.Queue, t.config.Queues.Serial(q.Definition.Name))
}

// Subscriber returns the one with a key, unless it has gone or no longer matches.
func (a *Audience) Subscriber(key uint64) (Subscriber, bool) {
	s, found := a.subscribers[key]
	return s, found
}

// Selects reports whether a subscriber's selector passes a message that has been put before.
func (a *Audience) Selects(s Subscriber, message *Message) bool {
	var filter *selector.Selector
	if s.subscription != nil {
		filter = s.subscription.Selector
	} else {
		filter, _ = a.table.config.Selectors.Compile(s.queue.Definition.Filter) // it was checked when it was defined
	}
	return filter == nil || filter.Matches(message.subject(*message.kept, a.topic))
}

// AddCopies adds one subscriber's copies of a message that has been put before.
func (a *Audience) AddCopies(out *Routed, s Subscriber, message *Message) {
	ref := message.ref(nil)
	switch {
	case s.withheld:
	case s.subscription != nil:
		(&Handle{table: a.table, name: Name{Queue: a.topic}, routing: Multicast}).passOn(out, s.subscription, a.rules, message, ref)
	default:
		d := s.queue.Definition
		to := Destination{Instance: Instance{Member: a.table.config.Self, Queue: d.Name}, Defaults: &d.Queue}
		if ref.Flags.Has(xmitq.Grouped) {
			ref.Flags, to.Flags = ref.Flags&^xmitq.Grouped, xmitq.Bound|xmitq.Grouped
		}
		out.Copies = append(out.Copies, Copy{To: to, Ref: ref, Topic: a.topic, Duty: queueDuty(a.rules, ref, d.Temporary)})
	}
}

// HeldFor returns where a copy waits for a local queue that is full, until reallocation finds room for it.
func (t *Table) HeldFor(name string) Destination {
	to := t.Route(Target{Queue: name}).heldDestination()
	to.Provisional = true
	return to
}

// HeldAt is the instance of HeldFor, at less cost.
func HeldAt(name string) Instance { return Instance{Queue: Target{Queue: name}.key()} }
