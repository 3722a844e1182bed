package qmgr

import "github.com/siding-mq/siding/qmgr/internal/auth"

// Ticket proves that a user's password was given, so that a door can keep a
// login without keeping the password. It lapses when the password changes.
type Ticket struct {
	user     string
	password *auth.Hash
}

// Ticket returns one for later logins, or nil if the client gave no password.
func (c *Connection) Ticket() *Ticket {
	if c.password == nil {
		return nil
	}
	return &Ticket{c.caller.User, c.password}
}
