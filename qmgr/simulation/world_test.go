package simulation

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// history says what to play.
type history struct {
	seed uint64
	// brief asks for three members, a little work, and no fault but the one that crashAt gives.
	brief bool
	// replicated asks for three members, of which one or two have several instances.
	replicated bool
	// crashAt, unless it is zero, adds a crash at that commit, counted from 1 over all members once the
	// cluster has formed: before it reaches the disk, or with crashAfter just after.
	crashAt    int
	crashAfter bool
}

// outcome is what came of a history, or the sum of several.
type outcome struct {
	report audit.Report
	tally  tally
}

func (o *outcome) add(other outcome) {
	o.report.Add(other.report)
	for i, n := range other.tally {
		o.tally[i] += n
	}
}

// world is one history under way.
type world struct {
	history
	// folder has the cluster key.
	folder string
	sites  []*site
	// subscriberHosts has the site of each of the subscribers, by its queue, in a history that has them.
	subscriberHosts map[string]*site
	network         *network
	audit           audit.Audit
	trace           *trace
	// tasks are all the history's own goroutines.
	tasks sync.WaitGroup

	mu sync.Mutex
	// weather is calm while the cluster forms, and again after the storm.
	weather weather
	over    bool
	tally   tally
	// serial numbers whatever must be unique or rising.
	serial uint64
	// messages has each message by the beginning of its bytes.
	messages map[string]*message
	groups   map[string]*group
	// siteOf has the site of every queue manager that there has been.
	siteOf map[cluster.QMID]*site
	// tampered means that an operator has rebuilt or restored a member, or overruled a channel.
	tampered bool
	// disruptedUntil is when the faults so far can no longer break a channel.
	disruptedUntil time.Time
}

// play plays the history. It must be called in a bubble.
func (h history) play(folder string, trace *trace) outcome {
	w := &world{
		history: h, folder: folder, trace: trace, network: newNetwork(),
		messages: map[string]*message{}, groups: map[string]*group{}, siteOf: map[cluster.QMID]*site{},
	}
	trace.begin()
	plan := w.plan()
	for _, s := range w.sites {
		s.start()
	}
	settled := w.settle()
	if settled {
		w.storm(plan)
		settled = w.recover(plan)
	}
	if settled {
		w.census()
		w.await(w.divergent)
	}
	w.end()
	return outcome{w.audit.Report(), w.tally}
}

// end stops every goroutine. The bubble panics if the product leaves one behind.
func (w *world) end() {
	w.locked(func() {
		w.over = true
		for _, s := range w.sites {
			if s.replicas != nil {
				for _, i := range s.replicas.instances {
					i.kill(false)
				}
			} else if s.running != nil {
				s.running.die()
			}
		}
	})
	w.tasks.Wait()
	w.network.Close()
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// after runs f a while from now, without the lock.
func (w *world) after(delay time.Duration, f func()) {
	w.tasks.Go(func() {
		time.Sleep(delay)
		f()
	})
}

// next is called under the lock.
func (w *world) next() uint64 {
	w.serial++
	return w.serial
}

// dice is one source of chance. Each goroutine has its own, so that their order does not change what any draws.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

// fork returns dice for another goroutine.
func (d dice) fork() dice { return newDice(d.Uint64(), d.Uint64()) }

// oneIn is never true for zero.
func (d dice) oneIn(n int) bool { return n > 0 && d.IntN(n) == 0 }

func (d dice) between(least, most int) int { return least + d.IntN(most-least+1) }

func (d dice) millis(least, most int) time.Duration {
	return time.Duration(d.between(least, most)) * time.Millisecond
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// trace has a history's steps. They are put in words only if it is printed, so their arguments must not change.
type trace struct {
	mu    sync.Mutex
	began time.Time
	steps []step
}

type step struct {
	at          time.Duration
	who, format string
	args        []any
}

func (t *trace) begin() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.began = time.Now()
}

func (t *trace) add(who, format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.steps = append(t.steps, step{time.Since(t.began), who, format, args})
}

func (t *trace) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text strings.Builder
	for _, s := range t.steps {
		fmt.Fprintf(&text, "%6d %s %s\n", s.at.Milliseconds(), s.who, fmt.Sprintf(s.format, s.args...))
	}
	return text.String()
}
