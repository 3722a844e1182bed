//go:build linux

package main

import (
	"fmt"
	"slices"
	"sync"

	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// maxProblems bounds those that are spelt out.
const maxProblems = 20

// A ledger feeds the audit with what clients did and saw, and checks what the
// audit does not: bindings, whole transactions and puts, and the marking of redeliveries.
type ledger struct {
	// Non-persistent messages are never noted as confirmed: they may be lost, but not doubled.
	persistent, transient audit.Audit

	mu sync.Mutex
	// seen says which persistent messages have been delivered, by their ids from 1.
	seen []bool
	// marksDue has the queue on which each must come marked if it comes again, as an index of places from 1, or else 0.
	marksDue []uint8
	places   []place
	// markedAs has the number of each one's last delivery if that was marked, or else 0.
	markedAs []int
	// hostOfBinding has where the messages of each binding have gone.
	hostOfBinding map[uint64]string
	// undecided are the puts of each transaction whose commit was not answered, and each put that has several copies.
	undecided                   [][]label
	confirmed, deliveries       int
	commits, rollbacks, unknown int
	// repeatedPuts were sent again, and repeatedCommits are the transactions among them that turned out to have been committed.
	repeatedPuts, repeatedCommits int
	problems                      []string
	problemCount                  int
}

type place struct{ host, queue string }

func (l *ledger) problem(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.problemLocked(format, args...)
}

func (l *ledger) problemLocked(format string, args ...any) {
	l.problemCount++
	if len(l.problems) < maxProblems {
		l.problems = append(l.problems, fmt.Sprintf(format, args...))
	}
}

func (l *ledger) audit(m label) *audit.Audit {
	if m.Persistent {
		return &l.persistent
	}
	return &l.transient
}

// put names each copy of a message that is about to be put.
func (l *ledger) put(m *label) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range m.flow().queueNames() {
		id := l.audit(*m).Put()
		if i == 0 {
			m.ID = id
		}
		if m.Persistent {
			l.seen, l.marksDue = append(l.seen, false), append(l.marksDue, 0)
			l.markedAs = append(l.markedAs, 0)
		}
	}
	if len(m.flow().queues) > 1 {
		l.undecided = append(l.undecided, []label{*m})
	}
}

// answered notes that puts were confirmed, or else refused or rolled back.
func (l *ledger) answered(confirmed bool, messages ...label) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range messages {
		for i := range m.flow().queueNames() {
			if id := m.ID + audit.ID(i); !confirmed {
				l.audit(m).Refused(id)
			} else if m.Persistent {
				l.persistent.Confirmed(id)
				l.confirmed++
			}
		}
	}
}

// sentAgain notes that puts which had not been answered were repeated, and confirmed.
func (l *ledger) sentAgain(messages []label, wereCommitted bool) {
	l.answered(true, messages...)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.repeatedPuts += len(messages)
	if wereCommitted {
		l.repeatedCommits++
	}
}

// transactionEnded notes how a transaction with those puts ended. Unless the end was
// answered, it is not known whether a commit took place.
func (l *ledger) transactionEnded(commit, answered bool, puts []label) {
	if answered || !commit {
		l.answered(commit, puts...)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !commit:
		l.rollbacks++
	case answered:
		l.commits++
	default:
		l.unknown++
		l.undecided = append(l.undecided, puts)
	}
}

// delivered checks a delivery, and makes its ID that of the copy.
func (l *ledger) delivered(s *delivery) {
	f, a := s.flow(), l.audit(s.label)
	s.ID += audit.ID(max(0, slices.Index(f.queues, s.queue)))
	if f.ordered && s.Persistent {
		a.Arrived(s.ID, audit.Lane{From: string(s.From), To: s.host, Queue: s.queue, Priority: s.Priority}, uint64(s.ID))
	}
	if f.top != "" {
		top := audit.Instance{Name: f.top, QueueRank: 9}
		chosen := top
		if s.host != f.top {
			chosen = audit.Instance{Name: s.host}
		}
		a.Routed(s.ID, chosen, []audit.Instance{top})
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.deliveries++
	wrong := func(why string) {
		l.problemLocked("message %d, put to %s on %c, was got from %s on %s, %s", s.ID, f.address, s.From, s.queue, s.host, why)
	}
	dead := s.queue == deadQueue || s.queue == expiredQueue
	if !slices.Contains(f.queueNames(), s.queue) && s.queue != f.forwardTo && (!dead || !f.deadLetters) {
		wrong("where it has no cause to be")
	}
	if f.local && s.host != string(s.From) {
		wrong("though its mode forwards nothing")
	}
	if s.BindingID != 0 && s.Persistent {
		if l.hostOfBinding == nil {
			l.hostOfBinding = map[uint64]string{}
		}
		if host, ok := l.hostOfBinding[s.BindingID]; ok && host != s.host {
			wrong("though it is bound with others that went to " + host)
		}
		l.hostOfBinding[s.BindingID] = s.host
	}
	if l.follows(s.label) {
		s.markWasDue = l.marksDue[s.ID-1]
		// An instance that froze as it delivered may finish after its successor has delivered the message again.
		isOvertaken := s.mayPrecede > 0 && l.markedAs[s.ID-1] >= s.mayPrecede
		l.markedAs[s.ID-1] = 0
		if s.marked {
			l.markedAs[s.ID-1] = l.deliveries
		}
		if last := s.markWasDue; last != 0 && !s.marked && !isOvertaken && l.places[last-1].queue == s.queue {
			wrong("not marked as delivered before, though it was, on " + l.places[last-1].host)
		}
		l.seen[s.ID-1], l.marksDue[s.ID-1] = true, l.placeNumber(place{s.host, s.queue})
	}
}

// closingWith notes that a consumer is about to close in good order, with messages unsettled. Those deliveries
// then do not count, though earlier ones still do. The messages may come again before the close is answered.
func (l *ledger) closingWith(unsettled []delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range unsettled {
		if l.follows(s.label) {
			l.marksDue[s.ID-1] = s.markWasDue
		}
	}
}

// follows reports whether a message has a place in seen and marksDue. The caller holds l.mu.
func (l *ledger) follows(m label) bool { return m.Persistent && m.ID > 0 && int(m.ID) <= len(l.seen) }

func (l *ledger) placeNumber(p place) uint8 {
	if !slices.Contains(l.places, p) {
		l.places = append(l.places, p)
	}
	return uint8(slices.Index(l.places, p) + 1)
}

// acknowledged notes that messages were acknowledged. Unless that was answered, they may come again.
func (l *ledger) acknowledged(answered bool, messages []delivery) {
	for _, s := range messages {
		switch a := l.audit(s.label); {
		case !answered:
			a.Except(s.ID, audit.Unacknowledged)
		case s.queue == deadQueue:
			a.Ended(s.ID, audit.DeadLettered)
		case s.queue == expiredQueue:
			a.Ended(s.ID, audit.Expired)
		default:
			a.Ended(s.ID, audit.Consumed)
		}
	}
}

// progress returns the persistent messages confirmed and the deliveries seen, so far.
func (l *ledger) progress() (confirmed, deliveries int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.confirmed, l.deliveries
}

// judge says whether every promise has been kept. The cluster must have settled.
func (l *ledger) judge() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, puts := range l.undecided {
		var met, missing []audit.ID
		for _, m := range puts {
			for i := range m.flow().queueNames() {
				if id := m.ID + audit.ID(i); m.Persistent && l.seen[id-1] {
					met = append(met, id)
				} else if m.Persistent {
					missing = append(missing, id)
				}
			}
		}
		if met != nil && missing != nil {
			l.problemLocked("a transaction, or a put with several copies, was committed in part: messages %v arrived, and %v did not", met, missing)
		}
	}
	l.undecided = nil
	return l.problemCount == 0 && l.persistent.Report().OK() && l.transient.Report().OK()
}

func (l *ledger) String() string { return l.audits() + l.otherProblems() }

func (l *ledger) audits() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	transient := l.transient.Report()
	s := l.persistent.Report().String()
	s += fmt.Sprintf("transactions:  committed %d, rolled back %d, commit unanswered %d\n", l.commits, l.rollbacks, l.unknown)
	if l.repeatedPuts > 0 {
		s += fmt.Sprintf("sent again:    %d puts with duplicate ids, among them %d transactions that had been committed\n", l.repeatedPuts, l.repeatedCommits)
	}
	s += fmt.Sprintf("non-persistent: put %d, arrived %d, doubled %d\n", transient.Unanswered, transient.Surfaced, transient.Breaches[audit.Doubled])
	for _, example := range transient.Examples {
		s += "  non-persistent, " + example + "\n"
	}
	return s
}

func (l *ledger) otherProblems() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := fmt.Sprintf("other problems: %d\n", l.problemCount)
	for _, problem := range l.problems {
		s += "  " + problem + "\n"
	}
	return s
}
