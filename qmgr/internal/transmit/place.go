package transmit

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// endlessRetries is the MRRTY that never gives up.
const endlessRetries = 999999999

// localQueue returns the queue that the lane names, and whether it names a local queue at all, defined or not.
func (s *receivingStream) localQueue() (q *queue.Queue, isLocal bool) {
	if !s.arrivals.namesLocalQueue(s.to, s.receiver.Clustered()) {
		return nil, false
	}
	return s.config.Queues.Get(s.to.Queue), true
}

// arrival is a message that has come over a channel, and its body on its way into the store.
type arrival struct {
	channel.Message
	body store.Body
}

// arrivalsOf stages any large body that is likely to be taken, so it may release the lock. The caller discards what is not.
func (s *receivingStream) arrivalsOf(batch channel.Batch) []arrival {
	arrivals := make([]arrival, len(batch.Messages))
	for i, m := range batch.Messages {
		a := &arrivals[i]
		*a = arrival{m, store.Body{Data: m.Data, Persistent: m.Flags.Has(xmitq.Persistent)}}
		check := s.check
		if s.to.Queue == PublicationsLane {
			check = s.checkSize
		}
		if store.IsLarge(len(m.Data)) && s.numbering.Current() && s.receiver.Pause() == "" && check(s.receiver.Definition(), a) == nil {
			s.config.Store.StageBody(&a.body)
		}
	}
	return arrivals
}

// place puts an arriving message on the queue that it was sent to, sends it on, or
// puts it on the DEADQ, or says why the sender must take it back.
func (s *receivingStream) place(message *arrival, now time.Time) *reason.Error {
	name, definition := s.to.Queue, s.receiver.Definition()
	if pause := s.receiver.Pause(); pause != "" {
		return reason.NotAvailable.Refuse("put to "+name, "%s", pause)
	}
	if topic, keys, published := s.audienceOf(message); published {
		return s.publish(message, topic, keys, now)
	}
	// Only the lane of publications carries them.
	message.Flags &^= xmitq.Published
	target, isLocal := s.localQueue()
	refusal := s.check(definition, message)
	if refusal != nil && refusal.Code == reason.NotAuthorized && s.arrivals.NotAuthorized != nil {
		s.arrivals.NotAuthorized(s.receiver, name, refusal)
	}
	switch {
	case refusal != nil:
	case !isLocal:
		refusal = s.forward(message, now)
	case arrivesExpired(message.Message):
		s.config.Queues.ExpireArrival(s.save(message, now), message.Data, name)
	case target == nil:
		refusal = reason.UnknownObject.Refuse("put to "+name, "%s has no queue of that name", s.config.Name)
	case !s.subscriptionWants(target, message, now):
		refusal = reason.UnknownObject.Refuse("put to "+name, "the subscription that it was for has been replaced")
	default:
		refusal = s.add(target, message, now)
	}
	if why, ended := endedWithItsQueue(name, message.Flags, refusal); ended {
		s.config.Queues.Discards.Add(why, 1)
	} else if refusal != nil {
		if message.Flags.Has(xmitq.Redistributed) || !s.shouldDeadLetter(refusal.Code, definition, message.Flags.Has(xmitq.Bound), now) {
			return refusal
		}
		address := name
		if target != nil {
			address = target.Definition.BoundTo()
		}
		note := queue.DeadLetter{Reason: refusal.Code, Queue: name, QueueManager: cmp.Or(s.to.Manager, s.config.Name), Address: address}
		if refusal.Code == reason.NotAuthorized {
			note.Objection = queue.Objection{Condition: "amqp:unauthorized-access", Description: refusal.Text}.Shortened()
		}
		dead, why := s.config.Queues.DeadQueues(queue.Letter{DeadLetter: note, Ref: arrivedRef(message.Message, now), Data: message.Data})
		if why != nil || !definition.UseDeadQueue {
			if refusal.Code == reason.QueueFull {
				s.end.fullSince = now
			}
			return notDeadLettered(refusal, why)
		}
		dead.Add(s.save(message, now))
	}
	s.end.fullSince = time.Time{}
	return nil
}

// add puts an arriving message on a local queue. One that is redistributed is never dropped for a full address, since it can go back.
func (s *receivingStream) add(q *queue.Queue, message *arrival, now time.Time) *reason.Error {
	if q.Definition.Multicast && !message.Flags.Has(xmitq.Redistributed) && s.arrivals.lanes.holdsCopiesFor(q.Definition.Name) {
		return s.addBehindHeld(q, message, now)
	}
	if q.Definition.Stream != "" && !message.Flags.Has(xmitq.Redistributed) {
		return s.addStreaming(q, message, now)
	}
	refusal := q.CheckPut(message.Size(), false)
	if message.Flags.Has(xmitq.Redistributed) {
		refusal = q.Check(message.Size())
	}
	if refusal == nil {
		ref := s.save(message, now)
		s.config.Routes.NoteJoining(route.Destination{Instance: route.Instance{Queue: q.Definition.Name}}, ref)
		q.Put(ref)
	}
	return refusal
}

// subscriptionWants is false if the queue is a subscription whose selector the message fails. It was then sent to an earlier one of that name.
func (s *receivingStream) subscriptionWants(q *queue.Queue, message *arrival, now time.Time) bool {
	d := q.Definition
	// A temporary subscription that is not shared has a name that no other ever has.
	replaceable := strings.HasPrefix(d.Name, catalog.DurablePrefix) || strings.HasPrefix(d.Name, catalog.TemporaryPrefix) && !d.Exclusive
	if d.Filter == "" || !replaceable || message.Flags.Has(xmitq.Redistributed) {
		return true
	}
	filter, err := s.config.Selectors.Compile(d.Filter)
	return err != nil || filter.Matches(queue.Subject(arrivedRef(message.Message, now), message.Data, d.BoundTo()))
}

// endedWithItsQueue reports whether a message that has found its queue gone or going, and has nowhere else
// to go, is to be discarded: it is a subscription's copy, or a non-persistent reply.
func endedWithItsQueue(name string, flags xmitq.Flags, refusal *reason.Error) (why discard.Reason, ended bool) {
	gone := refusal != nil && (refusal.Code == reason.UnknownObject || refusal.Code == reason.QueueDeleted)
	if !gone || !flags.Has(xmitq.Bound) || flags.Has(xmitq.Redistributed) {
		return why, false
	}
	if strings.HasPrefix(name, catalog.DurablePrefix) || strings.HasPrefix(name, catalog.DefinedPrefix) {
		return discard.Unsubscribed, true
	}
	return discard.TemporaryEnded, strings.HasPrefix(name, catalog.TemporaryPrefix) || isDynamic(name) && !flags.Has(xmitq.Persistent)
}

func (s *receivingStream) save(message *arrival, now time.Time) xmitq.Ref {
	id := s.config.Store.SaveCopies(&message.body, 1)
	return s.arrivals.lanes.newCopy(id, queue.InGroup(arrivedRef(message.Message, now), "", message.Data), &message.body, message.Note)
}

func arrivedRef(message channel.Message, now time.Time) xmitq.Ref {
	ref := xmitq.Ref{
		Size: uint32(message.Size()), Priority: message.Priority, Attempts: message.Attempts, Hops: message.Hops,
		OriginSize: message.OriginSize, Flags: message.Flags & sentFlags,
	}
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
func (s *receivingStream) forward(message *arrival, now time.Time) *reason.Error {
	if message.Hops >= route.MaxHops {
		return reason.TooManyHops.Refuse("put to "+s.to.Queue, "it has passed %d; look for aliases that lead to each other", route.MaxHops)
	}
	ref := arrivedRef(message.Message, now)
	ref.Hops++
	ref.Flags &^= xmitq.Bound | xmitq.Grouped | xmitq.Redistributed | xmitq.Drained
	err := s.arrivals.lanes.PutAtOnce(context.Background(), s.onward, route.Again(ref, message.Data, message.Note), &message.body)
	refusal, _ := errors.AsType[*reason.Error](err) // a forwarder does not wait, so it has no other errors
	if refusal != nil && refusal.Code == reason.QueueFull {
		s.end.noCreditUntil = now.Add(shortestRetry)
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

func (s *receivingStream) check(c *catalog.Channel, message *arrival) *reason.Error {
	switch name, refusal := s.to.Queue, s.checkSize(c, message); {
	case refusal != nil:
		return refusal
	case strings.HasPrefix(name, "SYSTEM."):
		return reason.NotAuthorized.Refuse("put to "+name, "another queue manager may not put to a SYSTEM queue")
	case s.receiver.User() != "":
		return s.arrivals.rights.MayPut(s.receiver.User(), name, s.to.Manager)
	}
	return nil
}

func (s *receivingStream) checkSize(c *catalog.Channel, message *arrival) *reason.Error {
	name, size := s.to.Queue, message.Size()
	if refusal := s.config.Queues.Admit(name, size, message.body.UnsavedBytes()); refusal != nil {
		return refusal
	}
	if limit := cmp.Or(c.MaxMessage, s.config.Catalog.Manager.MaxMessage); size > limit {
		return reason.TooBigForChannel.Refuse("put to "+name, "it has %d bytes and MAXMSGL of %s is %d; raise it with ALTER CHANNEL", size, c.Name, limit)
	}
	return nil
}

// shouldDeadLetter reports whether a refused message has no better hope in being tried again, here or elsewhere.
func (s *receivingStream) shouldDeadLetter(code reason.Code, c *catalog.Channel, nowhereElse bool, now time.Time) bool {
	switch code {
	case reason.NoSpace:
		return false
	case reason.UnknownObject, reason.QueueDeleted, reason.PutInhibited:
		return nowhereElse
	case reason.QueueFull:
		if s.end.fullSince.IsZero() {
			s.end.fullSince = now
		}
		return c.MessageRetries < endlessRetries && now.Sub(s.end.fullSince) >= fullQueueWait(c)
	}
	return true
}

// fullQueueWait is how long a message waits for a full queue: MRRTY times MRTMR.
func fullQueueWait(c *catalog.Channel) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	if c.MessageTimer > 0 && time.Duration(c.MessageRetries) > century/c.MessageTimer {
		return century
	}
	return time.Duration(c.MessageRetries) * c.MessageTimer
}

// credit returns how many more messages the sender may send. For a full queue that
// is none until there is room or the retries are spent, so that its backlog waits
// at the sender, free to be rerouted, and not in doubt.
func (s *receivingStream) credit() (messages int, full *reason.Error, until time.Time) {
	q, _ := s.localQueue()
	c := s.receiver.Definition()
	if time.Now().Before(s.end.noCreditUntil) {
		return 0, nil, s.end.noCreditUntil
	}
	if q == nil || c == nil || q.Definition.PutDisabled || s.to.Queue == PublicationsLane {
		return xmitq.MaxInDoubt, nil, until
	}
	if q.Room() < xmitq.MaxInDoubt {
		q.OnRoom(s.news)
	}
	if q.Room() > 0 {
		return min(q.Room(), xmitq.MaxInDoubt), nil, until
	}
	full = q.Check(0)
	q.NoteRefusal(full, q.Depth())
	until = s.end.fullSince.Add(max(fullQueueWait(c), c.MessageTimer, shortestRetry))
	switch {
	case c.MessageRetries >= endlessRetries:
		return 0, full, time.Time{}
	case !s.end.fullSince.IsZero() && time.Now().Before(until):
		return 0, full, until
	case fullQueueWait(c) == 0:
		return xmitq.MaxInDoubt, nil, time.Time{}
	}
	// One message is let through. Its refusal starts the wait or, if that is over, makes it a dead letter.
	return 1, full, time.Time{}
}
