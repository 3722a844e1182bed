package store

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/siding-mq/siding/xmitq"
)

// storedBodies counts the values that hold bodies, and their bytes.
func (o *opened) storedBodies(t *testing.T) (values, size int) {
	check(t, o.Wait())
	check(t, o.local.scan([]byte{bodyPrefix}, true, func(_, value []byte) error {
		values, size = values+1, size+len(value)
		return nil
	}))
	return values, size
}

func (o *opened) repackNow(t *testing.T) {
	check(t, o.Wait())
	o.lock.Unlock()
	o.local.repack(t.Context(), 0)
	o.lock.Lock()
	check(t, o.Wait())
}

func TestPagesAndPacksHoldWhatWasSaved(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	o := must(open(t.TempDir()))(t)
	saved, bodies := map[uint64]Message{}, map[uint64][]byte{}
	var staged []xmitq.Ref
	record := func(ref xmitq.Ref) {
		ref.Order, ref.Attempts = xmitq.NewOrder(uint8(random.IntN(10)), o.NextID()), uint16(random.IntN(9))
		m := Message{random.Uint64N(3), ref, xmitq.Position{Epoch: random.Uint64(), Number: random.Uint64()}}
		saved[ref.ID] = m
		o.SaveMessage(m.Place, m.Ref, m.At)
	}
	for step := range 6000 {
		ids := slices.Sorted(maps.Keys(saved))
		switch n := random.IntN(100); {
		case n < 45 || len(ids) == 0:
			body := bytes.Repeat([]byte{byte(step)}, []int{0, 1, 700, 3000, smallBytes - 1, smallBytes}[random.IntN(6)])
			ref := xmitq.Ref{ID: o.NextID(), Size: uint32(len(body)), Flags: xmitq.Persistent}
			o.SaveBody(ref, body)
			bodies[ref.ID] = body
			if n < 5 {
				staged = append(staged, ref)
			} else {
				record(ref)
			}
		case n < 50 && len(staged) > 0:
			if n%2 == 0 {
				record(staged[0])
			} else {
				o.DeleteMessage(staged[0])
			}
			staged = staged[1:]
		case n < 58:
			record(saved[ids[random.IntN(len(ids))]].Ref)
		case n < 97:
			id := ids[random.IntN(len(ids))]
			o.DeleteMessage(saved[id].Ref)
			delete(saved, id)
		case n < 99:
			check(t, o.Wait())
		default:
			o.repackNow(t)
		}
		o.Commit()
		if step%1500 == 1499 {
			o, staged = o.reopen(t), nil
			if len(o.messages) != len(saved) {
				t.Fatalf("step %d: %d messages are stored, want %d", step, len(o.messages), len(saved))
			}
			for _, m := range o.messages {
				if m != saved[m.Ref.ID] || !bytes.Equal(must(o.Body(m.Ref))(t), bodies[m.Ref.ID]) {
					t.Fatalf("step %d: loaded %+v, want %+v, or its body changed", step, m, saved[m.Ref.ID])
				}
			}
		}
	}
	for _, m := range saved {
		o.DeleteMessage(m.Ref)
	}
	if values, _ := o.storedBodies(t); values != 0 {
		t.Errorf("%d bodies outlive their messages", values)
	}
	check(t, o.close())
}

func TestOneMessageDoesNotKeepItsPack(t *testing.T) {
	for _, restart := range []bool{false, true} {
		o := must(open(t.TempDir()))(t)
		var refs []xmitq.Ref
		for i := range 100 {
			refs = append(refs, o.put(xmitq.Persistent, bytes.Repeat([]byte{byte(i)}, 1000)))
		}
		if values, _ := o.storedBodies(t); values != 1 {
			t.Errorf("one commit stored its bodies in %d values", values)
		}
		kept := refs[50]
		for _, ref := range slices.Delete(refs, 50, 51) {
			o.DeleteMessage(ref)
		}
		if restart {
			o = o.reopen(t)
		}
		o.repackNow(t)
		if values, size := o.storedBodies(t); values != 1 || size != 1000 {
			t.Errorf("one message of 1000 bytes keeps %d in %d values", size, values)
		}
		o = o.reopen(t)
		if !bytes.Equal(must(o.Body(kept))(t), bytes.Repeat([]byte{50}, 1000)) {
			t.Error("the body changed")
		}
		check(t, o.close())
	}
}
