package maint

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
	"github.com/siding-mq/siding/xmitq"
)

// copyOf is a message of a backup. It has no body if it shares that of the one before.
type copyOf struct {
	firstPiece uint64
	body       string
}

// backupOf returns one with these messages, whose header says that their bodies come to so many bytes.
func backupOf(t *testing.T, bodyBytes int, copies ...copyOf) []byte {
	all := smallFrames()
	all[0] = fmt.Appendf([]byte{byte(frameHeader)}, `{"Name":"A","Messages":%d,"Bytes":%d,"LastID":99}`, len(copies), bodyBytes)
	var messages [][]byte
	for i, c := range copies {
		m := store.Message{Place: 2, Ref: xmitq.Ref{ID: uint64(10 + i), Flags: xmitq.Persistent}, FirstPiece: c.firstPiece}
		messages = append(messages, slices.Concat([]byte{byte(frameMessage)}, encodeMessage(m, nil), []byte(c.body)))
	}
	return joinFrames(t, slices.Replace(all, 6, 7, messages...))
}

// storedBodies reads a folder's store as a start does. It returns each message's body, and how many different ones are stored.
func storedBodies(t *testing.T, f Folder) (bodies []string, stored int) {
	t.Helper()
	var lock pace.Mutex
	s, err := local.OpenStore(f.storeDir(), &lock, slog.New(slog.DiscardHandler))
	check(t, err)
	defer func() { check(t, s.Close()) }()
	lock.Lock()
	defer lock.Unlock()
	firstPieces := map[uint64]bool{}
	check(t, s.LoadMessages(func(m store.Message) error {
		if m.FirstPiece == 0 || !firstPieces[m.FirstPiece] {
			stored++
		}
		firstPieces[m.FirstPiece] = true
		body, err := s.Body(m.Ref)
		bodies = append(bodies, string(body))
		return err
	}))
	return bodies, stored
}

func TestCopiesShareOneBodyInABackupAndAfterARestoreAndASalvage(t *testing.T) {
	const first, single = "the first body", "a body of its own"
	second := string(bytes.Repeat([]byte("two pieces"), store.PieceBytes/8))
	want := []string{first, first, first, second, second, single, "", ""}
	given := backupOf(t, 3*len(first)+2*len(second)+len(single),
		copyOf{50, first}, copyOf{50, ""}, copyOf{50, ""}, copyOf{51, second}, copyOf{51, ""}, copyOf{0, single}, copyOf{60, ""}, copyOf{60, ""})
	restored, salvaged := newFolder(t), newFolder(t)
	_, err := Restore(bytes.NewReader(given), restored, quietly)
	check(t, err)
	_, err = Salvage(restored, salvaged, func(line string) { t.Error(line) }, quietly)
	check(t, err)
	for after, f := range map[string]Folder{"a restore": restored, "a salvage": salvaged} {
		if got, stored := storedBodies(t, f); !slices.Equal(got, want) || stored != 4 {
			t.Errorf("after %s, %d bodies are stored for the messages %.20q", after, stored, got)
		}
		var again bytes.Buffer
		check(t, BackupStopped(&again, f))
		check(t, verify(again.Bytes()))
		for _, body := range []string{first, second, single} {
			if n := bytes.Count(again.Bytes(), []byte(body)); n != 1 {
				t.Errorf("after %s, a backup has %.20q %d times", after, body, n)
			}
		}
	}
}

func TestAMalformedSharingIsRefused(t *testing.T) {
	check(t, verify(backupOf(t, 8, copyOf{50, "body"}, copyOf{50, ""})))
	for what, backup := range map[string][]byte{
		"a copy with a body of its own":   backupOf(t, 8, copyOf{50, "body"}, copyOf{50, "else"}),
		"a copy of another body":          backupOf(t, 8, copyOf{50, "body"}, copyOf{51, ""}),
		"a copy of a body that is alone":  backupOf(t, 8, copyOf{0, "body"}, copyOf{0, ""}),
		"a copy that is apart from it":    backupOf(t, 12, copyOf{50, "body"}, copyOf{0, "else"}, copyOf{50, ""}),
		"a copy that comes before it":     backupOf(t, 8, copyOf{50, ""}, copyOf{50, "body"}),
		"a header that counts it as once": backupOf(t, 4, copyOf{50, "body"}, copyOf{50, ""}),
	} {
		_, errRestore := Restore(bytes.NewReader(backup), newFolder(t), quietly)
		if errVerify := verify(backup); !errors.Is(errVerify, ErrDamaged) || !errors.Is(errRestore, ErrDamaged) {
			t.Errorf("%s: a check gave %v, and a restore %v", what, errVerify, errRestore)
		}
	}
}
