//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"
)

// An event is something that shows how hard a run was on its groups.
type event string

const (
	tenures      event = "spells as the active instance"
	refills      event = "refills"
	damagedFiles event = "files damaged"
	storesLost   event = "stores given up as damaged"
	equalStores  event = "pairs of stores equal at one entry"
)

var (
	// eventsInLog has how an instance's log tells of some.
	eventsInLog = map[event]string{tenures: "this instance is active", refills: "has been refilled", storesLost: "gives up its store"}
	// unexpectedInLog matches the lines that no fault of this program should cause, but for an error that follows damage.
	unexpectedInLog = regexp.MustCompile(`level=ERROR|rollback found|DATA RACE|^panic:|^fatal error:`)
)

// A tally counts the faults that have struck, and events. It is safe for concurrent use.
type tally struct {
	mu     sync.Mutex
	faults map[strike]int
	events map[event]int
}

type strike struct {
	kind   *kind
	during phase
}

func newTally() *tally { return &tally{faults: map[strike]int{}, events: map[event]int{}} }

func (t *tally) struck(f fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.faults[strike{f.kind, f.during}]++
}

func (t *tally) add(e event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.events[e]++
}

// listFaults counts those of each kind that struck in some phases.
func (t *tally) listFaults(kinds []*kind, phases ...phase) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var counts []string
	total := 0
	for _, k := range kinds {
		count := 0
		for _, p := range phases {
			count += t.faults[strike{k, p}]
		}
		if total += count; count > 0 {
			counts = append(counts, fmt.Sprintf("%s %d", k.name, count))
		}
	}
	return fmt.Sprintf("%d: %s", total, strings.Join(counts, ", "))
}

func (t *tally) listEvents() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var counts []string
	for _, e := range []event{tenures, refills, damagedFiles, storesLost, equalStores} {
		counts = append(counts, fmt.Sprintf("%s %d", e, t.events[e]))
	}
	return strings.Join(counts, ", ")
}

// readLog counts the events in an instance's log, and notes what should not be there.
func (r *run) readLog(i *instance) error {
	log, err := os.ReadFile(i.logFile())
	isDamaged := false
	for line := range strings.Lines(string(log)) {
		for e, words := range eventsInLog {
			if strings.Contains(line, words) {
				r.tally.add(e)
			}
		}
		switch {
		case strings.HasPrefix(line, damagedMark):
			isDamaged = true
		case strings.HasPrefix(line, wipedMark):
			isDamaged = false
		case isDamaged && strings.Contains(line, "level=ERROR") && strings.Contains(line, "damaged"):
		case unexpectedInLog.MatchString(line):
			r.ledger.problem("%v logged: %s", i, strings.TrimSpace(line))
		}
	}
	return err
}

func (r *run) report(failure error) error {
	for _, i := range r.cluster.instances() {
		failure = errors.Join(failure, r.readLog(i))
	}
	if !r.ledger.judge() && failure == nil {
		failure = errBreach
	}
	audited := r.ledger.String()
	if failure != nil && !errors.Is(failure, errBreach) && !errors.Is(failure, errUnsettled) {
		// Messages that were still on their way would be reported as lost, so show the last whole audit.
		audited = "the run was cut short; " + r.audited + r.ledger.otherProblems()
	}
	kinds := r.cluster.kinds()
	faults := r.tally.listFaults(kinds, serving, refilling, forming)
	if len(r.cluster.replicated()) > 0 {
		faults += fmt.Sprintf("\n  in a refill: %s\n  in forming:  %s\ngroups:        %s",
			r.tally.listFaults(kinds, refilling), r.tally.listFaults(kinds, forming), r.tally.listEvents())
	}
	datagrams := r.cluster.proxy.Counts()
	_, err := fmt.Fprintf(r.out, "\nseed %d, %v\nfaults:        %s\ndatagrams:     %d: lost %d, delayed %d, repeated %d\nlog segments:  %d used again after a checkpoint\n%v",
		r.seed, time.Since(r.began).Round(time.Second), faults,
		datagrams.Seen, datagrams.Lost, datagrams.Delayed, datagrams.Repeated, r.segments.reused, audited)
	return errors.Join(failure, err)
}
