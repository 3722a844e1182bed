package cluster

import (
	"maps"
	"testing"

	"pgregory.net/rapid"
)

func anyRecord(t *rapid.T, version int64) *Record {
	r := &Record{Header: Header{Name: "QM1", Stamp: Stamp{Joined: 1, Version: version}}, Queues: map[string]Queue{}}
	r.Suspended = rapid.Bool().Draw(t, "suspended")
	for name, rank := range rapid.MapOf(rapid.SampledFrom([]string{"A", "B", "C", "D"}), rapid.Uint8Max(1)).Draw(t, "queues") {
		r.Queues[name] = Queue{Name: name, Rank: rank}
	}
	return r
}

func TestAChangeRebuildsTheNewerRecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old, next := anyRecord(t, 1), anyRecord(t, 2)
		before := maps.Clone(old.Queues)
		for _, base := range []*Record{old, nil} {
			got, ok := next.Since(base).Apply(old)
			if !ok || got.Stamp != next.Stamp || got.Suspended != next.Suspended || !maps.Equal(got.Queues, next.Queues) {
				t.Fatalf("the change since %+v gave %+v, want %+v", base, got, next)
			}
		}
		if !maps.Equal(old.Queues, before) {
			t.Fatal("applying a change altered the shared record")
		}
		for _, other := range []*Record{anyRecord(t, 3), nil} {
			if _, ok := next.Since(old).Apply(other); ok {
				t.Fatalf("a change made against version 1 applied to %+v", other)
			}
		}
	})
}

func TestOnlyJoiningAgainUndoesARemoval(t *testing.T) {
	ascending := []Stamp{{Joined: 1, Version: 1}, {Joined: 1, Version: 9}, {Joined: 1, Removed: true, Version: 2}, {Joined: 2, Version: 1}}
	for i, s := range ascending {
		for j, other := range ascending {
			if got := s.After(other); got != (i > j) {
				t.Errorf("%+v after %+v is %v", s, other, got)
			}
		}
	}
}
