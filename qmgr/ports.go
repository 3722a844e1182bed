package qmgr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// startedTable names the AMQP channels that have been started and not stopped.
const startedTable store.Table[bool] = "amqp-started"

// ClientPort is the TCP port of a started AMQP channel.
type ClientPort struct {
	net.Listener
	Channel string
	// plaintext is Config.AMQPPlaintext.
	plaintext bool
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

// ports runs the AMQP channels.
type ports struct {
	bind      string
	isolated  bool
	plaintext bool
	sockets   channel.Sockets // for its look-ups
	log       *slog.Logger

	// control is held for the whole of a start or a stop, and is taken before the queue manager's lock.
	control sync.Mutex
	begun   bool
	serve   func(context.Context, ClientPort)

	// started is guarded by the queue manager's lock, and changes only under control.
	started map[string]port
}

// port is a started channel.
type port struct {
	address string
	since   time.Time
	problem string // why it could not be opened
	stop    func(cause error)
}

func (p *ports) has(name string) bool {
	_, started := p.started[name]
	return started
}

func (p *ports) resolve(host string, number int) (*net.TCPAddr, error) {
	address, err := channel.ListenAddress(p.sockets, host, number)
	return net.TCPAddrFromAddrPort(address), err
}

func (m *QueueManager) loadPorts(c Config) error {
	m.ports.bind, m.ports.isolated, m.ports.log = cmp.Or(c.Bind, "127.0.0.1"), c.Isolated, c.Log
	m.ports.plaintext, m.ports.sockets = c.AMQPPlaintext, c.Sockets
	m.ports.started = map[string]port{}
	return startedTable.Load(m.store, func(name string, _ bool) { m.ports.started[name] = port{} })
}

// ServePorts gives the front door for AMQP channels, before Start. Serve is
// called for each port, and must close it and return once its context has ended.
func (m *QueueManager) ServePorts(serve func(context.Context, ClientPort)) {
	m.ports.control.Lock()
	defer m.ports.control.Unlock()
	m.ports.serve = serve
}

// openPorts only logs a port that it cannot open: the queue manager must run for the channel to be changed or stopped.
func (m *QueueManager) openPorts() {
	m.ports.control.Lock()
	defer m.ports.control.Unlock()
	m.ports.begun = true
	for name := range maps.Clone(m.ports.started) {
		channel, _ := m.Object(mqsc.FamilyChannel, name)
		p, err := m.openPort(channel)
		if err != nil {
			p.problem = err.Error()
			peer.LogState(m.ports.log, slog.LevelError, name, peer.Stopped, p.problem)
		}
		m.mu.Lock()
		m.ports.started[name] = p
		m.mu.Unlock()
	}
}

func (m *QueueManager) openPort(channel mqsc.Object) (port, error) {
	host, number := cmp.Or(channel.Text("LOCLADDR"), m.ports.bind), channel.Int("PORT")
	p := port{address: fmt.Sprintf("%s(%d)", host, number), since: time.Now()}
	if !m.ports.begun || m.ports.isolated || m.ports.serve == nil {
		return p, nil
	}
	address, err := m.ports.resolve(host, number)
	if err != nil {
		return p, fmt.Errorf("%w; LOCLADDR must be an address of this host, with no port", err)
	}
	if err := checkPrivacy(channel, address); err != nil && !m.ports.plaintext {
		return p, err
	}
	if channel.Text("SSLCIPH") != "" {
		if _, err := m.ServerTLS(channel.Name); err != nil {
			return p, err
		}
	}
	listener, err := net.ListenTCP("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return p, fmt.Errorf("TCP port %d on %s is in use; stop what holds it, or choose another PORT", number, host)
	} else if err != nil {
		return p, err
	}
	p.address = fmt.Sprintf("%s(%d)", host, listener.Addr().(*net.TCPAddr).Port)
	peer.LogState(m.ports.log, slog.LevelInfo, channel.Name, peer.Running, "it listens for AMQP clients", "address", p.address, "tls", channel.Text("SSLCIPH") != "")
	ctx, cancel := context.WithCancelCause(context.Background())
	var serving sync.WaitGroup
	serve := m.ports.serve
	serving.Go(func() { serve(ctx, ClientPort{listener, channel.Name, m.ports.plaintext}) })
	p.stop = func(cause error) {
		cancel(cause)
		serving.Wait()
	}
	return p, nil
}

func (m *QueueManager) isPort(name string) bool {
	channel, _ := m.Object(mqsc.FamilyChannel, name)
	return channel.Kind == mqsc.KindAMQP
}

func (m *QueueManager) startPort(name string) error {
	m.ports.control.Lock()
	defer m.ports.control.Unlock()
	action := "START CHANNEL " + name
	channel, exists := m.Object(mqsc.FamilyChannel, name)
	if !exists {
		return reason.UnknownChannel.Refuse(action, "DISPLAY CHANNEL(*) lists them")
	}
	if p, started := m.ports.started[name]; started && p.problem == "" {
		return reason.ChannelActive.Refuse(action, "to apply a new PORT or LOCLADDR, stop it first")
	}
	p, err := m.openPort(channel)
	if err != nil {
		return reason.Failed.Refuse(action, "%v", err)
	}
	return m.change(func() error {
		m.ports.started[name] = p
		startedTable.Save(m.store, name, true)
		return nil
	})
}

// stopPort returns once the channel's clients have been disconnected.
func (m *QueueManager) stopPort(name string) error {
	m.ports.control.Lock()
	defer m.ports.control.Unlock()
	p, started := m.ports.started[name]
	if !started {
		return reason.ChannelInactive.Refuse("STOP CHANNEL "+name, "start it with START CHANNEL")
	}
	if p.stop != nil {
		p.stop(&Refusal{Code: reason.NotAvailable, Text: fmt.Sprintf("channel %s was stopped (%d)", name, int(reason.NotAvailable))})
		peer.LogState(m.ports.log, slog.LevelInfo, name, peer.Stopped, "an operator stopped it")
	}
	return m.change(func() error {
		delete(m.ports.started, name)
		startedTable.Delete(m.store, name)
		return nil
	})
}

func (m *QueueManager) closePorts() {
	m.ports.control.Lock()
	defer m.ports.control.Unlock()
	m.ports.begun = false
	var stopping sync.WaitGroup
	for _, p := range m.ports.started {
		if p.stop != nil {
			stopping.Go(func() { p.stop(nil) })
		}
	}
	stopping.Wait()
}

// withPorts adds the started AMQP channels to the others.
func (m *QueueManager) withPorts(channels []ChannelStatus) []ChannelStatus {
	for name, p := range m.ports.started {
		status := ChannelStatus{Name: name, Kind: mqsc.KindAMQP, State: "RUNNING", Conname: p.address, Problem: p.problem}
		status.Started = p.since
		switch {
		case p.problem != "":
			status.State = "STOPPED"
		case p.stop == nil:
			status.State, status.Problem = "INACTIVE", "it is started, but this run of the queue manager opens no port"
		}
		channels = append(channels, status)
	}
	slices.SortStableFunc(channels, func(a, b ChannelStatus) int { return cmp.Compare(a.Name, b.Name) })
	return channels
}
