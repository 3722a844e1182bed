package event

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

var depthReasons = map[queue.DepthEvent]struct {
	Reason
	words string
}{
	queue.DepthHigh: {depthHigh, "has reached its QDEPTHHI"},
	queue.DepthLow:  {depthLow, "is down to its QDEPTHLO"},
	queue.Full:      {queueFull, "is full"},
}

// DepthReached raises a depth event.
func (e *Events) DepthReached(name string, what queue.DepthEvent, s queue.Statistics) {
	r, elapsed := depthReasons[what], time.Since(s.Since)
	e.raise(event{
		Summary: Summary{Reason: r.Reason, Object: name, Sentence: name + " " + r.words + "."},
		data: func() fields {
			return fields{}.text("queueMgrName", e.config.Name).text("baseObjectName", name).number("timeSinceReset", int64(elapsed/time.Second)).
				number("highQueueDepth", int64(s.HighDepth)).number("msgEnqCount", int64(s.In)).number("msgDeqCount", int64(s.Out))
		},
	})
}

// parkedCheck is the least time between two looks at the lanes.
const parkedCheck = 500 * time.Millisecond

// WatchParked raises an event for each lane whose messages come to have been parked for PARKINT, until the
// context ends. It rests a hundred times as long as it looked. The caller does not hold the lock.
func (e *Events) WatchParked(ctx context.Context) {
	var reported map[*transmit.Lane]bool
	for rest := parkedCheck; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		e.config.Lock.Lock()
		began := time.Now()
		reported = e.findParked(reported)
		e.config.Lock.Unlock()
		rest = max(parkedCheck, 100*time.Since(began))
	}
}

// findParked returns the lanes that have had their event, and still have a message that is overdue. It releases the lock now and then.
func (e *Events) findParked(reported map[*transmit.Lane]bool) map[*transmit.Lane]bool {
	limit := e.switches().ParkedAfter
	if limit == 0 || e.config.Lanes.Messages() == 0 {
		return nil
	}
	overdue := map[*transmit.Lane]bool{}
	for l := range e.config.Lanes.AllInSteps() {
		if l.Len() == 0 || time.Since(l.Oldest()) < limit {
			continue
		}
		if reported[l] {
			overdue[l] = true
		} else if s := e.config.View.Transmission(l); s.Parked() {
			overdue[l] = true
			e.parked(s)
			e.putAll()
			e.config.Store.CommitLazily()
		}
	}
	return overdue
}

func (e *Events) parked(s explain.TransmitStatus) {
	to, age := strings.TrimSuffix(s.Queue+"@"+s.Manager, "@"), time.Since(s.Oldest).Truncate(time.Second)
	e.raise(event{
		Summary: Summary{Reason: messagesParked, Object: s.Queue, Sentence: fmt.Sprintf("Messages for %s have been parked for %v. %s", to, age, s.Explanation)},
		data: func() fields {
			return fields{}.text("queueMgrName", e.config.Name).text("baseObjectName", s.TransmitQueue).text("queueName", s.Queue).
				text("remoteQueueMgrName", s.Manager).text("channelName", s.Channel).number("messageCount", int64(s.Total())).
				number("oldestMsgAge", int64(age/time.Second)).text("reasonQualifier", string(s.Why)).
				text("explanation", s.Explanation).text("advice", s.Advice).text("cause", s.Problem)
		},
	})
}
