package amqp

import (
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

func TestWhatBecomesOfUnsettledMessagesWhenAClientLeaves(t *testing.T) {
	crashed := failf(internalError, "the application failed").encode(maxFrameBytes)
	modified := performative(codec.Modified).Bool(true).Done()
	for name, c := range map[string]struct {
		defaultOutcome, clientError codec.Value
		left, dead                  int
	}{
		"no default":                 {left: 1},
		"default modified":           {defaultOutcome: modified, left: 1},
		"default accepted":           {defaultOutcome: stateAccepted},
		"default rejected":           {defaultOutcome: performative(codec.Rejected).Done(), dead: 1},
		"error":                      {clientError: crashed, dead: 1},
		"error and default modified": {defaultOutcome: modified, clientError: crashed, dead: 1},
		"error and default released": {defaultOutcome: performative(codec.Released).Done(), clientError: crashed, left: 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			r.define("DEAD", nil)
			r.define("Q", attrs{"BOTHRESH": "1", "BOQNAME": "DEAD"})
			for _, kind := range []codec.Descriptor{codec.Detach, codec.End, codec.Close} {
				r.put("Q", "x")
				left, dead := r.status("Q").Depth-1+c.left, r.status("DEAD").Depth+c.dead
				w := r.wire(maxFrameBytes)
				w.consumer(100, c.defaultOutcome)
				w.send(withLink(sessionFlow(0, 100), linkFlow{credit: 1}))
				w.want(codec.Transfer)
				farewell := performative(kind)
				if kind == codec.Detach {
					farewell = farewell.Uint(0).Bool(true)
				}
				w.send(farewell.Value(c.clientError))
				w.want(kind)
				r.wantDepth("Q", left)
				r.wantDepth("DEAD", dead)
			}
		})
	}
}

func TestAPutOnALinkThatHasBeenClosedSpoilsItsTransaction(t *testing.T) {
	r := start(t)
	w := r.wire(maxFrameBytes)
	w.producer(0)
	w.coordinate()
	transaction := w.declare(0)
	const settled = true
	w.send(performative(codec.Transfer).Uint(0).Uint(1).Binary([]byte("tag")).Uint(0).Bool(settled), []byte("malformed"))
	w.wantDetach(decodeError, "malformed")
	w.send(putWithin(2, transaction, settled), dataSection("on its way"))
	w.control(3, commit(transaction))
	w.wantFailure(w.wantOutcome(3, codec.Rejected), rolledBack, "had been closed")
}
