package amqp

import (
	"context"
	"crypto/rand"
	"math"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// loadProducer keeps a number of puts in flight. A put's id is its message's number.
type loadProducer struct {
	client     *Client
	run        *loadRun
	source     source
	quota      uint32
	head, fill []byte

	sent, answered uint32
	sentAt         map[uint32]time.Duration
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
	return withClient(links, r.Put, func(client *Client) error {
		p.client, client.puts.onOutcome = client, p.countOutcome
		if err := client.OpenSender(r.Address); err != nil {
			return err
		}
		if err := client.readUntil(p.hasCredit); err != nil {
			return err
		}
		ready()
		for {
			if putting.Err() != nil {
				p.quota = p.sent
			}
			if p.answered == p.quota {
				return nil
			}
			if err := p.topUp(); err != nil {
				return err
			}
			if err := client.readFrame(); err != nil {
				return err
			}
		}
	})
}

func (p *loadProducer) hasCredit() bool { return p.client.links[senderLink].credit > 0 }

// topUp puts as many messages as may be in flight.
func (p *loadProducer) topUp() error {
	now := p.run.now()
	for p.sent < p.quota && p.hasCredit() && len(p.sentAt) < p.run.InFlight {
		stamped := loadStamp{p.source, p.sent, now}.append(p.head, p.run.Bytes)
		p.head = stamped[:len(p.head)] // the next stamp uses the same bytes
		p.sentAt[p.sent] = now
		p.sent++
		if _, err := p.client.transfer(senderLink, nil, stamped, p.fill); err != nil {
			return err
		}
	}
	return nil
}

func (p *loadProducer) countOutcome(first, last uint32, o putOutcome) error {
	r := p.run
	// A queue that its consumers are still emptying is a result, and no reason to stop.
	if o.refusal != nil && (o.refusal.Code != reason.QueueFull || r.Consumers == 0) {
		return o.refusal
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
		p.answered++
		if o.refusal != nil {
			r.tally.Full++
			continue
		}
		r.tally.Confirmed++
		r.confirmation.add(now - sent)
		r.active(sent, now)
	}
	return nil
}
