package main

import (
	"bytes"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const sectorBytes = 512

// diskWritten flushes the file system that holds a folder, and gives the bytes that its device has taken from anyone.
// It is zero for a file system that has no block device of its own.
func diskWritten(folder string) (int, error) {
	dir, err := os.Open(folder)
	if err != nil {
		return 0, err
	}
	defer func() { _ = dir.Close() }()
	var info unix.Stat_t
	if err := unix.Fstat(int(dir.Fd()), &info); err != nil {
		return 0, err
	}
	if err := unix.Syncfs(int(dir.Fd())); err != nil {
		return 0, err
	}
	const sectorsWrittenAt = 6
	counts, _ := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/stat", unix.Major(info.Dev), unix.Minor(info.Dev)))
	if fields := bytes.Fields(counts); len(fields) > sectorsWrittenAt {
		return number(fields[sectorsWrittenAt]) * sectorBytes, nil
	}
	return 0, nil
}
