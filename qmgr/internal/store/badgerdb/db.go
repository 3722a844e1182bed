// Package badgerdb is where checkpoints put what is still alive: messages, lanes and records, as keys in Badger.
//
// Badger's value-log collector can bring a deleted value back. Therefore only small records, which
// never enter the value log, say that something exists. A value that no such record names is
// garbage: swept at start, and never served. The ids of values are never used again.
//
// One goroutine at a time writes: it makes checkpoints and repacks. Any may read.
package badgerdb

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
	"github.com/siding-mq/siding/qmgr/internal/store/space"
)

// Config is what a DB needs of the engine that it is part of.
type Config struct {
	// Dir must be locked against other processes.
	Dir   string
	Log   *slog.Logger
	Space *space.Guard
	// Fail ends Health. The DB calls it for a fault that it meets in the background.
	Health context.Context
	Fail   context.CancelCauseFunc
	// Transact is given each transaction to make, so that a test can stop before or after it.
	Transact func(transact func() error) error
}

// DB is an open Badger folder.
type DB struct {
	config    Config
	badger    *badger.DB
	highWater *durable.HighWater

	// reading keeps Badger open under a read, and guards closed.
	reading sync.RWMutex
	closed  bool

	// writing guards these, and is held around each transaction.
	writing sync.Mutex
	version uint64
	header  Header
	pins    []*pin // oldest first

	sparse sparsePages
	// spacing is nil while Badger opens and closes.
	spacing atomic.Pointer[spacing]

	// garbage counts the bytes of values deleted since the start.
	garbage      atomic.Int64
	shortOfSpace atomic.Bool
	pace         pace
	flattening   atomic.Bool
	reclaiming   sync.Mutex // guards measureAfter
	measureAfter time.Time

	stop    context.CancelFunc
	workers sync.WaitGroup
	// diskFailed is closed once Badger has failed to write or sync a file.
	diskFailed     chan struct{}
	diskFailedOnce sync.Once
}

// Open checks a folder's files and opens it, or makes them. Call Upgrade before anything but Header and Close.
func Open(c Config) (_ *DB, err error) {
	closeOnError := func(closer func() error) {
		if err != nil {
			err = errors.Join(err, closer())
		}
	}
	found, err := badgerfile.Inspect(c.Dir)
	if err != nil {
		return nil, err
	}
	if err := c.Space.MakeRoom(0); err != nil {
		return nil, err
	}
	if err := found.Tidy(); err != nil {
		return nil, err
	}
	db := &DB{config: c, version: found.Version, diskFailed: make(chan struct{})}
	if db.highWater, err = durable.OpenHighWater(c.Dir, db.version); err != nil {
		return nil, err
	}
	defer closeOnError(db.highWater.Close)
	// Managed mode lets a body be read while a transaction waits for the disk.
	if db.badger, err = badger.OpenManaged(db.options()); err != nil {
		return nil, err
	}
	defer closeOnError(db.badger.Close)
	db.badger.SetDiscardTs(db.version)
	if err := errors.Join(db.loadHeader(), durable.SyncPath(c.Dir)); err != nil {
		return nil, err
	}
	db.spacing.Store(&spacing{isBehind: db.compactionsAreBehind})
	running, stop := context.WithCancel(context.Background())
	db.stop = stop
	db.workers.Go(func() { db.reclaimUntil(running) })
	return db, nil
}

func (db *DB) loadHeader() error {
	data, err := db.read(headerKey)
	switch {
	case errors.Is(err, badger.ErrKeyNotFound) && db.version == 0:
		return nil
	case errors.Is(err, badger.ErrKeyNotFound):
		return fmt.Errorf("%w: it has no header", store.ErrDamaged)
	case err == nil:
		db.header, err = decodeHeader(data)
	}
	return err
}

// Header returns that of the last transaction.
func (db *DB) Header() Header {
	db.writing.Lock()
	defer db.writing.Unlock()
	return db.header
}

// TableBytes is the size of Badger's tables, all of which a compaction may have to write again.
func (db *DB) TableBytes() (sum int64) {
	for _, level := range db.badger.Levels() {
		sum += level.Size
	}
	return sum
}

// ErrLeftOpen is among the errors of a Close that could not close Badger. Nothing is lost by that, but
// Badger may still write, so the folder must stay locked until the process ends.
var ErrLeftOpen = errors.New("nothing confirmed is lost")

// Close closes the DB, whose writer has stopped.
func (db *DB) Close() error {
	db.spacing.Store(nil)
	db.stop()
	db.workers.Wait()
	db.reading.Lock()
	defer db.reading.Unlock()
	db.closed = true
	// Closing flushes the memtable, which sets off a compaction. That must not run on a disk that
	// is failing: if it cannot write a table, Badger 4.9.6 goes on without it and deletes the old ones.
	select {
	case <-db.diskFailed:
		return ErrLeftOpen
	default:
	}
	if err := db.config.Space.MakeRoom(0); errors.Is(err, space.ErrNoRoom) {
		return fmt.Errorf("close the store in %s: %w; %w", db.config.Dir, err, ErrLeftOpen)
	}
	closed := make(chan error, 1)
	go func() { closed <- errors.Join(db.badger.Close(), db.highWater.Close()) }()
	select {
	case err := <-closed:
		return err
	case <-db.diskFailed:
		// Badger would try to flush for ever.
		return ErrLeftOpen
	}
}

// failOnDisk ends the engine's health for an error in writing one of Badger's files.
func (db *DB) failOnDisk(err error) {
	// The cause is set first, since Close may return as soon as it hears.
	db.config.Fail(err)
	db.diskFailedOnce.Do(func() { close(db.diskFailed) })
}

func (db *DB) err() error { return store.CauseOf(db.config.Health) }
