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

// Disk measures it. It needs no lock.
func (s *Store) Disk() (Disk, error) {
	var fs unix.Statfs_t
	files, err := os.ReadDir(s.dir)
	if err == nil {
		err = unix.Statfs(s.dir, &fs)
	}
	if err != nil {
		return Disk{}, fmt.Errorf("measure the store in %s: %w", s.dir, err)
	}
	disk := Disk{Free: int64(fs.Bavail) * int64(fs.Bsize), Size: int64(fs.Blocks) * int64(fs.Bsize)}
	disk.Reserve = ReserveBytes + s.disk.tables.Load()
	for _, file := range files {
		// By blocks, since Badger's logs are sparse. A compaction may have removed the file by now.
		if stat := (unix.Stat_t{}); unix.Stat(filepath.Join(s.dir, file.Name()), &stat) == nil {
			if disk.Used += stat.Blocks * 512; file.Name() == ballastFile {
				disk.Reserve -= stat.Blocks * 512
			}
		}
	}
	return disk, nil
}
