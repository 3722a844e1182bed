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
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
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

	bodies bodies
	meter  meter
	free   atomic.Int64 // bytes of disk, as last measured

	// garbage counts the bytes of bodies deleted since space was last reclaimed.
	garbage atomic.Int64

	// writing guards these, and is held around each transaction.
	writing sync.Mutex
	version uint64
	savedID uint64
	layout  layout
	sealed  []byte
	pins    []*pin // oldest first
	// beforeCommit, which tests set, can fail a transaction.
	beforeCommit func() error

	wake    chan struct{}
	lazy    *time.Timer
	stop    context.CancelFunc
	workers sync.WaitGroup

	failOnce sync.Once
	failed   chan struct{}
	err      error
}

// Open opens or creates the store in dir, which no other process may be using.
// Call LoadMessages before saving any message.
func Open(dir string, lock sync.Locker, log *slog.Logger) (*Store, error) {
	if err := claimFormat(dir); err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	if err := prepare(dir); err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	// Managed mode lets a body be read while a commit waits for the disk.
	db, err := badger.OpenManaged(badgerOptions(dir, log))
	if err != nil {
		return nil, fmt.Errorf("open the store in %s: %w", dir, err)
	}
	s := &Store{
		db: db, dir: dir, lock: lock, log: log, version: db.MaxVersion(),
		layout:   layout{sparse: map[uint64]time.Time{}},
		overflow: map[string]uint64{}, wake: make(chan struct{}, 1), failed: make(chan struct{}),
	}
	if err := errors.Join(s.loadHeader(), syncDir(dir), syncDir(filepath.Dir(dir))); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store in %s: %w", dir, err), db.Close())
	}
	s.lazy = time.AfterFunc(time.Hour, s.signal)
	s.measureSpace()
	if _, logBytes := db.Size(); logBytes > busyGarbage {
		// What earlier runs deleted is not known, so look once.
		s.garbage.Store(idleGarbage)
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.workers.Go(func() { s.commitUntil(ctx) })
	s.workers.Go(func() { s.keepHouse(ctx) })
	return s, nil
}

func badgerOptions(dir string, log *slog.Logger) badger.Options {
	return badger.DefaultOptions(dir).
		WithSyncWrites(true).
		WithDetectConflicts(false).
		WithMemTableSize(memTableBytes).
		WithNumMemtables(2).
		WithNumCompactors(2).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithValueThreshold(smallBytes).
		WithValueLogFileSize(128 << 20). // the largest message must fit one file
		WithVerifyValueChecksum(true).
		WithChecksumVerificationMode(options.OnTableRead). // the only mode that reports damage as an error
		WithMetricsEnabled(false).
		WithLogger(badgerLog{log})
}

// prepare makes the folder, and removes the empty logs that a kill can leave and
// that Badger will not open.
func prepare(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if ext := filepath.Ext(entry.Name()); info.Size() == 0 && (ext == ".mem" || ext == ".vlog") {
			if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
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
	s.bodies.closed = true
	return errors.Join(s.Err(), s.db.Close())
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

// badgerLog passes on Badger's errors, some of which it reports nowhere else.
type badgerLog struct{ log *slog.Logger }

func (b badgerLog) Errorf(format string, args ...any) {
	b.log.Error("store error", "detail", strings.TrimSpace(fmt.Sprintf(format, args...)))
}
func (badgerLog) Warningf(string, ...any) {}
func (badgerLog) Infof(string, ...any)    {}
func (badgerLog) Debugf(string, ...any)   {}
