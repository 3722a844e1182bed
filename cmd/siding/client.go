package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/daemon"
)

// connectTimeout bounds the handshake with a queue manager that is there but does not answer.
const connectTimeout = 10 * time.Second

// client puts and gets through one AMQP connection to a queue manager.
type client struct {
	name    string
	conn    *goamqp.Conn
	session *goamqp.Session
}

// dialClient connects to a queue manager of this home, or at a URL.
func dialClient(ctx context.Context, target string, options remoteOptions) (*client, error) {
	remote, err := options.resolve(target, "amqp")
	if err != nil {
		return nil, err
	}
	if remote != nil {
		return dialEndpoint(ctx, remote)
	}
	folder, err := daemon.Locate(target)
	if err != nil {
		return nil, err
	}
	return dialFolder(ctx, folder)
}

// dialFolder connects to the queue manager that runs in a folder.
func dialFolder(ctx context.Context, folder daemon.Folder) (*client, error) {
	socket, err := folder.DialAMQP()
	if err != nil {
		return nil, err
	}
	return greet(ctx, folder.Name(), socket, goamqp.ConnOptions{})
}

func dialEndpoint(ctx context.Context, e *endpoint) (*client, error) {
	dialling, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	socket, err := e.dial(dialling)
	if err != nil {
		return nil, err
	}
	login := goamqp.SASLTypeAnonymous()
	if e.user != "" {
		login = goamqp.SASLTypePlain(e.user, e.password)
	} else if e.tls != nil && len(e.tls.Certificates) > 0 {
		login = goamqp.SASLTypeExternal("")
	}
	return greet(ctx, e.url.String(), socket, goamqp.ConnOptions{HostName: e.url.Hostname(), SASLType: login})
}

func greet(ctx context.Context, name string, socket net.Conn, options goamqp.ConnOptions) (c *client, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	c = &client{name: name}
	options.MaxFrameSize = 128 << 10 // an attach reply repeats the selector, which may fill the default frame
	if c.conn, err = goamqp.NewConn(ctx, socket, &options); err != nil {
		// go-amqp has no error type for a refused login.
		if strings.Contains(err.Error(), "auth failed with code 0x1") || strings.Contains(err.Error(), "no supported auth mechanism") {
			return nil, fmt.Errorf("the login to %s was refused: not authorized (2035); give a user and password, or a certificate, that its channel admits", name)
		}
		if errors.Is(err, io.EOF) && strings.HasPrefix(name, "amqp:") {
			return nil, fmt.Errorf("%s hung up before the login (2059); if its channel has an SSLCIPH, use amqps://", name)
		}
		return nil, fmt.Errorf("cannot connect to queue manager %s (2059): %w", c.name, err)
	}
	if c.session, err = c.conn.NewSession(ctx, nil); err != nil {
		c.close()
		return nil, c.explain(err)
	}
	return c, nil
}

// close ends the connection. Each link was closed first, and that is where a failure shows.
func (c *client) close() { _ = c.conn.Close() }

// explain replaces go-amqp's dump of an error with the queue manager's own sentence.
func (c *client) explain(err error) error {
	if remote, ok := errors.AsType[*goamqp.Error](err); ok {
		return errors.New(mqsc.Printable(remote.Description))
	}
	if _, ok := errors.AsType[*goamqp.ConnError](err); ok && isURL(c.name) {
		return fmt.Errorf("the connection to %s broke (2009); the queue manager's log has the cause", c.name)
	} else if ok {
		return fmt.Errorf("the connection to queue manager %s broke (2009); see whether it is running with: siding list", c.name)
	}
	return err
}
