package store

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Disk is the store's use of its file system, in bytes.
type Disk struct {
	// Used is what the store's files take. Free and Size are the file system's.
	Used, Free, Size int64
	// Reserve is the free space below which puts are refused.
	Reserve int64
}

// Disk is part of Engine.
func (le *LocalEngine) Disk() (Disk, error) {
	var fs unix.Statfs_t
	files, err := os.ReadDir(le.dir)
	if err == nil {
		err = unix.Statfs(le.dir, &fs)
	}
	if err != nil {
		return Disk{}, fmt.Errorf("measure the store in %s: %w", le.dir, err)
	}
	disk := Disk{Free: int64(fs.Bavail) * int64(fs.Bsize), Size: int64(fs.Blocks) * int64(fs.Bsize)}
	disk.Reserve = ReserveBytes + le.disk.tables.Load()
	for _, file := range files {
		// By blocks, since Badger's logs are sparse. A compaction may have removed the file by now.
		if stat := (unix.Stat_t{}); unix.Stat(filepath.Join(le.dir, file.Name()), &stat) == nil {
			disk.Used += stat.Blocks * 512
			if file.Name() == ballastFile {
				disk.Reserve -= stat.Blocks * 512
			}
		}
	}
	return disk, nil
}
