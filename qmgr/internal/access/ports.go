package access

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// startedTable names the AMQP channels that have been started and not stopped.
const startedTable store.Table[bool] = "amqp-started"

// ClientPort is the TCP port of a started AMQP channel.
type ClientPort struct {
	net.Listener
	Channel string
	// plaintext is PortsConfig.Plaintext.
	plaintext bool
	sockets   PortSockets
}

// PortSockets opens the clients' ports, which the channels between queue managers may share.
type PortSockets interface {
	ListenForClients(*net.TCPAddr) (net.Listener, error)
	Divert(context.Context, *net.TCPConn) (taken bool)
}

// Divert is shown each connection before anything is read from it. It takes
// that of a queue manager, whose listener has the same port number, and may wait for the first byte to tell.
func (p ClientPort) Divert(ctx context.Context, conn net.Conn) (taken bool) {
	socket, isTCP := conn.(*net.TCPConn)
	return isTCP && p.sockets.Divert(ctx, socket)
}

// Admits says why the port cannot take clients under a definition of its channel, if it cannot.
func (p ClientPort) Admits(channel mqsc.Object) error {
	if p.plaintext {
		return nil
	}
	return checkPrivacy(channel, p.Addr().(*net.TCPAddr))
}

func checkPrivacy(channel mqsc.Object, address *net.TCPAddr) error {
	if address.IP.IsLoopback() || channel.Text("SSLCIPH") != "" || channel.Text("PLAINTXT") == "YES" {
		return nil
	}
	return fmt.Errorf("beyond loopback, %s needs TLS; set SSLCIPH(ANY), or send passwords and messages in the clear by PLAINTXT(YES) or siding run --amqp-plaintext", address)
}

// PortsConfig is what Ports is made from.
type PortsConfig struct {
	Lock         sync.Locker
	Store        *store.Store
	Definitions  auth.Definitions
	Certificates *Certificates
	Log          *slog.Logger
	// Sockets looks up host names. If it is nil, the operating system does.
	Sockets channel.Sockets
	// Bind is the address of the channels that have no LOCLADDR.
	Bind string
	// Isolated opens no port, and Plaintext runs every channel as if it had PLAINTXT(YES).
	Isolated, Plaintext bool
}

// Ports runs the AMQP channels. Its callers do not hold the queue manager's lock, except for Started and Statuses.
type Ports struct {
	// Sockets must be set before Open.
	Sockets PortSockets

	config PortsConfig

	// control is locked for the whole of a start or a stop, and before the queue manager's lock.
	control sync.Mutex
	// running is true from Open to Close.
	running bool
	serve   func(context.Context, ClientPort)

	// started changes only under both locks, so either is enough to read it.
	started map[string]port
}

// port is a started channel.
type port struct {
	address string
	since   time.Time
	problem string // why it could not be opened
	// stop closes the port and waits for its clients to go. It is nil if no port is open.
	stop func(cause error)
}

// LoadPorts reads which channels are started. No port opens before Open.
func LoadPorts(config PortsConfig) (*Ports, error) {
	ps := &Ports{config: config, started: map[string]port{}}
	return ps, startedTable.Load(config.Store, func(name string, _ bool) { ps.started[name] = port{} })
}

// Started reports whether a channel has been started and not stopped.
func (ps *Ports) Started(name string) bool {
	_, started := ps.started[name]
	return started
}

func (ps *Ports) definition(name string) (mqsc.Object, bool) {
	ps.config.Lock.Lock()
	defer ps.config.Lock.Unlock()
	return ps.config.Definitions.Object(mqsc.FamilyChannel, name)
}

// ServerTLS returns the TLS settings for a channel's port, or with "" for HTTP's. They follow changes to its SSLCIPH.
func (ps *Ports) ServerTLS(name string) (*tls.Config, error) {
	return ps.config.Certificates.ServerTLS(func() string {
		channel, _ := ps.definition(name)
		return channel.Text("SSLCIPH")
	})
}

func (ps *Ports) resolve(host string, number int) (*net.TCPAddr, error) {
	address, err := channel.ListenAddress(ps.config.Sockets, host, number)
	return net.TCPAddrFromAddrPort(address), err
}

// ServeWith gives the front door for AMQP channels, before Open. Serve is
// called for each port, and must close it and return once its context has ended.
func (ps *Ports) ServeWith(serve func(context.Context, ClientPort)) {
	ps.control.Lock()
	defer ps.control.Unlock()
	ps.serve = serve
}

// Open opens the ports of the started channels. It only logs one that it cannot open,
// since the queue manager must run for that channel to be changed or stopped.
func (ps *Ports) Open() {
	ps.control.Lock()
	defer ps.control.Unlock()
	ps.running = true
	for name := range maps.Clone(ps.started) {
		channel, _ := ps.definition(name)
		p, err := ps.listen(channel)
		if err != nil {
			p.problem = err.Error()
			ps.config.Log.Error("channel state", "channel", name, "state", "STOPPED", "cause", p.problem)
		}
		ps.config.Lock.Lock()
		ps.started[name] = p
		ps.config.Lock.Unlock()
	}
}

// Retry tries again to open the ports that Open could not, and reports whether all are open.
func (ps *Ports) Retry() (allOpen bool) {
	ps.control.Lock()
	defer ps.control.Unlock()
	allOpen = true
	for name, old := range maps.Clone(ps.started) {
		if old.problem == "" || !ps.running {
			continue
		}
		channel, _ := ps.definition(name)
		p, err := ps.listen(channel)
		if err != nil {
			allOpen = false
			continue
		}
		ps.config.Lock.Lock()
		ps.started[name] = p
		ps.config.Lock.Unlock()
	}
	return allOpen
}

func (ps *Ports) listen(channel mqsc.Object) (port, error) {
	host, number := cmp.Or(channel.Text("LOCLADDR"), ps.config.Bind), channel.Int("PORT")
	p := port{address: fmt.Sprintf("%s(%d)", host, number), since: time.Now()}
	if !ps.running || ps.config.Isolated || ps.serve == nil {
		return p, nil
	}
	address, err := ps.resolve(host, number)
	if err != nil {
		return p, fmt.Errorf("%w; LOCLADDR must be an address of this host, with no port", err)
	}
	if err := checkPrivacy(channel, address); err != nil && !ps.config.Plaintext {
		return p, err
	}
	if channel.Text("SSLCIPH") != "" {
		if _, err := ps.ServerTLS(channel.Name); err != nil {
			return p, err
		}
	}
	listener, err := ps.Sockets.ListenForClients(address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return p, fmt.Errorf("TCP port %d on %s is in use; stop what holds it, or choose another PORT", number, host)
	} else if err != nil {
		return p, err
	}
	p.address = fmt.Sprintf("%s(%d)", host, listener.Addr().(*net.TCPAddr).Port)
	ps.config.Log.Info("channel state", "channel", channel.Name, "state", "RUNNING", "cause", "it listens for AMQP clients", "address", p.address, "tls", channel.Text("SSLCIPH") != "")
	ctx, cancel := context.WithCancelCause(context.Background())
	var serving sync.WaitGroup
	serve := ps.serve
	serving.Go(func() { serve(ctx, ClientPort{listener, channel.Name, ps.config.Plaintext, ps.Sockets}) })
	p.stop = func(cause error) {
		cancel(cause)
		serving.Wait()
	}
	return p, nil
}

// Start opens a channel's port, now and after each restart.
func (ps *Ports) Start(name string) error {
	ps.control.Lock()
	defer ps.control.Unlock()
	action := "START CHANNEL " + name
	channel, exists := ps.definition(name)
	if !exists {
		return reason.UnknownChannel.Refuse(action, "DISPLAY CHANNEL(*) lists them")
	}
	if p, started := ps.started[name]; started && p.problem == "" {
		return reason.ChannelActive.Refuse(action, "to apply a new PORT or LOCLADDR, stop it first")
	}
	p, err := ps.listen(channel)
	if err != nil {
		return reason.Failed.Refuse(action, "%v", err)
	}
	ps.config.Lock.Lock()
	defer ps.config.Lock.Unlock()
	ps.started[name] = p
	startedTable.Save(ps.config.Store, name, true)
	return ps.config.Store.Wait()
}

// Stop closes a channel's port, and returns once the channel's clients have been disconnected.
func (ps *Ports) Stop(name string) error {
	ps.control.Lock()
	defer ps.control.Unlock()
	p, started := ps.started[name]
	if !started {
		return reason.ChannelInactive.Refuse("STOP CHANNEL "+name, "start it with START CHANNEL")
	}
	if p.stop != nil {
		p.stop(&reason.Error{Code: reason.NotAvailable, Text: fmt.Sprintf("channel %s was stopped (%d)", name, int(reason.NotAvailable))})
		ps.config.Log.Info("channel state", "channel", name, "state", "STOPPED", "cause", "an operator stopped it")
	}
	ps.config.Lock.Lock()
	defer ps.config.Lock.Unlock()
	delete(ps.started, name)
	startedTable.Delete(ps.config.Store, name)
	return ps.config.Store.Wait()
}

// Close closes every port, and leaves its channel started for the next run.
func (ps *Ports) Close() {
	ps.control.Lock()
	defer ps.control.Unlock()
	ps.running = false
	var stopping sync.WaitGroup
	for _, p := range ps.started {
		if p.stop != nil {
			stopping.Go(func() { p.stop(nil) })
		}
	}
	stopping.Wait()
}

// PortStatus describes a started channel.
type PortStatus struct {
	Channel, Address string
	Since            time.Time
	// State is RUNNING, STOPPED or INACTIVE, and Problem says why it is not RUNNING.
	State, Problem string
}

// Statuses describes the started channels, in no order.
func (ps *Ports) Statuses() (statuses []PortStatus) {
	for name, p := range ps.started {
		status := PortStatus{Channel: name, Address: p.address, Since: p.since, State: "RUNNING", Problem: p.problem}
		switch {
		case p.problem != "":
			status.State = "STOPPED"
		case p.stop == nil:
			status.State, status.Problem = "INACTIVE", "it is started, but this run of the queue manager opens no port"
		}
		statuses = append(statuses, status)
	}
	return statuses
}
