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

// claimBlocks marks part of a file as written, and changes no byte of it, so it is safe while Badger appends there.
// Blocks from fallocate would not do: the first write to each still has to be recorded. A failure costs only speed.
func claimBlocks(path string, from int64, bytes int) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	from -= from % int64(os.Getpagesize())
	pages, err := unix.Mmap(int(file.Fd()), from, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return
	}
	// Past the file's end, or on a full disk, this returns an error where touching the page would raise SIGBUS.
	_ = unix.Madvise(pages, unix.MADV_POPULATE_WRITE)
	_ = unix.Munmap(pages)
}
