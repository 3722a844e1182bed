package xmitq

import "testing"

// accept offers an intake a batch of persistent messages, and returns how many it tried to place. It refuses any past room.
func accept(t *testing.T, intake *Intake, after Position, count, room int) (offered int) {
	t.Helper()
	err := intake.Accept(after, count, func(i int) (Ref, *Refusal) {
		offered++
		if i >= room {
			return Ref{}, &Refusal{Reason: 2053, Text: "full"}
		}
		return message(after.Number+uint64(i)+1, Persistent), nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return offered
}

func TestAReceiptCoversOnlyWhatIsOnDisk(t *testing.T) {
	d := newDisk()
	intake := NewInlet(1, d, 1).Open(func() {})
	accept(t, intake, Position{7, 0}, 3, 3)
	if r := intake.Receipt(10, 10); r.Accepted != 0 {
		t.Errorf("%d messages were confirmed before their commit", r.Accepted)
	}
	d.sync()
	if r, stored := intake.Receipt(10, 10), LoadInlet(1, d, d.progress).Position(); r.Accepted != 3 || stored != (Position{7, 3}) {
		t.Errorf("after the commit %d are confirmed, and the stored position is %v", r.Accepted, stored)
	}
}

// The sender takes back what the new stream's position does not cover, so the old stream must add nothing to it.
func TestANewStreamShutsOutTheOld(t *testing.T) {
	in, woken := NewInlet(1, newDisk(), 1), false
	old := in.Open(func() { woken = true })
	accept(t, old, Position{7, 0}, 2, 2)
	current := in.Open(func() {})
	if offered := accept(t, old, Position{7, 2}, 2, 2); offered != 0 || in.Position() != (Position{7, 2}) {
		t.Fatalf("the old stream stored %d more messages, and the lane is at %v", offered, in.Position())
	}
	old.Close()
	if !woken || !current.Current() {
		t.Errorf("the old stream was woken: %t; the new one outlived it: %t", woken, current.Current())
	}
}

func TestNothingIsStoredPastARefusal(t *testing.T) {
	d := newDisk()
	in := NewInlet(1, d, 1)
	intake := in.Open(func() {})
	offered := accept(t, intake, Position{7, 0}, 5, 2) + accept(t, intake, Position{7, 5}, 5, 5)
	d.sync()
	if r := intake.Receipt(10, 10); offered != 3 || !r.Refused || r.Accepted != 2 || in.Position() != (Position{7, 2}) {
		t.Errorf("%d were offered, the receipt is %+v, and the lane is at %v", offered, r, in.Position())
	}
}

func TestABatchThatLeavesAGapIsAnError(t *testing.T) {
	intake := NewInlet(1, newDisk(), 1).Open(func() {})
	accept(t, intake, Position{7, 0}, 2, 2)
	for _, after := range []Position{{7, 1}, {7, 3}, {0, 2}} {
		if err := intake.Accept(after, 0, nil); err == nil {
			t.Errorf("a batch that follows %v was taken", after)
		}
	}
}
