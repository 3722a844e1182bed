package qmgr

import (
	"context"
	"errors"

	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

// maxUnit bounds a unit of work whatever MAXUMSGS says, since its commit is one entry of the log, which a start reads whole.
const maxUnit = 1_000_000

var errUnitEnded = errors.New("the unit of work has ended")

// Unit is a unit of work: puts and gets, local and remote, that take effect together or not at all.
type Unit struct {
	m     *QueueManager
	puts  []transmit.Staged
	gets  []queue.Enlisted
	ids   unitIDs
	ended bool
}

// Begin starts a unit of work, which must end in Commit or Rollback.
func (m *QueueManager) Begin() *Unit { return &Unit{m: m} }

func (u *Unit) check(action string) error {
	if u.ended {
		return errUnitEnded
	}
	if limit := min(u.m.catalog.Manager.MaxUncommitted, maxUnit); max(len(u.puts), len(u.ids.puts))+len(u.gets) >= limit {
		return reason.UnitTooLarge.Refuse(action, "it has %d messages, which is MAXUMSGS or the most allowed; commit sooner, or raise it with ALTER QMGR", limit)
	}
	return nil
}

// PutIn routes, checks and stores a message now, and makes it visible when the unit commits.
// A duplicate is not refused here: it makes the commit fail.
func (p *Producer) PutIn(ctx context.Context, u *Unit, message Message) error {
	p.prepare(&message)
	m := p.m
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := p.usable(); err != nil {
		return err
	}
	if err := u.check("put to " + p.address); err != nil {
		return err
	}
	id, identified := p.identify(&message)
	if identified && u.ids.repeats(m, id) {
		return nil
	}
	staged, err := m.lanes.Stage(ctx, p.route, &message)
	if err != nil {
		p.rights.Refused(err)
	}
	u.puts = append(u.puts, staged...)
	if err == nil {
		p.notePublication()
	}
	if identified && err == nil {
		u.ids.add(m, id)
	}
	if u.ended {
		// Stage releases the lock while it waits for a channel, and the unit ended meanwhile. So discard this put too.
		u.end(false)
		err = errUnitEnded
	}
	m.store.CommitLazily()
	return err
}

// SettleIn gives a delivery an outcome that takes effect when the unit commits, even if the consumer has closed by then.
func (c *Consumer) SettleIn(u *Unit, id uint64, outcome Outcome) error {
	u.m.mu.Lock()
	defer u.m.mu.Unlock()
	if err := u.check("get from " + c.address); err != nil {
		return err
	}
	if get, enlisted := c.Enlist(id, outcome); enlisted {
		u.gets = append(u.gets, get)
	}
	return nil
}

// Commit makes all of the unit's work take effect, and returns once that is on disk. If one of its puts is a duplicate,
// it rolls back instead, and returns a *Refusal once the earlier message is safe.
func (u *Unit) Commit() error { return u.finish(true) }

// Rollback discards the unit's puts. What it got returns to its queue, and counts a failed attempt.
func (u *Unit) Rollback() error { return u.finish(false) }

func (u *Unit) finish(commit bool) error {
	var refusal *Refusal
	err := u.m.change(func() error {
		if u.ended && commit {
			return errUnitEnded
		}
		if commit {
			refusal = u.ids.check(u.m)
		}
		u.end(commit && refusal == nil)
		return nil
	})
	if err != nil {
		return err
	}
	return orNil(refusal)
}

func (u *Unit) end(commit bool) {
	u.m.store.Atomically(func() {
		for _, get := range u.gets {
			get.End(commit)
		}
		for _, put := range u.puts {
			u.m.lanes.End(put, commit)
		}
		if commit {
			u.ids.remember(u.m)
		}
	})
	u.puts, u.gets, u.ids, u.ended = nil, nil, unitIDs{}, true
}
