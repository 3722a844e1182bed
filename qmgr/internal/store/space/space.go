// Package space keeps a store from filling its disk.
//
// Badger writes through memory maps, so a full disk kills it. Gets, checkpoints, compactions
// and restarts all need to write. Therefore puts leave a reserve, half of which is held in
// a file, the ballast, where no other program can take it.
package space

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
	"github.com/siding-mq/siding/qmgr/internal/store"
)

const (
	// BallastFile is the ballast's name in the store's folder.
	BallastFile  = "RESERVE"
	ballastBytes = store.ReserveBytes / 2

	// leastFree is what a write must leave, since it may set off the flush of a memtable.
	leastFree = 24 << 20
)

// ErrNoRoom means that the disk is full and the ballast spent.
var ErrNoRoom = errors.New("the disk is full")

// Guard is a store's view of its file system. It is safe for concurrent use.
type Guard struct {
	dir string
	log *slog.Logger
	// beyondReserve is the free space and the ballast, less the reserve.
	beyondReserve atomic.Int64

	mu      sync.Mutex
	ballast int64
}

// NewGuard returns the guard of a store's folder. It changes nothing there.
func NewGuard(dir string, log *slog.Logger) *Guard {
	g := &Guard{dir: dir, log: log}
	g.weighBallast()
	return g
}

// BeyondReserve returns the free space that is not part of the reserve, as last measured. It may be negative.
func (g *Guard) BeyondReserve() int64 { return g.beyondReserve.Load() }

// weighBallast looks at the file, which an operator may have deleted. The caller holds g.mu.
func (g *Guard) weighBallast() {
	g.ballast = 0
	if info, err := os.Stat(filepath.Join(g.dir, BallastFile)); err == nil {
		g.ballast = min(info.Size(), durable.UsedBytes(info))
	}
}

// measure returns the free space. The caller holds g.mu, and is about to write so many bytes.
func (g *Guard) measure(writing int64) (int64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(g.dir, &stat); err != nil {
		return 0, fmt.Errorf("measure the free disk space: %w", err)
	}
	free := int64(stat.Bavail*uint64(stat.Bsize)) - writing
	g.beyondReserve.Store(free + g.ballast - store.ReserveBytes)
	return free, nil
}

// Measure brings BeyondReserve up to date, unless another goroutine is at work on the space.
func (g *Guard) Measure() error {
	if !g.mu.TryLock() {
		return nil
	}
	defer g.mu.Unlock()
	_, err := g.measure(0)
	return err
}

// MakeRoom sees that so many bytes can be written, and gives up ballast if it must.
func (g *Guard) MakeRoom(bytes int64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for {
		free, err := g.measure(bytes)
		if err != nil || free >= leastFree {
			return err
		}
		g.weighBallast()
		if free+g.ballast < leastFree {
			return fmt.Errorf("%w: free at least %d MiB more", ErrNoRoom, (leastFree-free-g.ballast)>>20+1)
		}
		g.ballast = max(0, g.ballast-(leastFree-free)-1<<20)
		if err := os.Truncate(filepath.Join(g.dir, BallastFile), g.ballast); err != nil {
			return err
		}
	}
}

// NoWait is the context for a write that must give ErrNoRoom at once if the disk is full. It is done already.
var NoWait = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// AwaitRoom is MakeRoom, tried again for as long as the disk is full, or until ctx is done.
func (g *Guard) AwaitRoom(ctx context.Context, bytes int64) error {
	err := g.MakeRoom(bytes)
	if errors.Is(err, ErrNoRoom) && ctx.Err() == nil {
		g.log.Error("the store waits for disk space", "folder", g.dir, "cause", err)
	}
	for errors.Is(err, ErrNoRoom) && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(100 * time.Millisecond):
		}
		err = g.MakeRoom(bytes)
	}
	return err
}

// Restock measures the disk, and takes the ballast back if there is room for it.
func (g *Guard) Restock() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.weighBallast()
	if free, err := g.measure(0); err != nil || g.ballast >= ballastBytes || free+g.ballast < store.ReserveBytes {
		return err
	}
	file, err := os.OpenFile(filepath.Join(g.dir, BallastFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err = durable.Allocate(file, ballastBytes); err == nil {
		g.ballast = ballastBytes
	}
	return errors.Join(err, file.Close())
}
