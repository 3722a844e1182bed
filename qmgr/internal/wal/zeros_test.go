package wal

import (
	"slices"
	"testing"
)

func TestOnlyARunOfSmallEntriesWritesZerosAhead(t *testing.T) {
	const small, large = 1024, smallEntryBytes + 1
	for name, c := range map[string]struct {
		sizes   []int64
		written int64
		// The zeros are written so many times.
		least, most int
	}{
		"small":                  {sizes: []int64{small}, least: 120, most: 128},
		"large":                  {sizes: []int64{large}},
		"a few small in between": {sizes: []int64{large, small, small, small}},
		"a segment used again":   {sizes: []int64{small}, written: SegmentBytes},
	} {
		l, times := &Log{tail: &segment{written: c.written}}, 0
		for i := 0; l.end < SegmentBytes; i++ {
			size := c.sizes[i%len(c.sizes)]
			ahead := int64(len(l.zerosAfter(size)))
			if l.end += size; ahead > 0 {
				times++
			}
			if ahead > 0 && l.end+ahead > SegmentBytes {
				t.Errorf("%s: zeros at %d made the segment longer", name, l.end)
			}
		}
		if times < c.least || times > c.most {
			t.Errorf("%s: zeros were written %d times", name, times)
		}
	}
}

func TestEntriesWrittenOverZerosComeBack(t *testing.T) {
	l := newLog(t)
	heads := slices.Repeat([]string{"small"}, 2*leastSmallRun)
	for _, head := range heads {
		commit(t, l, head)
	}
	if l.tail.written <= l.end {
		t.Fatal("no zeros were written")
	}
	check(t, reopen(t, l, 0, heads...).Close())
}
