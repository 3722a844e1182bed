package amqp

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"net"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// wire is a client that speaks frame by frame, for what go-amqp cannot be made to do.
// It has one session, and one link with handle 0.
type wire struct {
	*rig
	socket net.Conn
	frames frameReader
}

func performative(kind codec.Descriptor) codec.Builder { return codec.Composite(nil, kind) }

// dataSection is a whole message with that body.
func dataSection(body string) []byte {
	return append(binary.BigEndian.AppendUint32(append(codec.Describe(nil, codec.Data), 0xb0), uint32(len(body))), body...)
}

func (r *rig) rawWire() *wire { return r.wireOn(r.dial()) }

func (r *rig) wireOn(socket net.Conn) *wire {
	w := &wire{rig: r, socket: socket}
	r.check(w.socket.SetDeadline(time.Now().Add(timeout)))
	w.frames.in = bufio.NewReader(w.socket)
	return w
}

// wire opens a connection.
func (r *rig) wire(frameBytes uint32) *wire {
	r.Helper()
	w := r.rawWire()
	w.open(performative(codec.Open).String("test").Null().Uint(frameBytes))
	return w
}

func (w *wire) open(open codec.Builder) *frame {
	w.Helper()
	out := writeBuffer{buf: []byte(headerAMQP)}
	out.add(frameAMQP, 0, open.Done())
	w.check(out.flush(w.socket))
	w.wantBytes(headerAMQP)
	return w.want(codec.Open)
}

func (w *wire) write(raw string) {
	w.Helper()
	_, err := io.WriteString(w.socket, raw)
	w.check(err)
}

func (w *wire) wantBytes(want string) {
	w.Helper()
	if got, err := w.frames.take(len(want)); string(got) != want {
		w.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func (w *wire) send(body codec.Builder, payload ...[]byte) {
	w.Helper()
	var out writeBuffer
	out.add(frameAMQP, 0, body.Done(), payload...)
	w.check(out.flush(w.socket))
}

func (w *wire) next() *frame {
	w.Helper()
	f, err := w.frames.next(frameAMQP)
	w.check(err)
	return &f
}

// want demands that the next frame is of that kind.
func (w *wire) want(kind codec.Descriptor) *frame {
	w.Helper()
	f := w.next()
	if f.performative != kind {
		w.Fatalf("got performative %#x (%q), want %#x", f.performative, f.fields.Next(), kind)
	}
	return f
}

func (w *wire) wantFailure(v codec.Value, want condition, text string) {
	w.Helper()
	_, list, _ := v.Described()
	fields := list.Fields()
	if got, description := condition(fields.Text()), fields.Text(); got != want || !strings.Contains(description, text) {
		w.Fatalf("got %s: %s; want %s with %q", got, description, want, text)
	}
}

func (w *wire) wantClose(want condition, text string) {
	w.Helper()
	w.wantFailure(w.want(codec.Close).fields.Next(), want, text)
	if _, err := w.frames.next(frameAMQP); err == nil {
		w.Fatal("a frame followed the close")
	}
}

func (w *wire) wantDetach(want condition, text string) {
	w.Helper()
	f := w.want(codec.Detach)
	f.fields.Skip(2)
	w.wantFailure(f.fields.Next(), want, text)
}

// wantOutcome demands a disposition of one delivery, and returns its outcome's first field.
func (w *wire) wantOutcome(id uint32, want codec.Descriptor) codec.Value {
	w.Helper()
	f := w.want(codec.Disposition)
	f.fields.Skip(1)
	first, last, settled := f.fields.Uint(0), f.fields.Uint(0), f.fields.Bool()
	kind, list, _ := f.fields.Next().Described()
	if first != id || last != id || !settled || kind != want {
		w.Fatalf("got outcome %#x for %d-%d, want %#x for %d", kind, first, last, want, id)
	}
	fields := list.Fields()
	return fields.Next()
}

func (w *wire) wantFlow() linkFlow {
	w.Helper()
	return linkFlowOf(w.want(codec.Flow))
}

func linkFlowOf(f *frame) linkFlow {
	f.fields.Skip(5)
	state := linkFlow{deliveryCount: f.fields.Uint(0), credit: f.fields.Uint(0)}
	f.fields.Skip(1)
	state.drain = f.fields.Bool()
	return state
}

func (w *wire) begin(window uint32) {
	w.Helper()
	w.send(performative(codec.Begin).Null().Uint(0).Uint(window).Uint(math.MaxInt32))
	w.want(codec.Begin)
}

// producer attaches a sending link to Q, and reads its first credit.
func (w *wire) producer(deliveryCount uint32) linkFlow {
	w.Helper()
	w.begin(100)
	w.send(performative(codec.Attach).String("put").Uint(0).Bool(roleSender).Null().Null().
		Null().Value(performative(codec.Target).String("Q").Done()).Null().Null().Uint(deliveryCount))
	w.want(codec.Attach)
	return w.wantFlow()
}

// consumer attaches a receiving link to Q, with no credit.
func (w *wire) consumer(window uint32, defaultOutcome codec.Value) {
	w.Helper()
	w.begin(window)
	source := performative(codec.Source).String("Q").Null().Null().Null().Null().Null().Null().Null().Value(defaultOutcome)
	w.send(performative(codec.Attach).String("get").Uint(0).Bool(roleReceiver).Null().Null().Value(source.Done()))
	w.want(codec.Attach)
}

// transferOf is a transfer up to its "more" field.
func transferOf(id uint32, more bool) codec.Builder {
	return performative(codec.Transfer).Uint(0).Uint(id).Binary([]byte("tag")).Uint(0).Bool(false).Bool(more)
}

// sessionFlow opens the window, counting from a number of frames seen.
func sessionFlow(seen, window uint32) codec.Builder {
	return performative(codec.Flow).Uint(seen).Uint(window).Uint(0).Uint(math.MaxInt32)
}

func withLink(flow codec.Builder, state linkFlow) codec.Builder {
	return flow.Uint(0).Uint(state.deliveryCount).Uint(state.credit).Null().Bool(state.drain).Bool(state.echo)
}
