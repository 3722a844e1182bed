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
// On a replicated member it gives them duplicate ids, and sends again whatever was not answered.
type producer struct {
	application
	flow uint8
	// requests has the size of each batch that is wanted, and unfinished counts them until they are done.
	requests   chan int
	unfinished atomic.Int32
	// bindingID is that of the open handle or the current group.
	bindingID uint64
	// inDoubt are the messages to send again, in one transaction if they were in one. Their batch counts as unfinished.
	inDoubt       []label
	wasTransacted bool
}

// sendsAgain leaves out a flow that may be refused: a message whose refusal was not heard would come after later ones.
func (p *producer) sendsAgain() bool { return p.member.isReplicated() && flows[p.flow].mayRefuse == 0 }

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
	if p.inDoubt != nil {
		err = p.sendAgain(conn)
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
			if p.inDoubt == nil {
				p.unfinished.Add(-1)
			}
		}
	}
	return err
}

// keepInDoubt notes puts whose fate is not known.
func (p *producer) keepInDoubt(labels []label, transacted bool) {
	if p.sendsAgain() && len(labels) > 0 {
		p.inDoubt, p.wasTransacted = labels, transacted
	}
}

// sendAgain repeats the puts in doubt. However often that takes, each must then be confirmed, and be met once.
func (p *producer) sendAgain(conn *amqp.Client) (err error) {
	var t []byte
	if p.wasTransacted {
		if t, err = conn.Begin(); err != nil {
			return err
		}
	}
	ids := make([]uint32, len(p.inDoubt))
	for i, l := range p.inDoubt {
		if flows[p.flow].together == byHandle {
			l.BindingID = 0 // it goes with the old handle's messages, or with the new one's
		}
		if ids[i], err = p.put(conn, l, t); err != nil {
			return err
		}
	}
	for _, id := range ids {
		if err := conn.Confirmed(id); err != nil {
			return err
		}
	}
	wasDone := false
	if t != nil {
		err := conn.End(t, true)
		refusal, refused := errors.AsType[*qmgr.Refusal](err)
		if wasDone = refused && refusal.Code == backedOut; err != nil && !wasDone {
			return err
		}
	}
	p.ledger.sentAgain(p.inDoubt, wasDone)
	p.inDoubt = nil
	p.unfinished.Add(-1)
	return nil
}

func (p *producer) put(conn *amqp.Client, l label, t []byte) (id uint32, err error) {
	data, err := l.encode(p.random, p.large)
	if err != nil {
		return 0, err
	}
	return conn.Put(data, t)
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
		if ids[i], err = p.put(conn, labels[i], t); err != nil {
			if t == nil {
				p.keepInDoubt(labels[:i+1], false)
			}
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
			} else {
				p.keepInDoubt(labels[i:], false)
			}
			return err
		case t != nil:
			staged = append(staged, labels[i])
		default:
			p.ledger.answered(true, labels[i])
			if i == 0 && p.vanishes() {
				p.keepInDoubt(labels[1:], false)
				return errVanished
			}
		}
	}
	if t == nil {
		return nil
	}
	commit, err := p.finish(conn, t, staged)
	if commit && err != nil {
		p.keepInDoubt(staged, true)
	}
	return err
}

// nextLabel draws the next message, and enters it in the ledger.
func (p *producer) nextLabel() label {
	if flows[p.flow].together == byGroup && (p.bindingID == 0 || p.random.IntN(groupSize) == 0) {
		p.bindingID = p.lastBindingID.Add(1)
	}
	l := label{BindingID: p.bindingID, Flow: p.flow, From: p.member.name[0], Priority: 4, Persistent: p.random.IntN(20) > 0, HasDuplicateID: p.sendsAgain()}
	if p.random.IntN(8) == 0 {
		l.Priority = uint8(p.random.IntN(10))
	}
	p.ledger.put(&l)
	return l
}
