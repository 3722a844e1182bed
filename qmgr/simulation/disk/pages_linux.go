package disk

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A real disk may have taken any of a write's pages when the power fails. The kernel cannot be made to write
// single pages, so some are read before the cut, and put back after it.

const pageBytes = 4096

// pages has some of the contents of files, by path and offset.
type pages map[string]map[int64][]byte

// samplePages reads half of the pages under a folder, but for holes.
func samplePages(dir string, random *rand.Rand) (pages, error) {
	sample := pages{}
	return sample, filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		sample[path], err = sampleFile(file, random)
		return errors.Join(err, file.Close())
	})
}

func sampleFile(file *os.File, random *rand.Rand) (map[int64][]byte, error) {
	// Reading ahead would fill the holes in the page cache, where they would pass for data.
	if err := unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_RANDOM); err != nil {
		return nil, err
	}
	sample := map[int64][]byte{}
	for at := int64(0); ; at += pageBytes {
		var err error
		if at, err = file.Seek(at, unix.SEEK_DATA); errors.Is(err, unix.ENXIO) {
			return sample, nil
		} else if err != nil {
			return nil, err
		}
		if random.IntN(2) == 0 {
			if sample[at], err = readPage(file, at); err != nil {
				return nil, err
			}
		}
	}
}

// readPage returns less than a page at the end of the file.
func readPage(file *os.File, at int64) ([]byte, error) {
	page := make([]byte, pageBytes)
	n, err := file.ReadAt(page, at)
	if err == io.EOF {
		err = nil
	}
	return page[:n], err
}

// restore writes and syncs the pages that have been lost. It makes no file longer.
func (p pages) restore() error {
	for path, sample := range p {
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(restoreFile(file, sample), file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func restoreFile(file *os.File, sample map[int64][]byte) error {
	for at, page := range sample {
		left, err := readPage(file, at)
		if page = page[:min(len(page), len(left))]; err == nil && !bytes.HasPrefix(left, page) {
			_, err = file.WriteAt(page, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
