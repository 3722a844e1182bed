// Package sim plays seeded histories of a cluster under faults, and audits each.
//
// The product's own code makes every decision about numbering, settling, credit,
// order, routing and records: xmitq at both ends of each lane, and cluster. What
// joins them in a queue manager is modelled here: the store, the network, local
// queues and the mover. A history runs on one goroutine, on a clock of its own,
// and draws every choice from its seed, so it replays exactly. Nothing here may
// let the order of a map decide anything.
package sim

import (
	"container/heap"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"

	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// millis is a time or a duration on the history's clock.
type millis = int64

const (
	minSites, maxSites = 3, 7

	// storm is how long faults are injected, and patience how long the cluster then has to settle.
	storm    millis = 3000
	patience millis = 30000
)

// History says what to play.
type History struct {
	Seed uint64
	// CrashAt, unless it is zero, adds a crash at that commit, counted from 1 over
	// all members: before it reaches the disk, or with CrashAfter just after.
	CrashAt    int
	CrashAfter bool
	// Trace, unless it is nil, is told each step.
	Trace io.Writer
}

// Outcome is what came of a history, or the sum of several.
type Outcome struct {
	Audit audit.Report
	Tally Tally
}

// Add adds another outcome to o.
func (o *Outcome) Add(other Outcome) {
	o.Audit.Add(other.Audit)
	for i, n := range other.Tally {
		o.Tally[i] += n
	}
}

// world is one history under way.
type world struct {
	History
	random *rand.Rand
	now    millis
	agenda agenda
	// serial numbers whatever must be unique or rising.
	serial uint64
	audit  audit.Audit
	tally  Tally

	sites []*site
	// bodies has what each copy of a message stands for, by the copy's id.
	bodies []body
	// cut counts the partitions that stop traffic from one site to another.
	cut     [maxSites][maxSites]int
	weather weather
}

// Play plays the history. A panic counts as a breach.
func (h History) Play() (outcome Outcome) {
	w := &world{History: h, random: rand.New(rand.NewPCG(h.Seed, 0)), now: 1, bodies: make([]body, 1, 512)}
	defer func() {
		if cause := recover(); cause != nil {
			w.audit.Stuck("panic: %v\n%s", cause, debug.Stack())
		}
		outcome = Outcome{w.audit.Report(), w.tally}
	}()
	w.build()
	w.brew()
	w.runUntil(storm)
	w.calm()
	w.settle()
	if w.oneIn(2) && w.resolveAll() {
		w.settle()
	}
	w.census()
	return outcome
}

// event is something that is due. It is dropped if its owner has crashed by then.
type event struct {
	at     millis
	serial uint64
	owner  *member
	run    func()
}

// agenda is a heap of events.
type agenda []*event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].serial < a[j].serial
}
func (a *agenda) Push(e any) { *a = append(*a, e.(*event)) }
func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func (w *world) after(delay millis, owner *member, run func()) {
	heap.Push(&w.agenda, &event{w.now + delay, w.next(), owner, run})
}

func (w *world) runUntil(end millis) {
	// Work that feeds itself at one instant would never let the clock reach the end.
	const spinning = 1_000_000
	for count := 0; len(w.agenda) > 0 && w.agenda[0].at <= end; count++ {
		if count == spinning {
			panic("the cluster is busy without end")
		}
		e := heap.Pop(&w.agenda).(*event)
		if w.now = e.at; e.owner == nil || !e.owner.dead {
			e.run()
		}
	}
	w.now = end
}

// worker stands for a goroutine that is woken by a signal: it runs a little later, once for any number of calls.
func (m *member) worker(run func()) (wake func()) {
	woken := false
	work := func() {
		woken = false
		run()
	}
	return func() {
		if !woken {
			woken = true
			m.after(m.between(0, 2), m, work)
		}
	}
}

func (w *world) next() uint64 {
	w.serial++
	return w.serial
}

func (w *world) oneIn(n int) bool { return n > 0 && w.random.IntN(n) == 0 }

func (w *world) between(least, most millis) millis { return least + w.random.Int64N(most-least+1) }

func (w *world) epoch() uint64 { return max(1, w.random.Uint64()) }

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (s *site) logf(format string, args ...any) {
	if s.Trace != nil {
		// A trace is for reading, and a writer that fails has no bearing on the history.
		_, _ = fmt.Fprintf(s.Trace, "%6d %s %s\n", s.now, s.name, fmt.Sprintf(format, args...))
	}
}
