package peer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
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
	// Transport is UDP or UDP,TCP, or blank if its port is not open. Only AllListeners sets it.
	Transport string
}

// port is an open socket, which all listeners on its number share.
type port struct {
	address  string
	listener *channel.Listener
	opened   time.Time
	bound    netip.AddrPort
	// takesTCP is false if it has only UDP, and tcpProblem then says why.
	takesTCP   bool
	tcpProblem string
}

type listeners struct {
	// mu is locked while sockets open and close, which waits for work under the queue manager's lock.
	mu   sync.Mutex
	open map[int]*port
	// begun is true from Start.
	begun bool
	// problem is why the last attempt to open the ports failed.
	problem       error
	clientSockets []*clientSocket
	// byPort is a copy of open, for Divert, which must not wait for mu.
	byPort atomic.Pointer[map[int]*channel.Listener]

	// These are under the queue manager's lock.
	tcpProblems map[int]string
	started     map[string]ListenerStatus
	// namesAddress has those of them that had an IPADDR when they were started.
	namesAddress map[string]bool
	// explicit means that a listener has been started in this run, so receivers no longer imply one.
	explicit bool
}

// Listeners returns those that have been started, by name.
func (c *Channels) Listeners() []ListenerStatus {
	return slices.SortedFunc(maps.Values(c.listeners.started), func(a, b ListenerStatus) int { return cmp.Compare(a.Name, b.Name) })
}

// AllListeners adds to Listeners the ports that --port or a receiver opened. The caller does not hold the lock.
func (c *Channels) AllListeners() []ListenerStatus {
	c.listeners.mu.Lock()
	defer c.listeners.mu.Unlock()
	c.config.Lock.Lock()
	all := c.Listeners()
	c.config.Lock.Unlock()
	for _, number := range slices.Sorted(maps.Keys(c.listeners.open)) {
		if p := c.listeners.open[number]; !slices.ContainsFunc(all, func(l ListenerStatus) bool { return l.Port == number }) {
			all = append(all, ListenerStatus{Name: fmt.Sprint("SYSTEM.LISTENER.UDP.", number), Address: p.address, Port: number, Started: p.opened})
		}
	}
	for i, l := range all {
		if p := c.listeners.open[l.Port]; p != nil && p.takesTCP {
			all[i].Transport = "UDP,TCP"
		} else if p != nil {
			all[i].Transport = "UDP"
		}
	}
	return all
}

// PortProblem says why a port is not open, or is nil. The caller does not hold the lock.
func (c *Channels) PortProblem() error {
	c.listeners.mu.Lock()
	defer c.listeners.mu.Unlock()
	return c.listeners.problem
}

func (c *Channels) noteStarted(l *catalog.Listener) {
	c.listeners.explicit = true
	c.listeners.namesAddress[l.Name] = l.Address != ""
	c.listeners.started[l.Name] = ListenerStatus{Name: l.Name, Address: cmp.Or(l.Address, c.config.Bind), Port: l.Port, Started: time.Now()}
}

func (c *Channels) startListeners() error {
	c.listeners.mu.Lock()
	defer c.listeners.mu.Unlock()
	c.config.Lock.Lock()
	for _, l := range c.config.Catalog.Listeners {
		if l.Automatic {
			c.noteStarted(l)
		}
	}
	c.config.Lock.Unlock()
	c.listeners.begun = true
	err := c.syncPorts()
	if err != nil && c.config.Group != nil {
		// To fail would end each instance in turn, and none can be run isolated to mend a definition.
		c.config.Log.Warn("no channel can come in yet", "cause", err)
		return nil
	}
	if err != nil && (c.config.Port == 0 || c.listeners.open[c.config.Port] != nil) {
		return fmt.Errorf("%w; to change the definition that names it, run with --isolated", err)
	}
	return err
}

// RetryPorts tries again to open those that it could not, and reports whether all are open. The caller does not hold the lock.
func (c *Channels) RetryPorts() bool {
	c.listeners.mu.Lock()
	defer c.listeners.mu.Unlock()
	return c.listeners.problem == nil || c.syncPorts() == nil
}

// StartListener starts a listener. The caller does not hold the lock.
func (c *Channels) StartListener(name string) error {
	action := "START LISTENER " + name
	c.listeners.mu.Lock()
	defer c.listeners.mu.Unlock()
	c.config.Lock.Lock()
	l, explicit := c.config.Catalog.Listeners[name], c.listeners.explicit
	_, running := c.listeners.started[name]
	if l != nil && !running {
		c.noteStarted(l)
	}
	c.config.Lock.Unlock()
	switch {
	case l == nil:
		return reason.UnknownObject.Refuse(action, "define it with DEFINE LISTENER")
	case running:
		return reason.ListenerActive.Refuse(action, "to apply a change, stop it first")
	}
	err := c.syncPorts()
	if err == nil || c.listeners.open[l.Port] != nil {
		return nil
	}
	c.config.Lock.Lock()
	delete(c.listeners.started, name)
	delete(c.listeners.namesAddress, name)
	c.listeners.explicit = explicit
	c.config.Lock.Unlock()
	return reason.Failed.Refuse(action, "%v", errors.Join(err, c.syncPorts()))
}

// StopListener stops a listener. The caller does not hold the lock.
func (c *Channels) StopListener(name string) error {
	c.config.Lock.Lock()
	_, running := c.listeners.started[name]
	defined := c.config.Catalog.Listeners[name] != nil
	delete(c.listeners.started, name)
	delete(c.listeners.namesAddress, name)
	c.config.Lock.Unlock()
	switch {
	case !defined:
		return reason.UnknownObject.Refuse("STOP LISTENER "+name, "DISPLAY LISTENER(*) lists them")
	case !running:
		return reason.ListenerInactive.Refuse("STOP LISTENER "+name, "start it with START LISTENER")
	}
	c.FollowReceivers()
	return nil
}

// FollowReceivers opens and closes ports after a change of definitions. The caller does not hold the lock.
func (c *Channels) FollowReceivers() {
	c.listeners.mu.Lock()
	defer c.listeners.mu.Unlock()
	err := c.syncPorts()
	if err != nil {
		c.config.Log.Error("no channel can come in", "cause", err)
	}
}

// Ports returns the ports that channels should come in by.
func (c *Channels) Ports() []int { return slices.Sorted(maps.Keys(c.wantedPorts())) }

// wantedPorts maps each port to listen on to its address.
func (c *Channels) wantedPorts() map[int]string {
	wanted := map[int]string{}
	for _, l := range slices.Backward(c.Listeners()) {
		wanted[l.Port] = l.Address
	}
	if c.config.Port != 0 {
		wanted[c.config.Port] = c.config.Bind
	}
	if c.config.Port != 0 || c.listeners.explicit {
		return wanted
	}
	for _, receiver := range c.config.Catalog.Receivers {
		if addresses, _ := mqsc.ParseConname(c.advertisedConname(receiver.Conname)); len(addresses) > 0 && receiver.Clustered() {
			_, number := splitAddress(addresses[0])
			wanted[number] = c.config.Bind
		}
	}
	return wanted
}

func (c *Channels) syncPorts() error {
	if !c.listeners.begun || c.config.Isolated {
		return nil
	}
	c.config.Lock.Lock()
	wanted := c.wantedPorts()
	c.config.Lock.Unlock()
	var failed error
	for number, p := range c.listeners.open {
		if wanted[number] != p.address {
			failed = errors.Join(failed, p.listener.Close())
			delete(c.listeners.open, number)
			c.config.Log.Info("stopped listening", "address", p.address, "port", number)
		}
	}
	opened := false
	for number, address := range wanted {
		if c.listeners.open[number] == nil {
			err := c.listen(address, number)
			failed, opened = errors.Join(failed, err), opened || err == nil
		}
	}
	c.syncTCP()
	c.config.Lock.Lock()
	defer c.config.Lock.Unlock()
	c.Publish()
	if opened {
		c.greet()
	}
	c.listeners.problem = failed
	return failed
}

func (c *Channels) listen(host string, number int) error {
	address, err := channel.ListenAddress(c.config.Sockets, host, number)
	var listener *channel.Listener
	if err == nil {
		listener, err = c.network.Listen(net.UDPAddrFromAddrPort(address), acceptor{c})
	}
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("UDP port %d on %s is in use; stop what holds it, or choose another port", number, host)
	case err != nil:
		return fmt.Errorf("cannot listen on UDP port %d of %s: %w", number, host, err)
	}
	c.listeners.open[number] = &port{address: host, listener: listener, opened: time.Now(), bound: address}
	c.config.Log.Info("listening for channels", "address", host, "port", number)
	return nil
}
