package amqp

import (
	"bufio"
	"io"
	"net"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// Decline tells a client of the owner's socket why no queue manager serves it, and closes the socket.
func Decline(socket net.Conn, name string, why error) {
	defer func() { _ = socket.Close() }()
	_ = socket.SetDeadline(time.Now().Add(defaultLimits.handshake)) // if the client has gone, the read says so
	frames := frameReader{in: bufio.NewReader(socket)}
	if greet(socket, &frames) != nil {
		return
	}
	if _, err := frames.next(frameAMQP); err != nil { // its open
		return
	}
	refusal := failureOf(why)
	refusal.condition = connectionForced
	failed := codec.Map(nil).Symbol("amqp:connection-establishment-failed").Bool(true)
	var out writeBuffer
	out.add(frameAMQP, 0, codec.Composite(nil, codec.Open).String(name).Null().Null().Null().Null().Null().Null().Null().Null().Value(failed.Done()).Done())
	out.add(frameAMQP, 0, codec.Composite(nil, codec.Close).Value(refusal.encode(minFrameBytes)).Done())
	// Closing before the client does would fail its next write, and it would report that in place of the reason.
	for err := out.flush(socket); err == nil; {
		var next frame
		if next, err = frames.next(frameAMQP); next.performative == codec.Close {
			return
		}
	}
}

// greet exchanges protocol headers, and lets an anonymous login pass between them.
func greet(socket net.Conn, frames *frameReader) error {
	header, err := frames.take(len(headerAMQP))
	if err == nil && string(header) == headerSASL {
		out := writeBuffer{buf: []byte(headerSASL)}
		out.add(frameSASL, 0, codec.Composite(nil, codec.SASLMechanisms).Symbols(saslAnonymous).Done())
		if err := out.flush(socket); err != nil {
			return err
		}
		if _, err := frames.next(frameSASL); err != nil {
			return err
		}
		out.add(frameSASL, 0, codec.Composite(nil, codec.SASLOutcome).Ubyte(saslOK).Done())
		if err := out.flush(socket); err != nil {
			return err
		}
		_, err = frames.take(len(headerAMQP))
	}
	if err == nil {
		_, err = io.WriteString(socket, headerAMQP)
	}
	return err
}
