package wal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// replay opens a log and returns the heads that it gives.
func replay(dir string, saved uint64) (l *Log, heads []string, err error) {
	l, err = Open(dir, Known{Saved: saved}, func(e Entry) error {
		heads = append(heads, string(e.Head))
		return nil
	})
	return l, heads, err
}

func newLog(t *testing.T) *Log {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "log")
	check(t, Create(dir))
	l, _, err := replay(dir, 0)
	check(t, err)
	return l
}

func commit(t *testing.T, l *Log, head string, parts ...[]byte) []Span {
	t.Helper()
	_, spans, err := l.Append([]byte(head), parts)
	check(t, errors.Join(err, l.Sync()))
	return slices.Clone(spans)
}

// reopen demands that the log gives these heads.
func reopen(t *testing.T, l *Log, saved uint64, want ...string) *Log {
	t.Helper()
	check(t, l.Close())
	l, heads, err := replay(l.dir, saved)
	check(t, err)
	if !slices.Equal(heads, want) {
		t.Fatalf("the log has %q, want %q", heads, want)
	}
	return l
}

func overwrite(t *testing.T, path string, at int64, data []byte) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	check(t, err)
	_, err = file.WriteAt(data, at)
	check(t, errors.Join(err, file.Close()))
}

func setMark(t *testing.T, dir string, index uint64) {
	t.Helper()
	mark, err := durable.OpenHighWater(dir, index)
	check(t, err)
	check(t, mark.Close())
}

var fillsASegment = make([]byte, SegmentBytes)

func TestEntriesComeBackInOrderAcrossSegments(t *testing.T) {
	l := newLog(t)
	// More parts than one system call takes.
	many := make([][]byte, 3000)
	for i := range many {
		many[i] = bytes.Repeat([]byte{byte(i)}, i%7)
	}
	spans := commit(t, l, "many", many...)
	commit(t, l, "large", fillsASegment)
	commit(t, l, "")
	l = reopen(t, l, 0, "many", "large", "")
	commit(t, l, "later")
	l = reopen(t, l, 1, "large", "", "later")
	defer func() { check(t, l.Close()) }()
	reader, err := l.NewReader()
	check(t, err)
	defer reader.Close()
	for i, span := range spans {
		read, errRead := l.Read(span)
		borrowed, errBorrow := reader.Borrow(span)
		if errRead != nil || errBorrow != nil || read == nil || !bytes.Equal(read, many[i]) || !bytes.Equal(borrowed, many[i]) {
			t.Fatalf("part %d was read as %v and %v: %v, %v", i, read, borrowed, errRead, errBorrow)
		}
	}
	if len(l.segments) != 2 {
		t.Errorf("the log has %d segments", len(l.segments))
	}
}

// threeEntries returns a closed log's folder and segment, and where its second entry starts and ends.
func threeEntries(t *testing.T) (dir, path string, from, to int64) {
	l := newLog(t)
	commit(t, l, "one", []byte("body one"))
	from = l.end
	commit(t, l, "two", []byte("body two"))
	to = l.end
	commit(t, l, "three", []byte("body three"))
	check(t, l.Close())
	return l.dir, l.tail.path, from, to
}

func flip(t *testing.T, path string, at int64) {
	t.Helper()
	file, err := os.Open(path)
	check(t, err)
	var b [1]byte
	_, err = file.ReadAt(b[:], at)
	check(t, errors.Join(err, file.Close()))
	overwrite(t, path, at, []byte{b[0] ^ 0x10})
}

func TestABadByteAtOrBelowTheMarkIsDamageAndChangesNothing(t *testing.T) {
	dir, path, from, to := threeEntries(t)
	for at := from; at < to; at++ {
		flip(t, path, at)
		if _, _, err := replay(dir, 0); !errors.Is(err, durable.ErrDamaged) || !strings.Contains(err.Error(), path) {
			t.Fatalf("with byte %d flipped, Open gave %v", at, err)
		}
		flip(t, path, at)
	}
	l, heads, err := replay(dir, 0)
	if err != nil || len(heads) != 3 {
		t.Fatalf("once mended, the log has %q: %v", heads, err)
	}
	check(t, l.Close())
}

// A power cut may keep a later block of what was not synced, and lose an earlier one.
func TestABadEntryAboveTheMarkIsCutWithAllThatFollows(t *testing.T) {
	for _, inHeader := range []bool{true, false} {
		dir, path, from, to := threeEntries(t)
		flip(t, path, map[bool]int64{true: from + tagBytes, false: to - 1}[inHeader])
		setMark(t, dir, 1)
		l, heads, err := replay(dir, 0)
		if err != nil || !slices.Equal(heads, []string{"one"}) {
			t.Fatalf("the log has %q: %v", heads, err)
		}
		// This ends just where the old third entry began.
		commit(t, l, "2nd", []byte("body two"))
		check(t, reopen(t, l, 0, "one", "2nd").Close())
	}
}

func TestALogThatHasLostItsEndOrASegmentIsDamaged(t *testing.T) {
	for what, harm := range map[string]func(segments []*segment) error{
		"the first is gone": func(s []*segment) error { return os.Remove(s[0].path) },
		"the last is gone":  func(s []*segment) error { return os.Remove(s[1].path) },
		"both are gone":     func(s []*segment) error { return errors.Join(os.Remove(s[0].path), os.Remove(s[1].path)) },
		"the first is cut":  func(s []*segment) error { return os.Truncate(s[0].path, 1000) },
		"the last is empty": func(s []*segment) error { return os.Truncate(s[1].path, 0) },
		"the mark is gone": func(s []*segment) error {
			return os.Remove(filepath.Join(filepath.Dir(s[0].path), durable.HighWaterFile))
		},
	} {
		l := newLog(t)
		commit(t, l, "one", fillsASegment)
		commit(t, l, "two")
		check(t, errors.Join(l.Close(), harm(l.segments)))
		if _, _, err := replay(l.dir, 0); !errors.Is(err, durable.ErrDamaged) || !strings.Contains(err.Error(), l.dir) {
			t.Errorf("%s: Open gave %v", what, err)
		}
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	for gone, want := range map[int]string{1: "000000000002-*.log is missing", 2: "000000000003-*.log is missing", -1: "and with it every commit"} {
		l := newLog(t)
		for range 3 {
			commit(t, l, "", fillsASegment)
		}
		path := l.dir
		if gone >= 0 {
			path = l.segments[gone].path
		}
		check(t, errors.Join(l.Close(), os.RemoveAll(path)))
		if _, _, err := replay(l.dir, 0); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("without %s, Open gave %v", path, err)
		}
	}
}

func TestExamineGoesOnPastDamage(t *testing.T) {
	for _, markIsLost := range []bool{false, true} {
		for place, want := range map[string]string{"header": "one body one three body three", "body": "one body one two ! three body three"} {
			dir, path, from, to := threeEntries(t)
			flip(t, path, map[string]int64{"header": from, "body": to - 1}[place])
			if markIsLost {
				check(t, os.Remove(filepath.Join(dir, durable.HighWaterFile)))
			}
			var heads []string
			var spans []Span
			var damage error
			reader, err := Examine(dir, Known{}, func(e Entry) error {
				heads, spans = append(heads, string(e.Head)), append(spans, e.Spans[0])
				return nil
			}, func(found error) { damage = errors.Join(damage, found) })
			check(t, err)
			var got []string
			for i, span := range spans {
				body, err := reader.Read(span)
				if errors.Is(err, durable.ErrDamaged) {
					body = []byte("!")
				}
				got = append(got, heads[i], string(body))
			}
			reader.Close()
			if strings.Join(got, " ") != want || !strings.Contains(fmt.Sprint(damage), path) {
				t.Errorf("with a bad %s it read %q, and reported %v", place, got, damage)
			}
		}
	}
}

// A message may hold any bytes, and they are still in the file when it is used again.
func TestWhatASegmentHeldBeforeIsNoEntry(t *testing.T) {
	l := newLog(t)
	forged := append(appendHeader(nil, l.tail.tag, 4, []byte("forged"), nil), "forged"...)
	commit(t, l, "one", make([]byte, 1000), forged, fillsASegment)
	first, err := l.tail.file.Stat()
	check(t, err)
	commit(t, l, "two", fillsASegment)
	check(t, l.Drop(1))
	commit(t, l, "three")
	if again, err := l.tail.file.Stat(); err != nil || !os.SameFile(first, again) {
		t.Fatalf("the first segment was not used again: %v", err)
	}
	check(t, reopen(t, l, 1, "two", "three").Close())
}

func TestAReaderOutlastsTheDropOfItsSegments(t *testing.T) {
	l := newLog(t)
	spans := commit(t, l, "one", []byte("kept"), fillsASegment)
	reader, err := l.NewReader()
	check(t, err)
	defer reader.Close()
	for range 3 {
		commit(t, l, "more", fillsASegment)
		check(t, l.Drop(l.last))
	}
	check(t, l.Close())
	if body, err := reader.Read(spans[0]); err != nil || string(body) != "kept" {
		t.Errorf("it read %q: %v", body, err)
	}
}

func TestSteadyTrafficNeedsNoNewSpaceAndAnIdleLogGivesItBack(t *testing.T) {
	l := newLog(t)
	defer func() { check(t, l.Close()) }()
	half := fillsASegment[:SegmentBytes/2-100]
	for round := range 4 {
		before := l.Bytes()
		for range 6 {
			commit(t, l, "", half)
		}
		if grown := l.Bytes() - before; round > 1 && grown > 0 {
			t.Errorf("in round %d the log grew by %d bytes", round, grown)
		}
		check(t, l.Drop(l.last))
	}
	check(t, l.TrimSpares(0))
	if files, err := os.ReadDir(l.dir); err != nil || len(files) != 2 {
		t.Errorf("besides the mark and the tail, the folder has some of %v: %v", files, err)
	}
}

func FuzzSegment(f *testing.F) {
	const tag = 7
	f.Add(append(appendHeader(nil, tag, 1, []byte("head"), [][]byte{[]byte("part")}), "headpart"...))
	f.Fuzz(func(t *testing.T, data []byte) {
		var last uint64
		s := scan{segments: []*segment{{tag: tag}}, next: 1, confirmed: 100, damaged: func(error) error { return nil }}
		s.visit = func(e Entry) error {
			if e.Index <= last || !bytes.Contains(data, e.Head) {
				t.Errorf("entry %d, with the head %q, came after %d", e.Index, e.Head, last)
			}
			last = e.Index
			return nil
		}
		if err := s.entriesOf(0, data); err != nil && !errors.Is(err, errTorn) {
			t.Error(err)
		}
	})
}
