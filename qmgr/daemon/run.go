package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/maint"
	"github.com/siding-mq/siding/qmgr/web"
)

// Options say how a queue manager runs. Only Instance and Instances are stored.
type Options struct {
	Port      int      // the port for channels; 0 leaves it to the definitions
	Bind      string   // the address of every listener that names none
	Isolated  bool     // open no network port and dial nobody
	BrokerXML string   // an Artemis broker.xml, applied first
	MQSC      []string // start-up files, in the order to apply them
	Log       *slog.Logger

	HTTP          int  // the TCP port of the REST API; 0 for none
	HTTPPlaintext bool // serve it without TLS, even beyond loopback
	AMQPPlaintext bool // run every AMQP channel as if it had PLAINTXT(YES)

	TLSDir            string // where the operator's certificates are, if not in the queue manager's folder
	AdminPasswordFile string // holds the password of an admin to add if there is none
	Admin             string // that admin's name; "admin" if it is blank

	Instance     string // the name of this instance of a replicated queue manager
	Instances    string // all its instances, as in a=host1:9414,b=host2:9414,c=host3:9414
	InstanceBind string // where to listen for the other instances, if not at its own address
	Release      string // the program's version, for other instances and members to show
}

func (o Options) bind() string { return cmp.Or(o.Bind, "127.0.0.1") }

// Run runs the queue manager, or this instance of it, creating it on first use, until
// ctx ends or its store fails. It returns nil only after a clean end.
func (f Folder) Run(ctx context.Context, opts Options) error {
	err := f.run(ctx, opts)
	if maint.StoreIsDamaged(err) && !f.IsInstance() {
		return fmt.Errorf("%w; to see what is lost and save the rest: siding check %s", err, f.name)
	}
	return err
}

// running is what a process has for as long as it runs a queue manager, or an instance of one.
type running struct {
	Folder
	opts    Options
	files   []startupFile
	lock    *lock
	sockets sockets
	// firstAdmin is nil unless the options name one.
	firstAdmin *qmgr.UserChange
}

func (f Folder) run(ctx context.Context, opts Options) (err error) {
	// Before anything is created, so that a mistake here leaves no trace.
	r := &running{Folder: f, opts: opts}
	if r.files, err = f.readStartupFiles(opts); err != nil {
		return err
	}
	if r.firstAdmin, err = readFirstAdmin(opts); err != nil {
		return err
	}
	if info, err := os.Stat(opts.TLSDir); opts.TLSDir != "" && (err != nil || !info.IsDir()) {
		// To run with no certificates would hide a volume that is not mounted.
		return fmt.Errorf("--tls-dir %s is not a folder that can be read", opts.TLSDir)
	}
	if opts.TLSDir != "" && !slices.ContainsFunc(certificateFiles, func(name string) bool { return exists(filepath.Join(opts.TLSDir, name)) }) {
		opts.Log.Warn("--tls-dir holds no certificate under a name that is read", "folder", opts.TLSDir, "names", strings.Join(certificateFiles, " "))
	}
	if f.key != "" && !exists(f.key) {
		// A new key would be trusted by no other member.
		return fmt.Errorf("$SIDING_CLUSTER_KEY names %s, which is not there; copy the cluster's key to it", f.key)
	}
	var config replica.Config
	replicated := opts.Instance != "" || opts.Instances != "" || f.IsInstance()
	if replicated {
		config, err = f.replicaConfig(opts)
		err = cmp.Or(err, checkSyntax(r.files))
	} else if opts.InstanceBind != "" {
		err = errors.New("--instance-bind needs --instance and --instances")
	}
	if err != nil {
		return err
	}

	if err := f.create(); err != nil {
		return err
	}
	if r.lock, err = f.lock(); err != nil {
		return err
	}
	defer r.lock.release()
	f.logStoppedChanges(opts.Log)
	// The sockets open now and are served last, so that a client that comes
	// during start-up waits in the kernel's backlog instead of being refused.
	for door, name := range socketNames {
		socket, err := f.listen(name)
		if err != nil {
			return err
		}
		defer func() { _ = socket.Close() }()
		r.sockets[door] = socket
	}

	if replicated {
		err = r.runInstance(ctx, config)
	} else {
		err = r.runAlone(ctx)
	}
	if err != nil {
		return err
	}
	opts.Log.Info("queue manager ended")
	return r.lock.markEnded()
}

// certificateFiles are the names under which certificates are read.
var certificateFiles = []string{"server.crt", "client-ca.crt", "channel.crt", "channel-ca.crt"}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (r *running) tlsDir() string { return cmp.Or(r.opts.TLSDir, r.path(tlsFolder)) }

func (r *running) managerConfig() qmgr.Config {
	opts := r.opts
	return qmgr.Config{
		Name: r.name, Dir: r.Dir(), KeyFile: r.keyFile(), Release: opts.Release,
		Port: opts.Port, Bind: opts.Bind, Isolated: opts.Isolated, AMQPPlaintext: opts.AMQPPlaintext, Log: opts.Log,
		CertificateDir: r.tlsDir(),
	}
}

func (f Folder) cannotStart(cause error) error {
	return fmt.Errorf("queue manager %s cannot start: %w", f.name, cause)
}

// runAlone runs a queue manager that is not replicated.
func (r *running) runAlone(ctx context.Context) error {
	// Another process may have made it an instance before this one had the lock.
	if err := r.refuseInstance("start it again"); err != nil {
		return err
	}
	manager, err := qmgr.Open(r.managerConfig())
	if err != nil {
		return r.cannotStart(err)
	}
	p := r.newProcess(manager)

	server, err := r.listenHTTP(func(c web.Config) (*web.Server, error) { return web.Listen(c, manager, p.admin, p.log) })
	if err == nil {
		defer closeHTTP(server)
		err = p.start(ctx, r.files)
	}
	if err == nil {
		err = r.lock.markServing()
	}
	switch {
	case err == nil:
		if err = r.serveAlone(ctx, p, server); err != nil {
			err = fmt.Errorf("queue manager %s stopped: %w", r.name, err)
		}
	case errors.Is(err, context.Canceled):
		err = nil // told to end while starting
	default:
		err = r.cannotStart(err)
	}
	closeErr := manager.Close()
	if err == nil && closeErr != nil {
		err = fmt.Errorf("queue manager %s did not end cleanly: %w", r.name, closeErr)
	} else if failure := manager.Err(); failure != nil && errors.Is(err, failure) {
		// Closing repeats the failure, and may have traced damage to its file.
		err = fmt.Errorf("queue manager %s stopped: %w", r.name, closeErr)
	}
	return err
}

func (r *running) serveAlone(ctx context.Context, p *process, server *web.Server) error {
	doors := p.openDoors(ctx, r.Folder, r.sockets)
	defer doors.close()
	if server != nil {
		doors.serve(server.Serve)
	}
	p.log.Info("queue manager running", "pid", os.Getpid())
	r.notify("READY=1")
	defer r.notify("STOPPING=1")
	return doors.wait()
}
