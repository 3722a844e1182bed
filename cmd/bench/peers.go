package main

import (
	"errors"
	"fmt"
	"time"
)

// The workloads here compare Siding with its peers.

var usual = traffic{bytes: 1024, inFlight: 256}

// field is one server of each kind, with one queue each. A peer that is not installed is nil.
type field struct {
	b                       *bench
	siding                  *manager
	rabbit                  *rabbitNode
	natsSynced, natsDefault *natsNode
}

func (b *bench) startField(withNATS bool) (f field, err error) {
	f.b = b
	if f.siding, err = b.startManager("QM"); err != nil {
		return f, err
	}
	err = errors.Join(f.siding.openPort(), f.siding.define("DEFINE QLOCAL(Q) "+deep))
	if err == nil && b.rabbit != "" {
		f.rabbit, err = b.startRabbit("rabbit", nil)
	}
	if err == nil && b.nats != "" && withNATS {
		if f.natsSynced, err = b.startNATS("nats-synced", natsSync); err == nil {
			f.natsDefault, err = b.startNATS("nats", "")
		}
	}
	return f, err
}

func (b *bench) driving(name string, t traffic, connect func(traffic) (client, error), servers ...*process) *contender {
	return &contender{name: name, servers: servers, run: func() (sample, error) { return b.drive(t, connect) }}
}

// lineup has a contender for each server and client.
type lineup struct{ siding, perf, rabbit, natsSynced, nats *contender }

func (f field) compare(title string, t traffic, others ...*contender) (l lineup, err error) {
	b, m := f.b, f.siding
	l.siding = b.driving("Siding, go-amqp", t, b.throughAMQP(m.queue("Q"), m.queue("Q")), m.process)
	l.perf = m.perfing("Siding, siding perf", []*manager{m}, "Q", fmt.Sprint("--size=", t.bytes), fmt.Sprint("--in-flight=", t.inFlight))
	if r := f.rabbit; r != nil {
		l.rabbit = b.driving("RabbitMQ quorum, go-amqp", t, b.throughAMQP(r.queue, r.queue), r.process)
	}
	if f.natsSynced != nil {
		l.natsSynced = b.driving("JetStream, synced", t, b.throughNATS(f.natsSynced), f.natsSynced.process)
		l.nats = b.driving("JetStream, not synced", t, b.throughNATS(f.natsDefault), f.natsDefault.process)
	}
	return l, b.compare(title, b.rounds, append([]*contender{l.siding, l.perf, l.rabbit, l.natsSynced, l.nats}, others...)...)
}

func steady(b *bench) error {
	f, err := b.startField(true)
	if err != nil {
		return err
	}
	l, err := f.compare("One server, 1 KiB, 256 in flight", usual)
	if err != nil {
		return err
	}
	b.ratio("256 in flight, go-amqp: rate / RabbitMQ's", rate, l.siding, l.rabbit, atLeast(2))
	b.ratio("256 in flight, siding perf: rate / unsynced JetStream's", rate, l.perf, l.nats, atLeast(1))
	b.ratio("256 in flight, go-amqp: server CPU / RabbitMQ's", cpuEach, l.siding, l.rabbit, atMost(0.5))
	return nil
}

func single(b *bench) error {
	f, err := b.startField(true)
	if err != nil {
		return err
	}
	floor := &contender{name: "A bare sync and a round trip", run: b.floor}
	l, err := f.compare("One server, 1 KiB, one in flight", traffic{bytes: 1024, inFlight: 1}, floor)
	if err != nil {
		return err
	}
	b.ratio("One in flight, go-amqp: p50 / RabbitMQ's", p50, l.siding, l.rabbit, atMost(1))
	b.ratio("One in flight, go-amqp: p50 / synced JetStream's", p50, l.siding, l.natsSynced, atMost(1))
	b.ratio("One in flight, go-amqp: p50 / a sync and a round trip", p50, l.siding, floor, atMost(2))
	return nil
}

func large(b *bench) error {
	f, err := b.startField(false)
	if err != nil {
		return err
	}
	for _, t := range []traffic{{bytes: 64 << 10, inFlight: 256}, {bytes: 1 << 20, inFlight: 16}} {
		size := fmt.Sprintf("%d KiB", t.bytes>>10)
		l, err := f.compare(fmt.Sprintf("One server, %s, %d in flight", size, t.inFlight), t)
		if err != nil {
			return err
		}
		b.ratio(size+", go-amqp: rate / RabbitMQ's", rate, l.siding, l.rabbit, atLeast(1.5))
	}
	return nil
}

// startPair starts a cluster of two, in which the far member hosts Q.
func (b *bench) startPair(cluster string) (near, far *manager, err error) {
	pair, err := b.startCluster(cluster, 2)
	if err != nil {
		return nil, nil, err
	}
	near, far = pair[0], pair[1]
	return near, far, errors.Join(near.openPort(), far.openPort(), share(cluster, "Q", deep, near, far))
}

func hop(b *bench) error {
	near, far, err := b.startPair("HOP")
	if err != nil {
		return err
	}
	ours := b.driving("Siding, go-amqp", usual, b.throughAMQP(near.queue("Q"), far.queue("Q")), near.process, far.process)
	var shovel *contender
	if b.rabbit != "" {
		to, err := b.startRabbit("far", nil)
		if err != nil {
			return err
		}
		from, err := b.startRabbit("near", to)
		if err != nil {
			return err
		}
		shovel = b.driving("RabbitMQ shovel, go-amqp", usual, b.throughAMQP(from.queue, to.queue), from.process, to.process)
	}
	err = b.compare("Two servers, 1 KiB, 256 in flight", b.rounds, ours, near.perfing("Siding, siding perf", []*manager{near, far}, "Q", from(far)...), shovel)
	if err == nil {
		b.ratio("Across a channel, go-amqp: rate / RabbitMQ's shovel", rate, ours, shovel, atLeast(2.5))
	}
	return err
}

// slowRounds is for workloads whose turns each move a whole backlog.
func (b *bench) slowRounds() int { return min(b.rounds, 3) }

func restart(b *bench) error {
	f, err := b.startField(false)
	if err != nil {
		return err
	}
	recovering := func(name string, queue amqpQueue, p **process, run func() error) *contender {
		return &contender{name: name, run: func() (sample, error) {
			b.kill(*p)
			began := time.Now()
			if err := run(); err != nil {
				return sample{}, err
			}
			err := b.await(*p, func() error { return b.getOne(queue) })
			return sample{p50: time.Since(began)}, err
		}}
	}
	m, r := f.siding, f.rabbit
	if err := m.fill("Q", b.backlog); err != nil {
		return err
	}
	ours := recovering("Siding", m.queue("Q"), &m.process, func() error { return m.run(m.name) })
	var theirs *contender
	if r != nil {
		if _, err := b.drive(traffic{bytes: 1024, inFlight: 1024, count: b.backlog, putOnly: true}, b.throughAMQP(r.queue, r.queue)); err != nil {
			return err
		}
		theirs = recovering("RabbitMQ quorum", r.queue, &r.process, func() error { return r.run(b, r.name) })
	}
	err = b.compare(fmt.Sprintf("From a start after a kill to the first of %d messages (as p50)", b.backlog), b.slowRounds(), ours, theirs)
	if err == nil {
		b.ratio("Backlog: time to serve again after a kill / RabbitMQ's", p50, ours, theirs, atMost(1))
	}
	return err
}
