package amqp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// closeGrace is how long a client has to read the last frames of a connection that it did not ask to close.
const closeGrace = time.Second

// errClosed ends the reader when the client closes the connection properly.
var errClosed = errors.New("the client closed it")

// connection is one client. The goroutine in run reads frames and acts on them
// in order; it owns the writer and a watcher for each consumer, and waits for them.
type connection struct {
	connectionSettings
	ctx     context.Context
	cancel  context.CancelCauseFunc
	server  *Server
	manager *qmgr.QueueManager
	log     *slog.Logger

	client    *qmgr.Connection // nil until it is admitted
	container string
	qpidJMS   bool   // the client says that it is that library
	leave     func() // gives up the container id

	frames     frameReader
	opened     bool          // the handshake is over
	frameBytes int           // the largest frame to send
	heartbeat  time.Duration // how often the client must hear from us; 0 for never
	closeCause closeCause    // clientFailed until the client sends a close

	workers   sync.WaitGroup
	wake      chan struct{} // the writer has work
	confirmed confirmations

	mu           sync.Mutex // guards what follows, and every session and link
	written      sync.Cond  // signalled when the writer has emptied out
	sessions     map[uint16]*session
	links        int
	transactions map[string]*transaction // by id
	declared     uint64                  // the last transaction id
	discharges   int                     // under way
	busy         bool                    // the reader is acting on a frame, or ending the connection
	move         move
	partialBytes int
	out          *writeBuffer    // nil when there is nothing to write
	scratch      []byte          // the performative being composed
	stalled      []*consumerLink // waiting for room in out or in a session's window
	writeErr     error
	doubt        *failure // a commit has failed, which ends the connection
	abandoned    bool     // work has been left without an answer, which does too
	finished     bool     // the last frames have been queued
}

func (s *Server) newConnection(ctx context.Context, e connectionSettings) *connection {
	c := &connection{
		connectionSettings: e, server: s, manager: s.manager, log: s.log.With("connection", s.numbered.Add(1)),
		transactions: make(map[string]*transaction),
		frameBytes:   minFrameBytes,
		wake:         make(chan struct{}, 1),
		sessions:     make(map[uint16]*session),
	}
	if e.login.Channel != "" {
		c.log = c.log.With("channel", e.login.Channel, "address", e.login.Address)
	}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	c.frames.in = bufio.NewReaderSize(c, readBufferBytes)
	c.written.L = &c.mu
	c.confirmed.changed.L = &c.confirmed.mu
	return c
}

// run serves the client, or tells it that it is surplus if that is not nil.
func (c *connection) run(surplus *failure) {
	defer c.cancel(nil)
	defer func() { _ = c.socket.Close() }()
	_ = c.socket.SetDeadline(time.Now().Add(c.limits.handshake))
	defer context.AfterFunc(c.ctx, c.interrupt)()

	if err := c.negotiate(); err != nil {
		c.logOut()
		c.logEnd(c.explain(err))
		return
	}
	err := c.open(surplus)
	if c.isTurnedAwayUnanswered() {
		c.logOut()
		c.logEnd(err)
		return
	}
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
	// Check ctx after setting the deadline, which may have overwritten the one that interrupt set.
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
		c.followMove()
		c.busy = true
		if !c.abandoned && !c.ignores(&f) {
			err = c.handle(&f)
		}
		if c.abandoned {
			err = c.ctx.Err()
		}
		c.busy = err != nil
		c.leaveIfIdle()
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
		c.closeCause = causeOf(f.fields.Next())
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
		if failed := s.closeLinks(causeOf(f.fields.Next())); !c.withholds(failed) {
			c.send(f.channel, c.composeWith(codec.End, failed))
		}
		return nil
	}
	return failf(decodeError, "a frame holds no performative that is valid on an open connection")
}

// unlocked releases c.mu while it runs something slow, so that the writer can go on. Only the reader may call it.
func (c *connection) unlocked(slow func()) {
	c.mu.Unlock()
	defer c.mu.Lock()
	slow()
}

// finish closes every link, tells the client why the connection ends, and returns that.
func (c *connection) finish(cause error) error {
	c.mu.Lock()
	c.busy = true
	if errors.Is(c.writeErr, os.ErrDeadlineExceeded) {
		cause = failf(resourceLimit, "the client has not read what it was sent for %v", c.limits.idle)
	}
	if c.ctx.Err() != nil && !errors.Is(cause, errClosed) {
		c.closeCause = serverClosed
	}
	cause = c.explain(cause)
	for _, s := range c.sessions {
		s.stopDeliveries()
	}
	for _, s := range c.sessions {
		if err := s.closeLinks(c.closeCause); err != nil {
			cause = c.explain(err)
		}
	}
	if c.doubt != nil {
		cause = c.doubt
	}
	// Log out before the close is answered, so that the client can at once come back under the same container id.
	c.unlocked(c.logOut)
	told, _ := errors.AsType[*failure](cause)
	c.send(0, c.composeWith(codec.Close, told))
	c.finished = true
	c.wakeWriter()
	c.mu.Unlock()

	grace := time.AfterFunc(closeGrace, func() { _ = c.socket.Close() })
	defer grace.Stop()
	if errors.Is(cause, errClosed) {
		// The answer tells the client that its settlements are safe, and may be behind large
		// deliveries on a slow line. Only the idle timeout or a stop cuts that short.
		grace.Stop()
		defer context.AfterFunc(c.ctx, func() { grace.Reset(closeGrace) })()
	}
	c.workers.Wait()
	return cause
}

// explain says what a failed read means.
func (c *connection) explain(err error) error {
	switch timedOut := errors.Is(err, os.ErrDeadlineExceeded); {
	case c.endedByManager():
		ended := failureOf(context.Cause(c.ctx))
		if ended.condition != unauthorized {
			ended.condition = connectionForced
		}
		return ended
	case c.isEnding():
		return c.stopping()
	case timedOut && c.opened:
		return failf(resourceLimit, "the client has sent nothing for %v, the idle timeout", c.limits.idle)
	case timedOut:
		return failf(resourceLimit, "the client did not open the connection within %v", c.limits.handshake)
	}
	return err
}

// endedByManager reports whether an operator or a revocation has ended the
// connection. It is false if the queue manager is only stopping.
func (c *connection) endedByManager() bool { return reason.Of(context.Cause(c.ctx)) != 0 }

func (c *connection) logEnd(cause error) {
	level, log := slog.LevelWarn, c.log
	if c.client != nil {
		log = log.With("user", c.client.User())
	}
	switch refused, _ := errors.AsType[*failure](cause); {
	case c.doubt != nil:
	case c.client == nil && refused != nil && refused.reason == reason.NotAuthorized:
		level = slog.LevelDebug // a failed login has a line of its own, whose repeats are only counted
	case c.move.stage == dismissed:
		level, cause = slog.LevelInfo, errors.New("the drain sent it to another member")
	case c.move.stage == turnedAway:
		level = slog.LevelDebug // it may try again many times a second
	case c.endedByManager():
		level = slog.LevelInfo
	case errors.Is(cause, errClosed) && c.login.Channel != "":
		level = slog.LevelInfo
	case errors.Is(cause, errClosed), c.ctx.Err() != nil:
		level = slog.LevelDebug
	case errors.Is(cause, io.EOF), errors.Is(cause, syscall.ECONNRESET):
		level, cause = slog.LevelInfo, errors.New("the client went away without closing it")
	}
	log.Log(c.ctx, level, "AMQP connection ended", "why", cause.Error())
}
