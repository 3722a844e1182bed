package queue

import (
	"log/slog"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
	"github.com/siding-mq/siding/xmitq"
)

func TestAPeersUnreadableNoteIsNotDamage(t *testing.T) {
	var lock pace.Mutex
	s, err := local.OpenStore(t.TempDir(), &lock, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	lock.Lock()
	defer lock.Unlock()
	ref := xmitq.Ref{ID: s.NextID(), Flags: xmitq.DeadLetter}
	s.SaveNote(ref, []byte("{not JSON"))
	if why, err := (&Set{store: s}).readNote(ref); err != nil || why.Reason != reason.Failed {
		t.Errorf("got %+v, %v", why, err)
	}
}
