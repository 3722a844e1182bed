package wal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// Read returns a part of an entry that has not been dropped, in a new slice.
func (l *Log) Read(span Span) ([]byte, error) {
	l.mu.Lock()
	s, err := findSegment(l.segments, span)
	l.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return s.readPart(span)
}

func findSegment(segments []*segment, span Span) (*segment, error) {
	i, found := slices.BinarySearchFunc(segments, span.segment, func(s *segment, number uint64) int { return cmp.Compare(s.number, number) })
	if !found {
		return nil, fmt.Errorf("segment %d of the log has been dropped", span.segment)
	}
	return segments[i], nil
}

func (s *segment) readPart(span Span) ([]byte, error) {
	data, err := s.read(make([]byte, span.size), span.offset)
	if err != nil {
		return nil, err
	}
	if part, ok := span.within(data, span.offset); ok {
		return part, nil
	}
	return nil, s.badChecksum(span.offset)
}

// windowBytes is how much a Reader reads at once for a small part, since the next are likely to follow it.
const windowBytes = 256 << 10

// Reader reads the entries that a log had when the reader was made, whatever becomes of the log. It is for one goroutine.
type Reader struct {
	segments []*segment
	// log is nil for a log that is not open.
	log *Log

	// window has bytes of one segment, from an offset.
	window   []byte
	windowOf *segment
	windowAt int64
}

// NewReader returns a reader, which keeps the disk space of those entries until it is closed.
func (l *Log) NewReader() (*Reader, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := &Reader{log: l}
	for _, s := range l.segments {
		own := &segment{number: s.number, path: s.path}
		if err := own.open(os.O_RDONLY); err != nil {
			return nil, errors.Join(err, closeAll(r.segments))
		}
		r.segments = append(r.segments, own)
	}
	l.readers++
	return r, nil
}

// Read returns a part in a new slice.
func (r *Reader) Read(span Span) ([]byte, error) {
	s, err := findSegment(r.segments, span)
	if err != nil {
		return nil, err
	}
	return s.readPart(span)
}

// Borrow is Read for many parts in the order of the log. The bytes are good until the next call.
func (r *Reader) Borrow(span Span) ([]byte, error) {
	s, err := findSegment(r.segments, span)
	if err != nil {
		return nil, err
	}
	if part, ok := span.within(r.window, r.windowAt); ok && s == r.windowOf {
		return part, nil
	}
	size := max(windowBytes, span.Size())
	r.windowOf, r.windowAt = s, span.offset
	if r.window, err = s.read(slices.Grow(r.window[:0], size)[:size], span.offset); err != nil {
		return nil, err
	}
	if part, ok := span.within(r.window, r.windowAt); ok {
		return part, nil
	}
	return nil, s.badChecksum(span.offset)
}

// Close lets go of the entries.
func (r *Reader) Close() {
	_ = closeAll(r.segments) // they were only read
	if r.log != nil {
		r.log.mu.Lock()
		defer r.log.mu.Unlock()
		r.log.readers--
	}
}

// Examine is Open for a log that may be damaged. It changes nothing, reports each damaged place and goes on
// past it. It visits every entry whose head is sound: a part that is not gives an error when it is read.
func Examine(dir string, known Known, visit func(Entry) error, report func(damage error)) (*Reader, error) {
	tolerate := func(err error) error {
		if !errors.Is(err, durable.ErrDamaged) {
			return err
		}
		report(err)
		return nil
	}
	confirmed, err := readMark(dir)
	if err := tolerate(err); err != nil {
		return nil, err
	}
	markIsLost := err != nil
	segments, err := openSegments(dir, os.O_RDONLY)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if markIsLost {
		confirmed = lastButOne(segments)
	}
	found := scan{
		dir: dir, segments: segments, next: known.Saved + 1, confirmed: max(confirmed, known.Synced),
		visit: func(e Entry) error { return tolerate(visit(e)) }, damaged: tolerate,
	}
	if err := found.run(); err != nil {
		return nil, errors.Join(err, closeAll(segments))
	}
	return &Reader{segments: segments}, nil
}

// lastButOne stands in for a mark that is lost: of the entries that can be found, only the last may be torn.
func lastButOne(segments []*segment) (index uint64) {
	headers := scan{segments: segments, next: 1<<64 - 1, damaged: func(error) error { return nil }}
	_ = headers.run() // the scan that follows meets the same faults, and reports them
	for _, s := range segments {
		index = max(index, s.last)
	}
	return max(index, 1) - 1
}
