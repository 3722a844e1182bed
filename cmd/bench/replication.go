package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

// The workloads here put traffic through a replicated queue manager. Those that break it are in failover.go.

func replicated(b *bench) error {
	all, err := b.startTrios(false)
	if err != nil {
		return err
	}
	compare := func(title string, t traffic) (l lineup, err error) {
		l.siding, l.perf = b.drivingLeader(all.siding.asTrio(), t), all.siding.perfingActive(t.perfFlags()...)
		l.baseline, l.baselinePerf = b.drivingLeader(all.baseline.asTrio(), t), all.baseline.perfingActive(t.perfFlags()...)
		l.rabbit, l.nats = b.drivingLeader(all.rabbit, t), b.drivingLeader(all.nats, t)
		return l, b.compare("Three copies, 1 KiB, "+title, b.rounds, l.all()...)
	}
	l, err := compare("256 in flight", usual)
	if err != nil {
		return err
	}
	work := "Three copies, 256 in flight"
	b.ratio(work+", go-amqp: rate / RabbitMQ's", rate, l.siding, l.rabbit, atLeast(2))
	b.ratio(work+", go-amqp: rate / unsynced JetStream's", rate, l.siding, l.nats, target{})
	b.ratio(work+", siding perf: rate / unsynced JetStream's", rate, l.perf, l.nats, target{})
	b.recordContext(work, l)

	if l, err = compare("one in flight", oneAtATime); err != nil {
		return err
	}
	work = "Three copies, one in flight"
	b.ratio(work+", go-amqp: p50 / RabbitMQ's", p50, l.siding, l.rabbit, atMost(0.5))
	b.ratio(work+", go-amqp: p50 / unsynced JetStream's", p50, l.siding, l.nats, target{})
	b.recordContext(work, l)
	return nil
}

func refill(b *bench) error {
	whole, refilling, err := b.siding.refillUnderLoad()
	if err != nil {
		return err
	}
	var baseWhole, baseRefilling *contender
	if b.baseline != nil {
		if baseWhole, baseRefilling, err = b.baseline.refillUnderLoad(); err != nil {
			return err
		}
	}
	title := fmt.Sprintf("Traffic by siding perf beside a backlog of %d, with the time of a refill (as p50) and the most memory of any instance", b.backlog)
	if err := b.compare(title, b.slowRounds(), whole, refilling, baseWhole, baseRefilling); err != nil {
		return err
	}
	b.ratio("Refill: rate / that with all in sync", rate, refilling, whole, atLeast(0.5))
	b.record("Refill: most anonymous memory of any instance, MiB", []float64{slices.Max(refilling.figures(memory))}, atMost(512))
	if b.baseline != nil {
		b.ratio("Refill: time / the baseline's", p50, refilling, baseRefilling, target{})
	}
	return nil
}

// refillUnderLoad gives traffic with all three instances in sync, and traffic from the start of a wiped one until it is in sync again.
func (s *build) refillUnderLoad() (whole, refilling *contender, err error) {
	b := s.b
	g, err := s.startGroup("QM", nil)
	if err == nil {
		err = g.fill(b.backlog)
	}
	if err != nil {
		return nil, nil, err
	}
	var active, wiped instance
	whole = g.perfingActive()
	whole.name, whole.servers = s.label+", all in sync", nil
	refilling = &contender{name: s.label + ", during a refill"}
	refilling.prepare = func() (err error) {
		if active, err = g.awaitActive(); err != nil {
			return err
		}
		wiped = g.instances[(slices.Index(g.instances, active)+1)%trioSize]
		b.kill(wiped.process)
		return errors.Join(os.RemoveAll(wiped.home()), wiped.takeKey(active))
	}
	refilling.run = func() (total sample, err error) {
		if err := wiped.restart(); err != nil {
			return sample{}, err
		}
		peak := watchMemory(g.servers())
		defer func() { total.memory = peak() }()
		began := time.Now()
		for turns := 0; time.Since(began) < patience; turns++ {
			turn, err := active.perf("Q")
			if err != nil {
				return sample{}, err
			}
			_, behind := wiped.leader()
			// The last turn ran partly after the refill.
			if behind != nil || turns == 0 {
				total.messages, total.elapsed, total.p99 = total.messages+turn.messages, total.elapsed+turn.elapsed, max(total.p99, turn.p99)
			}
			if behind == nil {
				total.p50 = time.Since(began)
				return total, nil
			}
		}
		return sample{}, fmt.Errorf("the wiped instance was not in sync after %v", patience)
	}
	return whole, refilling, nil
}

// elections counts those that happen with no fault.
func elections(b *bench) error {
	g, err := b.siding.startGroup("QM", nil)
	if err != nil {
		return err
	}
	var held int
	loaded := &contender{name: "Siding", servers: g.servers(), run: func() (total sample, err error) {
		for total.elapsed < b.endurance {
			began := time.Now()
			turn, elected, err := g.loadActive(min(b.endurance, time.Minute))
			if err != nil {
				return sample{}, err
			}
			held += elected
			total.messages, total.elapsed, total.p99 = total.messages+turn.messages, total.elapsed+time.Since(began), max(total.p99, turn.p99)
		}
		return total, nil
	}}
	if err := b.compare(fmt.Sprintf("Three instances under siding perf for %v, with the worst minute's p99", b.endurance), 1, loaded); err != nil {
		return err
	}
	b.record(fmt.Sprintf("Elections in %v at full load", b.endurance), []float64{float64(held)}, atMost(0))
	return nil
}

// loadActive runs siding perf for so long, or until an election stops it.
func (g *group) loadActive(length time.Duration) (s sample, elections int, err error) {
	active, err := g.awaitActive()
	if err != nil {
		return s, 0, err
	}
	before, err := active.term()
	if err != nil {
		return s, 0, err
	}
	s, perfErr := active.perf("Q", "--in-flight=1024", "--time="+length.String())
	if active, err = g.awaitActive(); err != nil {
		return s, 0, errors.Join(perfErr, err)
	}
	after, err := active.term()
	if after == before {
		err = perfErr
	}
	return s, after - before, err
}
