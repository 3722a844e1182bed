package store

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
)

const highWaterFile = "HIGHWATER"

// highWater is the version of the last commit, kept outside Badger. A write-ahead
// log that has lost its end looks like one that a crash cut short, and only this
// tells them apart. It is written after a commit's sync and before its
// confirmation, so it is never ahead of the disk and a kill leaves it exact. It
// is synced by the housekeeper, so a power cut can leave it a second behind.
type highWater struct {
	file     *os.File
	unsynced atomic.Bool
}

func openHighWater(dir string, version uint64) (*highWater, error) {
	file, err := os.OpenFile(filepath.Join(dir, highWaterFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	h := &highWater{file: file}
	if err := errors.Join(h.set(version), h.sync(), syncPath(dir)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return h, nil
}

func (h *highWater) set(version uint64) error {
	_, err := h.file.WriteAt(seal([]byte(highWaterFile), binary.BigEndian.AppendUint64(nil, version)), 0)
	h.unsynced.Store(true)
	return err
}

func (h *highWater) sync() error {
	if !h.unsynced.Swap(false) {
		return nil
	}
	return h.file.Sync()
}

func (h *highWater) close() error { return errors.Join(h.sync(), h.file.Close()) }

// readHighWater returns the mark. It is made before Badger's files, so only a store that has none may lack it.
func readHighWater(dir string, required bool) (uint64, error) {
	path := filepath.Join(dir, highWaterFile)
	sealed, err := os.ReadFile(path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case err != nil && !missing:
		return 0, err
	case len(sealed) == 0 && !required:
		return 0, nil
	case missing:
		return 0, damaged(path, "is missing")
	}
	value, err := unseal([]byte(highWaterFile), sealed)
	if err != nil || len(value) != 8 {
		return 0, damaged(path, "fails its checksum")
	}
	return binary.BigEndian.Uint64(value), nil
}
