package store

import (
	"context"
	"time"
)

const (
	// UnitMessages is how many messages a long job should write before it commits and lets others in.
	UnitMessages = 2048

	// Units are folded into a batch up to foldBytes, which keeps one commit from delaying the next
	// for long. One unit alone may have more. A change counts as changeBytes, besides its data.
	foldBytes   = 4 << 20
	changeBytes = 100

	// lazyDelay leaves time for the commit itself within 10 ms.
	lazyDelay = 5 * time.Millisecond
)

// callback is told of success only, unless it is a confirmation.
type callback struct {
	after   func()
	confirm func(error)
}

// mark is the end of a unit: totals from the start of the pending work.
type mark struct{ messages, lanes, records, callbacks, bytes int }

// pending is the work that waits for the committer.
type pending struct {
	Batch
	callbacks []callback
	bytes     int
	units     []mark
	lazyArmed bool
	// waitedSince is when the first caller that is not a long job asked for a confirmation.
	waitedSince time.Time
}

func (p *pending) addMessage(c MessageChange) {
	p.Messages = append(p.Messages, c)
	p.bytes += changeBytes + len(c.Data)
}

func (p *pending) end() mark {
	return mark{len(p.Messages), len(p.Lanes), len(p.Records), len(p.callbacks), p.bytes}
}

// between returns the batch of the units from one mark to another.
func (p *pending) between(from, to mark) Batch {
	return Batch{
		DiscardStaged: p.DiscardStaged && from == mark{},
		Messages:      p.Messages[from.messages:to.messages],
		Lanes:         p.Lanes[from.lanes:to.lanes],
		Records:       p.Records[from.records:to.records],
		LastID:        p.LastID,
	}
}

// emptied returns the buffers of finished work, for the next to use.
func (p *pending) emptied() pending {
	if len(p.Messages)+len(p.Lanes)+len(p.Records)+len(p.callbacks) > 8*UnitMessages {
		return pending{}
	}
	clear(p.Messages)
	clear(p.Records)
	clear(p.callbacks)
	return pending{
		Batch:     Batch{Messages: p.Messages[:0], Lanes: p.Lanes[:0], Records: p.Records[:0]},
		callbacks: p.callbacks[:0], units: p.units[:0],
	}
}

// After runs f, under the lock, once the writes so far are on disk. It does not end the unit.
func (s *Store) After(f func()) {
	s.pending.callbacks = append(s.pending.callbacks, callback{after: f})
}

// Commit ends the unit and has it written as soon as can be.
func (s *Store) Commit() {
	if s.endUnit() {
		s.signal()
	}
}

// CommitLazily ends the unit and lets it ride on the next commit, within 10 ms.
func (s *Store) CommitLazily() {
	if s.endUnit() && !s.pending.lazyArmed {
		s.pending.lazyArmed = true
		s.lazy.Reset(lazyDelay)
	}
}

// Confirm commits, and calls done under the lock with the outcome.
func (s *Store) Confirm(done func(error)) {
	if s.pending.waitedSince.IsZero() {
		s.pending.waitedSince = time.Now()
	}
	s.confirm(done)
}

func (s *Store) confirm(done func(error)) {
	if s.closed {
		done(ErrClosed)
		return
	}
	s.pending.callbacks = append(s.pending.callbacks, callback{confirm: done})
	s.Commit()
}

// Wait commits, and returns once everything so far is on disk. It releases the lock meanwhile.
func (s *Store) Wait() error {
	outcome := make(chan error, 1)
	s.Confirm(func(err error) { outcome <- err })
	s.lock.Unlock()
	defer s.lock.Lock()
	return <-outcome
}

// Atomically makes all that f writes one unit, whatever commit calls it makes. F must not call Wait.
func (s *Store) Atomically(f func()) {
	s.joined++
	f()
	s.joined--
}

// endUnit reports whether any unit waits.
func (s *Store) endUnit() bool {
	p := &s.pending
	if s.closed || s.joined > 0 {
		return false
	}
	var last mark
	if len(p.units) > 0 {
		last = p.units[len(p.units)-1]
	}
	if end := p.end(); end != last {
		p.units = append(p.units, end)
	}
	return len(p.units) > 0
}

func (s *Store) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Store) commitUntil(ctx context.Context) {
	for {
		select {
		case <-s.wake:
			s.commitPending(ctx)
		case <-ctx.Done():
			s.commitPending(ctx)
			return
		}
	}
}

// commitPending writes all waiting units, in as few batches as fit.
func (s *Store) commitPending(ctx context.Context) {
	s.lock.Lock()
	s.endUnit()
	work := s.pending
	work.LastID = s.nextID
	s.pending = s.spare
	s.committing.Store(int64(work.bytes))
	s.bodies.beginCommit()
	s.lock.Unlock()
	defer s.bodies.endCommit()
	defer func() { s.spare = work.emptied() }()

	var from mark
	for i, to := range work.units {
		if i+1 < len(work.units) && work.units[i+1].bytes-from.bytes <= foldBytes {
			continue
		}
		if s.Err() == nil {
			if err := s.commit(ctx, work.between(from, to)); err != nil {
				s.Fail(err)
			}
		}
		s.committing.Store(int64(work.bytes - to.bytes))
		s.report(work.callbacks[from.callbacks:to.callbacks], work.waitedSince, s.Err())
		from = to
	}
}

// commit makes a batch safe. Even an empty one passes the barrier, since its callbacks act on what is stored.
func (s *Store) commit(ctx context.Context, batch Batch) error {
	s.meter.begin()
	defer s.meter.end(len(batch.Messages)+len(batch.Lanes)+len(batch.Records) > 0)
	if !batch.Empty() {
		if err := s.engine.Append(ctx, &batch); err != nil {
			return err
		}
	}
	return s.engine.Barrier(ctx)
}

func (s *Store) report(callbacks []callback, waitedSince time.Time, err error) {
	if len(callbacks) == 0 {
		return
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	if !waitedSince.IsZero() {
		s.congestion.noteWait(waitedSince, time.Now(), s.meter.quickest)
	}
	for _, c := range callbacks {
		switch {
		case c.confirm != nil:
			c.confirm(err)
		case err == nil:
			c.after()
		}
	}
}
