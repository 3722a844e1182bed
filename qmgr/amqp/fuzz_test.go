package amqp

import (
	"errors"
	"math"
	"net"
	"os"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// conversation is all that a client sends, after it has opened a connection and a session.
func conversation(frames ...[]byte) []byte {
	out := writeBuffer{buf: []byte(headerAMQP)}
	out.add(frameAMQP, 0, performative(codec.Open).String("test").Null().Uint(minFrameBytes).Done())
	out.add(frameAMQP, 0, performative(codec.Begin).Null().Uint(0).Uint(100).Uint(math.MaxInt32).Done())
	for _, body := range frames {
		out.add(frameAMQP, 0, body)
	}
	return out.buf
}

// Whatever a client sends, the server answers in whole frames, and lets go of the connection once the client has.
func FuzzFrames(f *testing.F) {
	attach := func(target codec.Builder) []byte {
		return performative(codec.Attach).String("put").Uint(0).Bool(roleSender).Null().Null().Null().Value(target.Done()).Null().Null().Uint(0).Done()
	}
	body := dataSection("a body")
	f.Add(conversation(attach(performative(codec.Target).String("Q")),
		append(transferOf(0, false).Done(), body...), append(transferOf(1, true).Done(), body[:4]...), append(transferOf(1, false).Done(), body[4:]...),
		performative(codec.Detach).Uint(0).Bool(true).Done(), performative(codec.End).Done(), performative(codec.Close).Done()))
	f.Add(conversation(
		performative(codec.Attach).String("get").Uint(0).Bool(roleReceiver).Null().Null().Value(performative(codec.Source).String("Q").Done()).Done(),
		withLink(sessionFlow(0, 100), linkFlow{credit: 5, drain: true, echo: true}).Done(),
		performative(codec.Disposition).Bool(roleReceiver).Uint(0).Uint(4).Bool(true).Value(performative(codec.Accepted).Done()).Done()))
	f.Add(conversation(attach(performative(codec.Coordinator)),
		append(codec.Describe(transferOf(0, false).Done(), codec.BodyValue), performative(codec.Declare).Done()...)))
	login := writeBuffer{buf: []byte(headerSASL)}
	login.add(frameSASL, 0, performative(codec.SASLInit).Symbol("ANONYMOUS").Binary([]byte("\x00user\x00word")).Done())
	f.Add(append(login.buf, conversation()...))

	shared := start(f)
	f.Fuzz(func(t *testing.T, input []byte) {
		socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: shared.socket})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = socket.Close() }()
		w := (&rig{TB: t}).wireOn(socket)
		// The server may hang up first.
		_, _ = socket.Write(input)
		_ = socket.CloseWrite()
		for kind := frameAMQP; err == nil; {
			if next, _ := w.frames.in.Peek(frameHeaderBytes); string(next) == headerSASL || string(next) == headerAMQP {
				kind = map[string]frameType{headerSASL: frameSASL, headerAMQP: frameAMQP}[string(next)]
				_, err = w.frames.take(frameHeaderBytes)
			} else {
				_, err = w.frames.next(kind)
			}
		}
		if _, malformed := errors.AsType[*failure](err); malformed || errors.Is(err, os.ErrDeadlineExceeded) || shared.manager.Err() != nil {
			t.Fatalf("the answer ended with %v, and the queue manager says %v", err, shared.manager.Err())
		}
		shared.mu.Lock()
		defer shared.mu.Unlock()
		shared.log.Reset()
	})
}
