package intake

import (
	"errors"
	"os"
	"sync"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// syncSlots is how many slots are taken between two syncs of the file. Nothing in it need be safe. But the
// kernel would in the end write it all at once, and every commit would wait a second behind that.
const syncSlots = 4 << 20 / chunkBytes

// shrinkBytes is how much of the file's space is freed at a time. To free it all at once would hold commits up likewise.
const shrinkBytes = 8 << 20

// spool is the one file of all the chunks that did not fit in memory. It has no name, so a crash leaves
// nothing behind. It is closed when its last slot is given back, and its disk space then returns.
type spool struct {
	dir   string
	spare func() int64

	// taking is held through a sync too, so that what waits to be written does not grow with the number of clients.
	taking sync.Mutex

	mu    sync.Mutex
	file  *os.File
	bytes int64 // of all slots
	free  []*slot
	taken int
}

// slot is the place of one chunk in the file.
type slot struct {
	file   *os.File
	offset int64
}

func (s *spool) take() (*slot, error) {
	s.taking.Lock()
	defer s.taking.Unlock()
	s.mu.Lock()
	taken, err := s.findSlot()
	s.taken++
	isDue := s.taken%syncSlots == 0
	s.mu.Unlock()
	if err != nil || !isDue {
		return taken, err
	}
	if err := durable.SyncData(taken.file); err != nil {
		s.give(taken)
		return nil, refusal(err)
	}
	return taken, nil
}

// findSlot returns a slot that is free, or a new one. The caller holds s.mu.
func (s *spool) findSlot() (*slot, error) {
	if last := len(s.free) - 1; last >= 0 {
		reused := s.free[last]
		s.free = s.free[:last]
		return reused, nil
	}
	// Each message needs its space again in the store, so the file may only be as large as what it leaves.
	if s.bytes+chunkBytes > s.spare() {
		return nil, reason.NoSpace.Refuse("the put was", "messages that are still arriving have filled their memory, and the disk has no room for more; free some space")
	}
	if s.file == nil {
		file, err := os.CreateTemp(s.dir, "arriving-")
		if err != nil {
			return nil, refusal(err)
		}
		if err := os.Remove(file.Name()); err != nil {
			return nil, refusal(errors.Join(err, file.Close()))
		}
		s.file = file
	}
	s.bytes += chunkBytes
	return &slot{s.file, s.bytes - chunkBytes}, nil
}

func (s *spool) give(used *slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free = append(s.free, used)
	if int64(len(s.free))*chunkBytes == s.bytes {
		// Freeing a large file's space takes long, and nothing in it is wanted.
		file, size := s.file, s.bytes
		s.file, s.bytes, s.free = nil, 0, nil
		s.mu.Unlock()
		discard(file, size)
		s.mu.Lock()
	}
}

// discard closes a file that has no name. If it cannot be shrunk first, the close frees what is left.
func discard(file *os.File, size int64) {
	for size > shrinkBytes {
		size -= shrinkBytes
		if file.Truncate(size) != nil || durable.SyncData(file) != nil {
			break
		}
	}
	_ = file.Close()
}

func (s *slot) write(data []byte, at int) error {
	_, err := s.file.WriteAt(data, s.offset+int64(at))
	return refusal(err)
}

func (s *slot) read(into []byte) error {
	_, err := s.file.ReadAt(into, s.offset)
	return refusal(err)
}

func refusal(err error) error {
	if err == nil {
		return nil
	}
	return reason.ResourceProblem.Refuse("the put was", "the file of messages that are still arriving failed: %v", err)
}
