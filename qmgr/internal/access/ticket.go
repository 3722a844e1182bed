package access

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
	if c.password == nil || c.ticket != nil {
		return c.ticket
	}
	cs := c.clients
	// Before the list grows, it forgets the tickets that no door keeps any more.
	if len(cs.tickets) == cap(cs.tickets) {
		cs.tickets = slices.DeleteFunc(cs.tickets, func(t weak.Pointer[Ticket]) bool { return t.Value() == nil })
	}
	c.ticket = &Ticket{login: c, ended: c.withdrawn}
	cs.tickets = append(cs.tickets, weak.Make(c.ticket))
	return c.ticket
}

// End is a logout. It also ends the connections that were made with the ticket. It takes the lock itself.
func (t *Ticket) End() {
	cs := t.login.clients
	cs.config.Lock.Lock()
	defer cs.config.Lock.Unlock()
	t.ended = errors.New("its login has been logged out")
	for c := range cs.connections {
		if c.ticket == t {
			c.end(errWithdrawn, t.ended)
		}
	}
}

func (cs *Clients) recheckTickets() {
	for _, pointer := range cs.tickets {
		if t := pointer.Value(); t != nil && t.ended == nil {
			_, t.ended = t.login.authorize()
		}
	}
}
