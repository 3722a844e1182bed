package simulation

import (
	"bytes"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/replica/replicatest"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// These are an operator's ways to begin a new group. They are called under the lock.

// rescueAfter is how long the operator waits for an active instance, once the faults are over.
const rescueAfter = 5 * time.Second

// convert makes a replicated queue manager of a plain one.
func (s *site) convert(d dice) {
	s.kill(d)
	s.logf("is converted")
	s.tally[converted]++
	s.replicate().formAnew(d)
}

// formAnew wipes every instance, and has one of them bring what the site's disk holds, if anything.
func (g *replicas) formAnew(d dice) {
	for _, i := range g.instances {
		i.erase()
		i.bootLater()
	}
	g.ledger, g.term = nil, 0
	if len(g.disk.image.Records) > 0 {
		pick(d, g.instances...).storage = replicatest.DiskWith(g.disk.image.Clone())
	}
}

// hasMajority reports whether most of a membership's voters have their stores, leaving out one instance, which may be nil.
func (g *replicas) hasMajority(m membership, without *instance) bool {
	voters, intact := 0, 0
	for number, member := range m.Members {
		if member.Former != 0 || member.Votes {
			voters++
		}
		if i := g.instances[number]; member.Votes && i != without && i.hasStore() && noteOf(i.storage).ID == member.ID {
			intact++
		}
	}
	return intact > voters/2
}

// maybeRescue recovers a group that has been without an active instance for long, but only if it has lost
// the stores of half its voters, as the group or any instance has them. Any other must heal by itself.
func (g *replicas) maybeRescue() {
	if g.leaderlessSince.IsZero() {
		g.leaderlessSince = time.Now()
	}
	if time.Since(g.leaderlessSince) < rescueAfter || g.ledger == nil {
		return
	}
	images := []*memory.Image{g.disk.image}
	for _, i := range g.instances {
		if image, ok := i.storage.Contents().(*memory.Image); ok && i.hasStore() {
			images = append(images, image)
		}
	}
	if slices.ContainsFunc(images, func(image *memory.Image) bool { return !g.hasMajority(membershipOf(image), nil) }) {
		g.tally[rescued]++
		g.recoverGroup(g.dice)
	}
}

// survivor is an instance whose log agrees with the ledger as far as both go.
type survivor struct {
	*instance
	last uint64
	// beyond has its entries that the ledger lacks.
	beyond []store.Entry
}

// survivors returns them with the longest log first. The witness could not follow a recovery from any other instance.
func (g *replicas) survivors() (all []survivor) {
	for _, i := range g.instances {
		if !i.hasStore() {
			continue
		}
		note := noteOf(i.storage)
		engine, err := i.storage.Copy(false).Open(replica.Live, note.ownBase())
		if err != nil {
			panic(err)
		}
		s, agrees := survivor{instance: i, last: note.toRaft(engine.Last())}, true
		unapplied(engine, note, engine.Last(), func(index uint64, entry store.Entry) {
			if index > g.ledger.last() {
				s.beyond = append(s.beyond, entry)
			} else if !bytes.Equal(entry, g.ledger.at(index).entry) {
				agrees = false
			}
		})
		if agrees {
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b survivor) int { return int(b.last) - int(a.last) })
	return all
}

// recoverGroup stops every instance, and recovers from one. It wipes the others, but for one that may be forgotten.
func (g *replicas) recoverGroup(d dice) {
	if g.ledger == nil {
		return
	}
	for _, i := range g.instances {
		i.kill(d.oneIn(2))
	}
	survivors := g.survivors()
	if len(survivors) == 0 {
		g.rebuild(d)
		return
	}
	chosen := survivors[0]
	if g.weather.reckless {
		chosen = pick(d, pick(d, survivors...), survivors[len(survivors)-1])
	}
	chosen.logf("is recovered at index %d, where the group has committed %d", chosen.last, g.ledger.last())
	g.tally[recovered]++
	for _, entry := range chosen.beyond {
		g.enter(entry)
	}
	if kept := g.ledger.at(chosen.last).after; !sameButForGroup(kept.image, g.disk.image) {
		g.tally[recoveredWithLoss]++
		g.goBackTo(kept)
		g.backUp(d)
	}
	chosen.runRecover(d)
	forgotten := pick(d, g.instances...)
	for _, i := range g.instances {
		switch {
		case i == chosen.instance:
		case i == forgotten && i.hasStore() && g.ledger.whole:
			i.outdated = true
		default:
			i.erase()
		}
		i.bootLater()
	}
	g.ledger, g.term, g.leaderlessSince = nil, 0, time.Time{}
}

// runRecover may cut the power at one of the first steps, and then does it again. It takes no time, since the lock is held.
func (i *instance) runRecover(d dice) {
	// Opening syncs what a kill left in the cache. The ledger has been given that, so the cut may not take it.
	if _, err := i.storage.Open(replica.Live, 0); err != nil {
		panic(err)
	}
	for _, stepsLeft := range []int{d.IntN(7), -1} {
		i.storage.Await = func() error {
			stepsLeft--
			if stepsLeft == -1 {
				return errCrash
			}
			return nil
		}
		config := i.config()
		config.Disk, config.Network = i.storage, replicatest.NewNetwork().Host(i.label)
		_, err := replica.Recover(config, false)
		i.storage = i.storage.Crash(true)
		if err == nil {
			return
		} else if stepsLeft < -1 {
			i.breach(audit.Unsettled, "the recovery failed: %v", err)
		}
	}
}
