package mover

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

const (
	// endless is the MRRTY that never gives up.
	endless = 999999999
	// maxHops is how many aliases may send a message on before it is taken to be going round in circles.
	maxHops = 16
)

// named returns the queue that the lane names, and whether it names a local queue at all, defined or not.
func (b *inbox) named() (q *queue.Queue, direct bool) {
	m, h := b.mover, b.onward
	if m.Catalog.Aliases[h.name] != nil || h.manager != m.Self.Name && (h.manager != "" || len(b.channel.clusters) == 0) {
		return nil, false
	}
	return m.Queues.Get(h.name), true
}

func (b *inbox) local() *queue.Queue {
	q, _ := b.named()
	return q
}

// place puts an arriving message on the queue that it was sent to, sends it on, or
// puts it on the DEADQ, or says why the sender must take it back.
func (b *inbox) place(message channel.Message, now time.Time) *reason.Error {
	m, in, name := b.mover, b.inlet, b.onward.name
	definition := m.Catalog.Receivers[b.channel.name]
	if b.channel.hold != "" {
		return reason.NotAvailable.Refuse("put to "+name, "%s", b.channel.hold)
	}
	target, direct := b.named()
	refusal := b.check(definition, len(message.Data))
	switch {
	case refusal != nil:
	case !direct:
		refusal = b.forward(message, now)
	case arrivesExpired(message):
		m.Queues.ExpireArrival(m.saveBody(arrivedRef(message, now), message.Data, message.Note), name)
	case target == nil:
		refusal = reason.UnknownObject.Refuse("put to "+name, "%s has no queue of that name", m.Self.Name)
	default:
		if refusal = target.Check(len(message.Data)); refusal == nil {
			target.Add(m.saveBody(arrivedRef(message, now), message.Data, message.Note))
		}
	}
	if refusal != nil {
		if message.Flags.Has(xmitq.Redistributed) || !b.hopeless(refusal.Code, definition, message.Flags.Has(xmitq.Bound), now) {
			return refusal
		}
		address := name
		if target != nil {
			address = target.Definition.BoundTo()
		}
		dead, why := m.Queues.DeadQueue(address, len(message.Data))
		if why != nil || !definition.UseDeadQueue {
			if refusal.Code == reason.QueueFull {
				in.fullSince = now
			}
			return notDeadLettered(refusal, why)
		}
		dead.AddDead(m.saveBody(arrivedRef(message, now), message.Data, message.Note),
			queue.DeadLetter{Reason: refusal.Code, Queue: name, QueueManager: cmp.Or(b.onward.manager, m.Self.Name)})
	}
	in.fullSince = time.Time{}
	return nil
}

func arrivedRef(message channel.Message, now time.Time) xmitq.Ref {
	ref := xmitq.Ref{Priority: message.Priority, Attempts: message.Attempts, Hops: message.Hops, Flags: message.Flags & travelling}
	// An older release may send a dead letter that still has its expiry.
	if message.TTL > 0 && !message.Flags.Has(xmitq.DeadLetter) {
		ref.Expiry = now.Add(message.TTL).UnixMilli()
	}
	if message.Delay > 0 {
		ref.Due = now.Add(message.Delay).UnixMilli()
	}
	return ref
}

// forward resolves further a message that was sent to an alias, or came from outside the cluster.
func (b *inbox) forward(message channel.Message, now time.Time) *reason.Error {
	if message.Hops >= maxHops {
		return reason.TooManyHops.Refuse("put to "+b.onward.name, "it has passed %d; look for aliases that lead to each other", maxHops)
	}
	ref := arrivedRef(message, now)
	ref.Hops++
	ref.Flags &^= xmitq.Bound | xmitq.Grouped | xmitq.Redistributed | xmitq.Drained
	group := queue.Subject(ref, message.Data, "").Message.Group
	err := b.onward.Put(b.mover.ctx, &Message{Data: message.Data, Group: group, arrived: &ref, note: message.Note})
	refusal, _ := errors.AsType[*reason.Error](err) // a handle that does not wait has no other errors
	if refusal != nil && refusal.Code == reason.QueueFull {
		b.inlet.pauseUntil = now.Add(shortestRetry)
	}
	return refusal
}

func notDeadLettered(refusal *reason.Error, why error) *reason.Error {
	text := "the channel is USEDLQ(NO)"
	if why != nil {
		text = why.Error()
	}
	return &reason.Error{Code: refusal.Code, Text: refusal.Text + "; it waits because " + text}
}

func (b *inbox) check(c *catalog.Channel, size int) *reason.Error {
	m, name := b.mover, b.onward.name
	if refusal := m.Queues.Admit(name, size, 1); refusal != nil {
		return refusal
	}
	switch limit := cmp.Or(c.MaxMessage, m.Catalog.Manager.MaxMessage); {
	case size > limit:
		return reason.TooBigForChannel.Refuse("put to "+name, "it has %d bytes and MAXMSGL of %s is %d; raise it with ALTER CHANNEL", size, c.Name, limit)
	case strings.HasPrefix(name, "SYSTEM."):
		return reason.NotAuthorized.Refuse("put to "+name, "another queue manager may not put to a SYSTEM queue")
	case b.channel.user != "":
		return m.Guard.MayPut(b.channel.user, name, b.onward.manager)
	}
	return nil
}

// hopeless reports whether a refused message should be dead-lettered instead of tried again, here or elsewhere.
func (b *inbox) hopeless(code reason.Code, c *catalog.Channel, nowhereElse bool, now time.Time) bool {
	switch code {
	case reason.NoSpace:
		return false
	case reason.UnknownObject, reason.PutInhibited:
		return nowhereElse
	case reason.QueueFull:
		if b.inlet.fullSince.IsZero() {
			b.inlet.fullSince = now
		}
		return c.MessageRetries < endless && now.Sub(b.inlet.fullSince) >= patience(c)
	}
	return true
}

// patience is how long a message waits for a full queue: MRRTY times MRTMR.
func patience(c *catalog.Channel) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	if c.MessageTimer > 0 && time.Duration(c.MessageRetries) > century/c.MessageTimer {
		return century
	}
	return time.Duration(c.MessageRetries) * c.MessageTimer
}

// room returns how many more messages the sender may send. For a full queue that
// is none until there is room or the retries are spent, so that its backlog waits
// at the sender, free to be rerouted, and not in doubt.
func (b *inbox) room() (messages int, full *reason.Error, until time.Time) {
	q, c := b.local(), b.mover.Catalog.Receivers[b.channel.name]
	if time.Now().Before(b.inlet.pauseUntil) {
		return 0, nil, b.inlet.pauseUntil
	}
	if q == nil || c == nil || q.Definition.PutDisabled {
		return xmitq.MaxInDoubt, nil, until
	}
	if q.Room() < xmitq.MaxInDoubt {
		q.OnRoom(b.news)
	}
	if q.Room() > 0 {
		return min(q.Room(), xmitq.MaxInDoubt), nil, until
	}
	full = q.Check(0)
	until = b.inlet.fullSince.Add(max(patience(c), c.MessageTimer, shortestRetry))
	switch {
	case c.MessageRetries >= endless:
		return 0, full, time.Time{}
	case !b.inlet.fullSince.IsZero() && time.Now().Before(until):
		return 0, full, until
	case patience(c) == 0:
		return xmitq.MaxInDoubt, nil, time.Time{}
	}
	// One message starts the clock, or ends it as a dead letter.
	return 1, full, time.Time{}
}
