package main

import (
	"errors"
	"fmt"
	"os"
	"time"
)

// parking compares two builds of Siding on a backlog behind a stopped channel.
func parking(b *bench) error {
	parked, restarted := b.siding.parkAndKill()
	var baseParked, baseRestarted *contender
	if b.baseline != nil {
		baseParked, baseRestarted = b.baseline.parkAndKill()
	}
	title := fmt.Sprintf("Parking %d messages by siding perf; then from a start after a kill until the first has crossed the channel (as p50)", b.backlog)
	if err := b.compare(title, b.slowRounds(), parked, restarted, baseParked, baseRestarted); err != nil {
		return err
	}
	b.ratio("Parking: rate / the baseline's", rate, parked, baseParked, atLeast(1))
	b.ratio("Parked: memory / the baseline's", memory, parked, baseParked, atMost(1))
	b.ratio("Parked, then killed: time to serve again / the baseline's", p50, restarted, baseRestarted, atMost(1))
	b.ratio("Parked, then killed: memory / the baseline's", memory, restarted, baseRestarted, atMost(1))
	return nil
}

// parkAndKill gives two contenders, of which the second goes on from where the first ends. Each round has new stores.
func (s *build) parkAndKill() (parked, restarted *contender) {
	b := s.b
	var near, far *manager
	parked = &contender{name: s.label + ", parking"}
	parked.prepare = func() (err error) {
		b.stopAll()
		if err := os.RemoveAll(s.home()); err != nil {
			return err
		}
		if near, far, err = s.startPair("PARK"); err != nil {
			return err
		}
		parked.servers = processes(near)
		return near.define("STOP CHANNEL(TO." + far.name + ")")
	}
	parked.run = func() (sample, error) { return near.putBacklog("Q", b.backlog) }

	restarted = &contender{name: s.label + ", after a kill"}
	restarted.run = func() (sample, error) {
		b.kill(near.process)
		began := time.Now()
		if err := near.run(near.name); err != nil {
			return sample{}, err
		}
		if err := near.connect(); err != nil {
			return sample{}, err
		}
		whole, err := near.ask(fmt.Sprintf("DISPLAY QLOCAL(SYSTEM.CLUSTER.TRANSMIT.QUEUE) WHERE(CURDEPTH GE %d)", b.backlog))
		if err != nil || whole == 0 {
			return sample{}, errors.Join(errors.New("the transmission queue does not show the whole backlog"), err)
		}
		if _, err := near.ask("START CHANNEL(TO." + far.name + ")"); err != nil {
			return sample{}, err
		}
		err = b.getOne(far.queue("Q"))
		served := sample{p50: time.Since(began), memory: anonymousMiB(processes(near))}
		b.stopAll()
		return served, err
	}
	return parked, restarted
}
