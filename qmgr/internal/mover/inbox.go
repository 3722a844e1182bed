package mover

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

const inletTable store.Table[laneRecord] = "inlet"

// inlet is the receiving end of a lane.
type inlet struct {
	laneRecord
	*xmitq.Inlet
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
		m.inlets[r.laneKey] = &inlet{laneRecord: r, Inlet: xmitq.LoadInlet(r.ID, m.Store, progress)}
	})
	return errors.Join(err, failed)
}

// inlet returns a lane's receiving end, which it makes if there is none.
func (m *Mover) inlet(key laneKey) *inlet {
	if m.inlets[key] == nil {
		in := &inlet{laneRecord: laneRecord{laneKey: key, ID: m.Store.NextID()}}
		m.inlets[key] = in
		inletTable.Save(m.Store, in.name(), in.laneRecord)
		in.Inlet = xmitq.NewInlet(in.ID, m.Store, newEpoch())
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
	intake *xmitq.Intake
	// told is the last receipt given to the sender.
	told xmitq.Receipt
}

// Inbox opens a lane, and shuts out its earlier stream.
func (c *incoming) Inbox(queueName string) channel.Inbox {
	m := c.mover
	m.Lock.Lock()
	defer m.Lock.Unlock()
	b := &inbox{mover: m, inlet: m.inlet(laneKey{Member: c.member, Queue: queueName}), channel: c, news: make(chan struct{}, 1)}
	destination, _, _ := strings.Cut(queueName, " ")
	name, manager, _ := strings.Cut(destination, "@")
	b.onward = m.NewHandle(name, manager)
	b.onward.arrived = true
	b.intake = b.inlet.Open(func() { queue.Signal(b.news) })
	m.streams++
	return b
}

// Position states where the lane stands, once that is on disk.
func (b *inbox) Position(context.Context) (xmitq.Position, error) {
	b.mover.Lock.Lock()
	defer b.mover.Lock.Unlock()
	position := b.inlet.Position()
	return position, b.mover.Store.Wait()
}

// Deliver places a batch, and the lane's new number, in one unit.
func (b *inbox) Deliver(batch channel.Batch) (err error) {
	m := b.mover
	m.Lock.Lock()
	defer m.Lock.Unlock()
	now, count, bytes := time.Now(), 0, 0
	place := func(i int) (xmitq.Ref, *xmitq.Refusal) {
		message := batch.Messages[i]
		if refusal := b.place(message, now); refusal != nil {
			return xmitq.Ref{}, &xmitq.Refusal{Reason: int(refusal.Code), Text: refusal.Text}
		}
		count, bytes = count+1, bytes+len(message.Data)
		return xmitq.Ref{Flags: message.Flags, Size: uint32(len(message.Data))}, nil
	}
	m.Store.Atomically(func() { err = b.intake.Accept(batch.After, len(batch.Messages), place) })
	if err != nil {
		return fmt.Errorf("a batch for %s: %w", b.inlet.Queue, err)
	}
	m.Store.Commit()
	b.channel.traffic.count(count, bytes, now)
	return nil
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
	if !b.intake.Current() {
		return r, false, again, errStreamEnded
	}
	room, full, again := b.room()
	spare := 0
	if q := b.local(); q != nil {
		if spare = q.Spare(); q.HasMoved() {
			q.OnRoom(b.news)
		}
	}
	if r = b.intake.Receipt(room, spare); full != nil && !r.Refused {
		r.Reason, r.Text = int(full.Code), full.Text
	}
	isNew, b.told = r != b.told, r
	return r, isNew, again, nil
}

// Closed notes the end of the stream.
func (b *inbox) Closed() {
	b.mover.Lock.Lock()
	defer b.mover.Lock.Unlock()
	b.intake.Close()
	b.mover.streamClosed()
}
