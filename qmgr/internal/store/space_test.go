package store

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/siding-mq/siding/xmitq"
)

// reclaimNow frees all that can be freed.
func (o *opened) reclaimNow(t *testing.T) {
	t.Helper()
	must(o.local.reclaim(t.Context(), effort{share: 1 << 30}))(t)
}

// folderBytes is what du would say.
func folderBytes(dir string) (sum int64) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			sum += usedBytes(info)
		}
	}
	return sum
}

// awaitShrinking waits, for the minute that is promised, until the store takes no more than its ballast and so many bytes.
func (o *opened) awaitShrinking(t *testing.T, bytes int64) {
	t.Helper()
	o.lock.Unlock()
	defer o.lock.Lock()
	start := time.Now()
	for {
		info, err := os.Stat(filepath.Join(o.local.dir, ballastFile))
		used := folderBytes(o.local.dir)
		if err == nil && used-usedBytes(info) <= bytes {
			t.Logf("down to %d MiB after %.1f s", used>>20, time.Since(start).Seconds())
			return
		} else if time.Since(start) > time.Minute {
			t.Fatalf("the store still takes %d MiB", used>>20)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// drainedBytes is the most that a drained store keeps, besides its ballast: its slack, waste too small to set off a reclaim, and its write-ahead log.
const drainedBytes = 48 << 20

// traffic is a queue that messages pass through.
type traffic struct {
	size, perCommit int
	backlog, total  int64
	// stays keeps every nth message for good.
	stays int
}

func (tr traffic) String() string {
	return fmt.Sprintf("size=%d,batch=%d,backlog=%dMiB,stays=%d", tr.size, tr.perCommit, tr.backlog>>20, tr.stays)
}

// run returns the messages that are left, and by how much the store was at most larger than twice the backlog.
func (tr traffic) run(t *testing.T, o *opened) (left []xmitq.Ref, excess int64) {
	t.Helper()
	var queued, kept []xmitq.Ref
	var slowest time.Duration
	body, start := bytes.Repeat([]byte("x"), tr.size), time.Now()
	for n, measured := 0, start; int64(n*tr.size) < tr.total; {
		for range tr.perCommit {
			if tr.size > smallBytes/2 {
				o.nextID += pageIDs // so that each is stored alone, as a slow producer's are
			}
			n++
			if tr.stays > 0 && n%tr.stays == 0 {
				kept = append(kept, o.put(xmitq.Persistent, body))
			} else {
				queued = append(queued, o.put(xmitq.Persistent, body))
			}
		}
		for ; int64(len(queued)*tr.size) > tr.backlog; queued = queued[1:] {
			o.DeleteMessage(queued[0])
		}
		began := time.Now()
		check(t, o.Wait())
		slowest = max(slowest, time.Since(began))
		if time.Since(measured) > 20*time.Millisecond {
			excess, measured = max(excess, folderBytes(o.local.dir)-int64(2*(len(queued)+len(kept))*tr.size)), time.Now()
		}
	}
	t.Logf("%d MiB at %.0f MiB/s; at most twice the backlog and %d MiB; slowest commit %v",
		tr.total>>20, float64(tr.total>>20)/time.Since(start).Seconds(), excess>>20, slowest.Round(time.Millisecond))
	return append(kept, queued...), excess
}

func TestSpaceComesBackUnderSteadyTraffic(t *testing.T) {
	const mib = 1 << 20
	runs := []traffic{{256 << 10, 16, 10 * mib, 640 * mib, 0}}
	if *long {
		runs = []traffic{
			{100, 1024, 10 * mib, 768 * mib, 0},
			{1024, 256, 10 * mib, 2048 * mib, 0},
			{1024, 256, 10 * mib, 2048 * mib, 50},
			{15 << 10, 64, 200 * mib, 1024 * mib, 0},
			{16 << 10, 64, 10 * mib, 2048 * mib, 10},
			{256 << 10, 16, 10 * mib, 3072 * mib, 0},
			{4 * mib, 2, 512 * mib, 3072 * mib, 0},
			{100 * mib, 1, 100 * mib, 3072 * mib, 0},
		}
	}
	for _, tr := range runs {
		t.Run(tr.String(), func(t *testing.T) {
			o := must(open(t.TempDir()))(t)
			defer func() { check(t, o.close()) }()
			left, excess := tr.run(t, o)
			if excess > 512*mib {
				t.Error("that is more than 512 MiB")
			}
			o.bodies.young, o.bodies.old = generation{}, generation{}
			for _, ref := range left {
				if body := must(o.Body(ref))(t); len(body) != tr.size {
					t.Fatalf("a message has %d bytes", len(body))
				}
				o.DeleteMessage(ref)
				o.CommitLazily()
			}
			check(t, o.Wait())
			o.awaitShrinking(t, drainedBytes)
		})
	}
}

func TestADrainedStoreShrinksThoughItRestartsAtOnce(t *testing.T) {
	// One stays in the tables, and the other goes to the value log.
	for _, tr := range []traffic{{size: smallBytes - 100, perCommit: 64}, {size: 1024, perCommit: 1024}} {
		t.Run(tr.String(), func(t *testing.T) {
			t.Parallel()
			tr.backlog, tr.total = 40<<20, 40<<20
			o := must(open(t.TempDir()))(t)
			left, _ := tr.run(t, o)
			for _, ref := range left {
				o.DeleteMessage(ref)
			}
			o = o.reopen(t)
			defer func() { check(t, o.close()) }()
			o.awaitShrinking(t, whenQuiet.slack)
		})
	}
}

func TestABodyCanBeReadWhileTheCollectorMovesIt(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	defer func() { check(t, o.close()) }()
	kept := o.put(xmitq.Persistent, make([]byte, smallBytes))
	check(t, o.Wait())
	gone := o.put(xmitq.Persistent, make([]byte, 2<<20))
	check(t, o.Wait())
	o.DeleteMessage(gone)
	check(t, o.Wait())
	txn := o.local.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	item := must(txn.Get(idKey(bodyPrefix, kept.ID)))(t)
	o.reclaimNow(t)
	if must(o.local.exists(logOf(item)))(t) {
		t.Fatalf("%s was not collected", logOf(item))
	}
	if body := must(valueOf(txn, item))(t); len(body) != smallBytes {
		t.Errorf("read %d bytes", len(body))
	}
}
