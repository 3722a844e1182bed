package mover

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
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
	handle *Handle
	// stopped keeps later messages from overtaking one that was refused.
	stopped error
}

// Replay puts dead letters again, in their order. Each leaves its queue in the commit that puts it.
// It releases the lock meanwhile.
func (m *Mover) Replay(ctx context.Context, q *queue.Queue, r Replay) (done Replayed, err error) {
	replayers := map[pathKey]*replayer{}
	err = q.EachDead(ctx, true, func(letter queue.Letter) {
		if !r.wants(letter.DeadLetter) {
			return
		}
		key, routing := m.replayPath(letter.DeadLetter, r.To)
		if replayers[key] == nil {
			replayers[key] = &replayer{handle: m.NewHandle(key.name, key.manager)}
			replayers[key].handle.Routing, replayers[key].handle.arrived = routing, true
		}
		if refusal := replayers[key].put(ctx, q, letter); refusal != nil {
			done.Refused, done.Refusal = done.Refused+1, cmp.Or(done.Refusal, refusal)
		} else {
			done.Messages++
		}
	})
	return done, err
}

// replayPath leads to the very instance that a message was for, while that exists, and
// never to a whole topic, whose other subscriptions have had their copies.
func (m *Mover) replayPath(why queue.DeadLetter, to string) (pathKey, Routing) {
	if to != "" {
		name, manager, _ := strings.Cut(to, "@")
		return pathKey{name, manager}, AnyRouting
	}
	if why.QueueManager == m.Self.Name && m.Queues.Get(why.Queue) == nil {
		name, manager, _ := strings.Cut(why.Queue, "@")
		return pathKey{name, manager}, Anycast
	}
	return pathKey{why.Queue, why.QueueManager}, Anycast
}

func (p *replayer) put(ctx context.Context, from *queue.Queue, letter queue.Letter) (refusal error) {
	if p.stopped != nil {
		return p.stopped
	}
	ref := xmitq.Ref{Priority: letter.Ref.Priority, Flags: letter.Ref.Flags & (xmitq.Persistent | xmitq.MaybeDelivered)}
	message := Message{Data: letter.Data, Group: queue.Subject(ref, letter.Data, "").Message.Group, arrived: &ref}
	store := p.handle.mover.Store
	store.Atomically(func() {
		if refusal = p.handle.Put(ctx, &message); refusal == nil {
			from.Remove(letter.Ref)
		}
	})
	store.CommitLazily()
	// A refusal for its size or its content is the message's own, and holds up no other.
	if code := reason.Of(refusal); code == reason.QueueFull || code == reason.NoSpace || code == reason.PutInhibited {
		p.stopped = refusal
	}
	return refusal
}
