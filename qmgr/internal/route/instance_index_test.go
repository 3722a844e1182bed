package route

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/siding-mq/siding/cluster"
)

func indexOf(records ...*cluster.Record) *instanceIndex {
	x := &instanceIndex{byName: map[string][]advertised{}}
	x.follow(records)
	return x
}

func (x *instanceIndex) describe() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(x.byName)) {
		for _, a := range x.byName[name] {
			lines = append(lines, fmt.Sprint(name, a.record.Header, a.repeated, *a.queue))
		}
	}
	var matched []string
	for _, q := range x.matching.Match("X") {
		matched = append(matched, fmt.Sprint(*q))
	}
	return append(lines, slices.Sorted(slices.Values(matched))...)
}

func TestAnIndexThatFollowsChangesIsAsOneMadeAfresh(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	followed, live := indexOf(), map[cluster.Key]*cluster.Record{}
	for step := range 1000 {
		key := cluster.Key{Cluster: pick("C", "D"), Member: cluster.QMID(pick("1", "2", "3"))}
		record := &cluster.Record{Header: cluster.Header{Key: key, Name: pick("A", "A", "A", "B") + string(key.Member)}, Queues: map[string]cluster.Queue{}}
		record.Version = int64(step)
		for range random.IntN(4) {
			q := cluster.Queue{Name: pick("X", "Y", "Z"), Address: pick("", "X", "Y", "#"), Multicast: random.IntN(2) == 0}
			record.Queues[q.Name] = q
		}
		if live[key] = record; random.IntN(5) == 0 {
			delete(live, key)
		}
		records := slices.SortedFunc(maps.Values(live), func(a, b *cluster.Record) int {
			return compareAdvertised(advertised{&host{record: a}, &cluster.Queue{}}, advertised{&host{record: b}, &cluster.Queue{}})
		})
		followed.follow(records)
		if got, want := followed.describe(), indexOf(records...).describe(); !slices.Equal(got, want) {
			t.Fatalf("at step %d it has\n%q\nwant\n%q", step, got, want)
		}
	}
	if followed.follow(nil); len(followed.byName) > 0 || !followed.matching.IsEmpty() {
		t.Errorf("with no member left it has %q", followed.describe())
	}
}

func TestANewRecordHasOnlyItsChangedQueuesFiledAgain(t *testing.T) {
	before := &cluster.Record{Queues: map[string]cluster.Queue{"KEPT": {Name: "KEPT"}, "GONE": {Name: "GONE"}}}
	after := &cluster.Record{Queues: map[string]cluster.Queue{"KEPT": {Name: "KEPT"}, "NEW": {Name: "NEW"}}}
	x := indexOf(before)
	kept := x.byName["KEPT"][0].queue
	x.follow([]*cluster.Record{after})
	if a := x.byName["KEPT"][0]; a.queue != kept || a.record != after {
		t.Error("the queue that is the same was filed again, or has the old record")
	}
	if names := slices.Sorted(maps.Keys(x.byName)); !slices.Equal(names, []string{"KEPT", "NEW"}) {
		t.Errorf("it has %q", names)
	}
}
