package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"
)

// The workloads here take the leader of three nodes away, and time the next confirmed put.

// probeInterval is the time between two puts, or two attempts to connect, at each node that survives.
const probeInterval = 5 * time.Millisecond

// fault is something that befalls one node, and its repair.
type fault struct {
	name string
	// relayed says that it needs wires.
	relayed bool
	strike  func(t *trio, node int)
	mend    func(b *bench, t *trio, node int) error
}

var (
	kill = fault{
		name:   "kill",
		strike: func(t *trio, node int) { t.nodes[node].server().signal(syscall.SIGKILL) },
		mend: func(b *bench, t *trio, node int) error {
			b.kill(t.nodes[node].server())
			return t.nodes[node].restart()
		},
	}
	freeze = fault{
		name:   "freeze",
		strike: func(t *trio, node int) { t.nodes[node].server().signal(syscall.SIGSTOP) },
		mend: func(_ *bench, t *trio, node int) error {
			t.nodes[node].server().signal(syscall.SIGCONT)
			return nil
		},
	}
	partition = fault{
		name: "partition", relayed: true,
		strike: func(t *trio, node int) { t.wires.cutOff(node) },
		mend: func(_ *bench, t *trio, _ int) error {
			t.wires.cutOff(nobody)
			return nil
		},
	}
)

// against is the workload that compares the brokers, with a target for Siding's time over RabbitMQ's.
func (f fault) against(limit target) func(*bench) error {
	return func(b *bench) error {
		all, err := b.startTrios(f.relayed)
		if err != nil {
			return err
		}
		ours, baseline := b.failingOver(all.siding.asTrio(), f), b.failingOver(all.baseline.asTrio(), f)
		rabbit, nats := b.failingOver(all.rabbit, f), b.failingOver(all.nats, f)
		if err := b.compare("From a "+f.name+" of the leader to the next confirmed put (as p50)", b.rounds, ours, baseline, rabbit, nats); err != nil {
			return err
		}
		work := "Failover after a " + f.name
		b.ratio(work+": time / RabbitMQ's", p50, ours, rabbit, limit)
		b.ratio(work+": time / JetStream's", p50, ours, nats, target{})
		return nil
	}
}

// takeover compares what a backlog adds to a failover with the time that one queue manager takes to start with it.
func takeover(b *bench) error {
	empty, err1 := b.siding.startGroup("EMPTY", nil)
	full, err2 := b.siding.startGroup("FULL", nil)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	plain, err := b.restartingSiding()
	if err = errors.Join(err, full.fill(b.backlog)); err != nil {
		return err
	}
	plain.name = "A plain restart"
	faults, contenders := []fault{kill, freeze}, []*contender{plain}
	for _, f := range faults {
		without, with := b.failingOver(&empty.trio, f), b.failingOver(&full.trio, f)
		without.name, with.name = "A "+f.name+", empty", "A "+f.name+", with the backlog"
		contenders = append(contenders, without, with)
	}
	if err := b.compare(fmt.Sprintf("Serving again with %d messages queued (as p50)", b.backlog), b.rounds, contenders...); err != nil {
		return err
	}
	for i, f := range faults {
		without, with := contenders[1+2*i], contenders[2+2*i]
		b.record("Failover after a "+f.name+": time that the backlog adds / a plain restart", addedOver(with, without, plain), atMost(2))
	}
	return nil
}

// addedOver gives, for each round, how much longer one took than the median of another, in the time of a third.
func addedOver(with, without, unit *contender) (values []float64) {
	usual := median(without.figures(p50))
	for i, s := range with.samples {
		values = append(values, (p50(s)-usual)/p50(unit.samples[i]))
	}
	return values
}

func (b *bench) failingOver(t *trio, f fault) *contender {
	if t == nil {
		return nil
	}
	var leader int
	return &contender{
		name: t.name,
		prepare: func() (err error) {
			if leader, err = b.awaitLeader(t); err != nil {
				return err
			}
			// This also gives a node that has just come back the time to learn the others' heartbeats.
			_, err = b.drive(traffic{bytes: 1024, inFlight: 1, putOnly: true}, t.nodes[leader].connect)
			return err
		},
		run: func() (sample, error) {
			took, err := b.timeFailover(t, leader, f)
			return sample{p50: took}, errors.Join(err, f.mend(b, t, leader), b.awaitMended(t, leader))
		},
	}
}

// awaitMended keeps a node's recovery out of the next contender's turn.
func (b *bench) awaitMended(t *trio, node int) error {
	return b.await(t.nodes[node].server(), func() error {
		_, err := t.agreedLeader()
		return err
	})
}

// timeFailover has a producer at each surviving node.
func (b *bench) timeFailover(t *trio, leader int, f fault) (time.Duration, error) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	var probes []*probe
	for i, n := range t.nodes {
		if i != leader {
			p := &probe{node: n, body: make([]byte, 1024)}
			if err := p.establish(ctx); err != nil {
				return 0, err
			}
			probes = append(probes, p)
		}
	}
	confirmed := make(chan time.Time, 1)
	began := time.Now()
	f.strike(t, leader)
	for _, p := range probes {
		running.Go(func() { p.putUntil(ctx, confirmed) })
	}
	select {
	case at := <-confirmed:
		return at.Sub(began), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("no put was confirmed after the %s: %w", f.name, ctx.Err())
	}
}

// probe is a producer that keeps trying one node.
type probe struct {
	node node
	body []byte
	// client is nil while the node takes none.
	client client
}

// establish has one put confirmed, if the node takes clients. RabbitMQ tells only a producer that has put of a new leader.
func (p *probe) establish(ctx context.Context) error {
	p.connect()
	if p.client == nil {
		return nil
	}
	wait, err := p.client.put(ctx, p.body)
	if err != nil {
		return err
	}
	return wait()
}

func (p *probe) connect() {
	if c, err := p.node.connect(traffic{putOnly: true}); err == nil {
		p.client = c
	}
}

func (p *probe) disconnect() {
	if p.client != nil {
		p.client.close()
		p.client = nil
	}
}

// putUntil does not wait for one put before the next, since a broker may never answer one that it took during the fault.
func (p *probe) putUntil(ctx context.Context, confirmed chan<- time.Time) {
	var waiting sync.WaitGroup
	defer p.disconnect()
	defer waiting.Wait()
	for {
		select {
		case <-time.After(probeInterval):
		case <-ctx.Done():
			return
		}
		if p.client == nil {
			p.connect()
		}
		if p.client == nil {
			continue
		}
		wait, err := p.client.put(ctx, p.body)
		if err != nil {
			p.disconnect()
			continue
		}
		waiting.Go(func() {
			if wait() == nil {
				select {
				case confirmed <- time.Now():
				default:
				}
			}
		})
	}
}
