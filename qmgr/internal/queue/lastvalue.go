package queue

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/xmitq"
)

// valueKey stands for the value of a message's LVKEY property, however long that is.
type valueKey [16]byte

// lastValues keeps a queue to one ready message for each key: the one that arrived last.
//
// The keys are not stored. A new message's is read as it becomes ready. When that would need the disk, as after a
// start, a scanner reads them without the lock, and nothing is delivered until it has caught up.
type lastValues struct {
	property string
	newest   map[valueKey]xmitq.Order
	keys     map[xmitq.Order]valueKey
	// scanner is paused unless isBehind. isReading means that someone reads the messages that it gave last.
	scanner             *Scanner
	isBehind, isReading bool
}

// keepLastValues begins or ends that, as LASTVAL and LVKEY now say.
func (q *Queue) keepLastValues(property string) {
	if v := q.lastValues; v != nil && v.property != property {
		v.scanner.Close()
		q.lastValues = nil
	}
	if q.lastValues == nil && property != "" {
		q.lastValues = &lastValues{property: property, newest: map[valueKey]xmitq.Order{}, keys: map[xmitq.Order]valueKey{}, scanner: q.Scan(), isBehind: true}
		q.sweepBy(time.Now().UnixMilli())
	}
}

func (v *lastValues) keyOf(m *message.Message) (key valueKey, hasKey bool) {
	value := m.Property(v.property)
	if value.IsNull() {
		return key, false
	}
	// A number is the same key in any of its encodings.
	text := []byte(value)
	if s, ok := value.Text(); ok {
		text = s
	} else if n, ok := value.Int(); ok {
		text = fmt.Append(nil, n)
	} else if n, ok := value.Uint(); ok {
		text = fmt.Append(nil, n)
	}
	sum := sha256.Sum256(text)
	return valueKey(sum[:]), true
}

// isSuperseded is asked of a message that is about to be ready. If it is the newest of its key, the one before it is deleted.
func (q *Queue) isSuperseded(ref xmitq.Ref) bool {
	q.delivery()
	v := q.lastValues
	if v == nil || v.isBehind {
		return false
	}
	data, cached := q.set.store.Cached(ref)
	if !cached {
		v.isBehind = true
		v.scanner.resume()
		q.sweepBy(time.Now().UnixMilli())
		return false
	}
	return !q.makeNewest(ref, &Subject(ref, data, "").Message)
}

// makeNewest reports false if a later message with the same key is ready.
func (q *Queue) makeNewest(ref xmitq.Ref, m *message.Message) bool {
	v := q.lastValues
	key, hasKey := v.keyOf(m)
	if !hasKey {
		return true
	}
	if order, taken := v.newest[key]; taken && order != ref.Order {
		if order.Arrival() > ref.Order.Arrival() {
			return false
		}
		earlier, _ := q.ready.Get(order)
		q.discard(q.take(earlier), discard.Superseded)
	}
	v.newest[key], v.keys[ref.Order] = ref.Order, key
	return true
}

// forget is for a message that is no longer ready.
func (v *lastValues) forget(order xmitq.Order) {
	if v == nil {
		return
	}
	if key, hasKey := v.keys[order]; hasKey {
		delete(v.keys, order)
		delete(v.newest, key)
	}
}

func (q *Queue) hasUnreadKeys() bool { return q.lastValues != nil && q.lastValues.isBehind }

// awaitLastValues returns once every ready message's key is known. It may release the lock.
func (q *Queue) awaitLastValues() error {
	for q.delivery(); q.hasUnreadKeys(); {
		if _, err := q.readKeys(); err != nil {
			return err
		}
		if q.hasUnreadKeys() {
			if err := q.set.store.Wait(); err != nil {
				return err
			}
		}
	}
	return nil
}

// readKeys reads the keys of some messages, unless someone else is doing that, and returns how many. It releases the lock meanwhile.
func (q *Queue) readKeys() (int, error) {
	v := q.lastValues
	if v.isReading {
		return 0, nil
	}
	refs := v.scanner.Next(stepMessages, true)
	v.isReading = true
	subjects, err := q.set.Inspect(refs, q.Definition.BoundTo(), q.IsReady)
	v.isReading = false
	if err != nil || q.lastValues != v {
		return 0, err
	}
	for i, subject := range subjects {
		if ref, ready := q.ready.Get(refs[i].Order); ready && subject != nil && !q.makeNewest(ref, &subject.Message) {
			q.discard(q.take(ref), discard.Superseded)
		}
	}
	if v.scanner.Done() {
		v.isBehind = false
		v.scanner.pause()
	}
	return len(refs), nil
}
