package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/standby"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/web"
)

// An instance is the process of one copy of a replicated queue manager. Its sockets and its HTTP port last as long as it does.
// Each time that it is elected it opens the queue manager as at any start, and it discards that whole when it loses the lead.
type instance struct {
	*running
	node    *replica.Node
	standby *standby.Instance
	web     *web.Server // nil without a port
	// relays lead from the sockets to the doors of the queue manager that was last opened.
	relays atomic.Pointer[[doorCount]*relay]
}

// runInstance returns nil once ctx has ended, and the lead, if this instance had it, has been handed over.
func (r *running) runInstance(ctx context.Context, config replica.Config) (err error) {
	i := &instance{running: r}
	// Whatever else can fail does so before the node opens, which makes the folder an instance's.
	if !r.IsInstance() {
		if err := qmgr.CheckConvertible(r.managerConfig()); err != nil {
			return r.cannotStart(err)
		}
	}
	i.standby, err = standby.New(standby.Config{Name: r.name, CertificateDir: r.tlsDir(), KeyFile: config.KeyFile, Log: r.opts.Log})
	if err != nil {
		return r.cannotStart(err)
	}
	i.web, err = r.listenHTTP(func(c web.Config) (*web.Server, error) { return web.ListenStandby(c, i.standby, r.opts.Log) })
	if err != nil {
		return r.cannotStart(err)
	}
	defer closeHTTP(i.web)
	own, err := r.listen(instanceSocket)
	if err != nil {
		return err
	}
	defer func() { _ = own.Close() }()
	if i.node, err = replica.Open(config); err != nil {
		return r.cannotStart(err)
	}
	i.standby.Node = i.node

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	defer i.openDoors(own, fail)()
	if err = r.lock.markStandingBy(); err == nil {
		r.opts.Log.Info("instance running", "instance", i.node.Status().Self, "pid", os.Getpid())
		r.notify("READY=1")
		err = i.leadWhenElected(ctx)
		r.notify("STOPPING=1")
	}
	if closeErr := i.node.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return fmt.Errorf("this instance of queue manager %s stopped: %w", r.name, err)
	}
	return nil
}

func (i *instance) leadWhenElected(ctx context.Context) error {
	for ctx.Err() == nil {
		i.notify("STATUS=Replica")
		tenure, err := i.node.AwaitLead(ctx)
		if err == nil {
			err = i.lead(ctx, tenure)
		} else if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
	}
	if cause := context.Cause(ctx); errors.Is(cause, errNoConnections) {
		return cause
	}
	return nil
}

// lead runs the queue manager for one tenure. An error ends the process.
func (i *instance) lead(ctx context.Context, tenure *replica.Tenure) error {
	defer tenure.End()
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher.Go(func() {
		select {
		case <-tenure.Yielding():
			cancel()
		case <-ctx.Done():
		}
	})

	manager, err := qmgr.OpenOn(tenure, i.managerConfig())
	if err == nil {
		err = i.serve(ctx, i.newProcess(manager))
		// Closing repeats a failure of the store.
		if closeErr := manager.Close(); err == nil || errors.Is(closeErr, replica.ErrSuperseded) {
			err = closeErr
		}
	}
	if lost := store.CauseOf(tenure.Health()); errors.Is(lost, replica.ErrDeposed) && !errors.Is(err, replica.ErrSuperseded) {
		i.opts.Log.Warn("queue manager closed on this instance", "cause", lost)
		return nil
	}
	if err == nil {
		i.opts.Log.Info("queue manager closed on this instance", "cause", "it hands over")
	}
	return err
}

// serve returns once the queue manager has no more clients.
func (i *instance) serve(ctx context.Context, p *process) (err error) {
	if err := p.start(ctx, i.files); errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	relays, listeners := newRelays(i.sockets)
	i.relays.Store(relays)
	doors := p.openDoors(ctx, i.Folder, listeners)
	defer doors.close()
	if i.web != nil {
		deactivate := i.web.Activate(p.manager, p.admin)
		// HTTP's clients are sent away while the others are.
		defer doors.serving.Go(deactivate)
	}
	defer i.standby.Opened()()
	if err := i.lock.markServing(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, i.lock.markNotServing()) }()
	i.opts.Log.Info("queue manager running", "pid", os.Getpid())
	i.notify("STATUS=Active")
	return doors.wait()
}
