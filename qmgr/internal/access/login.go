package access

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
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

// Connect logs a client in. A refusal is NotAuthorized, and comes after a delay, or
// is ResourceProblem when a limit is reached. If the queue manager later ends the
// connection, it calls disconnect, unless that is nil, once and on another goroutine,
// with a Refusal. Disconnect must not wait for Close, which the door must still call.
// The caller does not hold the lock.
func (cs *Clients) Connect(ctx context.Context, login Login, disconnect func(error)) (*Connection, error) {
	c := &Connection{clients: cs, door: login.Door, started: time.Now(), disconnect: disconnect}
	c.SetApplication(login.Application) // no lock is needed yet, since nothing else knows of c
	if login.Door == DoorOwner {
		c.user = Owner
		return c, locked(cs.config.Lock, c.register)
	}
	policy := locked(cs.config.Lock, cs.Policy)
	err := c.identify(ctx, policy, login)
	if err == nil {
		err = locked(cs.config.Lock, c.admit)
	}
	if err == nil {
		cs.noteLogin(Party{Door: c.door, Channel: login.Channel, Address: login.Address, User: c.user})
		return c, nil
	}
	// A name that is no user's may be a password in the wrong field.
	name := policy.User(login.User).Name
	if name == "" && login.User != "" {
		name = "(unknown)"
	}
	known, lacksConnect := errors.AsType[auth.NoConnect](err)
	atLimit := errors.Is(err, auth.ErrBusy) || reason.Of(err) == reason.ResourceProblem
	cs.noteFailedLogin(Party{login.Door, login.Channel, login.Address, cmp.Or(name, known.User), c.application}, err, atLimit)
	switch {
	case errors.Is(err, auth.ErrBusy):
		return nil, reason.ResourceProblem.Refuse("the login was", "%v; try again later", err)
	case atLimit:
		return nil, err
	case lacksConnect: // it has proved who it is, so it may be told why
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
	if err := policy.CheckAddress(c.caller.Address); err != nil {
		return err
	}
	c.chain = login.Certificates
	if len(c.chain) > 0 {
		if err := c.verifyChain(); err != nil {
			return err
		}
		c.caller.Certificate = auth.Describe(c.chain[0])
	}
	if t := login.Ticket; t != nil {
		if t.login == nil || t.login.clients != c.clients {
			return errors.New("its ticket is not from this queue manager")
		}
		c.caller.User, c.password, c.ticket = t.login.caller.User, t.login.password, t // authorize checks whether it has ended
		return nil
	}
	if login.User == "" && login.Password == "" {
		return nil
	}
	c.caller.User, c.password = login.User, policy.User(login.User).Password
	return c.clients.verifier.Verify(ctx, c.caller.Address, login.User, login.Password, c.password, policy.FailureDelay())
}

func (c *Connection) verifyChain() error {
	keyring := c.clients.config.Certificates.clients.Load()
	if len(c.chain) == 0 || keyring == c.verifiedBy {
		return nil
	}
	if err := keyring.VerifyClient(c.chain); err != nil {
		return err
	}
	c.verifiedBy = keyring
	return nil
}

// authorize applies the policy in force, which may be newer than the one that identify used.
func (c *Connection) authorize() (auth.Verdict, error) {
	policy := c.clients.Policy()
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
	verdict, err := c.authorize()
	for _, rule := range verdict.Warnings {
		c.clients.config.Log.Warn("login would be blocked but for WARN(YES)", "rule", rule, "channel", c.caller.Channel, "address", c.address)
	}
	if err != nil {
		return err
	}
	name := c.caller.Channel
	if limit := c.clients.Policy().MaxInstances(name); c.door == DoorAMQP && c.clients.perChannel[name] >= limit {
		return reason.ResourceProblem.Refuse("the login was", "channel %s has its MAXINST of %d connections", name, limit)
	}
	c.user = verdict.User
	return c.register()
}

func (c *Connection) register() error {
	cs := c.clients
	cs.lastID++
	c.id = cs.lastID
	cs.connections[c] = struct{}{}
	cs.perChannel[c.caller.Channel]++
	return nil
}
