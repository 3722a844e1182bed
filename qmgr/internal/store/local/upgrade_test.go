package local

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerdb"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/xmitq"
)

// unpackStore returns a copy of the store in an archive of testdata/formats.
func unpackStore(t *testing.T, archive string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if said, err := exec.CommandContext(t.Context(), "tar", "-xzf", filepath.Join("../../../../testdata/formats", archive), "-C", dir, "store").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	return filepath.Join(dir, "store")
}

// storeInAJournal returns a store of format 1, and what it holds. The first release put messages 2 to 201 in four commits,
// so that its packs have the ids 2, 52, 102, 128 and 152, and deleted message 2. Then it was killed between two
// transactions of a unit of work that saved 200 records, deleted messages 182 to 201, and put 202 to 302.
func storeInAJournal(t *testing.T) (dir string, want *memory.Image) {
	t.Helper()
	want = memory.NewImage()
	want.LastID = 302
	for i := range 200 {
		want.Records[fmt.Sprint(table, " ", i)] = fmt.Appendf(nil, "%q", strings.Repeat("v", 8000))
	}
	for id := uint64(3); id <= want.LastID; id++ {
		size := 500
		if id == want.LastID {
			size = 20000
		}
		if id < 182 || id > 201 {
			want.Messages[id] = store.Message{Place: 5, Ref: xmitq.Ref{ID: id, Size: uint32(size), Flags: xmitq.Persistent}}
			want.Bodies[id] = bytes.Repeat([]byte{byte(id)}, size)
		}
	}
	return unpackStore(t, "1/journal.tar.gz"), want
}

func expectExamined(t *testing.T, dir string, want *memory.Image) {
	t.Helper()
	examined := must(Examine(dir, func(damage error) { t.Error(damage) }))(t)
	defer examined.Close()
	expectSame(t, "what Examine finds", examined, want)
}

// failAt fails the nth step, before or after it is taken, and notes those that it is given.
func failAt(n int, after bool, steps *[]Step) Interceptor {
	return func(step Step, take func() error) error {
		*steps = append(*steps, step)
		switch {
		case len(*steps) <= n:
			return take()
		case len(*steps) == n+1 && after:
			return errors.Join(take(), errCrash)
		}
		return errCrash
	}
}

func TestExamineFinishesALargeUnitAsAStartWould(t *testing.T) {
	dir, want := storeInAJournal(t)
	expectExamined(t, dir, want)
}

func TestAFailureAtAnyStepOfAnUpgradeLosesNothing(t *testing.T) {
	t.Parallel()
	var steps []Step
	for n, failed := 0, true; failed; n++ {
		dir, want := storeInAJournal(t)
		steps = nil
		o, err := openWith(dir, byHand, failAt(n/2, n%2 == 1, &steps))
		if failed = errors.Is(err, errCrash); !failed {
			check(t, err)
			o.local.Intercept(nil)
			check(t, o.close())
		}
		// The first release reads FORMAT before it changes anything, and must not get as far as the new header.
		saved := must(badgerdb.Examine(dir, func(damage error) { t.Error(damage) }))(t)
		if format := must(readFormat(dir))(t); format < saved.Header.Format || !failed && saved.Header.Format != badgerdb.Format {
			t.Errorf("after %v, FORMAT says %d and the header %d", steps, format, saved.Header.Format)
		}
		expectExamined(t, dir, want)
		check(t, openMirrored(t, dir, want, byHand, takeEveryStep).close())
	}
	if want := []Step{CreateLog, WriteFormat, Transact, Transact}; len(steps) < len(want) || !slices.Equal(steps[:len(want)], want) {
		t.Errorf("the upgrade took the steps %v", steps)
	}
}

func TestAFailureAtAnyStepOfMakingAStoreLeavesNoDamage(t *testing.T) {
	t.Parallel()
	for n, failed := 0, true; failed; n++ {
		dir := t.TempDir()
		e, err := open(dir, slog.New(slog.DiscardHandler), byHand, failAt(n/2, n%2 == 1, new([]Step)))
		if failed = errors.Is(err, errCrash); !failed {
			check(t, err)
			check(t, e.Close())
		}
		expectExamined(t, dir, memory.NewImage())
		check(t, openMirrored(t, dir, memory.NewImage(), byHand, takeEveryStep).close())
	}
}

// In format 1 a pack had the id of its first message, so to delete that message's body would take the others' too.
func TestAPackOfFormat1OutlivesItsFirstMessage(t *testing.T) {
	t.Parallel()
	for _, isCut := range []bool{false, true} {
		dir, model := storeInAJournal(t)
		o := openMirrored(t, dir, model, byHand, takeEveryStep)
		var deleted []xmitq.Ref
		for _, id := range []uint64{52, 102, 128, 152, 202} {
			deleted = append(deleted, model.Messages[id].Ref)
			o.DeleteMessage(model.Messages[id].Ref)
		}
		// These take the checkpoint on to further transactions.
		for range 100 {
			o.put(make([]byte, 15<<10))
		}
		check(t, o.Wait())
		if isCut {
			o.local.Intercept(failAt(0, true, new([]Step)))
		}
		if err := o.checkpoint(); isCut != errors.Is(err, errCrash) {
			t.Fatalf("the checkpoint gave %v", err)
		}
		o.crash()

		o = openMirrored(t, dir, model, byHand, takeEveryStep)
		if isCut && o.local.frozen == nil {
			t.Fatal("the checkpoint needed only one transaction, so this shows nothing")
		}
		for _, next := range []func() error{o.checkpoint, o.checkpoint, func() error { return o.local.db.Repack(0) }} {
			check(t, next())
			expectImage(t, o.local, model)
			expectReads(t, o.local, model)
			// A browser may ask for a message that has just been consumed.
			for _, ref := range deleted {
				if body, err := o.local.Body(ref, func(uint64, []byte) {}); !errors.Is(err, store.ErrMissing) {
					t.Fatalf("message %d is deleted, and reading it gave %d bytes and %v", ref.ID, len(body), err)
				}
			}
		}
		expectNoGarbage(t, o)
		check(t, o.close())
	}
}

// TestEveryFormatOpensWhole opens it with the real binary. That shows a replay only if no checkpoint came just before the kill.
func TestTheKilledStoreOfFormat2HasItsNewestMessagesInTheLog(t *testing.T) {
	o := must(openWith(unpackStore(t, "2/killed.tar.gz"), byHand, nil))(t)
	defer o.crash()
	check(t, o.Wait())
	saved, _ := o.inBadger(t)
	var pieces, deletions int
	for id, m := range o.local.recent.messages {
		if m.FirstPiece != 0 {
			pieces++
		} else if isDeleted(m) && slices.Contains(saved, id) {
			deletions++
		}
	}
	if pieces < 2 || deletions == 0 {
		t.Errorf("its log has %d messages with a body in pieces, and deletes %d that Badger has", pieces, deletions)
	}
}
