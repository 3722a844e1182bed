package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/mqsc/shell"
	"github.com/siding-mq/siding/qmgr/web"
)

// Commander runs MQSC commands through the REST API.
type Commander interface {
	shell.Executor
	Close() error
}

// DialREST logs in to the REST API. With several hosts, each command then goes to the one that is active.
func (all Endpoints) DialREST(ctx context.Context) (Commander, error) {
	f := &follower{all: all, manager: all[0].manager, orReplica: len(all) == 1}
	client, err := f.find(ctx, ConnectTimeout)
	if err != nil {
		return nil, err
	}
	if len(all) == 1 {
		return client, nil
	}
	f.manager = client.Name()
	return f, client.Close()
}

// DialActive logs in to the REST API of the instance that is active now, and stays with it.
func (all Endpoints) DialActive(ctx context.Context) (*web.Client, error) {
	return (&follower{all: all, manager: all[0].manager}).find(ctx, ConnectTimeout)
}

// DialAnyInstance logs in to the REST API of the active instance or, if none is soon found, of a replica, which can say why.
func (all Endpoints) DialAnyInstance(ctx context.Context) (Commander, error) {
	f := &follower{all: all, manager: all[0].manager, orReplica: len(all) == 1}
	client, err := f.find(ctx, electionTime)
	if err != nil && !f.orReplica && reasonOf(err) != NotAuthorized {
		f.orReplica = true
		client, err = f.find(ctx, ConnectTimeout)
	}
	if err != nil {
		return nil, err
	}
	return client, nil
}

// follower looks for the active instance before each command, so that none is sent to a host that has gone.
type follower struct {
	// all has the host that answered last first.
	all     Endpoints
	manager string
	// orReplica is content with an instance that is not active.
	orReplica bool
}

// Close has nothing to do, since each command has a connection of its own.
func (f *follower) Close() error { return nil }

func (f *follower) dial(ctx context.Context, e *Endpoint) (*web.Client, error) {
	client, err := web.Dial(ctx, web.Remote{URL: e.URL.String(), Manager: f.manager, User: e.User, Password: e.Password, TLS: e.TLS, OrReplica: f.orReplica})
	return client, adviseOnTrust(err)
}

func (f *follower) find(ctx context.Context, within time.Duration) (*web.Client, error) {
	search := Search[*web.Client]{Connect: f.dial, Close: func(c *web.Client) { _ = c.Close() }}
	client, at, err := search.Find(ctx, f.all, within)
	if err == nil {
		f.all = f.all.from(at)
	}
	return client, err
}

// Execute sends a command a second time only if an instance has said that it did not run it.
func (f *follower) Execute(ctx context.Context, command string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	for deadline := time.Now().Add(FailoverTimeout); ; time.Sleep(retryDelay) {
		client, err := f.find(ctx, FailoverTimeout)
		if err != nil {
			return mqsc.Outcome{}, fmt.Errorf("%w: %w", shell.ErrNotRun, err)
		}
		outcome, err := f.execute(ctx, client, command, emit)
		if reasonOf(err) != NotAvailable {
			return outcome, err
		}
		if time.Now().After(deadline) {
			return outcome, fmt.Errorf("%w: %w", shell.ErrNotRun, err)
		}
	}
}

// execute returns an error for a command whose fate is not known, so that a script does not go on from it at another instance.
func (f *follower) execute(ctx context.Context, client *web.Client, command string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	defer func() { _ = client.Close() }()
	ctx, giveUp := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer giveUp(nil)
	watching.Go(func() { giveUp(f.awaitSilence(ctx, f.all[0])) })

	var last mqsc.Message
	outcome, err := client.Execute(ctx, command, func(m mqsc.Message) error {
		last = m
		return emit(m)
	})
	switch {
	case err != nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	case err == nil && outcome.Reason == int(ConnectionBroken):
		err = errors.New(strings.Join(last.Detail, " "))
	}
	return outcome, err
}

// awaitSilence returns once a host has stopped answering, or ctx has ended. A command may take any time, so its own silence says nothing.
func (f *follower) awaitSilence(ctx context.Context, e *Endpoint) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
		asking, stop := context.WithTimeout(ctx, SilenceTimeout)
		client, err := f.dial(asking, e)
		stop()
		if err == nil {
			_ = client.Close()
		} else if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("%s has not answered for %v (%d)", &e.URL, SilenceTimeout, ConnectionBroken)
		}
	}
}
