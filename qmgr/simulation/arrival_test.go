package simulation

import (
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// expiryGrain is how early a message may expire, since a channel sends its time to live in whole milliseconds, and the least means none.
const expiryGrain = 2 * time.Millisecond

// arrived follows a copy that has come over a channel.
func (r *run) arrived(c *messageCopy) {
	var latest *transit
	for _, t := range c.transits {
		if t.to == r.site {
			latest, t.arrived = t, true
		}
	}
	if latest == nil && c.resent && c.origin.site == r.site {
		r.breach(audit.Doubled, "message %d was stored again when it was sent again", c.id)
		return
	}
	if latest == nil {
		r.breach(audit.Premature, "message %d arrived before any sender had stored its number", c.id)
		return
	}
	r.received(latest)
	r.audit.Arrived(c.id, audit.Lane{From: latest.source, To: r.name, Queue: c.queue, Priority: uint8(c.priority)}, latest.turn)
}

func (r *run) received(t *transit) {
	t.arrived = true
	r.witness.published = append(r.witness.published, t.together...)
	r.disk.arrivals = append(r.disk.arrivals, t)
	if !slices.Contains(r.witness.senders, t.from) {
		r.witness.senders = append(r.witness.senders, t.from)
	}
}

// maybeExpiredOnArrival follows a body that was discarded: a put that was rolled back, or a copy that came with its time up.
// The copies of a message have the same bytes, so the lane's new number in the batch tells which one came.
func (r *run) maybeExpiredOnArrival(m *message, b *store.Batch) {
	var came *transit
	for _, c := range m.copies {
		for _, t := range c.transits {
			covers := func(lane store.LaneChange) bool {
				settled := lane.Progress.Settled
				return settled.Epoch == t.at.Epoch && settled.Number >= t.at.Number
			}
			if t.to == r.site && slices.ContainsFunc(b.Lanes, covers) && (came == nil || came.arrived) {
				came = t
			}
		}
	}
	if came == nil {
		return
	}
	r.logf("discards message %d as it arrives", came.copy.id)
	if m.ttl == 0 || time.Since(m.putAt) < m.ttl-expiryGrain {
		r.breach(audit.Lost, "message %d was discarded as it arrived, though its time was not up", came.copy.id)
	}
	r.received(came)
	r.tally[expiredOnArrival]++
	r.audit.Ended(came.copy.id, audit.Expired)
}
