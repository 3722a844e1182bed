package local

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/xmitq"
)

var long = flag.Bool("long", false, "run far longer histories and heavy traffic")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

var (
	// byHand leaves checkpoints to the test and to Close.
	byHand = limits{logBytes: 1 << 40, changes: 1 << 30, deadBytes: 1 << 40, idle: time.Hour, age: time.Hour, spares: time.Hour}
	// constantly has one checkpoint follow another.
	constantly = limits{logBytes: 256 << 10, changes: 64, deadBytes: 1, idle: time.Millisecond, age: time.Hour, grace: time.Millisecond, spares: time.Millisecond}
)

// opened is a writer with its lock held and its messages loaded.
type opened struct {
	*store.Store
	lock     *pace.Mutex
	local    *Engine
	messages []store.Message
}

// open starts no workers.
func open(dir string, log *slog.Logger, l limits, intercept Interceptor) (*Engine, error) {
	e := newEngine(dir, log, l)
	e.Intercept(intercept)
	if err := e.open(); err != nil {
		return nil, err
	}
	return e, nil
}

func openWith(dir string, l limits, intercept Interceptor) (*opened, error) {
	e, err := open(dir, slog.New(slog.DiscardHandler), l, intercept)
	if err != nil {
		return nil, err
	}
	if l != byHand {
		e.startWorkers()
	}
	return load(e, e)
}

// load starts a writer on an engine that stands for the local one.
func load(engine store.Engine, local *Engine) (*opened, error) {
	o := &opened{lock: &pace.Mutex{}, local: local}
	o.Store = store.New(engine, o.lock)
	if local != nil {
		o.Own(local.Close)
	}
	o.lock.Lock()
	if err := o.LoadMessages(func(m store.Message) error { o.messages = append(o.messages, m); return nil }); err != nil {
		o.Fail(err)
		return nil, o.close()
	}
	return o, nil
}

func (o *opened) close() error {
	o.lock.Unlock()
	return o.Close()
}

var errCrash = errors.New("crash")

// crash closes the store with no last checkpoint.
func (o *opened) crash() {
	o.local.fail(errCrash)
	_ = o.close() // which says so
}

func (o *opened) put(body []byte) xmitq.Ref {
	ref := xmitq.Ref{ID: o.NextID(), Size: uint32(len(body)), Flags: xmitq.Persistent}
	o.SaveBody(ref, body)
	o.SaveMessage(5, ref, xmitq.Position{})
	o.Commit()
	return ref
}

// freeze takes the first step of a checkpoint of all that has been written, unless one is unfinished.
func (o *opened) freeze() error {
	err := o.Wait()
	o.local.mu.Lock()
	defer o.local.mu.Unlock()
	if o.local.frozen == nil && !o.local.recent.isEmpty() {
		o.local.freeze()
	}
	return err
}

// checkpoint finishes the one that is unfinished, or else makes one of all that has been written.
func (o *opened) checkpoint() error {
	if err := o.Wait(); err != nil || o.local.frozen == nil && o.local.recent.isEmpty() {
		return err
	}
	o.local.failOn(o.local.checkpoint(context.Background(), dueNow))
	return o.local.err()
}

// listing is a Visitor that describes each thing in a line.
type listing struct {
	lines []string
	lost  []store.Loss
}

func (l *listing) add(values ...any) error {
	l.lines = append(l.lines, fmt.Sprintln(values...))
	return nil
}

func (l *listing) Record(name string, value []byte) error {
	return l.add(name, crc32.ChecksumIEEE(value))
}
func (l *listing) Progress(lane uint64, p xmitq.Progress) error { return l.add(lane, p) }
func (l *listing) Message(m store.Message, body, note []byte) error {
	return l.add(m, crc32.ChecksumIEEE(body), string(note))
}

func list(t testing.TB, contents store.Contents) *listing {
	t.Helper()
	l := &listing{}
	check(t, contents.Walk(l, func(loss store.Loss) error { l.lost = append(l.lost, loss); return nil }))
	return l
}

// expectSame demands that two contents are whole and alike.
func expectSame(t testing.TB, what string, got, want store.Contents) {
	t.Helper()
	g, w := list(t, got), list(t, want)
	if len(g.lost)+len(w.lost) > 0 || !slices.Equal(g.lines, w.lines) || must(got.Extent())(t) != must(want.Extent())(t) {
		extra := slices.DeleteFunc(slices.Clone(g.lines), func(line string) bool { return slices.Contains(w.lines, line) })
		missing := slices.DeleteFunc(slices.Clone(w.lines), func(line string) bool { return slices.Contains(g.lines, line) })
		t.Fatalf("%s has lost %v, lacks %v, and should not have %v", what, g.lost, missing, extra)
	}
}

// expectImage demands that the engine holds what an image does.
func expectImage(t testing.TB, e *Engine, want *memory.Image) {
	t.Helper()
	got := must(e.Snapshot())(t)
	defer got.Close()
	expectSame(t, "the store", got, want)
}

const table store.Table[string] = "test"

// workload makes changes of every kind, at random.
type workload struct {
	*opened
	random *rand.Rand
	// refs are the messages that exist, and staged those that have only a body.
	refs, staged []xmitq.Ref
	bodies       map[uint64][]byte
}

func newWorkload(o *opened, random *rand.Rand) *workload {
	w := &workload{opened: o, random: random, bodies: map[uint64][]byte{}}
	for _, m := range o.messages {
		w.refs = append(w.refs, m.Ref)
	}
	return w
}

// size is on either side of each length at which the layout changes.
func (w *workload) size() int {
	if w.random.IntN(40) == 0 {
		return store.PieceBytes + 1
	}
	return []int{0, 1, 700, 3000, 16<<10 - 1, 16 << 10, 100 << 10}[w.random.IntN(7)]
}

func (w *workload) stage(copies int) (refs []xmitq.Ref) {
	body := store.Body{Data: bytes.Repeat([]byte{byte(w.random.Uint32())}, w.size()), Persistent: true}
	originSize := uint8(min(len(body.Data), w.random.IntN(3)))
	for id := w.SaveCopies(&body, copies); len(refs) < copies; id++ {
		refs = append(refs, xmitq.Ref{ID: id, Size: uint32(len(body.Data)) - uint32(originSize), OriginSize: originSize, Flags: xmitq.Persistent})
		w.bodies[id] = body.Data
	}
	return refs
}

func (w *workload) record(ref *xmitq.Ref) {
	ref.Order, ref.Attempts = xmitq.NewOrder(uint8(w.random.IntN(10)), w.NextID()), uint16(w.random.IntN(9))
	w.SaveMessage(w.random.Uint64N(3), *ref, xmitq.Position{Epoch: w.random.Uint64(), Number: w.random.Uint64()})
}

func (w *workload) add(refs ...xmitq.Ref) {
	for _, ref := range refs {
		w.record(&ref)
		w.refs = append(w.refs, ref)
	}
}

// change makes one, and does not end the unit.
func (w *workload) change() {
	n, name, i := w.random.IntN(100), w.random.Uint64N(5), w.random.IntN(max(1, len(w.refs)))
	switch {
	case n < 25 || len(w.refs) == 0:
		w.add(w.stage(1)...)
	case n < 29:
		w.add(w.stage(3)...)
	case n < 34:
		w.staged = append(w.staged, w.stage(1+n%2)...)
	case n < 37 && len(w.staged) > 0:
		w.add(w.staged[0])
		w.staged = w.staged[1:]
	case n < 40 && len(w.staged) > 0:
		w.DeleteMessage(w.staged[0])
		w.staged = w.staged[1:]
	case n < 44:
		w.refs[i].Flags |= xmitq.DeadLetter
		w.SaveNote(w.refs[i], fmt.Append(nil, w.random.Uint32()))
		w.record(&w.refs[i])
	case n < 50:
		w.record(&w.refs[i])
	case n < 88:
		w.DeleteMessage(w.refs[i])
		delete(w.bodies, w.refs[i].ID)
		w.refs = slices.Delete(w.refs, i, i+1)
	case n < 92:
		table.Save(w.Store, fmt.Sprint(name), strings.Repeat("v", w.size()))
	case n < 94:
		table.Delete(w.Store, fmt.Sprint(name))
	case n < 98:
		w.SaveProgress(name, xmitq.Progress{Epoch: w.random.Uint64()})
	default:
		w.DeleteProgress(name)
	}
}

// commit makes a few changes as one unit, and waits for the disk.
func (w *workload) commit() error {
	for range 1 + w.random.IntN(12) {
		w.change()
	}
	return w.Wait()
}
