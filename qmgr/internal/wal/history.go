package wal

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sort"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// A replicated log is also read by index, for an instance that lags, and may have to give up its newest entries.

// noteEntry records where an entry lies. One that does not follow the last begins the segment's list anew.
func (s *segment) noteEntry(index uint64, start, end int64) {
	if index != s.last+1 {
		s.starts = s.starts[:0]
	}
	s.starts, s.last, s.end = append(s.starts, uint32(start)), index, end
}

// first is the index of the first entry in its list.
func (s *segment) first() uint64 { return s.last + 1 - uint64(len(s.starts)) }

// extent returns where an entry that is in its list starts and ends.
func (s *segment) extent(index uint64) (start, end int64) {
	i := int(index - s.first())
	if i+1 < len(s.starts) {
		return int64(s.starts[i]), int64(s.starts[i+1])
	}
	return int64(s.starts[i]), s.end
}

// history is the segments whose entries run without a gap to the end of the log, oldest first. The caller holds l.mu.
func (l *Log) history() []*segment {
	all := slices.DeleteFunc(slices.Concat(l.kept, l.segments), func(s *segment) bool { return len(s.starts) == 0 })
	from, next := len(all), l.last+1
	for from > 0 && all[from-1].last+1 == next {
		from--
		next = all[from].first()
	}
	return all[from:]
}

// findFirst sets l.first after segments have come or gone. The caller holds l.mu, or is alone.
func (l *Log) findFirst() {
	first := l.last + 1
	if history := l.history(); len(history) > 0 {
		first = history[0].first()
	}
	l.first.Store(first)
}

// First returns the lowest index that Entry can read, if the log has any entry.
func (l *Log) First() uint64 { return l.first.Load() }

// Last returns the index of the last entry. It is for the appender.
func (l *Log) Last() uint64 { return l.last }

// ErrDropped is returned for an entry that the log no longer has.
var ErrDropped = errors.New("the entry has been dropped from the log")

// holding returns the segment that has an entry, or nil. The caller holds l.mu.
func (l *Log) holding(index uint64) *segment {
	for _, list := range [][]*segment{l.kept, l.segments} {
		i := sort.Search(len(list), func(i int) bool { return list[i].last >= index || list[i].last == 0 })
		if i < len(list) && list[i].first() <= index && index <= list[i].last {
			return list[i]
		}
	}
	return nil
}

// Entry reads an entry's head and then its other parts.
func (l *Log) Entry(index uint64) (parts [][]byte, err error) {
	// The lock keeps the segment from being used again meanwhile.
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.holding(index)
	if s == nil {
		return nil, ErrDropped
	}
	if s.file == nil {
		if err := errors.Join(closeAll(l.kept), s.open(os.O_RDONLY)); err != nil {
			return nil, err
		}
	}
	start, end := s.extent(index)
	data, err := s.read(make([]byte, end-start), start)
	if err != nil {
		return nil, err
	}
	h := cutHeader(data)
	if h == nil || h.index() != index {
		return nil, s.badChecksum(start)
	}
	spans, _ := h.appendSpans(nil, s.number, start)
	for _, span := range spans {
		part, ok := span.within(data, start)
		if !ok {
			return nil, s.badChecksum(span.offset)
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// BytesAfter returns the length of the entries that follow an index, as far as the log has them.
func (l *Log) BytesAfter(index uint64) (sum int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range slices.Concat(l.kept, l.segments) {
		if s.last > index && len(s.starts) > 0 {
			start, _ := s.extent(max(index+1, s.first()))
			sum += s.end - start
		}
	}
	return sum
}

// Retention says which entries Drop keeps although they are saved: those after an index, up to so many bytes of the newest.
type Retention struct {
	After uint64
	Bytes int64
}

// Retain sets what later calls of Drop keep. Until it is called they keep nothing.
func (l *Log) Retain(r Retention) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retention = r
}

// KeepsTooMuch reports whether Drop would let go of a segment that it has kept.
func (l *Log) KeepsTooMuch() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unwanted() > 0
}

// unwanted counts the kept segments, from the oldest, that the retention does not cover. The caller holds l.mu.
func (l *Log) unwanted() int {
	n, room := len(l.kept), l.retention.Bytes
	for n > 0 && l.kept[n-1].last > l.retention.After && l.kept[n-1].size <= room {
		n--
		room -= l.kept[n].size
	}
	return n
}

// Truncate cuts off the entries after an index, none of which is saved, and syncs the rest. It is for the appender.
func (l *Log) Truncate(last uint64) error {
	if last >= l.last {
		return nil
	}
	if err := l.Sync(); err != nil {
		return err
	}
	// The mark comes down first, or a crash would leave a log that seems to have lost its end.
	if err := errors.Join(l.highWater.Set(last), l.highWater.Sync()); err != nil {
		return err
	}
	l.naming.Lock()
	defer l.naming.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.holding(last + 1)
	tail := slices.Index(l.segments, s)
	if tail < 0 {
		return fmt.Errorf("entry %d cannot be cut from the log in %s: %w", last+1, l.dir, ErrDropped)
	}
	start, _ := s.extent(last + 1)
	s.starts = s.starts[:last+1-s.first()]
	s.last, s.end = last, start
	l.last, l.synced = last, last
	defer l.findFirst()
	return errors.Join(l.resumeAt(tail, start), durable.SyncPath(l.dir))
}
