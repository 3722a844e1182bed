package memory

import (
	"errors"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/store"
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
	lock *pace.Mutex
}

func newWriter(t *testing.T, engine store.Engine) *writer {
	w := &writer{lock: &pace.Mutex{}}
	w.Store = store.New(engine, w.lock)
	w.lock.Lock()
	check(t, w.LoadMessages(func(store.Message) error { return nil }))
	return w
}

func (w *writer) close() error {
	w.lock.Unlock()
	return w.Close()
}

// stage saves a body that has no message yet.
func (w *writer) stage(body []byte) xmitq.Ref {
	ref := xmitq.Ref{ID: w.NextID(), Size: uint32(len(body)), Flags: xmitq.Persistent}
	w.SaveBody(ref, body)
	return ref
}

func TestAFailedCommitIsNotConfirmedThoughItMayBeKept(t *testing.T) {
	broken := errors.New("the disk broke")
	for kept := range 2 {
		image := NewImage()
		w := newWriter(t, Open(image, func(_ *store.Batch, write func()) error {
			if kept == 1 {
				write()
			}
			return broken
		}))
		w.SaveMessage(1, w.stage(nil), xmitq.Position{})
		if err := w.Wait(); !errors.Is(err, broken) {
			t.Errorf("Wait gave %v", err)
		}
		w.SaveMessage(1, w.stage(nil), xmitq.Position{})
		if err := w.close(); !errors.Is(err, broken) || len(image.Messages) != kept {
			t.Errorf("Close gave %v and left %d messages, want %d", err, len(image.Messages), kept)
		}
	}
}
