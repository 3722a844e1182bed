package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/amqp"
	"github.com/siding-mq/siding/qmgr/maint"
	"github.com/siding-mq/siding/qmgr/web"
)

// Options say how a queue manager runs. None of them is stored.
type Options struct {
	Port      int      // the UDP port for channels; 0 leaves it to the definitions
	Bind      string   // the address of every listener that names none
	Isolated  bool     // open no network port and dial nobody
	BrokerXML string   // an Artemis broker.xml, applied first
	MQSC      []string // start-up files, in the order to apply them
	Log       *slog.Logger

	HTTP          int  // the TCP port of the REST API; 0 for none
	HTTPPlaintext bool // serve it without TLS, even beyond loopback
	AMQPPlaintext bool // run every AMQP channel as if it had PLAINTXT(YES)
}

// Run runs the queue manager, creating it on first use, until ctx ends or its
// store fails. It returns nil only after a clean end.
func (f Folder) Run(ctx context.Context, opts Options) error {
	err := f.run(ctx, opts)
	if maint.StoreIsDamaged(err) {
		return fmt.Errorf("%w; to see what is lost and save the rest: siding check %s", err, f.name)
	}
	return err
}

func (f Folder) run(ctx context.Context, opts Options) error {
	// Before anything is created, so that a mistake here leaves no trace.
	files, err := f.readStartupFiles(opts)
	if err != nil {
		return err
	}
	if err := f.create(); err != nil {
		return err
	}
	lock, err := f.lock()
	if err != nil {
		return err
	}
	defer lock.release()

	// The sockets open now and are served last, so that a client that comes
	// during start-up waits in the kernel's backlog instead of being refused.
	adminListener, err := f.listen(adminSocket)
	if err != nil {
		return err
	}
	defer func() { _ = adminListener.Close() }()
	amqpListener, err := f.listen(amqpSocket)
	if err != nil {
		return err
	}
	defer func() { _ = amqpListener.Close() }()
	backupListener, err := f.listen(backupSocket)
	if err != nil {
		return err
	}
	defer func() { _ = backupListener.Close() }()

	manager, err := qmgr.Open(qmgr.Config{
		Name: f.name, Dir: f.Dir(), KeyFile: filepath.Join(f.home, keyFile),
		Port: opts.Port, Bind: opts.Bind, Isolated: opts.Isolated, AMQPPlaintext: opts.AMQPPlaintext, Log: opts.Log,
	})
	if err != nil {
		return fmt.Errorf("queue manager %s cannot start: %w", f.name, err)
	}
	p := &process{manager: manager, admin: admin.New(manager, opts.Log), amqp: amqp.NewServer(manager, opts.Log), log: opts.Log}

	err = p.listenHTTP(opts, f.Dir())
	if err == nil {
		defer p.closeHTTP()
		err = p.start(ctx, files)
	}
	if err == nil {
		err = lock.markServing()
	}
	switch {
	case err == nil:
		if err = p.serve(ctx, f, adminListener, amqpListener, backupListener); err != nil {
			err = fmt.Errorf("queue manager %s stopped: %w", f.name, err)
		}
	case errors.Is(err, context.Canceled):
		err = nil // told to end while starting
	default:
		err = fmt.Errorf("queue manager %s cannot start: %w", f.name, err)
	}
	closeErr := manager.Close()
	if err == nil && closeErr != nil {
		err = fmt.Errorf("queue manager %s did not end cleanly: %w", f.name, closeErr)
	} else if failure := manager.Err(); failure != nil && errors.Is(err, failure) {
		// Closing repeats the failure, and may have traced damage to its file.
		err = fmt.Errorf("queue manager %s stopped: %w", f.name, closeErr)
	}
	if err != nil {
		return err
	}
	opts.Log.Info("queue manager ended")
	return lock.markEnded()
}

// A process is an open queue manager with its front doors.
type process struct {
	manager *qmgr.QueueManager
	admin   *admin.Admin
	amqp    *amqp.Server
	web     *web.Server // nil without a port
	log     *slog.Logger
}

func (p *process) start(ctx context.Context, files []startupFile) error {
	for _, file := range files {
		if err := p.applyIfChanged(ctx, file); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return p.manager.Start()
}

// serve returns once the doors have closed their connections, so that what
// their clients settled is in the store before it closes.
func (p *process) serve(ctx context.Context, f Folder, adminListener, amqpListener, backupListener *socketListener) error {
	ctx, cancel := context.WithCancel(ctx)
	var doors sync.WaitGroup
	defer doors.Wait()
	defer cancel()

	ended := make(chan error, 3)
	doors.Go(func() { ended <- p.admin.Serve(ctx, adminListener) })
	doors.Go(func() { ended <- p.amqp.Serve(ctx, amqpListener) })
	doors.Go(func() { p.serveBackups(ctx, f, backupListener) })
	if p.web != nil {
		doors.Go(func() { ended <- p.web.Serve(ctx) })
	}
	p.log.Info("queue manager running", "pid", os.Getpid())
	p.notify("READY=1")
	defer p.notify("STOPPING=1")

	select {
	case <-ctx.Done():
		return nil
	case <-p.manager.Failed():
		return p.manager.Err()
	case err := <-ended:
		if ctx.Err() != nil {
			return nil
		}
		return fmt.Errorf("it can no longer take connections: %w", err)
	}
}
