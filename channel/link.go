package channel

import (
	"bufio"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
)

const (
	// freshFor is how recently a peer must have been heard for messages to be put in doubt.
	freshFor = 100 * time.Millisecond
	// pingBytes makes a ping large enough to draw a stateless reset from a restarted peer.
	pingBytes = 100
)

// Session is a host's side of one connection.
type Session interface {
	// Control is given each payload that the peer's host sent. An error ends the connection.
	Control(payload []byte) error
	// Held says why the receiver takes no messages, or, with "", that it does again.
	Held(why string)
	// Closed is the last call.
	Closed(cause error)
}

// Link is a connection between two queue managers that have exchanged hellos.
type Link struct {
	// Peer is the other end, as its certificate confirms.
	Peer Identity
	// Group is nil unless the other end is replicated, or once was.
	Group *Group
	// Release is the version of its program, if it says.
	Release string

	// version is the one that the hellos settled on.
	version int
	network *Network
	conn    *quic.Conn
	control *quic.Stream
	// ctx ends with the link, and its cause says why.
	ctx       context.Context
	end       context.CancelCauseFunc
	opened    time.Time
	lastHeard atomic.Int64 // when bytes last came from the peer, as the time since opened
	heartbeat atomic.Int64 // HBINT
	// spoke means that a frame has gone to the control stream since watchLiveness last looked.
	spoke atomic.Bool
	// unread counts the streams whose bytes wait for this end's memory or disk. They may keep all others from arriving.
	unread atomic.Int32
	// laneLimit is the receiver's, or zero until it has said.
	laneLimit atomic.Uint32
	// shownSince has the certificates that the peer last sent on the control stream, if any. They have not been verified.
	shownSince atomic.Pointer[[]*x509.Certificate]

	mu          sync.Mutex
	outgoing    []byte        // frames that wait to be written to the control stream
	lastPing    uint64        // the last number sent
	pingWaits   bool          // that ping is still in outgoing
	lastPong    uint64        // the last number answered
	pongArrived chan struct{} // closed and replaced at each pong
	wake        chan struct{} // signalled when outgoing has grown
}

func (n *Network) newLink(parent context.Context, conn *quic.Conn, control *quic.Stream, peer Identity) *Link {
	l := &Link{
		Peer: peer, network: n, conn: conn, control: control, opened: time.Now(),
		pongArrived: make(chan struct{}), wake: make(chan struct{}, 1),
	}
	l.ctx, l.end = context.WithCancelCause(parent)
	// Otherwise a ping would wait for a packet from each busy lane, which on a slow link takes longer than the timeout.
	control.SetPriority(0, true)
	return l
}

// Address returns the peer's network address.
func (l *Link) Address() string { return l.conn.RemoteAddr().String() }

// SetHeartbeat gives the channel's HBINT, which can shorten the network's timeout. Zero does not.
func (l *Link) SetHeartbeat(d time.Duration) { l.heartbeat.Store(int64(d)) }

// Send queues a payload for the peer's Session.
func (l *Link) Send(payload []byte) { l.sendFrame(frameControl, payload) }

// Hold tells the sender why no messages are taken, or, with "", that they are again.
func (l *Link) Hold(why string) { l.sendFrame(frameHold, []byte(why)) }

// Close ends the connection and tells the peer why.
func (l *Link) Close(cause error) { l.end(cause) }

// Fresh reports whether the peer was heard in the last 100 ms, or two round trips if that is longer.
func (l *Link) Fresh() bool {
	silence := l.silence()
	return silence < freshFor || silence < 2*l.conn.ConnectionStats().SmoothedRTT
}

// Ping returns once the peer has answered a ping sent after the call, or the link has failed.
func (l *Link) Ping(ctx context.Context) error {
	number := l.ping()
	for {
		l.mu.Lock()
		done, pongArrived := l.lastPong >= number, l.pongArrived
		l.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-pongArrived:
		case <-l.ctx.Done():
			return context.Cause(l.ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ping returns the number of a ping that has yet to leave. Lanes that probe at once share one.
func (l *Link) ping() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pingWaits {
		return l.lastPing
	}
	l.lastPing++
	l.pingWaits = true
	payload := make([]byte, pingBytes)
	byteOrder.PutUint64(payload, l.lastPing)
	l.queueFrame(framePing, payload)
	return l.lastPing
}

// sendFrame hands a frame to writeControl, and never waits.
func (l *Link) sendFrame(kind frameKind, payload []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queueFrame(kind, payload)
}

// queueFrame is sendFrame for a caller that holds l.mu.
func (l *Link) queueFrame(kind frameKind, payload []byte) {
	if len(l.outgoing) > 4*maxControlFrame {
		l.end(errors.New("the peer does not read its control stream"))
	} else {
		l.outgoing = appendFrame(l.outgoing, kind, payload)
	}
	l.spoke.Store(true)
	signal(l.wake)
}

// signal wakes whoever waits on a channel with a buffer of one, and never waits itself.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (l *Link) silence() time.Duration {
	return time.Since(l.opened) - time.Duration(l.lastHeard.Load())
}

// livenessReader counts any bytes from the peer as a sign of life.
type livenessReader struct {
	link   *Link
	stream io.Reader
}

func (h livenessReader) Read(p []byte) (int, error) {
	n, err := h.stream.Read(p)
	if n > 0 {
		h.link.lastHeard.Store(int64(time.Since(h.link.opened)))
	}
	return n, err
}

// run serves the control stream until the link ends, then tells the session and returns why.
func (l *Link) run(session Session) error {
	var workers sync.WaitGroup
	workers.Go(func() { l.end(plainError(l.readControl(session))) })
	workers.Go(func() { l.end(plainError(l.writeControl())) })
	l.end(l.watchLiveness())
	cause := context.Cause(l.ctx)
	hangUp(l.conn, cause)
	workers.Wait()
	session.Closed(cause)
	return cause
}

func (l *Link) readControl(session Session) error {
	r := bufio.NewReader(livenessReader{l, l.control})
	for {
		kind, payload, err := readFrame(r, maxControlFrame)
		if err != nil {
			return err
		}
		switch {
		case kind == frameControl:
			if err := session.Control(payload); err != nil {
				return err
			}
		case kind == frameCertificates:
			if err := l.readCertificates(payload); err != nil {
				return err
			}
		case kind == frameHold:
			session.Held(string(payload))
		case kind == framePing && len(payload) >= 8:
			l.sendFrame(framePong, payload[:8])
		case kind == framePong && len(payload) >= 8:
			l.mu.Lock()
			l.lastPong = max(l.lastPong, byteOrder.Uint64(payload))
			close(l.pongArrived)
			l.pongArrived = make(chan struct{})
			l.mu.Unlock()
		default:
			if !l.readLaneNews(kind, payload, session) {
				return protocolError(fmt.Sprintf("frame %d on the control stream", kind))
			}
		}
	}
}

func (l *Link) writeControl() error {
	own := l.network.trust.inUse.Load()
	l.showCertificates(own)
	for {
		select {
		case <-l.ctx.Done():
			return nil
		case <-own.replaced:
			own = l.network.trust.inUse.Load()
			l.showCertificates(own)
			continue
		case <-l.wake:
		}
		l.mu.Lock()
		frames := l.outgoing
		l.outgoing, l.pingWaits = nil, false
		l.mu.Unlock()
		if _, err := l.control.Write(frames); err != nil {
			return err
		}
	}
}

// watchLiveness pings a quiet peer and gives up on a silent one. Each end watches for
// itself, so the two need not agree on a timeout. An end that has had nothing to say pings too: it may be
// receiving slowly, with no batch complete enough to confirm, and the peer's pings held up behind them.
func (l *Link) watchLiveness() error {
	for {
		limit := l.network.silenceLimit(time.Duration(l.heartbeat.Load()))
		interval, silence := min(limit/5, time.Second), l.silence()
		if silence >= limit && l.unread.Load() == 0 {
			return fmt.Errorf("nothing heard from %s for %v", l.Peer.Name, limit)
		}
		if spoke := l.spoke.Swap(false); !spoke || silence >= interval/2 {
			l.ping()
		}
		if silence < limit {
			interval = min(interval, limit-silence)
		}
		select {
		case <-l.ctx.Done():
			return nil
		case <-time.After(interval):
		}
	}
}

// hangUp closes a connection at once, and tells the peer why.
func hangUp(conn *quic.Conn, cause error) {
	// Closing can only fail if the connection is closed already.
	_ = conn.CloseWithError(0, fmt.Sprintf("%.500s", cause))
}

// plainError puts a transport error in an operator's words.
func plainError(err error) error {
	if closed, ok := errors.AsType[*quic.ApplicationError](err); ok && closed.Remote {
		return fmt.Errorf("closed by the other end: %s", closed.ErrorMessage)
	}
	if _, ok := errors.AsType[*quic.StatelessResetError](err); ok {
		return errors.New("the other end has restarted")
	}
	if errors.Is(err, errTunnelEnded) {
		return errTunnelEnded
	}
	if refusal, ok := errors.AsType[*distrust](err); ok {
		return refusal
	}
	return err
}
