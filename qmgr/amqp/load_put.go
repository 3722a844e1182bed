package amqp

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// loadProducer keeps a number of puts in flight. A delivery's id is its message's number.
type loadProducer struct {
	client
	run        *loadRun
	source     source
	quota      uint32
	head, fill []byte

	sent, answered, credit uint32
	sentAt                 map[uint32]time.Duration
	rest                   []byte // of a message that is part sent
}

// produce puts until its share is confirmed or putting ends. It calls ready before its first put.
func (r *loadRun) produce(links, putting context.Context, n int, ready func()) error {
	p := &loadProducer{
		run: r, source: source{r.id, uint32(n)}, quota: math.MaxUint32,
		head: loadHead(nil, r.Load), fill: make([]byte, r.Bytes-stampBytes), sentAt: map[uint32]time.Duration{},
	}
	rand.Read(p.fill) //nolint:errcheck // it never fails
	if r.Count > 0 {
		p.quota = uint32(min(math.MaxUint32, (r.Count+r.Producers-1-n)/r.Producers))
	}
	p.beforeWait, p.waiting = func() {}, func() bool { return true }
	return p.converse(links, r.Put, func() error {
		target := codec.Composite(nil, codec.Target).String(r.Address).Done()
		p.send(p.compose(codec.Attach).String("put").Uint(0).Bool(roleSender).Ubyte(sendUnsettled).Ubyte(receiveFirst).
			Value(codec.Composite(nil, codec.Source).Done()).Value(target).Null().Null().Uint(0))
		for p.credit == 0 {
			if err := p.hear(); err != nil {
				return err
			}
		}
		ready()
		for {
			if putting.Err() != nil {
				p.quota = p.sent
			}
			if p.answered == p.quota {
				return nil
			}
			p.topUp()
			if err := p.hear(); err != nil {
				return err
			}
		}
	})
}

func (p *loadProducer) topUp() {
	now, room := p.run.now(), p.frameBytes-transferBytes
	for p.serverWindow > 0 {
		transfer, head := p.compose(codec.Transfer).Uint(0), p.head[:0]
		switch {
		case len(p.rest) > 0:
			transfer = transfer.Null().Null().Null()
		case p.sent < p.quota && p.credit > 0 && len(p.sentAt) < p.run.InFlight:
			var tag [4]byte
			binary.BigEndian.PutUint32(tag[:], p.sent)
			transfer = transfer.Uint(p.sent).Binary(tag[:]).Uint(0)
			// The outbox copies something so short, and the next message can use the same bytes.
			head = stamp{p.source, p.sent, now}.append(p.head, p.run.Bytes)
			p.head, p.rest, p.sentAt[p.sent] = head[:len(p.head)], p.fill, now
			p.sent, p.credit = p.sent+1, p.credit-1
		default:
			return
		}
		part := p.rest[:min(len(p.rest), room-len(head))]
		p.rest = p.rest[len(part):]
		p.send(transfer.Bool(false).Bool(len(p.rest) > 0), head, part)
		p.nextOutgoingID, p.serverWindow = p.nextOutgoingID+1, p.serverWindow-1
	}
}

func (p *loadProducer) hear() error {
	f, err := p.next()
	switch {
	case err != nil:
		return err
	case f.performative == codec.Flow:
		seen, window := f.fields.Uint(0), f.fields.RequiredUint()
		p.serverWindow = remaining(window, seen, p.nextOutgoingID)
		f.fields.Skip(2) // next-outgoing-id, outgoing-window
		if _, forLink := f.fields.OptionalUint(); forLink {
			count := f.fields.Uint(0)
			p.credit = remaining(f.fields.Uint(0), count, p.sent)
		}
	case f.performative == codec.Disposition:
		f.fields.Skip(1) // role
		first := f.fields.RequiredUint()
		last := f.fields.Uint(first)
		f.fields.Skip(1) // settled
		return p.answer(first, min(last, p.sent), f.fields.Next())
	}
	return malformed("frame", &f.fields)
}

func (p *loadProducer) answer(first, last uint32, state codec.Value) error {
	r := p.run
	kind, outcome, _ := state.Described()
	if kind != codec.Accepted {
		fields := outcome.Fields()
		err := readFailure(fields.Next())
		// A queue that its consumers are still emptying is a result, and no reason to stop.
		if refused, ok := errors.AsType[*failure](err); !ok || refused.reason != reason.QueueFull || r.Consumers == 0 {
			return err
		}
	}
	now := r.now()
	r.mu.Lock()
	defer r.mu.Unlock()
	for id := uint64(first); id <= uint64(last); id++ {
		sent, ok := p.sentAt[uint32(id)]
		if !ok {
			continue
		}
		delete(p.sentAt, uint32(id))
		if p.answered++; kind != codec.Accepted {
			r.tally.Full++
			continue
		}
		r.tally.Confirmed++
		r.confirmation.add(now - sent)
		r.active(sent, now)
	}
	return nil
}
