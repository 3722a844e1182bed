package qmgr

import (
	"cmp"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/explain"
)

// This file has what follows from defining a TOPIC, a SUB, a DIVERT or a STREAMQ. What is not exported runs under the lock.

// durableModel is that of a managed subscription's queue, unless its topic names another.
const durableModel = "SYSTEM.DURABLE.MODEL.QUEUE"

type (
	// TopicStatus describes a topic string.
	TopicStatus = explain.TopicStatus
	// SubscriptionStatus describes a SUB or a multicast queue, here or on another member.
	SubscriptionStatus = explain.SubscriptionStatus
	// PublisherStatus describes an open producer that publishes.
	PublisherStatus = explain.PublisherStatus
)

// topicsChanged follows a change to a TOPIC, here or on another member. Rights, subscriptions and what is advertised depend on the tree.
func (m *QueueManager) topicsChanged() {
	m.routes.PathsChanged()
	m.clients.PolicyChanged()
	m.upkeep.schedule(publishRecords)
}

// subscriptionChanged follows a change to a SUB, or its deletion.
func (m *QueueManager) subscriptionChanged(name string) {
	m.routes.PathsChanged()
	m.upkeep.schedule(publishRecords)
	s, managed := m.catalog.Subscription(name), catalog.ManagedQueue(name)
	_, taken := m.catalog.Object(mqsc.FamilyQueue, managed)
	switch {
	case s != nil && s.Managed && !taken:
		model := cmp.Or(m.catalog.Topics.Rules(s.Address).DurableModel, durableModel)
		m.create(m.catalog.Copy(model, managed, map[mqsc.Attr]string{"DESCR": "A managed subscription", "DEFTYPE": "PERMDYN"}))
	case (s == nil || !s.Managed) && m.checkEmpty("", managed, false) == nil:
		m.catalog.Delete(mqsc.FamilyQueue, managed)
		m.followDefinition(mqsc.FamilyQueue, managed)
	}
	if s != nil && s.IsNew {
		s.IsNew = false
		m.offerRetained(s.Key, s.Address)
	}
}

// emptyManagedQueue discards the messages of a managed SUB that is being deleted. It may release the lock.
func (m *QueueManager) emptyManagedQueue(name string) error {
	if s := m.catalog.Subscription(name); s != nil && s.Managed && m.queues.Get(s.Destination) != nil {
		return m.emptyQueue("DELETE of "+name, s.Destination, true, discard.Unsubscribed)
	}
	return nil
}

// notePublication counts one for DISPLAY TPSTATUS, if the producer is a topic's.
func (p *Producer) notePublication() {
	if p.published != nil {
		p.published.Count, p.published.Last = p.published.Count+1, time.Now()
	}
}

// Topics describes the topic strings in use that match one with wildcards, in order. One with none is described even if it is not in use.
func (m *QueueManager) Topics(pattern string) []TopicStatus {
	return locked(m, func() []TopicStatus { return m.explain.Topics(pattern) })
}

// Subscriptions describes those of every member, in no order.
func (m *QueueManager) Subscriptions() []SubscriptionStatus {
	return locked(m, m.explain.Subscriptions)
}

// SharedTopics returns the TOPICs that the members share, with the CLUSQMGR, QMID and CLSTATE of each.
func (m *QueueManager) SharedTopics() []mqsc.Object {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.publishIfDue()
	return m.explain.SharedTopics()
}
