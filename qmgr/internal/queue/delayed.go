package queue

import (
	"cmp"
	"time"

	"github.com/tidwall/btree"

	"github.com/siding-mq/siding/xmitq"
)

// delayed is the messages that are not due yet, soonest first. The zero value is empty.
type delayed struct {
	tree *btree.BTreeG[xmitq.Ref]
	// inOrder has the same messages in the queue's order, which tells the oldest.
	inOrder xmitq.Backlog
	// added counts the messages ever delayed, so that a scanner can tell when another has been.
	added int
}

func dueSooner(a, b xmitq.Ref) bool {
	return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Order, b.Order)) < 0
}

func (d *delayed) len() int {
	if d.tree == nil {
		return 0
	}
	return d.tree.Len()
}

func (d *delayed) add(ref xmitq.Ref) {
	if d.tree == nil {
		d.tree = btree.NewBTreeGOptions(dueSooner, btree.Options{NoLocks: true})
	}
	d.tree.Set(ref)
	d.inOrder.Add(ref)
	d.added++
}

func (d *delayed) has(ref xmitq.Ref) (found bool) {
	if d.tree != nil {
		_, found = d.tree.Get(ref)
	}
	return found
}

func (d *delayed) remove(ref xmitq.Ref) {
	if d.tree != nil {
		d.tree.Delete(ref)
		d.inOrder.Remove(ref.Order)
	}
}

// first returns the message that is due soonest.
func (d *delayed) first() (xmitq.Ref, bool) {
	if d.tree == nil {
		return xmitq.Ref{}, false
	}
	return d.tree.Min()
}

// pageAfter returns up to limit of the messages that come after one, which need not be there. The zero Ref comes before all.
func (d *delayed) pageAfter(last xmitq.Ref, limit int) (refs []xmitq.Ref) {
	if d.tree == nil {
		return nil
	}
	last.Order++
	d.tree.Ascend(last, func(ref xmitq.Ref) bool {
		refs = append(refs, ref)
		return len(refs) < limit
	})
	return refs
}

// delay sets a message aside if it is not due yet, and reports whether it did.
func (q *Queue) delay(ref xmitq.Ref) bool {
	if ref.Due == 0 || ref.Due <= time.Now().UnixMilli() {
		return false
	}
	q.delayed.add(ref)
	q.countDelayed(ref, 1)
	if q.sweepAt == 0 || ref.Due < q.sweepAt {
		Signal(q.set.dueSooner)
	}
	q.sweepBy(ref.Due)
	return true
}

func (q *Queue) undelay(ref xmitq.Ref) {
	q.delayed.remove(ref)
	q.countDelayed(ref, -1)
}

func (q *Queue) countDelayed(ref xmitq.Ref, n int) {
	retrying := n * int(min(1, ref.Attempts))
	q.retrying += retrying
	q.changeGroup(ref.Group, func(g *group) { g.delayed, g.retrying = g.delayed+n, g.retrying+retrying })
}

// releaseDue makes up to limit delayed messages ready, and returns how many.
func (q *Queue) releaseDue(now int64, limit int) (count int) {
	for ; count < limit; count++ {
		ref, found := q.delayed.first()
		if !found || ref.Due > now {
			break
		}
		q.undelay(ref)
		ref.Due = 0
		q.tally(ref, -1)
		q.offer(ref)
	}
	return count
}
