package space

import (
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// Disk measures the store's files and their file system. Its Reserve is the part of the reserve that the ballast does not hold.
func (g *Guard) Disk() (store.Disk, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(g.dir, &stat); err != nil {
		return store.Disk{}, fmt.Errorf("measure the store in %s: %w", g.dir, err)
	}
	disk := store.Disk{Free: int64(stat.Bavail) * int64(stat.Bsize), Size: int64(stat.Blocks) * int64(stat.Bsize), Reserve: store.ReserveBytes}
	err := fs.WalkDir(os.DirFS(g.dir), ".", func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		// By blocks, since Badger's logs are sparse. A compaction may have removed the file by now.
		if info, err := file.Info(); err == nil {
			disk.Used += durable.UsedBytes(info)
			if path == BallastFile {
				disk.Reserve -= durable.UsedBytes(info)
			}
		}
		return nil
	})
	if err != nil {
		return store.Disk{}, fmt.Errorf("measure the store in %s: %w", g.dir, err)
	}
	return disk, nil
}
