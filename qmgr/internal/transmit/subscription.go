package transmit

import (
	"cmp"
	"hash/crc64"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/xmitq"
)

// The copies for a subscription, and the messages for an advertised temporary queue, end when it does. A lane notes which
// one its messages are for. Once the records show that to have gone or been replaced, all that were put before are discarded.

// subscription is one life of such a queue on another member. It is stored with the lane.
type subscription struct {
	Queue     string
	Temporary bool `json:",omitempty"`
	// Host is the record that advertises it. It is zero once the subscription has ended.
	Host cluster.Key `json:",omitzero"`
	// Serial tells it from its successors. If an older release has left that out, a digest of its address and filter must do.
	Serial, Digest uint64 `json:",omitempty"`
}

var digestTable = crc64.MakeTable(crc64.ECMA)

func digestOf(q *cluster.Queue) uint64 {
	return crc64.Checksum([]byte(q.Address+" "+q.Filter), digestTable)
}

func (s subscription) is(q *cluster.Queue) bool {
	if s.Serial != 0 && q.Serial != 0 {
		return s.Serial == q.Serial
	}
	return s.Digest == digestOf(q)
}

func (s subscription) discardReason() discard.Reason {
	if s.Temporary {
		return discard.TemporaryEnded
	}
	return discard.Unsubscribed
}

// findSubscription returns an advertised instance of a queue, on the preferred member if that has one.
func (ls *Lanes) findSubscription(name string, preferred cluster.QMID) (found subscription, exists bool) {
	for r := range ls.config.Directory.Live() {
		q, advertised := r.Queues[name]
		if advertised && (!exists || r.Member == preferred) {
			found, exists = subscription{Queue: name, Temporary: q.Temporary, Host: r.Key, Serial: q.Serial, Digest: digestOf(&q)}, true
		}
	}
	return found, exists
}

// judge reports whether a subscription is no longer on its host, and whether its copies have ended too. Those of a shared one
// last while another member has it. Those of a durable one last while its host is out of the cluster, since that may return.
func (ls *Lanes) judge(s subscription) (gone, ended bool) {
	d := ls.config.Directory
	if s.Host == (cluster.Key{}) {
		return false, false
	}
	s.Host.Member, _ = d.Current(s.Host.Member)
	if host := d.Whole(s.Host); host == nil && !s.Temporary {
		return false, false
	} else if host != nil {
		if q, advertised := host.Queues[s.Queue]; advertised && s.is(&q) {
			return false, false
		}
	}
	for r := range d.Live() {
		if q, advertised := r.Queues[s.Queue]; advertised && (r.Member != s.Host.Member || s.is(&q)) {
			return true, false
		}
	}
	return true, true
}

// noteSubscription follows the putting of a message for a queue whose messages end with it.
func (l *Lane) noteSubscription(name string) {
	if l.record.Subscription.Host != (cluster.Key{}) {
		return
	}
	if s, exists := l.lanes.findSubscription(name, l.record.Member); exists {
		l.setSubscription(s)
		l.save()
	}
}

func (l *Lane) setSubscription(s subscription) {
	l.forgetSubscription()
	l.record.Subscription = s
	index := l.lanes.bySubscription
	if index[s.Queue] == nil {
		index[s.Queue] = map[*Lane]struct{}{}
	}
	index[s.Queue][l] = struct{}{}
}

func (l *Lane) forgetSubscription() {
	index, name := l.lanes.bySubscription, l.record.Subscription.Queue
	delete(index[name], l)
	if len(index[name]) == 0 {
		delete(index, name)
	}
}

// restoreSubscription follows the loading of the lane's messages.
func (l *Lane) restoreSubscription() {
	if l.record.Subscription.Queue != "" {
		l.setSubscription(l.record.Subscription)
		l.discarding = l.record.EndedBefore != 0
	} else {
		l.inferSubscription()
	}
	l.followSubscription()
}

// inferSubscription is for a lane that was stored by an older release, which noted only that its queue was temporary.
func (l *Lane) inferSubscription() {
	name := ""
	if l.record.Temporary && !l.To().Held() {
		name = l.record.Queue
	}
	for id := range l.Waiting().Targets() {
		if t := l.lanes.Target(id); t.Address != "" && (l.record.Temporary || strings.HasPrefix(t.Queue, catalog.DurablePrefix)) {
			name = cmp.Or(name, t.Queue)
		}
	}
	if name == "" || l.Len() == 0 {
		return
	}
	s, exists := l.lanes.findSubscription(name, l.record.Member)
	if !exists {
		s = subscription{Queue: name, Temporary: l.record.Temporary, Host: cluster.Key{Member: cmp.Or(l.record.Member, l.lanes.config.Self)}}
		for _, r := range l.lanes.config.Directory.Of(s.Host.Member) {
			s.Host = r.Key
		}
	}
	l.setSubscription(s)
	l.save()
}

// followSubscription notes whether the subscription has ended. It leaves the discarding to a visit.
func (l *Lane) followSubscription() {
	s := l.record.Subscription
	gone, ended := l.lanes.judge(s)
	if !gone {
		return
	}
	l.record.Subscription.Host = cluster.Key{}
	if ended {
		l.record.EndedBefore = l.lanes.config.Store.NextID()
		l.discarding, l.discardFrom = true, 0
		l.visitIn(0)
	}
	if next, exists := l.lanes.findSubscription(s.Queue, l.record.Member); exists {
		l.record.Subscription = next
	}
	l.save()
	l.lanes.config.Store.CommitLazily()
}

// hasEnded reports whether a message was for a subscription that has ended. One that could go to another queue was not.
func (l *Lane) hasEnded(ref xmitq.Ref) bool {
	t := l.lanes.Target(ref.Target)
	return ref.Order.Arrival() < l.record.EndedBefore && (ref.Target == 0 || t.Home == "" && t.Queue != "")
}

// discardIfEnded discards a message that has been taken off a lane, if its subscription has ended, and reports whether it did.
func (ls *Lanes) discardIfEnded(name string, ref xmitq.Ref) bool {
	for l := range ls.bySubscription[name] {
		if l.hasEnded(ref) {
			ls.config.Queues.Discard(ref, l.record.Subscription.discardReason())
			return true
		}
	}
	return false
}

// discardEnded looks at up to limit waiting messages, discards those that have ended, and returns how many it looked at.
func (l *Lane) discardEnded(limit int) (looked int) {
	for ; l.discarding && looked < limit; looked++ {
		ref, found := l.numbering.Waiting.First(l.discardFrom)
		l.discardFrom = ref.Order + 1
		switch {
		case found && l.hasEnded(ref):
			l.Remove(ref)
			l.lanes.config.Queues.Discard(ref, l.record.Subscription.discardReason())
		case found && ref.Order.Arrival() < l.record.EndedBefore:
		case found && ref.Priority > 0:
			// The rest of this priority came later still.
			l.discardFrom = max(l.discardFrom, xmitq.NewOrder(ref.Priority-1, 0))
		default:
			l.discarding = false
		}
	}
	if l.discarding {
		l.visitIn(0)
	}
	return looked
}
