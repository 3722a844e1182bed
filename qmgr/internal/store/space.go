package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Badger writes through memory maps, so a full disk kills it. Gets, compactions
// and restarts all need to write. Therefore puts leave a reserve, half of which
// is held in a file, where no other program can take it.
const (
	// ReserveBytes is the disk space that puts leave, beyond room to rewrite Badger's tables.
	ReserveBytes = 128 << 20

	ballastFile  = "RESERVE"
	ballastBytes = ReserveBytes / 2

	// leastFree is what a write must leave, since it may set off the flush of a memtable.
	leastFree = memTableBytes + 16<<20
)

// errNoRoom means that the disk is full and the ballast spent.
var errNoRoom = errors.New("the disk is full")

// disk is the store's view of its file system. It needs no lock.
type disk struct {
	dir string
	// spare is what puts may use: free space and ballast, less the reserve and the tables' size.
	spare  atomic.Int64
	tables atomic.Int64
	// refused says that a put has been turned away since the housekeeper last looked.
	refused atomic.Bool

	mu      sync.Mutex
	ballast int64
}

// Spare is part of Engine.
func (le *LocalEngine) Spare() int64 { return max(0, le.disk.spare.Load()) }

// HasRoom is part of Engine. A refusal makes the housekeeper try harder.
func (le *LocalEngine) HasRoom(bytes int64) bool {
	if le.disk.spare.Load() < bytes {
		le.disk.refused.Store(true)
		return false
	}
	return true
}

func (d *disk) open(dir string) error {
	d.dir = dir
	d.weigh()
	return d.makeRoom(0)
}

// weigh looks at the ballast, which an operator may have deleted. The caller holds d.mu.
func (d *disk) weigh() {
	d.ballast = 0
	if info, err := os.Stat(filepath.Join(d.dir, ballastFile)); err == nil {
		d.ballast = min(info.Size(), usedBytes(info))
	}
}

// measure returns the free space. The caller holds d.mu, and is about to write so many bytes.
func (d *disk) measure(writing int64) (int64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(d.dir, &stat); err != nil {
		return 0, fmt.Errorf("measure the free disk space: %w", err)
	}
	free := int64(stat.Bavail*uint64(stat.Bsize)) - writing
	d.spare.Store(free + d.ballast - ReserveBytes - d.tables.Load())
	return free, nil
}

// makeRoom sees that so many bytes can be written, and gives up ballast if it must.
func (d *disk) makeRoom(bytes int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for {
		free, err := d.measure(bytes)
		if err != nil || free >= leastFree {
			return err
		}
		d.weigh()
		if free+d.ballast < leastFree {
			return fmt.Errorf("%w: free at least %d MiB more", errNoRoom, (leastFree-free-d.ballast)>>20+1)
		}
		d.ballast = max(0, d.ballast-(leastFree-free)-1<<20)
		if err := os.Truncate(filepath.Join(d.dir, ballastFile), d.ballast); err != nil {
			return err
		}
	}
}

// restock measures the disk, and takes the ballast back if there is room for it.
func (d *disk) restock() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.weigh()
	if free, err := d.measure(0); err != nil || d.ballast >= ballastBytes || free+d.ballast < ReserveBytes {
		return err
	}
	file, err := os.OpenFile(filepath.Join(d.dir, ballastFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err = allocate(file, ballastBytes); err == nil {
		d.ballast = ballastBytes
	}
	return errors.Join(err, file.Close())
}

// awaitRoom holds up a commit for as long as the disk is full, or until ctx is done.
func (le *LocalEngine) awaitRoom(ctx context.Context, bytes int64) error {
	le.pace.admit(ctx, bytes)
	err := le.disk.makeRoom(bytes)
	if errors.Is(err, errNoRoom) {
		le.log.Error("all work waits for disk space", "folder", le.dir, "cause", err)
	}
	for errors.Is(err, errNoRoom) && sleep(ctx, 100*time.Millisecond) == nil {
		err = le.disk.makeRoom(bytes)
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// watchDisk notices disk space that comes and goes, and syncs the high-water mark.
func (le *LocalEngine) watchDisk(ctx context.Context) {
	for sleep(ctx, time.Second) == nil {
		le.disk.tables.Store(le.tableBytes())
		if err := le.disk.restock(); err != nil {
			le.log.Error("cannot set disk space aside", "error", err)
		}
		if err := le.highWater.sync(); err != nil {
			le.fail(err)
		}
	}
}

func (le *LocalEngine) tableBytes() (sum int64) {
	for _, level := range le.db.Levels() {
		sum += level.Size
	}
	return sum
}
