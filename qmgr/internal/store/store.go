// Package store keeps a queue manager's state. It has two halves, with the Engine interface between them.
//
// A Store is the writer, and lasts as long as one queue manager is open. Callers write to it while
// they hold the queue manager's lock, and end each atomic unit with a commit call. One committer
// folds the waiting units into a Batch, has the engine make it safe, and then runs the units'
// callbacks, in order, under the same lock. So what is stored is always a prefix of what happened in memory.
//
// An engine keeps the batches. That of package local appends each to a log, and from time to time
// writes what is still alive to Badger.
package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/budget"
	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/pace"
)

// ErrDamaged marks stored bytes that are not what was written.
var ErrDamaged = durable.ErrDamaged

// ErrClosed is given to work that comes after Close.
var ErrClosed = errors.New("the queue manager has stopped")

// Store is the writer. Unless a method says otherwise, its caller holds the lock.
type Store struct {
	engine Engine
	// closeEngine is nil unless the engine is for this writer alone.
	closeEngine func() error
	lock        pace.Locker

	nextID  uint64
	pending pending
	spare   pending // the committer's: empty buffers for the next
	joined  int     // how many calls of Atomically are under way
	closed  bool
	// staging is the bytes of large bodies that StageBody has yet to add to the pending work.
	staging int
	// committing is the bytes that the committer has taken and not yet written.
	committing atomic.Int64

	bodies     bodies
	meter      meter
	congestion congestion

	wake      chan struct{}
	lazy      *time.Timer
	stop      context.CancelFunc
	committer sync.WaitGroup

	// health ends with the engine's, or sooner if the writer fails.
	health context.Context
	fail   context.CancelCauseFunc
}

// New starts a writer on an engine that has no other. Call LoadMessages before saving any message.
func New(engine Engine, lock pace.Locker) *Store {
	s := &Store{engine: engine, lock: lock, nextID: max(1, engine.LastID()), wake: make(chan struct{}, 1)}
	s.SetBudget(budget.For(0))
	s.health, s.fail = context.WithCancelCause(engine.Health())
	s.lazy = time.AfterFunc(time.Hour, s.signal)
	running, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.committer.Go(func() { s.commitUntil(running) })
	return s
}

// Own has Close also close the engine, by calling f. It needs no lock.
func (s *Store) Own(f func() error) { s.closeEngine = f }

// Engine returns the engine that it writes to. It needs no lock.
func (s *Store) Engine() Engine { return s.engine }

// Close commits what waits and stops the writer. The caller does not hold the lock.
func (s *Store) Close() error {
	s.lock.Lock()
	s.Commit()
	s.closed = true
	s.lock.Unlock()
	s.stop()
	s.committer.Wait()
	s.lazy.Stop()
	if s.closeEngine == nil {
		return s.Err()
	}
	err := s.closeEngine()
	if errors.Is(err, s.Err()) {
		return err
	}
	return errors.Join(s.Err(), err)
}

// Fail stops all further commits. It needs no lock.
func (s *Store) Fail(err error) {
	if errors.Is(err, ErrDamaged) {
		s.engine.Damaged(err)
	}
	s.fail(err)
}

// Failed is closed once a commit has failed or damage has been found. It needs no lock.
func (s *Store) Failed() <-chan struct{} { return s.health.Done() }

// Err returns why the store failed, or nil. It needs no lock.
func (s *Store) Err() error { return CauseOf(s.health) }

// CauseOf returns why a health context has ended, or nil. It takes no lock while all is well, which context.Cause may.
func CauseOf(health context.Context) error {
	if health.Err() == nil {
		return nil
	}
	return context.Cause(health)
}

// NextID returns a number that this store has never given for anything that it kept.
func (s *Store) NextID() uint64 {
	s.nextID++
	return s.nextID
}

// HasSpace reports whether a new message of that size leaves the reserve free.
func (s *Store) HasSpace(size int) bool {
	return s.engine.HasRoom(s.committing.Load() + int64(s.staging+s.pending.bytes+size))
}

// AwaitActive must come between the reading of a message and its delivery. Delivering writes nothing, so an instance
// that was frozen would not otherwise notice that another has taken over. The caller does not hold the lock.
func (s *Store) AwaitActive() error { return s.engine.AwaitActive() }

// Spare returns the bytes that puts may still use, as last measured. It needs no lock.
func (s *Store) Spare() int64 { return s.engine.Spare() }

// Disk measures the store's use of its file system. It needs no lock.
func (s *Store) Disk() (Disk, error) { return s.engine.Disk() }

// Checkpoints needs no lock.
func (s *Store) Checkpoints() Checkpoints { return s.engine.Checkpoints() }

// Snapshot commits what waits, and returns the store as it then is. Until the
// snapshot is closed, the space of what is deleted meanwhile does not come back.
// The caller does not hold the lock.
func (s *Store) Snapshot() (*Snapshot, error) {
	s.lock.Lock()
	err := s.Wait()
	s.lock.Unlock()
	if err != nil {
		return nil, err
	}
	contents, err := s.engine.Snapshot()
	if err != nil {
		return nil, err
	}
	return &Snapshot{Contents: contents}, nil
}
