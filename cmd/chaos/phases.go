//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/siding-mq/siding/cmd/chaos/internal/proxy"
)

// A phase is what a group is doing when a fault strikes it.
type phase string

const (
	serving phase = ""
	// A refill lasts from the first of its snapshot until the instance is in sync, and forming from the founding until all are.
	refilling phase = "during a refill"
	forming   phase = "while its group forms"
)

// drawPhases has half of the kinds strike once in a refill or a forming. Any four sets in a row bring each kind both.
func drawPhases(pack []fault, set int) {
	cycle, turn := []phase{refilling, serving, forming, serving}, set
	for n := range pack {
		if f := &pack[n]; !f.kind.ofCluster && (n == 0 || f.kind != pack[n-1].kind) {
			f.during = cycle[turn%len(cycle)]
			turn++
		}
	}
}

// prepare brings a group to the fault's phase, and picks the instance. If it has missed the phase, the fault no longer claims it.
func (f *fault) prepare(ctx context.Context) error {
	m := f.target
	f.instance = f.pick()
	if !f.locks() {
		return nil
	}
	// A group outlives the loss of one store at a time, so one that may be damaged is the next to go.
	loser := cmp.Or(m.suspect, f.instance)
	if f.during == serving && !f.kind.destroys {
		return nil
	} else if f.during == serving {
		f.instance = loser
		return m.awaitSpare(ctx, loser)
	}

	begin := f.beginRefill
	if f.during == forming {
		begin = f.beginForming
	}
	joiner, err := begin(ctx, loser)
	if err != nil {
		return err
	}
	// Its snapshot comes slowly until the fault strikes.
	defer f.network.Inflict(proxy.Harm{Paths: links(joiner, m.allBut(joiner), false, true), Delay: 15 * time.Millisecond})()
	if err := joiner.awaitSnapshot(ctx); err != nil {
		return err
	}
	if f.instance = f.pick(); f.kind.destroys || f.aim > 0.7 {
		f.instance = joiner
	}
	if f.kind.destroys {
		err = m.awaitSpare(ctx, joiner)
	} else {
		sleep(ctx, f.lasts/4)
	}
	if joiner.checkInSync(ctx) == nil {
		f.during = serving
	}
	return err
}

// awaitSpare returns once the group can do without an instance's store.
func (m *member) awaitSpare(ctx context.Context, i *instance) error {
	return eventually(ctx, func() error { return m.checkInSync(ctx, i) })
}

func (f *fault) beginRefill(ctx context.Context, loser *instance) (joiner *instance, err error) {
	if err := f.target.awaitSpare(ctx, loser); err != nil {
		return nil, err
	}
	loser.kill()
	if err := f.target.wipe(loser); err != nil {
		return nil, err
	}
	return loser, loser.launch()
}

// beginForming takes the member back to one instance, and converts it again.
func (f *fault) beginForming(_ context.Context, _ *instance) (joiner *instance, err error) {
	if f.instance, err = f.target.recoverFromOne(f.tally, "--alone"); err != nil {
		return nil, err
	}
	return f.peer(), launchAll(f.target.instances)
}

// awaitSnapshot returns once an instance that was wiped has begun to get a store.
func (i *instance) awaitSnapshot(ctx context.Context) error {
	err := eventually(ctx, func() error {
		_, draftErr := os.Stat(filepath.Join(i.folder.Dir(), "store.refill"))
		_, storeErr := os.Stat(filepath.Join(i.folder.Dir(), "store"))
		if draftErr != nil && storeErr != nil {
			return fmt.Errorf("%v is not being refilled", i)
		}
		return nil
	})
	if err != nil {
		return errors.Join(err, i.checkInSync(ctx))
	}
	return nil
}
