// Package parttest is the fixture for the tests of route, peer, transmit, rebalance and explain.
// It joins those parts into members of one cluster, with no disk, socket or wall clock.
//
// All members share one lock, and the test holds it. So nothing happens behind the test's
// back, except while it calls Pass, Until or Unlocked, or something that says that it releases the lock.
package parttest

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/budget"
	"github.com/siding-mq/siding/qmgr/internal/memnet"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// latency is how long a packet takes.
const latency = time.Millisecond

// World is the members of one test.
type World struct {
	*testing.T
	// OnProbe, if set, stands for the answer of a channel in an offline cluster.
	OnProbe func(channel string)
	// Budget is for the members that are loaded from now on.
	Budget budget.Sizes

	mu      pace.Mutex
	keyFile string
	network *memnet.Network
	members map[string]*Member
	// addresses and runs count those that have been given out.
	addresses, runs int
	// labels has the label of each message that has been made, by its data.
	labels map[string]string
	// tiers has the states that an offline cluster's channels are said to be in, where that is not available.
	// It is nil in a cluster that has a network.
	tiers map[string]cluster.Tier

	cutMu     sync.Mutex
	cut       map[[2]netip.Addr]bool
	throttles map[[2]netip.Addr]*throttle
}

// Run runs a test in a world of its own, on a clock that moves only when everything waits.
func Run(t *testing.T, test func(*World)) {
	synctest.Test(t, func(t *testing.T) {
		w := &World{T: t, Budget: budget.For(0), keyFile: filepath.Join(t.TempDir(), "key"), members: map[string]*Member{}, labels: map[string]string{}, cut: map[[2]netip.Addr]bool{}}
		w.throttles = map[[2]netip.Addr]*throttle{}
		w.network = memnet.New(func(from, to netip.Addr) (time.Duration, bool) {
			w.cutMu.Lock()
			defer w.cutMu.Unlock()
			path := [2]netip.Addr{from, to}
			if t := w.throttles[path]; t != nil && !w.cut[path] {
				return t.next()
			}
			return latency, w.cut[path]
		})
		w.mu.Lock()
		defer w.close()
		test(w)
	})
}

func (w *World) close() {
	for _, m := range w.members {
		m.Stop()
		if w.Failed() {
			w.Logf("the log of %s:\n%s", m.Name, m.log.String())
		}
	}
	w.mu.Unlock()
	w.network.Close()
}

func (w *World) newAddress() netip.Addr {
	w.addresses++
	return netip.AddrFrom4([4]byte{192, 0, 2, byte(w.addresses)})
}

// Offline returns the members A, B and C of a cluster that has no network. Each knows the others'
// records and consumers at once, and no message leaves its lane. See SetTier.
func (w *World) Offline() (a, b, c *Member) {
	w.tiers = map[string]cluster.Tier{}
	a, b, c = w.Add("A"), w.Add("B"), w.Add("C")
	for _, m := range []*Member{a, b, c} {
		m.Do(m.receiver())
	}
	return a, b, c
}

// SetTier has routing in an offline cluster take the channel to a member to be in a state.
func (w *World) SetTier(to *Member, tier cluster.Tier) {
	w.tiers[to.Channel()] = tier
	w.Share()
}

// Share tells the members of an offline cluster of each other's records and consumers. Do and Consume call it.
func (w *World) Share() {
	if w.tiers == nil {
		return
	}
	for _, m := range w.members {
		for _, other := range w.members {
			if other != m {
				m.learn(other)
			}
		}
		m.demandChanged()
	}
}

// Pair returns the members A and B of a cluster on the network. A is the repository.
func (w *World) Pair() (a, b *Member) {
	a = w.Add("A")
	a.Do("ALTER QMGR REPOS(C)", a.receiver())
	a.Start()
	return a, w.Join("B")
}

// Join starts another member of A's cluster, and waits until its channels to and from A run.
func (w *World) Join(name string) *Member {
	m := w.Add(name)
	m.Join()
	return m
}

// Cut loses the packets from one member to another, until Mend.
func (w *World) Cut(from, to *Member) {
	w.cutMu.Lock()
	defer w.cutMu.Unlock()
	w.cut[[2]netip.Addr{from.address, to.address}] = true
}

// throttle is a slow link with a router's queue before it.
type throttle struct {
	packetTime time.Duration
	freeAt     time.Time
}

// next returns the delay of one more packet, or that the queue is full.
func (t *throttle) next() (delay time.Duration, lost bool) {
	const queuePackets = 30
	wait := max(0, time.Until(t.freeAt))
	if wait > queuePackets*t.packetTime {
		return 0, true
	}
	t.freeAt = time.Now().Add(wait + t.packetTime)
	return wait + t.packetTime, false
}

// Throttle has each packet from one member to another take up the link for so long. 10 ms is about 1 Mbit/s.
func (w *World) Throttle(from, to *Member, packetTime time.Duration) {
	w.cutMu.Lock()
	defer w.cutMu.Unlock()
	w.throttles[[2]netip.Addr{from.address, to.address}] = &throttle{packetTime: packetTime}
}

// Mend undoes every Cut.
func (w *World) Mend() {
	w.cutMu.Lock()
	defer w.cutMu.Unlock()
	clear(w.cut)
}

// Unlocked calls something that takes the lock itself.
func (w *World) Unlocked(f func()) {
	w.mu.Unlock()
	defer w.mu.Lock()
	f()
}

// Pass lets the members work while the clock moves on.
func (w *World) Pass(d time.Duration) {
	w.Unlocked(func() {
		time.Sleep(d)
		synctest.Wait()
	})
}

// Settle lets the members do all that needs no timer longer than a few round trips.
func (w *World) Settle() { w.Pass(50 * latency) }

// Until lets the members work until something is true, for at most a minute.
func (w *World) Until(what string, holds func() bool) {
	w.Helper()
	for began := time.Now(); !holds(); w.Pass(latency + time.Since(began)/16) {
		if time.Since(began) > time.Minute {
			w.Fatalf("it never came true that %s", what)
		}
	}
}

// Must ends the test after an error.
func (w *World) Must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// Refused checks the reason code of an error.
func (w *World) Refused(err error, want reason.Code) {
	w.Helper()
	if err == nil || reason.Of(err) != want {
		w.Fatalf("got %v, want a refusal with %s", err, want.Name())
	}
}

// Equal ends the test unless two values are the same.
func Equal[T comparable](w *World, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// Contains ends the test unless a text has a part.
func (w *World) Contains(text, part string) {
	w.Helper()
	if !strings.Contains(text, part) {
		w.Fatalf("%q is missing from: %s", part, text)
	}
}

func (m *Member) receiver() string {
	return fmt.Sprintf("DEFINE CHANNEL(%s) CHLTYPE(CLUSRCVR) CLUSTER(C) CONNAME('%s')", m.Channel(), m.Conname())
}
