package simulation

import (
	"fmt"
	"slices"
	"time"
)

// Everything here is called under the lock.

func (s *site) kill(d dice) {
	if s.replicas != nil {
		s.replicas.victim(d).crash(false)
	} else if s.running != nil {
		s.running.crash(crashedBetweenCommits)
	}
}

func (s *site) stopCleanly(d dice) {
	if s.replicas != nil {
		s.replicas.victim(d).stopInstance(d)
	} else if r := s.running; r != nil && r.ready {
		s.logf("is told to stop")
		s.disrupt(peerTimeout)
		r.stop()
	}
}

// somePaths visits most of the paths out of the site, or most of those into it.
func (s *site) somePaths(d dice, visit func(from, to *site)) {
	outward := d.oneIn(2)
	for _, other := range s.sites {
		switch {
		case other == s || d.oneIn(3):
		case outward:
			visit(s, other)
		default:
			visit(other, s)
		}
	}
}

func (s *site) partition(d dice) {
	lasts := d.millis(50, 2000)
	s.somePaths(d, func(from, to *site) {
		s.tally[partitioned]++
		from.cut(to, lasts)
	})
}

func (s *site) cut(to *site, lasts time.Duration) {
	s.logf("cannot reach %s for %v", to.name, lasts)
	s.disrupt(lasts)
	s.network.change(s, to, func(p *path) { prolong(&p.cutUntil, lasts) })
}

func (s *site) stall(to *site, lasts time.Duration) {
	s.logf("has its packets to %s held up for %v", to.name, lasts)
	s.disrupt(lasts)
	s.network.change(s, to, func(p *path) { prolong(&p.stalledUntil, lasts) })
}

// spoilNetwork has some paths lose a share of their packets, or hold them up, for a while.
func (s *site) spoilNetwork(d dice) {
	lasts, lossy := d.millis(100, 1500), d.oneIn(2)
	s.somePaths(d, func(from, to *site) {
		s.tally[badPath]++
		if !lossy {
			from.stall(to, lasts)
			return
		}
		from.logf("loses packets to %s for %v", to.name, lasts)
		s.disrupt(lasts)
		s.network.change(from, to, func(p *path) { prolong(&p.lossyUntil, lasts) })
	})
}

// maybeSpoilConfirmation follows the commit of a sender's messages, before their confirmation leaves.
func (r *run) maybeSpoilConfirmation(sender *site) {
	switch d := r.commitDice; {
	case d.oneIn(r.weather.lateConfirmation):
		r.tally[confirmationLate]++
		r.stall(sender, d.millis(100, 1200))
	case d.oneIn(r.weather.lostConfirmation):
		// QUIC would send it again, so its stream must end too.
		r.tally[confirmationLost]++
		r.cut(sender, d.millis(5, 30))
		sender.reset(r.site)
	case d.oneIn(r.weather.forgottenArrival):
		r.cut(sender, 5*time.Millisecond)
		tamper, own := pick(d, (*site).rebuild, (*site).rebuild, (*site).restore), d.fork()
		r.later(time.Millisecond, func() { tamper(r.site, own) })
	}
}

func (s *site) resetChannel(d dice) {
	if to := pick(d, s.sites...); to != s {
		s.reset(to)
	}
}

// reset ends the streams of the channel to another site, with no word from the receiver.
func (s *site) reset(to *site) {
	s.disrupt(peerTimeout)
	s.launch(func(r *run) { r.tryOnChannel("RESET CHANNEL(TO." + to.name + ")") })
}

// tryOnChannel runs a command for a channel, which a rebuilt member may not have heard of yet.
func (r *run) tryOnChannel(command string) {
	if err := r.execute(command); err != nil {
		var tampered bool
		r.locked(func() { tampered = r.tampered })
		if !tampered {
			r.failed("a command", err)
		}
	}
}

// alter has an operator run commands that change the site's own record, and then call done under the lock.
func (s *site) alter(done func(), commands ...string) {
	s.launch(func(r *run) {
		r.locked(func() { r.altering++ })
		for _, command := range commands {
			if r.failed("a command", r.execute(command)) {
				return
			}
		}
		if !r.failed("a sync", r.manager.Sync()) {
			r.locked(func() {
				r.altering--
				done()
			})
		}
	})
}

func (s *site) counting(h happening) func() { return func() { s.tally[h]++ } }

// drawQueue returns an anycast queue, and whether the site has it.
func (s *site) drawQueue(d dice) (string, bool) {
	queue := pick(d, anycastQueues...)
	return queue, slices.Contains(s.queues, queue)
}

func (s *site) rerank(d dice) {
	level := func() int { return pick(d, 0, 0, 1, 2) }
	commands := []string{fmt.Sprintf("ALTER CHANNEL(TO.%s) CHLTYPE(CLUSRCVR) CLWLRANK(%d) CLWLPRTY(%d)", s.name, level(), level())}
	if queue, hosted := s.drawQueue(d); hosted {
		commands = append(commands, fmt.Sprintf("ALTER QLOCAL(%s) CLWLRANK(%d)", queue, level()))
	}
	s.alter(s.counting(reranked), commands...)
}

func (s *site) togglePuts(d dice) {
	if queue, hosted := s.drawQueue(d); hosted {
		s.disablePuts(d, queue)
	}
}

// maybeDisableDestination follows the commit that numbers a message, before the message leaves.
func (r *run) maybeDisableDestination(t *transit) {
	if d := r.commitDice; slices.Contains(anycastQueues, t.copy.queue) && slices.Contains(t.to.queues, t.copy.queue) && d.oneIn(r.weather.lateDisable) {
		t.to.disablePuts(d, t.copy.queue)
	}
}

// disablePuts disables puts to a queue for a while. If the member is down by then, they stay so until the storm is over.
func (s *site) disablePuts(d dice, queue string) {
	s.mayRefuse(queue)
	s.alter(s.counting(putsDisabled), "ALTER QLOCAL("+queue+") PUT(DISABLED)")
	s.later(d.millis(50, 1500), func() { s.alter(func() {}, "ALTER QLOCAL("+queue+") PUT(ENABLED)") })
}

// toggleDrain is as disablePuts, for a drain.
func (s *site) toggleDrain(d dice) {
	s.drained = true
	s.alter(s.counting(drainBegun), "DRAIN QMGR")
	s.later(d.millis(50, 1500), func() { s.alter(func() {}, "RESUME QMGR") })
}

// later runs f under the lock after a while, unless the storm is over by then.
func (s *site) later(delay time.Duration, f func()) {
	s.after(delay, func() {
		s.locked(func() {
			if s.weather.stormy {
				f()
			}
		})
	})
}

// changeConsumer has a queue's consumer leave, or one come.
func (s *site) changeConsumer(d dice) {
	if len(s.queues) == 0 {
		return
	}
	queue := pick(d, s.queues...)
	if _, there := s.selectors[queue]; there {
		s.tally[consumerWent]++
		s.dismissConsumer(queue)
	} else {
		s.tally[consumerCame]++
		s.wantConsumer(queue, drawSelector(d))
	}
}

func (s *site) wantConsumer(queue, selector string) {
	if present, there := s.selectors[queue]; there && present == selector {
		return
	}
	s.selectors[queue] = selector
	if s.running != nil {
		s.running.placeConsumer(queue)
	}
}

func (s *site) dismissConsumer(queue string) {
	delete(s.selectors, queue)
	if s.running != nil {
		s.running.placeConsumer(queue)
	}
}
