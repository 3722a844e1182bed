package transmit

import (
	"slices"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/xmitq"
)

// A message that expires on a lane goes to this queue manager's EXPIRYQ for its address. If there
// is none, its destination may have one, so it stays on a lane, marked Overdue, and expires on arrival.

// expireDue disposes of up to limit waiting messages whose time is up, and returns how many.
func (l *Lane) expireDue(now time.Time, limit int) int {
	expired := l.numbering.Waiting.Expire(now.UnixMilli(), limit)
	for _, ref := range expired {
		l.expire(ref)
	}
	l.visitAtExpiry()
	return len(expired)
}

func (l *Lane) visitAtExpiry() {
	if earliest := l.numbering.Waiting.EarliestExpiry(); earliest != 0 {
		l.visitIn(time.Until(time.UnixMilli(earliest)))
	}
}

// expire disposes of a message that the numbering has dropped because its time is up.
func (l *Lane) expire(ref xmitq.Ref) {
	l.count(-1)
	if to, found := l.expiresAt(ref); found {
		ref.Flags = ref.Flags&^xmitq.Grouped | xmitq.Bound | xmitq.Overdue
		l.lanes.Requeue(route.Destination{Instance: to, Defaults: &cluster.Queue{}}, ref)
	} else {
		l.expireHere(ref)
	}
	l.lanes.config.Store.CommitLazily()
}

// expireHere applies this queue manager's own EXPIRYQ to a message that has left the lane.
func (l *Lane) expireHere(ref xmitq.Ref) {
	l.lanes.config.Queues.Expire(l.letterOf(ref, reason.Expired))
}

// expiresAt returns the remote instance that an expired message must be sent to, if there is one.
func (l *Lane) expiresAt(ref xmitq.Ref) (route.Instance, bool) {
	c, to := &l.lanes.config, l.To()
	// A message that has a Home was being redistributed, and still belongs to a queue here.
	if l.lanes.Target(ref.Target).Home != "" || c.Catalog.Policy(l.AddressOf(ref)).KeepsExpired() {
		return route.Instance{}, false
	}
	if ref.Flags.Has(xmitq.Perishable) {
		return route.Instance{}, false
	}
	if !to.Held() && !l.Removed() {
		discards := func(r *cluster.Record) bool { return r.Queues[to.Queue].DiscardsExpired }
		return to, !slices.ContainsFunc(c.Directory.Of(to.Member), discards)
	}
	if ref.Target == 0 {
		return route.Instance{}, false
	}
	// It has no destination yet, so it goes where routing would send it if consumers and filters played no part.
	r := l.lanes.Route(ref.Target).Clone()
	r.Group.Mode = cluster.Strict
	for _, i := range c.Routes.Workload.Survivors(nil, &r.Group) {
		if candidate := &r.Group.Candidates[i]; !candidate.Local && !r.Profiles[i].Queue.DiscardsExpired {
			return route.InstanceOf(candidate), true
		}
	}
	return route.Instance{}, false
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
