package amqp

import (
	"crypto/tls"
	"fmt"
	"io"
	"math"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

const (
	headerAMQP = "AMQP\x00\x01\x00\x00"
	headerSASL = "AMQP\x03\x01\x00\x00"

	soleConnection = "sole-connection-for-container"

	// aroundServerList is room for the rest of our open.
	aroundServerList = 300

	minHeartbeat = 10 * time.Millisecond
)

// negotiate exchanges protocol headers, with SASL between them if the client asks for it.
func (c *connection) negotiate() error {
	if secure, ok := c.socket.(*tls.Conn); ok {
		if err := secure.HandshakeContext(c.ctx); err != nil {
			return fmt.Errorf("the channel needs TLS, and the handshake failed: %w", err)
		}
		c.login.Certificates = secure.ConnectionState().PeerCertificates
	}
	header, err := c.frames.take(len(headerAMQP))
	if err != nil {
		return err
	}
	if string(header) == headerSASL {
		if err := c.authenticate(); err != nil {
			return err
		}
		if header, err = c.frames.take(len(headerAMQP)); err != nil {
			return err
		}
	}
	// A client that speaks anything else is told what is spoken here.
	_, err = io.WriteString(c.socket, headerAMQP)
	if string(header) != headerAMQP {
		return fmt.Errorf("the client began with %q, which is not AMQP 1.0", header)
	}
	return err
}

// open exchanges open frames. Ours is sent whatever the client's was, because
// a close, with the reason for it, may only follow an open.
func (c *connection) open(surplus *failure) error {
	alone, err := c.readOpen()
	switch {
	case err != nil:
	case surplus != nil:
		err = surplus
	case c.client == nil: // it skipped SASL, which leaves its certificate or the channel's MCAUSER
		err = c.logIn()
	}
	if err == nil {
		err = c.checkMove()
	}
	if err == nil {
		c.client.SetApplication(c.container)
		c.client.SetClientID(c.container)
		c.leave, err = c.server.containers.claim(c.container, alone)
	}
	properties := codec.Map(nil).Symbol("product").String("Siding")
	if err != nil {
		properties = properties.Symbol("amqp:connection-establishment-failed").Bool(true)
	} else if others := c.otherInstances(); others != nil && len(others)+aroundServerList <= c.frameBytes {
		properties = properties.Symbol(failoverServerList).Value(others)
	}
	// Announce half the real timeout, as the specification advises.
	idleMillis := uint32(c.limits.idle.Milliseconds() / 2)
	c.send(0, c.compose(codec.Open).String(c.manager.Name()).Null().Uint(maxFrameBytes).Ushort(maxSessions-1).Uint(idleMillis).
		Null().Null().Symbols(soleConnection, "ANONYMOUS-RELAY", "DELAYED_DELIVERY", "SHARED-SUBS").Null().Value(properties.Done()))
	return err
}

// readOpen reports whether the client wants to be alone in using its container id.
func (c *connection) readOpen() (alone bool, err error) {
	f, err := c.frames.next(frameAMQP)
	if err != nil {
		return false, err
	}
	if f.performative != codec.Open {
		return false, failf(illegalState, "the first frame must be an open")
	}
	c.container = f.fields.Text()
	f.fields.Skip(1) // hostname
	frameBytes := f.fields.Uint(math.MaxUint32)
	f.fields.Skip(1) // channel-max: replies use the client's own channel numbers
	idle := time.Duration(f.fields.Uint(0)) * time.Millisecond
	f.fields.Skip(3) // locales, offered-capabilities
	alone = f.fields.Next().HasSymbol(soleConnection)
	product, _ := f.fields.Map().Lookup("product").Text()
	c.qpidJMS = string(product) == "QpidJMS"
	if err := malformed("open", &f.fields); err != nil {
		return false, err
	}
	if frameBytes < minFrameBytes {
		return false, failf(invalidField, "max-frame-size is %d, and must be at least %d", frameBytes, minFrameBytes)
	}
	c.frameBytes = int(min(frameBytes, maxFrameBytes))
	if idle > 0 {
		c.heartbeat = max(idle/2, minHeartbeat)
	}
	return alone, nil
}

// containers has the container ids in use. A JMS client id is one, and must be unique.
type containers struct {
	mu    sync.Mutex
	inUse map[string]container
}

type container struct {
	connections int
	alone       bool
}

func (cs *containers) claim(id string, alone bool) (leave func(), err error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	current, used := cs.inUse[id]
	if used && (alone || current.alone) {
		taken := failf(invalidField, "container id %.80q is in use, and one of the two connections asks to be alone with it; choose another client id", id)
		taken.field = "container-id"
		return nil, taken
	}
	if cs.inUse == nil {
		cs.inUse = make(map[string]container)
	}
	cs.inUse[id] = container{current.connections + 1, alone}
	return func() {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		if left := cs.inUse[id].connections - 1; left > 0 {
			cs.inUse[id] = container{connections: left}
		} else {
			delete(cs.inUse, id)
		}
	}, nil
}
