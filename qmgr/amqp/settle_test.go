package amqp

import (
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

func TestInReceiverSettleModeSecondAPutIsLeftForTheClientToSettle(t *testing.T) {
	r := start(t)
	r.define("TWO", attrs{"MAXDEPTH": "2"})
	w := r.wire(maxFrameBytes)
	w.begin(100)
	target := codec.Composite(nil, codec.Target).String("TWO").Done()
	w.send(performative(codec.Attach).String("s").Uint(0).Bool(roleSender).Ubyte(sendUnsettled).Ubyte(receiveSecond).Null().Value(target).Null().Null().Uint(0))
	attached := w.want(codec.Attach)
	attached.fields.Skip(4)
	if mode := attached.fields.Uint(receiveFirst); mode != receiveSecond {
		t.Fatalf("the receiver settle mode is %d", mode)
	}
	w.wantFlow()
	for id, c := range []struct {
		mode    uint8
		outcome codec.Descriptor
	}{{receiveSecond, codec.Accepted}, {receiveFirst, codec.Accepted}, {receiveSecond, codec.Rejected}} {
		const settled, more = false, false
		w.send(performative(codec.Transfer).Uint(0).Uint(uint32(id)).Binary([]byte{byte(id)}).Uint(0).Bool(settled).Bool(more).Ubyte(c.mode), dataSection("x"))
		answer := w.want(codec.Disposition)
		answer.fields.Skip(3)
		isSettled := answer.fields.Bool()
		if outcome, _, _ := answer.fields.Next().Described(); outcome != c.outcome || isSettled != (c.mode == receiveFirst) {
			t.Fatalf("put %d has the outcome %#x, and that it is settled is %t", id, outcome, isSettled)
		}
		w.send(performative(codec.Disposition).Bool(roleSender).Uint(uint32(id)).Null().Bool(true))
	}
	r.wantDepth("TWO", 2)
}
