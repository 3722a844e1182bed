package mover

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

const (
	inletTable store.Table[laneRecord] = "inlet"

	// creditBytes is how far a lane's sender may run ahead of this end's disk.
	creditBytes = 8 << 20
)

// inlet is the receiving end of a lane.
type inlet struct {
	laneRecord
	position xmitq.Position
	inbox    *inbox // the only stream that may deliver
	// fullSince is when the first message in line was first refused by a full queue.
	fullSince time.Time
	// pauseUntil holds back credit after a queue beyond an alias was found full.
	pauseUntil time.Time
}

func (m *Mover) loadInlets() error {
	var failed error
	err := inletTable.Load(m.Store, func(_ string, r laneRecord) {
		progress, err := m.Store.Progress(r.ID)
		failed = errors.Join(failed, err)
		m.inlets[r.laneKey] = &inlet{laneRecord: r, position: progress.Settled}
	})
	return errors.Join(err, failed)
}

// inlet returns a lane's receiving end. A new one starts in an epoch of its own,
// so that a sender can tell an end that has forgotten it from one that has had nothing.
func (m *Mover) inlet(key laneKey) *inlet {
	if m.inlets[key] == nil {
		in := &inlet{laneRecord: laneRecord{laneKey: key, ID: m.Store.NextID()}, position: xmitq.Position{Epoch: newEpoch()}}
		m.inlets[key] = in
		inletTable.Save(m.Store, in.name(), in.laneRecord)
		m.Store.SaveProgress(in.ID, xmitq.Progress{Settled: in.position})
	}
	return m.inlets[key]
}

// inbox takes one stream of a lane. The channel calls it without the lock.
type inbox struct {
	mover   *Mover
	inlet   *inlet
	channel *incoming
	news    chan struct{}
	// onward resolves what the lane names, where that is not simply a local queue.
	onward *Handle

	taken      uint64 // messages placed, on disk or not
	takenBytes uint64
	refused    bool
	// durable is what may be said to the sender, and told what has been.
	durable, told xmitq.Receipt
}

// Inbox opens a lane, and shuts out its earlier stream.
func (c *incoming) Inbox(queueName string) channel.Inbox {
	m := c.mover
	m.Lock.Lock()
	defer m.Lock.Unlock()
	b := &inbox{mover: m, inlet: m.inlet(laneKey{Member: c.member, Queue: queueName}), channel: c, news: make(chan struct{}, 1)}
	b.durable.MaxBytes = creditBytes
	destination, _, _ := strings.Cut(queueName, " ")
	name, manager, _ := strings.Cut(destination, "@")
	b.onward = m.NewHandle(name, manager)
	b.onward.arrived = true
	if old := b.inlet.inbox; old != nil {
		queue.Signal(old.news)
	}
	b.inlet.inbox = b
	m.streams++
	return b
}

// Position states where the lane stands, once that is on disk.
func (b *inbox) Position(context.Context) (xmitq.Position, error) {
	b.mover.Lock.Lock()
	defer b.mover.Lock.Unlock()
	position := b.inlet.position
	return position, b.mover.Store.Wait()
}

// Deliver places a batch, and the lane's new number, in one unit.
func (b *inbox) Deliver(batch channel.Batch) error {
	m, in := b.mover, b.inlet
	m.Lock.Lock()
	defer m.Lock.Unlock()
	if in.inbox != b || b.refused {
		return nil
	}
	if batch.After.Number != in.position.Number || batch.After.Epoch == 0 {
		return fmt.Errorf("a batch for %s follows number %d, but the lane is at %d", in.Queue, batch.After.Number, in.position.Number)
	}
	if b.takenBytes >= b.durable.MaxBytes {
		return fmt.Errorf("a batch for %s is beyond the lane's credit", in.Queue)
	}
	m.Store.Atomically(func() { b.accept(batch) })
	m.Store.Commit()
	return nil
}

func (b *inbox) accept(batch channel.Batch) {
	m, in := b.mover, b.inlet
	now, before := time.Now(), in.position
	count, bytes := b.taken, b.takenBytes
	var refusal *reason.Error
	for _, message := range batch.Messages {
		if refusal = b.place(message, now); refusal != nil {
			b.refused = true
			break
		}
		b.taken++
		b.takenBytes += uint64(len(message.Data))
		if message.Flags.Has(xmitq.Persistent) {
			in.position = xmitq.Position{Epoch: batch.After.Epoch, Number: in.position.Number + 1}
		}
	}
	if in.position != before {
		m.Store.SaveProgress(in.ID, xmitq.Progress{Settled: in.position})
	}
	b.channel.traffic.count(int(b.taken-count), int(b.takenBytes-bytes), now)
	receipt := xmitq.Receipt{Accepted: b.taken, MaxBytes: b.takenBytes + creditBytes}
	if refusal != nil {
		receipt.Refused, receipt.Reason, receipt.Text = true, int(refusal.Code), refusal.Text
	}
	m.Store.After(func() {
		b.durable = receipt
		queue.Signal(b.news)
	})
}

// Receipt waits until there is something new to tell the sender.
func (b *inbox) Receipt(ctx context.Context) (xmitq.Receipt, error) {
	for {
		receipt, isNew, again, err := b.receipt()
		if isNew || err != nil {
			return receipt, err
		}
		var later <-chan time.Time
		if !again.IsZero() {
			later = time.After(time.Until(again))
		}
		select {
		case <-b.news:
		case <-later:
		case <-ctx.Done():
			return receipt, ctx.Err()
		}
	}
}

func (b *inbox) receipt() (r xmitq.Receipt, isNew bool, again time.Time, err error) {
	b.mover.Lock.Lock()
	defer b.mover.Lock.Unlock()
	if b.inlet.inbox != b {
		return r, false, again, errStreamEnded
	}
	if r = b.durable; !r.Refused {
		room, full, until := b.room()
		if q := b.local(); q != nil {
			if r.MaxMoved = b.taken + uint64(min(q.Spare(), xmitq.MaxInDoubt)); q.HasMoved() {
				q.OnRoom(b.news)
			}
		}
		if r.MaxMessages, again = b.taken+uint64(room), until; full != nil {
			r.Reason, r.Text = int(full.Code), full.Text
		}
	}
	isNew, b.told = r != b.told, r
	return r, isNew, again, nil
}

// Closed notes the end of the stream.
func (b *inbox) Closed() {
	b.mover.Lock.Lock()
	defer b.mover.Lock.Unlock()
	if b.inlet.inbox == b {
		b.inlet.inbox = nil
	}
	b.mover.streamClosed()
}
