package store

import (
	"context"
	"time"

	"golang.org/x/sys/unix"
)

// ReserveBytes is the disk space that puts leave free. Badger dies of a full
// disk, and gets, compaction and restarts all need to write.
const ReserveBytes = 128 << 20

// collectEvery is how many one-second ticks pass between collections of the value log.
const collectEvery = 10

// HasSpace reports whether a new message of that size leaves the reserve free.
func (s *Store) HasSpace(size int) bool {
	return s.free.Load()-int64(s.pending.bytes+size) >= ReserveBytes
}

func (s *Store) measureSpace() {
	var fs unix.Statfs_t
	if err := unix.Statfs(s.dir, &fs); err != nil {
		s.log.Error("cannot measure free disk space", "error", err)
		return
	}
	s.free.Store(int64(fs.Bavail * uint64(fs.Bsize)))
}

// keepHouse notices freed disk space and collects the value log, which Badger never does by itself.
func (s *Store) keepHouse(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for tick := 1; ; tick++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		s.measureSpace()
		for tick%collectEvery == 0 && ctx.Err() == nil {
			if s.db.RunValueLogGC(0.7) != nil {
				break
			}
		}
	}
}
