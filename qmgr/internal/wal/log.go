// Package wal is the commit log: numbered entries, in files that are allocated ahead and used again.
//
// Invariants:
//   - Indexes rise by one. An entry lies within one segment, and counts only if all its checksums pass.
//   - A segment and its name are on disk before it is written to, and it is synced before the next is begun.
//   - HIGHWATER is set after each sync and before Sync returns. A bad entry at or below it is reported
//     as damage. One above it was never confirmed, and is cut off with all that follows.
//   - Nothing changes the bytes of a segment that a Reader has open.
//
// One goroutine appends and syncs, one other may prepare and drop segments, and any may read.
package wal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// Log is an open log.
type Log struct {
	dir       string
	highWater *durable.HighWater

	// These are the appender's. The last entry has that index, and ends at that offset of the tail.
	last, synced uint64
	tail         *segment
	end          int64
	header       []byte
	vector       [][]byte
	spans        []Span
	// smallRun is how many of the latest entries were small.
	smallRun int

	// naming is held while a segment is made or renamed, so that they are used in the order of their numbers.
	naming     sync.Mutex
	lastNumber uint64

	// mu guards these, each segment's size and entries, and changes to last.
	mu sync.Mutex
	// segments have entries, oldest first, and end with the tail. Spares follow them, and have none yet.
	segments, spares []*segment
	// kept come before segments. They have only saved entries, are there for Entry, and are closed but for the one that it read last.
	kept      []*segment
	retention Retention
	readers   int
	first     atomic.Uint64
}

// Create makes an empty log in a folder, unless it has one.
func Create(dir string) error {
	if Exists(dir) {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	highWater, err := durable.OpenHighWater(dir, 0)
	if err != nil {
		return err
	}
	return errors.Join(highWater.Close(), durable.SyncPath(filepath.Dir(dir)))
}

// Exists reports whether Create has finished in a folder, whatever has become of the log since.
func Exists(dir string) bool {
	segments, _ := fs.Glob(os.DirFS(dir), "*.log") // the pattern is well formed
	info, err := os.Stat(filepath.Join(dir, durable.HighWaterFile))
	return len(segments) > 0 || err == nil && info.Size() > 0
}

// Known is what the owner of a log has noted of it elsewhere.
type Known struct {
	// Saved is the index up to which it needs no entry.
	Saved uint64
	// Synced is that of an entry that reached the disk, though a power cut may have set the mark back to before it.
	Synced uint64
}

// Open gives visit each entry that is not saved, and readies the log for the next.
// It may need the space of one segment. A damaged log is left as it is.
func Open(dir string, known Known, visit func(Entry) error) (*Log, error) {
	confirmed, err := readMark(dir)
	if err != nil {
		return nil, err
	}
	segments, err := openSegments(dir, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	found := scan{
		dir: dir, segments: segments, next: known.Saved + 1, confirmed: max(confirmed, known.Synced),
		visit: visit, damaged: func(err error) error { return err },
	}
	if err := found.run(); err != nil {
		return nil, errors.Join(err, closeAll(segments))
	}
	l := &Log{dir: dir, segments: segments, last: found.next - 1, synced: found.next - 1}
	if len(segments) > 0 {
		l.lastNumber = segments[len(segments)-1].number
	}
	l.findFirst()
	if err := l.resumeAt(found.tail, found.end); err != nil {
		return nil, errors.Join(err, closeAll(l.segments))
	}
	if l.highWater, err = durable.OpenHighWater(dir, l.last); err != nil {
		return nil, errors.Join(err, closeAll(l.segments))
	}
	return l, nil
}

// resumeAt cuts off all that follows an offset of one segment, which could otherwise be taken for the
// successors of new entries. It syncs the rest: a kill between a write and its sync leaves the write in
// the page cache only, and this run will act on it. It may tell a sender to delete its copy.
func (l *Log) resumeAt(tail int, end int64) error {
	if len(l.segments) == 0 {
		return l.beginSegment()
	}
	for len(l.segments) > tail+1 {
		newest := l.segments[len(l.segments)-1]
		l.segments = l.segments[:len(l.segments)-1]
		if err := newest.remove(); err != nil {
			return err
		}
	}
	l.tail, l.end = l.segments[tail], end
	l.tail.size, l.tail.written = end, end
	if err := l.tail.file.Truncate(end); err != nil {
		return err
	}
	return l.tail.allocate()
}

// Append writes the next entry, and returns its index and where its parts are. The spans are borrowed.
func (l *Log) Append(head []byte, parts [][]byte) (index uint64, spans []Span, err error) {
	if l.end >= SegmentBytes {
		if err := errors.Join(l.Sync(), l.beginSegment()); err != nil {
			return 0, nil, err
		}
	}
	index = l.last + 1
	l.header = appendHeader(l.header[:0], l.tail.tag, index, head, parts)
	l.vector = append(append(l.vector[:0], l.header, head), parts...)
	l.vector = append(l.vector, l.zerosAfter(EntryBytes(head, parts)))
	err = writeAt(l.tail.file, l.vector, l.end)
	clear(l.vector)
	if err != nil {
		return 0, nil, fmt.Errorf("write %s: %w", l.tail.path, err)
	}
	start := l.end
	l.spans, l.end = header(l.header).appendSpans(l.spans[:0], l.tail.number, start)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last, l.tail.size = index, max(l.tail.size, l.end)
	l.tail.noteEntry(index, start, l.end)
	return index, l.spans[1:], nil
}

// writeAt writes buffers one after another, in one system call unless there are very many.
func writeAt(file *os.File, buffers [][]byte, offset int64) error {
	const mostBuffers = 1024 // IOV_MAX
	for len(buffers) > 0 {
		n, err := unix.Pwritev(int(file.Fd()), buffers[:min(len(buffers), mostBuffers)], offset)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return err
		}
		offset += int64(n)
		for len(buffers) > 0 && n >= len(buffers[0]) {
			n, buffers = n-len(buffers[0]), buffers[1:]
		}
		if n > 0 {
			buffers[0] = buffers[0][n:]
		}
	}
	return nil
}

// Sync returns once every entry is on disk. After an error the log must not be used, since a later sync could hide the loss.
func (l *Log) Sync() error {
	if l.synced == l.last {
		return nil
	}
	if err := durable.SyncData(l.tail.file); err != nil {
		return err
	}
	l.synced = l.last
	return l.highWater.Set(l.last)
}

// SyncHighWater bounds how far a power cut can set the mark back. Any goroutine may call it.
func (l *Log) SyncHighWater() error { return l.highWater.Sync() }

// Close closes the log, which nobody may be using. Its readers go on working.
func (l *Log) Close() error {
	return errors.Join(l.highWater.Close(), closeAll(l.kept), closeAll(l.segments), closeAll(l.spares))
}
