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
	// Group is the group id that Data holds, if any.
	Group string
}

// Producer is an open handle for putting. One goroutine at a time may put through it.
type Producer struct {
	m *QueueManager
	// name is the address or queue, and manager the queue manager that was named, if any.
	name, manager string
	// locals are the instances that the handle keeps from being deleted.
	locals []*queue.Queue
	// bound has what DEFBIND(OPEN) chose for each group of instances, from the first put on.
	bound  map[mover.Target]mover.Instance
	copies []mover.Destination // scratch
	closed bool
	handle *handle
}

// OpenProducer opens an address, a queue, address::queue or QUEUE@QM.
func (m *QueueManager) OpenProducer(address string) (*Producer, error) {
	name, manager, named := strings.Cut(address, "@")
	if !plainAddress(name) || named && !member.PlainName(manager) {
		return nil, reason.UnknownObject.Refuse("put", "%.600q is not of the form ADDRESS, ADDRESS::QUEUE or QUEUE@QM", address)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	p := &Producer{m: m, name: name, manager: manager, bound: map[mover.Target]mover.Instance{}}
	if named {
		if _, queueName, qualified := strings.Cut(name, "::"); qualified {
			p.name = queueName
		}
		if _, refusal := m.mover.Named(p.name, manager); refusal != nil {
			return nil, refusal
		}
		if manager == m.Name() {
			p.locals = append(p.locals, m.queues.Get(p.name))
		}
	} else {
		m.autoCreate(name)
		routes, refusal := m.mover.Resolve(name)
		if refusal != nil {
			return nil, refusal
		}
		for _, route := range routes {
			// A publisher must not keep a subscription from being deleted.
			if !route.Defaults.Multicast {
				p.locals = append(p.locals, route.Locals...)
			}
		}
	}
	for _, q := range p.locals {
		q.Producers++
	}
	m.handles++
	return p, nil
}

func plainAddress(name string) bool {
	address, queueName, qualified := strings.Cut(name, "::")
	return member.PlainName(address) && (!qualified || member.PlainName(queueName))
}

// Put returns a refusal at once. Otherwise it calls done, once and in the order
// of the puts, when every copy of the message is safe. Done runs under the queue
// manager's lock, so it must not block or call the queue manager. Put does not wait for the
// disk, but before it binds a handle or group it may wait for a channel to answer or fail.
func (p *Producer) Put(ctx context.Context, message Message, done func(error)) error {
	m := p.m
	m.mu.Lock()
	defer m.mu.Unlock()
	err := p.route(ctx, &message)
	if err == nil && p.closed {
		err = errors.New("the producer is closed")
	}
	if err == nil {
		err = orNil(m.mover.Check(p.name, p.copies, len(message.Data)))
	}
	if err != nil {
		m.store.CommitLazily()
		return err
	}
	for _, to := range p.copies {
		m.mover.Put(to, message.ref(to.Defaults), message.Data)
	}
	m.store.Confirm(done)
	return nil
}

// ref fills in what the message leaves to its queue.
func (message *Message) ref(defaults *cluster.Queue) xmitq.Ref {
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
	return ref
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
	p.handle.close()
	p.m.handles--
	for _, q := range p.locals {
		q.Producers--
	}
}
