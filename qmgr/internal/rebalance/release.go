package rebalance

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
	"github.com/siding-mq/siding/xmitq"
)

// Unbound is what a release did, and what it could not do.
type Unbound struct {
	// Messages and Groups were unbound.
	Messages, Groups int
	// Fenced messages are unbound, but routing still has no better place for them.
	Fenced int
	// Private messages stay bound, because they are not for a cluster queue.
	Private int
	// InDoubt messages may have arrived, and need RESOLVE CHANNEL on Channel.
	InDoubt int
	Channel string
}

// Release unbinds, on an operator's word, the waiting messages, the groups and the handles that are
// tied to a member. A draining queue manager may name itself. It releases the lock meanwhile.
func (r *Reallocator) Release(name string) (done Unbound, err error) {
	c := &r.config
	members, err := r.releasable(name)
	if err != nil {
		return done, err
	}
	// The groups go first, or reallocation would bind their messages to the same member again.
	done.Groups, err = c.Routes.Release(members)
	for _, l := range slices.Collect(c.Lanes.All()) {
		if err == nil && slices.Contains(members, l.To().Member) {
			err = r.releaseLane(l, &done)
		}
	}
	if err == nil && name == c.Name {
		err = r.releaseQueues(&done)
	}
	c.Log.Warn("an operator released what was bound to a member", "member", name, "messages", done.Messages, "groups", done.Groups)
	return done, err
}

// releasable returns the QMIDs that a name stands for: a removed member's too, if messages still wait for it.
func (r *Reallocator) releasable(name string) (members []cluster.QMID, err error) {
	c, action := &r.config, "RELEASE of "+name
	if name == c.Name && !c.Directory.Draining() {
		return nil, reason.InUse.Refuse(action, "it is this queue manager; use DRAIN QMGR first, or give the command to the members whose messages wait for it")
	}
	if name == c.Name {
		return []cluster.QMID{c.Self}, nil
	}
	if record := c.Directory.Named(name); record != nil {
		members = append(members, record.Member)
	}
	for l := range c.Lanes.All() {
		if l.Removed() && c.Directory.NameOf(l.To().Member) == name {
			members = append(members, l.To().Member)
		}
	}
	if len(members) == 0 {
		return nil, reason.UnknownObject.Refuse(action, "DISPLAY CLUSQMGR(*) lists the members")
	}
	if channel := c.Channels.RunningTo(name); channel != "" {
		return nil, reason.InUse.Refuse(action, "its channel is running; to release its messages even so, first STOP CHANNEL('%s')", channel)
	}
	return members, nil
}

func (r *Reallocator) releaseLane(l *transmit.Lane, done *Unbound) error {
	c := &r.config
	if unknown := l.InDoubt() + l.Unresolved(); unknown > 0 {
		done.InDoubt, done.Channel = done.InDoubt+unknown, l.Channel()
	}
	target, clustered := r.targetServedBy(l)
	if !clustered {
		done.Private += l.Waiting().Len()
		return nil
	}
	if !c.Routes.Outcome(c.Routes.Route(target), nil).Displaces(l.To()) {
		done.Fenced += l.Waiting().Len()
	}
	// What joins the lane meanwhile was bound after the operator's word.
	for from, last := xmitq.Order(0), c.Store.NextID(); ; {
		refs := l.Waiting().Page(from, stepMoves)
		if len(refs) == 0 {
			return nil
		}
		for _, ref := range refs {
			if ref.Target == 0 && ref.Order.Arrival() < last {
				l.Unbind(ref, target)
				done.Messages++
			}
		}
		from = refs[len(refs)-1].Order + 1
		r.Recheck(l)
		if err := c.Store.Rest(); err != nil {
			return err
		}
	}
}

// targetServedBy returns what a lane's messages are routed by once they are unbound, if its queue is a cluster queue.
func (r *Reallocator) targetServedBy(l *transmit.Lane) (target route.Target, clustered bool) {
	if name, manager, named := strings.Cut(l.To().Queue, "@"); named {
		return route.Target{Queue: name, Manager: manager}, true
	}
	if l.Transient() {
		return target, false
	}
	return r.config.Routes.ClusterTarget(l.To())
}

func (r *Reallocator) releaseQueues(done *Unbound) error {
	for _, q := range slices.Collect(r.config.Queues.All()) {
		count, err := q.Unbind()
		done.Messages += count
		if err != nil {
			return err
		}
	}
	return nil
}
