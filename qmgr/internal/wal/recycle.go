package wal

import (
	"errors"
	"os"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// A sync of blocks that have been written before has only those blocks to write. The first write to a block,
// even to one that is allocated, must also go through the file system's journal. So a segment whose entries
// are no longer needed becomes a spare, under a new name, and is written again.

// Growth returns about how much more disk space the log would take for an entry of that length. It is for the appender.
func (l *Log) Growth(entryBytes int64) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.end < SegmentBytes:
		return max(0, l.end+entryBytes-l.tail.size)
	case len(l.spares) > 0:
		return max(0, entryBytes-l.spares[0].size)
	}
	return max(entryBytes, SegmentBytes)
}

// NeedsSpare reports whether the tail is half full and has no successor yet. It is for the appender.
func (l *Log) NeedsSpare() bool {
	return l.end >= SegmentBytes/2 && !l.hasSpare()
}

func (l *Log) hasSpare() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.spares) > 0
}

// Bytes is the disk space that the segments take, spares too.
func (l *Log) Bytes() (sum int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range slices.Concat(l.kept, l.segments, l.spares) {
		sum += s.size
	}
	return sum
}

// beginSegment makes the first spare the tail.
func (l *Log) beginSegment() error {
	for !l.takeSpare() {
		if err := l.PrepareSpare(); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) takeSpare() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.spares) == 0 {
		return false
	}
	l.tail, l.end, l.spares = l.spares[0], 0, l.spares[1:]
	l.segments = append(l.segments, l.tail)
	return true
}

// PrepareSpare makes a spare if there is none, so that the appender need not.
func (l *Log) PrepareSpare() error {
	l.naming.Lock()
	defer l.naming.Unlock()
	if l.hasSpare() {
		return nil
	}
	l.lastNumber++
	s := newSegment(l.dir, l.lastNumber)
	if err := s.open(os.O_RDWR | os.O_CREATE | os.O_EXCL); err != nil {
		return err
	}
	if err := s.allocate(); err != nil {
		return errors.Join(err, s.remove())
	}
	return l.addSpares(s)
}

// addSpares offers segments to the appender, once a power cut cannot take their names away. The caller holds l.naming.
func (l *Log) addSpares(segments ...*segment) error {
	if err := durable.SyncPath(l.dir); err != nil {
		return errors.Join(err, closeAll(segments))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spares = append(l.spares, segments...)
	return nil
}

// Drop lets go of the segments, but for the tail, whose entries are all at or below an index and not retained.
// Nobody may be calling Read for those entries. They become spares, unless a Reader is open.
func (l *Log) Drop(index uint64) error {
	// If what now holds these entries is damaged, the mark must show that they existed.
	if err := l.highWater.Sync(); err != nil {
		return err
	}
	l.naming.Lock()
	defer l.naming.Unlock()
	dropped, beingRead := l.takeThrough(index)
	var spares []*segment
	for i, old := range dropped {
		var err error
		if beingRead || old.size > 2*SegmentBytes {
			err = old.remove()
		} else {
			l.lastNumber++
			s := newSegment(l.dir, l.lastNumber)
			if err = errors.Join(old.close(), os.Rename(old.path, s.path)); err == nil {
				err = s.open(os.O_RDWR)
			}
			if err == nil {
				s.written = s.size
				spares = append(spares, s)
			}
		}
		if err != nil {
			return errors.Join(err, closeAll(spares), closeAll(dropped[i+1:]))
		}
	}
	if len(spares) == 0 {
		return nil
	}
	return l.addSpares(spares...)
}

func (l *Log) takeThrough(index uint64) (taken []*segment, beingRead bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := 0
	for n < len(l.segments)-1 && l.segments[n].last <= index {
		n++
	}
	l.kept, l.segments = slices.Concat(l.kept, l.segments[:n]), l.segments[n:]
	_ = closeAll(l.kept) // they have been synced
	n = l.unwanted()
	taken, l.kept = l.kept[:n:n], l.kept[n:]
	l.findFirst()
	return taken, l.readers > 0
}

// TrimSpares deletes all spares but so many.
func (l *Log) TrimSpares(keep int) (err error) {
	l.mu.Lock()
	keep = min(keep, len(l.spares))
	surplus := slices.Clone(l.spares[keep:])
	l.spares = l.spares[:keep]
	l.mu.Unlock()
	for _, s := range surplus {
		err = errors.Join(err, s.remove())
	}
	return err
}
