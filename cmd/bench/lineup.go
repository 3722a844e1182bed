package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// lineup has a contender for each server and client. One that takes no part is nil.
type lineup struct {
	siding, perf, baseline, baselinePerf *contender
	rabbit, natsSynced, nats, null       *contender
	// artemis has one for each setting of its journal.
	artemis []*contender
}

func (l lineup) all() []*contender {
	return append([]*contender{l.siding, l.perf, l.baseline, l.baselinePerf, l.rabbit, l.natsSynced, l.nats, l.null}, l.artemis...)
}

// bestArtemis is the one whose settings gave the highest rate.
func (l lineup) bestArtemis() *contender {
	if len(l.artemis) == 0 {
		return nil
	}
	return slices.MaxFunc(l.artemis, func(x, y *contender) int {
		return cmp.Compare(median(x.figures(rate)), median(y.figures(rate)))
	})
}

func (b *bench) driving(name string, t traffic, connect func(traffic) (client, error), servers ...*process) *contender {
	return &contender{name: name, servers: servers, run: func() (sample, error) { return b.drive(t, connect) }}
}

// layout starts each kind of broker as a workload needs it: alone, or as two with the queue on the far one.
type layout struct {
	siding  func(*build, traffic) (goAMQP, perf *contender, err error)
	rabbit  func(*bench, traffic) (*contender, error)
	artemis func(*bench, journal, traffic) (*contender, error)
}

var (
	oneServer  = layout{(*build).alone, (*bench).rabbitAlone, (*bench).artemisAlone}
	twoServers = layout{(*build).acrossChannel, (*bench).rabbitShovelled, (*bench).artemisBridged}
)

// lineUp starts all that take part and speak AMQP.
func (b *bench) lineUp(start layout, t traffic) (l lineup, err error) {
	l.siding, l.perf, err = start.siding(b.siding, t)
	if err == nil && b.baseline != nil {
		l.baseline, l.baselinePerf, err = start.siding(b.baseline, t)
	}
	if err == nil && b.rabbit != "" {
		l.rabbit, err = start.rabbit(b, t)
	}
	if err == nil && b.null {
		l.null, err = b.nullContender(t)
	}
	if err != nil {
		return l, err
	}
	for _, j := range b.journalsFor(t) {
		c, err := start.artemis(b, j, t)
		if err != nil {
			return l, err
		}
		l.artemis = append(l.artemis, c)
	}
	return l, nil
}

// lineUpWithNATS starts one server of every kind.
func (b *bench) lineUpWithNATS(t traffic) (lineup, error) {
	l, err := b.lineUp(oneServer, t)
	if err != nil || b.nats == "" {
		return l, err
	}
	synced, err1 := b.startNATS("nats-synced", natsSync)
	unsynced, err2 := b.startNATS("nats", "")
	if err := errors.Join(err1, err2); err != nil {
		return l, err
	}
	l.natsSynced = b.driving("JetStream, synced", t, synced.connect, synced.process)
	l.nats = b.driving("JetStream, not synced", t, unsynced.connect, unsynced.process)
	return l, nil
}

// startWithQueue starts a queue manager that has Q and takes clients over TCP.
func (s *build) startWithQueue(flags ...string) (*manager, error) {
	m, err := s.startManager("QM", flags...)
	if err != nil {
		return nil, err
	}
	return m, errors.Join(m.openPort(), m.define("DEFINE QLOCAL(Q) "+deep))
}

func (s *build) alone(t traffic) (goAMQP, perf *contender, err error) {
	m, err := s.startWithQueue()
	if err != nil {
		return nil, nil, err
	}
	return s.b.driving(s.label+", go-amqp", t, s.b.throughAMQP(m.queue("Q"), m.queue("Q")), m.process),
		m.perfing(s.label+", siding perf", []*manager{m}, "Q", t.perfFlags()...), nil
}

func (s *build) acrossChannel(t traffic) (goAMQP, perf *contender, err error) {
	near, far, err := s.startPair("HOP")
	if err != nil {
		return nil, nil, err
	}
	return s.b.driving(s.label+", go-amqp", t, s.b.throughAMQP(near.queue("Q"), far.queue("Q")), near.process, far.process),
		near.perfing(s.label+", siding perf", []*manager{near, far}, "Q", append(t.perfFlags(), from(far)...)...), nil
}

func (t traffic) perfFlags() []string {
	return []string{fmt.Sprint("--size=", t.bytes), fmt.Sprint("--in-flight=", t.inFlight)}
}

func (b *bench) rabbitAlone(t traffic) (*contender, error) {
	r, err := b.startRabbit("rabbit", nil)
	if err != nil {
		return nil, err
	}
	return b.driving("RabbitMQ quorum, go-amqp", t, r.connect, r.process), nil
}

func (b *bench) rabbitShovelled(t traffic) (*contender, error) {
	far, err := b.startRabbit("far", nil)
	if err != nil {
		return nil, err
	}
	near, err := b.startRabbit("near", far)
	if err != nil {
		return nil, err
	}
	return b.driving("RabbitMQ shovel, go-amqp", t, b.throughAMQP(near.queue, far.queue), near.process, far.process), nil
}
