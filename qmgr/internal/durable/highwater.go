package durable

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
)

// HighWaterFile is the name of a folder's mark.
const HighWaterFile = "HIGHWATER"

// HighWater is the number of the last write that was synced to the other files of a folder. A log that
// has lost its end looks like one that a crash cut short, and only this tells them apart. Its owner
// sets it after that sync, so it is never ahead of the disk. A kill leaves it as it was last set,
// and a power cut as it was last synced.
type HighWater struct {
	file     *os.File
	unsynced atomic.Bool
	// syncing keeps a second caller of Sync from returning before the first has finished.
	syncing sync.Mutex
}

// OpenHighWater opens or makes a folder's mark, sets it, and syncs it and the folder.
func OpenHighWater(dir string, number uint64) (*HighWater, error) {
	file, err := os.OpenFile(filepath.Join(dir, HighWaterFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	h := &HighWater{file: file}
	if err := errors.Join(h.Set(number), h.Sync(), SyncPath(dir)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return h, nil
}

// Set writes the mark.
func (h *HighWater) Set(number uint64) error {
	_, err := h.file.WriteAt(AppendSealed(nil, []byte(HighWaterFile), binary.BigEndian.AppendUint64(nil, number)), 0)
	h.unsynced.Store(true)
	return err
}

// Sync does nothing unless the mark has been set since the last time.
func (h *HighWater) Sync() error {
	h.syncing.Lock()
	defer h.syncing.Unlock()
	if !h.unsynced.Swap(false) {
		return nil
	}
	return SyncData(h.file)
}

// Close syncs the mark and closes it.
func (h *HighWater) Close() error { return errors.Join(h.Sync(), h.file.Close()) }

// ReadHighWater returns a folder's mark. It is made before the other files, so it is required once there are any.
func ReadHighWater(dir string, required bool) (uint64, error) {
	path := filepath.Join(dir, HighWaterFile)
	sealed, err := os.ReadFile(path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case err != nil && !missing:
		return 0, err
	case len(sealed) == 0 && !required:
		return 0, nil
	case missing:
		return 0, Damaged(path, "is missing")
	}
	value, ok := Unseal([]byte(HighWaterFile), sealed)
	if !ok || len(value) != 8 {
		return 0, Damaged(path, "fails its checksum")
	}
	return binary.BigEndian.Uint64(value), nil
}
