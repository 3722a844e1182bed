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

// LocalEngine is the engine that keeps a store in one folder, in Badger. Each batch is one
// synced transaction, or else goes through the journal.
//
// Badger's value-log collector can bring a deleted value back. Therefore only
// small records, which never enter the value log, say that something exists. A
// body that no record names is garbage: swept at start, and never served. Body
// ids are never reused.
type LocalEngine struct {
	db  *badger.DB
	dir string
	log *slog.Logger

	disk               disk
	aheadEnd, valueEnd logEnd

	folder    *os.File // locked, to keep other processes out
	highWater *highWater

	// reading keeps Badger open under a read, and guards closed.
	reading sync.RWMutex
	closed  bool

	// garbage counts the bytes of bodies deleted since the start.
	garbage      atomic.Int64
	pace         pace
	flattening   atomic.Bool
	reclaiming   sync.Mutex // guards measureAfter
	measureAfter time.Time
	// repacking keeps packs from changing while Messages compares pages with bodies. It is taken before writing.
	repacking sync.Mutex

	// writing guards these, and is held around each batch.
	writing  sync.Mutex
	version  uint64
	savedID  uint64
	overflow map[string]uint64 // the body that holds each long named record
	unnamed  []uint64          // the bodies that Messages found no record to name
	layout   layout
	pins     []*pin // oldest first
	// intercept is set only by tests.
	intercept func(transact func() error) error

	stop    context.CancelFunc
	workers sync.WaitGroup

	health context.Context
	fail   context.CancelCauseFunc
	// stuck is closed if a memtable cannot be flushed.
	stuck     chan struct{}
	stuckOnce sync.Once
}

// OpenLocal opens or creates the store in dir, which no other process may be using.
func OpenLocal(dir string, log *slog.Logger) (*LocalEngine, error) {
	if err := claimFormat(dir); err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	le := &LocalEngine{
		dir: dir, log: log, layout: layout{sparse: map[uint64]time.Time{}},
		overflow: map[string]uint64{}, stuck: make(chan struct{}),
		aheadEnd: newLogEnd(aheadLog, 512<<10), valueEnd: newLogEnd(valueLog, 1<<20),
	}
	le.health, le.fail = context.WithCancelCause(context.Background())
	if err := le.open(); err != nil {
		return nil, fmt.Errorf("open the store in %s: %w", dir, err)
	}
	running, stop := context.WithCancel(context.Background())
	le.stop = stop
	le.workers.Go(func() { le.keepHouse(running) })
	le.workers.Go(func() { le.watchDisk(running) })
	le.workers.Go(func() { le.cacheLogs(running) })
	return le, nil
}

func (le *LocalEngine) open() (err error) {
	closeOnError := func(closer func() error) {
		if err != nil {
			err = errors.Join(err, closer())
		}
	}
	if le.folder, err = os.Open(le.dir); err != nil {
		return err
	}
	defer closeOnError(le.folder.Close)
	if err := unix.Flock(int(le.folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return fmt.Errorf("another process is using it: %w", err)
	}
	found, err := inspect(le.dir)
	if err != nil {
		return err
	}
	if err := le.disk.open(le.dir); err != nil {
		return err
	}
	if err := found.tidy(); err != nil {
		return err
	}
	le.version = found.version
	if le.highWater, err = openHighWater(le.dir, le.version); err != nil {
		return err
	}
	defer closeOnError(le.highWater.close)
	// Managed mode lets a body be read while a commit waits for the disk.
	if le.db, err = badger.OpenManaged(le.badgerOptions()); err != nil {
		return err
	}
	defer closeOnError(le.db.Close)
	le.db.SetDiscardTs(le.version)
	le.disk.tables.Store(le.tableBytes())
	return errors.Join(le.loadHeader(), le.disk.makeRoom(0), syncPath(le.dir), syncPath(filepath.Dir(le.dir)))
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Close closes the engine, whose writer has stopped.
func (le *LocalEngine) Close() error {
	le.stop()
	le.workers.Wait()
	le.reading.Lock()
	defer le.reading.Unlock()
	if le.closed {
		return le.err()
	}
	le.closed = true
	if err := le.disk.makeRoom(0); errors.Is(err, errNoRoom) {
		// Closing flushes. The log has it all, and the folder stays locked until the process ends.
		return errors.Join(le.err(), fmt.Errorf("close the store in %s: %w; nothing confirmed is lost", le.dir, err))
	}
	closed := make(chan error, 1)
	go func() { closed <- errors.Join(le.db.Close(), le.highWater.close()) }()
	var err error
	select {
	case err = <-closed:
		err = errors.Join(le.err(), err)
	case <-le.stuck:
		// Badger would try for ever. Here too the log has it all.
		return le.err()
	}
	if errors.Is(err, ErrDamaged) {
		// A reader cannot tell which table a bad value came from.
		_, found := inspect(le.dir)
		err = errors.Join(err, found)
	}
	return errors.Join(err, le.folder.Close())
}

// Health is part of Engine.
func (le *LocalEngine) Health() context.Context { return le.health }

// Damaged is part of Engine. Close then looks for the file.
func (le *LocalEngine) Damaged(cause error) { le.fail(cause) }

func (le *LocalEngine) err() error { return causeOf(le.health) }
