package qmgr

import (
	"cmp"
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
)

// Redefine deletes some objects and then defines others, in one commit or not at all. No client, put or
// peer meets half of the change. It makes the checks of Define and Delete, and deletes no message.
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

// redefineChecked changes the whole catalog before any part follows, so that none acts on a state in between.
func (m *QueueManager) redefineChecked(remove, define []mqsc.Object) {
	for _, o := range remove {
		m.deleteObject(o.Kind.Family(), o.Name)
	}
	for _, o := range define {
		m.catalog.Set(o)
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
