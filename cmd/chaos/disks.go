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

// makeDisks gives every instance a disk of its own whose power can be cut, or else gives none. None has started yet.
func (c *cluster) makeDisks() (err error) {
	for _, i := range c.instances() {
		if i.disk, err = disk.New(filepath.Join(i.scratch, i.String()+".ext4")); err != nil {
			return errors.Join(err, c.closeDisks())
		}
		folder := filepath.Join(i.disk.Dir(), i.name)
		if err := errors.Join(os.Mkdir(folder, 0o700), os.Symlink(folder, i.folder.Dir())); err != nil {
			return errors.Join(err, c.closeDisks())
		}
	}
	return nil
}

// closeDisks ends the instances that have one, and leaves the images.
func (c *cluster) closeDisks() (err error) {
	for _, i := range c.instances() {
		if i.disk != nil {
			i.kill()
			err = errors.Join(err, os.Remove(i.folder.Dir()), i.disk.Close())
			i.disk = nil
		}
	}
	return err
}

// cutPower follows a kill, which is all that an instance with no disk of its own suffers.
func (i *instance) cutPower(loss disk.Loss, seed uint64) error {
	if i.disk == nil {
		return nil
	}
	return i.disk.Cut(loss, seed)
}

// segments returns the paths of the segments of the instance's log, oldest first.
func (i *instance) segments() []string {
	paths, _ := filepath.Glob(filepath.Join(i.folder.Dir(), "store", "log", "*.log")) // the pattern is sound
	return paths
}

// A segmentWatch shows whether a run was heavy enough to bring checkpoints. After one, the store renames the segments that it will use again.
type segmentWatch struct{ reused int }

func (w *segmentWatch) watch(ctx context.Context, instances []*instance) {
	type file struct {
		owner *instance
		inode uint64
		born  unix.StatxTimestamp
	}
	var paths map[file]string
	for sleep(ctx, 100*time.Millisecond) {
		before := paths
		paths = map[file]string{}
		for _, i := range instances {
			for _, path := range i.segments() {
				var stat unix.Statx_t
				if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil {
					continue // it has just gone
				}
				f := file{i, stat.Ino, stat.Btime}
				paths[f] = path
				if old, known := before[f]; known && old != path {
					w.reused++
				}
			}
		}
	}
}
