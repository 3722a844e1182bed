package qmgr

import (
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/retained"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

// retainedStep is how many retained publications are looked at in one hold of the lock.
const retainedStep = 256

// offer is the giving of the retained publications to one new subscription.
type offer struct {
	key     uint64
	walk    *retained.Walk
	matches func(string) bool
}

// offerRetained gives a new subscription the first of them at once, and leaves any more to the chores. The caller holds the lock.
func (m *QueueManager) offerRetained(key uint64, text string) {
	pattern := topic.Parse(text)
	m.stepOffer(offer{key, m.retained.Walk(pattern.Root()), pattern.Matcher()})
}

func (m *QueueManager) stepOffer(o offer) {
	for p := range o.walk.Step(retainedStep) {
		if o.matches(p.Topic) {
			m.lanes.Offer(o.key, p.Topic, p.Ref(), p.Data)
		}
	}
	m.store.CommitLazily()
	if !o.walk.Done {
		m.offers = append(m.offers, o)
		m.upkeep.schedule(continueOffers)
	}
}

// continueOffers takes a step of the offer that has waited longest.
func (m *QueueManager) continueOffers() {
	next := m.offers[0]
	m.offers = m.offers[1:]
	m.stepOffer(next)
	if len(m.offers) > 0 {
		m.upkeep.schedule(continueOffers)
	}
}

func (m *QueueManager) expireRetained(now time.Time) {
	if expired := m.retained.Tend(now); expired > 0 {
		m.queues.Discards.Add(discard.Expired, expired)
		m.store.CommitLazily()
	}
}

// ClearRetained discards the retained publications of the topic strings that match one with wildcards.
func (m *QueueManager) ClearRetained(text string) error {
	pattern := topic.Parse(text)
	matches := pattern.Matcher()
	return m.change(func() error {
		for walk := m.retained.Walk(pattern.Root()); !walk.Done; pace.LetOthersIn(&m.mu) {
			for p := range walk.Step(retainedStep) {
				if matches(p.Topic) {
					m.retained.Remove(p)
					m.queues.Discards.Add(discard.Cleared, 1)
				}
			}
			m.store.CommitLazily()
		}
		return nil
	})
}
