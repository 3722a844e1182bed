package store

import (
	"context"
	"errors"
	"time"

	"github.com/dgraph-io/badger/v4"
	"golang.org/x/sys/unix"
)

// ReserveBytes is the disk space that puts leave free. Badger dies of a full
// disk, and gets, compaction and restarts all need to write.
const ReserveBytes = 128 << 20

// Deleted bodies are reclaimed when they come to busyGarbage, or to idleGarbage once deletions have stopped.
const (
	busyGarbage = 192 << 20
	idleGarbage = 32 << 20
)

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

// keepHouse notices freed disk space, and frees what it can.
func (s *Store) keepHouse(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for before := int64(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		s.repack(time.Second)
		garbage := s.garbage.Load()
		if s.Err() == nil && (garbage >= busyGarbage || garbage >= idleGarbage && garbage == before) {
			s.garbage.Add(-garbage)
			if err := s.reclaim(ctx); err != nil {
				s.log.Error("cannot reclaim disk space", "error", err)
			}
		}
		before = garbage
		s.measureSpace()
	}
}

// reclaim gives back the space of deleted bodies. Badger collects its value log
// only when asked, and only what a compaction has seen deleted; with few keys its
// memtable never fills, so there is none. Dropping a prefix is the one call that
// forces a flush and a compaction. It fails other writes, so commits wait meanwhile.
func (s *Store) reclaim(ctx context.Context) error {
	key := []byte{flushPrefix}
	s.writing.Lock()
	err := s.transact([]write{{key, key}}, s.savedID)
	if err == nil {
		err = s.db.DropPrefix(key)
	}
	s.writing.Unlock()
	for err == nil && ctx.Err() == nil {
		err = s.db.RunValueLogGC(0.5)
	}
	if errors.Is(err, badger.ErrNoRewrite) {
		return nil
	}
	return err
}
