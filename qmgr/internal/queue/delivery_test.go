package queue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

func TestRedeliveryDelayGrowsUpToItsMaximum(t *testing.T) {
	for attributes, want := range map[string]string{
		"RDLVDLY(1000)": "[1s 1s 1s 1s]",
		"RDLVDLY(1000) RDLVMULT(1.5) RDLVMAX(3000)": "[1s 1.5s 2.25s 3s]",
		"RDLVDLY(1000) RDLVMULT(4)":                 "[1s 4s 10s 10s]",
	} {
		Run(t, func(w *World) {
			a, q := withQueue(w)
			a.Do("DEFINE ADDRSET('#') " + attributes)
			a.Put("Q", "1")
			c := attach(w, q, 100, 0, "")
			var delays []time.Duration
			for range 4 {
				serve(a, c)
				c.wasGiven("1")
				c.settle("1", queue.Failed)
				delay := time.Until(q.Holds().NextDue).Round(10 * time.Millisecond)
				delays = append(delays, delay)
				w.Pass(delay - time.Millisecond)
				serve(a, c)
				c.wasGiven("")
				w.Pass(2 * Tick)
			}
			Equal(w, attributes, fmt.Sprint(delays), want)
			serve(a, c)
			c.settle("1", queue.Released)
			Equal(w, "ready after a release", q.Ready(), 1)
		})
	}
}

func TestAnExclusiveQueueDeliversToOneConsumerUntilItLeaves(t *testing.T) {
	Run(t, func(w *World) {
		a, q := withQueue(w)
		a.Do("DEFINE ADDRSET('Q') EXCLCONS(YES)")
		first, second, third := attach(w, q, 2, 0, ""), attach(w, q, 2, 0, ""), attach(w, q, 100, 0, "")
		a.Put("Q", "1 2/a 3 4/b")
		serve(a, first, second, third)
		first.wasGiven("1 2/a")
		Equal(w, "why the rest wait", a.Backlog(q).Why, "EXCLUSIVE")
		first.settle("1", queue.Accepted)
		first.leave()
		serve(a, second, third)
		second.wasGiven("2/a 3")
		third.wasGiven("")
		a.Do("ALTER ADDRSET('Q') EXCLCONS(NO)")
		a.Queues.FollowSettings()
		serve(a, second, third)
		third.wasGiven("4/b")
	})
}

func TestALowerPriorityGetsOnlyWhatTheHigherCannotTake(t *testing.T) {
	Run(t, func(w *World) {
		a, q := withQueue(w)
		low, picky, high := attach(w, q, 100, -1, ""), attach(w, q, 100, 9, "kind = 'r'"), attach(w, q, 2, 5, "")
		a.Put("Q", "1 red 2 3 rose 4")
		serve(a, low, high, picky)
		picky.wasGiven("red rose")
		high.wasGiven("1 2")
		low.wasGiven("3 4")

		// Credit that a client takes back, as JMS does after a timed receive, is found out by asking.
		high.grant(1)
		high.credit = 0
		a.Put("Q", "5")
		serve(a, low, high, picky)
		low.wasGiven("5")
	})
}

func TestOnlyTheLastValueOfEachKeyIsDelivered(t *testing.T) {
	Run(t, func(w *World) {
		a, q := withQueue(w)
		a.Put("Q", "a1 b1 a2")
		w.Settle()
		a.Do("ALTER QLOCAL(Q) LASTVAL(YES) LVKEY('kind')")
		a.Await("Q", "b1 a2")
		a.Put("Q", "c1 b2 c2")
		w.Settle()
		Equal(w, "ready", a.On("Q"), "a2 b2 c2")

		c := attach(w, q, 2, 0, "")
		a.Put("Q", "a3 b3")
		w.Settle()
		c.settle("a2", queue.Released)
		Equal(w, "ready once an old value has come back", a.On("Q"), "c2 a3 b3")
		Equal(w, "counted", a.Discarded(discard.Superseded), 4)

		a.Crash() // which brings b2 back
		a.Restart()
		a.Put("Q", "c3")
		w.Must(a.Store.Wait())
		attach(w, a.Queues.Get("Q"), 100, 0, "").wasGiven("a3 b3 c3")

		a.Do("ALTER QLOCAL(Q) LVKEY('absent')")
		a.Put("Q", "d1 d2")
		a.Await("Q", "d1 d2")
	})
}

func TestExpiryDelayFillsInOnlyAMissingExpiry(t *testing.T) {
	Run(t, func(w *World) {
		a, _ := withQueue(w)
		a.Do("DEFINE ADDRSET('#') EXPIRYDL(1000)")
		own := w.Message("own")
		own.TTL = time.Hour
		w.Must(a.Send(a.Open("Q"), own))
		a.Put("Q", "none")
		w.Pass(900 * time.Millisecond)
		Equal(w, "before the delay", a.On("Q"), "own none")
		w.Pass(time.Minute)
		Equal(w, "after it", a.On("Q")+", "+a.On("EXPIRED"), "own, none")
	})
}

func TestOnlyABrowserThatAsksSeesScheduledMessages(t *testing.T) {
	Run(t, func(w *World) {
		a, q := withQueue(w)
		for i, label := range []string{"red3", "blue", "red2"} {
			m := w.Message(label)
			m.Due = time.Now().Add(time.Duration(3-i) * time.Hour)
			w.Must(a.Send(a.Open("Q"), m))
		}
		w.Settle()
		Equal(w, "why they wait", a.Backlog(q).Why, "SCHEDULED")
		a.Put("Q", "red1")
		w.Settle()
		red, err := selector.Compile("kind = 'r'")
		w.Must(err)
		for want, o := range map[string]queue.Options{"red1": {}, "red1 red2 blue red3": {Delayed: true}, "red1 red2 red3": {Delayed: true, Selector: red}} {
			o.Browse = true
			browser, err := q.Consume(o)
			w.Must(err)
			c := &client{w: w, Consumer: browser}
			c.grant(100)
			c.wasGiven(want)
			for _, d := range c.holds {
				Equal(w, "has no due time", d.Due.IsZero(), labelOf(d) == "red1")
			}
		}
	})
}

func TestIdleGroupsAreBounded(t *testing.T) {
	const most = 1 << 17
	Run(t, func(w *World) {
		a, q := withQueue(w)
		c, h := consume(w, q, ""), a.Open("Q")
		for n := 0; n <= most; {
			for range 4096 {
				n++
				w.Must(a.Send(h, &route.Message{Data: []byte{0}, Group: fmt.Sprint(n)}))
			}
			w.Must(a.Store.Wait())
			taken := take(w, c, 4096)
			w.Unlocked(func() {
				for _, d := range taken {
					c.Settle(d.ID, queue.Accepted)
				}
			})
		}
		Equal(w, "depth", q.Depth(), 0)
		Equal(w, "groups", q.Holds().Groups, most)
	})
}
