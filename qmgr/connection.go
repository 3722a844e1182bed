package qmgr

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// Door is the way by which a client came. The zero value lets nobody in.
type Door string

// The doors.
const (
	// DoorOwner is a Unix socket in the queue manager's folder. Its client may do anything.
	DoorOwner Door = "OWNER"
	DoorAMQP  Door = "AMQP"
	DoorHTTP  Door = "HTTP"
)

// Owner is the user of the connections that come through DoorOwner. No other can have this name.
const Owner = "(owner)"

// Login is what a client has presented.
type Login struct {
	Door Door
	// Channel names the AMQP channel.
	Channel string
	// Address is the client's, as host:port.
	Address string
	// User and Password are both blank if the client gave none.
	User, Password string
	// Ticket, unless it is nil, stands for them.
	Ticket *Ticket
	// Certificates is the client's chain from the TLS handshake, not yet verified.
	Certificates []*x509.Certificate
	Application  string
}

// What a client is told. Only the log says more, so that a stranger learns nothing.
var (
	errLogin     = reason.NotAuthorized.Refuse("the login was", "check the user, password and certificate; the queue manager's log has the cause")
	errWithdrawn = reason.NotAuthorized.Refuse("the connection is now", "its user, password, certificate or right to connect was withdrawn")
	errStopped   = reason.NotAvailable.Refuse("the connection is now", "an operator ended it with STOP CONN")
	errClosed    = reason.NotAvailable.Refuse("the connection is now", "it has been closed")
)

// Connection is a client that has logged in. What it opens is checked against its user's rights, then and later.
type Connection struct {
	m       *QueueManager
	id      uint64
	door    Door
	address netip.AddrPort
	started time.Time
	user    string
	caller  auth.Caller
	chain   []*x509.Certificate
	// password is the hash that the client's password matched, if it gave one.
	password   *auth.Hash
	disconnect func(error)
	telling    sync.WaitGroup

	// These are under the queue manager's lock.
	application string
	handles     map[*handle]struct{}
	// dynamic has the names of the queues that it made, on which it needs no grant.
	dynamic    map[string]struct{}
	ended      *Refusal
	ticket     *Ticket
	withdrawn  error
	verifiedBy *auth.Keyring
}

// Connect logs a client in. A refusal is NotAuthorized, and comes after a delay, or
// is ResourceProblem when a limit is reached. If the queue manager later ends the
// connection, it calls disconnect, unless that is nil, once and on another goroutine,
// with a Refusal. Disconnect must not wait for Close, which the door must still call.
func (m *QueueManager) Connect(ctx context.Context, login Login, disconnect func(error)) (*Connection, error) {
	c := &Connection{m: m, door: login.Door, started: time.Now(), disconnect: disconnect}
	c.SetApplication(login.Application)
	if login.Door == DoorOwner {
		c.user = Owner
		return c, read(m, c.register)
	}
	policy := read(m, m.policy)
	err := c.identify(ctx, policy, login)
	if err == nil {
		err = read(m, c.admit)
	}
	if err == nil {
		return c, nil
	}
	// A name that is no user's may be a password in the wrong field.
	name := policy.User(login.User).Name
	if name == "" && login.User != "" {
		name = "(unknown)"
	}
	m.access.log.Warn("login failed", "door", login.Door, "channel", login.Channel, "address", login.Address, "user", name, "cause", err)
	switch _, known := errors.AsType[auth.NoConnect](err); {
	case errors.Is(err, auth.ErrBusy):
		return nil, reason.ResourceProblem.Refuse("the login was", "%v; try again later", err)
	case reason.Of(err) == reason.ResourceProblem:
		return nil, err
	case known:
		return nil, reason.NotAuthorized.Refuse("the login was", "%v", err)
	}
	select {
	case <-time.After(policy.FailureDelay()):
	case <-ctx.Done():
	}
	return nil, errLogin
}

// identify verifies what the client presented. It is slow, so it runs without the lock.
func (c *Connection) identify(ctx context.Context, policy *auth.Policy, login Login) (err error) {
	if login.Door != DoorHTTP && (login.Door != DoorAMQP || login.Channel == "") {
		return errors.New("it came through no known door or channel")
	}
	if c.address, err = netip.ParseAddrPort(login.Address); err != nil {
		return err
	}
	c.caller = auth.Caller{Channel: login.Channel, Address: c.address.Addr().Unmap()}
	if err := policy.Screen(c.caller.Address); err != nil {
		return err
	}
	if c.chain = login.Certificates; len(c.chain) > 0 {
		if err := c.verifyChain(); err != nil {
			return err
		}
		c.caller.Certificate = auth.Describe(c.chain[0])
	}
	if t := login.Ticket; t != nil {
		if t.login == nil || t.login.m != c.m {
			return errors.New("its ticket is not from this queue manager")
		}
		c.caller.User, c.password, c.ticket = t.login.caller.User, t.login.password, t // judge sees whether it has ended
		return nil
	}
	if login.User == "" && login.Password == "" {
		return nil
	}
	c.caller.User, c.password = login.User, policy.User(login.User).Password
	return c.m.access.verifier.Verify(ctx, c.caller.Address, login.User, login.Password, c.password, policy.FailureDelay())
}

func (c *Connection) verifyChain() error {
	keyring := c.m.access.clients.Load()
	if len(c.chain) == 0 || keyring == c.verifiedBy {
		return nil
	}
	if err := keyring.VerifyClient(c.chain); err != nil {
		return err
	}
	c.verifiedBy = keyring
	return nil
}

// judge applies the policy in force, which may be newer than the one that identify used.
func (c *Connection) judge() (auth.Verdict, error) {
	policy := c.m.policy()
	if policy.User(c.caller.User).Password != c.password {
		return auth.Verdict{}, errors.New("its password has been changed, or its user removed")
	}
	if c.ticket != nil && c.ticket.ended != nil {
		return auth.Verdict{}, fmt.Errorf("its login has ended: %v", c.ticket.ended)
	}
	if err := c.verifyChain(); err != nil {
		return auth.Verdict{}, err
	}
	return policy.AdmitClient(c.caller)
}

func (c *Connection) admit() error {
	verdict, err := c.judge()
	for _, rule := range verdict.Warnings {
		c.m.access.log.Warn("login would be blocked but for WARN(YES)", "rule", rule, "channel", c.caller.Channel, "address", c.address)
	}
	if err != nil {
		return err
	}
	name := c.caller.Channel
	if limit := c.m.policy().MaxInstances(name); c.door == DoorAMQP && c.m.access.instances[name] >= limit {
		return reason.ResourceProblem.Refuse("the login was", "channel %s has its MAXINST of %d connections", name, limit)
	}
	c.user = verdict.User
	return c.register()
}

func (c *Connection) register() error {
	a := &c.m.access
	a.lastID++
	c.id, a.connections[c] = a.lastID, struct{}{}
	c.count(1)
	return nil
}

func (c *Connection) count(n int) {
	counts, name := c.m.access.instances, c.caller.Channel
	if counts[name] += n; counts[name] == 0 {
		delete(counts, name)
	}
}

// review ends a connection that could not be made now, and the handles that could not be opened.
func (c *Connection) review() {
	if c.door == DoorOwner {
		return
	}
	verdict, err := c.judge()
	if err == nil && verdict.User != c.user {
		err = fmt.Errorf("it would now be user %s", verdict.User)
	}
	if err != nil {
		c.withdrawn = err
		c.end(errWithdrawn, err)
	}
	for h := range c.handles {
		h.review()
	}
}

// end refuses all further work at once, and asks the door to hang up. The caller holds the lock.
func (c *Connection) end(told *Refusal, cause error) {
	if c.ended != nil {
		return
	}
	c.ended = told
	c.m.access.log.Warn("connection ended", "conn", c.ID(), "user", c.user, "address", c.Address(), "cause", cause)
	for h := range c.handles {
		h.revoke(told)
	}
	if c.disconnect != nil {
		c.telling.Go(func() { c.disconnect(told) })
	}
}

// ID is the connection's name in DISPLAY CONN. It is not used again after a restart.
func (c *Connection) ID() string {
	return fmt.Sprintf("%08X%08X", uint32(c.m.started.UnixMilli()), uint32(c.id))
}

// User returns the user whose rights count, which a channel or rule may have chosen.
func (c *Connection) User() string { return c.user }

// Address returns the client's host and port, or "" for the owner.
func (c *Connection) Address() string {
	if c.door == DoorOwner {
		return ""
	}
	return c.address.String()
}

// SetApplication names the program for DISPLAY CONN.
func (c *Connection) SetApplication(name string) {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	c.application = fmt.Sprintf("%.64s", name)
}

// Close logs the client out. Close what it opened first.
func (c *Connection) Close() {
	defer c.telling.Wait()
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	if _, open := c.m.access.connections[c]; !open {
		return
	}
	delete(c.m.access.connections, c)
	c.count(-1)
	c.ended = errClosed
	for h := range c.handles {
		h.revoke(errClosed)
	}
}
