package queue_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

func TestNewGroupsGoRoundAndEachStaysWithItsConsumer(t *testing.T) {
	Run(t, func(w *World) {
		a, q := withQueue(w)
		first, second := attach(w, q, 100, 0, ""), attach(w, q, 100, 0, "")
		a.Put("Q", "1/a 2/b 3/a 4/c 5/b 6/d 7/a")
		serve(a, first, second)
		slices.Sort(first.got)
		slices.Sort(second.got)
		first.wasGiven("1/a 3/a 4/c 7/a")
		second.wasGiven("2/b 5/b 6/d")

		second.settle("2/b 5/b 6/d", queue.Accepted)
		a.Put("Q", "8/b")
		serve(a, first, second)
		second.wasGiven("8/b")
		Equal(w, "groups", q.Holds().Groups, 4)

		first.settle("1/a", queue.Accepted)
		first.leave()
		serve(a, second)
		second.wasGiven("3/a 4/c 7/a")
	})
}

func TestABusyOwnerHoldsUpOnlyItsOwnGroups(t *testing.T) {
	for _, selectorText := range []string{"", "label <> ''"} {
		Run(t, func(w *World) {
			a, q := withQueue(w)
			a.Put("Q", "1/a 2/a 3/b 4 5/a 6/b")
			w.Settle()
			busy := attach(w, q, 1, 0, selectorText)
			other := attach(w, q, 100, 0, selectorText)
			other.wasGiven("3/b 4 6/b")
			Equal(w, "why they wait", a.Backlog(q).Why, "GROUP")
			busy.grant(1)
			busy.wasGiven("1/a 2/a")
			busy.settle("1/a", queue.Accepted)
			busy.leave()
			serve(a, other)
			other.wasGiven("2/a 5/a")
		})
	}
}

func TestAClosedGroupIsFreeOnceItIsSettled(t *testing.T) {
	Run(t, func(w *World) {
		a, q := withQueue(w)
		first := attach(w, q, 2, 0, "")
		a.Put("Q", "1/a")
		w.Must(a.Send(a.Open("Q"), closing(w, "2/a")))
		a.Put("Q", "3/a")
		serve(a, first)
		second := attach(w, q, 100, 0, "")
		first.settle("1/a", queue.Accepted)
		serve(a, first, second)
		second.wasGiven("")
		first.settle("2/a", queue.Accepted)
		serve(a, first, second)
		second.wasGiven("3/a")
	})
}

func TestAGroupWaitsForAUnitOfWorkThatOutlivesItsConsumer(t *testing.T) {
	Run(t, func(w *World) {
		a, q := withQueue(w)
		a.Put("Q", "1/a 2/a")
		w.Settle()
		first, second := attach(w, q, 1, 0, ""), attach(w, q, 100, 0, "")
		get, _ := first.Enlist(first.holds[0].ID, queue.Accepted)
		first.leave()
		serve(a, second)
		second.wasGiven("")
		get.End(false)
		serve(a, second)
		second.wasGiven("1/a 2/a")
	})
}

func TestGroupingCanBeTurnedOff(t *testing.T) {
	Run(t, func(w *World) {
		a, q := withQueue(w)
		a.Do("DEFINE ADDRSET('#') GROUPING(NO)")
		a.Put("Q", "1/a 2/a 3/a")
		w.Settle()
		attach(w, q, 1, 0, "").wasGiven("1/a")
		attach(w, q, 100, 0, "").wasGiven("2/a 3/a")
	})
}

func TestAGroupWaitsForItsDelayedMessageAlsoAfterARestart(t *testing.T) {
	for _, selectorText := range []string{"", "label <> ''"} {
		Run(t, func(w *World) {
			a, q := withQueue(w)
			a.Do("ALTER QLOCAL(Q) RDLVDLY(60000)")
			a.Put("Q", "1/a 2/a 3/b 4 5/a")
			w.Settle()
			c := attach(w, q, 1, 0, selectorText)
			c.settle("1/a", queue.Failed)
			c.grant(100)
			c.wasGiven("1/a 3/b 4")
			c.settle("3/b 4", queue.Accepted)
			c.leave()

			a.Restart()
			q = a.Queues.Get("Q")
			c = attach(w, q, 100, 0, selectorText)
			c.wasGiven("")
			d := a.Backlog(q)
			Equal(w, "why they wait", d.Why, "REDELIVERY")
			w.Contains(d.Explanation, "later in their group: 2")
			w.Pass(time.Minute + Tick)
			serve(a, c)
			c.wasGiven("1/a 2/a 5/a")
		})
	}
}

// TestGroupsKeepTheirOrderWhateverConsumersDo also shows that no signal is lost, since a client takes only when it has one.
func TestGroupsKeepTheirOrderWhateverConsumersDo(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			Run(t, func(w *World) { playGroups(w, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func playGroups(w *World, random *rand.Rand) {
	a, q := withQueue(w)
	a.Do(fmt.Sprintf("ALTER QLOCAL(Q) RDLVDLY(%d) EXCLCONS(%s)", random.IntN(2)*300, []string{"NO", "NO", "NO", "YES"}[random.IntN(4)]))
	// unaccepted has each group's labels in order, and holder who has each message now.
	unaccepted, holder := map[string][]string{}, map[string]*client{}
	groupOf := func(label string) string { return label[strings.Index(label+"/", "/"):] }
	var clients []*client
	join := func() {
		c := attach(w, q, 0, random.IntN(3)/2, []string{"", "", "label <> ''"}[random.IntN(3)])
		c.onDelivery = func(d queue.Delivery) {
			label := labelOf(d)
			for _, earlier := range unaccepted[groupOf(label)] {
				if earlier == label || groupOf(label) == "" {
					break
				}
				if holder[earlier] != c {
					w.Fatalf("%s was given to a consumer that does not have %s", label, earlier)
				}
			}
			holder[label] = c
		}
		clients = append(clients, c)
	}
	settle := func(c *client, i int, outcome queue.Outcome) {
		label := labelOf(c.holds[i])
		c.settle(label, outcome)
		delete(holder, label)
		if outcome == queue.Accepted {
			unaccepted[groupOf(label)] = slices.DeleteFunc(unaccepted[groupOf(label)], func(other string) bool { return other == label })
		}
	}
	join()
	for n := range 400 {
		i := random.IntN(len(clients))
		switch c, action := clients[i], random.IntN(20); {
		case action < 7:
			label := fmt.Sprint(n, []string{"", "/a", "/b", "/c", "/d"}[random.IntN(5)])
			m := w.Message(label)
			if m.Group != "" && random.IntN(5) == 0 {
				m = closing(w, label)
			}
			w.Must(a.Send(a.Open("Q"), m))
			unaccepted[groupOf(label)] = append(unaccepted[groupOf(label)], label)
		case action < 10:
			c.grant(1 + random.IntN(4))
		case action < 15 && len(c.holds) > 0:
			settle(c, random.IntN(len(c.holds)), []queue.Outcome{queue.Accepted, queue.Accepted, queue.Failed, queue.Released}[random.IntN(4)])
		case action == 15 && len(clients) < 5:
			join()
		case action == 16 && len(clients) > 1:
			for _, d := range c.holds {
				delete(holder, labelOf(d))
			}
			c.leave()
			clients = slices.Delete(clients, i, i+1)
		case action == 17:
			w.Pass(Tick)
		default:
			serve(a, clients...)
		}
	}
	for _, c := range clients {
		c.grant(1000)
	}
	w.Until("every message is accepted", func() bool {
		serve(a, clients...)
		for _, c := range clients {
			for len(c.holds) > 0 {
				settle(c, 0, queue.Accepted)
			}
		}
		return q.Depth() == 0
	})
	for _, c := range clients {
		c.leave()
	}
	Equal(w, "what is held in the end", q.Holds(), queue.Holds{})
	for _, id := range []string{"a", "b", "c", "d"} {
		Equal(w, "a group is remembered", q.HasGroup(message.GroupNumber(id)), false)
	}
}
