package route

import (
	"iter"
	"slices"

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
func (t *Table) DemandSources(lock pace.Locker) map[cluster.QMID]bool {
	records := t.othersRecords()
	// Under ON_DEMAND, the first instance that is looked at usually settles it for its member.
	sources := map[cluster.QMID]bool{}
	for a := range pace.InSteps(lock, instancesIn(records, sources)) {
		if t.followsDemandOf(a.queue, func(Target) bool { return a.queue.Mode == cluster.OnDemand }) {
			sources[a.record.Member] = true
		}
	}
	if !slices.ContainsFunc(records, func(r *cluster.Record) bool { return len(r.Queues) > 0 && !sources[r.Member] }) {
		return sources
	}
	// One instance that advertises ON_DEMAND can set the mode of a target, and then the consumers of all its instances count.
	onDemand := map[Target]bool{}
	for a := range pace.InSteps(lock, instancesIn(records, nil)) {
		if a.queue.Mode == cluster.OnDemand {
			for _, target := range targetsThatHave(a.queue) {
				onDemand[target] = true
			}
		}
	}
	if len(onDemand) == 0 {
		return sources
	}
	for a := range pace.InSteps(lock, instancesIn(records, sources)) {
		if t.followsDemandOf(a.queue, func(target Target) bool { return onDemand[target] }) {
			sources[a.record.Member] = true
		}
	}
	return sources
}

// instancesIn yields those that the records advertise, but no more of a member's once it is to be skipped. Each is good until the next.
func instancesIn(records []*cluster.Record, skipped map[cluster.QMID]bool) iter.Seq[advertised] {
	return func(yield func(advertised) bool) {
		for _, record := range records {
			a := advertised{&host{record: record}, &cluster.Queue{}}
			for _, *a.queue = range record.Queues {
				if skipped[record.Member] {
					break
				}
				if !yield(a) {
					return
				}
			}
		}
	}
}

func (t *Table) followsDemandOf(q *cluster.Queue, hostsOnDemand func(Target) bool) bool {
	return slices.ContainsFunc(targetsThatHave(q), func(target Target) bool { return t.followsDemand(target, q.BoundTo(), hostsOnDemand(target)) })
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
