package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/amqp"
	"github.com/siding-mq/siding/qmgr/maint"
)

// acceptPause follows a failure to accept, which is most likely a lack of descriptors that ends as other clients leave.
const acceptPause = 100 * time.Millisecond

// A relay is the listener of one server behind a socket that outlasts that server.
type relay struct {
	address net.Addr
	conns   chan net.Conn
	closed  <-chan struct{}
	close   context.CancelFunc
}

func newRelay(address net.Addr) *relay {
	open, closeRelay := context.WithCancel(context.Background())
	return &relay{address, make(chan net.Conn), open.Done(), closeRelay}
}

func newRelays(behind sockets) (relays *[doorCount]*relay, listeners sockets) {
	relays = new([doorCount]*relay)
	for door, socket := range behind {
		relays[door] = newRelay(socket.Addr())
		listeners[door] = relays[door]
	}
	return relays, listeners
}

// pass reports whether the server has taken the connection. It has not if it has ended.
func (r *relay) pass(conn net.Conn) bool {
	select {
	case r.conns <- conn:
		return true
	case <-r.closed:
		return false
	}
}

func (r *relay) Accept() (net.Conn, error) {
	select {
	case conn := <-r.conns:
		return conn, nil
	case <-r.closed:
		return nil, net.ErrClosed
	}
}

func (r *relay) Close() error {
	r.close()
	return nil
}

func (r *relay) Addr() net.Addr { return r.address }

// openDoors answers the sockets and the HTTP port until closeDoors, which waits for their clients to go. It calls fail if one breaks.
func (i *instance) openDoors(own net.Listener, fail func(error)) (closeDoors func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var doors sync.WaitGroup
	serve := func(f func() error) {
		doors.Go(func() {
			if err := f(); err != nil {
				fail(fmt.Errorf("%w: %w", errNoConnections, err))
			}
		})
	}
	commands, onReplica := admin.NewStandby(i.standby, i.opts.Log), newRelay(own.Addr())
	serve(func() error { return commands.Serve(ctx, own) })
	serve(func() error { return commands.Serve(ctx, onReplica) })
	if i.web != nil {
		serve(func() error { return i.web.Serve(ctx) })
	}
	answerAsReplica := [doorCount]func(net.Conn){
		adminDoor: func(conn net.Conn) {
			if !onReplica.pass(conn) {
				_ = conn.Close()
			}
		},
		amqpDoor: func(conn net.Conn) {
			doors.Go(func() {
				defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
				amqp.Decline(conn, i.name, i.standby.Refusal())
			})
		},
		backupDoor: func(conn net.Conn) {
			maint.Decline(deadlineWriter{conn}, i.standby.Refusal())
			_ = conn.Close()
		},
	}
	for door, answer := range answerAsReplica {
		doors.Go(func() { i.dispatch(ctx, door, answer) })
	}
	return func() {
		cancel()
		doors.Wait()
	}
}

// dispatch gives each client of a socket to the queue manager if that is open, and otherwise to answerAsReplica.
func (i *instance) dispatch(ctx context.Context, door int, answerAsReplica func(net.Conn)) {
	socket := i.sockets[door]
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	for {
		conn, err := socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			i.opts.Log.Warn("cannot accept a local client", "error", err)
			time.Sleep(acceptPause)
			continue
		}
		passed := false
		for !passed && i.standby.AwaitOpen(ctx) {
			passed = i.relays.Load()[door].pass(conn)
		}
		if !passed {
			answerAsReplica(conn)
		}
	}
}
