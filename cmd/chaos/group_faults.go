//go:build linux

package main

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"syscall"
	"time"

	"github.com/siding-mq/siding/cmd/chaos/internal/proxy"
)

// groupKinds are the faults that only a replicated member can have. A partition here lies between its instances,
// so one that has been deposed can still reach clients and other members.
var groupKinds = []kind{
	{name: "SIGKILL of all", weight: 1, act: func(ctx context.Context, f fault) error {
		killAll(f.target.instances)
		if _, err := f.target.compareStores(f.tally); err != nil {
			return err
		}
		return startAll(ctx, f.target.instances)
	}},
	{name: powerCut + " of all", weight: 2, act: func(ctx context.Context, f fault) (err error) {
		killAll(f.target.instances)
		for _, i := range f.target.instances {
			err = errors.Join(err, i.cutPower(f.loss(), uint64(f.lasts)))
		}
		if err == nil {
			_, err = f.target.compareStores(f.tally)
		}
		if err != nil {
			return err
		}
		return startAll(ctx, f.target.instances)
	}},
	// The one that froze then meets one that may have forgotten what it had not synced.
	{name: powerCut + " and SIGSTOP", weight: 1, act: func(ctx context.Context, f fault) error {
		frozen := f.peer()
		err := frozen.signal(syscall.SIGSTOP)
		sleep(ctx, f.lasts/2)
		f.instance.kill()
		err = errors.Join(err, f.instance.cutPower(f.loss(), uint64(f.lasts)), f.instance.start(ctx))
		return errors.Join(err, frozen.signal(syscall.SIGCONT))
	}},
	{name: "wipe", weight: 2, destroys: true, act: func(ctx context.Context, f fault) error {
		f.instance.kill()
		if err := f.target.wipe(f.instance); err != nil {
			return err
		}
		return f.instance.start(ctx)
	}},
	{name: "flipped bit", weight: 3, destroys: true, act: func(ctx context.Context, f fault) error {
		if f.severity < 0.5 {
			return f.damageStopped(ctx, flipBit)
		}
		return f.damage(flipBit)
	}},
	{name: "cut file", weight: 1, destroys: true, act: func(ctx context.Context, f fault) error {
		return f.damageStopped(ctx, (*os.File).Truncate)
	}},
	{name: "isolation", weight: 2, harm: func(f fault) proxy.Harm {
		return proxy.Harm{Paths: links(f.instance, f.target.allBut(f.instance), true, true), Loss: 1}
	}},
	{name: "cut link", weight: 2, harm: func(f fault) proxy.Harm {
		return proxy.Harm{Paths: links(f.instance, []*instance{f.peer()}, true, true), Loss: 1}
	}},
	{name: "one-way cut", weight: 2, harm: func(f fault) proxy.Harm {
		others, outwards := []*instance{f.peer()}, f.lasts.Milliseconds()%2 == 0
		if f.severity > 0.5 {
			others = f.target.allBut(f.instance)
		}
		return proxy.Harm{Paths: links(f.instance, others, outwards, !outwards), Loss: 1}
	}},
	// It is refused while no other instance is in sync. It prefers one that may be damaged, since that must do no harm as the active one.
	{name: "handover", weight: 3, act: func(ctx context.Context, f fault) error {
		command := []string{"instance", "handover", f.target.name}
		if suspect := f.target.suspect; suspect != nil && f.instance.siding(append(command, suspect.letter)...) == nil {
			return nil
		}
		return eventually(ctx, func() error {
			err := f.instance.siding(command...)
			if err != nil {
				sleep(ctx, 200*time.Millisecond)
			}
			return err
		})
	}},
	{name: "recovery", weight: 1, act: func(ctx context.Context, f fault) error {
		if _, err := f.target.recoverFromOne(f.tally); err != nil {
			return err
		}
		return startAll(ctx, f.target.instances)
	}},
}

// aimAtGroups gives the replicated members, in turn, the faults that concern instances. So few have to wait for the one before.
func aimAtGroups(faults []fault, groups []*member, random *rand.Rand) {
	turn := 0
	for n := 0; n < len(faults) && len(groups) > 0; n++ {
		if f := &faults[n]; !f.kind.ofCluster {
			f.target, f.aim = groups[turn%len(groups)], random.Float64()
			turn++
		}
	}
}

// silence is how long a freeze or a partition lasts. Within a group, most outlast the wait for an election.
func (f fault) silence() time.Duration {
	if f.target.isReplicated() && !f.kind.ofCluster {
		return f.lasts + 700*time.Millisecond
	}
	return f.lasts
}

// random gives the same numbers whenever it is called for one fault.
func (f fault) random() *rand.Rand { return rand.New(rand.NewPCG(math.Float64bits(f.aim), 0)) }

// pick returns the active instance half of the time, and otherwise any.
func (f fault) pick() *instance {
	if active, err := f.target.active(); err == nil && f.aim < 0.5 {
		return active
	}
	return f.target.instances[f.random().IntN(len(f.target.instances))]
}

// peer returns an instance other than the one that is struck.
func (f fault) peer() *instance {
	others := f.target.allBut(f.instance)
	return others[int(f.lasts.Milliseconds()/2)%len(others)]
}

func links(one *instance, others []*instance, out, in bool) (paths []proxy.Path) {
	for _, other := range others {
		paths = append(paths, between(one.String(), other.String(), out, in)...)
	}
	return paths
}

func (f fault) damage(spoil spoiler) error {
	isDone, err := f.target.damage(f.instance, spoil, f.random())
	if isDone {
		f.tally.add(damagedFiles)
	}
	return err
}

func (f fault) damageStopped(ctx context.Context, spoil spoiler) error {
	f.instance.kill()
	if err := f.damage(spoil); err != nil {
		return err
	}
	return f.instance.start(ctx)
}
