package simulation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
	"github.com/siding-mq/siding/xmitq"
)

// witness follows the persistent messages of one run through the batches that reach its disk. So the
// audit knows each one's fate, even when a crash keeps the queue manager and its applications from knowing.
type witness struct {
	// staged has the messages whose bodies have no record yet, and destinations the queue that each dead letter was for.
	staged       map[uint64]*message
	destinations map[uint64]string
	// accepted has the deliveries that an application has let go.
	accepted map[uint64]*unit

	batchNotes
}

// batchNotes are what the witness has seen of the latest batch.
type batchNotes struct {
	batch     uint64
	units     []*unit
	decisions []decision
	// senders are the sites whose messages it takes in, and leaving is the last message that it numbers.
	senders []*site
	leaving *transit
	// discarded has the messages whose bodies it deletes, though they never had a record.
	discarded []*message
	// published has all the copies of each publication that it takes in.
	published []*transit
	// streamed has the messages that it brings to a streaming queue, and streamCopies those that it copies for one.
	streamed, streamCopies []*message
}

func newWitness() witness {
	return witness{staged: map[uint64]*message{}, destinations: map[uint64]string{}, accepted: map[uint64]*unit{}}
}

// transit is one stay of a copy on one lane.
type transit struct {
	copy *messageCopy
	from *site
	// to is nil until it is numbered, and at is its latest number.
	to *site
	at xmitq.Position
	// source names the copies with which it must keep its order on the lane, and turn is its place among them.
	source string
	turn   uint64
	// arrived means that the receiver has committed it.
	arrived bool
	// together has the copies that cross as one publication, if it is among them.
	together []*transit
}

// observe reads a batch that is about to be written. The caller holds the lock.
func (r *run) observe(b *store.Batch) {
	w := &r.witness
	w.batchNotes = batchNotes{batch: r.next()}
	for _, c := range b.Records {
		r.disk.notePlace(c)
		if c.Value == nil && strings.HasPrefix(c.Name, "inlet ") && !r.tampered {
			r.tally[laneRetired]++
		}
	}
	for _, c := range b.Messages {
		switch id := c.Ref.ID; c.Action {
		case store.SetBody:
			w.staged[id] = r.messageOf(c.Data)
		case store.SetPiece:
			// A record names only the first piece. The rest are compared when the message is delivered.
			w.staged[id] = r.messages[beginning(c.Data)]
		case store.SetNote:
			// A publication's note is not JSON.
			if json.Valid(c.Data) {
				w.destinations[id] = decode[qmgr.DeadLetter](c.Data).Queue
			}
		case store.SetMessage:
			if c.Ref.Flags.Has(xmitq.Published) {
				r.recordedPublication(c.Message)
			} else {
				r.recorded(c.Message)
			}
		case store.DeleteMessage:
			if !r.deletedPublication(id) {
				r.deleted(id, b)
			}
		case store.DeletePiece:
			delete(w.staged, id)
		case store.DeleteNote:
		}
	}
	for _, m := range w.discarded {
		r.maybeExpiredOnArrival(m, b)
	}
	for _, u := range w.units {
		r.checkWhole(u)
	}
	r.checkCopies()
	r.judge(w.decisions, b.Records)
}

// copyOf returns a message's copy for a queue. If it should have none, that is a breach.
func (r *run) copyOf(m *message, queue string) *messageCopy {
	switch {
	case m == nil:
		r.breach(audit.Invented, "a message for %s has bytes that nobody put", queue)
	case !slices.Contains(m.queues(), queue):
		r.breach(audit.Misrouted, "message %v, which is %s and for %s, has a copy for %s", m.ids(), m.colour, m.queue, queue)
	default:
		return m.copyFor(queue)
	}
	return nil
}

// bodyID is the id under which a message's body is stored. None here is long enough for a second piece.
func bodyID(m store.Message) uint64 { return cmp.Or(m.FirstPiece, m.Ref.ID) }

// recorded follows a message that is added, moved or numbered.
func (r *run) recorded(m store.Message) {
	old, known := r.disk.copies[m.Ref.ID]
	now, at := storedCopy{m, old.copy, old.transit}, r.disk.places[m.Place]
	if !known {
		queue := at.queue
		if queue == deadQueue {
			queue = r.witness.destinations[m.Ref.ID]
		}
		now.copy = r.copyOf(r.witness.staged[bodyID(m)], queue)
		if now.copy == nil {
			return
		}
		delete(r.witness.staged, m.Ref.ID)
	}
	c := now.copy
	r.logf("stores message %d on %v at %v, with flags %b", c.id, at, m.At, m.Ref.Flags)
	switch {
	case !known && c.turn == 0 && (c.origin.site == r.site || c.queue == auditQueue):
		r.entered(&now, at)
	case !known:
		r.arrived(c)
		if at.lane {
			r.passedOn(&now, at)
		}
	case m.Place != old.Place:
		r.moved(old, &now, at)
	}
	if m.At.Epoch != 0 && m.At != old.At {
		r.numbered(now, at)
	}
	if m.Ref.Flags.Has(xmitq.Unresolved) {
		r.audit.Except(c.id, audit.Unresolved)
	}
	if m.Place != old.Place && !at.lane && at.queue != deadQueue {
		r.reachedQueue(c)
		if c.group != "" {
			r.checkGroup(c)
		}
	}
	r.disk.copies[m.Ref.ID] = now
}

// entered follows a copy's put.
func (r *run) entered(stored *storedCopy, at place) {
	c := stored.copy
	c.turn = r.next()
	if c.queue == auditQueue {
		r.witness.streamCopies = append(r.witness.streamCopies, c.message)
		r.audit.Confirmed(c.id)
	} else {
		r.witness.units = append(r.witness.units, c.unit)
	}
	if c.message.queue == ordersQueue && c.queue == plainQueue {
		r.tally[diverted]++
	}
	if c.message.queue == topic {
		r.tally[multicastCopy]++
		if c.queue == redQueue && c.copies[allQueue] != nil {
			r.tally[multicastShared]++
		}
	}
	if at.lane && at.member == "" {
		r.tally[awaitedDemand]++
	}
	if at.lane {
		stored.transit = &transit{copy: c, from: r.site, source: string(r.qmid), turn: c.turn}
	}
	// An unbound copy that waits on a lane is judged when it is numbered.
	chosenNow := !c.staged && c.group == "" && c.manager == ""
	if chosenNow && (!at.lane || stored.Ref.Flags.Has(xmitq.Bound)) {
		r.decided(c, at)
	}
}

// moved follows a copy from one of the member's queues or lanes to another.
func (r *run) moved(old storedCopy, now *storedCopy, to place) {
	c, from := now.copy, r.disk.places[old.Place]
	now.transit, c.rerouted = nil, c.rerouted || c.origin.site == r.site
	switch {
	case to.queue == deadQueue:
	case !from.lane && c.group != "" && now.Ref.Flags.Has(xmitq.Bound):
		r.groupMoves(c)
		now.transit = &transit{copy: c, from: r.site, source: fmt.Sprint(c.group, " in batch ", r.witness.batch), turn: c.turn}
	case !from.lane:
		r.tally[redistributed]++
		if now.Ref.Flags.Has(xmitq.Drained) {
			r.tally[drainedAway]++
		}
		r.audit.Forwarded(c.id)
		now.transit = &transit{copy: c, from: r.site, source: fmt.Sprint(r.qmid, " redistributing"), turn: r.next()}
	case old.Ref.Flags.Has(xmitq.Redistributed) && !to.lane:
		r.tally[returnedHome]++
	case to.lane:
		// Rerouted messages keep their order only with those that the same step of reallocation moves.
		r.tally[rerouted]++
		now.transit = &transit{copy: c, from: r.site, source: fmt.Sprint(old.Place, " in batch ", r.witness.batch), turn: old.transit.turn}
	default:
		r.tally[rerouted]++
		if c.group == "" {
			r.decided(c, to)
		}
	}
}

// numbered follows a copy that is put in doubt, which is the last moment at which routing can choose otherwise.
func (r *run) numbered(stored storedCopy, at place) {
	c, t := stored.copy, stored.transit
	if t.to != nil {
		r.tally[takenBack]++
	}
	t.to, t.at = r.siteOf[at.member], stored.At
	c.transits, r.witness.leaving = append(c.transits, t), t
	if !stored.Ref.Flags.Has(xmitq.Bound | xmitq.Grouped) {
		r.decided(c, at)
	}
}

// deleted finds the reason for each deletion as it is made, since the exceptions for a wipe or a restore could hide a loss at the end.
func (r *run) deleted(id uint64, b *store.Batch) {
	stored, known := r.disk.copies[id]
	if !known {
		if m := r.witness.staged[id]; m != nil {
			r.witness.discarded = append(r.witness.discarded, m)
		}
		return
	}
	delete(r.disk.copies, id)
	c, at := stored.copy, r.disk.places[stored.Place]
	r.logf("deletes message %d from %v", c.id, at)
	switch u := r.witness.accepted[id]; {
	case u != nil:
		r.witness.units = append(r.witness.units, u)
		r.audit.Ended(c.id, audit.Consumed)
	case at.lane && stored.transit.arrived:
		// A lane takes a new epoch when it has heard where the receiver stands.
		reopens := func(c store.LaneChange) bool {
			return c.Lane == stored.Place && c.Progress.Epoch != 0 && c.Progress.Epoch != stored.At.Epoch
		}
		if slices.ContainsFunc(b.Lanes, reopens) {
			r.tally[foundArrived]++
		}
	case stored.Ref.Flags.Has(xmitq.Unresolved):
		r.tally[resolved]++
	case stored.Ref.Expired(time.Now().UnixMilli()):
		r.audit.Ended(c.id, audit.Expired)
	default:
		r.breach(audit.Lost, "message %d was deleted from %v, though no consumer or receiver had it", c.id, at)
	}
}

// checkWhole follows a batch that had some of a unit.
func (r *run) checkWhole(u *unit) {
	for _, m := range u.puts {
		for _, c := range m.copies {
			if m.persistent && c.turn == 0 {
				r.breach(audit.Torn, "message %d is missing from the commit that has the rest of its unit", c.id)
			}
		}
	}
	for _, id := range u.gets {
		if stored, there := r.disk.copies[id]; there {
			r.breach(audit.Torn, "message %d stays, though the rest of the unit that took it is committed", stored.copy.id)
		}
	}
}

// checkGroup follows a copy of a group onto a queue. A rebuild or a restore can make a member forget a group.
func (r *run) checkGroup(c *messageCopy) {
	g := r.groups[c.group]
	switch {
	case g == nil || r.tampered:
	case g.site != r.site:
		r.breach(audit.Misrouted, "message %d has left group %s, which is on %s", c.id, c.group, g.site.name)
	case c.turn < g.lastTurn:
		r.breach(audit.OutOfOrder, "message %d came after a later one of group %s", c.id, c.group)
	default:
		r.tally[groupKept]++
		if c.origin.site != r.site {
			r.tally[groupTravelled]++
		}
	}
	r.groups[c.group] = &group{r.site, c.turn, g != nil && g.begun}
}

// groupMoves follows a bound copy off its queue. If some of its group stays behind, that is found as it is delivered.
func (r *run) groupMoves(c *messageCopy) {
	r.tally[groupMoved]++
	r.audit.Forwarded(c.id)
	if g := r.groups[c.group]; g != nil && g.begun && !r.tampered {
		r.breach(audit.Misrouted, "message %d has left with group %s, of which another was delivered", c.id, c.group)
	}
	delete(r.groups, c.group)
}

func (r *run) groupDelivers(c *messageCopy) {
	if g := r.groups[c.group]; g != nil && g.site == r.site {
		g.begun = g.begun || c.ttl == 0
	} else if !r.tampered {
		r.breach(audit.Misrouted, "message %d was delivered after its group, %s, had left", c.id, c.group)
	}
}
