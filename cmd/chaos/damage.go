//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// These lines go into an instance's log. Between them it may report damage.
const (
	damagedMark = "chaos has damaged"
	wipedMark   = "chaos has wiped the disk"
)

// damageReach bounds how far into a file damage falls.
const damageReach = 8 << 20

func (i *instance) mark(line string) error {
	log, err := i.openLog()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(log, line)
	return errors.Join(err, log.Close())
}

// wipe leaves a stopped instance as a new disk would, and no power cut can undo that.
func (m *member) wipe(i *instance) error {
	if m.suspect == i {
		m.suspect = nil
	}
	folder, err := os.Open(i.folder.Dir())
	if err != nil {
		return err
	}
	names, err := folder.Readdirnames(0)
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(filepath.Join(i.folder.Dir(), name)))
	}
	if i.disk != nil {
		err = errors.Join(err, unix.Syncfs(int(folder.Fd())))
	}
	return errors.Join(err, folder.Close(), i.mark(wipedMark))
}

// A spoiler damages a file at an offset.
type spoiler func(file *os.File, offset int64) error

func flipBit(file *os.File, offset int64) error {
	var b [1]byte
	if _, err := file.ReadAt(b[:], offset); err != nil {
		return err
	}
	b[0] ^= 1 << (offset % 8)
	_, err := file.WriteAt(b[:], offset)
	return err
}

// damage spoils one file of an instance's store, or of the snapshot that it is being given.
// It takes each sort of file as often as any other, and passes over the zeros that end one.
func (m *member) damage(i *instance, spoil spoiler, random *rand.Rand) (isDone bool, err error) {
	sorts := []string{"log/*.log", "log/HIGHWATER", "*.sst", "*.vlog", "*.mem", "MANIFEST", "HIGHWATER", "FORMAT", "INSTANCE", "DISCARD", "KEYREGISTRY"}
	for _, n := range random.Perm(len(sorts)) {
		var paths []string
		for _, store := range []string{"store", "store.refill"} {
			found, _ := filepath.Glob(filepath.Join(i.folder.Dir(), store, sorts[n])) // the pattern is sound
			paths = append(paths, found...)
		}
		for _, n := range random.Perm(len(paths)) {
			// One that runs may have just deleted the file, or cut it.
			if isDone, err = i.damageFile(paths[n], spoil, random); errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) {
				continue
			} else if isDone || err != nil {
				m.suspect = i
				return isDone, err
			}
		}
	}
	return false, nil
}

func (i *instance) damageFile(path string, spoil spoiler, random *rand.Rand) (isDone bool, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	content, err := io.ReadAll(io.LimitReader(file, damageReach))
	used := int64(len(bytes.TrimRight(content, "\x00")))
	if err != nil || used == 0 {
		return false, err
	}
	offset := random.Int64N(used)
	if err := i.mark(fmt.Sprintf("%s %s at byte %d of %d", damagedMark, path, offset, used)); err != nil {
		return false, err
	}
	return true, errors.Join(spoil(file, offset), file.Sync())
}
