package amqp

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// clientTick is how often a client that hears nothing sends a heartbeat.
const clientTick = time.Second

// errNothingCame ends a read that was given a time to give up at.
var errNothingCame = errors.New("nothing came")

// timeoutError says what a queue manager failed to do in time.
type timeoutError struct {
	missed  string
	timeout time.Duration
}

func (e timeoutError) Error() string {
	return fmt.Sprintf("the queue manager has not %s for %v", e.missed, e.timeout)
}

func (timeoutError) Unwrap() error { return os.ErrDeadlineExceeded }

// clientReader is the only way to a client's socket, in both directions.
type clientReader struct{ *Client }

// Read sends the frames that have gathered, and then waits for the server.
func (c clientReader) Read(p []byte) (int, error) {
	for quiet := time.Duration(0); ; quiet += clientTick {
		deadline := time.Now().Add(clientTick)
		givingUp := !c.giveUpAt.IsZero() && c.giveUpAt.Before(deadline)
		if givingUp {
			deadline = c.giveUpAt
		}
		// Set the deadline before checking ctx. The end of ctx moves the deadline to wake the read, and that must not be undone.
		_ = c.socket.SetReadDeadline(deadline)
		switch {
		case quiet >= c.timeout && (!c.idle || c.closing):
			return 0, timeoutError{"answered", c.timeout}
		case c.ctx.Err() != nil && !c.opened:
			return 0, errClosed
		case c.ctx.Err() != nil:
			c.sendClose()
		case c.beforeWrite != nil:
			c.beforeWrite()
		}
		if quiet > 0 && c.opened && !c.closing {
			c.out.add(frameAMQP, 0, nil) // a heartbeat
		}
		if err := c.flush(); err != nil {
			return 0, err
		}
		n, err := c.socket.Read(p)
		switch {
		case errors.Is(err, io.EOF):
			return n, errors.New("the connection broke (2009); the queue manager's log has the cause")
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return n, err
		case givingUp:
			return 0, errNothingCame
		}
	}
}

// flush writes the frames that have gathered. It leaves a server that has hung up for
// the next read to find, since what the server said first explains more than a failed write does.
func (c *Client) flush() error {
	if c.out.size == 0 {
		return nil
	}
	_ = c.socket.SetWriteDeadline(time.Now().Add(c.timeout))
	if err := c.out.flush(c.socket); errors.Is(err, os.ErrDeadlineExceeded) {
		return timeoutError{"read", c.timeout}
	}
	return nil
}
