package store_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/xmitq"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writer is a store with its lock held and its messages loaded.
type writer struct {
	*store.Store
	lock   *pace.Mutex
	image  *memory.Image
	loaded []store.Message
}

func open(t *testing.T, image *memory.Image, commit memory.Commit) *writer {
	w := &writer{lock: &pace.Mutex{}, image: image}
	w.Store = store.New(memory.Open(image, commit), w.lock)
	w.lock.Lock()
	check(t, w.LoadMessages(func(m store.Message) error {
		w.loaded = append(w.loaded, m)
		return nil
	}))
	return w
}

func (w *writer) close() error {
	w.lock.Unlock()
	return w.Close()
}

func (w *writer) reopen(t *testing.T) *writer {
	t.Helper()
	check(t, w.close())
	w = open(t, w.image, nil)
	check(t, w.Wait())
	return w
}

// put puts a copy of a message for each of the flags.
func (w *writer) put(data []byte, flags ...xmitq.Flags) (refs []xmitq.Ref) {
	body := store.Body{Data: data}
	for _, f := range flags {
		body.Persistent = body.Persistent || f.Has(xmitq.Persistent)
	}
	w.StageBody(&body)
	id := w.SaveCopies(&body, len(flags))
	for i, f := range flags {
		refs = append(refs, xmitq.Ref{ID: id + uint64(i), Size: uint32(len(data)), Flags: f, Priority: 3, Attempts: 2, Expiry: 99})
		w.SaveMessage(5, refs[i], xmitq.Position{Epoch: 1 << 63, Number: 4})
	}
	w.Commit()
	return refs
}

func (w *writer) expectBody(t *testing.T, ref xmitq.Ref, want []byte) {
	t.Helper()
	if got, err := w.Body(ref); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("message %d has %d bytes that are not its %d: %v", ref.ID, len(got), len(want), err)
	}
}

func TestOnlyPersistentMessagesSurviveAndIdsAreNotReused(t *testing.T) {
	w := open(t, memory.NewImage(), nil)
	body := []byte("body")
	kept, empty := w.put(body, xmitq.Persistent)[0], w.put(nil, xmitq.Persistent)[0]
	w.put(body, 0)
	deleted := w.put(body, xmitq.Persistent)[0]
	w.DeleteMessage(deleted)
	w = w.reopen(t)
	defer func() { check(t, w.close()) }()
	if want := (store.Message{Place: 5, Ref: kept, At: xmitq.Position{Epoch: 1 << 63, Number: 4}}); len(w.loaded) != 2 || w.loaded[0] != want {
		t.Fatalf("loaded %+v, want %+v and one more", w.loaded, want)
	}
	w.expectBody(t, kept, body)
	w.expectBody(t, empty, nil)
	if id := w.NextID(); id <= deleted.ID {
		t.Errorf("id %d was given again", id)
	}
}

func TestMoreWorkThanOneBatchHoldsIsCommittedInOrder(t *testing.T) {
	const count = 30000
	batches, confirmed := 0, 0
	w := open(t, memory.NewImage(), func(_ *store.Batch, write func()) error {
		batches++
		write()
		return nil
	})
	for i := range count {
		w.put(make([]byte, 100), xmitq.Persistent)
		w.Confirm(func(err error) {
			if err == nil && confirmed == i {
				confirmed++
			}
		})
	}
	check(t, w.close())
	if confirmed != count || len(w.image.Messages) != count || batches < 2 || batches > 10 {
		t.Errorf("%d confirmed in order and %d stored, want %d, in %d batches", confirmed, len(w.image.Messages), count, batches)
	}
}

func TestNothingIsConfirmedOrWrittenAfterAFailure(t *testing.T) {
	w := open(t, memory.NewImage(), nil)
	broken := errors.New("the disk broke")
	w.Fail(broken)
	w.put(nil, xmitq.Persistent)
	w.After(func() { t.Error("work went ahead after a failure") })
	if err := w.Wait(); !errors.Is(err, broken) {
		t.Errorf("Wait gave %v", err)
	}
	if err := w.close(); !errors.Is(err, broken) || len(w.image.Messages) != 0 {
		t.Errorf("Close gave %v, and %d messages were stored", err, len(w.image.Messages))
	}
}

func TestNonPersistentBodiesSpillPastTheirBudget(t *testing.T) {
	w := open(t, memory.NewImage(), nil)
	defer func() { check(t, w.close()) }()
	// The budget counts capacity, and this one is never touched.
	w.put(make([]byte, 0, store.VolatileBytes-100), 0)
	body := bytes.Repeat([]byte("spilt"), 100)
	refs := append(w.put(body, 0), w.put(body, 0, 0)...)
	check(t, w.Wait())
	if bodies, pieces := len(w.image.Bodies), len(w.image.Pieces); bodies != 1 || pieces != 1 {
		t.Errorf("%d bodies and %d pieces went to the disk", bodies, pieces)
	}
	for _, ref := range refs {
		w.EmptyCache()
		w.expectBody(t, ref, body)
		w.DeleteMessage(ref)
	}
	check(t, w.Wait())
	if left := len(w.image.Bodies) + len(w.image.Pieces); left > 0 {
		t.Errorf("%d outlive their messages", left)
	}
}

func TestWhatWaitsToBeWrittenCountsAgainstTheSpace(t *testing.T) {
	w := open(t, memory.NewImage(), nil)
	defer func() { check(t, w.close()) }()
	check(t, w.Wait())
	room := int(w.Spare())
	if !w.HasSpace(room) {
		t.Error("it refuses what fits")
	}
	w.put(make([]byte, 1000), xmitq.Persistent)
	if w.HasSpace(room - 1000 + 1) {
		t.Error("it does not count what waits")
	}
}

func TestABodyCanBeReadBeforeItsCommitWhateverTheCacheHolds(t *testing.T) {
	var w *writer
	var refs []xmitq.Ref
	body, reads := []byte("body"), 0
	readAll := func() {
		w.EmptyCache()
		for _, ref := range refs {
			if got, err := w.Body(ref); err != nil || !bytes.Equal(got, body) {
				t.Errorf("message %d has %q: %v", ref.ID, got, err)
			}
			reads++
		}
	}
	w = open(t, memory.NewImage(), func(_ *store.Batch, apply func()) error {
		readAll()
		apply()
		return nil
	})
	refs = append(w.put(body, xmitq.Persistent), w.put(body, xmitq.Persistent, xmitq.Persistent)...)
	readAll()
	check(t, w.Wait())
	check(t, w.close())
	if reads < 2*len(refs) {
		t.Errorf("there were %d reads, so none during the commit", reads)
	}
}
