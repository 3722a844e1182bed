package wal

import (
	"errors"
	"fmt"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// expectEntries demands that the log can read exactly the entries with these heads, the last of them being its last.
func expectEntries(t *testing.T, l *Log, heads ...string) {
	t.Helper()
	first := l.Last() + 1 - uint64(len(heads))
	if _, err := l.Entry(first - 1); l.First() != first || !errors.Is(err, ErrDropped) {
		t.Fatalf("the first entry is %d, want %d; the one before gave %v", l.First(), first, err)
	}
	for i, want := range heads {
		parts, err := l.Entry(first + uint64(i))
		if err != nil || string(parts[0]) != want {
			t.Fatalf("entry %d gave %d parts and %v, want %q", first+uint64(i), len(parts), err, want)
		}
	}
}

func TestTruncatedEntriesStayGone(t *testing.T) {
	for last := range uint64(4) {
		l := newLog(t)
		heads := []string{"1", "2", "3", "4"}
		commit(t, l, "1")
		commit(t, l, "2", fillsASegment)
		commit(t, l, "3")
		commit(t, l, "4")
		check(t, l.Truncate(last))
		heads = heads[:last]
		if last%2 == 0 {
			commit(t, l, "new")
			heads = append(heads, "new")
		}
		expectEntries(t, l, heads...)
		l = reopen(t, l, 0, heads...)
		expectEntries(t, l, heads...)
		check(t, l.Close())
	}
}

func TestRetainedEntriesOutlastADropAndARestart(t *testing.T) {
	l := newLog(t)
	for i := 1; i <= 4; i++ {
		commit(t, l, fmt.Sprint(i), fillsASegment)
	}
	l.Retain(Retention{After: 1, Bytes: 1 << 30})
	check(t, l.Drop(4))
	expectEntries(t, l, "2", "3", "4")
	if got := l.BytesAfter(2); got != 2*EntryBytes([]byte("3"), [][]byte{fillsASegment}) {
		t.Errorf("two entries are said to have %d bytes", got)
	}

	l = reopen(t, l, 4)
	l.Retain(Retention{After: 1, Bytes: SegmentBytes * 3 / 2})
	check(t, l.Drop(4))
	expectEntries(t, l, "3", "4")

	l.Retain(Retention{After: 3, Bytes: 1 << 30})
	if !l.KeepsTooMuch() {
		t.Error("it would keep an entry that nobody needs")
	}
	check(t, l.Drop(0))
	expectEntries(t, l, "4")
	check(t, l.Close())
}

func TestADamagedEntryIsNotRead(t *testing.T) {
	l := newLog(t)
	spans := commit(t, l, "1", []byte("body"))
	flip(t, l.tail.path, spans[0].offset)
	if _, err := l.Entry(1); !errors.Is(err, durable.ErrDamaged) {
		t.Errorf("got %v", err)
	}
	check(t, l.Close())
}
