package transmit_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

// streamBytes of the budget for sending give one stream.
const streamBytes = 64 << 10

// defineMany defines the queues Q0, Q1...
func defineMany(m *Member, count int, attributes string) {
	commands := make([]string, count)
	for i := range commands {
		commands[i] = fmt.Sprintf("DEFINE QLOCAL(Q%d) %s", i, attributes)
	}
	m.Do(commands...)
}

// putToEach puts a message to each of the names that a format gives for 0, 1...
func putToEach(w *World, m *Member, format string, count int, message *route.Message) {
	w.Helper()
	for i := range count {
		w.Must(m.Send(m.Open(fmt.Sprintf(format, i)), message))
	}
}

func ofSize(bytes int) *route.Message {
	return &route.Message{Data: make([]byte, bytes), Priority: 4, Persistence: route.Persistent}
}

func expectEachToHave(w *World, m *Member, queues, depth int) {
	w.Helper()
	for i := range queues {
		Equal(w, fmt.Sprint("the depth of Q", i), m.Queues.Get(fmt.Sprint("Q", i)).Depth(), depth)
	}
}

func TestMemoryIsBoundedAtBothEndsWhateverTheLanesAndChannels(t *testing.T) {
	const lanes, size, budget = 12, 300 << 10, 4 << 20
	Run(t, func(w *World) {
		w.Budget.LanesSending, w.Budget.LanesReceiving = budget, budget
		a, b := w.Pair()
		c := w.Join("C")
		defineMany(b, lanes, "")
		w.Settle()
		putToEach(w, a, "Q%d@B", lanes, ofSize(size))
		putToEach(w, c, "Q%d@B", lanes, ofSize(size))
		sending, receiving := 0, 0
		w.Until("all have crossed", func() bool {
			sending, receiving = max(sending, a.Lanes.Lent()), max(receiving, b.Arrivals.Lent())
			return a.Depth()+c.Depth() == 0
		})
		if min(sending, receiving) < size || max(sending, receiving) > budget/4 {
			w.Fatalf("the sender held up to %d bytes and the receiver %d, of %d for batches of this size", sending, receiving, budget/4)
		}
		expectEachToHave(w, b, lanes, 2)
		w.Settle()
		Equal(w, "still lent", a.Lanes.Lent()+b.Arrivals.Lent(), 0)
	})
}

func TestALaneThatFindsTheMemoryTakenWaitsItsTurnAndHoldsUpNoSmallMessage(t *testing.T) {
	Run(t, func(w *World) {
		w.Budget.LanesReceiving = 3 << 20
		a, b := pair(w, "")
		slow := w.Join("C")
		defineMany(b, 1, "")
		w.Settle()
		w.Throttle(slow, b, 5*time.Millisecond)
		putToEach(w, slow, "Q%d@B", 1, ofSize(1100<<10))
		w.Until("B is reading it", func() bool { return b.Arrivals.Lent() > 0 })

		fleeting := ofSize(1100 << 10)
		fleeting.Persistence = route.NonPersistent
		putToEach(w, a, "Q%d@B", 1, fleeting)
		w.Until("it is turned away", func() bool { return a.Logged("waits its turn") == 1 })
		a.Put("Q", "small")
		b.Await("Q", "small")
		expectEachToHave(w, b, 1, 0)

		w.Until("both have crossed", func() bool { return a.Depth()+slow.Depth() == 0 })
		expectEachToHave(w, b, 1, 2)
		Equal(w, "given up", a.Discarded(discard.ChannelBroke), 0)
		Equal(w, "still lent", b.Arrivals.Lent(), 0)
	})
}

func TestLanesThatWaitTheirTurnKeepNoMemoryFromTheRestOfTheirChannel(t *testing.T) {
	const lanes, size = 24, 1100 << 10
	Run(t, func(w *World) {
		w.Budget.LanesSending, w.Budget.LanesReceiving = 3<<20, 3<<20
		a, b := pair(w, "")
		slow := w.Join("C")
		defineMany(b, lanes, "")
		w.Settle()
		w.Throttle(slow, b, 5*time.Millisecond)
		w.Must(slow.Send(slow.Open("Q@B"), ofSize(size)))
		w.Until("B is reading it", func() bool { return b.Arrivals.Lent() > 0 })
		putToEach(w, a, "Q%d@B", lanes, ofSize(size))
		w.Until("the slow one has crossed", func() bool { return slow.Depth() == 0 })
		if a.Logged("waits its turn") < 2 {
			w.Fatal("too few lanes were turned away")
		}
		began := time.Now()
		w.Until("all have crossed", func() bool { return a.Depth() == 0 })
		if took := time.Since(began); took > 5*time.Second {
			w.Errorf("with the memory free, they took %v", took)
		}
		expectEachToHave(w, b, lanes, 1)
	})
}

func TestFullQueuesHoldUpNoOtherLaneThoughTheyOutnumberTheStreams(t *testing.T) {
	const streams, full = 4, 20
	Run(t, func(w *World) {
		w.Budget.LanesSending = streams * streamBytes
		a, b := pair(w, "")
		defineMany(b, full, "MAXDEPTH(1)")
		for range 2 {
			putToEach(w, a, "Q%d@B", full, ofSize(10))
		}
		w.Pass(20 * time.Second)
		Equal(w, "waiting for room", a.Depth(), full)
		Equal(w, "streams", a.Lanes.Streams(), streams)

		a.Put("Q", "1")
		w.Settle()
		Equal(w, "on the queue with room", b.On("Q"), "1")
		for i := range full {
			b.Clear(fmt.Sprint("Q", i))
		}
		w.Pass(9 * time.Second)
		expectEachToHave(w, b, full, 1)
	})
}

func TestBusyLanesTakeTurnsAtTheStreamsAndLoseNothing(t *testing.T) {
	const lanes, rounds = 5, 150
	for _, short := range []string{"sender", "receiver"} {
		t.Run(short, func(t *testing.T) {
			Run(t, func(w *World) {
				if short == "sender" {
					w.Budget.LanesSending = 2 * streamBytes
				} else {
					w.Budget.LanesReceiving = streamBytes
				}
				a, b := w.Pair()
				defineMany(b, lanes, "")
				fleeting := ofSize(10)
				fleeting.Persistence = route.NonPersistent
				for range rounds {
					putToEach(w, a, "Q%d@B", lanes, fleeting)
					w.Pass(20 * time.Millisecond)
				}
				if streams := a.Lanes.Streams(); streams > 2 {
					w.Fatalf("%d streams are open", streams)
				}
				for i := range lanes {
					if depth := b.Queues.Get(fmt.Sprint("Q", i)).Depth(); depth < rounds/2 {
						w.Fatalf("Q%d has had only %d of %d", i, depth, rounds)
					}
				}
				awaitEmpty(w, a)
				expectEachToHave(w, b, lanes, rounds)
			})
		})
	}
}

func TestManyLanesCrossASlowLinkAsOneDoes(t *testing.T) {
	const messages, size = 300, 4000
	took := map[int]time.Duration{}
	for _, lanes := range []int{1, messages} {
		Run(t, func(w *World) {
			a, b := w.Pair()
			defineMany(b, lanes, "")
			w.Throttle(a, b, 10*time.Millisecond)
			began := time.Now()
			for range messages / lanes {
				putToEach(w, a, "Q%d@B", lanes, ofSize(size))
			}
			awaitEmpty(w, a)
			took[lanes] = time.Since(began)
			expectEachToHave(w, b, lanes, messages/lanes)
			Equal(w, "failures", a.Logged("nothing heard")+b.Logged("nothing heard"), 0)
		})
	}
	if took[messages] > took[1]*3/2 {
		t.Errorf("one lane took %v, and %d took %v", took[1], messages, took[messages])
	}
}

func TestAskingAboutManyLanesLetsOthersHaveTheLock(t *testing.T) {
	const lanes = 1000
	Run(t, func(w *World) {
		a, _, _ := w.Offline()
		putToEach(w, a, "Q%d@B", lanes, ofSize(10))
		for what, ask := range map[string]func(){
			"XMITSTAT": func() { Equal(w, "lanes listed", len(a.Transmissions()), lanes) },
			"CHSTATUS": func() { a.ChannelStatuses() },
			"MSGAGE":   func() { a.Lanes.Oldest(catalog.TransmitQueue) },
		} {
			Equal(w, "pauses of "+what, a.Lanes.Releases(ask), lanes/256)
		}
	})
}
