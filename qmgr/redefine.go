package qmgr

import (
	"cmp"
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
)

// Redefine deletes some objects and then defines others, in one commit or not at all. No client, put or
// peer meets half of the change. It makes the checks of CheckRedefine and CheckDelete, and deletes no message.
// The definitions that result must fit together: no two topics of one string, and no circle of copies.
func (e Editor) Redefine(remove, define []mqsc.Object) error {
	m := e.QueueManager
	for _, o := range define {
		if err := m.checkFilter(o); err != nil {
			return err
		}
	}
	err := m.change(func() (err error) {
		for _, o := range remove {
			err = cmp.Or(err, m.checkDelete(o.Kind.Family(), o.Name, false))
		}
		for _, o := range define {
			err = cmp.Or(err, m.checkUsage(o))
		}
		if err == nil {
			m.events.Record(e.by, func() { m.redefineChecked(remove, define) })
		}
		return err
	})
	if err == nil {
		m.channels.FollowReceivers()
	}
	return err
}

// CheckRedefine is CheckDefine without the checks against other definitions, which may be changing too.
func (m *QueueManager) CheckRedefine(o mqsc.Object) error {
	return cmp.Or(m.checkFilter(o), locked(m, func() error { return m.checkUsage(o) }))
}

// redefineChecked changes the whole catalog before any part follows, so that none acts on a state in between.
func (m *QueueManager) redefineChecked(remove, define []mqsc.Object) {
	for _, o := range remove {
		m.deleteObject(o.Kind.Family(), o.Name)
	}
	for _, o := range define {
		m.catalog.Set(o)
	}
	for _, o := range define {
		if o.Kind == mqsc.KindTopic && !o.IsTemplate() {
			m.catalog.PlaceTopic(o)
		}
	}
	changed := slices.Concat(remove, define)
	for _, o := range changed {
		if o.Kind.Family() == mqsc.FamilyQueue {
			m.queues.Redefine(o.Name)
		}
	}
	if slices.ContainsFunc(changed, func(o mqsc.Object) bool { return auth.Governs(o.Kind.Family()) }) {
		m.clients.PolicyChanged()
	}
	for _, o := range changed {
		m.followDefinition(o.Kind.Family(), o.Name)
	}
}
