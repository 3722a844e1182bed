package route

import (
	"slices"
	"sync"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// Demand is what an instance's consumers want, compiled.
type Demand struct {
	// All means that one of them has no selector. Otherwise Selectors has theirs, by their text. It is never nil.
	All       bool
	Selectors *selector.Index[string]
	// MaxMessage is the size of the largest message that may be sent for them.
	MaxMessage int
}

var noSelectors selector.Index[string]

// Any reports whether there is a consumer.
func (d Demand) Any() bool { return d.All || d.Selectors.Len() > 0 }

// Matches reports whether a consumer wants a message. A nil subject matches no selector.
func (d Demand) Matches(subject *selector.Subject) bool {
	_, selected := d.SelectorFor(subject)
	return d.All || selected
}

// SelectorFor returns one of the selectors that match a message, if there is any.
func (d Demand) SelectorFor(subject *selector.Subject) (text string, found bool) {
	if subject == nil || d.Selectors.Len() == 0 {
		return "", false
	}
	for text := range d.Selectors.Matching(subject) {
		return text, true
	}
	return "", false
}

// localDemand shares the queue's own index, so its cost does not follow the number of consumers.
func localDemand(q *queue.Queue) Demand {
	d := Demand{All: q.Claimed(), Selectors: &noSelectors, MaxMessage: q.MaxMessage()}
	if !d.All {
		d.Selectors = q.Wanted()
	}
	return d
}

func (t *Table) compileDemand(told cluster.Demand) Demand {
	d := Demand{All: told.All, Selectors: &selector.Index[string]{}, MaxMessage: told.MaxMessage}
	for _, text := range told.Selectors {
		if s, _ := t.config.Selectors.Compile(text); s != nil {
			d.Selectors.Add(text, s)
		}
	}
	return d
}

// DemandSources returns the members whose demand this queue manager routes or redistributes by.
// It releases the lock meanwhile. Any change that comes then is a reason to call it again.
func (t *Table) DemandSources(lock sync.Locker) map[cluster.QMID]bool {
	// One instance that advertises ON_DEMAND can set the mode of a target, and then the consumers of all its instances count.
	onDemand := map[Target]bool{}
	for a := range pace.InSteps(lock, t.remoteQueues) {
		if a.queue.Mode == cluster.OnDemand {
			for _, target := range targetsThatHave(&a.queue) {
				onDemand[target] = true
			}
		}
	}
	sources := map[cluster.QMID]bool{}
	for a := range pace.InSteps(lock, t.remoteQueues) {
		member, q := a.record.Member, &a.queue
		follows := func(target Target) bool { return t.followsDemand(target, q.BoundTo(), onDemand[target]) }
		if !sources[member] && slices.ContainsFunc(targetsThatHave(q), follows) {
			sources[member] = true
		}
	}
	return sources
}

func (t *Table) remoteQueues(yield func(advertised) bool) {
	for record := range t.config.Directory.Live() {
		for _, q := range record.Queues {
			if record.Member != t.config.Self && !yield(advertised{record: record, queue: q}) {
				return
			}
		}
	}
}

// targetsThatHave returns the ways to name an instance: by its address, by its name, and by both.
func targetsThatHave(q *cluster.Queue) []Target {
	return []Target{TargetOf(q), {Queue: q.Name}, {Address: q.BoundTo(), Queue: q.Name}}
}

func (t *Table) followsDemand(target Target, address string, hostsOnDemand bool) bool {
	locals := t.Locals(target)
	return t.policy(locals, address, hostsOnDemand).Mode == cluster.OnDemand ||
		slices.ContainsFunc(locals, func(q *queue.Queue) bool { return t.config.Catalog.PolicyOf(q.Definition).Redistributes() })
}
