package store

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/xmitq"
)

// populate stores a hundred values in the value log, and returns for each what deletes it.
// They are every kind that can be there: a large message, a pack, a note, and the long record of an object or a member.
func (o *opened) populate(t *testing.T) (deletions []func(*opened)) {
	t.Helper()
	large := strings.Repeat("x", smallBytes)
	for i := range 20 {
		for _, table := range []Table[string]{"object", "member"} {
			table.Save(o.Store, fmt.Sprint(i), large)
			table.Save(o.Store, fmt.Sprint("short", i), "")
			deletions = append(deletions, func(o *opened) {
				table.Delete(o.Store, fmt.Sprint(i))
				table.Delete(o.Store, fmt.Sprint("short", i))
			})
		}
		dead := o.put(xmitq.Persistent|xmitq.DeadLetter, nil)
		o.SaveNote(dead, []byte(large))
		check(t, o.Wait())
		half := []byte(large[:smallBytes/2])
		for _, refs := range [][]xmitq.Ref{
			{dead}, {o.put(xmitq.Persistent, []byte(large))}, {o.put(xmitq.Persistent, half), o.put(xmitq.Persistent, half)},
		} {
			deletions = append(deletions, func(o *opened) {
				for _, ref := range refs {
					o.DeleteMessage(ref)
				}
			})
		}
		check(t, o.Wait())
	}
	return deletions
}

func countBodies(db *badger.DB) (n int) {
	txn := db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte{bodyPrefix}})
	defer it.Close()
	for it.Rewind(); it.Valid(); it.Next() {
		n++
	}
	return n
}

// The collector rewrites a value whose deletion no compaction has yet met, above
// that deletion. A compaction then drops the deletion, and the value is back.
func TestNothingReturnsWhenTheCollectorRevivesValues(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	deletions := o.populate(t)
	o = o.reopen(t)
	o.local.reclaiming.Lock() // so that the housekeeper does not collect first
	for i, remove := range deletions {
		if i == 70 {
			check(t, o.Wait())
			check(t, o.local.flush(t.Context()))
		}
		remove(o)
	}
	check(t, o.Wait())
	dir := imageOf(t, o.local.dir).write(t)
	o.local.reclaiming.Unlock()
	check(t, o.close())

	// With no compactors, the steps come in the order that does the harm.
	options := (&LocalEngine{dir: dir}).badgerOptions().WithNumCompactors(0).WithLogger(nil)
	check(t, must(badger.OpenManaged(options))(t).Close())
	db := must(badger.OpenManaged(options))(t)
	db.SetDiscardTs(db.MaxVersion())
	before := countBodies(db)
	check(t, db.RunValueLogGC(0.5))
	check(t, db.Flatten(1))
	revived := countBodies(db) - before
	check(t, db.Close())
	if revived < 30 {
		t.Fatalf("Badger revived %d values, not 30, so this shows nothing", revived)
	}

	o = must(open(dir))(t)
	defer func() { check(t, o.close()) }()
	if left := o.list(t); len(o.messages)+len(left.lines)+len(left.lost) > 0 {
		t.Errorf("these came back: %v %v", o.messages, left)
	}
	if n := countBodies(o.local.db); n > 0 {
		t.Errorf("%d revived values were not swept", n)
	}
}

// A reader can keep a write-ahead log on disk long after it has been flushed.
func TestNothingReturnsFromALogThatWasAlreadyFlushed(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	deletions := o.populate(t)
	old := imageOf(t, o.local.dir)
	for _, remove := range deletions {
		remove(o)
	}
	check(t, o.Wait())
	o.reclaimNow(t)
	check(t, o.close())
	files := imageOf(t, o.local.dir)
	files["00001.mem"] = old["00001.mem"]
	if len(files["00001.mem"].data) == 0 {
		t.Fatalf("there was no such log among %v", slices.Collect(maps.Keys(old)))
	}
	if got := must(contents(t, files.write(t)))(t); len(got) > 0 {
		t.Errorf("%d things came back", len(got))
	}
}
