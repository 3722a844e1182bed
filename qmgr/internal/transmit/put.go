package transmit

import (
	"context"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/retained"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// Put routes a message, and stores all its copies in one unit, or none: each on its local queue or its lane.
// The caller commits. It may release the lock: for routing, as Handle.Route says, and to store a large body.
func (ls *Lanes) Put(ctx context.Context, h *route.Handle, message *route.Message) error {
	return ls.PutIf(ctx, h, message, func() bool { return true })
}

// PutIf is Put, but stores nothing unless wanted agrees. That is called within the unit, once
// the message is known to fit and the lock will not be released again.
func (ls *Lanes) PutIf(ctx context.Context, h *route.Handle, message *route.Message, wanted func() bool) error {
	if !store.IsLarge(len(message.Data)) {
		return ls.putAtOnceIf(ctx, h, message, &store.Body{Data: message.Data}, wanted)
	}
	staged, err := ls.Stage(ctx, h, message)
	if err != nil {
		return err
	}
	ls.config.Store.Atomically(func() {
		commit := wanted()
		for _, s := range staged {
			ls.End(s, commit)
		}
	})
	return nil
}

// PutAtOnce is Put for a caller that may be within a unit. Whatever of the body is not staged goes in that unit.
func (ls *Lanes) PutAtOnce(ctx context.Context, h *route.Handle, message *route.Message, body *store.Body) error {
	return ls.putAtOnceIf(ctx, h, message, body, func() bool { return true })
}

func (ls *Lanes) putAtOnceIf(ctx context.Context, h *route.Handle, message *route.Message, body *store.Body, wanted func() bool) error {
	p, kept, err := ls.prepare(ctx, h, message, body)
	if err != nil {
		return err
	}
	ls.config.Store.Atomically(func() {
		isWanted := wanted()
		if isWanted {
			p.carryOut(body)
		}
		if kept != nil {
			ls.config.Retained.End(kept, isWanted)
		}
		p.done(isWanted)
	})
	return nil
}

// prepare plans the copies of a message, and reserves its place if it is to be retained.
func (ls *Lanes) prepare(ctx context.Context, h *route.Handle, message *route.Message, body *store.Body) (p plan, kept *retained.Publication, err error) {
	routed, err := h.Route(ctx, message)
	if err != nil {
		return p, nil, err
	}
	if message.Retain && routed.Published != "" {
		kept = retained.New(routed.Published, message.Data, routed.Ref)
	}
	p = ls.newPlan(h.Name().Queue, message)
	needsSpace := 0
	if len(routed.Copies) > 0 || kept != nil {
		needsSpace = body.UnsavedBytes()
	}
	refusal := ls.config.Queues.Admit(p.name, route.Size(message), needsSpace)
	if refusal == nil {
		refusal = p.admitAll(routed.Copies)
	}
	if refusal == nil && kept != nil {
		refusal = ls.config.Retained.Reserve(kept)
	}
	if refusal != nil {
		p.done(false)
		return p, nil, refusal
	}
	switch {
	case len(routed.Copies) > 0 || kept != nil:
	case routed.Unrouted:
		p.missed = append(p.missed, discard.NoRoute)
	default:
		p.missed = append(p.missed, discard.NoSubscriber)
	}
	for range routed.Disabled {
		p.missed = append(p.missed, discard.PutDisabled)
	}
	return p, kept, nil
}

func (ls *Lanes) hasMessagesFor(to route.Instance) bool {
	l := ls.byInstance[to]
	return l != nil && l.Len() > 0
}

// newCopy completes the reference to a copy whose body has been saved, and stores its note.
func (ls *Lanes) newCopy(id uint64, ref xmitq.Ref, body *store.Body, note []byte) xmitq.Ref {
	ref.ID, ref.Size = id, uint32(len(body.Data))-uint32(ref.OriginSize)
	if ref.Flags.Has(xmitq.Noted) {
		ls.config.Store.SaveNote(ref, note)
	}
	return ref
}

// place puts a new copy, whose body is saved, on its local queue or its lane. If the lane is ready, the same commit numbers it.
func (ls *Lanes) place(to route.Destination, ref xmitq.Ref) {
	ref.Order, ref.Flags = xmitq.NewOrder(ref.Priority, ls.config.Store.NextID()), ref.Flags|to.Flags
	if to.Member == ls.config.Self {
		ls.config.Routes.NoteJoining(to, ref)
		ls.config.Queues.Get(to.Queue).Put(ref)
		return
	}
	ref.Since = time.Now().UnixMilli()
	l := ls.To(to.Instance)
	l.enqueue(to, ref, !to.Provisional && l.stream != nil && l.stream.mayNumber() && l.stream.link.Fresh())
}

// Requeue puts a message that has been taken off one lane on another, in its old order.
func (ls *Lanes) Requeue(to route.Destination, ref xmitq.Ref) {
	if !ls.discardIfEnded(to.Defaults.Name, ref) {
		ls.To(to.Instance).enqueue(to, ref, false)
	}
}

func (l *Lane) enqueue(to route.Destination, ref xmitq.Ref, ready bool) {
	if to.Defaults.Temporary && !l.record.Temporary {
		l.record.Temporary = true
		l.save()
	}
	if catalog.EndsWithItsMessages(to.Defaults) {
		l.noteSubscription(to.Defaults.Name)
	}
	ref.Target = 0
	if !ref.Flags.Has(xmitq.Bound) {
		ref.Target = l.lanes.targets.number(to.Route.Target)
	}
	l.add(ref, ready)
	l.lanes.Reallocator.Added(l, to, ref)
}

// Staged is a copy that waits for its unit of work. Its body is stored, but no
// record names it yet, so a crash leaves nothing.
type Staged struct {
	to  route.Destination
	ref xmitq.Ref
	// Room is kept for it on one of these.
	local         *queue.Queue
	transmitQueue string
	// subscription is what a remote copy is for, if it ends with that.
	subscription subscription
	// kept is set, in place of all the rest, for a publication that is to be retained.
	kept *retained.Publication
}

// Stage is as Put, but only keeps room for the copies until End.
func (ls *Lanes) Stage(ctx context.Context, h *route.Handle, message *route.Message) ([]Staged, error) {
	body := &store.Body{Data: message.Data}
	p, kept, err := ls.prepare(ctx, h, message, body)
	if err != nil {
		return nil, err
	}
	defer p.done(true)
	copies := p.copies
	staged := make([]Staged, len(copies))
	if kept != nil {
		staged = append(staged, Staged{kept: kept})
	}
	if len(copies) == 0 {
		return staged, nil
	}
	body.Persistent = p.isPersistent()
	for i, c := range copies {
		s := Staged{to: c.To}
		if c.To.Member == ls.config.Self {
			s.local = ls.config.Queues.Get(c.To.Queue)
			s.local.Stage()
		} else {
			s.transmitQueue = ls.transmitQueueTo(c.To.Instance)
			if catalog.EndsWithItsMessages(c.To.Defaults) {
				s.subscription, _ = ls.findSubscription(c.To.Defaults.Name, c.To.Member)
			}
			ls.depths[s.transmitQueue]++
			ls.staged[c.To.Instance]++
		}
		staged[i] = s
	}
	// The room is kept first, since this may release the lock.
	ls.config.Store.StageBody(body)
	firstID := ls.config.Store.SaveCopies(body, len(copies))
	for i, c := range copies {
		staged[i].ref = ls.newCopy(firstID+uint64(i), c.Ref, body, c.Note)
	}
	return staged, nil
}

// End makes a staged copy visible, or deletes it.
func (ls *Lanes) End(s Staged, commit bool) {
	if s.kept != nil {
		ls.config.Retained.End(s.kept, commit)
		return
	}
	queueExists := true
	if s.local != nil {
		queueExists = s.local.Unstage()
	} else {
		ls.depths[s.transmitQueue]--
		ls.staged[s.to.Instance]--
		if ls.staged[s.to.Instance] == 0 {
			delete(ls.staged, s.to.Instance)
		}
		if successor, _ := ls.config.Directory.Current(s.to.Member); successor != ls.config.Self {
			s.to.Member = successor
		}
	}
	switch _, ended := ls.judge(s.subscription); {
	case !commit:
		ls.config.Store.DeleteMessage(s.ref)
	case !queueExists:
		ls.config.Queues.Discard(s.ref, discard.TemporaryEnded)
	case ended && (s.to.Flags.Has(xmitq.Bound) || s.to.Route.Target.Queue != ""):
		ls.config.Queues.Discard(s.ref, s.subscription.discardReason())
	default:
		to := ls.config.Routes.BehindItsGroup(ls.config.Routes.AfterGroupMove(s.to))
		// The cluster may have changed since the put, so reallocation looks at it before it is sent.
		to.Provisional = true
		ls.place(to, s.ref)
	}
}
