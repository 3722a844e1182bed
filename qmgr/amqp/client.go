package amqp

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

const clientReadBytes = 256 << 10

// ownContainers begins the container id of a Load, a Client, and the put and get commands.
const ownContainers = "siding-"

// Door is a way in to a queue manager, for a Load or a Client.
type Door struct {
	Dial func(context.Context) (net.Conn, error)
	// With no User, the login is by client certificate if the channel asks for one, and otherwise anonymous.
	User, Password string
}

// Client is as much of an AMQP client as measuring and testing a queue manager need. Applications
// should use a full library. It exists because go-amqp costs more than the queue manager that it
// would measure, has no transactions, and hides when an acknowledgement has been answered.
//
// It has one session, at most one sender and one receiver, and belongs to one goroutine. It writes
// only when it would otherwise wait to read, so a batch of frames leaves in one system call.
//
// An error that is os.ErrDeadlineExceeded means that the queue manager kept it waiting too long.
type Client struct {
	ctx     context.Context // when it ends, the client closes the connection
	timeout time.Duration
	socket  net.Conn
	unwatch func() bool // stops watching ctx
	frames  frameReader
	out     writeBuffer
	scratch []byte

	frameBytes                     int
	nextIncomingID, nextOutgoingID uint32
	serverWindow                   uint32
	opened, closing                bool

	// idle means that the server owes no answer, so that its silence is no fault.
	idle bool
	// giveUpAt, if it is set, is when a read ends with errNothingCame.
	giveUpAt time.Time
	// beforeWrite, if it is set, may add last frames to each write.
	beforeWrite func()

	links [clientLinks]clientLink
	puts  clientPuts
	gets  clientGets
}

// Connect logs in. The client waits for no answer longer than timeout, and closes the connection when ctx ends.
func (d Door) Connect(ctx context.Context, timeout time.Duration) (*Client, error) {
	return d.connect(ctx, ownContainers+"client-", timeout)
}

func (d Door) connect(ctx context.Context, containerPrefix string, timeout time.Duration) (*Client, error) {
	socket, err := d.Dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &Client{ctx: ctx, timeout: timeout, socket: socket}
	c.unwatch = context.AfterFunc(ctx, func() { _ = socket.SetReadDeadline(time.Now()) })
	c.frames.in = bufio.NewReaderSize(clientReader{c}, clientReadBytes)
	c.puts.onOutcome, c.gets.onMessage = c.puts.keepOutcome, c.gets.keepMessage
	if err = c.logIn(d); err == nil {
		err = c.open(containerPrefix + rand.Text())
	}
	if err != nil {
		_ = c.Close() // the first error says more
		return nil, err
	}
	return c, nil
}

func (c *Client) logIn(door Door) error {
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
	switch code := f.fields.Uint(saslRefused); {
	case f.performative == codec.SASLOutcome && code == saslOK:
		return nil
	case f.performative == codec.SASLOutcome && code == saslTemporary:
		return errors.New("the queue manager cannot take a login now (2059); try again")
	}
	return &qmgr.Refusal{Code: reason.NotAuthorized, Text: "the login was refused: not authorized (2035); give a user and password, or a certificate, that the channel admits"}
}

// open opens the connection and its one session.
func (c *Client) open(container string) error {
	if err := c.exchangeHeaders(headerAMQP); err != nil {
		return err
	}
	c.send(c.compose(codec.Open).String(container).Null().Uint(maxFrameBytes))
	c.send(c.compose(codec.Begin).Null().Uint(0).Uint(math.MaxInt32).Uint(math.MaxInt32))
	f, err := c.next()
	if err != nil {
		return err
	}
	f.fields.Skip(2) // container-id, hostname
	c.frameBytes = int(max(minFrameBytes, min(f.fields.Uint(math.MaxUint32), maxFrameBytes)))
	c.opened = true
	if f, err = c.next(); err != nil {
		return err
	}
	f.fields.Skip(1) // remote-channel
	c.nextIncomingID, c.serverWindow = f.fields.RequiredUint(), f.fields.RequiredUint()
	return malformed("begin", &f.fields)
}

func (c *Client) exchangeHeaders(ours string) error {
	c.out.buf, c.out.size = append(c.out.buf, ours...), c.out.size+len(ours)
	theirs, err := c.frames.take(len(ours))
	if err == nil && string(theirs) != ours {
		err = fmt.Errorf("the server answered %q, which is not AMQP 1.0 with SASL", theirs)
	}
	return err
}

// Close returns once the acknowledgements so far are on disk, and what was not settled is back on its queue.
func (c *Client) Close() error {
	defer c.Drop()
	if !c.opened {
		return nil
	}
	c.sendClose()
	for {
		f, err := c.frames.next(frameAMQP)
		if err != nil {
			return err
		}
		if f.performative != codec.Close {
			continue
		}
		c.opened = false
		if why := f.fields.Next(); !why.IsNull() {
			return readFailure(why)
		}
		return nil
	}
}

// Drop hangs up without a word, as a client that dies does.
func (c *Client) Drop() {
	c.unwatch()
	_ = c.socket.Close()
}

func (c *Client) compose(performative codec.Descriptor) codec.Builder {
	return codec.Composite(c.scratch[:0], performative)
}

// send adds a frame to the next write. Nothing may follow a close.
func (c *Client) send(performative codec.Builder, payload ...[]byte) {
	c.scratch = performative.Done()
	if !c.closing {
		c.out.add(frameAMQP, 0, c.scratch, payload...)
	}
}

func (c *Client) sendClose() {
	if c.closing {
		return
	}
	if c.beforeWrite != nil {
		c.beforeWrite()
	}
	c.send(c.compose(codec.Close))
	c.closing = true
}

// next returns the next frame. The end of a link, the session or the connection is an error: errClosed if it was asked for.
func (c *Client) next() (frame, error) {
	f, err := c.frames.next(frameAMQP)
	switch f.performative {
	case codec.Detach:
		f.fields.Skip(2) // handle, closed
		return f, readFailure(f.fields.Next())
	case codec.End, codec.Close:
		c.opened = false
		why := f.fields.Next()
		if why.IsNull() && c.closing {
			return f, errClosed
		}
		return f, readFailure(why)
	}
	return f, err
}

// readFailure reads an AMQP error.
func readFailure(v codec.Value) *failure {
	_, list, ok := v.Described()
	if !ok {
		return failf(internalError, "the queue manager ended the link and gave no reason")
	}
	fields := list.Fields()
	f := &failure{condition: condition(fields.Text()), description: fields.Text()}
	code, _ := fields.Map().Lookup(ReasonInfo).Int()
	f.reason = qmgr.Reason(code)
	return f
}
