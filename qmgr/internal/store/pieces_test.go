package store_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/xmitq"
)

const largeBytes = 6*store.PieceBytes + 1

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

func storedBytes(image *memory.Image) (sum int) {
	for _, values := range []map[uint64][]byte{image.Bodies, image.Pieces} {
		for _, data := range values {
			sum += len(data)
		}
	}
	return sum
}

func TestCopiesShareOneBodyUntilTheLastHasGone(t *testing.T) {
	for _, size := range []int{0, 100, store.PieceBytes, store.PieceBytes + 1, largeBytes} {
		body := randomBytes(size)
		w := open(t, memory.NewImage(), nil)
		before := w.put([]byte("1"), xmitq.Persistent, xmitq.Persistent)
		refs := w.put(body, xmitq.Persistent, 0, xmitq.Persistent, xmitq.Persistent, xmitq.Persistent)
		after := w.put([]byte("2"), xmitq.Persistent)
		// One goes before a restart, and one with it.
		w.DeleteMessage(refs[2])
		w = w.reopen(t)
		for _, ref := range []xmitq.Ref{refs[4], refs[0], refs[3]} {
			if got := storedBytes(w.image); got != size+2 {
				t.Fatalf("copies of %d bytes, and two other bytes, take %d", size, got)
			}
			w.EmptyCache()
			w.expectBody(t, ref, body)
			w.DeleteMessage(ref)
			check(t, w.Wait())
		}
		if len(w.image.Pieces) != 1 || storedBytes(w.image) != 2 {
			t.Errorf("%d pieces are left of copies of %d bytes", len(w.image.Pieces)-1, size)
		}
		w.expectBody(t, before[1], []byte("1"))
		w.expectBody(t, after[0], []byte("2"))
		check(t, w.close())
	}
}

func TestACopyThatIsNotPersistentKeepsTheBodyOnlyUntilARestart(t *testing.T) {
	w := open(t, memory.NewImage(), nil)
	refs := w.put([]byte("body"), xmitq.Persistent, 0)
	w.DeleteMessage(refs[0])
	check(t, w.Wait())
	w.EmptyCache()
	w.expectBody(t, refs[1], []byte("body"))
	w = w.reopen(t)
	defer func() { check(t, w.close()) }()
	if len(w.image.Pieces) > 0 {
		t.Error("the body outlived the restart")
	}
}

func TestCopiesThatAreNotPersistentSkipTheDisk(t *testing.T) {
	w := open(t, memory.NewImage(), func(b *store.Batch, write func()) error {
		if len(b.Messages) > 0 {
			t.Errorf("a batch has %d changes", len(b.Messages))
		}
		write()
		return nil
	})
	defer func() { check(t, w.close()) }()
	// Counted for each copy, these would pass the budget.
	body := randomBytes(largeBytes)
	for _, ref := range w.put(body, make([]xmitq.Flags, 2*store.VolatileBytes/largeBytes)...) {
		w.expectBody(t, ref, body)
		w.DeleteMessage(ref)
	}
}

func TestASmallPutIsConfirmedWhileALargeBodyIsOnItsWay(t *testing.T) {
	var w *writer
	var pieces, piecesAtConfirmation int
	w = open(t, memory.NewImage(), func(b *store.Batch, write func()) error {
		write()
		n := len(slices.DeleteFunc(slices.Clone(b.Messages), func(c store.MessageChange) bool { return c.Action != store.SetPiece }))
		if n > 1 {
			t.Errorf("one batch has %d pieces", n)
		}
		pieces += n
		if pieces == 1 && n == 1 {
			w.lock.Lock()
			defer w.lock.Unlock()
			w.put([]byte("small"), xmitq.Persistent)
			w.Confirm(func(error) { piecesAtConfirmation = pieces })
		}
		return nil
	})
	body := randomBytes(largeBytes)
	ref := w.put(body, xmitq.Persistent)[0]
	w = w.reopen(t)
	defer func() { check(t, w.close()) }()
	w.expectBody(t, ref, body)
	if piecesAtConfirmation == 0 || piecesAtConfirmation > 2 {
		t.Errorf("the small put waited for %d pieces of %d", piecesAtConfirmation, pieces)
	}
}

func TestAStagedBodyThatGetsNoMessageLeavesNothing(t *testing.T) {
	for how, abandon := range map[string]func(*writer, *store.Body) *writer{
		"discarded": func(w *writer, b *store.Body) *writer { w.DiscardBody(b); return w },
		"no copies": func(w *writer, b *store.Body) *writer { w.SaveCopies(b, 0); return w },
		"restarted": func(w *writer, _ *store.Body) *writer { return w.reopen(t) },
	} {
		w := open(t, memory.NewImage(), nil)
		body := store.Body{Data: make([]byte, largeBytes), Persistent: true}
		w.StageBody(&body)
		staged := storedBytes(w.image)
		w = abandon(w, &body)
		check(t, w.close())
		if left := storedBytes(w.image); staged != largeBytes || left > 0 {
			t.Errorf("%s: %d bytes were staged, and %d are left", how, staged, left)
		}
	}
}
