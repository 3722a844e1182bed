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
	ended bool
}

// Begin starts a unit of work, which must end in Commit or Rollback.
func (m *QueueManager) Begin() *Unit { return &Unit{m: m} }

func (u *Unit) check(action string) error {
	if u.ended {
		return errUnitEnded
	}
	if limit := min(u.m.catalog.Manager.MaxUncommitted, maxUnit); len(u.puts)+len(u.gets) >= limit {
		return reason.UnitTooLarge.Refuse(action, "it has %d messages, which is MAXUMSGS or the most allowed; commit sooner, or raise it with ALTER QMGR", limit)
	}
	return nil
}

// PutIn routes, checks and stores a message now, and makes it visible when the unit commits.
func (p *Producer) PutIn(ctx context.Context, u *Unit, message Message) error {
	p.setOrigin(&message)
	m := p.m
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := p.usable(); err != nil {
		return err
	}
	if err := u.check("put to " + p.address); err != nil {
		return err
	}
	staged, err := m.lanes.Stage(ctx, p.route, &message)
	u.puts = append(u.puts, staged...)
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

// Commit makes all of the unit's work take effect, and returns once that is on disk.
func (u *Unit) Commit() error { return u.finish(true) }

// Rollback discards the unit's puts. What it got returns to its queue, and counts a failed attempt.
func (u *Unit) Rollback() error { return u.finish(false) }

func (u *Unit) finish(commit bool) error {
	return u.m.change(func() error {
		if u.ended && commit {
			return errUnitEnded
		}
		u.end(commit)
		return nil
	})
}

func (u *Unit) end(commit bool) {
	u.m.store.Atomically(func() {
		for _, get := range u.gets {
			get.End(commit)
		}
		for _, put := range u.puts {
			u.m.lanes.End(put, commit)
		}
	})
	u.puts, u.gets, u.ended = nil, nil, true
}
