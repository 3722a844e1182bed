package store_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/xmitq"
)

func TestALongJobGivesWayOnlyWhileOthersAreHeldUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Even the quickest commit of this disk is slow, for which no job is to blame.
		const quickest = 30 * time.Millisecond
		commitTime := quickest
		w := open(t, memory.NewImage(), func(_ *store.Batch, write func()) error {
			time.Sleep(commitTime)
			write()
			return nil
		})
		defer func() { check(t, w.close()) }()
		// pauseAfter puts a message, waits for a commit that takes so long, and returns how long a job then rests.
		pauseAfter := func(wait func() error, took time.Duration) time.Duration {
			commitTime = took
			w.put([]byte("body"), xmitq.Persistent)
			check(t, wait())
			began := time.Now()
			check(t, w.Rest())
			return time.Since(began)
		}
		if pause := pauseAfter(w.Wait, quickest); pause != 0 {
			t.Errorf("it rested for %v on a disk that is always slow", pause)
		}
		if pause := pauseAfter(w.Rest, 10*quickest); pause != 0 {
			t.Errorf("it rested for %v though it had held up only itself", pause)
		}
		if pause := pauseAfter(w.Wait, 10*quickest); pause != 150*time.Millisecond {
			t.Errorf("it rested for %v after another was held up", pause)
		}
		time.Sleep(2 * time.Second)
		if pause := pauseAfter(w.Wait, quickest); pause != 0 {
			t.Errorf("it rested for %v when the delay was long over", pause)
		}
	})
}
