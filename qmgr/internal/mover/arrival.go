package mover

import (
	"cmp"
	"strings"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// endless is the MRRTY that never gives up.
const endless = 999999999

// place puts an arriving message on the queue that it was sent to, or on the
// DEADQ, or says why the sender must take it back.
func (b *inbox) place(message channel.Message, now time.Time) *reason.Error {
	m, in := b.mover, b.inlet
	definition := m.Catalog.Receivers[b.channel.name]
	if b.channel.hold != "" {
		return reason.NotAvailable.Refuse("put to "+in.Queue, "%s", b.channel.hold)
	}
	size := len(message.Data)
	target := m.Queues.Get(in.Queue)
	refusal := b.check(target, definition, size)
	if refusal != nil {
		if message.Flags.Has(xmitq.Redistributed) || !b.hopeless(refusal.Code, definition, message.Flags.Has(xmitq.Bound), now) {
			return refusal
		}
		address := in.Queue
		if target != nil {
			address = target.Definition.BoundTo()
		}
		var why error
		if target, why = m.Queues.DeadQueue(address, size); why != nil || !definition.UseDeadQueue {
			if refusal.Code == reason.QueueFull {
				in.fullSince = now
			}
			return notDeadLettered(refusal, why)
		}
	}
	in.fullSince = time.Time{}
	ref := xmitq.Ref{ID: m.Store.NextID(), Size: uint32(size), Priority: message.Priority, Attempts: message.Attempts, Flags: message.Flags & travelling}
	if message.TTL > 0 {
		ref.Expiry = now.Add(message.TTL).UnixMilli()
	}
	m.Store.SaveBody(ref, message.Data)
	if ref.Flags.Has(xmitq.DeadLetter) {
		m.Store.SaveNote(ref, message.Note)
	}
	if refusal == nil {
		target.Add(ref)
	} else {
		target.AddDead(ref, queue.DeadLetter{Reason: refusal.Code, Queue: in.Queue, QueueManager: m.Self.Name})
	}
	return nil
}

func notDeadLettered(refusal *reason.Error, why error) *reason.Error {
	text := "the channel is USEDLQ(NO)"
	if why != nil {
		text = why.Error()
	}
	return &reason.Error{Code: refusal.Code, Text: refusal.Text + "; it waits because " + text}
}

func (b *inbox) check(target *queue.Queue, c *catalog.Channel, size int) *reason.Error {
	m, name := b.mover, b.inlet.Queue
	if refusal := m.Queues.Admit(name, size, 1); refusal != nil {
		return refusal
	}
	switch limit := cmp.Or(c.MaxMessage, m.Catalog.Manager.MaxMessage); {
	case size > limit:
		return reason.TooBigForChannel.Refuse("put to "+name, "it has %d bytes and MAXMSGL of %s is %d; raise it with ALTER CHANNEL", size, c.Name, limit)
	case strings.HasPrefix(name, "SYSTEM."):
		return reason.NotAuthorized.Refuse("put to "+name, "another queue manager may not put to a SYSTEM queue")
	case target == nil:
		return reason.UnknownObject.Refuse("put to "+name, "%s has no queue of that name", m.Self.Name)
	}
	return target.Check(size)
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
	q, c := b.mover.Queues.Get(b.inlet.Queue), b.mover.Catalog.Receivers[b.channel.name]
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
