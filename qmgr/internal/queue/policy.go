package queue

import (
	"github.com/siding-mq/siding/qmgr/internal/catalog"
)

// plainDelivery is shared by the queues that have no setting for their deliveries, which is most.
var plainDelivery catalog.Delivery

// delivery returns the queue's settings, having first acted on any change of them. The caller must not change them.
func (q *Queue) delivery() *catalog.Delivery {
	if version := q.set.catalog.PolicyVersion; q.settings == nil || q.settingsVersion != version {
		q.settingsVersion = version
		q.readSettings()
	}
	return q.settings
}

func (q *Queue) readSettings() {
	before, settings := q.settings, q.set.catalog.PolicyOf(q.Definition).Delivery
	if before != nil && *before == settings {
		return
	}
	q.settings = &plainDelivery
	if settings != plainDelivery {
		q.settings = new(settings)
	}
	if !settings.Exclusive {
		q.sole = nil
		wakeAll(&q.waiters.standingBy)
	}
	q.keepLastValues(settings.LastValueKey())
	q.announceRoom()
}

// FollowSettings has every queue act on a change of the ADDRSETs, without waiting for its next message. It releases the lock meanwhile.
func (s *Set) FollowSettings() {
	for q := range s.AllInSteps() {
		q.delivery()
	}
}
