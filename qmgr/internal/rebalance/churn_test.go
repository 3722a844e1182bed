package rebalance_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// backlog is long enough to take several reads.
var backlog = strings.TrimSpace(strings.Repeat("steady ", 3000))

// readsForChurn has consumers with equality selectors come and go on some members, and returns how often A read bodies for that.
// The first two rounds are not counted: one may read the messages for the first time, and one to note their values.
func readsForChurn(w *World, a *Member, hosts ...*Member) int {
	reads := a.CountReads()
	for round := range 5 {
		if round == 2 {
			*reads = 0
		}
		for _, host := range hosts {
			detach := host.Consume("Q", fmt.Sprintf("label = 'reply%d'", round))
			w.Settle()
			detach()
			w.Settle()
			if host == a {
				*reads--
			}
		}
	}
	return *reads
}

func TestSelectorsThatComeAndGoCostAWaitingBacklogNothing(t *testing.T) {
	for _, steadyConsumer := range []bool{true, false} {
		Run(t, func(w *World) {
			a, b, c := preferringB(w, "CLWLMODE(ON_DEMAND)")
			if steadyConsumer {
				c.Consume("Q", "kind = 's'")
			}
			a.Put("Q", backlog+" wanted "+backlog)
			w.Settle()
			Equal(w, "reads", readsForChurn(w, a, b, c), 0)

			reads := a.CountReads()
			b.Consume("Q", "label = 'wanted'")
			w.Settle()
			Equal(w, "for B", a.WaitingFor(b), "wanted")
			Equal(w, "reads to find it", *reads, 1)
		})
	}
}

func TestSelectorsThatComeAndGoCostAQueuesBacklogNothing(t *testing.T) {
	Run(t, func(w *World) {
		a, b := backlogOnA(w, "MAXDEPTH(9999)", backlog+" wanted "+backlog)
		Equal(w, "reads", readsForChurn(w, a, b, a), 0)

		reads := a.CountReads()
		b.Consume("Q", "label = 'wanted'")
		b.Await("Q", "wanted")
		Equal(w, "reads to find it", *reads, 1)
	})
}

func TestWhatHasBeenCheckedMayBeSentWhileThePassGoesOn(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := preferringB(w, "CLWLMODE(ON_DEMAND)")
		c.Consume("Q", "kind = 's'")
		a.Put("Q", backlog)
		w.Settle()
		lane := a.Lane(c)
		head := lane.Waiting().Page(0, 1)[0].Order
		var mayBeSent []bool
		var look func()
		look = func() {
			mayBeSent = append(mayBeSent, head < a.Reallocator.FirstUnchecked(lane))
			a.OnNextRead = look
		}
		a.OnNextRead = look
		b.Consume("Q", "label LIKE 'reply%'")
		w.Settle()
		// The backlog takes twelve reads of 256.
		Equal(w, "the first message may be sent, at each read", fmt.Sprint(mayBeSent), "[false"+strings.Repeat(" true", 11)+"]")
	})
}

func TestACommittedPutHasOnlyItselfReadAgain(t *testing.T) {
	Run(t, func(w *World) {
		a, _, c := preferringB(w, "CLWLMODE(ON_DEMAND)")
		c.Consume("Q", "kind = 's'")
		a.Put("Q", backlog)
		w.Settle()
		reads := a.CountReads()
		a.Stage("Q", w.Message("staged"))(true)
		w.Settle()
		Equal(w, "reads", *reads, 1)
	})
}

// churn is consumers with random selectors, and messages with random labels.
type churn struct {
	*rand.Rand
	world    *World
	attached []attachment
}

type attachment struct {
	host   *Member
	wants  *selector.Selector
	detach func()
}

func (c *churn) label() string { return fmt.Sprintf("%c%d", "rgb"[c.IntN(3)], c.IntN(4)) }

func (c *churn) put(on *Member) {
	message := c.world.Message(c.label())
	message.Priority = 4 + c.IntN(2)
	c.world.Must(on.Send(on.Open("Q"), message))
}

func (c *churn) attach(host *Member) {
	label := c.label()
	forms := []string{"label = '%s'", "label = '%s'", "kind = '%.1s'", "label LIKE '%s'", "JMSPriority = 5 AND label = '%s'"}
	text := fmt.Sprintf(forms[c.IntN(len(forms))], label)
	wants, err := selector.Compile(text)
	c.world.Must(err)
	c.attached = append(c.attached, attachment{host, wants, host.Consume("Q", text)})
}

func (c *churn) detach() {
	if len(c.attached) > 0 {
		i := c.IntN(len(c.attached))
		detach := c.attached[i].detach
		c.attached = slices.Delete(c.attached, i, i+1)
		detach()
	}
}

func (c *churn) wantedAt(host *Member, subject *selector.Subject) bool {
	return slices.ContainsFunc(c.attached, func(a attachment) bool { return a.host == host && a.wants.Matches(subject) })
}

func TestWaitingMessagesEndUpWhereTheyBelongWhateverComesAndGoes(t *testing.T) {
	for seed := range uint64(10) {
		Run(t, func(w *World) {
			a, b, c := preferringB(w, "CLWLMODE(ON_DEMAND)")
			random := &churn{Rand: rand.New(rand.NewPCG(seed, 0)), world: w}
			attach := func() { random.attach([]*Member{b, c}[random.IntN(2)]) }
			put := func() { random.put(a) }
			during := func(f func()) func() { return func() { a.OnNextRead = f } }
			actions := []func(){put, put, put, attach, random.detach, random.detach, during(attach), during(put)}
			for step := range 100 {
				for range 1 + random.IntN(3) {
					actions[random.IntN(len(actions))]()
				}
				w.Settle()
				for lane := range a.Lanes.All() {
					for _, ref := range lane.Waiting().Page(0, math.MaxInt) {
						data, err := a.Store.Body(ref)
						w.Must(err)
						subject, belongsAt := queue.Subject(ref, data, "Q"), ""
						if random.wantedAt(b, subject) {
							belongsAt = string(b.Self)
						} else if random.wantedAt(c, subject) {
							belongsAt = string(c.Self)
						}
						Equal(w, fmt.Sprintf("seed %d, step %d: the lane of message %d", seed, step, ref.ID), string(lane.To().Member), belongsAt)
					}
				}
			}
		})
	}
}

func TestExactlyTheWantedMessagesAreRedistributedWhateverComesAndGoes(t *testing.T) {
	for seed := range uint64(5) {
		Run(t, func(w *World) {
			a, b := backlogOnA(w, "CLWLMODE(OFF_WITH_REDISTRIBUTION)", "")
			random := &churn{Rand: rand.New(rand.NewPCG(seed, 0)), world: w}
			put := func() { random.put(a) }
			actions := []func(){put, put, put, put, func() { random.attach(a) }, func() { random.attach(b) }, random.detach, random.detach, random.detach}
			for step := range 15 {
				// While B has no room, messages are sorted and sorted again, and none moves.
				b.Do("ALTER QLOCAL(Q) MAXDEPTH(0)")
				w.Pass(time.Second)
				for range 12 {
					actions[random.IntN(len(actions))]()
					w.Settle()
				}
				var staying []uint64
				for _, ref := range a.Queues.Get("Q").Page(0, math.MaxInt) {
					data, err := a.Store.Body(ref)
					w.Must(err)
					if subject := queue.Subject(ref, data, "Q"); random.wantedAt(a, subject) || !random.wantedAt(b, subject) {
						staying = append(staying, ref.ID)
					}
				}
				b.Do("ALTER QLOCAL(Q) MAXDEPTH(9999)")
				w.Pass(2 * time.Second)
				var stayed []uint64
				for _, ref := range a.Queues.Get("Q").Page(0, math.MaxInt) {
					stayed = append(stayed, ref.ID)
				}
				Equal(w, fmt.Sprintf("seed %d, step %d: on A", seed, step), fmt.Sprint(stayed), fmt.Sprint(staying))
			}
		})
	}
}
