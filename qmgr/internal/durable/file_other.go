//go:build !linux

package durable

import "os"

// Allocate makes a file at least so long, with the disk space to match. What it holds stays.
func Allocate(file *os.File, size int64) error { return fillWithZeros(file, size) }

// SyncData syncs a file's bytes and length. On macOS, Go does that with F_FULLFSYNC.
func SyncData(file *os.File) error { return file.Sync() }
