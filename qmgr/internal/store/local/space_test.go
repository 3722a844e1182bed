// Badger 4.9.6 has a race of its own, which heavy traffic shows: its collector reads the memtable's highest version
// while a transaction raises it. Either value will do, since a lower one only makes a compaction keep more.
//go:build !race

package local

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/space"
	"github.com/siding-mq/siding/qmgr/internal/wal"
	"github.com/siding-mq/siding/xmitq"
)

const (
	mib = 1 << 20
	// slackBytes is the waste that a quiet Badger may keep.
	slackBytes = 16 * mib
	// drainedBytes is the most that a drained store keeps, besides its ballast: Badger's slack, waste too
	// small to set off a reclaim and write-ahead log, and the log's tail and spare, which may have overshot.
	drainedBytes = 3*slackBytes + 3*wal.SegmentBytes
)

// awaitShrinking waits, for the minute that is promised, until the store takes no more than its ballast and so many bytes.
func (o *opened) awaitShrinking(t *testing.T, bytes int64) {
	t.Helper()
	start := time.Now()
	var used int64
	defer func() { t.Logf("down to %d MiB after %.1f s", used/mib, time.Since(start).Seconds()) }()
	o.eventually(t, "the store has shrunk", func() bool {
		ballast, err := os.Stat(filepath.Join(o.local.dir, space.BallastFile))
		used = must(o.Disk())(t).Used
		return err == nil && used-durable.UsedBytes(ballast) <= bytes
	})
}

// traffic is a queue that messages pass through.
type traffic struct {
	size, perCommit int
	backlog, total  int64
	// stays keeps every nth message for good.
	stays int
}

func (tr traffic) String() string {
	return fmt.Sprintf("size=%d,batch=%d,backlog=%dMiB,stays=%d", tr.size, tr.perCommit, tr.backlog/mib, tr.stays)
}

// putAsAProducer stores a large body in pieces.
func (o *opened) putAsAProducer(data []byte) xmitq.Ref {
	body := store.Body{Data: data, Persistent: true}
	o.StageBody(&body)
	ref := xmitq.Ref{ID: o.SaveCopies(&body, 1), Size: uint32(len(data)), Flags: xmitq.Persistent}
	o.SaveMessage(5, ref, xmitq.Position{})
	o.Commit()
	return ref
}

// run returns the messages that are left, and by how much the store was at most larger than twice the backlog.
func (tr traffic) run(t *testing.T, o *opened) (left []xmitq.Ref, excess int64) {
	t.Helper()
	var queued, kept []xmitq.Ref
	var slowest time.Duration
	body, start := bytes.Repeat([]byte("x"), tr.size), time.Now()
	for n, measured := 0, start; int64(n*tr.size) < tr.total; {
		for range tr.perCommit {
			n++
			if tr.stays > 0 && n%tr.stays == 0 {
				kept = append(kept, o.putAsAProducer(body))
			} else {
				queued = append(queued, o.putAsAProducer(body))
			}
		}
		for ; int64(len(queued)*tr.size) > tr.backlog; queued = queued[1:] {
			o.DeleteMessage(queued[0])
		}
		began := time.Now()
		check(t, o.Wait())
		slowest = max(slowest, time.Since(began))
		if time.Since(measured) > 20*time.Millisecond {
			excess, measured = max(excess, must(o.Disk())(t).Used-int64(2*(len(queued)+len(kept))*tr.size)), time.Now()
		}
	}
	t.Logf("%d MiB at %.0f MiB/s; at most twice the backlog and %d MiB; slowest commit %v",
		tr.total/mib, float64(tr.total/mib)/time.Since(start).Seconds(), excess/mib, slowest.Round(time.Millisecond))
	return append(kept, queued...), excess
}

func TestSpaceComesBackUnderSteadyTraffic(t *testing.T) {
	t.Parallel()
	// A backlog of 10 MiB seldom leaves the log. One of 100 MiB takes every message through
	// Badger, and there each that stays would keep its whole pack.
	runs := []traffic{{15 << 10, 256, 100 * mib, 1024 * mib, 50}}
	// Only a long run waits as long as the log keeps its spares.
	limits := defaultLimits
	limits.spares = limits.idle
	if *long {
		limits = defaultLimits
		runs = []traffic{
			{100, 1024, 10 * mib, 768 * mib, 0},
			{1024, 256, 10 * mib, 2048 * mib, 0},
			{1024, 256, 10 * mib, 2048 * mib, 50},
			{1024, 256, 100 * mib, 2048 * mib, 50},
			{15 << 10, 64, 200 * mib, 1024 * mib, 0},
			{15 << 10, 64, 100 * mib, 3072 * mib, 50},
			{16 << 10, 64, 10 * mib, 2048 * mib, 10},
			{256 << 10, 16, 10 * mib, 3072 * mib, 0},
			{256 << 10, 16, 50 * mib, 3072 * mib, 0},
			{256 << 10, 16, 100 * mib, 3072 * mib, 0},
			{4 * mib, 2, 512 * mib, 3072 * mib, 0},
			{100 * mib, 1, 100 * mib, 3072 * mib, 0},
		}
	}
	for _, tr := range runs {
		t.Run(tr.String(), func(t *testing.T) {
			o := must(openWith(t.TempDir(), limits, nil))(t)
			defer func() { check(t, o.close()) }()
			left, excess := tr.run(t, o)
			if excess > 512*mib {
				t.Error("that is more than 512 MiB")
			}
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
	t.Parallel()
	// One stays in the tables, since no two share a page, and the other goes to the value log.
	for size, idsApart := range map[int]int{unpackedBytes - 100: 128, 1024: 0} {
		t.Run(fmt.Sprint("size=", size), func(t *testing.T) {
			t.Parallel()
			o := must(openWith(t.TempDir(), byHand, nil))(t)
			var refs []xmitq.Ref
			for body := make([]byte, size); len(refs)*size < 40*mib; {
				refs = append(refs, o.put(body))
				for range idsApart {
					o.NextID()
				}
			}
			check(t, o.checkpoint())
			for _, ref := range refs {
				o.DeleteMessage(ref)
			}
			o = o.reopen(t, defaultLimits)
			defer func() { check(t, o.close()) }()
			o.awaitShrinking(t, slackBytes+wal.SegmentBytes)
		})
	}
}
