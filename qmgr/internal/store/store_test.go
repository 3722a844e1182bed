package store

import (
	"bytes"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/siding-mq/siding/xmitq"
)

// opened is a store with its lock held and its messages loaded.
type opened struct {
	*Store
	local    *LocalEngine
	messages []Message
}

func open(dir string) (*opened, error) {
	lock := &sync.Mutex{}
	s, err := Open(dir, lock, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	lock.Lock()
	o := &opened{Store: s, local: s.engine.(*LocalEngine)}
	if err := s.LoadMessages(func(m Message) error { o.messages = append(o.messages, m); return nil }); err != nil {
		return nil, errors.Join(err, o.close())
	}
	return o, nil
}

func (o *opened) close() error {
	o.lock.Unlock()
	return o.Close()
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (o *opened) reopen(t *testing.T) *opened {
	t.Helper()
	check(t, o.close())
	return must(open(o.local.dir))(t)
}

// writeKey sets or deletes a key of Badger's directly.
func (o *opened) writeKey(t *testing.T, key, value []byte) {
	t.Helper()
	check(t, o.local.change(func() error { return o.local.transact(t.Context(), []write{{key, value}}, o.nextID) }))
}

func (o *opened) put(flags xmitq.Flags, body []byte) xmitq.Ref {
	ref := xmitq.Ref{ID: o.NextID(), Size: uint32(len(body)), Flags: flags, Priority: 3, Attempts: 2, Expiry: 99}
	o.SaveBody(ref, body)
	o.SaveMessage(5, ref, xmitq.Position{Epoch: 1 << 63, Number: 4})
	o.Commit()
	return ref
}

func TestOnlyPersistentMessagesSurviveAndIdsAreNotReused(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	large := bytes.Repeat([]byte("x"), 4096)
	kept, empty := o.put(xmitq.Persistent, large), o.put(xmitq.Persistent, nil)
	o.put(0, large)
	deleted := o.put(xmitq.Persistent, large)
	o.DeleteMessage(deleted)
	o = o.reopen(t)
	defer func() { check(t, o.close()) }()
	if want := (Message{5, kept, xmitq.Position{Epoch: 1 << 63, Number: 4}}); len(o.messages) != 2 || o.messages[0] != want {
		t.Fatalf("loaded %+v, want %+v and one more", o.messages, want)
	}
	if !bytes.Equal(must(o.Body(kept))(t), large) || len(must(o.Body(empty))(t)) != 0 {
		t.Error("a body changed")
	}
	if id := o.NextID(); id <= deleted.ID {
		t.Errorf("id %d was given again", id)
	}
}

func TestAnOriginIsKeptBehindItsMessageInAPackOrAlone(t *testing.T) {
	const originSize = 200
	o := must(open(t.TempDir()))(t)
	bodies := map[xmitq.Ref][]byte{}
	for _, size := range []int{0, 10, smallBytes - 1, 2 * smallBytes} {
		ref := xmitq.Ref{ID: o.NextID(), Size: uint32(size), OriginSize: originSize, Hops: 3, Flags: xmitq.Persistent}
		bodies[ref] = append(make([]byte, size), bytes.Repeat([]byte{byte(ref.ID)}, originSize)...)
		o.SaveBody(ref, bodies[ref])
		o.SaveMessage(5, ref, xmitq.Position{})
	}
	o = o.reopen(t)
	defer func() { check(t, o.close()) }()
	if len(o.messages) != len(bodies) {
		t.Fatalf("loaded %d messages of %d", len(o.messages), len(bodies))
	}
	for _, m := range o.messages {
		if !bytes.Equal(must(o.Body(m.Ref))(t), bodies[m.Ref]) {
			t.Errorf("%+v, or its body, is not as it was saved", m.Ref)
		}
	}
}

// The value log's collector can revive a deleted body. This does the same by hand.
func TestABodyThatNoRecordNamesIsSweptNotServed(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	ref := o.put(xmitq.Persistent, make([]byte, 1024))
	o.DeleteMessage(ref)
	check(t, o.Wait())
	o.writeKey(t, idKey(bodyPrefix, ref.ID), make([]byte, 1024))
	o = o.reopen(t)
	defer func() { check(t, o.close()) }()
	check(t, o.Wait())
	if _, err := o.Body(ref); len(o.messages) != 0 || !errors.Is(err, ErrMissing) {
		t.Errorf("%d messages came back, and reading the body gave %v", len(o.messages), err)
	}
}

func TestRecordsThatSayWhatExistsStayOutOfTheValueLog(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	const table Table[string] = "test"
	for size := smallBytes - 16; size < smallBytes+16; size++ {
		table.Save(o.Store, strings.Repeat("k", size), strings.Repeat("v", size))
	}
	const most = 1<<64 - 1
	ref := xmitq.Ref{ID: most, Order: most, Due: -1, Expiry: -1, Size: 1<<32 - 1, Target: 1<<32 - 1, Attempts: 1<<16 - 1, Flags: 1<<16 - 1, Priority: 255, Hops: 255, OriginSize: 255}
	worst := placed{Message{most, ref, xmitq.Position{Epoch: most, Number: most}}, most, 1<<32 - 1, 1<<32 - 1}
	if size := len(seal(nil, appendPage(nil, slices.Repeat([]placed{worst}, pageIDs)))); size >= smallBytes {
		t.Errorf("a page can have %d bytes", size)
	}
	var writes []write
	scratch := &LocalEngine{overflow: map[string]uint64{}}
	for _, c := range o.pending.Records {
		writes = scratch.appendRecordWrites(writes, c)
	}
	for _, w := range writes {
		if size := len(seal(w.key, w.value)); w.key[0] != bodyPrefix && size >= smallBytes {
			t.Errorf("key %.12q has a value of %d bytes", w.key, size)
		}
	}
	o = o.reopen(t)
	defer func() { check(t, o.close()) }()
	count := 0
	check(t, table.Load(o.Store, func(name, value string) {
		count++
		if value != strings.Repeat("v", len(name)) {
			t.Errorf("a record of %d bytes changed", len(name))
		}
	}))
	if count != 32 {
		t.Errorf("loaded %d records, want 32", count)
	}
}

func TestMoreWorkThanOneTransactionHoldsIsCommittedInOrder(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	const count = 30000
	confirmed := 0
	for i := range count {
		o.put(xmitq.Persistent, make([]byte, 100))
		o.Confirm(func(err error) {
			if err == nil && confirmed == i {
				confirmed++
			}
		})
	}
	o = o.reopen(t)
	defer func() { check(t, o.close()) }()
	if confirmed != count || len(o.messages) != count {
		t.Errorf("%d confirmed in order and %d stored, want %d", confirmed, len(o.messages), count)
	}
}

func TestNothingIsConfirmedOrWrittenAfterAFailure(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	broken := errors.New("the disk broke")
	o.Fail(broken)
	o.put(xmitq.Persistent, nil)
	o.After(func() { t.Error("work went ahead after a failure") })
	if err := o.Wait(); !errors.Is(err, broken) {
		t.Errorf("Wait gave %v", err)
	}
	if err := o.close(); !errors.Is(err, broken) {
		t.Errorf("Close gave %v", err)
	}
	o = must(open(o.local.dir))(t)
	defer func() { check(t, o.close()) }()
	if len(o.messages) != 0 {
		t.Error("a message was stored after the failure")
	}
}

func TestDamageAndNewerFormatsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*opened, xmitq.Ref){
		"has no body":        func(o *opened, ref xmitq.Ref) { o.writeKey(t, idKey(bodyPrefix, ref.ID), nil) },
		"cut short":          func(o *opened, ref xmitq.Ref) { o.writeKey(t, pageKey(ref.ID), []byte{1}) },
		"use a newer siding": func(o *opened, _ xmitq.Ref) { o.writeKey(t, []byte{headerPrefix}, packNumbers(formatVersion+1)) },
	} {
		o := must(open(t.TempDir()))(t)
		ref := o.put(xmitq.Persistent, nil)
		check(t, o.Wait())
		spoil(o, ref)
		check(t, o.close())
		if _, err := open(o.local.dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("open gave %v, want %q", err, want)
		}
	}
}

func TestAChecksumCoversKeyAndValue(t *testing.T) {
	sealed := seal([]byte("a"), []byte("value"))
	if _, err := unseal([]byte("b"), sealed); !errors.Is(err, ErrDamaged) {
		t.Errorf("a value under another key gave %v", err)
	}
	for i := range sealed {
		flipped := bytes.Clone(sealed)
		flipped[i] ^= 1
		if _, err := unseal([]byte("a"), flipped); !errors.Is(err, ErrDamaged) {
			t.Errorf("a flip in byte %d gave %v", i, err)
		}
	}
}

func TestNonPersistentBodiesSpillPastTheirBudget(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	defer func() { check(t, o.close()) }()
	o.bodies.volatile.bytes = volatileBytes
	ref := o.put(0, []byte("spilt"))
	check(t, o.Wait())
	o.bodies.young = generation{}
	if body := must(o.Body(ref))(t); string(body) != "spilt" {
		t.Errorf("read %q", body)
	}
}

func TestLowDiskSpaceIsSeenBeforeItRunsOut(t *testing.T) {
	local := &LocalEngine{}
	local.disk.spare.Store(1100)
	s := Store{engine: local}
	s.committing.Store(100)
	s.saveRecord("k", make([]byte, 600))
	if !s.HasSpace(400) || s.HasSpace(401) {
		t.Error("the reserve does not count what waits to be written")
	}
}
