package audit

import (
	"fmt"
	"slices"
	"strings"
)

// Breach is a way to break a promise.
type Breach uint8

// The breaches. Invented is a message that was met though it was refused or never put. Misrouted is one that met
// the wrong consumer or left its group, and Torn a unit of work or a multicast put that took effect in part.
// Premature is one that was confirmed, delivered or sent before it was stored. Diverged is two instances of
// a queue manager that hold different things at one index, and Stale one that answered after another had become active.
const (
	Lost Breach = iota
	Doubled
	Invented
	OutOfOrder
	Outranked
	Misrouted
	Torn
	Premature
	Unsettled
	Diverged
	Stale
	breaches
)

var breachNames = [breaches]string{"lost", "doubled", "invented", "out of order", "outranked", "misrouted", "torn", "premature", "stuck", "diverged", "stale"}

func (b Breach) String() string { return breachNames[b] }

// maxExamples bounds the breaches that a report spells out.
const maxExamples = 20

// Report is the outcome of an audit, or the sum of several.
type Report struct {
	// Confirmed, Refused and Unanswered count the puts. Of the unanswered, Surfaced were met later.
	Confirmed, Refused, Unanswered, Surfaced int
	// Fates counts the fates that confirmed messages met.
	Fates [fates]int
	// Excepted counts the messages under each exception, whether or not they needed it.
	Excepted [exceptions]int
	// Ordered and Decisions count the arrivals and the routing decisions that were checked.
	Ordered, Decisions int

	Breaches [breaches]int
	// Examples describes the first few breaches.
	Examples []string
}

// Report judges the record so far. Every message must have met its fate by now.
func (a *Audit) Report() Report {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.found
	r.Examples = slices.Clone(r.Examples)
	for i := range a.messages {
		r.judge(ID(i+1), &a.messages[i])
	}
	return r
}

func (r *Report) judge(id ID, m *message) {
	met := 0
	for fate, n := range m.fates {
		met += int(n)
		if m.confirmed {
			r.Fates[fate] += int(n)
		}
	}
	for e, n := range m.exceptions {
		r.Excepted[e] += min(int(n), 1)
	}
	seen := met > 0 || m.exceptions[Unacknowledged] > 0
	switch {
	case m.refused:
		r.Refused++
		if seen {
			r.breach(Invented, "message %d was refused or rolled back, yet was met", id)
		}
	case m.confirmed:
		r.Confirmed++
		if !seen && m.exceptions[Destroyed] == 0 && m.exceptions[Unresolved] == 0 && m.exceptions[Volatile] == 0 {
			r.breach(Lost, "message %d was confirmed, and is nowhere", id)
		}
	default:
		r.Unanswered++
		if seen {
			r.Surfaced++
		}
	}
	if met > 1+m.spare() {
		r.breach(Doubled, "message %d was %s", id, describeFates(int(m.fates[Consumed]), int(m.fates[Queued]), int(m.fates[Expired]), int(m.fates[DeadLettered])))
	}
}

func (r *Report) breach(b Breach, format string, args ...any) {
	r.Breaches[b]++
	if len(r.Examples) < maxExamples {
		r.Examples = append(r.Examples, b.String()+": "+fmt.Sprintf(format, args...))
	}
}

// OK reports whether every promise was kept.
func (r Report) OK() bool { return r.Breaches == [breaches]int{} }

// Add adds another report to r.
func (r *Report) Add(other Report) {
	r.Confirmed += other.Confirmed
	r.Refused += other.Refused
	r.Unanswered += other.Unanswered
	r.Surfaced += other.Surfaced
	r.Ordered += other.Ordered
	r.Decisions += other.Decisions
	addEach(r.Fates[:], other.Fates[:])
	addEach(r.Excepted[:], other.Excepted[:])
	addEach(r.Breaches[:], other.Breaches[:])
	r.Examples = append(r.Examples, other.Examples[:min(len(other.Examples), maxExamples-len(r.Examples))]...)
}

func addEach(sums, terms []int) {
	for i, n := range terms {
		sums[i] += n
	}
}

func describeFates(consumed, queued, expired, dead int) string {
	return fmt.Sprintf("consumed %d, queued %d, expired %d, dead-lettered %d", consumed, queued, expired, dead)
}

// String lays the report out for a terminal.
func (r Report) String() string {
	var s strings.Builder
	fmt.Fprintf(&s, "puts:          confirmed %d, refused %d, unanswered %d (of which %d arrived)\n", r.Confirmed, r.Refused, r.Unanswered, r.Surfaced)
	fmt.Fprintf(&s, "confirmed:     %s\n", describeFates(r.Fates[Consumed], r.Fates[Queued], r.Fates[Expired], r.Fates[DeadLettered]))
	fmt.Fprintf(&s, "counted apart: acknowledgement unanswered %d, destroyed %d, revived %d, left for RESOLVE CHANNEL %d, not persistent %d\n",
		r.Excepted[Unacknowledged], r.Excepted[Destroyed], r.Excepted[Revived], r.Excepted[Unresolved], r.Excepted[Volatile])
	fmt.Fprintf(&s, "checked:       order of %d arrivals, rank of %d decisions\n", r.Ordered, r.Decisions)
	var counts []string
	for b, n := range r.Breaches {
		counts = append(counts, fmt.Sprintf("%s %d", Breach(b), n))
	}
	fmt.Fprintf(&s, "breaches:      %s\n", strings.Join(counts, ", "))
	for _, example := range r.Examples {
		fmt.Fprintf(&s, "  %s\n", example)
	}
	return s.String()
}
