package xmitq

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

type storedMessage struct {
	ref Ref
	at  Position
}

// disk is a Store whose writes take effect only at sync.
type disk struct {
	messages map[uint64]storedMessage
	progress Progress
	pending  []func()
}

func newDisk() *disk { return &disk{messages: map[uint64]storedMessage{}} }

func (d *disk) SaveMessage(_ uint64, ref Ref, at Position) {
	if ref.Flags.Has(Persistent) {
		d.After(func() { d.messages[ref.ID] = storedMessage{ref, at} })
	}
}
func (d *disk) DeleteMessage(ref Ref)             { d.After(func() { delete(d.messages, ref.ID) }) }
func (d *disk) SaveProgress(_ uint64, p Progress) { d.After(func() { d.progress = p }) }
func (d *disk) After(f func())                    { d.pending = append(d.pending, f) }

func (d *disk) sync() {
	for _, f := range d.pending {
		f()
	}
	d.pending = nil
}

// restart loses what was not synced.
func (d *disk) restart() *Lane {
	d.pending = nil
	l := NewLane(1, d, d.progress)
	for m := range maps.Values(d.messages) {
		l.Restore(m.ref, m.at)
	}
	return l
}

func message(id uint64, flags Flags) Ref {
	return Ref{ID: id, Order: NewOrder(0, id), Size: 1, Flags: flags}
}

func credit(accepted uint64) Receipt {
	return Receipt{Accepted: accepted, MaxMessages: math.MaxUint64, MaxBytes: math.MaxUint64}
}

func confirm(t *testing.T, l *Lane, r Receipt) Ref {
	t.Helper()
	refused, err := l.Confirm(r)
	if err != nil {
		t.Fatal(err)
	}
	return refused
}

// inDoubt returns a lane in epoch 7 that has had messages 1-2 confirmed and has sent 3-5.
func inDoubt(t *testing.T) (*Lane, *disk) {
	d := newDisk()
	l := d.restart()
	l.Open(Position{Epoch: 1}, 7, func() {})
	confirm(t, l, credit(0))
	for id := uint64(1); id <= 5; id++ {
		l.Add(message(id, Persistent), true)
	}
	if refs, _ := l.Outgoing(10, 10); refs != nil {
		t.Fatal("messages left before their numbers were on disk")
	}
	d.sync()
	l.Outgoing(10, 10)
	confirm(t, l, credit(2))
	d.sync()
	return l, d
}

func TestOpenSettlesAgainstTheStatedPosition(t *testing.T) {
	for name, c := range map[string]struct {
		stated  Position
		waiting []uint64
		want    Finding
	}{
		"none arrived":      {Position{7, 2}, []uint64{3, 4, 5}, Finding{}},
		"some arrived":      {Position{7, 4}, []uint64{5}, Finding{}},
		"all arrived":       {Position{7, 5}, nil, Finding{}},
		"sender restored":   {Position{7, 9}, nil, Finding{Diverged: true, Forgotten: 4}},
		"unknown epoch":     {Position{8, 9}, nil, Finding{Diverged: true, Forgotten: 7, Unresolved: 3}},
		"receiver restored": {Position{7, 1}, nil, Finding{Diverged: true, Lost: 1, Unresolved: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			_, d := inDoubt(t)
			l := d.restart()
			if got := l.Open(c.stated, 11, func() {}); got != c.want {
				t.Errorf("found %+v, want %+v", got, c.want)
			}
			d.sync()
			for _, l := range []*Lane{l, d.restart()} {
				if got := ids(slices.Collect(l.Waiting.From(0))); !slices.Equal(got, c.waiting) || l.InDoubt() != 0 || l.Unresolved() != c.want.Unresolved {
					t.Errorf("waiting %v, %d in doubt, %d unresolved", got, l.InDoubt(), l.Unresolved())
				}
			}
		})
	}
}

func TestResolveDiscardsOrRestores(t *testing.T) {
	for arrived, want := range map[bool]int{true: 0, false: 3} {
		l, d := inDoubt(t)
		l.GiveUp()
		if n := l.Resolve(arrived, 100); n != 3 {
			t.Errorf("resolved %d, want 3", n)
		}
		d.sync()
		if l = d.restart(); l.Len() != want || l.Waiting.Len() != want {
			t.Errorf("arrived=%v leaves %d, of which %d wait; want %d", arrived, l.Len(), l.Waiting.Len(), want)
		}
	}
}

func TestConfirmationOfWhatWasNotSentIsAnError(t *testing.T) {
	for _, accepted := range []uint64{1, 6} {
		l, _ := inDoubt(t)
		if _, err := l.Confirm(credit(accepted)); err == nil || l.InDoubt() != 3 {
			t.Errorf("a receipt for %d gave %v and left %d in doubt", accepted, err, l.InDoubt())
		}
	}
}

// Persistent messages arrive once and in order, and others at most once, whatever
// crashes, breaks, refusals and lost receipts come between.
func TestOnceOnlyThroughFaults(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 1))
		d := newDisk()
		l := d.restart()
		var (
			position       = Position{Epoch: 1}
			open           bool
			accepted       uint64
			confirmed, got []uint64
			seen           = map[uint64]bool{}
		)
		step := func(roll int, id uint64) {
			switch {
			case roll < 30:
				ref := message(id, min(Flags(random.IntN(4)), Persistent))
				l.Add(ref, random.IntN(2) == 0)
				if ref.Flags.Has(Persistent) {
					d.After(func() { confirmed = append(confirmed, id) })
				}
			case roll < 50:
				d.sync()
			case roll < 53:
				l, open = d.restart(), false
			case roll < 56:
				l.Break()
				open = false
			case !open:
				if found := l.Open(position, 2+random.Uint64N(1<<62), func() {}); found.Diverged {
					t.Fatalf("seed %d: a rollback was found where there was none: %+v", seed, found)
				}
				open, accepted = true, 0
				confirm(t, l, credit(0))
			case roll < 65:
				l.Number(0)
			case roll < 75:
				confirm(t, l, credit(accepted))
			default:
				refs, after := l.Outgoing(1+random.IntN(3), 100)
				if len(refs) > 0 && after.Number != position.Number {
					t.Fatalf("seed %d: a batch follows %d, but the receiver is at %d", seed, after.Number, position.Number)
				}
				for _, ref := range refs {
					if roll < 78 {
						if refused := confirm(t, l, Receipt{Accepted: accepted, Refused: true}); refused != ref {
							t.Fatalf("seed %d: refused %+v, want %+v", seed, refused, ref)
						}
						open = false
						return
					}
					if seen[ref.ID] {
						t.Fatalf("seed %d: message %d arrived twice", seed, ref.ID)
					}
					seen[ref.ID] = true
					if accepted++; ref.Flags.Has(Persistent) {
						got, position = append(got, ref.ID), Position{after.Epoch, position.Number + 1}
					}
				}
			}
		}
		for id := range uint64(300) {
			step(random.IntN(100), id+1)
		}
		for range 300 {
			for _, roll := range []int{60, 40, 99, 70} {
				step(roll, 0)
			}
		}
		if !slices.Equal(got, confirmed) || l.Len() != 0 || len(d.messages) != 0 {
			t.Fatalf("seed %d: got %v, want %v; %d left on the lane, %d on disk", seed, got, confirmed, l.Len(), len(d.messages))
		}
	}
}
