package admin

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/siding-mq/siding/mqsc"
)

// Client runs commands on a queue manager in another process, one at a time.
type Client struct {
	conn  net.Conn
	input *bufio.Reader
	// unfinished means that a caller gave up before the end of its reply, which the next call must skip.
	unfinished bool
	partial    []byte
	planning   bool
	// ahead counts the commands that have been sent, and that Execute has still to be called for.
	ahead int
}

// NewClient takes over a connection to the socket that Serve answers.
func NewClient(conn net.Conn) *Client { return &Client{conn: conn, input: bufio.NewReader(conn)} }

// Plan has the commands that follow change nothing. Each tells what it would change, had those before it run.
func (c *Client) Plan() { c.planning = true }

// Start sends commands together, so that they share one wait for the disk. The
// next calls of Execute must be for the same commands, and return their replies.
func (c *Client) Start(commands []string) {
	if !c.planning && c.ahead == 0 {
		c.ahead = min(len(commands), maxGroup)
		c.send(request{Group: commands[:c.ahead]})
	}
}

// A write fails when the server has closed, and then the read finds its reason.
func (c *Client) send(next request) { _ = json.NewEncoder(c.conn).Encode(next) }

// Close ends the connection.
func (c *Client) Close() error { return c.conn.Close() }

// Execute is Admin.Execute over the socket. If ctx ends first the command may
// still take effect, and the client can go on being used.
func (c *Client) Execute(ctx context.Context, command string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	if err := ctx.Err(); err != nil {
		return mqsc.Outcome{}, err
	}
	// If the connection has gone, the read says so.
	_ = c.conn.SetReadDeadline(time.Time{})
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = c.conn.SetReadDeadline(time.Now())
		close(interrupted)
	})
	outcome, err := c.exchange(command, emit)
	if !stop() {
		<-interrupted
		if err != nil {
			err = ctx.Err()
		}
	}
	return outcome, err
}

func (c *Client) exchange(command string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	if c.unfinished {
		if _, err := c.reply(func(mqsc.Message) error { return nil }); err != nil {
			return mqsc.Outcome{}, err
		}
	}
	switch {
	case c.ahead > 0:
		c.ahead--
	case c.planning:
		c.send(request{Plan: command})
	default:
		c.send(request{Command: command})
	}
	c.unfinished = true
	return c.reply(emit)
}

func (c *Client) reply(emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	for {
		part, err := c.input.ReadBytes('\n')
		c.partial = append(c.partial, part...)
		if err != nil {
			return mqsc.Outcome{}, fmt.Errorf("lost the connection to the queue manager: %w", err)
		}
		var next frame
		err = json.Unmarshal(c.partial, &next)
		c.partial = c.partial[:0]
		switch {
		case err != nil:
			return mqsc.Outcome{}, fmt.Errorf("cannot read the queue manager's reply: %w", err)
		case next.Refusal != "":
			return mqsc.Outcome{}, errors.New(next.Refusal)
		case next.Outcome != nil:
			c.unfinished = false
			return *next.Outcome, nil
		case next.Message != nil:
			if err := emit(*next.Message); err != nil {
				return mqsc.Outcome{}, err
			}
		}
	}
}
