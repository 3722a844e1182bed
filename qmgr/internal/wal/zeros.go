package wal

// The first write to a block makes its sync dearer, as the file system must record that the block is in use. In a new
// segment, small entries would pay that every few commits. So one of them brings zeros along, and pays for many.
// Large entries bring none, since that would write every block twice.
const (
	smallEntryBytes = 4 << 10
	// leastSmallRun keeps a small entry among large ones from counting.
	leastSmallRun = 8
)

var zeros [64 << 10]byte

// zerosAfter returns what to write behind the next entry, which has that length. Mostly that is nothing.
func (l *Log) zerosAfter(entryBytes int64) []byte {
	l.smallRun++
	if entryBytes > smallEntryBytes {
		l.smallRun = 0
	}
	end := l.end + entryBytes
	if l.smallRun < leastSmallRun || end <= l.tail.written || end >= SegmentBytes {
		return nil
	}
	l.tail.written = min(end+int64(len(zeros)), SegmentBytes)
	return zeros[:l.tail.written-end]
}
