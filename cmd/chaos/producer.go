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
	// maxOrders bounds the batches that wait for a producer whose member is down.
	maxOrders = 2
	maxBatch  = 60
	// maxBurst bounds the rare batch that is more than a lane may have in doubt.
	maxBurst = 4000
	// groupSize is about how many messages share a group.
	groupSize = 200
)

// A producer puts batches of messages, a third of them in transactions.
type producer struct {
	application
	flow uint8
	// orders has the size of each batch that is wanted, and unfilled counts them until they are done.
	orders   chan int
	unfilled atomic.Int32
	tie      uint64
}

// order asks for a batch, and reports whether the producer had room for it.
func (p *producer) order(size int) bool {
	p.unfilled.Add(1)
	select {
	case p.orders <- size:
		return true
	default:
		p.unfilled.Add(-1)
		return false
	}
}

func (p *producer) produce(ctx context.Context, conn *amqp.Client) error {
	err := conn.OpenSender(p.queue)
	if err != nil {
		return err
	}
	if flows[p.flow].together == byHandle {
		p.tie = p.ties.Add(1)
	}
	for batches := 1 + p.random.IntN(20); batches > 0 && err == nil; batches-- {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(10 * time.Second): // the queue manager hangs up on a silent client
			return nil
		case size := <-p.orders:
			if size == maxBatch && p.sometimes(4) {
				size = p.random.IntN(maxBurst)
			}
			err = p.fill(conn, size)
			p.unfilled.Add(-1)
		}
	}
	return err
}

func (p *producer) fill(conn *amqp.Client, size int) (err error) {
	var t []byte
	if p.random.IntN(3) == 0 {
		if t, err = conn.Begin(); err != nil {
			return err
		}
	}
	labels, ids := make([]label, size), make([]uint32, size)
	for i := range size {
		labels[i] = p.next()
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
				p.ledger.ended(false, false, append(staged, labels[i:]...))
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

func (p *producer) next() label {
	if flows[p.flow].together == byGroup && (p.tie == 0 || p.random.IntN(groupSize) == 0) {
		p.tie = p.ties.Add(1)
	}
	l := label{Tie: p.tie, Flow: p.flow, From: p.member.name[0], Priority: 4, Persistent: p.random.IntN(20) > 0}
	if p.random.IntN(8) == 0 {
		l.Priority = uint8(p.random.IntN(10))
	}
	p.ledger.put(&l)
	return l
}
