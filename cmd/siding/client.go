package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	goamqp "github.com/Azure/go-amqp"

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

// dialClient connects to a queue manager of this home.
func dialClient(ctx context.Context, name string) (*client, error) {
	folder, err := daemon.Locate(name)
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
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	c := &client{name: folder.Name()}
	const frameBytes = 128 << 10 // an attach reply repeats the selector, which may fill the default frame
	if c.conn, err = goamqp.NewConn(ctx, socket, &goamqp.ConnOptions{MaxFrameSize: frameBytes}); err != nil {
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
		return errors.New(remote.Description)
	}
	if _, ok := errors.AsType[*goamqp.ConnError](err); ok {
		return fmt.Errorf("the connection to queue manager %s broke (2009); see whether it is running with: siding list", c.name)
	}
	return err
}
