package simulation

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// put is an application that puts one message, and leaves without waiting for the confirmation.
// If the message is persistent and none comes, the next run has it put again.
func (r *run) put(o order) {
	var m *message
	r.locked(func() {
		m = r.newMessage(o)
		if o.persistent && !r.dead {
			r.unanswered = append(r.unanswered, m)
		}
	})
	r.putAlone(m)
}

// putAgain is a producer that has failed over, and does not know what became of its put.
func (r *run) putAgain(m *message) {
	skipped := false
	r.locked(func() {
		// A member that has since been rebuilt may have lost a queue that had to get a copy.
		skipped = r.dead || !slices.Contains(r.unanswered, m) || m.queue == topic && r.tampered
		if skipped {
			return
		}
		r.logf("puts %v again", m.ids())
		m.resent = true
		r.tally[sentAgain]++
		if slices.ContainsFunc(slices.Collect(maps.Values(m.copies)), func(c *messageCopy) bool { return c.turn != 0 }) {
			r.tally[sentAgainThoughStored]++
		}
	})
	if !skipped {
		r.putAlone(m)
	}
}

func (r *run) putAlone(m *message) {
	r.send(m, func(p *qmgr.Producer) error {
		return p.Put(r.ctx, m.encoded(), func(err error) {
			if err == nil {
				r.locked(m.confirm)
			}
		})
	})
}

// putIn adds a put to a unit of work.
func (r *run) putIn(work *qmgr.Unit, u *unit, o order) {
	var m *message
	r.locked(func() { m = r.newMessage(o) })
	r.send(m, func(p *qmgr.Producer) error {
		err := p.PutIn(r.ctx, work, m.encoded())
		if err == nil {
			r.locked(func() { u.puts, m.unit, m.staged = append(u.puts, m), u, true })
		}
		return err
	})
}

func (r *run) send(m *message, put func(*qmgr.Producer) error) {
	producer, err := r.manager.OpenProducer(m.address())
	if err == nil {
		defer producer.Close()
		err = put(producer)
	}
	if err == nil {
		return
	}
	r.locked(func() { m.refuse(err) })
	if _, refused := errors.AsType[*qmgr.Refusal](err); !refused && r.ctx.Err() == nil {
		r.failed("a put", err)
	}
}

// transact is an application that makes some puts in a unit of work.
func (r *run) transact(d dice, orders []order) {
	work, u := r.manager.Begin(), &unit{}
	for _, o := range orders {
		r.putIn(work, u, o)
		time.Sleep(d.millis(0, 20))
	}
	r.finish(work, u, !d.oneIn(4))
}

// finish commits a unit of work or rolls it back, and reports whether it has taken effect.
func (r *run) finish(work *qmgr.Unit, u *unit, commit bool) bool {
	if !commit {
		r.locked(func() {
			r.tally[rolledBack]++
			for _, m := range u.puts {
				m.refuse("rolled back")
			}
		})
		r.failed("a rollback", work.Rollback())
		return false
	}
	r.locked(func() {
		r.accept(u)
		r.unitsCommitting++
	})
	if r.failed("a commit", work.Commit()) {
		return false
	}
	r.locked(func() {
		r.unitsCommitting--
		r.tally[unitCommitted]++
		if len(u.gets) > 0 && len(u.puts) > 0 {
			r.tally[gotAndPut]++
		}
		for _, m := range u.puts {
			m.confirm()
		}
		r.checkGone(u)
	})
	return true
}

// accept tells the witness that the unit's gets may now leave the disk.
func (r *run) accept(u *unit) {
	for _, id := range u.gets {
		r.witness.accepted[id] = u
	}
}

// checkGone follows the answer to a commit or an acknowledgement.
func (r *run) checkGone(u *unit) {
	for _, id := range u.gets {
		if stored, there := r.disk.copies[id]; there && !r.dead {
			r.breach(audit.Doubled, "message %d is still on the disk, though its acknowledgement was answered", stored.copy.id)
		}
	}
}

// placeConsumer ends a queue's consumer, and starts the one that the site should have, if any. The caller holds the lock.
func (r *run) placeConsumer(queue string) {
	if leave := r.consumers[queue]; leave != nil {
		leave()
	}
	selector, wanted := r.selectors[queue]
	if !wanted || !r.admits() {
		return
	}
	ctx, leave := context.WithCancel(r.ctx)
	r.consumers[queue] = leave
	d := r.dice.fork()
	r.applications.Go(func() { r.consume(ctx, d, queue, selector) })
}

// consume is an application that takes one message at a time, until ctx ends.
func (r *run) consume(ctx context.Context, d dice, queue, selector string) {
	r.logf("has a consumer on %s with selector %q", queue, selector)
	defer r.logf("has lost its consumer on %s with selector %q", queue, selector)
	consumer, err := r.manager.OpenConsumer(queue, qmgr.ConsumerOptions{Selector: selector})
	if r.failed("opening a consumer", err) {
		return
	}
	defer func() { r.failed("closing a consumer", consumer.Close()) }()
	for ctx.Err() == nil {
		taken, err := consumer.Take(1)
		if r.failed("a get", err) {
			return
		}
		if len(taken) == 0 {
			select {
			case <-consumer.Ready():
			case <-ctx.Done():
			}
			continue
		}
		var c *messageCopy
		r.locked(func() { c = r.delivered(taken[0], queue, selector) })
		time.Sleep(d.millis(0, 8))
		if c != nil && ctx.Err() == nil {
			r.settleDelivery(d, consumer, taken[0].ID, c)
		}
	}
}

// delivered checks a delivery and returns its copy, or nil if it is to be ignored.
func (r *run) delivered(d qmgr.Delivery, queue, selector string) *messageCopy {
	if r.dead {
		return nil
	}
	c := r.copyOf(r.messageOf(d.Data), queue)
	if c == nil {
		return nil
	}
	r.logf("delivers message %d from %s", c.id, queue)
	if !r.outdatedAt.IsZero() {
		if late := time.Since(r.outdatedAt); late >= leaseLimit {
			r.breach(audit.Stale, "message %d was delivered %v after another instance had become active", c.id, late)
		}
		return nil
	}
	if c.group != "" && c.persistent && queue == groupQueue {
		r.groupDelivers(c)
	}
	_, stored := r.disk.copies[d.ID]
	switch {
	case r.witness.accepted[d.ID] != nil:
		r.breach(audit.Doubled, "message %d was delivered after it had been accepted", c.id)
	case c.persistent && !stored:
		r.breach(audit.Premature, "message %d was delivered before it was stored", c.id)
	case selector != "" && selector != selectorFor(c.colour):
		r.breach(audit.Misrouted, "message %d is %s, and went to a consumer of %s", c.id, c.colour, selector)
	case selector != "":
		r.tally[selected]++
	}
	return c
}

// settleDelivery does so in one of the ways that an application can.
func (r *run) settleDelivery(d dice, consumer *qmgr.Consumer, id uint64, c *messageCopy) {
	u := &unit{}
	if c.persistent {
		u.gets = []uint64{id}
	}
	switch roll := d.IntN(40); {
	case roll < 3:
		consumer.Settle(id, pick(d, qmgr.Released, qmgr.Failed, qmgr.Rejected))
		return
	case roll < 8:
		work := r.manager.Begin()
		if r.failed("a get in a unit of work", consumer.SettleIn(work, id, qmgr.Accepted)) {
			return
		}
		r.putIn(work, u, r.drawOrder(d, r.site, pick(d, anycastQueues...)))
		time.Sleep(d.millis(0, 20))
		if !r.finish(work, u, !d.oneIn(4)) {
			return
		}
	default:
		r.locked(func() { r.accept(u) })
		consumer.Settle(id, qmgr.Accepted)
		if roll < 12 && !r.failed("a sync", r.manager.Sync()) {
			r.locked(func() { r.checkGone(u) })
		}
	}
	// The fate of a persistent message is the witness's to tell, which knows it even if a crash keeps it from the application.
	if !c.persistent {
		r.locked(func() {
			c.accounted = true
			r.audit.Ended(c.id, audit.Consumed)
		})
	}
}
