package mover

import (
	"slices"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// A message that expires on a lane goes to this queue manager's EXPIRYQ for its address. If there
// is none, its destination may have one, so it stays on a lane, marked Overdue, and expires on arrival.

// expire disposes of a message that has been taken off the lane because its time is up.
func (l *lane) expire(ref xmitq.Ref) {
	m := l.mover
	l.count(-1)
	if to, found := l.expiresAt(ref); found {
		ref.Flags = ref.Flags&^xmitq.Grouped | xmitq.Bound | xmitq.Overdue
		m.enqueue(Destination{Instance: to, Defaults: &cluster.Queue{}}, ref, false)
	} else {
		l.expireHere(ref)
	}
	m.Store.CommitLazily()
}

// expireHere applies this queue manager's own EXPIRYQ to a message that has left the lane.
func (l *lane) expireHere(ref xmitq.Ref) {
	l.mover.Queues.Expire(ref, l.addressOf(ref), l.destinationOf(ref, reason.Expired))
}

// expiresAt returns the remote instance that an expired message must be sent to, if there is one.
func (l *lane) expiresAt(ref xmitq.Ref) (Instance, bool) {
	m := l.mover
	target := m.targets.byID[ref.Target]
	// A message that has a Home was being redistributed, and still belongs to a queue here.
	if target.Home != "" || m.Catalog.Policy(l.addressOf(ref)).ExpiryQueue != "" {
		return Instance{}, false
	}
	if !l.held() && !l.removed {
		return l.laneKey, !slices.ContainsFunc(m.Directory.Of(l.Member), func(r *cluster.Record) bool { return r.Queues[l.Queue].DiscardsExpired })
	}
	if ref.Target == 0 {
		return Instance{}, false
	}
	// It has no destination yet, so it goes where routing would send it if consumers and filters played no part.
	r := m.route(target)
	r.consider(nil)
	group := r.group
	group.Mode = cluster.Strict
	m.survivors = m.router.Survivors(m.survivors[:0], &group)
	for _, i := range m.survivors {
		if !group.Candidates[i].Local && !r.instances[i].DiscardsExpired {
			return r.destination(i).Instance, true
		}
	}
	return Instance{}, false
}

// lifeLeft returns a message's time to live, and its delay, as a channel sends them.
//
// One whose time is up is sent with the least time to live, and a delay just as
// long. So no receiver delivers it, even one that does not call arrivesExpired.
func lifeLeft(ref xmitq.Ref, now int64) (ttl, delay time.Duration) {
	if ref.Expiry != 0 && ref.Expiry <= now {
		return time.Millisecond, time.Millisecond
	}
	delay = time.Duration(max(0, ref.Due-now)) * time.Millisecond
	if ref.Expiry != 0 {
		ttl = time.Duration(ref.Expiry-now) * time.Millisecond
	}
	return ttl, delay
}

// arrivesExpired reports whether a message's time was up when it was sent.
func arrivesExpired(message channel.Message) bool {
	return message.TTL == time.Millisecond && !message.Flags.Has(xmitq.DeadLetter)
}
