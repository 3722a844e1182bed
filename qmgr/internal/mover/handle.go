package mover

import (
	"cmp"
	"context"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/xmitq"
)

// Persistence says whether a message survives a restart.
type Persistence int

// The persistences. AsQueue takes the queue's DEFPSIST.
const (
	AsQueue Persistence = iota
	Persistent
	NonPersistent
)

// Message is a message to put.
type Message struct {
	// Data is stored as it is, and belongs to the queue manager after the put.
	Data        []byte
	Persistence Persistence
	// Priority is 0-9. A negative one takes the queue's DEFPRTY.
	Priority int
	// TTL is how long it may wait. Zero means for ever.
	TTL time.Duration
	// Due, if it is set, is when a consumer may first have it.
	Due time.Time
	// Group is the group id that Data holds, if any.
	Group string

	// A message that came over a channel keeps what it had.
	arrived *xmitq.Ref
	note    []byte
}

// ref fills in what the message leaves to its queue.
func (message *Message) ref(defaults *cluster.Queue) xmitq.Ref {
	if message.arrived != nil {
		return *message.arrived
	}
	ref := xmitq.Ref{Priority: defaults.DefaultPriority}
	if message.Priority >= 0 {
		ref.Priority = uint8(min(message.Priority, 9))
	}
	if message.Persistence == Persistent || message.Persistence == AsQueue && defaults.DefaultPersistent {
		ref.Flags = xmitq.Persistent
	}
	if message.TTL != 0 {
		ref.Expiry = max(1, time.Now().Add(message.TTL).UnixMilli())
	}
	if !message.Due.IsZero() {
		ref.Due = max(1, message.Due.UnixMilli())
	}
	return ref
}

// Handle puts to one name: for an application, or for a channel whose messages are resolved further.
type Handle struct {
	mover *Mover
	pathKey
	Routing Routing
	// arrived marks a channel's, which must not release the lock and so binds without testing.
	arrived bool
	// bound has what DEFBIND(OPEN) chose for each group of instances, from the first put on.
	bound map[Target]Instance
	// releases counts those that it has followed.
	releases int

	// These are for the message in hand.
	path   *Path
	copies []Destination
	// disabled counts the multicast groups that get no copy because they are PUT(DISABLED).
	disabled int
}

// NewHandle returns a handle for a name, on a queue manager if one is given.
func (m *Mover) NewHandle(name, manager string) *Handle {
	return &Handle{mover: m, pathKey: pathKey{name, manager}, bound: map[Target]Instance{}}
}

// Put stores all copies of a message in one unit, or none. The caller commits.
// Before it binds, it may release the lock to test a channel.
func (h *Handle) Put(ctx context.Context, message *Message) error {
	if err := h.prepare(ctx, message); err != nil {
		return err
	}
	h.mover.Store.Atomically(func() {
		for _, to := range h.copies {
			h.mover.place(to, h.save(to, message))
		}
	})
	return nil
}

func (h *Handle) prepare(ctx context.Context, message *Message) error {
	if err := h.route(ctx, message); err != nil {
		return err
	}
	if refusal := h.mover.check(h.name, h.copies, len(message.Data)); refusal != nil {
		return refusal
	}
	if len(h.copies) == 0 {
		h.mover.Queues.Discards.Add(discard.NoSubscriber, 1)
	}
	if h.disabled > 0 {
		h.mover.Queues.Discards.Add(discard.PutDisabled, h.disabled)
	}
	return nil
}

func (h *Handle) save(to Destination, message *Message) xmitq.Ref {
	return h.mover.saveBody(message.ref(cmp.Or(h.path.alias, to.Defaults)), message.Data, message.note)
}

// saveBody gives a new message its id, and stores its bytes.
func (m *Mover) saveBody(ref xmitq.Ref, data, note []byte) xmitq.Ref {
	ref.ID, ref.Size = m.Store.NextID(), uint32(len(data))
	m.Store.SaveBody(ref, data)
	if ref.Flags.Has(xmitq.DeadLetter) {
		m.Store.SaveNote(ref, note)
	}
	return ref
}

// Staged is a copy that waits for its unit of work. Its body is stored, but no
// record names it yet, so a crash leaves nothing.
type Staged struct {
	to       Destination
	ref      xmitq.Ref
	local    *queue.Queue
	transmit string
}

// Stage is as Put, but only keeps room for the copies until End.
func (h *Handle) Stage(ctx context.Context, message *Message) ([]Staged, error) {
	if err := h.prepare(ctx, message); err != nil {
		return nil, err
	}
	m := h.mover
	staged := make([]Staged, len(h.copies))
	for i, to := range h.copies {
		s := Staged{to: to, ref: h.save(to, message)}
		if to.Member == m.self {
			s.local = m.Queues.Get(to.Queue)
			s.local.Stage()
		} else {
			s.transmit = m.lane(to.Instance).transmit
			m.depths[s.transmit]++
		}
		staged[i] = s
	}
	return staged, nil
}

// End makes a staged copy visible, or deletes it.
func (m *Mover) End(s Staged, commit bool) {
	queueExists := true
	if s.local != nil {
		queueExists = s.local.Unstage()
	} else {
		m.depths[s.transmit]--
		// The cluster may have changed since the put, so reallocation looks at it before it is sent.
		if heir, _ := m.Directory.Fate(s.to.Member); heir != m.self {
			s.to.Member = heir
		}
		s.to.unchecked = true
	}
	switch {
	case !commit:
		m.Store.DeleteMessage(s.ref)
	case !queueExists:
		m.Queues.Discard(s.ref, discard.TemporaryEnded)
	default:
		m.place(s.to, s.ref)
	}
}
