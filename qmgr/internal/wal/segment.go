package wal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// SegmentBytes is the length from which a segment takes no further entry. Its last one may overshoot.
const SegmentBytes = 8 << 20

// segmentName has a segment's number and its tag. It sorts by number.
const (
	segmentNumber = "%012d"
	segmentName   = segmentNumber + "-%016x.log"
)

// segment is one file of the log.
type segment struct {
	number uint64
	// tag begins each of its entries. It is drawn at random, and again when the file is used again, so
	// that neither what the file held before nor a user's message can pass for an entry.
	tag  uint64
	path string
	// file is nil while it is closed.
	file *os.File
	size int64
	// written is how far its blocks are known to have been written, with entries, zeros or what it held before.
	written int64
	// last is the index of its last entry, or zero. Starts has where its entries begin, and end where the last one ends.
	last   uint64
	starts []uint32
	end    int64
}

// newSegment names a segment, and makes no file.
func newSegment(dir string, number uint64) *segment {
	var random [tagBytes]byte
	_, _ = rand.Read(random[:]) // it never fails
	tag := byteOrder.Uint64(random[:])
	return &segment{number: number, tag: tag, path: filepath.Join(dir, fmt.Sprintf(segmentName, number, tag))}
}

// openSegments opens all that a folder has, oldest first.
func openSegments(dir string, flag int) (segments []*segment, err error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		s := &segment{path: filepath.Join(dir, file.Name())}
		if _, err := fmt.Sscanf(file.Name(), segmentName, &s.number, &s.tag); err != nil || file.Name() != fmt.Sprintf(segmentName, s.number, s.tag) {
			continue
		}
		if err := s.open(flag); err != nil {
			return nil, errors.Join(err, closeAll(segments))
		}
		segments = append(segments, s)
	}
	return segments, nil
}

func (s *segment) open(flag int) (err error) {
	if s.file, err = os.OpenFile(s.path, flag, 0o600); err != nil {
		return err
	}
	if s.size, err = s.file.Seek(0, io.SeekEnd); err != nil {
		return errors.Join(err, s.file.Close())
	}
	return nil
}

// allocate gives the file all its space, so that an append neither fails for lack of it nor changes the file's length.
func (s *segment) allocate() error {
	s.size = max(s.size, SegmentBytes)
	return errors.Join(durable.Allocate(s.file, SegmentBytes), s.file.Sync())
}

func (s *segment) close() error {
	if s.file == nil {
		return nil
	}
	file := s.file
	s.file = nil
	return file.Close()
}

func (s *segment) remove() error { return errors.Join(s.close(), os.Remove(s.path)) }

func closeAll(segments []*segment) (err error) {
	for _, s := range segments {
		err = errors.Join(err, s.close())
	}
	return err
}

// read fills data from an offset, or as much of it as the file has. A sector that cannot be read is damage.
func (s *segment) read(data []byte, offset int64) ([]byte, error) {
	n, err := s.file.ReadAt(data, offset)
	switch {
	case errors.Is(err, os.ErrClosed), errors.Is(err, os.ErrInvalid):
		return nil, err
	case err != nil && err != io.EOF:
		return data[:n], fmt.Errorf("%w: %w", durable.ErrDamaged, err)
	}
	return data[:n], nil
}

func (s *segment) badChecksum(offset int64) error {
	return durable.Damaged(s.path, "is cut short or fails its checksum at byte %d", offset)
}
