package store

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/siding-mq/siding/xmitq"
)

// churn puts and deletes while space is reclaimed without a break, until it is killed.
// After each commit it prints the id of a message that it will keep, and of one that it has deleted.
func churn(t *testing.T, dir string) {
	o := must(open(dir))(t)
	go func() {
		for {
			if _, err := o.local.reclaim(t.Context(), effort{share: 1 << 30}); err != nil {
				panic(err)
			}
		}
	}()
	var queued []xmitq.Ref
	for {
		kept := o.put(xmitq.Persistent, make([]byte, rand.IntN(2*smallBytes)))
		queued = append(queued, o.put(xmitq.Persistent, make([]byte, 256<<10)))
		check(t, o.Wait())
		if len(queued) > 4 {
			o.DeleteMessage(queued[0])
			check(t, o.Wait())
			fmt.Println(kept.ID, queued[0].ID)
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
	defer func() { check(t, o.close()) }()
	stored := func(id uint64) bool {
		return slices.ContainsFunc(o.messages, func(m Message) bool { return m.Ref.ID == id })
	}
	if slices.ContainsFunc(deleted, stored) {
		t.Error("a deleted message came back")
	}
	if gone, lost := slices.DeleteFunc(kept, stored), o.list(t).lost; len(gone)+len(lost) > 0 {
		t.Errorf("these are gone: %v, and these cannot be read: %v", gone, lost)
	}
	t.Logf("%d value logs were begun", must(o.local.newest(valueLog))(t).id)
}
