// Package store keeps a queue manager's state in Badger, and is its only importer.
//
// Callers write while they hold the queue manager's lock, and end each atomic
// unit with a commit call. One committer folds the waiting units into one synced
// transaction, then runs their callbacks, in order, under the same lock. So what
// is on disk is always a prefix of what happened in memory.
//
// Badger's value-log collector can bring a deleted value back. Therefore only
// small records, which never enter the value log, say that something exists. A
// body that no record names is garbage: swept at start, and never served. Body
// ids are never reused.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/badger/v4"
	"golang.org/x/sys/unix"
)

// ErrClosed is given to work that comes after Close.
var ErrClosed = errors.New("the queue manager has stopped")

// Store is an open store. Unless a method says otherwise, its caller holds the lock.
type Store struct {
	db   *badger.DB
	dir  string
	lock sync.Locker
	log  *slog.Logger

	nextID   uint64
	loadedID uint64            // the last id of earlier runs
	overflow map[string]uint64 // the body that holds each long named record
	pending  pending
	spare    pending // the committer's: empty buffers for the next
	joined   int     // how many calls of Atomically are under way
	closed   bool

	bodies             bodies
	meter              meter
	disk               disk
	aheadEnd, valueEnd logEnd

	folder    *os.File // locked, to keep other processes out
	highWater *highWater

	// garbage counts the bytes of bodies deleted since the start.
	garbage      atomic.Int64
	pace         pace
	flattening   atomic.Bool
	reclaiming   sync.Mutex // guards measureAfter
	measureAfter time.Time

	// writing guards these, and is held around each transaction.
	writing sync.Mutex
	version uint64
	savedID uint64
	layout  layout
	pins    []*pin // oldest first
	// intercept is set only by tests.
	intercept func(transact func() error) error

	wake    chan struct{}
	lazy    *time.Timer
	running context.Context // until Close
	stop    context.CancelFunc
	workers sync.WaitGroup

	failOnce sync.Once
	failed   chan struct{}
	err      error
	// stuck is closed if a memtable cannot be flushed.
	stuck     chan struct{}
	stuckOnce sync.Once
}

// Open opens or creates the store in dir, which no other process may be using.
// Call LoadMessages before saving any message.
func Open(dir string, lock sync.Locker, log *slog.Logger) (*Store, error) {
	if err := claimFormat(dir); err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	s := &Store{
		dir: dir, lock: lock, log: log, layout: layout{sparse: map[uint64]time.Time{}},
		overflow: map[string]uint64{}, wake: make(chan struct{}, 1), failed: make(chan struct{}), stuck: make(chan struct{}),
		aheadEnd: newLogEnd(aheadLog, 512<<10), valueEnd: newLogEnd(valueLog, 1<<20),
	}
	s.running, s.stop = context.WithCancel(context.Background())
	if err := s.open(); err != nil {
		s.stop()
		return nil, fmt.Errorf("open the store in %s: %w", dir, err)
	}
	s.lazy = time.AfterFunc(time.Hour, s.signal)
	s.workers.Go(func() { s.commitUntil(s.running) })
	s.workers.Go(func() { s.keepHouse(s.running) })
	s.workers.Go(func() { s.watchDisk(s.running) })
	s.workers.Go(func() { s.cacheLogs(s.running) })
	return s, nil
}

func (s *Store) open() (err error) {
	closeOnError := func(closer func() error) {
		if err != nil {
			err = errors.Join(err, closer())
		}
	}
	if s.folder, err = os.Open(s.dir); err != nil {
		return err
	}
	defer closeOnError(s.folder.Close)
	if err := unix.Flock(int(s.folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return fmt.Errorf("another process is using it: %w", err)
	}
	found, err := inspect(s.dir)
	if err != nil {
		return err
	}
	if err := s.disk.open(s.dir); err != nil {
		return err
	}
	if err := found.tidy(); err != nil {
		return err
	}
	s.version = found.version
	if s.highWater, err = openHighWater(s.dir, s.version); err != nil {
		return err
	}
	defer closeOnError(s.highWater.close)
	// Managed mode lets a body be read while a commit waits for the disk.
	if s.db, err = badger.OpenManaged(s.badgerOptions()); err != nil {
		return err
	}
	defer closeOnError(s.db.Close)
	s.db.SetDiscardTs(s.version)
	s.disk.tables.Store(s.tableBytes())
	return errors.Join(s.loadHeader(), s.disk.makeRoom(0), syncPath(s.dir), syncPath(filepath.Dir(s.dir)))
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Close commits what waits and closes the store. The caller does not hold the lock.
func (s *Store) Close() error {
	s.lock.Lock()
	s.Commit()
	s.closed = true
	s.lock.Unlock()
	s.stop()
	s.workers.Wait()
	s.lazy.Stop()
	s.bodies.reading.Lock()
	defer s.bodies.reading.Unlock()
	if s.bodies.closed {
		return s.Err()
	}
	s.bodies.closed = true
	if err := s.disk.makeRoom(0); errors.Is(err, errNoRoom) {
		// Closing flushes. The log has it all, and the folder stays locked until the process ends.
		return errors.Join(s.Err(), fmt.Errorf("close the store in %s: %w; nothing confirmed is lost", s.dir, err))
	}
	closed := make(chan error, 1)
	go func() { closed <- errors.Join(s.db.Close(), s.highWater.close()) }()
	var err error
	select {
	case err = <-closed:
		err = errors.Join(s.Err(), err)
	case <-s.stuck:
		// Badger would try for ever. Here too the log has it all.
		return s.Err()
	}
	if errors.Is(err, ErrDamaged) {
		// A reader cannot tell which table a bad value came from.
		_, found := inspect(s.dir)
		err = errors.Join(err, found)
	}
	return errors.Join(err, s.folder.Close())
}

// Fail stops all further commits. It needs no lock.
func (s *Store) Fail(err error) {
	s.failOnce.Do(func() {
		s.err = err
		close(s.failed)
	})
}

// Failed is closed once a commit has failed or damage has been found. It needs no lock.
func (s *Store) Failed() <-chan struct{} { return s.failed }

// Err returns why the store failed, or nil. It needs no lock.
func (s *Store) Err() error {
	select {
	case <-s.failed:
		return s.err
	default:
		return nil
	}
}

// NextID returns a number that this store has never given for anything that it kept.
func (s *Store) NextID() uint64 {
	s.nextID++
	return s.nextID
}
