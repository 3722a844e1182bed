package route

import (
	"cmp"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

// host is another member, in one cluster.
type host struct {
	record *cluster.Record
	// repeated means that the member has been listed for another cluster too.
	repeated bool
}

// advertised is another member's instance of a queue.
type advertised struct {
	*host
	queue *cluster.Queue
}

func compareAdvertised(a, b advertised) int {
	return cmp.Or(
		cmp.Compare(a.record.Name, b.record.Name), cmp.Compare(a.record.Cluster, b.record.Cluster),
		cmp.Compare(a.record.Member, b.record.Member), cmp.Compare(a.queue.Name, b.queue.Name))
}

// instanceIndex finds the other members' instances. Only those that change are filed again.
type instanceIndex struct {
	hosts map[cluster.Key]*host
	// byName has each instance under its name and under its address. A list is in the order of the members' names.
	byName map[string][]advertised
	// matching has the SUBs, and the subscriptions with wildcards.
	matching topic.Index[*cluster.Queue]
}

// follow brings it into line with the records, which are in the order of their members' names.
func (x *instanceIndex) follow(records []*cluster.Record) {
	hosts, seen := map[cluster.Key]*host{}, map[cluster.QMID]bool{}
	for _, record := range records {
		h := x.hosts[record.Key]
		// A member that has another name has another place in each list, so it is filed as a new one.
		if h == nil || h.record.Name != record.Name {
			h = &host{record: &cluster.Record{Header: record.Header}}
		}
		hosts[record.Key], h.repeated, seen[record.Member] = h, seen[record.Member], true
		x.replace(h, record)
	}
	for key, h := range x.hosts {
		if hosts[key] != h {
			x.replace(h, &cluster.Record{Header: h.record.Header})
		}
	}
	x.hosts = hosts
}

func (x *instanceIndex) replace(h *host, record *cluster.Record) {
	// A record never changes.
	if record == h.record {
		return
	}
	change := record.Since(h.record)
	h.record = record
	for _, name := range change.Withdrawn {
		x.remove(h, name)
	}
	// In this order each goes at the end of its host's part of a list, which moves the least.
	slices.SortFunc(change.Queues, func(a, b cluster.Queue) int { return cmp.Compare(a.Name, b.Name) })
	for _, q := range change.Queues {
		x.remove(h, q.Name)
		x.add(advertised{h, &q})
	}
}

func (x *instanceIndex) add(a advertised) {
	for _, name := range namesOf(a.queue) {
		at, _ := slices.BinarySearchFunc(x.byName[name], a, compareAdvertised)
		x.byName[name] = slices.Insert(x.byName[name], at, a)
	}
	if hasPattern(a.queue) {
		x.matching.Add(topic.Parse(a.queue.Address), a.queue)
	}
}

// remove does nothing if the host has no instance of that name.
func (x *instanceIndex) remove(h *host, queue string) {
	at, found := slices.BinarySearchFunc(x.byName[queue], advertised{h, &cluster.Queue{Name: queue}}, compareAdvertised)
	if !found {
		return
	}
	a := x.byName[queue][at]
	for _, name := range namesOf(a.queue) {
		at, _ := slices.BinarySearchFunc(x.byName[name], a, compareAdvertised)
		if x.byName[name] = slices.Delete(x.byName[name], at, at+1); len(x.byName[name]) == 0 {
			delete(x.byName, name)
		}
	}
	if hasPattern(a.queue) {
		x.matching.Remove(topic.Parse(a.queue.Address), a.queue)
	}
}

func namesOf(q *cluster.Queue) []string { return slices.Compact([]string{q.Name, q.BoundTo()}) }

func hasPattern(q *cluster.Queue) bool {
	return q.Kind == cluster.Subscription || q.Multicast && topic.IsWild(q.Address)
}
