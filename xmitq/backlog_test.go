package xmitq

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBacklogAgreesWithASortedSlice(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var backlog Backlog
		var model, out []Ref
		add := func(ref Ref) {
			backlog.Add(ref)
			i, _ := slices.BinarySearchFunc(model, ref, func(a, b Ref) int { return cmp.Compare(a.Order, b.Order) })
			model = slices.Insert(model, i, ref)
		}
		for id := range uint64(4000) {
			switch roll := random.IntN(10); {
			case roll < 6:
				add(Ref{ID: id, Order: NewOrder(uint8(random.IntN(3)), id), Target: random.Uint32N(2)})
			case roll < 9 && len(model) > 0:
				i := random.IntN(len(model)) * random.IntN(2)
				if !backlog.Remove(model[i].Order) || backlog.Remove(model[i].Order) {
					t.Fatalf("seed %d: a message was not removed exactly once", seed)
				}
				out, model = append(out, model[i]), slices.Delete(model, i, i+1)
			case len(out) > 0:
				add(out[0])
				out = out[1:]
			}
		}
		if got := slices.Collect(backlog.From(0)); !slices.Equal(got, model) || backlog.Len() != len(model) {
			t.Fatalf("seed %d: the backlog has %d messages out of order or astray, want %d", seed, len(got), len(model))
		}
		unbound := len(slices.DeleteFunc(model, func(r Ref) bool { return r.Target == 0 }))
		if backlog.Targets()[1] != unbound {
			t.Fatalf("seed %d: %d unbound, want %d", seed, backlog.Targets()[1], unbound)
		}
	}
}

func TestHigherPriorityComesFirst(t *testing.T) {
	var backlog Backlog
	for id, priority := range []uint8{0, 9, 4, 9} {
		backlog.Add(Ref{ID: uint64(id), Order: NewOrder(priority, uint64(id))})
	}
	if got := ids(slices.Collect(backlog.From(0))); !slices.Equal(got, []uint64{1, 3, 2, 0}) {
		t.Errorf("order is %v", got)
	}
}

func TestExpireTakesOnlyWhatIsDue(t *testing.T) {
	var backlog Backlog
	for id, expiry := range []int64{0, 10, 30, 10, 10} {
		backlog.Add(Ref{ID: uint64(id), Order: NewOrder(0, uint64(id)), Expiry: expiry})
	}
	for _, step := range []struct {
		now  int64
		want []uint64
	}{{9, nil}, {10, []uint64{1, 3}}, {10, []uint64{4}}, {29, nil}, {30, []uint64{2}}, {1 << 50, nil}} {
		if got := ids(backlog.Expire(step.now, 2)); !slices.Equal(got, step.want) {
			t.Fatalf("at %d expired %v, want %v", step.now, got, step.want)
		}
	}
}

func ids(refs []Ref) (ids []uint64) {
	for _, ref := range refs {
		ids = append(ids, ref.ID)
	}
	return ids
}

func TestExpireFindsAllThatIsDueWhereverItWasInserted(t *testing.T) {
	const count, times = 5000, 50
	random := rand.New(rand.NewPCG(1, 0))
	var backlog Backlog
	due := map[int64]int{}
	for _, arrival := range random.Perm(count) {
		expiry := random.Int64N(times)
		backlog.Add(Ref{Order: NewOrder(0, uint64(arrival)), Expiry: expiry})
		due[expiry]++
	}
	for now := int64(1); now < times; now++ {
		found := 0
		for backlog.EarliestExpiry() == now {
			found += len(backlog.Expire(now, 30))
		}
		if found != due[now] {
			t.Fatalf("at %d, %d expired, want %d", now, found, due[now])
		}
	}
	if backlog.Len() != due[0] || backlog.EarliestExpiry() != 0 {
		t.Errorf("%d are left, want %d, and the earliest expiry is %d", backlog.Len(), due[0], backlog.EarliestExpiry())
	}
}
