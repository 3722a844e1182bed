package queue

import (
	"time"

	"github.com/siding-mq/siding/xmitq"
)

// takeAtOnce bounds one Take of a consumer that prefetches, whose limit is all its credit.
const takeAtOnce = 256

// reservation is the messages that one Take has picked so far.
type reservation struct {
	*Consumer
	limit int
	refs  []xmitq.Ref
	now   time.Time
	// unleased means that one of them must not be delivered before the queue's lease is on disk.
	unleased bool
	// effort is about how many expired messages' worth of work has been done in this hold of the lock.
	effort int
}

// reserve picks the messages to deliver. If there are none, the consumer is put in line to be woken.
func (c *Consumer) reserve(limit int) ([]xmitq.Ref, error) {
	q := c.queue
	q.set.lock.Lock()
	defer q.set.lock.Unlock()
	defer q.passTurn()
	c.stopWaiting()
	c.setHungry(limit > 0 && !c.closed)
	r := reservation{Consumer: c, limit: limit}
	if c.prefetches {
		r.limit = min(limit, takeAtOnce)
	}
	err := r.fill()
	c.setHungry(err == nil && len(r.refs) < limit)
	switch {
	case err != nil:
		return nil, err
	case len(r.refs) == 0 && limit > 0:
		c.wait()
	case r.unleased:
		return r.refs, q.set.store.Wait()
	}
	return r.refs, nil
}

// fill looks until it has found a message or there is none. It may release the lock, but not once it has found one.
func (r *reservation) fill() (err error) {
	q := r.queue
	// Each round that finds nothing doubles how many messages the next looks at.
	for count, more := r.limit, true; more && len(r.refs) == 0; count = min(2*count, stepMessages) {
		// Any number of expired messages may come before the first live one, so others are let in.
		if r.effort >= stepMessages {
			r.effort = 0
			if err := q.set.store.Rest(); err != nil {
				return err
			}
		}
		if err := q.awaitLastValues(); err != nil {
			return err
		}
		if err := r.usable(); err != nil || count == 0 {
			return err
		}
		if r.scanner == nil {
			more = r.takeFirst(count)
		} else if more, err = r.takeScanned(count); err != nil {
			return err
		}
	}
	return nil
}

// takeFirst is a round for a consumer that takes anything. It reports whether it met any message.
func (r *reservation) takeFirst(count int) (met bool) {
	q, standsBack, newGroups, claimed := r.queue, r.standsBack(), r.shareOfNewGroups(), 0
	r.now = time.Now()
	for size := 0; count > 0 && size < readBytes && len(r.refs) < r.limit; count-- {
		var ref xmitq.Ref
		found, isNew := false, false
		if !standsBack {
			ref, found = q.ready.ungrouped.First(0)
		}
		if q.groups != nil {
			if order, _, ok := r.heads.Min(); ok && (!found || order < ref.Order) {
				ref, found = q.ready.grouped.Get(order)
			}
			if order, _, ok := q.groups.free.Min(); ok && !standsBack && claimed < newGroups && (!found || order < ref.Order) {
				ref, found = q.ready.grouped.Get(order)
				isNew = true
			}
		}
		if !found {
			break
		}
		met, size = true, size+int(ref.Size)
		if r.add(ref) && isNew {
			claimed++
		}
	}
	if claimed > 0 {
		r.endTurn()
	}
	return met
}

// takeScanned is a round for a consumer with a scanner. It reports whether to go on. For a selector it releases the lock meanwhile.
func (r *reservation) takeScanned(count int) (more bool, err error) {
	q := r.queue
	if r.standsBack() {
		return false, nil
	}
	if r.seesUnsettled {
		return r.browseUnsettled()
	}
	refs := r.scanner.Next(count, true)
	if len(refs) == 0 {
		return r.browseDelayed()
	}
	selected, err := r.selectAmong(refs, q.IsReady)
	if err != nil {
		return false, err
	}
	r.now = time.Now()
	standsBack := r.standsBack()
	for i, scanned := range refs {
		ref, ready := q.ready.Get(scanned.Order)
		_, barred := r.barred[scanned.ID]
		switch wanted := selected[i] && !barred; {
		case !ready:
		case wanted && (standsBack || len(r.refs) == r.limit):
			r.scanner.Again(ref)
		case r.browse && wanted, !r.browse && r.mayHave(ref, wanted):
			r.add(ref)
		}
	}
	return true, nil
}

// browseDelayed is a round for a browser that has seen the ready messages. If it asked to, it then sees those that are not due, soonest first.
func (r *reservation) browseDelayed() (more bool, err error) {
	if !r.seesDelayed {
		return false, nil
	}
	refs := firstToRead(r.queue.delayed.pageAfter(r.lastDelayed, r.limit))
	if len(refs) == 0 {
		return false, nil
	}
	r.lastDelayed = refs[len(refs)-1]
	selected, err := r.selectAmong(refs, r.queue.Contains)
	for i, wanted := range selected {
		if wanted && r.queue.Contains(refs[i]) {
			r.refs = append(r.refs, refs[i])
		}
	}
	return true, err
}

// selectAmong says which of some messages, no more than should be read in one go, the consumer selects. For a selector it releases the lock meanwhile.
func (c *Consumer) selectAmong(refs []xmitq.Ref, exists func(xmitq.Ref) bool) ([]bool, error) {
	q, selected := c.queue, make([]bool, len(refs))
	if c.selector == nil {
		for i := range selected {
			selected[i] = true
		}
		return selected, nil
	}
	subjects, err := q.set.inspect(refs, q.Definition.BoundTo(), exists, c.selector)
	for i, subject := range subjects {
		selected[i] = subject != nil
	}
	if err == nil {
		err = c.usable()
	}
	return selected, err
}

// add picks a ready message, or disposes of it and returns false if it has expired.
func (r *reservation) add(ref xmitq.Ref) bool {
	q := r.queue
	if ref.Expired(r.now.UnixMilli()) {
		q.expire(q.take(ref), nil)
		// Its body may have been read for an EXPADDR.
		r.effort += 1 + int(ref.Size)/(readBytes/stepMessages)
		return false
	}
	r.refs = append(r.refs, ref)
	if r.browse {
		return true
	}
	if q.sole == nil && q.delivery().Exclusive {
		q.sole = r.Consumer
	}
	r.claim(ref)
	ref = q.take(ref)
	r.unsettled[ref.ID] = ref
	q.unsettled.Add(ref)
	q.status.LastGet = r.now
	if ref.Flags.Has(xmitq.Persistent) && !q.extendLease(ref.Order.Arrival()) {
		r.unleased = true
	}
	return true
}
