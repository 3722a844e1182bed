package amqp

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

func TestDrainUsesUpCredit(t *testing.T) {
	r := start(t)
	w := r.wire(maxFrameBytes)
	w.consumer(100, nil)
	w.send(withLink(sessionFlow(0, 100), linkFlow{credit: 5, drain: true}))
	if got, want := w.wantFlow(), (linkFlow{deliveryCount: 5, drain: true}); got != want {
		t.Fatalf("on an empty queue: %+v", got)
	}

	r.put("Q", "a", "b")
	w.send(withLink(sessionFlow(0, 100), linkFlow{deliveryCount: 5, credit: 3, drain: true}))
	w.want(codec.Transfer)
	w.want(codec.Transfer)
	if got, want := w.wantFlow(), (linkFlow{deliveryCount: 8, drain: true}); got != want {
		t.Fatalf("after two messages: %+v", got)
	}
}

func TestSessionWindowHoldsFramesBack(t *testing.T) {
	r := start(t)
	r.put("Q", strings.Repeat("x", 3*minFrameBytes))
	w := r.wire(minFrameBytes)
	w.consumer(1, nil)
	w.send(withLink(sessionFlow(0, 1), linkFlow{credit: 1}))
	for seen := uint32(1); seen <= 3; seen++ {
		if size := len(w.want(codec.Transfer).payload); size > minFrameBytes-frameHeaderBytes {
			t.Fatalf("a frame carried %d bytes", size)
		}
		// An echo is answered ahead of the rest of the message only if the window is shut.
		w.send(withLink(sessionFlow(seen, 0), linkFlow{credit: 1, echo: true}))
		if got := w.wantFlow(); got != (linkFlow{deliveryCount: 1}) {
			t.Fatalf("echo: %+v", got)
		}
		if seen < 3 {
			w.send(sessionFlow(seen, 1))
		}
	}
	w.send(performative(codec.Detach).Uint(0).Bool(true))
	w.want(codec.Detach)
	r.receive(r.receiver("Q", nil), strings.Repeat("x", 3*minFrameBytes), 0) // a part is no attempt
}

func TestCreditGoesOnWhenCountsWrap(t *testing.T) {
	const initial, messages = math.MaxUint32 - 5, 3 * producerCredit
	r := start(t)
	w := r.wire(maxFrameBytes)
	granted := w.producer(initial)
	count, accepted := uint32(initial), 0
	for sent := 0; accepted < messages; {
		if sent < messages && remaining(granted.credit, granted.deliveryCount, count) > 0 {
			w.send(transferOf(count, false), dataSection("x"))
			count++
			sent++
		} else if f := w.next(); f.performative == codec.Flow {
			granted = linkFlowOf(f)
		} else {
			f.fields.Skip(1)
			first, last := f.fields.Uint(0), f.fields.Uint(0)
			if f.performative != codec.Disposition || last < first {
				t.Fatalf("performative %#x for %d-%d", f.performative, first, last)
			}
			accepted += int(last-first) + 1
		}
	}
	r.wantDepth("Q", messages)
}

func TestAbortedAndMalformedMessagesLeaveNothing(t *testing.T) {
	r := start(t)
	w := r.wire(maxFrameBytes)
	w.producer(0)
	w.send(transferOf(0, true), dataSection("aborted")[:9])
	w.send(transferOf(0, false).Null().Null().Null().Bool(true))

	w.send(transferOf(1, false), []byte("not sections"))
	w.wantFailure(w.wantOutcome(1, codec.Rejected), decodeError, "malformed")

	// An application property of type char and a decimal body, which few clients can even decode.
	whole := []byte("\x00\x53\x74\xc1\x09\x02\xa1\x01c\x73\x00\x01\xf6\x00" + "\x00\x53\x77\x74\x01\x02\x03\x04")
	for i := range whole {
		w.send(transferOf(2, i < len(whole)-1), whole[i:i+1])
	}
	w.wantOutcome(2, codec.Accepted)
	r.wantDepth("Q", 1)

	w = r.wire(maxFrameBytes)
	w.consumer(100, nil)
	w.send(withLink(sessionFlow(0, 100), linkFlow{credit: 1}))
	_, afterHeader, _ := codec.Split(w.want(codec.Transfer).payload)
	if _, bare, _ := codec.Split(afterHeader); !bytes.Equal(bare, whole) {
		t.Errorf("sent %x, got %x", whole, bare)
	}
}

func TestOversizedTransfersCloseTheirLink(t *testing.T) {
	r := start(t, func(l *limits) { l.messageBytes, l.partialBytes = 1000, 700 })
	for last, want := range map[bool]struct {
		size      int
		condition condition
		text      string
	}{true: {600, messageSizeExceeded, "2031"}, false: {200, resourceLimit, "700 bytes"}} {
		w := r.wire(maxFrameBytes)
		w.producer(0)
		w.send(transferOf(0, true), make([]byte, 600))
		w.send(transferOf(0, !last), make([]byte, want.size))
		w.wantDetach(want.condition, want.text)
		w.send(transferOf(1, false), dataSection("already on its way"))
		w.send(performative(codec.Detach).Uint(0).Bool(true))
		w.send(performative(codec.End))
		w.want(codec.End)
	}
	r.wantDepth("Q", 0)
}

func TestRangedDispositionAndDefaultOutcome(t *testing.T) {
	r := start(t)
	r.put("Q", "a", "b", "c")
	w := r.wire(maxFrameBytes)
	w.consumer(100, performative(codec.Released).Done())
	w.send(withLink(sessionFlow(0, 100), linkFlow{credit: math.MaxUint32}))
	for range 3 {
		w.want(codec.Transfer)
	}
	// From 3, all the way round, to 1: everything but delivery 2.
	w.send(performative(codec.Disposition).Bool(roleReceiver).Uint(3).Uint(1).Bool(true).Value(stateAccepted))
	w.send(performative(codec.Close))
	w.want(codec.Close)
	r.wantDepth("Q", 1)
	r.receive(r.receiver("Q", nil), "c", 0)
}

func TestDetachIsAnsweredAfterItsPuts(t *testing.T) {
	r := start(t)
	w := r.wire(maxFrameBytes)
	w.producer(0)
	durable := performative(codec.Header).Bool(true).Done()
	var out writeBuffer
	out.add(frameAMQP, 0, transferOf(0, false).Done(), durable, dataSection("x"))
	out.add(frameAMQP, 0, performative(codec.Detach).Uint(0).Bool(true).Done())
	r.check(out.flush(w.socket))
	w.wantOutcome(0, codec.Accepted)
	w.want(codec.Detach)
}
