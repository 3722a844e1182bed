package qmgr

import (
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/event"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

type (
	// Author is who gives a command or makes a change, as events name it. The zero value is the queue manager itself.
	Author = event.Author
	// RecentEvent is an event in brief.
	RecentEvent = event.Summary
	// QueueStatistics is a queue's traffic since they were last reset.
	QueueStatistics = queue.Statistics
)

// Author returns the client as events name it.
func (c *Connection) Author() Author { return Author{Party: locked(c.m, c.client.Party)} }

// Editor is the queue manager for the length of one command. The events of its changes name
// the command's author, and share a correlation id.
type Editor struct {
	*QueueManager
	by event.Signature
}

// By begins a command.
func (m *QueueManager) By(author Author) Editor {
	return Editor{m, locked(m, func() event.Signature { return m.events.Sign(author) })}
}

// Define creates or replaces an object, whose values must be valid. A queue keeps its messages.
func (m *QueueManager) Define(o mqsc.Object) error { return Editor{QueueManager: m}.Define(o) }

// Stage is Define, but does not wait for the disk, so that many definitions can share one Sync.
func (m *QueueManager) Stage(o mqsc.Object) error { return Editor{QueueManager: m}.Stage(o) }

// Delete removes an object. A queue must be closed, and empty unless purge is set.
func (m *QueueManager) Delete(family mqsc.Family, name string, purge bool) error {
	return Editor{QueueManager: m}.Delete(family, name, purge)
}

// ReplaceRecords removes and adds CHLAUTH, AUTHREC or POLICY records in one commit. No client is judged by half of the change.
func (m *QueueManager) ReplaceRecords(remove, add []mqsc.Object) error {
	return Editor{QueueManager: m}.ReplaceRecords(remove, add)
}

// CommandRan gives the event of a command that has succeeded, if CMDEV asks for one, and reports whether it did. It does not wait for the disk.
func (e Editor) CommandRan(c *mqsc.Command) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	recorded := e.events.CommandRan(e.by, c)
	if recorded {
		e.store.CommitLazily()
	}
	return recorded
}

// FilesApplied is CommandRan for siding apply.
func (e Editor) FilesApplied(files []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.events.FilesApplied(e.by, files)
	e.store.CommitLazily()
}

// Refused is as Connection.Refused, for the author.
func (e Editor) Refused(operation access.Operation, command string, refusal error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.clients.Refused(e.by.Party, operation, command, refusal)
}

// RefreshEvents gives a configuration event for each selected object.
func (e Editor) RefreshEvents(s event.Selection) (done event.Refreshed, err error) {
	err = e.change(func() (err error) {
		done, err = e.events.Refresh(e.by, s)
		return err
	})
	return done, err
}

// RecentEvents returns the latest few events of each type since the start, the newest first. It reads no message.
func (m *QueueManager) RecentEvents() []RecentEvent { return locked(m, m.events.Recent) }

// ResetStatistics returns a local queue's, and starts them afresh.
func (m *QueueManager) ResetStatistics(name string) (QueueStatistics, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	q := m.queues.Get(name)
	if q == nil {
		return QueueStatistics{}, false
	}
	return q.ResetStatistics(q.Depth() + m.lanes.Depth(name)), true
}

// loadEvents makes the events, and has the other parts tell them what happens.
func (m *QueueManager) loadEvents() {
	m.events = event.New(event.Config{
		Name: m.Name(), Lock: &m.mu, Store: m.store, Catalog: m.catalog, Queues: m.queues, Routes: m.routes, Lanes: m.lanes, View: m.explain, Log: m.log,
	})
	m.catalog.Changed, m.queues.DepthWatcher, m.channels.Turned = m.events.DefinitionChanged, m.events, m.events.ChannelTurned
	m.clients.Denied, m.arrivals.NotAuthorized = m.events.Denied, m.arrivalNotAuthorized
}

func (m *QueueManager) arrivalNotAuthorized(over *peer.Receiver, queueName string, refusal *reason.Error) {
	link := over.Link()
	from := access.Party{Channel: over.Definition().Name, Address: link.Address(), User: over.User(), Application: link.Peer.Name}
	m.clients.Refused(from, access.Arriving, queueName, refusal)
}

// Refused logs that the client was refused something, and returns the error. If that was for lack of a right, it may give an event.
// The queue manager does this for its own refusals; a front door calls it for those that it makes itself.
func (c *Connection) Refused(operation access.Operation, name string, err error) error {
	if err != nil {
		c.m.mu.Lock()
		defer c.m.mu.Unlock()
		c.m.clients.Refused(c.client.Party(), operation, name, err)
	}
	return err
}

// refuseOpen logs the refusal of a request, and returns it as the client is to have it.
func (c *Connection) refuseOpen(r access.Request, err error) error {
	operation, name := r.Use.Operation(), r.Name
	if r.Subscription != "" {
		operation, name = access.Subscribing, r.Subscription
	}
	return c.withNearest(r, c.Refused(operation, name, err))
}
