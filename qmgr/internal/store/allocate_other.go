//go:build !linux

package store

import "os"

// allocate makes a file take up so much of the disk.
func allocate(file *os.File, size int64) error {
	_, err := file.Write(make([]byte, size))
	return err
}
