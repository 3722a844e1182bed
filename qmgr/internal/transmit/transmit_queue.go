package transmit

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/xmitq"
)

// A transmission queue stores nothing itself. What it shows is the sum of the lanes that count on it.

// Depth returns the number of messages on a transmission queue, uncommitted ones included.
func (ls *Lanes) Depth(transmitQueue string) int { return ls.depths[transmitQueue] }

// Depths yields each transmission queue that has been used, with its depth.
func (ls *Lanes) Depths() iter.Seq2[string, int] { return maps.All(ls.depths) }

// Held returns the number of messages that wait for a consumer.
func (ls *Lanes) Held() int { return ls.held }

// Oldest returns when the oldest message on a transmission queue was put, or zero if it has none. It may release the lock.
func (ls *Lanes) Oldest(transmitQueue string) (since time.Time) {
	if ls.depths[transmitQueue] == 0 {
		return since
	}
	for l := range ls.AllInSteps() {
		if l.counted > 0 && l.transmitQueue == transmitQueue {
			since = xmitq.Earlier(since, l.Oldest())
		}
	}
	return since
}

// Outbound returns up to limit of a transmission queue's messages, in any state, in their order from a place in it.
func (ls *Lanes) Outbound(transmitQueue string, from xmitq.Order, limit int) []queue.Outbound {
	type entry struct {
		ref  xmitq.Ref
		lane *Lane
	}
	var found []entry
	// Nothing at or after end is among the first so many.
	end := xmitq.Order(math.MaxUint64)
	keepFirst := func() {
		slices.SortFunc(found, func(a, b entry) int { return cmp.Compare(a.ref.Order, b.ref.Order) })
		if len(found) > limit {
			found, end = found[:limit], found[limit].ref.Order
		}
	}
	for _, l := range ls.byInstance {
		if l.counted == 0 || l.transmitQueue != transmitQueue {
			continue
		}
		for ref := range l.numbering.Sent() {
			if ref.Order >= from && ref.Order < end {
				found = append(found, entry{ref, l})
			}
		}
		taken := 0
		for ref := range l.numbering.Waiting.From(from) {
			if ref.Order >= end || taken == limit {
				break
			}
			found = append(found, entry{ref, l})
			taken++
		}
		if len(found)/2 >= limit {
			keepFirst()
		}
	}
	keepFirst()
	outbound := make([]queue.Outbound, len(found))
	for i, e := range found {
		name := e.lane.Destination()
		outbound[i] = queue.Outbound{Ref: e.ref, Destination: strings.TrimSuffix(name.Queue+"@"+name.Manager, "@")}
	}
	return outbound
}

// Destination names the queue and queue manager that the lane leads to, or the address that it holds messages for.
func (l *Lane) Destination() route.Name {
	to := l.To()
	switch {
	case to.Via != "":
		return route.ParseName(to.Queue)
	case !to.Held():
		return route.Name{Queue: to.Queue, Manager: l.lanes.config.Directory.NameOf(to.Member)}
	}
	if r := l.Route(); r != nil {
		return route.Name{Queue: r.Target.String()}
	}
	return route.Name{Queue: to.Queue}
}

// Route returns what the lane's messages are routed by or, if they are all bound, would be. It may be nil.
func (l *Lane) Route() *route.Route {
	if ids := slices.Collect(maps.Keys(l.Waiting().Targets())); len(ids) > 0 {
		return l.lanes.Route(slices.Min(ids))
	}
	routes := l.lanes.config.Routes
	if q := routes.AdvertisedAt(l.To()); q != nil {
		return routes.Route(route.TargetOf(q))
	}
	return nil
}

// ClearWaiting deletes up to limit of a transmission queue's waiting messages, and reports whether none is
// left. Those in doubt or unresolved stay.
func (ls *Lanes) ClearWaiting(transmitQueue string, limit int) bool {
	for _, l := range ls.byInstance {
		if l.counted == 0 || l.transmitQueue != transmitQueue {
			continue
		}
		limit -= l.discardWaiting(limit, discard.Cleared)
		if l.Waiting().Len() > 0 {
			return false
		}
	}
	return true
}

// discardWaiting deletes up to limit waiting messages, and returns how many.
func (l *Lane) discardWaiting(limit int, why discard.Reason) int {
	refs := l.numbering.Waiting.Page(0, limit)
	for _, ref := range refs {
		l.Remove(ref)
		l.lanes.config.Queues.Discard(ref, why)
	}
	return len(refs)
}
