package badgerdb

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
	"github.com/siding-mq/siding/xmitq"
)

// numbered returns so many bodies of one length, each filled with its number.
func numbered(count, size int) (bodies [][]byte) {
	for i := range count {
		bodies = append(bodies, bytes.Repeat([]byte{byte(i)}, size))
	}
	return bodies
}

func TestOneMessageDoesNotKeepItsPack(t *testing.T) {
	for meanwhile, do := range map[string]func(o *opened, older *View) *opened{
		"nothing": func(o *opened, _ *View) *opened { return o },
		"a restart": func(o *opened, _ *View) *opened {
			o = o.reopen(t)
			o.contents(t)
			return o
		},
		"a backup that began before": func(o *opened, older *View) *opened {
			list(t, older)
			return o
		},
	} {
		o, bodies := must(open(t.TempDir()))(t), numbered(100, 1000)
		refs := o.put(t, bodies...)
		if values := o.values(t); len(values) != 1 {
			t.Errorf("one checkpoint stored its bodies in %d values", len(values))
		}
		kept, older := refs[50], must(o.View())(t)
		o.delete(t, slices.Delete(refs, 50, 51)...)
		o = do(o, older)
		older.Close()
		check(t, o.Repack(0))
		if values := o.values(t); !slices.Equal(values, []int{1000 + durable.SealBytes}) {
			t.Errorf("after %s, one message of 1000 bytes keeps values of %v", meanwhile, values)
		}
		o = o.reopen(t)
		if !bytes.Equal(must(o.body(kept))(t), bodies[50]) {
			t.Error("the body changed")
		}
		check(t, o.Close())
	}
}

func TestASnapshotOutlastsDeletionCompactionAndCollection(t *testing.T) {
	t.Parallel()
	o := must(open(t.TempDir()))(t)
	// What goes before the snapshot makes the first value log worth collecting.
	o.delete(t, o.put(t, numbered(80, smallBytes)...)...)
	refs := o.put(t, slices.Concat(numbered(20, 100), numbered(20, smallBytes))...)
	setOthers := func(value []byte, epoch uint64) {
		o.checkpoint(t, func(c *Checkpoint) {
			check(t, c.SetRecord("long", value))
			check(t, c.SetLane(store.LaneChange{Lane: 5, Progress: xmitq.Progress{Epoch: epoch}}))
		})
	}
	setOthers(make([]byte, smallBytes), 1)
	o = o.reopen(t)
	defer func() { check(t, o.Close()) }()
	want, v := o.contents(t), must(o.View())(t)
	defer v.Close()

	o.delete(t, refs...)
	setOthers(nil, 2)
	o.put(t, []byte("later"))
	o.reclaimNow(t)
	if must(o.exists(badgerfile.ValueLog.Name(1)))(t) {
		t.Fatal("the value log was not collected, so this shows nothing")
	}
	if got, losses := list(t, v); len(losses) > 0 || len(got) != len(refs)+2 || !slices.Equal(got, want) {
		t.Errorf("the snapshot has %d things of %d, and lost %v", len(got), len(want), losses)
	}
}

func TestWhatASnapshotKeptIsFreedThoughNothingMoreIsWritten(t *testing.T) {
	t.Parallel()
	o := must(open(t.TempDir()))(t)
	refs := o.put(t, make([]byte, 4<<20))
	o = o.reopen(t)
	defer func() { check(t, o.Close()) }()
	v := must(o.View())(t)
	o.delete(t, refs...)
	v.Close()
	o.reclaimNow(t)
	if u := must(o.measureUse(t.Context()))(t); u.logs >= 4<<20 {
		t.Errorf("the value logs still have %d bytes", u.logs)
	}
}

func TestABodyCanBeReadWhileTheCollectorMovesIt(t *testing.T) {
	t.Parallel()
	o := must(open(t.TempDir()))(t)
	defer func() { check(t, o.Close()) }()
	refs := o.put(t, make([]byte, smallBytes), make([]byte, 2<<20))
	o.delete(t, refs[1])
	txn := o.latest()
	defer txn.Discard()
	item := must(txn.Get(idKey(valuePrefix, refs[0].ID)))(t)
	o.reclaimNow(t)
	if log := badgerfile.LogOf(item); must(o.exists(log))(t) {
		t.Fatalf("%s was not collected", log)
	}
	if body := must(valueOf(txn, item))(t); len(body) != smallBytes {
		t.Errorf("read %d bytes", len(body))
	}
}

// churn puts and deletes while space is reclaimed without a break, until it is killed.
// After each deletion it prints the id of a message that it will keep, and of the one that it has deleted.
func churn(t *testing.T, dir string) {
	o := must(open(dir))(t)
	go func() {
		for {
			if _, err := o.reclaim(t.Context(), allThatCanBe); err != nil {
				panic(err)
			}
		}
	}()
	var queued []xmitq.Ref
	for {
		refs := o.put(t, make([]byte, rand.IntN(2*smallBytes)), make([]byte, 256<<10))
		queued = append(queued, refs[1])
		if len(queued) > 4 {
			o.delete(t, queued[0])
			fmt.Println(refs[0].ID, queued[0].ID)
			queued = queued[1:]
		}
	}
}

// What a kill leaves of a flush, a compaction or a collection must not be taken for damage.
func TestAKillWhileSpaceIsReclaimedLosesAndRevivesNothing(t *testing.T) {
	const child = "SIDING_TEST_CHURN"
	if dir := os.Getenv(child); dir != "" {
		churn(t, dir)
	}
	t.Parallel()
	dir, kills := t.TempDir(), 3
	if *long {
		kills = 60
	}
	var kept, deleted []uint64
	for range kills {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env, cmd.Stderr = append(os.Environ(), child+"="+dir), t.Output()
		words := bufio.NewScanner(must(cmd.StdoutPipe())(t))
		words.Split(bufio.ScanWords)
		check(t, cmd.Start())
		next := func() uint64 {
			if !words.Scan() {
				t.Fatal("it ended by itself")
			}
			return must(strconv.ParseUint(words.Text(), 10, 64))(t)
		}
		for range 1 + rand.IntN(100) {
			kept, deleted = append(kept, next()), append(deleted, next())
		}
		check(t, cmd.Process.Kill())
		_ = cmd.Wait() // which says that it was killed
	}
	o := must(open(dir))(t)
	defer func() { check(t, o.Close()) }()
	v, stored := must(o.View())(t), map[uint64]bool{}
	defer v.Close()
	check(t, v.Messages(func(s *Stored) error {
		stored[s.Ref.ID] = true
		_, err := v.Body(s)
		return err
	}, func(loss store.Loss) error { return loss.Cause }))
	isStored := func(id uint64) bool { return stored[id] }
	if slices.ContainsFunc(deleted, isStored) {
		t.Error("a deleted message came back")
	}
	if gone := slices.DeleteFunc(kept, isStored); len(gone) > 0 {
		t.Errorf("these are gone: %v", gone)
	}
	t.Logf("%d value logs were begun", must(o.newest(badgerfile.ValueLog))(t).ID)
}

// A refill brings such a body as it was stored.
func TestTheLargestBodyOfFormat1FitsOneValue(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	defer func() { check(t, o.Close()) }()
	body := make([]byte, 100<<20)
	ref := o.put(t, body)[0]
	if got := must(o.Value(ref.ID))(t); !bytes.Equal(got, body) {
		t.Errorf("%d of its %d bytes came back", len(got), len(body))
	}
}
