package queue_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

func TestUnsettledAndDelayedMessagesKeepTheirAgeAndCanBeBrowsed(t *testing.T) {
	Run(t, func(w *World) {
		a, q := withQueue(w)
		a.Do("DEFINE ADDRSET('#') RDLVDLY(3600000)")
		a.Put("Q", "r1 b2")
		came := q.Status().LastPut.Truncate(time.Millisecond)
		c := attach(w, q, 2, 0, "")
		serve(a, c)
		w.Pass(time.Minute)
		a.Put("Q", "r3")
		serve(a, c)
		browse := func(selectorText string) string {
			wants, err := selector.Compile(selectorText)
			w.Must(err)
			browser, err := q.Consume(queue.Options{Browse: true, Unsettled: true, Delayed: true, Selector: wants})
			w.Must(err)
			var seen []string
			for taken := take(w, browser, 1); len(taken) > 0; taken = take(w, browser, 1) {
				seen = append(seen, fmt.Sprint(labelOf(taken[0]), ":", taken[0].Unsettled))
			}
			w.Unlocked(func() { w.Must(browser.Close()) })
			return strings.Join(seen, " ")
		}
		Equal(w, "all", browse(""), "r1:true b2:true r3:false")
		Equal(w, "by a selector", browse("kind = 'b'"), "b2:true")
		Equal(w, "the holders", fmt.Sprint(q.Holders()), "map[:2]")
		Equal(w, "the age while they are held", q.Status().Earliest.Equal(came), true)

		c.settle("r1", queue.Failed)
		c.settle("b2", queue.Accepted)
		Equal(w, "once one is delayed", browse(""), "r3:false r1:false")
		Equal(w, "the age while it is", q.Status().Earliest.Equal(came), true)
	})
}

func TestWhatCameLessWhatLeftIsTheDepth(t *testing.T) {
	Run(t, func(w *World) {
		a, q := withQueue(w)
		a.Do("DEFINE QLOCAL(REJECTS)", "ALTER QLOCAL(Q) BOQNAME(REJECTS)")
		rejects := a.Queues.Get("REJECTS")
		check := func(when string, depth int) {
			w.Must(a.Store.Wait())
			Equal(w, "the depth "+when, q.Depth(), depth)
			for _, each := range []*queue.Queue{q, rejects} {
				s := each.Status()
				Equal(w, each.Definition.Name+" "+when, int(s.Puts-s.Left), s.Depth)
			}
		}
		a.Put("Q", "1 2 3 4")
		c := attach(w, q, 2, 0, "")
		serve(a, c)
		c.settle("1", queue.Accepted)
		c.settle("2", queue.Rejected)
		check("after a get and a rejection", 2)
		w.Contains(a.Backlog(rejects).Advice, "REPLAY QLOCAL(REJECTS)")
		_, err := rejects.MoveTo(q)
		w.Must(err)
		check("after a move", 3)
		a.Clear("Q")
		check("after a clearing", 0)
	})
}
