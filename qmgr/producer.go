package qmgr

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/dupid"
	"github.com/siding-mq/siding/qmgr/internal/intake"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

// MaxMessageBytes is the most that any MAXMSGL can allow.
const MaxMessageBytes = 100 << 20

type (
	// Message is a message to put.
	Message = route.Message
	// Origin says who put a message and when. It is zero if that is not known.
	Origin = message.Origin
	// Persistence says whether a message survives a restart.
	Persistence = route.Persistence
)

// The persistences.
const (
	// AsQueue takes the queue's DEFPSIST.
	AsQueue       = route.AsQueue
	Persistent    = route.Persistent
	NonPersistent = route.NonPersistent
)

// Routing says which of an address's queues a producer reaches.
type Routing = route.Routing

// The routings.
const (
	// AnyRouting reaches all of them.
	AnyRouting = route.AnyRouting
	// Anycast is for a queue: it leaves out the address's multicast queues.
	Anycast = route.Anycast
	// Multicast is for a topic: it reaches only those, and a message that none of them wants is accepted.
	Multicast = route.Multicast
)

// PriorityAsQueue takes the queue's DEFPRTY.
const PriorityAsQueue = -1

// Producer is an open handle for putting. One goroutine at a time may put through it.
type Producer struct {
	m       *QueueManager
	address string
	route   *route.Handle
	// window stands for the address among the duplicate ids.
	window dupid.Address
	// rights is nil for a producer that was opened without a connection.
	rights *access.Handle
	// locals are the instances that the handle keeps from being deleted.
	locals  []*queue.Queue
	dynamic *Dynamic
	closed  bool
	// user is the connection's. The messages of a producer that was opened without one have no origin.
	user string
	// blockedBy is the full queue that is to signal room, if any.
	blockedBy *queue.Queue
	room      chan struct{}
	// published is nil unless it was opened on a topic.
	published *PublisherStatus
}

// OpenProducer opens an address, a queue, address::queue or QUEUE@QM. Opening a model queue makes a dynamic one.
func (m *QueueManager) OpenProducer(address string) (*Producer, error) {
	return m.openProducer(address, AnyRouting, AnyRouting)
}

// openProducer opens a handle that reaches the queues of one routing. Any queue that it creates is as asked.
func (m *QueueManager) openProducer(address string, routing, asked Routing) (*Producer, error) {
	name, manager, named := strings.Cut(address, "@")
	if !plainAddress(name) || named && (!member.PlainQueueName(manager) || !member.PlainQueueName(queueOf(name))) {
		return nil, reason.UnknownObject.Refuse("put", "%.600q is not of the form ADDRESS, ADDRESS::QUEUE or QUEUE@QM", address)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	p := &Producer{m: m, address: address}
	if named {
		name = queueOf(name)
	}
	if routing != Multicast {
		p.dynamic = m.fromModel(name, manager)
		if p.dynamic != nil {
			name, p.address = p.dynamic.name, p.dynamic.Address()
		} else if !named {
			m.autoCreate(name, asked, ForPut)
		}
	}
	p.window = dupid.AddressOf(p.address)
	p.route = m.routes.NewHandle(route.Name{Queue: name, Manager: manager}, routing)
	path, refusal := p.route.Resolve()
	if refusal != nil {
		return nil, refusal
	}
	if refusal := m.routes.CheckDeclared(name, path); refusal != nil {
		return nil, refusal
	}
	if path.Publication != nil {
		p.published = &PublisherStatus{Topic: path.Publication.Topic}
		m.explain.Publishers[p.published] = struct{}{}
	}
	p.locals = path.Locals
	for _, q := range p.locals {
		q.Producers++
	}
	m.handles++
	return p, nil
}

// queueOf returns the queue of ADDRESS::QUEUE, and any other name as it is.
func queueOf(name string) string {
	if _, queueName, qualified := strings.Cut(name, "::"); qualified {
		return queueName
	}
	return name
}

func plainAddress(name string) bool {
	address, queueName, qualified := strings.Cut(name, "::")
	return (member.PlainQueueName(address) || mqsc.CheckTopicString(address) == nil) && (!qualified || member.PlainQueueName(queueName))
}

// Address returns what was opened, or the address of the dynamic queue that opening made.
func (p *Producer) Address() string { return p.address }

// Put returns a refusal at once. Otherwise it calls done, once and in the order
// of the puts, when every copy of the message is safe. Done runs under the queue
// manager's lock, so it must not block or call the queue manager. Put waits for the disk only
// to store a body of over 5 MiB. Before it binds a handle or group it may wait for a channel to answer or fail.
// A duplicate is not stored, and its done is called once the earlier message is safe.
func (p *Producer) Put(ctx context.Context, message Message, done func(error)) error {
	p.prepare(&message)
	m := p.m
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := p.usable(); err != nil {
		return err
	}
	if err := p.putOnce(ctx, &message); err != nil {
		p.rights.Refused(err)
		m.store.CommitLazily()
		return err
	}
	p.notePublication()
	m.store.Confirm(done)
	return nil
}

// prepare does what may take long for a large message, and so is done without the lock.
func (p *Producer) prepare(message *Message) {
	message.DuplicateID, message.MessageID = dupid.Shorten(message.DuplicateID), dupid.Shorten(message.MessageID)
	if p.user != "" {
		route.SetOrigin(message, Origin{User: p.user, Time: time.Now()})
	}
}

func (p *Producer) usable() error {
	if p.closed {
		return errors.New("the producer is closed")
	}
	if refusal := p.rights.CheckPut(); refusal != nil {
		p.rights.Refused(refusal)
		return refusal
	}
	return nil
}

// Close closes the handle. Puts under way are still confirmed.
func (p *Producer) Close() {
	p.m.mu.Lock()
	defer p.m.mu.Unlock()
	if p.closed {
		return
	}
	p.closed = true
	p.rights.Close()
	p.stopAwaitingRoom()
	delete(p.m.explain.Publishers, p.published)
	p.m.handles--
	for _, q := range p.locals {
		q.Producers--
	}
	if p.dynamic != nil {
		// A failure of the store shows in Failed, and the next start deletes the queue.
		_ = p.dynamic.close()
	}
}

// Intake returns the budgets that the front doors share for the messages that they take in.
func (m *QueueManager) Intake() *intake.Intake { return m.intake }

// afterCommit calls f, under the lock, once all the work so far is safe. If that fails, the queue manager ends and f is not called.
func (m *QueueManager) afterCommit(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.store.After(f)
	m.store.CommitLazily()
}

// orNil keeps a nil *Refusal from becoming an error that is not nil.
func orNil(refusal *Refusal) error {
	if refusal == nil {
		return nil
	}
	return refusal
}
