package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/amqp"
)

var errNoConnections = errors.New("it can no longer take connections")

// A process is an open queue manager with its front doors.
type process struct {
	manager *qmgr.QueueManager
	admin   *admin.Admin
	amqp    *amqp.Server
	log     *slog.Logger
	// firstAdmin is nil unless the options name one.
	firstAdmin *qmgr.UserChange
}

func (r *running) newProcess(manager *qmgr.QueueManager) *process {
	log := r.opts.Log
	return &process{manager: manager, admin: admin.New(manager, log), amqp: amqp.NewServer(manager, log), log: log, firstAdmin: r.firstAdmin}
}

func (p *process) start(ctx context.Context, files []startupFile) error {
	if err := p.addFirstAdmin(); err != nil {
		return err
	}
	var ids []string
	for _, file := range files {
		ids = append(ids, file.id())
	}
	p.manager.UseStartupFiles(ids)
	if err := p.rememberApplied(); err != nil {
		return err
	}
	for _, file := range files {
		if err := p.applyIfChanged(ctx, file); err != nil {
			return err
		}
		if err := p.rememberApplied(); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return p.manager.Start()
}

// doors are the servers of a queue manager that is running.
type doors struct {
	manager *qmgr.QueueManager
	// told is closed when the queue manager is told to end.
	told    <-chan struct{}
	ctx     context.Context
	cancel  context.CancelCauseFunc
	serving sync.WaitGroup
}

// openDoors serves the sockets until the doors are closed, which should follow the end of ctx.
func (p *process) openDoors(ctx context.Context, f Folder, listeners sockets) *doors {
	d := &doors{manager: p.manager, told: ctx.Done()}
	d.ctx, d.cancel = context.WithCancelCause(context.Background())
	d.serve(func(ctx context.Context) error { return p.admin.Serve(ctx, listeners[adminDoor]) })
	d.serve(func(ctx context.Context) error { return p.amqp.Serve(ctx, listeners[amqpDoor]) })
	d.serving.Go(func() { p.serveBackups(d.ctx, f, listeners[backupDoor]) })
	return d
}

func (d *doors) serve(door func(context.Context) error) {
	d.serving.Go(func() {
		if err := door(d.ctx); err != nil {
			d.cancel(fmt.Errorf("%w: %w", errNoConnections, err))
		}
	})
}

// wait returns nil when the queue manager is told to end, or else why it cannot go on.
func (d *doors) wait() error {
	select {
	case <-d.told:
		return nil
	case <-d.manager.Failed():
		return d.manager.Err()
	case <-d.ctx.Done():
		return context.Cause(d.ctx)
	}
}

// close returns once the doors have closed their connections, so that what
// their clients settled is in the store before it closes.
func (d *doors) close() {
	d.cancel(nil)
	d.serving.Wait()
}
