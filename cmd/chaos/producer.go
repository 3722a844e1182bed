//go:build linux

package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/amqp"
)

const (
	// maxRequests bounds the batches that wait for a producer whose member is down.
	maxRequests = 2
	maxBatch    = 60
	// maxBurst bounds the rare batch that is more than a lane may have in doubt.
	maxBurst = 4000
	// groupSize is about how many messages share a group.
	groupSize = 200
)

// A producer puts batches of messages, a third of them in transactions.
type producer struct {
	application
	flow uint8
	// requests has the size of each batch that is wanted, and unfinished counts them until they are done.
	requests   chan int
	unfinished atomic.Int32
	// bindingID is that of the open handle or the current group.
	bindingID uint64
}

// requestBatch asks for a batch, unless maxRequests are waiting already.
func (p *producer) requestBatch(size int) {
	p.unfinished.Add(1)
	select {
	case p.requests <- size:
	default:
		p.unfinished.Add(-1)
	}
}

func (p *producer) produce(ctx context.Context, conn *amqp.Client) error {
	err := conn.OpenSender(p.queue)
	if err != nil {
		return err
	}
	if flows[p.flow].together == byHandle {
		p.bindingID = p.lastBindingID.Add(1)
	}
	for batches := 1 + p.random.IntN(20); batches > 0 && err == nil; batches-- {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(10 * time.Second): // the queue manager hangs up on a silent client
			return nil
		case size := <-p.requests:
			if size == maxBatch && p.sometimes(4) {
				size = p.random.IntN(maxBurst)
			}
			err = p.putBatch(conn, size)
			p.unfinished.Add(-1)
		}
	}
	return err
}

func (p *producer) putBatch(conn *amqp.Client, size int) (err error) {
	var t []byte // the transaction's id, or nil outside one
	if p.random.IntN(3) == 0 {
		if t, err = conn.Begin(); err != nil {
			return err
		}
	}
	labels, ids := make([]label, size), make([]uint32, size)
	for i := range size {
		labels[i] = p.nextLabel()
		data, err := labels[i].encode(p.random, p.large)
		if err == nil {
			ids[i], err = conn.Put(data, t)
		}
		if err != nil {
			return err
		}
	}
	var staged []label
	for i, id := range ids {
		err := conn.Confirmed(id)
		refusal, refused := errors.AsType[*qmgr.Refusal](err)
		switch code := flows[p.flow].mayRefuse; {
		case refused:
			p.ledger.answered(false, labels[i])
			if code == 0 || refusal.Code != code {
				return refusal
			}
		case err != nil:
			if t != nil {
				p.ledger.transactionEnded(false, false, append(staged, labels[i:]...))
			}
			return err
		case t != nil:
			staged = append(staged, labels[i])
		default:
			p.ledger.answered(true, labels[i])
			if i == 0 && p.vanishes() {
				return errVanished
			}
		}
	}
	if t != nil {
		_, err = p.finish(conn, t, staged)
	}
	return err
}

// nextLabel draws the next message, and enters it in the ledger.
func (p *producer) nextLabel() label {
	if flows[p.flow].together == byGroup && (p.bindingID == 0 || p.random.IntN(groupSize) == 0) {
		p.bindingID = p.lastBindingID.Add(1)
	}
	l := label{BindingID: p.bindingID, Flow: p.flow, From: p.member.name[0], Priority: 4, Persistent: p.random.IntN(20) > 0}
	if p.random.IntN(8) == 0 {
		l.Priority = uint8(p.random.IntN(10))
	}
	p.ledger.put(&l)
	return l
}
