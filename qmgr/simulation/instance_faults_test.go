package simulation

import (
	"time"

	"github.com/siding-mq/siding/qmgr/internal/replica"
)

// Everything here is called under the lock.

// instanceFault is one that strikes a replicated site.
type instanceFault struct {
	name   string
	strike func(*instance, dice)
}

// drawInstanceFault is a function because the faults lead back to it.
func drawInstanceFault(d dice) instanceFault {
	kill := instanceFault{"kill an instance", func(i *instance, _ dice) { i.crash(false) }}
	powerCut := instanceFault{"cut an instance's power", func(i *instance, _ dice) { i.crash(true) }}
	freeze, split := instanceFault{"freeze an instance", (*instance).freeze}, instanceFault{"split the instances", (*instance).split}
	wipe := instanceFault{"wipe an instance", (*instance).wipe}
	return pick(d, kill, kill, powerCut, freeze, freeze, freeze, split, split, split, wipe, wipe,
		instanceFault{"damage an instance", (*instance).damage},
		instanceFault{"cut all power", (*instance).blackOut},
		instanceFault{"stall a disk", (*instance).stallDisk},
		instanceFault{"stop an instance", (*instance).stopInstance},
		instanceFault{"hand over", (*instance).requestHandover},
		instanceFault{"hand over", (*instance).requestHandover},
		instanceFault{"recover", (*instance).recoverSoon},
	)
}

// victim is the active instance more often than any other.
func (g *replicas) victim(d dice) *instance {
	anyone := pick(d, g.instances...)
	if d.oneIn(2) && g.running != nil {
		return g.running.process.instance
	}
	return anyone
}

// aftershock may strike in a moment. Chance alone seldom catches a refill or the forming of a group, which are brief.
func (g *replicas) aftershock(odds int, counted happening) {
	if d := g.dice; d.oneIn(odds) {
		f, own := drawInstanceFault(d), d.fork()
		g.later(d.millis(0, 10), func() {
			g.tally[counted]++
			f.strike(g.victim(own), own)
		})
	}
}

func (i *instance) crash(powerCut bool) {
	if i.process == nil {
		return
	}
	how := instanceKilled
	if powerCut {
		how = instanceLostPower
	}
	i.logf("is down, counted among %s", happeningNames[how])
	i.tally[how]++
	i.kill(powerCut)
	i.bootLater()
}

func (i *instance) blackOut(dice) {
	i.tally[allLostPower]++
	for _, each := range i.instances {
		each.crash(true)
	}
}

func (i *instance) stopInstance(dice) {
	if p := i.process; p != nil {
		i.logf("is told to stop")
		i.tally[instanceStopped]++
		// It may take as long as a commit without a majority, and a handover.
		i.forAWhile(5*time.Second, func() {})
		p.stop()
	}
}

// freeze stops the instance's ticks, its disk and its links to the others, so that it does not learn that it has
// lost the lead. Its queue manager cannot be stopped, and sometimes keeps its channels, which is harsher than a real freeze.
func (i *instance) freeze(d dice) {
	p, lasts := i.process, pick(d, d.millis(100, 1500), d.millis(2500, 5000), d.millis(2500, 5000))
	if p == nil {
		return
	}
	i.logf("is frozen for %v", lasts)
	i.tally[instanceFrozen]++
	prolong(&p.frozenUntil, lasts)
	for _, other := range i.instances {
		i.cutTo(other, lasts)
		other.cutTo(i, lasts)
	}
	if d.oneIn(2) {
		i.network.hold(i.address(), lasts)
	}
}

func (i *instance) stallDisk(d dice) {
	if lasts := d.millis(200, 4000); i.process != nil {
		i.logf("has its disk stall for %v", lasts)
		i.tally[diskStalled]++
		prolong(&i.process.stalledUntil, lasts)
		i.forAWhile(lasts, func() {})
	}
}

// split cuts the instance off from some or all of the others, one way or both.
func (i *instance) split(d dice) {
	lasts, fromAll := d.millis(50, 4000), d.oneIn(2)
	i.tally[instancesSplit]++
	ways := pick(d, [2]bool{true, true}, [2]bool{true, false}, [2]bool{false, true})
	for _, other := range i.instances {
		if other == i || !fromAll && d.oneIn(2) {
			continue
		}
		i.logf("is cut off from %s for %v: outward %v, inward %v", other.label, lasts, ways[0], ways[1])
		if ways[0] {
			i.cutTo(other, lasts)
		}
		if ways[1] {
			other.cutTo(i, lasts)
		}
	}
}

func (i *instance) cutTo(other *instance, lasts time.Duration) {
	way := [2]*instance{i, other}
	i.cuts[way]++
	i.tcp.Cut(i.label, other.label, true)
	i.forAWhile(lasts, func() {
		i.cuts[way]--
		i.tcp.Cut(i.label, other.label, i.cuts[way] > 0)
	})
}

// requestHandover asks the instance for one, which it may refuse or fail to bring about.
func (i *instance) requestHandover(d dice) {
	p, to := i.process, pick(d, "", pick(d, i.instances...).label)
	if p == nil || p.node == nil {
		return
	}
	i.logf("is asked for a handover to %q", to)
	i.forAWhile(2*time.Second, func() {})
	node := p.node
	i.tasks.Go(func() {
		successor, err := node.Handover(p.ctx, to)
		i.logf("answers the handover with %q, %v", successor, err)
		if err == nil {
			i.locked(func() { i.tally[leadHandedOver]++ })
		}
	})
}

// recoverSoon may first cut the instance off, so that it lags by the time that the operator picks one.
func (i *instance) recoverSoon(d dice) {
	i.split(d)
	i.later(d.millis(0, 600), func() { i.recoverGroup(d) })
}

func (i *instance) hasStore() bool { return !i.outdated && !i.damaged && i.storage.Has(replica.Live) }

// loseStore calls lose, unless the history is to keep within the promises and the group could not bear the loss.
func (i *instance) loseStore(d dice, lose func()) {
	isLast := i.hasStore()
	for _, other := range i.instances {
		isLast = isLast && (other == i || !other.hasStore())
	}
	switch {
	case isLast && i.weather.reckless:
		i.rebuild(d)
	case isLast:
	case i.weather.reckless, i.ledger == nil:
		lose()
	default:
		if m := membershipOf(i.disk.image); !m.Serving || i.hasMajority(m, i) {
			lose()
		}
	}
}

func (i *instance) wipe(d dice) {
	i.loseStore(d, func() {
		i.logf("is wiped")
		i.tally[instanceWiped]++
		i.erase()
		i.bootLater()
	})
}

func (i *instance) damage(d dice) {
	if !i.hasStore() {
		return
	}
	i.loseStore(d, func() {
		i.logf("is damaged")
		i.tally[instanceDamaged]++
		i.damaged = true
		i.damages++
		i.storage.Damage()
		i.forAWhile(time.Second, func() {})
	})
}
