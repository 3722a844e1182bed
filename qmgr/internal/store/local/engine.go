// Package local is the store engine that keeps a queue manager in one folder: a log, in front of Badger.
//
// A commit is one append to the log and one sync (append.go). What the log has changed is noted in memory, in a
// layer over Badger (layer.go), which reads look at first (read.go, view.go). From time to time the layer is frozen, a
// new one is begun, and a checkpoint writes to Badger what is still alive in the frozen one (checkpoint.go).
//
// Invariants:
//   - The store is Badger, with the log's entries after Badger's Saved index applied in order.
//   - A layer has only entries that are synced and, on a replica, committed (replica.go). A frozen one never changes.
//   - A checkpoint that was cut short is done again, to the same target, before any other.
//   - A segment is dropped only once Badger's files and their folder are synced past its last entry.
package local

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

	"golang.org/x/sys/unix"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerdb"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
	"github.com/siding-mq/siding/qmgr/internal/store/space"
	"github.com/siding-mq/siding/qmgr/internal/wal"
)

// Engine is a store.Engine.
type Engine struct {
	dir    string
	log    *slog.Logger
	limits limits

	folder *os.File // locked, to keep other processes out
	space  *space.Guard
	wal    *wal.Log
	db     *badgerdb.DB

	// These are the committer's.
	head       []byte
	parts      [][]byte
	measuredAt time.Time

	// committedAtOpen is the index up to which the replay applies the log. Decoded is a buffer for Apply.
	committedAtOpen uint64
	decoded         store.Batch

	// reading is held by a reader from when it looks at the layers until it has read the log.
	// It keeps the frozen layer's segments from being dropped, and guards closed.
	reading sync.RWMutex
	closed  bool

	// mu guards these. It is taken after reading.
	mu sync.Mutex
	// frozen is nil unless a checkpoint is unfinished.
	recent, frozen *layer
	// unnamed is what Messages found, for the writer's first batch to discard, or nil. It holds as of the entry with index unnamedAt.
	unnamed   *unnamed
	unnamedAt uint64
	// unapplied is the entries of a replica's log that follow the recent layer.
	unapplied []wal.Entry

	// sweepThrough is the last id of the writers whose staged values are to be discarded, or zero.
	sweepThrough atomic.Uint64

	accounts      accounts
	checkpoints   atomic.Uint64
	checkpointing atomic.Bool
	// wakeCheckpointer says that one may be due, progressed that one has got further, and wantSpare that the log needs a segment.
	wakeCheckpointer, progressed, wantSpare chan struct{}

	interceptor atomic.Pointer[Interceptor]
	stop        context.CancelFunc
	workers     sync.WaitGroup

	health context.Context
	fail   context.CancelCauseFunc
}

// Open opens, upgrades or creates the store in dir, which no other process may be using.
func Open(dir string, log *slog.Logger) (*Engine, error) {
	if err := checkIsNoReplica(dir); err != nil {
		return nil, err
	}
	return OpenReplica(dir, log, allCommitted)
}

// OpenStore starts a writer on the engine in dir. Closing the writer closes that too.
func OpenStore(dir string, lock pace.Locker, log *slog.Logger) (*store.Store, error) {
	e, err := Open(dir, log)
	if err != nil {
		return nil, err
	}
	s := store.New(e, lock)
	s.Own(e.Close)
	return s, nil
}

// NewBuilder makes a store in dir that will give only ids above lastID.
func NewBuilder(dir string, lastID uint64) (*store.Builder, error) {
	s, err := OpenStore(dir, &pace.Mutex{}, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	return store.NewBuilder(s, dir, lastID), nil
}

func newEngine(dir string, log *slog.Logger, l limits) *Engine {
	e := &Engine{
		dir: dir, log: log, limits: l, stop: func() {}, committedAtOpen: allCommitted,
		wakeCheckpointer: make(chan struct{}, 1), progressed: make(chan struct{}, 1), wantSpare: make(chan struct{}, 1),
	}
	e.Intercept(nil)
	e.health, e.fail = context.WithCancelCause(context.Background())
	return e
}

func (e *Engine) open() error {
	format, err := readFormat(e.dir)
	if err != nil {
		return fmt.Errorf("open the store: %w", err)
	}
	if err := e.openFiles(format); err != nil {
		return fmt.Errorf("open the store in %s: %w", e.dir, err)
	}
	return nil
}

func (e *Engine) startWorkers() {
	running, stop := context.WithCancel(e.health)
	e.stop = stop
	e.workers.Go(func() { e.checkpointUntil(running) })
	e.workers.Go(func() { e.watchDisk(running) })
}

func (e *Engine) openFiles(format uint64) (err error) {
	closeOnError := func(closer func() error) {
		if err != nil {
			err = errors.Join(err, closer())
		}
	}
	if err := os.MkdirAll(e.dir, 0o700); err != nil {
		return err
	}
	if e.folder, err = os.Open(e.dir); err != nil {
		return err
	}
	defer closeOnError(e.folder.Close)
	if err := unix.Flock(int(e.folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return fmt.Errorf("another process is using it: %w", err)
	}
	e.space = space.NewGuard(e.dir, e.log)
	e.db, err = badgerdb.Open(badgerdb.Config{
		Dir: e.dir, Log: e.log, Space: e.space, Health: e.health, Fail: e.fail,
		Transact: func(transact func() error) error { return e.do(Transact, transact) },
	})
	if err != nil {
		return err
	}
	defer closeOnError(e.db.Close)
	// A new store and an upgrade take the same steps. An earlier release can open the store until FORMAT says otherwise.
	if !needsLog(format, e.db.Header()) {
		if err := e.do(CreateLog, func() error { return wal.Create(logDir(e.dir)) }); err != nil {
			return err
		}
	}
	if err := e.replay(); err != nil {
		return err
	}
	defer closeOnError(e.wal.Close)
	if format != badgerdb.Format {
		if err := e.do(WriteFormat, func() error { return writeFormat(e.dir) }); err != nil {
			return err
		}
	}
	if err := e.db.Upgrade(); err != nil {
		return err
	}
	e.accounts.tables.Store(e.db.TableBytes())
	return errors.Join(e.measure(), durable.SyncPath(filepath.Dir(e.dir)))
}

// replay opens the log, and makes the layers as they were.
func (e *Engine) replay() (err error) {
	header := e.db.Header()
	e.recent = newLayer(header.Saved, header.LastID)
	var batch store.Batch
	e.wal, err = wal.Open(logDir(e.dir), knownOfLog(header), func(entry wal.Entry) error {
		if entry.Index > max(e.committedAtOpen, header.Target, header.Horizon) {
			e.leaveUnapplied(entry)
			return nil
		}
		if err := e.recent.applyEntry(entry, &batch); err != nil {
			return err
		}
		if entry.Index == header.Target {
			e.freeze()
		}
		return nil
	})
	if err != nil {
		return err
	}
	e.accounts.recent.Store(e.recent.unsavedBytes())
	return nil
}

// Close makes a last checkpoint and closes the engine, whose writer has stopped.
func (e *Engine) Close() error {
	e.stop()
	e.workers.Wait()
	if e.closed {
		return e.err()
	}
	e.checkpointAll()
	e.reading.Lock()
	defer e.reading.Unlock()
	e.closed = true
	err := errors.Join(e.wal.Close(), e.db.Close())
	err = errors.Join(e.err(), err)
	if errors.Is(err, badgerdb.ErrLeftOpen) {
		return err
	}
	if errors.Is(err, store.ErrDamaged) {
		// A reader cannot tell which table a bad value came from.
		_, found := badgerfile.Inspect(e.dir)
		err = errors.Join(err, found)
	}
	return errors.Join(err, e.folder.Close())
}

// Health is part of store.Engine.
func (e *Engine) Health() context.Context { return e.health }

// Damaged is part of store.Engine. Close then looks for the file.
func (e *Engine) Damaged(cause error) { e.fail(cause) }

func (e *Engine) err() error { return store.CauseOf(e.health) }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
