package memory

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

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
	lock   *sync.Mutex
	loaded []xmitq.Ref
}

func newWriter(t *testing.T, engine store.Engine) *writer {
	w := &writer{lock: &sync.Mutex{}}
	w.Store = store.New(engine, w.lock)
	w.lock.Lock()
	check(t, w.LoadMessages(func(m store.Message) error {
		w.loaded = append(w.loaded, m.Ref)
		return nil
	}))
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

// listing is a store.Visitor that describes each thing in a line.
type listing []string

func (l *listing) add(values ...any) error {
	*l = append(*l, fmt.Sprintln(values...))
	return nil
}

func (l *listing) Record(name string, value []byte) error {
	return l.add(name, crc32.ChecksumIEEE(value))
}
func (l *listing) Progress(lane uint64, p xmitq.Progress) error { return l.add(lane, p) }
func (l *listing) Message(m store.Message, body, note []byte) error {
	return l.add(m, crc32.ChecksumIEEE(body), string(note))
}

// work has several writers, one after another, make random changes, and lists what each leaves.
func work(t *testing.T, engine store.Engine) (all listing) {
	const table store.Table[string] = "test"
	random := rand.New(rand.NewPCG(1, 2))
	size := func() int { return []int{0, 100, 3000, 20000}[random.IntN(4)] }
	var staged []xmitq.Ref
	for range 4 {
		w := newWriter(t, engine)
		check(t, w.Wait())
		for _, ref := range staged {
			if _, err := w.Body(ref); !errors.Is(err, store.ErrMissing) {
				t.Errorf("reading a body that the last writer staged gave %v", err)
			}
		}
		staged = nil
		refs := w.loaded
		for step := range 300 {
			switch n, name := random.IntN(20), random.Uint64N(5); {
			case n < 6 || len(refs) == 0:
				ref := w.stage(bytes.Repeat([]byte{byte(step)}, size()))
				w.SaveMessage(name, ref, xmitq.Position{})
				refs = append(refs, ref)
			case n < 7:
				staged = append(staged, w.stage(make([]byte, size())))
			case n < 9:
				ref := &refs[random.IntN(len(refs))]
				ref.Flags |= xmitq.DeadLetter
				w.SaveNote(*ref, fmt.Append(nil, step))
				w.SaveMessage(name, *ref, xmitq.Position{Epoch: 1, Number: name})
			case n < 13:
				i := random.IntN(len(refs))
				w.DeleteMessage(refs[i])
				refs = slices.Delete(refs, i, i+1)
			case n < 15:
				table.Save(w.Store, fmt.Sprint(name), strings.Repeat("v", size()))
			case n < 16:
				table.Delete(w.Store, fmt.Sprint(name))
			case n < 18:
				w.SaveProgress(name, xmitq.Progress{Epoch: random.Uint64()})
			case n < 19:
				w.DeleteProgress(name)
			default:
				check(t, w.Wait())
			}
		}
		check(t, w.close())
		contents, err := engine.Snapshot()
		check(t, err)
		extent, err := contents.Extent()
		check(t, errors.Join(err, all.add(extent), contents.Walk(&all, func(l store.Loss) error { return l.Cause })))
		contents.Close()
	}
	return all
}

// What a test finds with this engine says something of the product only if the two agree.
func TestTheLocalEngineKeepsWhatThisOneDoes(t *testing.T) {
	local, err := store.OpenLocal(t.TempDir(), slog.New(slog.DiscardHandler))
	check(t, err)
	defer func() { check(t, local.Close()) }()
	got, want := work(t, local), work(t, Open(NewImage(), nil))
	if len(want) < 100 || !slices.Equal(got, want) {
		t.Errorf("the local engine kept\n%v\nand this one\n%v", got, want)
	}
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
