package queue_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// mostInOneHold is the most messages that a long job may deal with before others have the lock.
const mostInOneHold = 256

func withQueue(w *World) (*Member, *queue.Queue) {
	a := w.Add("A")
	a.Do("DEFINE QLOCAL(Q) MAXDEPTH(99999)", "DEFINE QLOCAL(EXPIRED) MAXDEPTH(99999)", "ALTER QMGR EXPIRYQ(EXPIRED)")
	return a, a.Queues.Get("Q")
}

func putMany(w *World, a *Member, count int, edit func(*route.Message)) {
	h := a.Open("Q")
	for range count {
		message := w.Message("x")
		edit(message)
		w.Must(a.Send(h, message))
	}
	w.Must(a.Store.Wait())
}

func consume(w *World, q *queue.Queue, selectorText string) *queue.Consumer {
	wants, err := selector.Compile(selectorText)
	w.Must(err)
	c, err := q.Consume(queue.Options{Selector: wants})
	w.Must(err)
	return c
}

func take(w *World, c *queue.Consumer, limit int) (taken []queue.Delivery) {
	var err error
	w.Unlocked(func() { taken, err = c.Take(limit) })
	w.Must(err)
	return taken
}

func TestAMessageWakesOnlyTheConsumerThatSelectsIt(t *testing.T) {
	Run(t, func(w *World) {
		a, q := withQueue(w)
		consumers := make([]*queue.Consumer, 100)
		for i := range consumers {
			consumers[i] = consume(w, q, fmt.Sprintf("label = 'reply%d'", i))
			take(w, consumers[i], 1)
		}
		woken := func() (which []int) {
			for i, c := range consumers {
				select {
				case <-c.Ready():
					which = append(which, i)
				default:
				}
			}
			return which
		}
		a.Put("Q", strings.Repeat("other ", 50)+"reply7")
		w.Settle()
		Equal(w, "woken by the put", fmt.Sprint(woken()), "[7]")
		reads := a.CountReads()
		got := take(w, consumers[7], 1)
		Equal(w, "taken", len(got), 1)
		Equal(w, "reads, and the end of Take, though 50 others came first", *reads, 2)

		take(w, consumers[7], 1)
		w.Unlocked(func() { consumers[7].Settle(got[0].ID, queue.Released) })
		Equal(w, "woken by its return", fmt.Sprint(woken()), "[7]")
		Equal(w, "taken again", len(take(w, consumers[7], 5)), 1)
	})
}

func TestAConsumerLetsOthersInWhileItPassesExpiredMessages(t *testing.T) {
	const expired = 10 * mostInOneHold
	Run(t, func(w *World) {
		a, q := withQueue(w)
		putMany(w, a, expired, func(m *route.Message) { m.TTL = time.Millisecond })
		a.Put("Q", "live")
		w.Pass(2 * time.Millisecond) // which is before the first sweep
		c := consume(w, q, "")
		largest := a.LargestStep(func() int { return int(q.Status().Expired) }, func() { Equal(w, "taken", len(take(w, c, 1)), 1) })
		Equal(w, "on the EXPIRYQ", a.Queues.Get("EXPIRED").Depth(), expired)
		if largest > 4*mostInOneHold {
			w.Errorf("%d expired between two commits", largest)
		}
	})
}

func TestASweepDoesABoundedShareForEachQueueInTurn(t *testing.T) {
	Run(t, func(w *World) {
		a, q := withQueue(w)
		a.Do("DEFINE QLOCAL(LATER)")
		putMany(w, a, 2*mostInOneHold, func(m *route.Message) { m.TTL = time.Minute })
		putMany(w, a, 2*mostInOneHold, func(m *route.Message) { m.Due = time.Now().Add(time.Minute) })
		later := w.Message("later")
		later.Due = time.Now().Add(2 * time.Minute)
		w.Must(a.Send(a.Open("LATER"), later))
		w.Must(a.Store.Wait())
		Equal(w, "more before anything is due", a.Queues.Sweep(time.Now()), false)

		done := func() int { return int(q.Status().Expired) + 2*mostInOneHold - q.Delayed() }
		then := time.Now().Add(time.Hour)
		Equal(w, "more", a.Queues.Sweep(then), true)
		Equal(w, "done in one sweep", done(), mostInOneHold)
		a.Queues.Sweep(then)
		Equal(w, "on the other queue after two", a.On("LATER"), "later")
		for a.Queues.Sweep(then) {
		}
		Equal(w, "done in the end", done(), 4*mostInOneHold)
	})
}

func TestMessagesWithRandomDelaysComeWhenDueAlsoAfterARestart(t *testing.T) {
	Run(t, func(w *World) {
		a, _ := withQueue(w)
		random, began := rand.New(rand.NewPCG(1, 0)), time.Now()
		var delays []int
		putMany(w, a, 1000, func(m *route.Message) {
			delays = append(delays, 1+random.IntN(20))
			m.Due = began.Add(time.Duration(delays[len(delays)-1]) * time.Second)
		})
		slices.Sort(delays)
		for second := 1; second <= 20; second++ {
			if second == 10 {
				a.Restart()
			}
			w.Pass(time.Until(began.Add(time.Duration(second)*time.Second + 2*Tick)))
			due, _ := slices.BinarySearch(delays, second+1)
			Equal(w, fmt.Sprint("ready after second ", second), a.Queues.Get("Q").Ready(), due)
		}
	})
}

func TestClosingAConsumerReturnsWhatItHadInSteps(t *testing.T) {
	const unsettled = 10 * mostInOneHold
	Run(t, func(w *World) {
		a, q := withQueue(w)
		putMany(w, a, unsettled, func(*route.Message) {})
		c := consume(w, q, "")
		Equal(w, "taken", len(take(w, c, unsettled)), unsettled)
		largest := a.LargestStep(q.Ready, func() { w.Unlocked(func() { w.Must(c.Close()) }) })
		Equal(w, "ready", q.Ready(), unsettled)
		if largest > 2*mostInOneHold {
			w.Errorf("%d returned between two commits", largest)
		}
	})
}

func TestDeletingAQueueDiscardsWhatIsUnsettledInSteps(t *testing.T) {
	const unsettled = 2*store.UnitMessages + 1
	Run(t, func(w *World) {
		a, q := withQueue(w)
		putMany(w, a, unsettled, func(*route.Message) {})
		Equal(w, "taken", len(take(w, consume(w, q, ""), unsettled)), unsettled)
		q.BeginDelete()
		steps := 1
		for !q.Clear(discard.TemporaryEnded) && steps < 10 {
			steps++
		}
		Equal(w, "steps", steps, 3)
		Equal(w, "depth", q.Depth(), 0)
	})
}
