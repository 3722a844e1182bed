package transmit

import (
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/xmitq"
)

// FollowMembers follows a change to the members' records: it notes which members have left or
// been rebuilt, and which subscriptions have ended. Tend then does what that calls for.
func (ls *Lanes) FollowMembers(changed []cluster.Queue) {
	for _, r := range ls.remotes {
		r.followMember()
	}
	for i := range changed {
		for l := range ls.bySubscription[changed[i].Name] {
			l.followSubscription()
		}
	}
}

func (r *remote) followMember() {
	ls := r.owner
	successor, removed := ls.config.Directory.Current(r.at.Member)
	if successor == ls.config.Self {
		successor, removed = r.at.Member, true
	}
	if successor == r.successor && removed == r.removed {
		return
	}
	r.successor, r.removed = successor, removed
	r.reviewAll()
	delete(ls.replaced, r)
	if r.isReplaced() {
		ls.replaced[r] = struct{}{}
	}
}

func (r *remote) isReplaced() bool { return r.successor != r.at.Member }

// Removed reports whether its member has left the cluster. One that was rebuilt has, once nothing waits to pass to its successor.
func (l *Lane) Removed() bool {
	if l.remote.isReplaced() {
		return l.numbering.Waiting.Len() == 0
	}
	return l.remote.removed
}

// predecessor returns a lane to the same queue on a member that was rebuilt as this one, preferring one on which messages wait. It may be nil.
func (ls *Lanes) predecessor(to route.Instance) (found *Lane) {
	for r := range ls.replaced {
		l := ls.byInstance[route.Instance{Member: r.at.Member, Queue: to.Queue}]
		if r.successor == to.Member && l != nil && (found == nil || l.numbering.Waiting.Len() > 0) {
			found = l
		}
	}
	return found
}

// inheriting reports whether earlier messages have yet to pass to the lane, so that it must send none.
func (l *Lane) inheriting() bool {
	old := l.lanes.predecessor(l.To())
	return old != nil && old.numbering.Waiting.Len() > 0
}

// followMember hands the lane of a rebuilt member to its successor, unless that has one already.
func (l *Lane) followMember() {
	if !l.remote.isReplaced() {
		return
	}
	ls, to := l.lanes, route.Instance{Member: l.remote.successor, Queue: l.record.Queue}
	l.abandon()
	if ls.byInstance[to] != nil {
		return
	}
	ls.config.Routes.StopAvoiding(l.To())
	l.leave()
	l.record.Instance, l.refusal.Text = to, ""
	l.join()
	l.forgetRetries()
	l.save()
	ls.config.Store.Commit()
	l.recheck()
	l.visitIn(0)
}

// abandon gives up on a receiver that has been replaced, and so cannot say what it had.
func (l *Lane) abandon() {
	if l.stream != nil {
		l.stream.End()
	}
	inDoubt := l.InDoubt()
	if inDoubt > 0 || l.numbering.Settled() != (xmitq.Position{}) {
		l.settle(l.numbering.Abandon)
	}
	if inDoubt > 0 {
		l.lanes.config.Log.Warn("a rebuilt member's predecessor may or may not have had some messages; they wait for RESOLVE CHANNEL",
			"channel", l.record.Channel, "queue", l.record.Queue, "messages", l.Unresolved())
	}
}

// passOnWaiting moves up to limit messages to the successor's own lane, and returns how many. The old lane stays only for what is unresolved.
func (l *Lane) passOnWaiting(limit int) int {
	if !l.remote.isReplaced() {
		return 0
	}
	successor := l.lanes.byInstance[route.Instance{Member: l.remote.successor, Queue: l.record.Queue}]
	refs := l.numbering.Waiting.Page(0, limit)
	for _, ref := range refs {
		l.Remove(ref)
		successor.add(ref, false)
	}
	if len(refs) > 0 {
		successor.recheck()
	}
	if l.numbering.Waiting.Len() > 0 {
		l.visitIn(0)
	}
	return len(refs)
}
