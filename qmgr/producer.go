package qmgr

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/mover"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// MaxMessageBytes is the most that any MAXMSGL can allow.
const MaxMessageBytes = 100 << 20

// Persistence says whether a message survives a restart.
type Persistence int

// The persistences. AsQueue takes the queue's DEFPSIST.
const (
	AsQueue Persistence = iota
	Persistent
	NonPersistent
)

// PriorityAsQueue takes the queue's DEFPRTY.
const PriorityAsQueue = -1

// Message is a message to put.
type Message struct {
	// Data is stored as it is, and belongs to the queue manager after the put.
	Data        []byte
	Persistence Persistence
	// Priority is 0-9, or PriorityAsQueue.
	Priority int
	// TTL is how long it may wait. Zero means for ever.
	TTL time.Duration
	// Group is its group id, which DEFBIND(GROUP) keeps together.
	Group string
}

// Producer is an open handle for putting. One goroutine at a time may put through it.
type Producer struct {
	m *QueueManager
	// queue is what the address names, and manager the queue manager that it names, if any.
	queue, manager string
	// local is the instance that the handle keeps from being deleted.
	local *queue.Queue
	// bound is the member that DEFBIND(OPEN) chose, from the first put on.
	bound  cluster.QMID
	closed bool
}

// OpenProducer opens QUEUE or QUEUE@QM.
func (m *QueueManager) OpenProducer(address string) (*Producer, error) {
	name, manager, named := strings.Cut(address, "@")
	if !member.PlainName(name) || named && !member.PlainName(manager) {
		return nil, reason.UnknownObject.Refuse("put", "%.300q is not of the form QUEUE or QUEUE@QM", address)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	p := &Producer{m: m, queue: name, manager: manager}
	var refusal *Refusal
	if named {
		_, refusal = m.mover.Named(name, manager)
	} else {
		_, refusal = m.mover.Route(name)
	}
	if refusal != nil {
		return nil, refusal
	}
	if !named || manager == m.Name() {
		p.local = m.queues.Get(name)
	}
	if p.local != nil {
		p.local.Producers++
	}
	m.handles++
	return p, nil
}

// Put returns a refusal at once. Otherwise it calls done, once and in the order
// of the puts, when the message is safe. Done runs under the queue manager's
// lock, so it must not block or call the queue manager. Put does not wait for the
// disk, but before it binds a handle or group it may wait for a channel to answer or fail.
func (p *Producer) Put(ctx context.Context, message Message, done func(error)) error {
	m := p.m
	m.mu.Lock()
	defer m.mu.Unlock()
	to, flags, err := p.destination(ctx, message.Group)
	if err != nil {
		return err
	}
	if p.closed {
		return errors.New("the producer is closed")
	}
	ref := xmitq.Ref{Flags: flags, Priority: to.Queue.DefaultPriority}
	if message.Priority >= 0 {
		ref.Priority = uint8(min(message.Priority, 9))
	}
	if message.Persistence == Persistent || message.Persistence == AsQueue && to.Queue.DefaultPersistent {
		ref.Flags |= xmitq.Persistent
	}
	if message.TTL != 0 {
		ref.Expiry = max(1, time.Now().Add(message.TTL).UnixMilli())
	}
	if refusal := m.mover.Put(to, ref, message.Data); refusal != nil {
		m.store.CommitLazily()
		return refusal
	}
	m.store.Confirm(done)
	return nil
}

// destination routes one message, and says how it is bound.
func (p *Producer) destination(ctx context.Context, group string) (mover.Destination, xmitq.Flags, error) {
	moving := p.m.mover
	if p.manager != "" {
		to, refusal := moving.Named(p.queue, p.manager)
		return to, xmitq.Bound, orNil(refusal)
	}
	for {
		route, refusal := moving.Route(p.queue)
		if refusal != nil {
			return mover.Destination{}, 0, refusal
		}
		if p.bound != "" {
			to, err := p.boundInstance(route)
			return to, xmitq.Bound, err
		}
		byGroup := route.Binding == cluster.BindGroup && group != ""
		if byGroup {
			if to, ok := moving.GroupDestination(route, group); ok {
				return to, xmitq.Bound | xmitq.Grouped, nil
			}
		}
		to, refusal := moving.Choose(route)
		if refusal != nil || !byGroup && route.Binding != cluster.BindOpen {
			return to, 0, orNil(refusal)
		}
		// Either way the loop comes round: to use the binding, or to choose again.
		if err := p.bind(ctx, to, byGroup, group); err != nil {
			return to, 0, err
		}
	}
}

// bind ties the handle or a group to an instance, unless testing its channel shows that it is the wrong one.
func (p *Producer) bind(ctx context.Context, to mover.Destination, byGroup bool, group string) error {
	moving := p.m.mover
	if to.Contested && to.Channel != "" {
		if err := moving.Test(ctx, to.Channel); err != nil {
			return err
		}
	}
	route, refusal := moving.Route(p.queue)
	if refusal != nil || !route.Survives(to.Member) {
		return nil
	}
	if !byGroup {
		p.bound = to.Member
		return nil
	}
	if _, taken := moving.GroupDestination(route, group); taken {
		return nil
	}
	return orNil(moving.BindGroup(to, group))
}

func (p *Producer) boundInstance(route *mover.Route) (mover.Destination, error) {
	to, ok := route.Instance(p.bound)
	if !ok {
		p.bound, _ = p.m.mover.Directory.Fate(p.bound)
		to, ok = route.Instance(p.bound)
	}
	if !ok {
		return to, reason.UnknownObject.Refuse("put to "+p.queue, "the instance that this handle is bound to has gone; open the queue again")
	}
	return to, nil
}

// orNil keeps a nil *Refusal from becoming an error that is not nil.
func orNil(refusal *Refusal) error {
	if refusal == nil {
		return nil
	}
	return refusal
}

// Close closes the handle. Puts under way are still confirmed.
func (p *Producer) Close() {
	p.m.mu.Lock()
	defer p.m.mu.Unlock()
	if p.closed {
		return
	}
	p.closed = true
	p.m.handles--
	if p.local != nil {
		p.local.Producers--
	}
}
