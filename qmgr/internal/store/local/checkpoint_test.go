package local

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerdb"
	"github.com/siding-mq/siding/qmgr/internal/wal"
	"github.com/siding-mq/siding/xmitq"
)

// inBadger returns the ids of the messages that Badger has, and counts its values.
func (o *opened) inBadger(t *testing.T) (ids []uint64, values int) {
	t.Helper()
	view := must(o.local.db.View())(t)
	defer view.Close()
	check(t, view.Messages(func(s *badgerdb.Stored) error { ids = append(ids, s.Ref.ID); return nil }, stopAtLoss))
	check(t, view.ValueIDs(func(uint64) { values++ }))
	return ids, values
}

// eventually waits for a condition, without the writer's lock.
func (o *opened) eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	o.lock.Unlock()
	defer o.lock.Lock()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("after a minute it is still not so that %s", what)
		}
	}
}

func TestOnlyWhatIsStillAliveReachesBadger(t *testing.T) {
	o := must(openWith(t.TempDir(), byHand, nil))(t)
	defer func() { check(t, o.close()) }()
	for _, size := range []int{100, 100 << 10} {
		prompt, inFlight := o.put(make([]byte, size)), o.put(make([]byte, size))
		check(t, o.Wait())
		o.DeleteMessage(prompt)
		check(t, o.freeze())
		o.DeleteMessage(inFlight)
		check(t, o.checkpoint())
		if ids, values := o.inBadger(t); len(ids)+values > 0 {
			t.Errorf("Badger has the messages %v, and %d values", ids, values)
		}
	}
	kept := o.put(nil)
	check(t, o.checkpoint())
	if ids, _ := o.inBadger(t); !slices.Equal(ids, []uint64{kept.ID}) {
		t.Errorf("Badger has the messages %v", ids)
	}
}

// A checkpoint of the whole log would find that the messages came and went, and would not know to delete them.
func TestWhatACutCheckpointWroteDoesNotReturnOnceItIsConsumed(t *testing.T) {
	o := must(openWith(t.TempDir(), byHand, nil))(t)
	var refs []xmitq.Ref
	for range 1000 {
		refs = append(refs, o.put(make([]byte, 3000)))
	}
	o.local.Intercept(func(step Step, take func() error) error {
		if step == Transact {
			return errors.Join(take(), errCrash)
		}
		return take()
	})
	if err := o.checkpoint(); !errors.Is(err, errCrash) {
		t.Fatalf("the checkpoint gave %v", err)
	}
	o.crash()
	for restart := range 3 {
		o = must(openWith(o.local.dir, byHand, nil))(t)
		if ids, _ := o.inBadger(t); restart == 0 && (len(ids) == 0 || len(ids) == len(refs)) {
			t.Fatalf("the checkpoint wrote %d messages of %d, so this shows nothing", len(ids), len(refs))
		}
		if restart > 0 && len(o.messages) > 0 {
			t.Errorf("%d messages came back", len(o.messages))
		}
		for _, m := range o.messages {
			o.DeleteMessage(m.Ref)
		}
		check(t, o.Wait())
		if restart == 0 {
			o.crash()
		} else {
			check(t, o.close())
		}
	}
}

func TestEachLimitBringsACheckpoint(t *testing.T) {
	for limit, lower := range map[string]func(*limits){
		"logBytes":  func(l *limits) { l.logBytes = 1000 },
		"changes":   func(l *limits) { l.changes = 2 },
		"deadBytes": func(l *limits) { l.deadBytes = 1000 },
		"idle":      func(l *limits) { l.idle = time.Millisecond },
		"age":       func(l *limits) { l.age = time.Millisecond },
	} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			o := must(openWith(t.TempDir(), byHand, nil))(t)
			old := o.put(make([]byte, 1000))
			check(t, o.close())
			l := byHand
			lower(&l)
			o = must(openWith(o.local.dir, l, nil))(t)
			defer func() { check(t, o.close()) }()
			o.DeleteMessage(old)
			kept := o.put(make([]byte, 1000))
			o.eventually(t, "Badger has only the new message", func() bool {
				ids, _ := o.inBadger(t)
				return slices.Equal(ids, []uint64{kept.ID})
			})
		})
	}
}

func TestACleanStopLeavesNothingToReplay(t *testing.T) {
	o := must(openWith(t.TempDir(), byHand, nil))(t)
	for range 3 {
		o.put(make([]byte, wal.SegmentBytes))
		check(t, o.freeze())
	}
	check(t, o.close())
	e := must(open(o.local.dir, slog.New(slog.DiscardHandler), byHand, nil))(t)
	defer func() { check(t, e.Close()) }()
	if e.need() != notDue || !e.recent.isEmpty() || e.wal.Bytes() > 2*wal.SegmentBytes {
		t.Errorf("it replayed %d bytes, of a log of %d", e.recent.logBytes, e.wal.Bytes())
	}
}

func TestCommitsWaitForACheckpointThatHasFallenBehind(t *testing.T) {
	l := byHand
	l.logBytes = 1 << 20
	release := make(chan struct{})
	o := must(openWith(t.TempDir(), l, nil))(t)
	defer func() { check(t, o.close()) }()
	o.local.Intercept(func(step Step, take func() error) error {
		if step == Transact {
			<-release
		}
		return take()
	})
	const size, count = 64 << 10, 100
	finished := make(chan error)
	go func() {
		o.lock.Lock()
		defer o.lock.Unlock()
		var err error
		for i := 0; i < count && err == nil; i++ {
			o.put(make([]byte, size))
			err = o.Wait()
		}
		finished <- err
	}()
	o.eventually(t, "a commit waits", func() bool {
		_, current := o.Commits()
		return o.Checkpoints().Running && o.local.leadLeft() <= 0 && current > 50*time.Millisecond
	})
	if unsaved := o.local.accounts.frozen.Load() + o.local.accounts.recent.Load(); unsaved > 2*(l.logBytes*5/4+size) {
		t.Errorf("the log is %d bytes ahead", unsaved)
	}
	close(release)
	o.lock.Unlock()
	defer o.lock.Lock()
	check(t, <-finished)
}

func TestALongJobRestsBeforeOtherCommitsMustWait(t *testing.T) {
	l := byHand
	l.logBytes = 1 << 20
	o := must(openWith(t.TempDir(), l, nil))(t)
	release := make(chan struct{})
	defer close(release)
	o.local.Intercept(func(step Step, take func() error) error {
		if step != Commit {
			<-release
		}
		return take()
	})
	for !o.Checkpoints().Behind {
		o.put(make([]byte, 16<<10))
		check(t, o.Wait())
	}
	if left := o.local.leadLeft(); left <= 0 {
		t.Errorf("it was told to rest only with a lead of %.2f left", left)
	}
}

func TestAUnitOfAnySizeIsOneCommit(t *testing.T) {
	const count = 100_000
	o := must(openWith(t.TempDir(), byHand, nil))(t)
	check(t, o.Wait())
	commits := 0
	o.local.Intercept(func(_ Step, take func() error) error {
		commits++
		return take()
	})
	o.Atomically(func() {
		for range count {
			o.put(make([]byte, 100))
		}
	})
	check(t, o.Wait())
	o.crash()
	o = must(openWith(o.local.dir, byHand, nil))(t)
	defer func() { check(t, o.close()) }()
	if commits != 1 || len(o.messages) != count {
		t.Errorf("%d commits left %d messages", commits, len(o.messages))
	}
}

func TestAnOpenSnapshotDoesNotHoldUpClose(t *testing.T) {
	o := must(openWith(t.TempDir(), byHand, nil))(t)
	s := must(o.local.Snapshot())(t)
	defer s.Close()
	check(t, o.close())
	if err := s.Walk(&listing{}, nil); !errors.Is(err, store.ErrClosed) {
		t.Errorf("a walk after Close gave %v", err)
	}
}

// withoutPieceIDs lists messages as a backup does, which says only which of them share a body.
type withoutPieceIDs struct {
	listing
	last uint64
}

func (l *withoutPieceIDs) Message(m store.Message, body, note []byte) error {
	shares := m.FirstPiece != 0 && m.FirstPiece == l.last
	l.last, m.FirstPiece = m.FirstPiece, 0
	return errors.Join(l.listing.Message(m, body, note), l.add("shares:", shares))
}

func TestABuiltStoreHoldsWhatItWasGiven(t *testing.T) {
	o := must(openWith(t.TempDir(), constantly, nil))(t)
	defer func() { check(t, o.close()) }()
	w := newWorkload(o, rand.New(rand.NewPCG(5, 6)))
	for i := range 600 {
		table.Save(o.Store, fmt.Sprint("many", i), "")
		w.add(w.stage(1 + i%3)...)
		w.change()
	}
	large := o.put(bytes.Repeat([]byte("large"), 2<<20))
	check(t, o.Wait())
	s, dir := must(o.local.Snapshot())(t), t.TempDir()
	defer s.Close()
	extent := must(s.Extent())(t)
	b := must(NewBuilder(dir, extent.LastID))(t)
	check(t, errors.Join(s.Walk(b, stopAtLoss), b.Close()))

	built := must(openWith(dir, byHand, nil))(t)
	defer func() { check(t, built.close()) }()
	again := must(built.local.Snapshot())(t)
	defer again.Close()
	var got, want withoutPieceIDs
	check(t, errors.Join(again.Walk(&got, stopAtLoss), s.Walk(&want, stopAtLoss)))
	if !slices.Equal(got.lines, want.lines) || !slices.Contains(got.lines, "shares: true\n") {
		t.Errorf("the built store differs: it has %d things, and the other %d", len(got.lines), len(want.lines))
	}
	if last := built.messages[len(built.messages)-1]; last.Ref.ID != large.ID || last.FirstPiece == 0 || built.NextID() <= extent.LastID {
		t.Errorf("the large message is stored as %+v, or an id was given again", last)
	}
}

// In the log it would make every checkpoint fail, after every restart too.
func TestANameThatBadgerCannotHoldIsNeverConfirmed(t *testing.T) {
	o := must(openWith(t.TempDir(), byHand, nil))(t)
	longest := strings.Repeat("n", store.MaxNameBytes-len(table+" "))
	table.Save(o.Store, longest, "")
	check(t, o.checkpoint())
	table.Save(o.Store, longest+"n", "")
	if o.Wait() == nil || o.close() == nil {
		t.Error("it was confirmed")
	}
	o = must(openWith(o.local.dir, byHand, nil))(t)
	check(t, o.close())
}
