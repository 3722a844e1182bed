// Package client is the AMQP client behind siding put and siding get. It loses nothing unnoticed: a put
// says how many messages were accepted, and a get acknowledges only those that have been handled.
package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/cmd/siding/internal/remote"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/daemon"
)

// Client puts and gets through one AMQP connection to a queue manager. If its URL has several hosts, it carries on after a failover.
type Client struct {
	// Notify, if it is set, is told of each failover.
	Notify func(notice string)

	failover failover
	name     string
	conn     *goamqp.Conn
	session  *goamqp.Session
}

// Dial connects to a queue manager of this home, or at a URL.
func Dial(ctx context.Context, target string, options remote.Options) (*Client, error) {
	endpoints, err := options.Resolve(target, "amqp")
	if err != nil {
		return nil, err
	}
	if endpoints != nil {
		c := &Client{failover: failover{endpoints: endpoints}}
		if err := c.connect(ctx, remote.ConnectTimeout); err != nil {
			return nil, err
		}
		return c, nil
	}
	folder, err := daemon.Locate(target)
	if err != nil {
		return nil, err
	}
	return DialFolder(ctx, folder)
}

// DialFolder connects to the queue manager that runs in a folder.
func DialFolder(ctx context.Context, folder daemon.Folder) (*Client, error) {
	socket, err := folder.DialAMQP()
	if err != nil {
		return nil, err
	}
	return handshake(ctx, folder.Name(), socket, goamqp.ConnOptions{})
}

func dialEndpoint(ctx context.Context, e *remote.Endpoint, oneOfSeveral bool) (*Client, error) {
	dialling, cancel := context.WithTimeout(ctx, remote.ConnectTimeout)
	defer cancel()
	socket, err := e.Dial(dialling)
	if err != nil {
		return nil, err
	}
	login := goamqp.SASLTypeAnonymous()
	if e.User != "" {
		login = goamqp.SASLTypePlain(e.User, e.Password)
	} else if e.TLS != nil && len(e.TLS.Certificates) > 0 {
		login = goamqp.SASLTypeExternal("")
	}
	options := goamqp.ConnOptions{HostName: e.URL.Hostname(), SASLType: login}
	if oneOfSeveral {
		socket, options.IdleTimeout = impatientSocket{socket}, remote.SilenceTimeout
	}
	return handshake(ctx, e.URL.String(), socket, options)
}

// handshake opens an AMQP connection and a session on a socket. The name is for errors.
func handshake(ctx context.Context, name string, socket net.Conn, options goamqp.ConnOptions) (c *Client, err error) {
	ctx, cancel := context.WithTimeout(ctx, remote.ConnectTimeout)
	defer cancel()
	c = &Client{name: name}
	// By this prefix a draining member knows that the client heeds a refusal, and says why.
	options.ContainerID = "siding-" + rand.Text()
	options.MaxFrameSize = 128 << 10 // an attach reply repeats the selector, which may fill the default frame
	if c.conn, err = goamqp.NewConn(ctx, socket, &options); err != nil {
		// go-amqp has no error type for a refused login.
		if strings.Contains(err.Error(), "auth failed with code 0x1") || strings.Contains(err.Error(), "no supported auth mechanism") {
			return nil, &qmgr.Refusal{Code: remote.NotAuthorized, Text: fmt.Sprintf(
				"the login to %s was refused: not authorized (2035); give a user and password, or a certificate, that its channel admits", name)}
		}
		if errors.Is(err, io.EOF) && strings.HasPrefix(name, "amqp:") {
			return nil, fmt.Errorf("%s hung up before the login (2059); if its channel has an SSLCIPH, use amqps://; if not, it may have too many connections", name)
		}
		return nil, fmt.Errorf("cannot connect to queue manager %s (2059): %w", c.name, err)
	}
	if c.session, err = c.conn.NewSession(ctx, nil); err != nil {
		c.Close()
		return nil, c.explain(err)
	}
	return c, nil
}

// Close ends the connection. Each link was closed first, and that is where a failure shows.
func (c *Client) Close() { _ = c.conn.Close() }

// explain replaces go-amqp's dump of an error with the queue manager's own sentence.
func (c *Client) explain(err error) error {
	if refusal, ok := errors.AsType[*goamqp.Error](err); ok {
		return errors.New(mqsc.Printable(refusal.Description))
	}
	if _, ok := errors.AsType[*goamqp.ConnError](err); ok && remote.IsURL(c.name) {
		return fmt.Errorf("the connection to %s broke (2009); the queue manager's log has the cause", c.name)
	} else if ok {
		return fmt.Errorf("the connection to queue manager %s broke (2009); see whether it is running with: siding list", c.name)
	}
	return err
}
