package mover

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// ListenerStatus describes a listener that has been started.
type ListenerStatus struct {
	Name    string
	Address string
	Port    int
	Started time.Time
}

// port is an open socket, which all listeners on its number share.
type port struct {
	address  string
	listener *channel.Listener
	opened   time.Time
}

type listeners struct {
	// mu is held while sockets open and close, which waits for work under the queue manager's lock.
	mu   sync.Mutex
	open map[int]*port
	// begun is true from Start.
	begun bool
	// problem is why the last attempt to open the ports failed.
	problem error

	// These two are under the queue manager's lock.
	started map[string]ListenerStatus
	// chosen means that a listener has been started in this run, so receivers no longer imply one.
	chosen bool
}

// Listeners returns those that have been started, by name.
func (m *Mover) Listeners() []ListenerStatus {
	return slices.SortedFunc(maps.Values(m.listeners.started), func(a, b ListenerStatus) int { return cmp.Compare(a.Name, b.Name) })
}

// AllListeners adds to Listeners the ports that --port or a receiver opened. The caller does not hold the lock.
func (m *Mover) AllListeners() []ListenerStatus {
	m.listeners.mu.Lock()
	defer m.listeners.mu.Unlock()
	m.Lock.Lock()
	all := m.Listeners()
	m.Lock.Unlock()
	for _, number := range slices.Sorted(maps.Keys(m.listeners.open)) {
		if p := m.listeners.open[number]; !slices.ContainsFunc(all, func(l ListenerStatus) bool { return l.Port == number }) {
			all = append(all, ListenerStatus{fmt.Sprint("SYSTEM.LISTENER.UDP.", number), p.address, number, p.opened})
		}
	}
	return all
}

// PortProblem says why a port is not open, or is nil. The caller does not hold the lock.
func (m *Mover) PortProblem() error {
	m.listeners.mu.Lock()
	defer m.listeners.mu.Unlock()
	return m.listeners.problem
}

func (m *Mover) noteStarted(l *catalog.Listener) {
	m.listeners.chosen = true
	m.listeners.started[l.Name] = ListenerStatus{l.Name, cmp.Or(l.Address, m.Bind), l.Port, time.Now()}
}

func (m *Mover) startListeners() error {
	m.listeners.mu.Lock()
	defer m.listeners.mu.Unlock()
	m.Lock.Lock()
	for _, l := range m.Catalog.Listeners {
		if l.Automatic {
			m.noteStarted(l)
		}
	}
	m.Lock.Unlock()
	m.listeners.begun = true
	err := m.syncPorts()
	if err != nil && (m.Port == 0 || m.listeners.open[m.Port] != nil) {
		return fmt.Errorf("%w; to change the definition that names it, run with --isolated", err)
	}
	return err
}

// StartListener starts a listener. The caller does not hold the lock.
func (m *Mover) StartListener(name string) error {
	action := "START LISTENER " + name
	m.listeners.mu.Lock()
	defer m.listeners.mu.Unlock()
	m.Lock.Lock()
	l, chosen := m.Catalog.Listeners[name], m.listeners.chosen
	_, running := m.listeners.started[name]
	if l != nil && !running {
		m.noteStarted(l)
	}
	m.Lock.Unlock()
	switch {
	case l == nil:
		return reason.UnknownObject.Refuse(action, "define it with DEFINE LISTENER")
	case running:
		return reason.ListenerActive.Refuse(action, "to apply a change, stop it first")
	}
	err := m.syncPorts()
	if err == nil || m.listeners.open[l.Port] != nil {
		return nil
	}
	m.Lock.Lock()
	delete(m.listeners.started, name)
	m.listeners.chosen = chosen
	m.Lock.Unlock()
	return reason.Failed.Refuse(action, "%v", errors.Join(err, m.syncPorts()))
}

// StopListener stops a listener. The caller does not hold the lock.
func (m *Mover) StopListener(name string) error {
	m.Lock.Lock()
	_, running := m.listeners.started[name]
	defined := m.Catalog.Listeners[name] != nil
	delete(m.listeners.started, name)
	m.Lock.Unlock()
	switch {
	case !defined:
		return reason.UnknownObject.Refuse("STOP LISTENER "+name, "DISPLAY LISTENER(*) lists them")
	case !running:
		return reason.ListenerInactive.Refuse("STOP LISTENER "+name, "start it with START LISTENER")
	}
	m.FollowReceivers()
	return nil
}

// FollowReceivers opens and closes ports after a change of definitions. The caller does not hold the lock.
func (m *Mover) FollowReceivers() {
	m.listeners.mu.Lock()
	defer m.listeners.mu.Unlock()
	err := m.syncPorts()
	if err != nil {
		m.Log.Error("no channel can come in", "cause", err)
	}
}

// wantedPorts maps each port to listen on to its address.
func (m *Mover) wantedPorts() map[int]string {
	wanted := map[int]string{}
	for _, l := range slices.Backward(m.Listeners()) {
		wanted[l.Port] = l.Address
	}
	if m.Port != 0 {
		wanted[m.Port] = m.Bind
	}
	if m.Port != 0 || m.listeners.chosen {
		return wanted
	}
	for _, c := range m.Catalog.Receivers {
		if addresses, _ := mqsc.ParseConname(m.advertise(c.Conname)); len(addresses) > 0 && c.Clustered() {
			_, number := splitAddress(addresses[0])
			wanted[number] = m.Bind
		}
	}
	return wanted
}

func (m *Mover) syncPorts() error {
	if !m.listeners.begun || m.Isolated {
		return nil
	}
	m.Lock.Lock()
	wanted := m.wantedPorts()
	m.Lock.Unlock()
	var failed error
	for number, p := range m.listeners.open {
		if wanted[number] != p.address {
			failed = errors.Join(failed, p.listener.Close())
			delete(m.listeners.open, number)
			m.Log.Info("stopped listening", "address", p.address, "port", number)
		}
	}
	opened := false
	for number, address := range wanted {
		if m.listeners.open[number] == nil {
			err := m.listen(address, number)
			failed, opened = errors.Join(failed, err), opened || err == nil
		}
	}
	m.Lock.Lock()
	defer m.Lock.Unlock()
	m.Publish()
	if opened {
		m.greet()
	}
	m.listeners.problem = failed
	return failed
}

func (m *Mover) listen(host string, number int) error {
	address, err := channel.ListenAddress(m.Sockets, host, number)
	var listener *channel.Listener
	if err == nil {
		listener, err = m.network.Listen(net.UDPAddrFromAddrPort(address), m)
	}
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("UDP port %d on %s is in use; stop what holds it, or choose another port", number, host)
	case err != nil:
		return fmt.Errorf("cannot listen on UDP port %d of %s: %w", number, host, err)
	}
	m.listeners.open[number] = &port{host, listener, time.Now()}
	m.Log.Info("listening for channels", "address", host, "port", number)
	return nil
}

// advertise fills in what a CONNAME leaves out from the listener.
func (m *Mover) advertise(conname string) string {
	host, number := m.Bind, cmp.Or(m.Port, catalog.DefaultPort)
	if started := m.Listeners(); m.Port == 0 && len(started) > 0 {
		host, number = started[0].Address, started[0].Port
	}
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsUnspecified() {
		if name, err := os.Hostname(); err == nil {
			host = name
		}
	}
	if conname == "" {
		return fmt.Sprintf("%s(%d)", host, number)
	}
	parts := strings.Split(conname, ",")
	for i, part := range parts {
		if part = strings.TrimSpace(part); strings.HasPrefix(part, "(") {
			parts[i] = host + part
		}
	}
	return strings.Join(parts, ",")
}

// splitAddress takes apart an address that ParseConname made, so it cannot fail.
func splitAddress(address string) (string, int) {
	host, digits, _ := net.SplitHostPort(address)
	number, _ := strconv.Atoi(digits)
	return host, number
}
