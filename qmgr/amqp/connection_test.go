package amqp

import (
	"io"
	"math"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

const emptyFrame = "\x00\x00\x00\x08\x02\x00\x00\x00"

func frameOf(channel uint16, body []byte) string {
	var out writeBuffer
	out.add(frameAMQP, channel, body)
	return string(out.buf)
}

func TestBadFramesCloseOnlyTheirConnection(t *testing.T) {
	r := start(t)
	bystander := r.sender("Q", nil)
	deep := codec.List(nil).Done()
	for range codec.MaxDepth {
		deep = codec.List(nil).Value(deep).Done()
	}
	for raw, want := range map[string]failure{
		"\xff\xff\xff\xff\x02\x00\x00\x00":                                    {condition: framingError, description: "over the limit of 131072"},
		"\x00\x00\x00\x04\x02\x00\x00\x00":                                    {condition: framingError, description: "not a frame header"},
		frameOf(0, []byte("\xb0\x7f\xff\xff\xff")):                            {condition: decodeError, description: "runs past the end"},
		frameOf(0, performative(codec.Flow).Value(deep).Done()):               {condition: decodeError, description: "64 levels"},
		frameOf(0, performative(codec.Flow).String("x").Done()):               {condition: decodeError, description: "malformed flow: field 1"},
		frameOf(0, performative(codec.Open).String("again").Done()):           {condition: decodeError, description: "no performative"},
		frameOf(0, performative(codec.Detach).Uint(7).Done()):                 {condition: unattachedHandle, description: "handle 7"},
		frameOf(0, performative(codec.Attach).String("l").Uint(0).Done()):     {condition: handleInUse},
		frameOf(0, performative(codec.Transfer).Uint(0).Done()):               {condition: invalidField, description: "delivery-id"},
		frameOf(9, performative(codec.End).Done()):                            {condition: illegalState, description: "channel 9"},
		frameOf(256, performative(codec.Begin).Null().Uint(0).Uint(1).Done()): {condition: framingError, description: "256 sessions"},
	} {
		w := r.wire(maxFrameBytes)
		w.producer(0)
		w.write(raw)
		w.wantClose(want.condition, want.description)
		r.awaitLog(string(want.condition))
	}
	r.check(bystander.Send(r.ctx, persistent("unharmed"), nil))
}

func TestOtherProtocolsAreToldWhatIsSpoken(t *testing.T) {
	r := start(t)
	for _, header := range []string{"GET / HT", "AMQP\x00\x00\x09\x01", "AMQP\x02\x01\x00\x00"} {
		w := r.rawWire()
		w.write(header)
		if got, err := io.ReadAll(w.socket); string(got) != headerAMQP || err != nil {
			t.Errorf("%q was answered with %q, %v", header, got, err)
		}
	}
}

func TestUnofferedSASLMechanismIsRefused(t *testing.T) {
	r := start(t)
	w := r.rawWire()
	out := writeBuffer{buf: []byte(headerSASL)}
	out.add(frameSASL, 0, performative(codec.SASLInit).Symbol("PLAIN").Done())
	r.check(out.flush(w.socket))
	w.wantBytes(headerSASL)
	_, err := w.frames.next(frameSASL)
	r.check(err)
	outcome, err := w.frames.next(frameSASL)
	r.check(err)
	if code := outcome.fields.Uint(saslOK); outcome.performative != codec.SASLOutcome || code != saslRefused {
		t.Errorf("got %#x with code %d", outcome.performative, code)
	}
}

func TestEmptyFramesKeepAConnectionAndSilenceEndsIt(t *testing.T) {
	const idle = time.Second
	r := start(t, func(l *limits) { l.idle, l.handshake = idle, idle })
	r.dial()
	w := r.rawWire()
	w.open(performative(codec.Open).String("test").Null().Null().Null().Uint(40))
	for began := time.Now(); time.Since(began) < idle*3/2; {
		w.wantBytes(emptyFrame)
		w.write(emptyFrame)
	}
	w.begin(1)
	w.wantClose(resourceLimit, "idle timeout")
	r.awaitLog("idle timeout")
	r.awaitLog("did not open the connection within 1s")
}

func TestClientThatNeverReadsHoldsLittle(t *testing.T) {
	r := start(t)
	body := strings.Repeat("x", 1<<20)
	w := r.wire(maxFrameBytes)
	w.consumer(math.MaxInt32, nil)
	w.send(withLink(sessionFlow(0, math.MaxInt32), linkFlow{credit: 1000}))
	r.put("Q", body, body, body, body, body, body, body, body)
	r.await("a delivery", func() bool { return r.status("Q").Unsettled > 0 })
	r.receive(r.receiver("Q", nil), body, 0)

	r.check(w.socket.Close())
	r.await("its messages come back", func() bool {
		status := r.status("Q")
		return status.Consumers == 1 && status.Unsettled == 1 && status.Depth == 8
	})
}

func TestDamagedConversationsHarmNobodyElse(t *testing.T) {
	r := start(t)
	conversation := []byte(headerAMQP)
	for _, body := range [][]byte{
		performative(codec.Open).String("test").Null().Uint(512).Done(),
		performative(codec.Begin).Null().Uint(0).Uint(10).Uint(10).Done(),
		performative(codec.Attach).String("get").Uint(1).Bool(roleReceiver).Null().Null().Value(performative(codec.Source).String("Q").Done()).Done(),
		sessionFlow(0, 10).Uint(1).Uint(0).Uint(5).Done(),
		performative(codec.Attach).String("put").Uint(0).Bool(roleSender).Null().Null().Null().Value(performative(codec.Target).String("Q").Done()).Done(),
		append(transferOf(0, true).Done(), performative(codec.Header).Bool(false).Ubyte(3).Done()...),
		append(transferOf(0, false).Done(), dataSection("x")...),
		performative(codec.Disposition).Bool(roleReceiver).Uint(0).Uint(3).Bool(true).Value(stateAccepted).Done(),
		performative(codec.Detach).Uint(1).Done(),
		performative(codec.End).Done(),
	} {
		conversation = append(conversation, frameOf(0, body)...)
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		damaged := []byte(string(conversation))
		damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		w := r.rawWire()
		w.write(string(damaged))
		_ = w.socket.(*net.UnixConn).CloseWrite()
		_, _ = io.Copy(io.Discard, w.socket) // a reset is as good an end as any
		r.check(w.socket.Close())
	}
	if status := r.status("Q"); status.Consumers != 0 || status.Producers != 0 || status.Unsettled != 0 {
		t.Errorf("left behind: %+v", status)
	}
	r.put("Q", "still serving")
}
