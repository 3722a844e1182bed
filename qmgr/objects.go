package qmgr

import (
	"cmp"
	"iter"
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/event"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// Object returns a definition.
func (m *QueueManager) Object(family mqsc.Family, name string) (mqsc.Object, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.catalog.Object(family, name)
}

// Objects returns a family's definitions, sorted by name.
func (m *QueueManager) Objects(family mqsc.Family) []mqsc.Object {
	return slices.Collect(locked(m, func() iter.Seq[mqsc.Object] { return m.catalog.Snapshot(family) }))
}

// Define is as QueueManager.Define.
func (e Editor) Define(o mqsc.Object) error {
	if err := e.Stage(o); err != nil {
		return err
	}
	return e.Sync()
}

// Stage is as QueueManager.Stage.
func (e Editor) Stage(o mqsc.Object) error {
	if err := e.checkFilter(o); err != nil {
		return err
	}
	return e.redefine(o.Kind.Family(), o.Name, func() error { return e.checkDefine(o) }, func() { e.catalog.Set(o) })
}

// ReplaceRecords is as QueueManager.ReplaceRecords.
func (e Editor) ReplaceRecords(remove, add []mqsc.Object) error {
	return e.change(func() error {
		e.events.Record(e.by, func() {
			for _, record := range remove {
				e.catalog.Delete(record.Kind.Family(), record.Name)
			}
			for _, record := range add {
				e.catalog.Set(record)
			}
			e.clients.PolicyChanged()
		})
		return nil
	})
}

// CheckDefine returns the refusal that Define would give now, and changes nothing.
func (m *QueueManager) CheckDefine(o mqsc.Object) error {
	return cmp.Or(m.checkFilter(o), locked(m, func() error { return m.checkDefine(o) }))
}

func (m *QueueManager) checkFilter(o mqsc.Object) error {
	if _, err := m.selectors.Compile(o.Text("FILTER")); err != nil {
		return reason.BadSelector.Refuse("the FILTER of "+o.Name, "%v", err)
	}
	if _, err := m.selectors.Compile(o.Text("SELECTOR")); err != nil {
		return reason.BadSelector.Refuse("the SELECTOR of "+o.Name, "%v", err)
	}
	return nil
}

func (m *QueueManager) checkDefine(o mqsc.Object) error {
	return cmp.Or(m.catalog.CheckCopying(o), m.checkUsage(o))
}

func (m *QueueManager) checkUsage(o mqsc.Object) error {
	if o.Kind.Family() != mqsc.FamilyQueue {
		return nil
	}
	action, transmission := "the change to "+o.Name, o.Text("USAGE") == "XMITQ"
	if o.Name == catalog.TransmitQueue && (!transmission || o.Text("CLUSTER")+o.Text("CLUSNL") != "") {
		return reason.BadValue.Refuse(action, "the cluster transmission queue must have USAGE(XMITQ) and no CLUSTER")
	}
	if m.queues.Get(o.Name) != nil && o.Kind != mqsc.KindQLocal && m.checkEmpty(action, o.Name, false) != nil {
		return reason.InUse.Refuse(action, "a local queue can become a %s only while it is closed and empty", o.Kind)
	}
	if q := m.queues.Get(o.Name); q != nil && q.Definition.Transmission != transmission && (q.InUse() || q.Depth()+m.lanes.Depth(o.Name) > 0) {
		return reason.InUse.Refuse(action, "USAGE can change only on a queue that is closed and empty")
	}
	return nil
}

// Delete is as QueueManager.Delete.
func (e Editor) Delete(family mqsc.Family, name string, purge bool) error {
	m := e.QueueManager
	err := e.redefine(family, name, func() error {
		switch err := m.checkDelete(family, name, purge); {
		case err != nil:
			return err
		case family == mqsc.FamilyQueue && m.queues.Get(name) != nil:
			return m.emptyQueue("DELETE of "+name, name, purge, discard.Cleared)
		case family == mqsc.FamilySub:
			return m.emptyManagedQueue(name)
		}
		return nil
	}, func() { m.deleteObject(family, name) })
	if err != nil {
		return err
	}
	return m.Sync()
}

// deleteObject takes an object out of the catalog. A queue must be closed and empty.
func (m *QueueManager) deleteObject(family mqsc.Family, name string) {
	if family == mqsc.FamilyChannel {
		m.channels.ChannelDeleted(name)
	}
	m.catalog.Delete(family, name)
}

// CheckDelete returns the refusal that Delete would give now, and changes nothing.
func (m *QueueManager) CheckDelete(family mqsc.Family, name string, purge bool) error {
	return locked(m, func() error { return m.checkDelete(family, name, purge) })
}

func (m *QueueManager) checkDelete(family mqsc.Family, name string, purge bool) error {
	action := "DELETE of " + name
	switch _, exists := m.catalog.Object(family, name); {
	case !exists:
		return reason.UnknownObject.Refuse(action, "DISPLAY lists those that exist")
	case family == mqsc.FamilyQueue && name == catalog.TransmitQueue:
		return reason.BadValue.Refuse(action, "every cluster channel needs the cluster transmission queue")
	case family == mqsc.FamilyQueue && m.queues.Get(name) != nil:
		return m.checkEmpty(action, name, purge)
	case family == mqsc.FamilyListener && slices.ContainsFunc(m.channels.Listeners(), func(l ListenerStatus) bool { return l.Name == name }):
		return reason.InUse.Refuse(action, "stop it first with STOP LISTENER")
	case family == mqsc.FamilyChannel && m.ports.Started(name):
		return reason.ChannelActive.Refuse(action, "stop it first with STOP CHANNEL")
	}
	return nil
}

// redefine changes the catalog, unless prepare refuses, and has the parts follow. Only prepare may release the lock. It does not wait for the disk.
func (e Editor) redefine(family mqsc.Family, name string, prepare func() error, edit func()) error {
	m := e.QueueManager
	err := locked(m, func() error {
		if err := prepare(); err != nil {
			return err
		}
		m.events.Record(e.by, func() {
			edit()
			if auth.Governs(family) {
				m.clients.PolicyChanged()
			}
			m.followDefinition(family, name)
		})
		m.store.CommitLazily()
		return nil
	})
	if err == nil && family == mqsc.FamilyChannel {
		m.channels.FollowReceivers()
	}
	return err
}

// followDefinition has the parts follow a change to one object.
func (m *QueueManager) followDefinition(family mqsc.Family, name string) {
	switch family {
	case mqsc.FamilyQueue:
		m.queues.Redefine(name)
		m.queueChanged(name)
	case mqsc.FamilyNamelist:
		for name := range m.catalog.Queues {
			m.queues.Redefine(name)
		}
		m.definitionsChanged()
	case mqsc.FamilyQMgr, mqsc.FamilyChannel, mqsc.FamilyAddrSet:
		m.definitionsChanged()
	case mqsc.FamilyTopic:
		m.topicsChanged()
	case mqsc.FamilySub:
		m.subscriptionChanged(name)
	case mqsc.FamilyDivert:
		m.routes.PathsChanged()
	}
}

// ClearQueue deletes a closed queue's messages. On a transmission queue it deletes
// those that wait, and is refused if any are left in doubt.
func (m *QueueManager) ClearQueue(name string) error {
	return m.change(func() error { return m.emptyQueue("CLEAR of "+name, name, true, discard.Cleared) })
}

// deleteQueue deletes a closed local queue with its messages, as emptyQueue does those.
func (m *QueueManager) deleteQueue(action, name string, why discard.Reason) error {
	if err := m.emptyQueue(action, name, true, why); err != nil {
		return err
	}
	m.events.Record(event.Signature{}, func() {
		m.catalog.Delete(mqsc.FamilyQueue, name)
		m.followDefinition(mqsc.FamilyQueue, name)
	})
	return nil
}

// emptyQueue returns with the queue closed and empty, or says why it is not. It purges store.UnitMessages
// at a time and releases the lock in between, so that a deep queue delays no other.
func (m *QueueManager) emptyQueue(action, name string, purge bool, why discard.Reason) error {
	for {
		switch err := m.checkEmpty(action, name, purge); {
		case err != nil:
			return err
		case !m.lanes.ClearWaiting(name, store.UnitMessages):
		case m.lanes.Depth(name) > 0:
			return reason.InUse.Refuse(action, "%d messages are in doubt or uncommitted, and stay; the rest were deleted", m.lanes.Depth(name))
		case m.queues.Get(name).Clear(why):
			return nil
		}
		if err := m.store.Rest(); err != nil {
			return err
		}
	}
}

func (m *QueueManager) checkEmpty(action, name string, purge bool) error {
	switch q := m.queues.Get(name); {
	case q == nil:
		return reason.UnknownObject.Refuse(action, "DISPLAY QLOCAL(*) lists the queues")
	case q.InUse():
		return reason.InUse.Refuse(action, "an application has it open; DISPLAY QSTATUS shows how many")
	case !purge && q.Depth()+m.lanes.Depth(name) > 0:
		return reason.NotEmpty.Refuse(action, "it holds %d messages; add PURGE to delete them too", q.Depth()+m.lanes.Depth(name))
	}
	return nil
}
