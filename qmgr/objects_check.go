package qmgr

import (
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// CheckDefine returns the refusal that Define would give now, and changes nothing.
func (m *QueueManager) CheckDefine(o mqsc.Object) error {
	if _, err := m.mover.Compile(o.Text("FILTER")); err != nil {
		return reason.BadSelector.Refuse("the FILTER of "+o.Name, "%v", err)
	}
	if o.Kind.Family() != mqsc.FamilyQueue {
		return nil
	}
	return read(m, func() error { return m.checkUsage(o) })
}

// CheckDelete returns the refusal that Delete would give now, and changes nothing.
func (m *QueueManager) CheckDelete(family mqsc.Family, name string, purge bool) error {
	action := "DELETE of " + name
	return read(m, func() error {
		switch q := m.queues.Get(name); {
		case family != mqsc.FamilyQueue || q == nil:
		case name == catalog.TransmitQueue:
			return reason.BadValue.Refuse(action, "every cluster channel needs the cluster transmission queue")
		case q.InUse():
			return reason.InUse.Refuse(action, "an application has it open; DISPLAY QSTATUS shows how many")
		case !purge && q.Depth() > 0:
			return reason.NotEmpty.Refuse(action, "it holds %d messages; add PURGE to delete them too", q.Depth())
		}
		return nil
	})
}
