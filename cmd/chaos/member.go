//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/daemon"
)

// A member is one queue manager: a single instance, or a group of them.
type member struct {
	name      string
	instances []*instance

	// faultLock lets only one fault at a time act on the processes, or rely on their running. It guards suspect.
	faultLock sync.Mutex
	// suspect is the instance whose store may have damage that it has not found yet, or nil.
	suspect *instance
}

func (m *member) isReplicated() bool { return len(m.instances) > 1 }

// active returns an instance that takes itself for the active one. One that is frozen or cut off may be wrong.
func (m *member) active() (*instance, error) {
	if !m.isReplicated() {
		return m.instances[0], nil
	}
	for _, n := range rand.Perm(len(m.instances)) {
		if status, err := m.instances[n].folder.Status(); err == nil && status == daemon.Running {
			return m.instances[n], nil
		}
	}
	return nil, fmt.Errorf("no instance of %s is active", m.name)
}

// run executes commands until one fails, and returns what they displayed. It follows a group from instance to instance.
func (m *member) run(ctx context.Context, commands ...string) (records []record, err error) {
	if !m.isReplicated() {
		return m.instances[0].run(ctx, commands...)
	}
	for _, command := range commands {
		displayed, err := m.runOnActive(ctx, command)
		if err != nil {
			return nil, err
		}
		records = append(records, displayed...)
	}
	return records, nil
}

func (m *member) runOnActive(ctx context.Context, command string) (records []record, refusal error) {
	mayBeDone := false
	err := eventually(ctx, func() error {
		active, err := m.active()
		if err != nil {
			return err
		}
		if records, err = active.run(ctx, command); !isRefusal(err) {
			mayBeDone = true
			return err
		}
		// A command that has been done, though not answered, may well be refused the second time.
		if !mayBeDone {
			refusal = err
		}
		return nil
	})
	return records, errors.Join(refusal, err)
}

// isRefusal reports whether a queue manager has said no, other than by sending its client to another instance or by not knowing the outcome.
func isRefusal(err error) bool {
	refusal, refused := errors.AsType[*qmgr.Refusal](err)
	return refused && refusal.Code != notAvailable && refusal.Code != outcomeUnknown
}

// killAll kills instances at nearly one instant.
func killAll(instances []*instance) {
	var killing sync.WaitGroup
	for _, i := range instances {
		killing.Go(i.kill)
	}
	killing.Wait()
}

func launchAll(instances []*instance) (err error) {
	for _, i := range instances {
		err = errors.Join(err, i.launch())
	}
	return err
}

func startAll(ctx context.Context, instances []*instance) error {
	err := launchAll(instances)
	for n := 0; n < len(instances) && err == nil; n++ {
		err = instances[n].awaitStart(ctx)
	}
	return err
}
