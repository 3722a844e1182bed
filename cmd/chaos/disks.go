//go:build linux

package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/siding-mq/siding/qmgr/simulation/disk"
)

// makeDisks gives every member a disk of its own whose power can be cut, or else gives none. No member has started yet.
func (c *cluster) makeDisks() (err error) {
	for _, m := range c.members {
		if m.disk, err = disk.New(m.folder.Dir() + ".ext4"); err != nil {
			return errors.Join(err, c.closeDisks())
		}
		folder := filepath.Join(m.disk.Dir(), m.name)
		if err := errors.Join(os.Mkdir(folder, 0o700), os.Symlink(folder, m.folder.Dir())); err != nil {
			return errors.Join(err, c.closeDisks())
		}
	}
	return nil
}

// closeDisks ends the members that have one, and leaves the images.
func (c *cluster) closeDisks() (err error) {
	for _, m := range c.members {
		if m.disk != nil {
			m.kill()
			err = errors.Join(err, os.Remove(m.folder.Dir()), m.disk.Close())
			m.disk = nil
		}
	}
	return err
}

// segments returns the paths of the segments of the member's log, oldest first.
func (m *member) segments() []string {
	paths, _ := filepath.Glob(filepath.Join(m.folder.Dir(), "store", "log", "*.log")) // the pattern is sound
	return paths
}

// A segmentWatch shows whether a run was heavy enough to bring checkpoints. After one, the store renames the segments that it will use again.
type segmentWatch struct{ reused int }

func (w *segmentWatch) watch(ctx context.Context, members []*member) {
	type file struct {
		member *member
		inode  uint64
		born   unix.StatxTimestamp
	}
	var paths map[file]string
	for sleep(ctx, 100*time.Millisecond) {
		before := paths
		paths = map[file]string{}
		for _, m := range members {
			for _, path := range m.segments() {
				var stat unix.Statx_t
				if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil {
					continue // it has just gone
				}
				f := file{m, stat.Ino, stat.Btime}
				paths[f] = path
				if old, known := before[f]; known && old != path {
					w.reused++
				}
			}
		}
	}
}
