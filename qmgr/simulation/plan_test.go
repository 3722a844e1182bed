package simulation

import (
	"fmt"
	"slices"
	"time"
)

// stormTime is how long faults are injected. An election takes up to two seconds, so it is longer if a member is replicated.
const stormTime, replicatedStormTime = 2 * time.Second, 6 * time.Second

// weather has the odds, as one in so many, of the faults that strike a single commit or confirmation. Zero is never.
// They differ from history to history, since frequent faults of one kind hide what needs a quiet spell.
type weather struct {
	stormy                             bool
	fatalCommit, slowCommit            int
	lateConfirmation, lostConfirmation int
	// lateDisable is a queue that is put-disabled just as a message sets out for it.
	lateDisable int
	// busyBackup is a backup taken as a lane takes back messages in doubt.
	busyBackup int
	// forgottenArrival is a rebuild or a restore of a receiver whose confirmation has not got out.
	forgottenArrival int
	// duringRefill and duringForming are a fault of an instance at a step of either.
	duringRefill, duringForming int
	// reckless lets a group lose more stores than it can bear, and be recovered from an instance that lags.
	reckless bool
	// shortLogs keeps no entries for an instance that lags, so that it needs a refill.
	shortLogs bool
}

// plan is all that the seed decides, besides the cluster.
type plan struct {
	weather weather
	events  []event
	lasts   time.Duration
	// dice are for what follows the storm.
	dice dice
}

// event is something that happens to a site during the storm. It runs under the lock.
type event struct {
	at     time.Duration
	site   *site
	what   string
	happen func()
}

// fault is one that the plan can draw. It runs under the lock.
type fault struct {
	name   string
	strike func(*site, dice)
}

var (
	// mildFaults break no channel, so with these alone no non-persistent message may be lost.
	mildFaults = []fault{
		{"rerank", (*site).rerank}, {"rerank", (*site).rerank}, {"toggle puts", (*site).togglePuts}, {"toggle a drain", (*site).toggleDrain},
		{"change a consumer", (*site).changeConsumer}, {"change a consumer", (*site).changeConsumer},
	}
	harshFaults = []fault{
		{"kill", (*site).kill}, {"stop", (*site).stopCleanly}, {"partition", (*site).partition}, {"partition", (*site).partition},
		{"bad network", (*site).spoilNetwork}, {"reset a channel", (*site).resetChannel},
	}
	// In histories without these the audit allows no exception for a persistent message.
	tamperings = []fault{
		{"rebuild", (*site).rebuild}, {"back up", (*site).backUp}, {"back up", (*site).backUp},
		{"restore", (*site).restore}, {"restore", (*site).restore}, {"overrule", (*site).overrule},
	}
)

// plan draws the cluster and the storm: bursts of puts, each with a fault close behind it, while its messages are on their way.
func (w *world) plan() *plan {
	d := newDice(w.seed, 0)
	addresses := anycastQueues
	multicast := w.brief || d.oneIn(3)
	if multicast {
		addresses = []string{plainQueue, groupQueue, topic}
	}
	w.build(d, multicast)
	p := &plan{weather: weather{stormy: true}, lasts: stormTime, dice: d.fork()}
	forCopies := newDice(w.seed, 1)
	if w.brief {
		p.lasts = 300 * time.Millisecond
		for i, address := range addresses {
			p.burst(d, w.sites[i], address, 0, 0, false)
			p.burst(d, w.sites[i], address, 0, 0, true)
		}
		w.defineCopies(forCopies)
		for i, address := range copiedAddresses {
			p.burst(forCopies, w.sites[i], address, 0, 0, forCopies.oneIn(2))
		}
		return p
	}

	faults := p.drawWeather(d)
	if !p.weather.reckless && forCopies.oneIn(3) {
		w.defineCopies(forCopies)
		addresses = slices.Concat(addresses, copiedAddresses)
	}
	producers := []*site{pick(d, w.sites...), pick(d, w.sites...), pick(d, w.sites...)}
	if w.replicated {
		p.strikeInstances(d, w.sites, addresses)
	}
	for range d.between(8, 24) {
		at, producer, padding := d.millis(0, int(p.lasts.Milliseconds())-100), pick(d, producers...), 0
		if d.oneIn(2000) && !w.replicated {
			padding = largeBytes
		}
		p.burst(d, producer, pick(d, addresses...), at, padding, d.oneIn(5))
		f, victim, own := pick(d, faults...), pick(d, producer, pick(d, w.sites...), pick(d, w.sites...)), d.fork()
		p.events = append(p.events, event{at + d.millis(0, 50), victim, f.name, func() { f.strike(victim, own) }})
	}
	return p
}

// drawWeather also returns the faults that go with it.
func (p *plan) drawWeather(d dice) []fault {
	p.weather.slowCommit, p.weather.lateDisable = pick(d, 0, 100, 20), pick(d, 0, 0, 8)
	if d.oneIn(8) {
		return mildFaults
	}
	p.weather.fatalCommit = pick(d, 0, 200, 60)
	p.weather.lateConfirmation, p.weather.lostConfirmation = pick(d, 0, 40, 10), pick(d, 0, 20, 4)
	if !d.oneIn(3) {
		return slices.Concat(mildFaults, harshFaults)
	}
	p.weather.busyBackup, p.weather.forgottenArrival = pick(d, 0, 2), pick(d, 0, 10, 20)
	p.weather.reckless = true
	return slices.Concat(mildFaults, harshFaults, tamperings)
}

// strikeInstances plans the faults of the replicated sites, each close behind a burst of puts. Some sites are converted only in the storm.
func (p *plan) strikeInstances(d dice, sites []*site, addresses []string) {
	p.lasts = replicatedStormTime
	p.weather.duringRefill, p.weather.duringForming = pick(d, 0, 4, 2), pick(d, 0, 8, 4)
	p.weather.shortLogs = d.oneIn(2)
	// A few kinds each, or the worst would keep the group down while the others strike.
	kinds := make([]instanceFault, d.between(2, 5))
	for i := range kinds {
		kinds[i] = drawInstanceFault(d)
	}
	for _, s := range sites {
		if s.instanceCount == 1 {
			continue
		}
		if own := d.fork(); s.converts {
			p.events = append(p.events, event{d.millis(0, 1000), s, "convert", func() { s.convert(own) }})
		} else {
			s.replicate()
		}
		for range d.between(3, 8) {
			at, f, own := d.millis(0, int(p.lasts.Milliseconds())-100), pick(d, kinds...), d.fork()
			p.burst(d, pick(d, s, pick(d, sites...)), pick(d, addresses...), at, 0, d.oneIn(5))
			p.events = append(p.events, event{at + d.millis(0, 40), s, f.name, func() {
				if s.replicas != nil {
					f.strike(s.replicas.victim(own), own)
				}
			}})
		}
	}
}

// burst plans a few puts to one address, each by itself or all in a unit of work.
func (p *plan) burst(d dice, s *site, address string, at time.Duration, padding int, transacted bool) {
	orders := make([]order, d.between(1, 6))
	for i := range orders {
		orders[i] = s.drawOrder(d, s, address)
		orders[i].padding = padding
	}
	add := func(at time.Duration, what string, application func(*run)) {
		p.events = append(p.events, event{at, s, what, func() { s.launch(application) }})
	}
	if transacted {
		own := d.fork()
		add(at, fmt.Sprint("transact ", orders), func(r *run) { r.transact(own, orders) })
		return
	}
	for _, o := range orders {
		add(at+d.millis(0, 30), fmt.Sprint("put ", o), func(r *run) { r.put(o) })
	}
}

// storm plays the plan.
func (w *world) storm(p *plan) {
	w.trace.add("all", "the storm begins: %+v", p.weather)
	w.locked(func() {
		w.weather = p.weather
		for _, s := range w.sites {
			s.backUp(p.dice)
		}
	})
	for _, e := range p.events {
		w.after(e.at, func() { w.locked(e.happen) })
	}
	time.Sleep(p.lasts)
	w.locked(func() { w.weather = weather{} })
	w.trace.add("all", "the storm is over")
}
