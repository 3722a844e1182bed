package store

import (
	"errors"
	"reflect"
	"testing"

	"github.com/siding-mq/siding/xmitq"
)

// everyChange has one of each kind, and every field of a message set. Its data is empty, as Decode leaves it.
func everyChange() Batch {
	var m Message
	next := int64(0)
	var fill func(reflect.Value)
	fill = func(v reflect.Value) {
		switch next = next%9 + 1; {
		case v.CanInt():
			v.SetInt(next)
		case v.CanUint():
			v.SetUint(uint64(next))
		default:
			for i := range v.NumField() {
				fill(v.Field(i))
			}
		}
	}
	fill(reflect.ValueOf(&m).Elem())
	b := Batch{
		DiscardStaged: true, LastID: 1 << 50,
		Messages: []MessageChange{{Message: m, Action: SetMessage}},
		Lanes:    []LaneChange{{Lane: 1, Delete: true}, {Lane: 2, Progress: xmitq.Progress{Epoch: 3, Settled: xmitq.Position{Epoch: 1 << 63, Number: 5}}}},
		Records:  []RecordChange{{Name: "gone"}, {Name: "table é", Value: []byte{}}},
	}
	for _, action := range []Action{SetBody, SetNote, SetPiece} {
		b.Messages = append(b.Messages, MessageChange{Message{Ref: xmitq.Ref{ID: 7}}, action, []byte{}})
	}
	for _, action := range []Action{DeleteMessage, DeleteNote, DeletePiece} {
		b.Messages = append(b.Messages, MessageChange{Message{Ref: xmitq.Ref{ID: 7, Size: 9}}, action, nil})
	}
	return b
}

func TestABatchIsDecodedAsItWasEncoded(t *testing.T) {
	want := everyChange()
	head, parts := want.Encode(nil, nil)
	var got Batch
	if err := got.Decode(head, len(parts)); err != nil || !reflect.DeepEqual(got, want) || len(parts) != 4 {
		t.Errorf("%+v came back as %+v, with %d parts: %v", want, got, len(parts), err)
	}
	for n := range head {
		if err := got.Decode(head[:n], len(parts)); !errors.Is(err, ErrDamaged) {
			t.Errorf("its first %d bytes gave %v", n, err)
		}
	}
	if err := got.Decode(head, len(parts)-1); !errors.Is(err, ErrDamaged) {
		t.Errorf("with a part too few it gave %v", err)
	}
}

func FuzzBatch(f *testing.F) {
	seed := everyChange()
	head, parts := seed.Encode(nil, nil)
	f.Add(head, len(parts))
	f.Fuzz(func(t *testing.T, head []byte, count int) {
		var first, second Batch
		if err := first.Decode(head, count); err != nil {
			if !errors.Is(err, ErrDamaged) {
				t.Fatalf("%v is not called damage", err)
			}
			return
		}
		head, parts := first.Encode(nil, nil)
		if err := second.Decode(head, len(parts)); err != nil || len(parts) != count || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v is written back as %+v: %v", first, second, err)
		}
	})
}
