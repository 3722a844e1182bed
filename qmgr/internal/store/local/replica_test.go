package local

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/xmitq"
)

func openReplica(t *testing.T, dir string, committed uint64) *Engine {
	t.Helper()
	e := newEngine(dir, slog.New(slog.DiscardHandler), byHand)
	e.committedAtOpen = committed
	check(t, e.open())
	return e
}

// history returns the entries of a random workload, split as Raft would have them, and the image after each.
func history(t *testing.T, seed uint64, commits int) (entries []store.Entry, images []*memory.Image) {
	image := memory.NewImage()
	images = append(images, image.Clone())
	o := must(load(memory.Open(memory.NewImage(), func(b *store.Batch, write func()) error {
		for part := range b.Split(50 << 10) {
			entries = append(entries, part.Entry())
		}
		write()
		return nil
	}), nil))(t)
	w := newWorkload(o, rand.New(rand.NewPCG(seed, 0)))
	for range commits {
		check(t, w.commit())
	}
	whole := must(o.Engine().Snapshot())(t)
	check(t, o.close())
	model := memory.Open(image, nil)
	for _, entry := range entries {
		check(t, errors.Join(model.Append(t.Context(), must(entry.Batch())(t)), model.Barrier(t.Context())))
		images = append(images, image.Clone())
	}
	expectSame(t, "the sum of the parts", image, whole)
	return entries, images
}

func stagedIDs(t *testing.T, export store.Export) (ids []uint64) {
	t.Helper()
	defer export.Close()
	check(t, export.Staged(func(c store.MessageChange) error {
		ids = append(ids, c.Ref.ID)
		return nil
	}))
	slices.Sort(ids)
	return slices.Compact(ids)
}

func TestAReplicaHoldsOnlyWhatIsCommitted(t *testing.T) {
	entries, images := history(t, 1, 40)
	strays, _ := history(t, 2, 3)
	dir, random := t.TempDir(), rand.New(rand.NewPCG(3, 0))
	e := openReplica(t, dir, 0)
	for applied := uint64(0); applied < uint64(len(entries)); {
		// A deposed leader's entries come first, and give way.
		for _, stray := range strays[:random.IntN(3)] {
			check(t, e.Write(t.Context(), stray))
		}
		check(t, e.Sync())
		switch random.IntN(8) {
		case 0:
			e.fail(errCrash)
			_ = e.Close() // which says so
			e = openReplica(t, dir, applied)
		case 1:
			check(t, e.checkpoint(t.Context(), dueNow))
		}
		expectImage(t, e, images[applied])
		check(t, e.Truncate(applied))
		next := min(applied+1+random.Uint64N(4), uint64(len(entries)))
		for _, entry := range entries[applied:next] {
			check(t, e.Write(t.Context(), entry))
		}
		check(t, errors.Join(e.Sync(), e.Apply(next)))
		if got := must(e.Entry(next))(t); !slices.Equal(got, entries[next-1]) {
			t.Fatalf("entry %d has changed", next)
		}
		applied = next
	}
	expectImage(t, e, images[len(entries)])
	check(t, e.Close())
}

func TestAStoreThatIsFilledFromAnExportCanFollowTheLog(t *testing.T) {
	entries, images := history(t, 4, 80)
	half := len(entries) / 2
	source, target := openReplica(t, t.TempDir(), 0), openReplica(t, t.TempDir(), 0)
	for i, entry := range entries[:half] {
		check(t, source.Append(t.Context(), must(entry.Batch())(t)))
		if i == half/2 {
			check(t, source.checkpoint(t.Context(), dueNow))
		}
	}
	export := must(source.Export())(t)
	check(t, store.ExportBatches(export, source.LastID(), func(b *store.Batch) error { return target.Append(t.Context(), b) }))
	export.Close()
	check(t, errors.Join(source.Close(), target.checkpoint(t.Context(), dueNow)))
	if got, want := stagedIDs(t, must(target.Export())(t)), stagedIDs(t, images[half]); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("it has %v staged, want %v", got, want)
	}
	for _, entry := range entries[half:] {
		check(t, target.Append(t.Context(), must(entry.Batch())(t)))
	}
	expectImage(t, target, images[len(entries)])

	// The next writer, on another instance, discards what this one staged, and then stages a body of its own.
	own := store.MessageChange{Action: store.SetBody, Data: []byte("new")}
	own.Ref.ID = target.LastID() + 1
	check(t, target.Append(context.Background(), &store.Batch{DiscardStaged: true, Messages: []store.MessageChange{own}, LastID: own.Ref.ID}))
	check(t, errors.Join(target.sweep(), target.checkpoint(t.Context(), dueNow)))
	if got := stagedIDs(t, must(target.Export())(t)); !slices.Equal(got, []uint64{own.Ref.ID}) {
		t.Errorf("it has %v staged, want only %d", got, own.Ref.ID)
	}
	images[len(entries)].LastID = own.Ref.ID
	expectImage(t, target, images[len(entries)])
	check(t, target.Close())
}

func TestWhatADeposedWriterFoundStagedIsNotDiscardedOnceItIsNamed(t *testing.T) {
	e := openReplica(t, t.TempDir(), 0)
	message := store.Message{Place: 1, Ref: xmitq.Ref{ID: 1, Size: 4, Flags: xmitq.Persistent}}
	commit := func(b store.Batch) {
		b.LastID = 1
		check(t, e.Append(t.Context(), &b))
	}
	// The writer here is slow to load, and by then its successor has staged a body.
	commit(store.Batch{DiscardStaged: true, Messages: []store.MessageChange{{Message: message, Action: store.SetBody, Data: []byte("body")}}})
	check(t, e.Messages(func(store.Message) error { return nil }))
	commit(store.Batch{Messages: []store.MessageChange{{Message: message, Action: store.SetMessage}}})
	commit(store.Batch{DiscardStaged: true})
	check(t, e.sweep())
	if body, err := e.Body(message.Ref, nil); string(body) != "body" {
		t.Errorf("got %q and %v", body, err)
	}
	check(t, e.Close())
}

func TestTheStoreOfAnInstanceIsNotOpenedAlone(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, ReplicaFile), nil, 0o600))
	if _, err := Open(dir, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "replicated") {
		t.Errorf("got %v", err)
	}
}

func TestAReplicaRestartsWithTheDeletionsThatItsCheckpointCountedOn(t *testing.T) {
	entries, images := history(t, 5, 40)
	dir, half := t.TempDir(), len(entries)/2
	e := openReplica(t, dir, 0)
	for i, entry := range entries {
		check(t, errors.Join(e.Write(t.Context(), entry), e.Sync(), e.Apply(uint64(i+1))))
		if i == half {
			e.mu.Lock()
			e.freeze()
			e.mu.Unlock()
		}
	}
	check(t, e.checkpoint(t.Context(), dueNow))
	e.fail(errCrash)
	_ = e.Close() // which says so
	e = openReplica(t, dir, 0)
	expectImage(t, e, images[e.Applied()])
	check(t, e.Close())
}
