package rebalance

import (
	"cmp"
	"context"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// Replay says which dead letters of a queue to put again, and where.
type Replay struct {
	Queue string
	// Reason and Destination choose by the note, unless they are zero. Destination is QUEUE or QUEUE@QM. Expired messages must be asked for.
	Reason      reason.Code
	Destination string
	// To is an address for them all. Blank sends each where it was bound.
	To string
}

func (r Replay) wants(why queue.DeadLetter) bool {
	return (r.Reason == why.Reason || r.Reason == 0 && why.Reason != reason.Expired) &&
		slices.Contains([]string{"", why.Queue, why.Queue + "@" + why.QueueManager}, r.Destination)
}

// Replayed is the outcome of a replay.
type Replayed struct {
	// Refused messages stay where they were, and Refusal is the first cause.
	Messages, Refused int
	Refusal           error
}

// replayer puts the dead letters that have one destination.
type replayer struct {
	config *Config
	handle *route.Handle
	// stopped keeps later messages from overtaking one that was refused.
	stopped error
}

// Replay puts dead letters again, in their order. Each leaves its queue in the commit that puts it.
// It releases the lock meanwhile.
func (r *Reallocator) Replay(ctx context.Context, q *queue.Queue, request Replay) (done Replayed, err error) {
	c := &r.config
	replayers := map[route.Name]*replayer{}
	err = q.EachDead(ctx, true, func(letter queue.Letter) {
		if !request.wants(letter.DeadLetter) {
			return
		}
		name, routing := r.replayTo(letter.DeadLetter, request.To)
		if replayers[name] == nil {
			replayers[name] = &replayer{config: c, handle: c.Routes.NewForwarder(name, routing)}
		}
		if refusal := replayers[name].put(ctx, q, letter); refusal != nil {
			done.Refused, done.Refusal = done.Refused+1, cmp.Or(done.Refusal, refusal)
		} else {
			done.Messages++
		}
	})
	return done, err
}

// replayTo names the very instance that a message was for, while that exists, and
// never a whole topic, whose other subscriptions have had their copies.
func (r *Reallocator) replayTo(why queue.DeadLetter, to string) (route.Name, route.Routing) {
	if to != "" {
		return route.ParseName(to), route.AnyRouting
	}
	if why.QueueManager == r.config.Name && r.config.Queues.Get(why.Queue) == nil {
		return route.ParseName(why.Queue), route.Anycast
	}
	return route.Name{Queue: why.Queue, Manager: why.QueueManager}, route.Anycast
}

func (p *replayer) put(ctx context.Context, from *queue.Queue, letter queue.Letter) (refusal error) {
	if p.stopped != nil {
		return p.stopped
	}
	ref := xmitq.Ref{Priority: letter.Ref.Priority, OriginSize: letter.Ref.OriginSize, Flags: letter.Ref.Flags & (xmitq.Persistent | xmitq.MaybeDelivered)}
	p.config.Store.Atomically(func() {
		refusal = p.config.Lanes.PutAtOnce(ctx, p.handle, route.Again(ref, letter.Data, nil), &store.Body{Data: letter.Data})
		if refusal == nil {
			from.Remove(letter.Ref)
		}
	})
	p.config.Store.CommitLazily()
	// A refusal for its size or its content is the message's own, and blocks no other.
	if code := reason.Of(refusal); code == reason.QueueFull || code == reason.NoSpace || code == reason.PutInhibited {
		p.stopped = refusal
	}
	return refusal
}
