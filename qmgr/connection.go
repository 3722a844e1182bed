package qmgr

import (
	"context"

	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
)

type (
	// Door is the way by which a client came. The zero value lets nobody in.
	Door = access.Door
	// Login is what a client has presented.
	Login = access.Login
	// Ticket proves that a user's password was given, so that a door can keep a login without keeping the password.
	Ticket = access.Ticket
	// ConnectionStatus describes a client that is logged in.
	ConnectionStatus = access.ConnectionStatus
	// Right is a word of an AUTHREC's list, such as DSP.
	Right = auth.Right
	// ObjectType is an AUTHREC's OBJTYPE, such as QUEUE.
	ObjectType = auth.ObjectType
)

// The doors.
const (
	// DoorOwner is a Unix socket in the queue manager's folder. Its client may do anything.
	DoorOwner = access.DoorOwner
	DoorAMQP  = access.DoorAMQP
	DoorHTTP  = access.DoorHTTP
)

// Owner is the user of the connections that come through DoorOwner. No other can have this name.
const Owner = access.Owner

// Connection is a client that has logged in. What it opens is checked against its user's rights, then and later.
type Connection struct {
	m      *QueueManager
	client *access.Connection
	// clientID is blank until SetClientID gives one.
	clientID string
}

// Connect logs a client in. A refusal is NotAuthorized, and comes after a delay, or
// is ResourceProblem when a limit is reached. If the queue manager later ends the
// connection, it calls disconnect, unless that is nil, once and on another goroutine,
// with a Refusal. Disconnect must not wait for Close, which the door must still call.
func (m *QueueManager) Connect(ctx context.Context, login Login, disconnect func(error)) (*Connection, error) {
	client, err := m.clients.Connect(ctx, login, disconnect)
	if err != nil {
		return nil, err
	}
	return &Connection{m: m, client: client}, nil
}

// Connections returns the clients that are logged in, oldest first.
func (m *QueueManager) Connections() []ConnectionStatus { return m.clients.Connections() }

// StopConnection ends a client's connection. Its unsettled messages return to their queues.
func (m *QueueManager) StopConnection(id string) error {
	return locked(m, func() error { return m.clients.StopConnection(id) })
}

// ID is the connection's name in DISPLAY CONN. It is not used again after a restart.
func (c *Connection) ID() string { return c.client.ID() }

// User returns the user whose rights count, which a channel or rule may have chosen.
func (c *Connection) User() string { return c.client.User() }

// Address returns the client's host and port, or "" for the owner.
func (c *Connection) Address() string { return c.client.Address() }

// SetApplication names the program for DISPLAY CONN.
func (c *Connection) SetApplication(name string) {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	c.client.SetApplication(name)
}

// SetClientID says, before anything is opened, whose connection it is. A NoLocal subscription gets nothing
// from the connections that have the id of the one that made it, on any member. With no id, a connection stands alone.
func (c *Connection) SetClientID(id string) { c.clientID = catalog.FitName(catalog.EscapeName(id)) }

// noLocalName returns what stands for the connection in a queue's NOLOCAL. No escaped id has a dot.
func (c *Connection) noLocalName() string {
	if c.clientID != "" {
		return c.clientID
	}
	return c.m.Name() + "." + c.ID()
}

// Ticket returns one for later logins, or nil if the client gave no password.
func (c *Connection) Ticket() *Ticket { return locked(c.m, c.client.Ticket) }

// Allow refuses unless the connection's user has a right on an object. The queue manager has no name.
func (c *Connection) Allow(right Right, of ObjectType, name string) error {
	return locked(c.m, func() error { return orNil(c.client.Need(right, of, name)) })
}

// AllowAdmin refuses unless the connection is the owner's or an admin's.
func (c *Connection) AllowAdmin() error { return orNil(locked(c.m, c.client.NeedAdmin)) }

// AllowSubscription refuses unless the user may subscribe to an address: ask before making the subscription's queue.
func (c *Connection) AllowSubscription(address string) error {
	return c.Refused(access.Subscribing, address, locked(c.m, func() error { return orNil(c.client.MaySubscribe(address)) }))
}

// Close logs the client out. Close what it opened first.
func (c *Connection) Close() { c.client.Close() }
