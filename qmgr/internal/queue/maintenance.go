package queue

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// An operator's jobs on a whole queue take a unit at a time, and release the lock in between.

// Bound counts the ready or delayed messages that their group ties to this instance.
func (q *Queue) Bound() int { return q.bound }

// Dead counts the ready messages that have a dead letter's note.
func (q *Queue) Dead() int { return q.dead }

// Delayed counts the messages that are not due yet.
func (q *Queue) Delayed() int { return q.delayed.len() }

// tally counts a message that becomes ready or delayed, or stops being so.
func (q *Queue) tally(ref xmitq.Ref, n int) {
	if ref.Flags.Has(xmitq.Bound) {
		q.bound += n
	}
	if ref.Flags.Has(xmitq.DeadLetter) {
		q.dead += n
	}
}

// Remove deletes a ready message that has been put elsewhere. The caller commits.
func (q *Queue) Remove(ref xmitq.Ref) { q.delete(q.take(ref)) }

// Unbind frees the messages that Bound counts, and returns how many.
func (q *Queue) Unbind() (count int, err error) {
	free := func(ref xmitq.Ref) {
		if ref.Flags.Has(xmitq.Bound) {
			ref = q.take(ref)
			ref.Flags &^= xmitq.Bound | xmitq.Grouped
			q.set.store.SaveMessage(q.state.Place, ref, xmitq.Position{})
			q.set.store.CommitLazily()
			q.offer(ref)
			count++
		}
	}
	for last := (xmitq.Ref{}); q.bound > 0 && err == nil; err = q.set.store.Wait() {
		refs := q.delayed.pageAfter(last, stepMessages)
		if len(refs) == 0 {
			break
		}
		for _, last = range refs {
			free(last)
		}
	}
	for from := xmitq.Order(0); q.bound > 0 && err == nil; err = q.set.store.Wait() {
		refs := q.ready.Page(from, stepMessages)
		if len(refs) == 0 {
			break
		}
		for _, ref := range refs {
			from = ref.Order + 1
			free(ref)
		}
	}
	return count, err
}

// MoveTo moves the messages to the back of another queue, in their order, until that refuses
// one, and returns how many. Only a message's record changes, so it is always on just one of the two.
func (q *Queue) MoveTo(to *Queue) (moved int, err error) {
	// Move only as many as there are now, or it would never end while a channel keeps delivering.
	for left := q.ready.Len() + q.delayed.len(); moved < left && q.ready.Len()+q.delayed.len() > 0; {
		if q.set.Get(to.name) != to {
			return moved, reason.QueueDeleted.Refuse("put to "+to.name, "define it again")
		}
		ref, _ := q.first()
		if refusal := to.Check(int(ref.Size)); refusal != nil {
			return moved, cmp.Or(q.set.store.Wait(), error(refusal))
		}
		to.Add(q.take(ref))
		q.left(ref)
		moved++
		if moved%store.UnitMessages == 0 {
			if err := q.set.store.Rest(); err != nil {
				return moved, err
			}
		}
	}
	return moved, nil
}

// EachDead visits, in order and under the lock, the dead letters that were on the
// queue when it began and are still ready. Only with bodies do they have their Data.
func (q *Queue) EachDead(ctx context.Context, bodies bool, visit func(Letter)) error {
	scanner, last := q.scanOnce(), q.set.store.NextID()
	for q.dead > 0 {
		refs := scanner.Next(store.UnitMessages/2, bodies)
		if len(refs) == 0 {
			break
		}
		refs = slices.DeleteFunc(refs, func(ref xmitq.Ref) bool { return !ref.Flags.Has(xmitq.DeadLetter) || ref.Order.Arrival() > last })
		letters, failures := q.set.readLetters(refs, bodies)
		for i, letter := range letters {
			// A consumer may have had it meanwhile, and given it back with another attempt counted.
			ref, ready := q.ready.Get(letter.Ref.Order)
			if failures[i] != nil {
				if err := q.set.unreadable(failures[i], q.name, ready); err != nil {
					return err
				}
			} else if ready && !ref.Expired(time.Now().UnixMilli()) {
				letter.Ref = ref
				visit(letter)
			}
		}
		if err := cmp.Or(q.set.store.Rest(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}
