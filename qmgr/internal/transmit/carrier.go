package transmit

import (
	"container/list"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// Streams cost memory at both ends, so a channel has a limited number, and lanes beyond that wait in line. Only then
// does a lane lose a stream that it could use again: at once if it has nothing to send or no credit, and otherwise
// in its turn, once all that it has sent is confirmed. So no lane waits for another's full queue.
const (
	// turn is how long the line may stand still before busy lanes give way.
	turn = 250 * time.Millisecond
	// reuseWait is how long a stream that has been used more than once is kept for its next message.
	reuseWait = time.Second
	// evictionLooks is how many streams are looked at for one that can go.
	evictionLooks = 8
)

// carrier is what the lanes on one sender channel share.
type carrier struct {
	owner  *Lanes
	sender *peer.Sender
	// lanes counts those that have chosen the channel, and busyLanes those of them that need it to run.
	lanes, busyLanes int
	streams          list.List
	// line has the lanes that wait for a stream, and movedAt is when it last moved or began.
	line    list.List
	movedAt time.Time
	retries map[retryCause]*retryLine
}

// useSender moves the lane to a channel, or with nil to none.
func (l *Lane) useSender(s *peer.Sender) {
	if s == l.sender {
		return
	}
	ls := l.lanes
	if l.carrier != nil {
		l.leaveLine()
		l.forgetRetries()
		l.countAsBusy(false)
		l.carrier.lanes--
	}
	l.sender, l.carrier = s, nil
	if s == nil {
		return
	}
	if ls.carriers[s] == nil {
		ls.carriers[s] = &carrier{owner: ls, sender: s, retries: map[retryCause]*retryLine{}}
	}
	l.carrier = ls.carriers[s]
	l.carrier.lanes++
}

func (l *Lane) countAsBusy(busy bool) {
	if l.carrier == nil || busy == l.countedBusy {
		return
	}
	l.countedBusy = busy
	if busy {
		l.carrier.busyLanes++
	} else {
		l.carrier.busyLanes--
	}
}

// joinLine gets the lane a stream as soon as there is one to be had.
func (l *Lane) joinLine() {
	c := l.carrier
	if c.line.Len() == 0 {
		c.movedAt = time.Now()
	}
	if l.inLine == nil {
		l.inLine = c.line.PushBack(l)
	}
	c.admit()
}

func (l *Lane) leaveLine() {
	if l.inLine != nil {
		l.carrier.line.Remove(l.inLine)
		l.inLine = nil
	}
}

// attach counts a stream that has been opened.
func (c *carrier) attach(s *sendingStream) {
	if c.streams.Len() == 0 {
		c.owner.carrying++
	}
	s.listed = c.streams.PushBack(s)
	c.owner.sendingStreams++
	c.sender.Attach(s)
}

func (c *carrier) detach(s *sendingStream) {
	c.sender.Detach(s)
	c.owner.sendingStreams--
	c.streams.Remove(s.listed)
	if c.streams.Len() == 0 {
		c.owner.carrying--
	}
}

// spareStreams returns how many more the channel may have. It is negative if it has too many.
func (c *carrier) spareStreams() int {
	ls, open := c.owner, c.streams.Len()
	limit := ls.limits.sending.share(ls.carrying, ls.sendingStreams-open)
	if link := c.sender.Link(); link != nil {
		limit = min(limit, link.LaneLimit())
	}
	return limit - open
}

// admit gives streams to the lanes in line, for as long as there are any to spare or to take from resting lanes.
func (c *carrier) admit() {
	for c.line.Len() > 0 && c.sender.CanSend() {
		if c.spareStreams() <= 0 {
			if !c.evictOne() {
				return
			}
			continue
		}
		l := c.line.Front().Value.(*Lane)
		l.leaveLine()
		if l.wantsStream() {
			c.movedAt = time.Now()
			l.openStream()
		}
	}
}

// evictOne ends a resting stream if one of the next few is. It sends the others to the back.
func (c *carrier) evictOne() bool {
	now := time.Now()
	for range min(evictionLooks, c.streams.Len()) {
		s := c.streams.Front().Value.(*sendingStream)
		if s.dispensable(now) {
			s.evict()
			return true
		}
		c.streams.MoveToBack(s.listed)
	}
	return false
}

// tend keeps the channel running while it is needed, and has its streams, its line and its retries move on.
func (c *carrier) tend(now time.Time) {
	if c.lanes == 0 && c.streams.Len() == 0 {
		delete(c.owner.carriers, c.sender)
		return
	}
	if c.busyLanes > 0 && c.sender.MayStart() {
		c.sender.Use()
	}
	for _, s := range c.listStreams() {
		if s.current() {
			s.lane.Serve()
		}
	}
	c.makeWay(now)
	c.admit()
	for cause, line := range c.retries {
		if line.lanes.Len() == 0 {
			delete(c.retries, cause)
		} else if c.sender.CanSend() {
			line.retryDue(now, cause.spacing())
		}
	}
}

func (c *carrier) listStreams() (streams []*sendingStream) {
	for e := c.streams.Front(); e != nil; e = e.Next() {
		streams = append(streams, e.Value.(*sendingStream))
	}
	return streams
}

// makeWay ends the resting streams that others have need of. If that is not enough, it has some busy ones stop numbering.
func (c *carrier) makeWay(now time.Time) {
	if c.line.Len() <= c.spareStreams() {
		return
	}
	for _, s := range c.listStreams() {
		if c.line.Len() > c.spareStreams() && s.dispensable(now) {
			s.evict()
		}
	}
	toYield := -c.spareStreams()
	if toYield >= 0 && now.Sub(c.movedAt) >= turn {
		toYield += min(c.line.Len(), max(1, c.streams.Len()/4))
	}
	streams := c.listStreams()
	slices.SortStableFunc(streams, func(a, b *sendingStream) int { return a.openedAt.Compare(b.openedAt) })
	for _, s := range streams {
		if toYield > 0 && s.hadItsTurn(now) {
			toYield--
			s.yield()
		}
	}
}

// resting reports whether the stream has nothing under way, and could send nothing now.
func (s *sendingStream) resting() bool {
	return s.answered && s.lane.InDoubt() == 0 && (!s.lane.numbering.CanNumber() || !s.mayNumber())
}

func (s *sendingStream) dispensable(now time.Time) bool {
	return s.resting() && !now.Before(s.keepUntil)
}

// hadItsTurn is false while ending the stream would undo all that it has done, unless that has lasted too long.
func (s *sendingStream) hadItsTurn(now time.Time) bool {
	age := now.Sub(s.openedAt)
	return age >= turn && (s.used || s.resting()) || age >= streamIdle
}

func (s *sendingStream) yield() {
	if s.resting() && !s.yielding {
		s.evict()
		return
	}
	s.yielding = true
	s.lane.Serve()
}

// evict ends a resting stream. A lane that was waiting for credit must from now on ask for it from time to time.
func (s *sendingStream) evict() {
	l := s.lane
	blocked := s.wanted() && (l.busy() || len(l.room.waiters) > 0)
	s.End()
	if blocked {
		l.backOff(reason.QueueFull, turn)
	}
}
