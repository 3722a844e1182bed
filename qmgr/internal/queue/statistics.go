package queue

import (
	"time"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// Statistics is a queue's traffic since they were last reset: by RESET QSTATS, a depth event or a start.
type Statistics struct {
	Since     time.Time
	HighDepth int
	// Out counts the messages that have left in any way.
	In, Out uint64
}

// DepthEvent is something that a queue's depth has come to.
type DepthEvent int

// The depth events.
const (
	DepthHigh DepthEvent = iota
	DepthLow
	Full
)

// DepthWatcher hears of depth events. It is called in the middle of a put or a get, so it must make none itself.
type DepthWatcher interface {
	DepthReached(queue string, event DepthEvent, s Statistics)
	// IsPerformanceEvent reports whether a stored message is one.
	IsPerformanceEvent(data []byte) bool
}

// The methods here are given the depth, since that of a transmission queue is kept by its lanes.

// ResetStatistics returns the statistics, and starts them afresh.
func (q *Queue) ResetStatistics(depth int) Statistics {
	s := q.statistics
	s.HighDepth = max(s.HighDepth, depth)
	q.statistics = Statistics{Since: time.Now(), HighDepth: depth}
	return s
}

// NoteArrival follows the coming of a message, whose body is saved.
func (q *Queue) NoteArrival(ref xmitq.Ref, depth int) {
	q.statistics.In++
	q.statistics.HighDepth = max(q.statistics.HighDepth, depth)
	q.latestID = ref.ID
	if events := &q.Definition.Events; events.High && depth >= events.HighDepth && q.mayRaiseAlarm() {
		q.raise(DepthHigh, depth, catalog.DepthSwitches{Low: true, Full: true})
	}
}

// NoteDeparture follows the leaving of so many messages.
func (q *Queue) NoteDeparture(messages, depth int) {
	q.statistics.Out += uint64(messages)
	q.statistics.HighDepth = max(q.statistics.HighDepth, depth+messages)
	if events := &q.Definition.Events; events.Low && depth <= events.LowDepth && q.hasEvents() {
		q.raise(DepthLow, depth, catalog.DepthSwitches{High: true, Full: true})
	}
}

// NoteRefusal follows the answer to a put, which is nil unless it was refused or made to wait.
func (q *Queue) NoteRefusal(refusal *reason.Error, depth int) {
	if refusal != nil && refusal.Code == reason.QueueFull && q.Definition.Events.Full && q.mayRaiseAlarm() {
		q.raise(Full, depth, catalog.DepthSwitches{High: q.Definition.Events.High, Low: true})
	}
}

func (q *Queue) hasEvents() bool {
	return q.set.catalog.Manager.Events.Performance && q.set.DepthWatcher != nil && !q.deleting && q.set.catalog.Queues[q.name] != nil
}

// mayRaiseAlarm is false while the last message to have come is a performance event. Otherwise
// queues that take such events, here or on two queue managers, could set each other off for ever.
func (q *Queue) mayRaiseAlarm() bool {
	if !q.hasEvents() {
		return false
	}
	data, inMemory := q.set.store.Cached(xmitq.Ref{ID: q.latestID})
	return !inMemory || !q.set.DepthWatcher.IsPerformanceEvent(data)
}

func (q *Queue) raise(event DepthEvent, depth int, next catalog.DepthSwitches) {
	q.Definition = q.set.catalog.SetDepthSwitches(q.name, next)
	q.set.DepthWatcher.DepthReached(q.name, event, q.ResetStatistics(depth))
}
