package badgerdb

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
)

// populate stores a hundred values in the value log, and returns for each what deletes it. They are every
// kind that can be there: a large body, a pack, a note, and the long record of an object or a member.
func (o *opened) populate(t *testing.T) (deletions []func(*opened)) {
	t.Helper()
	large := make([]byte, smallBytes)
	for i := range 20 {
		for _, table := range []string{"object", "member"} {
			set := func(o *opened, long, short []byte) {
				o.checkpoint(t, func(c *Checkpoint) {
					check(t, c.SetRecord(fmt.Sprint(table, i), long))
					check(t, c.SetRecord(fmt.Sprint(table, "short", i), short))
				})
			}
			set(o, large, []byte{})
			deletions = append(deletions, func(o *opened) { set(o, nil, nil) })
		}
		dead, alone, packed := o.put(t, []byte{})[0], o.put(t, large), o.put(t, large[:smallBytes/2], large[:smallBytes/2])
		o.checkpoint(t, func(c *Checkpoint) { check(t, c.SetValue(dead.ID|store.NoteBit, large)) })
		deletions = append(deletions,
			func(o *opened) {
				o.delete(t, dead)
				o.checkpoint(t, func(c *Checkpoint) { check(t, c.DeleteValue(dead.ID|store.NoteBit)) })
			},
			func(o *opened) { o.delete(t, alone...) },
			func(o *opened) { o.delete(t, packed...) },
		)
	}
	return deletions
}

// withoutCompactors opens Badger again, which flushes its memtable, so that it compacts only when it is told to.
func (o *opened) withoutCompactors(t *testing.T) {
	t.Helper()
	o.stop()
	o.workers.Wait()
	check(t, o.badger.Close())
	o.badger = must(badger.OpenManaged(o.options().WithNumCompactors(0)))(t)
	o.badger.SetDiscardTs(o.version)
}

// The collector rewrites a value whose deletion no compaction has yet met, above
// that deletion. A compaction then drops the deletion, and the value is back.
func TestNothingReturnsWhenTheCollectorRevivesValues(t *testing.T) {
	t.Parallel()
	o := must(open(t.TempDir()))(t)
	deletions := o.populate(t)
	o = o.reopen(t)
	for i, remove := range deletions {
		if i == 70 {
			check(t, o.flush(t.Context()))
			o.withoutCompactors(t)
		}
		remove(o)
	}
	o.withoutCompactors(t)
	before := len(o.values(t))
	check(t, o.badger.RunValueLogGC(0.5))
	check(t, o.badger.Flatten(1))

	o = o.reopen(t)
	defer func() { check(t, o.Close()) }()
	if left := o.contents(t); len(left) > 0 {
		t.Errorf("these came back: %v", left)
	}
	// An engine sweeps what ValueIDs gives it and no message names.
	v, revived := must(o.View())(t), 0
	defer v.Close()
	o.checkpoint(t, func(c *Checkpoint) {
		check(t, v.ValueIDs(func(id uint64) {
			revived++
			check(t, c.DeleteValue(id))
		}))
	})
	if before != 0 || revived < 30 {
		t.Fatalf("there were %d values and then %d. Badger did not revive 30, so this shows nothing", before, revived)
	}
	if left := len(o.values(t)); left > 0 {
		t.Errorf("%d revived values were not swept", left)
	}
}

// A reader can keep a write-ahead log on disk long after it has been flushed.
func TestNothingReturnsFromALogThatWasAlreadyFlushed(t *testing.T) {
	t.Parallel()
	o := must(open(t.TempDir()))(t)
	deletions := o.populate(t)
	path := filepath.Join(o.config.Dir, badgerfile.AheadLog.Name(1))
	old := must(os.ReadFile(path))(t)
	for _, remove := range deletions {
		remove(o)
	}
	o.reclaimNow(t)
	check(t, o.Close())
	check(t, os.WriteFile(path, old, 0o600))
	o = must(open(o.config.Dir))(t)
	defer func() { check(t, o.Close()) }()
	if left := o.contents(t); len(left) > 0 {
		t.Errorf("%d things came back", len(left))
	}
}
