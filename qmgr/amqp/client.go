package amqp

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

const (
	clientReadBytes = 256 << 10
	// clientTick is how often a client that hears nothing sends a heartbeat.
	clientTick = time.Second
	// clientPatience is how long it waits for an answer that is due.
	clientPatience = 30 * time.Second
)

// Door is a way in to a queue manager, for a Load.
type Door struct {
	Dial func(context.Context) (net.Conn, error)
	// With no User, the login is by client certificate if the channel asks for one, and otherwise anonymous.
	User, Password string
}

// client is the least that a Load needs of AMQP: one connection, one session and
// one link, on one goroutine. It writes only when it would otherwise wait to
// read, so whatever a batch of frames gives rise to leaves in one system call.
type client struct {
	ctx     context.Context // when it ends, the client closes the connection
	socket  net.Conn
	frames  frameReader
	out     outbox
	scratch []byte
	// beforeWait lets the link add its last frames to a write.
	beforeWait func()
	// waiting reports whether the server owes an answer.
	waiting func() bool

	frameBytes                     int
	nextIncomingID, nextOutgoingID uint32
	serverWindow                   uint32
	opened, closing                bool
}

// converse connects, runs a link until it fails or ctx ends, and closes the connection.
func (c *client) converse(ctx context.Context, door Door, link func() error) (err error) {
	if c.socket, err = door.Dial(ctx); err != nil {
		return err
	}
	defer func() { _ = c.socket.Close() }()
	defer context.AfterFunc(ctx, func() { _ = c.socket.SetReadDeadline(time.Now()) })()
	c.ctx, c.frames.in = ctx, bufio.NewReaderSize(c, clientReadBytes)
	if err = c.open(door); err == nil {
		err = link()
	}
	if errors.Is(err, errClosed) {
		return nil
	}
	if c.opened {
		// The answer says that the acknowledgements so far are on disk.
		c.close()
		for f, failed := c.frames.next(frameAMQP); failed == nil && f.performative != codec.Close; {
			f, failed = c.frames.next(frameAMQP)
		}
	}
	return err
}

func (c *client) open(door Door) error {
	if err := c.exchangeHeaders(headerSASL); err != nil {
		return err
	}
	f, err := c.frames.next(frameSASL)
	if err != nil {
		return err
	}
	login := codec.Composite(nil, codec.SASLInit)
	switch {
	case door.User != "":
		login = login.Symbol(saslPlain).Binary([]byte("\x00" + door.User + "\x00" + door.Password))
	case f.fields.Next().HasSymbol(saslExternal):
		login = login.Symbol(saslExternal).Binary(nil)
	default:
		login = login.Symbol(saslAnonymous)
	}
	c.out.add(frameSASL, 0, login.Done())
	if f, err = c.frames.next(frameSASL); err != nil {
		return err
	}
	if f.performative != codec.SASLOutcome || f.fields.Uint(saslRefused) != saslOK {
		return errors.New("the login was refused: not authorized (2035); give a user and password, or a certificate, that the channel admits")
	}
	if err := c.exchangeHeaders(headerAMQP); err != nil {
		return err
	}
	c.send(c.compose(codec.Open).String("siding-perf-" + rand.Text()).Null().Uint(maxFrameBytes))
	c.send(c.compose(codec.Begin).Null().Uint(0).Uint(math.MaxInt32).Uint(math.MaxInt32))
	if f, err = c.next(); err != nil {
		return err
	}
	f.fields.Skip(2) // container-id, hostname
	c.frameBytes, c.opened = int(max(minFrameBytes, min(f.fields.Uint(math.MaxUint32), maxFrameBytes))), true
	if f, err = c.next(); err != nil {
		return err
	}
	f.fields.Skip(1) // remote-channel
	c.nextIncomingID, c.serverWindow = f.fields.RequiredUint(), f.fields.RequiredUint()
	return malformed("begin", &f.fields)
}

func (c *client) exchangeHeaders(ours string) error {
	c.out.buf, c.out.size = append(c.out.buf, ours...), c.out.size+len(ours)
	theirs, err := c.frames.take(len(ours))
	if err == nil && string(theirs) != ours {
		err = fmt.Errorf("the server answered %q, which is not AMQP 1.0 with SASL", theirs)
	}
	return err
}

func (c *client) compose(performative codec.Descriptor) codec.Builder {
	return codec.Composite(c.scratch[:0], performative)
}

func (c *client) send(performative codec.Builder, payload ...[]byte) {
	if c.scratch = performative.Done(); !c.closing {
		c.out.add(frameAMQP, 0, c.scratch, payload...)
	}
}

func (c *client) close() {
	if !c.closing {
		c.beforeWait()
		c.send(c.compose(codec.Close))
		c.closing = true
	}
}

// Read sends what has gathered, and then waits for the server.
func (c *client) Read(p []byte) (int, error) {
	for quiet := time.Duration(0); ; quiet += clientTick {
		_ = c.socket.SetReadDeadline(time.Now().Add(clientTick))
		switch {
		case quiet >= clientPatience && (!c.opened || c.closing || c.waiting()):
			return 0, fmt.Errorf("the queue manager has not answered for %v", clientPatience)
		case c.ctx.Err() != nil && !c.opened:
			return 0, errClosed
		case c.ctx.Err() != nil:
			c.close()
		case c.opened:
			c.beforeWait()
		}
		if quiet > 0 && c.opened && !c.closing {
			c.out.add(frameAMQP, 0, nil)
		}
		if c.out.size > 0 {
			_ = c.socket.SetWriteDeadline(time.Now().Add(clientPatience))
			// If the server has hung up, what it said first explains more than this error would.
			if err := c.out.flush(c.socket); errors.Is(err, os.ErrDeadlineExceeded) {
				return 0, fmt.Errorf("the queue manager has not read for %v", clientPatience)
			}
		}
		n, err := c.socket.Read(p)
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
		case errors.Is(err, io.EOF):
			return n, errors.New("the connection broke (2009); the queue manager's log has the cause")
		default:
			return n, err
		}
	}
}

// next returns the next frame. The end of the link, session or connection is an error: errClosed if it was asked for.
func (c *client) next() (frame, error) {
	f, err := c.frames.next(frameAMQP)
	switch f.performative {
	case codec.Transfer:
		c.nextIncomingID++
	case codec.Detach:
		f.fields.Skip(2) // handle, closed
		return f, readFailure(f.fields.Next())
	case codec.End, codec.Close:
		why := f.fields.Next()
		if c.opened = false; why.IsNull() && c.closing {
			return f, errClosed
		}
		return f, readFailure(why)
	}
	return f, err
}

// readFailure reads an AMQP error.
func readFailure(v codec.Value) error {
	_, list, ok := v.Described()
	if !ok {
		return errors.New("the queue manager ended the link and gave no reason")
	}
	fields := list.Fields()
	f := &failure{condition: condition(fields.Text()), description: fields.Text()}
	code, _ := fields.Map().Lookup(ReasonInfo).Int()
	f.reason = qmgr.Reason(code)
	return f
}
