// Package durable has what every file that must outlast a power cut needs: syncs, space
// that is allocated ahead, checksums, and a mark that tells damage from a torn end.
//
// On macOS an ordinary sync stops at the drive's cache. Every sync here is F_FULLFSYNC there.
package durable

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrDamaged marks stored bytes that are not what was written.
var ErrDamaged = errors.New("the store is damaged")

// Damaged returns an ErrDamaged that says what is wrong with a file.
func Damaged(path, format string, args ...any) error {
	return fmt.Errorf("%w: %s %s", ErrDamaged, path, fmt.Sprintf(format, args...))
}

// SyncPath syncs a file, or a folder's list of names.
func SyncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// MakeFolder makes a folder for its owner alone, and any above it that are missing, so that a power cut cannot undo that.
func MakeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(dir, 0o700) // which says what is wrong, if it is no folder
	}
	parent := filepath.Dir(dir)
	if err := MakeFolder(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return SyncPath(parent)
}

// Move renames a file or folder, and returns once a power cut cannot undo that.
func Move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncPath(filepath.Dir(to))
}

// Replace gives a file new content. A crash leaves the old content or the new.
func Replace(path string, content []byte) error {
	draft := path + ".new"
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	if err := SyncPath(draft); err != nil {
		return err
	}
	return Move(draft, path)
}

// UsedBytes is the disk space that a file takes, which for a sparse one is less than its size.
func UsedBytes(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }

// fillWithZeros makes a file so long by writing to it.
func fillWithZeros(file *os.File, size int64) error {
	info, err := file.Stat()
	if err == nil && info.Size() < size {
		_, err = file.WriteAt(make([]byte, size-info.Size()), info.Size())
	}
	return err
}
