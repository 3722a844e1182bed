package amqp

import (
	"fmt"

	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// A client takes an error on a put, a commit or a link for the last word, and reports it to its application.
// A connection that closes with amqp:connection:forced has it connect again, to this instance or another.
// So work that fails while the queue manager is ending, or whose outcome is not known, gets no answer but that.

// isEnding reports whether the connection has been told to end, or the queue manager can store nothing more.
func (c *connection) isEnding() bool { return c.ctx.Err() != nil || c.manager.Err() != nil }

// withholds reports whether the client must not be told of a failure. The connection
// then ends, and acts on no later frame, since the client sent those in the belief that this one worked.
func (c *connection) withholds(why *failure) bool {
	if why == nil || !c.isEnding() && why.condition != connectionForced {
		return false
	}
	c.abandoned = true
	c.cancel(nil)
	return true
}

// leaveInDoubt ends the connection after a failed commit, which may still have reached the disk.
// Its work gets no outcome, since a refusal would invite the client to repeat it.
func (l *producerLink) leaveInDoubt(commitErr error) {
	c := l.session.conn
	if c.doubt == nil {
		c.doubt = &failure{condition: internalError, description: reason.InDoubt(commitErr).Text, reason: reason.ConnectionBroken}
		if c.manager.Group() != nil { // another instance will carry on
			c.doubt.condition = connectionForced
		}
		c.abandoned = true
		c.cancel(c.doubt)
	}
	l.lost = c.doubt
}

// stopping is what the client is told when the queue manager ends, or goes on at another instance.
func (c *connection) stopping() *failure {
	text := fmt.Sprintf("queue manager %s is stopping (%d)", c.manager.Name(), int(reason.NotAvailable))
	if err := c.manager.Err(); err != nil {
		text += ": " + err.Error()
	}
	return &failure{condition: connectionForced, description: text, reason: reason.NotAvailable}
}
