package durable

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Allocate makes a file at least so long, with the disk space to match. What it holds stays.
func Allocate(file *os.File, size int64) error {
	err := unix.Fallocate(int(file.Fd()), 0, 0, size)
	if errors.Is(err, unix.EOPNOTSUPP) {
		return fillWithZeros(file, size)
	}
	return named("allocate", file, err)
}

// SyncData syncs a file's bytes and length, but not its times.
func SyncData(file *os.File) error { return named("sync", file, unix.Fdatasync(int(file.Fd()))) }

func named(action string, file *os.File, err error) error {
	if err == nil {
		return nil
	}
	return &os.PathError{Op: action, Path: file.Name(), Err: err}
}
