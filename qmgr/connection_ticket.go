package qmgr

import (
	"errors"
	"slices"
	"weak"
)

// Ticket proves that a user's password was given, so that a door can keep a login without
// keeping the password. It ends for good as soon as that login could not be made again,
// as when the password changes or the user loses CONNECT.
type Ticket struct {
	// login is the connection that gave the password.
	login *Connection
	// ended is under the queue manager's lock.
	ended error
}

// Ticket returns one for later logins, or nil if the client gave no password.
func (c *Connection) Ticket() *Ticket {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	if c.password == nil || c.ticket != nil {
		return c.ticket
	}
	a := &c.m.access
	if len(a.tickets) == cap(a.tickets) {
		a.tickets = slices.DeleteFunc(a.tickets, func(t weak.Pointer[Ticket]) bool { return t.Value() == nil })
	}
	c.ticket = &Ticket{login: c, ended: c.withdrawn}
	a.tickets = append(a.tickets, weak.Make(c.ticket))
	return c.ticket
}

// End is a logout. It also ends the connections that were made with the ticket.
func (t *Ticket) End() {
	m := t.login.m
	m.mu.Lock()
	defer m.mu.Unlock()
	t.ended = errors.New("its login has been logged out")
	for c := range m.access.connections {
		if c.ticket == t {
			c.end(errWithdrawn, t.ended)
		}
	}
}

func (a *access) reviewTickets() {
	for _, pointer := range a.tickets {
		if t := pointer.Value(); t != nil && t.ended == nil {
			_, t.ended = t.login.judge()
		}
	}
}
