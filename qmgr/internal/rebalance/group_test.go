package rebalance_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

func TestAStrandedGroupMovesWholeAndItsLaterMessagesFollow(t *testing.T) {
	Run(t, func(w *World) {
		a, b := backlogOnA(w, "", "red1/x blue2/x red3/y blue4/z")
		commit := a.Stage("Q", w.Message("blue5/x"))
		w.Settle()
		b.Consume("Q", "kind = 'r'")
		b.Await("Q", "red1/x blue2/x red3/y")
		commit(true)
		b.Await("Q", "red1/x blue2/x red3/y blue5/x")

		a.Restart()
		a.Consume("Q", "")
		a.Put("Q", "blue6/x")
		b.Await("Q", "red1/x blue2/x red3/y blue5/x blue6/x")
		Equal(w, "on A", a.On("Q"), "blue4/z")
	})
}

func TestAGroupThatIsStillBeingPutMovesInOrder(t *testing.T) {
	Run(t, func(w *World) {
		a, b := backlogOnA(w, "", "0/x")
		a.Restart() // which must not forget that the group may move
		b.Consume("Q", "")
		labels := []string{"0/x"}
		for n := 1; n < 300; n++ {
			labels = append(labels, fmt.Sprint(n, "/x"))
			w.Must(a.Lanes.Put(w.Context(), a.Open("Q"), w.Message(labels[n])))
			a.Store.CommitLazily() // so that some are always on their way to the disk
			w.Pass(time.Millisecond)
		}
		Equal(w, "left on A while the puts go on", a.Queues.Get("Q").Depth(), 0)
		b.Await("Q", strings.Join(labels, " "))
	})
}

func TestAGroupStaysIfItCannotMoveWholeOrHasBegun(t *testing.T) {
	for name, pin := range map[string]func(w *World, a, b *Member){
		"one was delivered before a restart": func(w *World, a, _ *Member) {
			c, err := a.Queues.Get("Q").Consume(queue.Options{})
			w.Must(err)
			w.Unlocked(func() {
				taken, _ := c.Take(1)
				c.Settle(taken[0].ID, queue.Accepted)
				err = c.Close()
			})
			w.Must(err)
			a.Restart()
		},
		"another member has put to it here": func(w *World, a, b *Member) {
			detach := a.Consume("Q", "")
			w.Settle()
			b.Put("Q", "3/x")
			a.Await("Q", "1/x 2/x 3/x")
			detach()
		},
		"one is not due": func(w *World, a, _ *Member) {
			later := w.Message("3/x")
			later.Due = time.Now().Add(time.Hour)
			w.Must(a.Send(a.Open("Q"), later))
		},
		"one is too large for the taker": func(_ *World, a, b *Member) {
			a.Put("Q", strings.Repeat("3", 300)+"/x")
			b.Do("ALTER QLOCAL(Q) MAXMSGL(200)")
		},
		"the taker has a filter":     func(_ *World, _, b *Member) { b.Do("ALTER QLOCAL(Q) FILTER('kind = ''1''')") },
		"it is larger than MAXUMSGS": func(_ *World, a, _ *Member) { a.Do("ALTER QMGR MAXUMSGS(1)") },
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(w *World) {
				a, b := backlogOnA(w, "", "1/x 2/x")
				pin(w, a, b)
				a.Put("Q", "1")
				w.Settle()
				b.Consume("Q", "")
				w.Pass(10 * time.Second)
				Equal(w, "on B", b.On("Q"), "1")
			})
		})
	}
}
