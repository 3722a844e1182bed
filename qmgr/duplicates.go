package qmgr

import (
	"context"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/dupid"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// This file checks applications' puts against the ids of earlier ones. What is not exported runs under the lock.
// An id is taken only in the unit of the store that makes its message visible, so nothing is reserved
// and nothing has to be undone: of two puts with one id, the first to get that far wins.

// duplicateLogInterval is the least time between two lines of the log about duplicates.
const duplicateLogInterval = 10 * time.Second

// duplicates is what a queue manager knows of earlier puts.
type duplicates struct {
	window *dupid.Window
	logged time.Time
}

// putID is the id of a put.
type putID struct {
	key dupid.Key
	// window is DUPWIN at the time of the put.
	window int
	by     *Producer
}

// DuplicateWindow returns how many ids are kept for the producer's address. With zero, no put is checked.
func (p *Producer) DuplicateWindow() int {
	return locked(p.m, func() int { return min(p.route.Duplicates().Window, p.m.catalog.Manager.MaxDuplicateIDs) })
}

// identify returns the id by which a put is checked, if it has one.
func (p *Producer) identify(message *Message) (id putID, ok bool) {
	if len(message.DuplicateID)+len(message.MessageID) == 0 {
		return id, false
	}
	switch policy := p.route.Duplicates(); {
	case policy.Window == 0:
	case len(message.DuplicateID) > 0:
		return putID{p.window.Key(dupid.FromProperty, message.DuplicateID), policy.Window, p}, true
	case policy.ByMessageID:
		return putID{p.window.Key(dupid.FromMessageID, message.MessageID), policy.Window, p}, true
	}
	return id, false
}

// putOnce routes and stores a message, with its id, unless it is a duplicate. The caller commits.
func (p *Producer) putOnce(ctx context.Context, message *Message) error {
	m := p.m
	id, identified := p.identify(message)
	if !identified {
		return m.lanes.Put(ctx, p.route, message)
	}
	if m.duplicates.window.Has(id.key) {
		m.countDuplicate(id)
		return nil
	}
	// The put may release the lock, and another with the same id get in first. This one is then a duplicate, even if it no longer fits.
	stored := false
	err := m.lanes.PutIf(ctx, p.route, message, func() bool {
		stored = !m.duplicates.window.Has(id.key)
		if stored {
			m.remember(id)
		}
		return stored
	})
	if !stored && m.duplicates.window.Has(id.key) {
		m.countDuplicate(id)
		return nil
	}
	return err
}

func (m *QueueManager) remember(id putID) {
	m.duplicates.window.Remember(id.key, dupid.Limits{Address: id.window, Total: m.catalog.Manager.MaxDuplicateIDs})
}

// countDuplicate also logs, since the producer is not told: one that gives different messages the same id loses them.
func (m *QueueManager) countDuplicate(id putID) {
	m.CountDiscard(discard.Duplicate)
	if now := time.Now(); now.Sub(m.duplicates.logged) >= duplicateLogInterval {
		m.duplicates.logged = now
		m.log.Info("duplicate put dropped", "address", id.by.address, "user", id.by.user)
	}
}

// unitIDs are the ids of a unit of work's puts. Until it commits, they keep out no put but its own.
type unitIDs struct {
	puts []putID
	keys map[dupid.Key]struct{}
	// refusal is set at the first duplicate.
	refusal *Refusal
}

// repeats reports whether the queue manager or the unit has an id already. The unit then cannot commit.
func (u *unitIDs) repeats(m *QueueManager, id putID) bool {
	if _, own := u.keys[id.key]; own {
		u.refuse(m, id, "two of its messages for %s have the same id")
		return true
	}
	return u.repeatsCommitted(m, id)
}

func (u *unitIDs) repeatsCommitted(m *QueueManager, id putID) bool {
	known := m.duplicates.window.Has(id.key)
	if known {
		u.refuse(m, id, "a message for %s has the id of one that is already stored")
	}
	return known
}

func (u *unitIDs) refuse(m *QueueManager, id putID, why string) {
	m.countDuplicate(id)
	if u.refusal == nil {
		u.refusal = reason.UnitRolledBack.Refuse("the commit was", why, id.by.address)
	}
}

// add notes the id of a put that has been staged. The lock may have been released since repeats looked at it.
func (u *unitIDs) add(m *QueueManager, id putID) {
	if u.repeats(m, id) {
		return
	}
	if u.keys == nil {
		u.keys = map[dupid.Key]struct{}{}
	}
	u.keys[id.key], u.puts = struct{}{}, append(u.puts, id)
}

// check says why the unit cannot commit now, if it cannot. Others may have used its ids while it was open.
func (u *unitIDs) check(m *QueueManager) *Refusal {
	for _, id := range u.puts {
		u.repeatsCommitted(m, id)
	}
	return u.refusal
}

func (u *unitIDs) remember(m *QueueManager) {
	for _, id := range u.puts {
		m.remember(id)
	}
}
