package amqp

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// closeBehindDelivery asks to close while more is on its way than the socket holds.
func closeBehindDelivery(r *rig) *wire {
	w := r.wire(maxFrameBytes)
	w.consumer(math.MaxInt32, nil)
	w.send(withLink(sessionFlow(0, math.MaxInt32), linkFlow{credit: 1}))
	r.put("Q", strings.Repeat("x", 3<<20))
	w.want(codec.Transfer)
	w.send(performative(codec.Close))
	r.await("the consumer go", func() bool { return r.status("Q").Consumers == 0 })
	return w
}

func TestSlowReaderHasItsCloseAnswered(t *testing.T) {
	w := closeBehindDelivery(start(t))
	time.Sleep(closeGrace * 3 / 2)
	f := w.next()
	for f.performative == codec.Transfer {
		f = w.next()
	}
	if f.performative != codec.Close || !f.fields.Next().IsNull() {
		t.Errorf("got performative %#x, want a close with no error", f.performative)
	}
}

func TestUnreadCloseDoesNotHoldUpAStop(t *testing.T) {
	r := start(t, func(l *limits) { l.idle = time.Hour })
	closeBehindDelivery(r)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		r.stop()
	}()
	select {
	case <-stopped:
	case <-time.After(timeout):
		t.Fatal("the server waits for the client")
	}
}
