// Package audit checks Siding's promises against a record of what happened to
// each message. The simulation and the runs on real processes share it. It is for Siding's
// own tests, and no part of its API.
//
// Four rules are checked: a confirmed message meets exactly one fate; order holds
// within a lane and a priority; no routing decision picks an outranked instance;
// and the cluster settles. What the promises leave out is counted apart, and only
// for the messages that the caller names.
//
// An Audit may be called from many goroutines, and takes a dozen bytes for each message.
// Except for Arrived, calls about one message may come in any order.
package audit

import (
	"fmt"
	"sync"
)

// ID names a message. IDs rise from 1 in the order of the calls of Put.
type ID uint64

// Fate is where a message ended.
type Fate uint8

// The fates. Queued is for what is found on a queue or a lane at the end.
const (
	Consumed Fate = iota
	Queued
	Expired
	DeadLettered
	fates
)

// Exception is a cause for which one message may be missing, or met once more.
type Exception uint8

// The exceptions.
const (
	// Unacknowledged: a consumer had the message, and lost its connection before
	// its acknowledgement was answered. It may or may not come again.
	Unacknowledged Exception = iota
	// Destroyed: a wipe or a restore removed the message. It may be missing.
	Destroyed
	// Revived: a restore brought back a copy. It may be met once more, and out of order.
	Revived
	// Unresolved: the message was left for RESOLVE CHANNEL. It may be missing, or
	// met once more and out of order, as the operator decides.
	Unresolved
	// Volatile: the message is not persistent, and a crash or a broken stream caught it. It may be missing.
	Volatile
	exceptions
)

// Lane is a path along which messages of one priority keep their order.
type Lane struct {
	From, To, Queue string
	Priority        uint8
}

// Instance is an eligible queue instance, as the member that routes sees it.
type Instance struct {
	Name                   string
	ChannelRank, QueueRank uint8
}

type message struct {
	confirmed, refused, arrived bool
	fates                       [fates]uint8
	exceptions                  [exceptions]uint8
}

// Audit collects the record. The zero value is ready to use.
type Audit struct {
	mu       sync.Mutex
	messages []message
	places   map[Lane]uint64
	found    Report
}

// Put notes that a message is about to be put, and names it. Until Confirmed or
// Refused is called, it may or may not exist.
func (a *Audit) Put() ID {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.messages = append(a.messages, message{})
	return ID(len(a.messages))
}

// Confirmed notes that the put, or its unit of work, was confirmed.
func (a *Audit) Confirmed(id ID) { a.note(id, func(m *message) { m.confirmed = true }) }

// Refused notes that the put was refused or rolled back, so the message must never be met.
func (a *Audit) Refused(id ID) { a.note(id, func(m *message) { m.refused = true }) }

// Ended notes a fate. Consumed is for an acknowledgement that was answered.
func (a *Audit) Ended(id ID, fate Fate) { a.note(id, func(m *message) { count(&m.fates[fate]) }) }

// Except notes one occurrence of an exception.
func (a *Audit) Except(id ID, e Exception) { a.note(id, func(m *message) { count(&m.exceptions[e]) }) }

// Arrived notes that a message came off a lane, which it had joined at the given
// place. Places must rise. A message that has arrived before is passed over.
func (a *Audit) Arrived(id ID, lane Lane, place uint64) {
	a.note(id, func(m *message) {
		if m.arrived || m.spare() > 0 {
			return
		}
		m.arrived = true
		a.found.Ordered++
		if last, ok := a.places[lane]; ok && place <= last {
			a.found.breach(OutOfOrder, "message %d, at place %d on lane %v, arrived after place %d", id, place, lane, last)
			return
		}
		if a.places == nil {
			a.places = map[Lane]uint64{}
		}
		a.places[lane] = place
	})
}

// Forwarded notes that a message has joined another lane, so that its next arrival counts too.
func (a *Audit) Forwarded(id ID) { a.note(id, func(m *message) { m.arrived = false }) }

// Routed notes that an instance was chosen for a message from among the eligible ones.
func (a *Audit) Routed(id ID, chosen Instance, eligible []Instance) {
	a.note(id, func(*message) {
		a.found.Decisions++
		for _, rival := range eligible {
			if rival.Outranks(chosen) {
				a.found.breach(Outranked, "message %d was routed to %v, which %v outranks", id, chosen, rival)
				return
			}
		}
	})
}

// Stuck notes something that had not settled, some time after the last fault.
func (a *Audit) Stuck(format string, args ...any) { a.Found(Unsettled, format, args...) }

// Found notes a breach that the caller has seen for itself.
func (a *Audit) Found(b Breach, format string, args ...any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.found.breach(b, "%s", fmt.Sprintf(format, args...))
}

func (a *Audit) note(id ID, change func(*message)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if id == 0 || id > ID(len(a.messages)) {
		a.found.breach(Invented, "message %d was never put", id)
		return
	}
	change(&a.messages[id-1])
}

// Outranks reports whether routing must prefer i.
func (i Instance) Outranks(other Instance) bool {
	return i.ChannelRank > other.ChannelRank || i.ChannelRank == other.ChannelRank && i.QueueRank > other.QueueRank
}

// spare returns how many fates the message may meet beyond its one.
func (m *message) spare() int { return int(m.exceptions[Revived]) + int(m.exceptions[Unresolved]) }

func count(n *uint8) { *n = max(*n, *n+1) }
