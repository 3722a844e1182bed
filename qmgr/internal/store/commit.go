package store

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"time"
)

const (
	memTableBytes = 8 << 20

	// UnitMessages is how many messages a long job should write before it commits and lets others in.
	UnitMessages = 2048

	// Badger takes a transaction of under 15% of a memtable, counting about 100
	// bytes for each entry. Folding stops well short. A unit that is larger goes through the journal.
	transactionCost = memTableBytes / 8
	foldCost        = memTableBytes / 10
	entryCost       = 100
	// foldBytes keeps one commit from delaying the next for long.
	foldBytes = 8 << 20

	// lazyDelay leaves time for the commit itself within 10 ms.
	lazyDelay = 5 * time.Millisecond
)

// write sets a key, or deletes it if the value is nil.
type write struct{ key, value []byte }

// callback is told of success only, unless it is a confirmation.
type callback struct {
	after   func()
	confirm func(error)
}

// mark is the end of a unit: totals from the start of the pending work.
type mark struct{ writes, changes, callbacks, cost, bytes int }

// pending is the work that waits for the committer.
type pending struct {
	writes      []write
	changes     []change
	callbacks   []callback
	cost, bytes int
	units       []mark
	lazyArmed   bool
}

func (s *Store) write(key, value []byte) {
	p := &s.pending
	p.writes = append(p.writes, write{key, value})
	p.cost += write{key, value}.cost()
	p.bytes += len(value)
}

// change adds a change to a page, with a guess at what it will come to.
func (s *Store) change(c change, cost, bytes int) {
	p := &s.pending
	p.changes, p.cost, p.bytes = append(p.changes, c), p.cost+cost, p.bytes+bytes
}

// emptied returns the buffers of finished work, for the next to use.
func (p *pending) emptied() pending {
	if len(p.writes)+len(p.changes)+len(p.callbacks) > 8*UnitMessages {
		return pending{}
	}
	clear(p.writes)
	clear(p.changes)
	clear(p.callbacks)
	return pending{writes: p.writes[:0], changes: p.changes[:0], callbacks: p.callbacks[:0], units: p.units[:0]}
}

func (w write) cost() int {
	inline := len(w.value)
	if inline >= smallBytes {
		inline = 0
	}
	return max(entryCost, len(w.key)+inline+24)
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
	if end := (mark{len(p.writes), len(p.changes), len(p.callbacks), p.cost, p.bytes}); end != last {
		p.units = append(p.units, end)
	}
	return len(p.units) > 0
}

func (s *Store) signal() { signal(s.wake) }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *Store) commitUntil(ctx context.Context) {
	for {
		select {
		case <-s.wake:
			s.commitPending()
		case <-ctx.Done():
			s.commitPending()
			return
		}
	}
}

// commitPending writes all waiting units, in as few transactions as fit.
func (s *Store) commitPending() {
	s.lock.Lock()
	s.endUnit()
	work, lastID := s.pending, s.nextID
	s.pending = s.spare
	s.disk.committing.Store(int64(work.bytes))
	s.lock.Unlock()
	defer func() { s.spare = work.emptied() }()

	var from mark
	for i, to := range work.units {
		if i+1 < len(work.units) && work.units[i+1].cost-from.cost <= foldCost && work.units[i+1].bytes-from.bytes <= foldBytes {
			continue
		}
		if s.Err() == nil {
			s.meter.begin()
			s.writing.Lock()
			err := s.commit(work.writes[from.writes:to.writes], work.changes[from.changes:to.changes], lastID)
			s.writing.Unlock()
			s.meter.end(to.cost > from.cost)
			if err != nil {
				s.Fail(fmt.Errorf("commit to the store in %s: %w", s.dir, err))
			}
		}
		s.disk.committing.Store(int64(work.bytes - to.bytes))
		s.report(work.callbacks[from.callbacks:to.callbacks], s.Err())
		from = to
	}
}

// commit stores some whole units, all or none.
func (s *Store) commit(writes []write, changes []change, lastID uint64) error {
	writes, err := s.lay(writes, changes)
	if err != nil {
		return err
	}
	defer clear(writes)
	cost := 0
	for _, w := range writes {
		cost += w.cost()
	}
	if cost > transactionCost {
		return s.transactLarge(writes, lastID)
	}
	return s.transact(writes, lastID)
}

func (s *Store) transact(writes []write, lastID uint64) error {
	if len(writes) == 0 {
		return nil
	}
	if s.intercept != nil {
		return s.intercept(func() error { return s.transactNow(writes, lastID) })
	}
	return s.transactNow(writes, lastID)
}

// Intercept has each transaction made by f, so that a test can fail one, before or after it is on disk.
// The caller need not hold the lock.
func (s *Store) Intercept(f func(transact func() error) error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.intercept = f
}

// sealBuffers is a pool so that the collector frees a large buffer once large commits have stopped.
var sealBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (s *Store) transactNow(writes []write, lastID uint64) error {
	txn := s.db.NewTransactionAt(s.version, true)
	defer txn.Discard()
	// The header is in every commit, so that no compaction can lower the highest version.
	key := []byte{headerPrefix}
	if err := txn.Set(key, seal(key, packNumbers(formatVersion, lastID))); err != nil {
		return err
	}
	size := 0
	for _, w := range writes {
		size += len(w.value) + crc32.Size
	}
	// Badger is done with the values once it has committed, so one buffer serves every transaction.
	buffer := sealBuffers.Get().(*[]byte)
	defer sealBuffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], size)
	sealed := *buffer
	for _, w := range writes {
		var err error
		if w.value == nil {
			err = txn.Delete(w.key)
		} else {
			start := len(sealed)
			sealed = appendSealed(sealed, w.key, w.value)
			err = txn.Set(w.key, sealed[start:])
		}
		if err != nil {
			return err
		}
	}
	if err := s.awaitRoom(int64(len(sealed) + entryCost*len(writes))); err != nil {
		return err
	}
	s.noteAppends(writes)
	s.version++
	if err := txn.CommitAt(s.version, nil); err != nil {
		return err
	}
	// Badger's log may have said that a sync failed.
	if err := s.Err(); err != nil {
		return err
	}
	s.savedID = lastID
	s.db.SetDiscardTs(s.discardTs())
	return s.highWater.set(s.version)
}

func (s *Store) report(callbacks []callback, err error) {
	if len(callbacks) == 0 {
		return
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, c := range callbacks {
		switch {
		case c.confirm != nil:
			c.confirm(err)
		case err == nil:
			c.after()
		}
	}
}
