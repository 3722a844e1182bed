package store

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/siding-mq/siding/xmitq"
)

// listing is a Visitor that describes each thing in a line.
type listing struct {
	lines []string
	lost  []Loss
}

func (l *listing) add(values ...any) error {
	l.lines = append(l.lines, fmt.Sprintln(values...))
	return nil
}

func (l *listing) Record(name string, value []byte) error {
	return l.add(name, crc32.ChecksumIEEE(value))
}
func (l *listing) Progress(lane uint64, p xmitq.Progress) error { return l.add(lane, p) }
func (l *listing) Message(m Message, body, note []byte) error {
	return l.add(m, crc32.ChecksumIEEE(body), string(note))
}

func list(t *testing.T, s Contents) *listing {
	t.Helper()
	l := &listing{}
	check(t, s.Walk(l, func(loss Loss) error { l.lost = append(l.lost, loss); return nil }))
	return l
}

func (o *opened) snapshot(t *testing.T) *Snapshot {
	t.Helper()
	o.lock.Unlock()
	defer o.lock.Lock()
	return must(o.Snapshot())(t)
}

func (o *opened) list(t *testing.T) *listing {
	t.Helper()
	s := o.snapshot(t)
	defer s.Close()
	return list(t, s)
}

// fill stores one of each kind of thing, and count messages of either size.
func (o *opened) fill(t *testing.T, count int) (refs []xmitq.Ref) {
	t.Helper()
	const table Table[string] = "test"
	table.Save(o.Store, "short", "value")
	table.Save(o.Store, "long", strings.Repeat("v", smallBytes))
	o.SaveProgress(5, xmitq.Progress{Epoch: 1 << 63, Settled: xmitq.Position{Epoch: 7, Number: 3}})
	dead := o.put(xmitq.Persistent|xmitq.DeadLetter, nil)
	o.SaveNote(dead, []byte("why"))
	for i := range count {
		refs = append(refs, o.put(xmitq.Persistent, fmt.Appendf(nil, "%100d", i)), o.put(xmitq.Persistent, fmt.Appendf(nil, "%*d", smallBytes, i)))
		if i%8 == 0 {
			check(t, o.Wait())
		}
	}
	check(t, o.Wait())
	return append(refs, dead)
}

func TestASnapshotOutlastsDeletionCompactionAndCollection(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	// What goes before the snapshot makes the first value log worth collecting.
	for _, ref := range o.fill(t, 80) {
		o.DeleteMessage(ref)
	}
	refs := o.fill(t, 20)
	o = o.reopen(t)
	defer func() { check(t, o.close()) }()
	want, s := o.list(t), o.snapshot(t)
	defer s.Close()

	for _, ref := range refs {
		o.DeleteMessage(ref)
	}
	o.SaveProgress(5, xmitq.Progress{})
	o.put(xmitq.Persistent, []byte("later"))
	check(t, o.Wait())
	o.reclaimNow(t)
	if _, err := os.Stat(filepath.Join(o.local.dir, "000001.vlog")); err == nil {
		t.Fatal("the value log was not collected, so this shows nothing")
	}
	if got := list(t, s); len(got.lost) > 0 || len(got.lines) != len(refs)+3 || !slices.Equal(got.lines, want.lines) {
		t.Errorf("the snapshot has %d things of %d, and lost %v", len(got.lines), len(want.lines), got.lost)
	}
}

func TestAnOpenSnapshotDoesNotHoldUpClose(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	s := o.snapshot(t)
	defer s.Close()
	check(t, o.close())
	if err := s.Walk(&listing{}, nil); !errors.Is(err, ErrClosed) {
		t.Errorf("a walk after Close gave %v", err)
	}
}

func TestABuiltStoreHoldsWhatItWasGiven(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	defer func() { check(t, o.close()) }()
	refs := o.fill(t, 300)
	const table Table[int] = "many"
	for i := range 2 * keysAtOnce {
		table.Save(o.Store, fmt.Sprint(i), i)
	}
	s, dir := o.snapshot(t), t.TempDir()
	defer s.Close()
	extent := must(s.Extent())(t)
	if want := (Extent{o.nextID, uint64(len(refs)), 300 * (100 + smallBytes)}); extent != want {
		t.Errorf("the extent is %+v, want %+v", extent, want)
	}
	b := must(NewBuilder(dir, extent.LastID))(t)
	check(t, s.Walk(b, func(l Loss) error { return l.Cause }))
	check(t, b.Close())

	built := must(open(dir))(t)
	defer func() { check(t, built.close()) }()
	if got := built.list(t).lines; len(got) != len(refs)+3+2*keysAtOnce || !slices.Equal(got, list(t, s).lines) {
		t.Errorf("the built store differs, and has %d things", len(got))
	}
	if !bytes.Equal(must(built.Body(refs[2]))(t), must(o.Body(refs[2]))(t)) || built.NextID() <= extent.LastID {
		t.Error("a body changed, or an id was given again")
	}
}
