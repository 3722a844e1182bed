package amqp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// closeGrace is how long a client has to read the last frames of a connection.
const closeGrace = time.Second

// errClosed ends the reader when the client closes the connection properly.
var errClosed = errors.New("the client closed it")

// connection is one client. The goroutine in run reads frames and acts on them
// in order; it owns the writer and a watcher for each consumer, and waits for them.
type connection struct {
	ctx     context.Context
	socket  net.Conn
	manager *qmgr.QueueManager
	log     *slog.Logger
	limits  limits

	frames     frameReader
	opened     bool          // the handshake is over
	frameBytes int           // the largest frame to send
	heartbeat  time.Duration // how often the client must hear from us; 0 for never

	workers   sync.WaitGroup
	wake      chan struct{} // the writer has work
	confirmed confirmations

	mu           sync.Mutex // guards what follows, and every session and link
	written      sync.Cond  // the writer has taken out
	sessions     map[uint16]*session
	links        int
	partialBytes int
	out          *outbox     // nil when there is nothing to write
	scratch      []byte      // the performative being composed
	stalled      []*outgoing // waiting for room in out or in a session's window
	writeErr     error
	finished     bool // out holds the last frames
}

func newConnection(ctx context.Context, socket net.Conn, manager *qmgr.QueueManager, log *slog.Logger, limits limits) *connection {
	c := &connection{
		ctx: ctx, socket: socket, manager: manager, log: log, limits: limits,
		frameBytes: minFrameBytes,
		wake:       make(chan struct{}, 1),
		sessions:   make(map[uint16]*session),
	}
	c.frames.in = bufio.NewReaderSize(c, readBufferBytes)
	c.written.L = &c.mu
	c.confirmed.changed.L = &c.confirmed.mu
	return c
}

func (c *connection) run(overLimit bool) {
	defer func() { _ = c.socket.Close() }()
	_ = c.socket.SetDeadline(time.Now().Add(c.limits.handshake))
	defer context.AfterFunc(c.ctx, c.interrupt)()

	if err := c.negotiate(); err != nil {
		c.logEnd(c.explain(err))
		return
	}
	err := c.open(overLimit)
	c.workers.Go(c.write)
	if err == nil {
		c.opened = true
		err = c.read()
	}
	c.logEnd(c.finish(err))
}

// interrupt gets the reader out of whatever it is waiting for.
func (c *connection) interrupt() {
	_ = c.socket.SetReadDeadline(time.Now())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.written.Broadcast()
}

// Read reads the socket under the idle timeout.
func (c *connection) Read(p []byte) (int, error) {
	if c.opened {
		_ = c.socket.SetReadDeadline(time.Now().Add(c.limits.idle))
	}
	// Checked second, in case the line above has just undone interrupt's deadline.
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.socket.Read(p)
}

func (c *connection) read() error {
	for {
		f, err := c.frames.next(frameAMQP)
		if err != nil {
			return err
		}
		c.mu.Lock()
		err = c.handle(&f)
		for c.backlogBytes() > maxBacklogBytes && c.ctx.Err() == nil {
			c.written.Wait()
		}
		c.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

func (c *connection) handle(f *frame) error {
	switch f.performative {
	case codec.Close:
		return errClosed
	case codec.Begin:
		return c.begin(f)
	}
	s := c.sessions[f.channel]
	if s == nil {
		return failf(illegalState, "no session has begun on channel %d", f.channel)
	}
	switch f.performative {
	case codec.Attach:
		return s.attach(f)
	case codec.Flow:
		return s.flow(f)
	case codec.Transfer:
		return s.transfer(f)
	case codec.Disposition:
		return s.disposition(f)
	case codec.Detach:
		return s.detach(f)
	case codec.End:
		delete(c.sessions, f.channel)
		c.send(f.channel, c.composeWith(codec.End, s.closeLinks()))
		return nil
	}
	return failf(decodeError, "a frame holds no performative that is valid on an open connection")
}

// unlocked runs something slow without holding up the writer. Only the reader may call it.
func (c *connection) unlocked(slow func()) {
	c.mu.Unlock()
	defer c.mu.Lock()
	slow()
}

// finish closes every link, tells the client why the connection ends, and returns that.
func (c *connection) finish(cause error) error {
	c.mu.Lock()
	if errors.Is(c.writeErr, os.ErrDeadlineExceeded) {
		cause = failf(resourceLimit, "the client has not read what it was sent for %v", c.limits.idle)
	}
	cause = c.explain(cause)
	for _, s := range c.sessions {
		s.stopDeliveries()
	}
	for _, s := range c.sessions {
		if err := s.closeLinks(); err != nil {
			cause = err
		}
	}
	told, _ := errors.AsType[*failure](cause)
	c.send(0, c.composeWith(codec.Close, told))
	c.finished = true
	c.mu.Unlock()

	defer time.AfterFunc(closeGrace, func() { _ = c.socket.Close() }).Stop()
	c.workers.Wait()
	return cause
}

// explain says what a failed read means.
func (c *connection) explain(err error) error {
	switch timedOut := errors.Is(err, os.ErrDeadlineExceeded); {
	case c.ctx.Err() != nil:
		stopping := failf(connectionForced, "queue manager %s is stopping (%d)", c.manager.Name(), int(reason.NotAvailable))
		stopping.reason = reason.NotAvailable
		return stopping
	case timedOut && c.opened:
		return failf(resourceLimit, "the client has sent nothing for %v, the idle timeout", c.limits.idle)
	case timedOut:
		return failf(resourceLimit, "the client did not open the connection within %v", c.limits.handshake)
	}
	return err
}

func (c *connection) logEnd(cause error) {
	level := slog.LevelWarn
	switch {
	case errors.Is(cause, errClosed), c.ctx.Err() != nil:
		level = slog.LevelDebug
	case errors.Is(cause, io.EOF), errors.Is(cause, syscall.ECONNRESET):
		level, cause = slog.LevelInfo, errors.New("the client went away without closing it")
	}
	c.log.Log(c.ctx, level, "AMQP connection ended", "why", cause.Error())
}
