package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// cacheByPage reads part of a file into the page cache, in single pages.
// It is advice, and a failure costs only speed.
func cacheByPage(path string, from, to int64) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	// The kernel cuts each request to the device's read-ahead, which by default is this.
	const step = 128 << 10
	for at := from; at < to; at += step {
		_ = unix.Fadvise(int(file.Fd()), at, step, unix.FADV_WILLNEED)
	}
}
