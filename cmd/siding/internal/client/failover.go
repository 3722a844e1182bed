package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/cmd/siding/internal/remote"
)

// So many connections in a row that each break within briefLife, with no message moved, are not failovers, and connecting again will not help.
const (
	briefLife = time.Second
	maxBrief  = 20
)

// failover is the state of a client whose URL has several hosts.
type failover struct {
	endpoints remote.Endpoints
	// since is when it last connected, and brief counts the connections in a row that broke at once.
	since time.Time
	brief int
}

func (f *failover) isOn() bool { return len(f.endpoints) > 1 }

// connect finds the host that has the queue manager.
func (c *Client) connect(ctx context.Context, within time.Duration) error {
	search := remote.Search[*Client]{Close: (*Client).Close, Connect: func(ctx context.Context, e *remote.Endpoint) (*Client, error) {
		return dialEndpoint(ctx, e, c.failover.isOn())
	}}
	found, _, err := search.Find(ctx, c.failover.endpoints, within)
	if err == nil {
		c.name, c.conn, c.session, c.failover.since = found.name, found.conn, found.session, time.Now()
	}
	return err
}

// mayCarryOn reports whether work has failed only because its host was lost, and there are others.
func (c *Client) mayCarryOn(ctx context.Context, err error) bool {
	broken, ok := errors.AsType[*goamqp.ConnError](err)
	return ok && c.failover.isOn() && ctx.Err() == nil && (broken.RemoteErr == nil || broken.RemoteErr.Condition == goamqp.ErrCondConnectionForced)
}

// reconnect replaces a connection that has broken. The risk is what the user should know if that works.
func (c *Client) reconnect(ctx context.Context, broken error, risk string) error {
	f, lost, why := &c.failover, c.name, c.explain(broken)
	f.brief++
	if time.Since(f.since) > briefLife {
		f.brief = 0
	}
	if f.brief > maxBrief {
		return why
	}
	c.Close()
	if err := c.connect(ctx, remote.FailoverTimeout); err != nil {
		return fmt.Errorf("%w; then %w", why, err)
	}
	if c.Notify != nil {
		c.Notify(fmt.Sprintf("lost the connection to %s, and carried on at %s%s", lost, c.name, risk))
	}
	return nil
}

// impatientSocket closes at the first failed read. Otherwise go-amqp, having given
// up on a frozen host, would wait for a write that the host will never take.
type impatientSocket struct{ net.Conn }

func (s impatientSocket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if err != nil {
		_ = s.Close()
	}
	return n, err
}
