package wal

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// scan is one pass over the entries of a log that is not being written.
type scan struct {
	dir      string
	segments []*segment
	// next is the index that is due. Entries before it are passed over.
	next uint64
	// confirmed is the high-water mark. What is wrong at or below it is damage, and above it a torn end.
	confirmed uint64
	visit     func(Entry) error
	// damaged is told of damage, and returns an error to end the scan or nil to go on past it.
	damaged func(error) error

	// The last entry that was taken ends at offset end of segments[tail].
	tail int
	end  int64

	spans []Span
}

// errTorn ends a scan at an entry that a crash cut short.
var errTorn = errors.New("the log ends in a torn entry")

func (s *scan) run() error {
	var buffer []byte
	for i, seg := range s.segments {
		buffer = slices.Grow(buffer[:0], int(seg.size))
		data, err := seg.read(buffer[:seg.size], 0)
		if errors.Is(err, durable.ErrDamaged) {
			err = s.damaged(err)
		}
		if err == nil {
			err = s.entriesOf(i, data)
		}
		if errors.Is(err, errTorn) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if s.next <= s.confirmed {
		return s.damaged(s.missing(s.confirmed, len(s.segments)-1))
	}
	return nil
}

// entriesOf finds a segment's entries by their tag, so that it also finds those that lie behind damage.
func (s *scan) entriesOf(i int, data []byte) error {
	tag := byteOrder.AppendUint64(nil, s.segments[i].tag)
	for at := int64(0); at < int64(len(data)); {
		skipped := bytes.Index(data[at:], tag)
		if skipped < 0 {
			break
		}
		at += int64(skipped)
		h := cutHeader(data[at:])
		if h == nil {
			at++
			continue
		}
		start := at
		s.spans, at = h.appendSpans(s.spans[:0], s.segments[i].number, at)
		if h.index() >= s.next {
			if err := s.take(i, h.index(), data); err != nil {
				return err
			}
		}
		s.segments[i].noteEntry(h.index(), start, at)
		s.tail, s.end = i, at
	}
	return nil
}

// take checks the entry whose spans are in hand, and visits it.
func (s *scan) take(i int, index uint64, data []byte) error {
	if index > s.next && s.next <= s.confirmed {
		if err := s.damaged(s.missing(min(index-1, s.confirmed), i)); err != nil {
			return err
		}
		s.next = min(index, s.confirmed+1)
	}
	if index > s.next {
		return errTorn
	}
	for _, span := range s.spans {
		if _, ok := span.within(data, 0); ok {
			continue
		}
		if index > s.confirmed {
			return errTorn
		}
		if err := s.damaged(s.segments[i].badChecksum(span.offset)); err != nil {
			return err
		}
	}
	s.next = index + 1
	if head, ok := s.spans[0].within(data, 0); ok {
		return s.visit(Entry{index, head, s.spans[1:]})
	}
	return nil
}

// missing reports that the entries from next to last were not found between the last one taken and the end of segments[i].
func (s *scan) missing(last uint64, i int) error {
	what := fmt.Sprintf("commits %d to %d were confirmed and cannot be read", s.next, last)
	if i < 0 {
		return durable.Damaged(filepath.Join(s.dir, "*.log"), "is missing: %s", what)
	}
	if number, ok := s.absentSegment(); ok {
		return durable.Damaged(filepath.Join(s.dir, fmt.Sprintf(segmentNumber+"-*.log", number)), "is missing: %s", what)
	}
	var suspects []string
	for _, seg := range s.segments[s.tail : i+1] {
		suspects = append(suspects, seg.path)
	}
	return durable.Damaged(strings.Join(suspects, " or "), "is cut short or fails a checksum, or a neighbour is missing: %s", what)
}

// absentSegment returns the number that would follow the last entry's segment, if that one is full and the folder has no such successor.
func (s *scan) absentSegment() (number uint64, ok bool) {
	number = s.segments[s.tail].number + 1
	hasSuccessor := s.tail+1 < len(s.segments) && s.segments[s.tail+1].number == number
	return number, s.end >= SegmentBytes && !hasSuccessor
}

// readMark returns the log's high-water mark.
func readMark(dir string) (uint64, error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return 0, durable.Damaged(dir, "is missing, and with it every commit since the last checkpoint")
	}
	return durable.ReadHighWater(dir, true)
}
