package access

import (
	"crypto/x509"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// What a client is told. Only the log says more, so that a stranger learns nothing.
var (
	errLogin     = reason.NotAuthorized.Refuse("the login was", "check the user, password and certificate; the queue manager's log has the cause")
	errWithdrawn = reason.NotAuthorized.Refuse("the connection is now", "its user, password, certificate or right to connect was withdrawn")
	errStopped   = reason.NotAvailable.Refuse("the connection is now", "an operator ended it with STOP CONN")
	errClosed    = reason.NotAvailable.Refuse("the connection is now", "it has been closed")
)

// Connection is a client that has logged in. What it opens is checked against its user's rights, then and later.
// ID, User and Address need no lock.
type Connection struct {
	clients *Clients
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
	// disconnecting waits for the call of disconnect.
	disconnecting sync.WaitGroup

	// These are under the queue manager's lock.
	application string
	handles     map[*Handle]struct{}
	// dynamic has the names of the queues that it made, on which it needs no grant.
	dynamic map[string]struct{}
	// ended is what the client is told once the connection has ended.
	ended  *reason.Error
	ticket *Ticket
	// withdrawn is the cause, if a change of policy ended it.
	withdrawn error
	// verifiedBy is the keyring that last verified chain.
	verifiedBy *auth.Keyring
}

// recheck ends a connection that could not be made now, and the handles that could not be opened.
func (c *Connection) recheck() {
	if c.door == DoorOwner {
		return
	}
	verdict, err := c.authorize()
	if err == nil && verdict.User != c.user {
		err = fmt.Errorf("it would now be user %s", verdict.User)
	}
	if err != nil {
		c.withdrawn = err
		c.end(errWithdrawn, err)
	}
	for h := range c.handles {
		h.recheck()
	}
}

// end refuses all further work at once, and asks the door to hang up.
func (c *Connection) end(told *reason.Error, cause error) {
	if c.ended != nil {
		return
	}
	c.ended = told
	c.clients.config.Log.Warn("connection ended", "conn", c.ID(), "user", c.user, "address", c.Address(), "cause", cause)
	for h := range c.handles {
		h.revoke(told)
	}
	if c.disconnect != nil {
		c.disconnecting.Go(func() { c.disconnect(told) })
	}
}

// ID is the connection's name in DISPLAY CONN. It is not used again after a restart.
func (c *Connection) ID() string {
	return fmt.Sprintf("%08X%08X", uint32(c.clients.config.Started.UnixMilli()), uint32(c.id))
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
	c.application = fmt.Sprintf("%.64s", name)
}

// Close logs the client out. Close what it opened first. The caller does not hold the lock.
func (c *Connection) Close() {
	defer c.disconnecting.Wait()
	c.clients.config.Lock.Lock()
	defer c.clients.config.Lock.Unlock()
	if _, open := c.clients.connections[c]; !open {
		return
	}
	delete(c.clients.connections, c)
	c.clients.perChannel[c.caller.Channel]--
	if c.clients.perChannel[c.caller.Channel] == 0 {
		delete(c.clients.perChannel, c.caller.Channel)
	}
	c.ended = errClosed
	for h := range c.handles {
		h.revoke(errClosed)
	}
}
