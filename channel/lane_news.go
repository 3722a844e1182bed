package channel

import "github.com/siding-mq/siding/xmitq"

// This file has what the two ends say about lanes on the control stream.

const (
	// firstLaneLimit holds until the receiver has given another.
	firstLaneLimit = 16
	// maxLaneName is well over that of a queue, a queue manager and a transmission queue together.
	maxLaneName = 1024
)

// SenderSession is the host's side of an outgoing channel, if the host retires lanes.
type SenderSession interface {
	Session
	// RetireAnswered answers Retire. Kept is zero if the receiver has forgotten the lane for good, and otherwise its position.
	RetireAnswered(queue string, kept xmitq.Position)
	// QueueGone says that the receiver still keeps a lane, at that position, to a queue that it does not have.
	QueueGone(queue string, at xmitq.Position)
}

// Retire tells the receiver that a lane, settled at that position, has been forgotten.
func (l *Link) Retire(queue string, last xmitq.Position) { l.sendLaneNews(frameRetire, queue, last) }

// AnswersRetire reports whether the receiver is to answer Retire. In version 1 it does not.
func (l *Link) AnswersRetire() bool { return l.version >= boundsVersion }

// AnswerRetire is told to the sender's SenderSession, unless the link is of version 1.
func (l *Link) AnswerRetire(queue string, kept xmitq.Position) {
	if l.version >= boundsVersion {
		l.sendLaneNews(frameRetired, queue, kept)
	}
}

// QueueGone is told to the sender's SenderSession, unless the link is of version 1.
func (l *Link) QueueGone(queue string, at xmitq.Position) {
	if l.version >= boundsVersion && len(queue) <= maxLaneName {
		l.sendLaneNews(frameQueueGone, queue, at)
	}
}

// LimitLanes sets the sender's LaneLimit, unless the link is of version 1.
func (l *Link) LimitLanes(streams int) {
	if l.version >= boundsVersion {
		l.sendFrame(frameLaneLimit, byteOrder.AppendUint32(nil, uint32(min(max(1, streams), maxLanes))))
	}
}

// LaneLimit returns how many lanes the receiver would like to have a stream at once.
func (l *Link) LaneLimit() int {
	if l.version < boundsVersion {
		return maxLanes
	}
	if limit := l.laneLimit.Load(); limit > 0 {
		return int(limit)
	}
	return firstLaneLimit
}

func (l *Link) sendLaneNews(kind frameKind, queue string, at xmitq.Position) {
	l.sendFrame(kind, append(appendPosition(nil, at), queue...))
}

// readLaneNews reports whether the frame is one of this file's, and fit for this end.
func (l *Link) readLaneNews(kind frameKind, payload []byte, session Session) bool {
	if kind == frameLaneLimit && len(payload) >= 4 {
		l.laneLimit.Store(min(byteOrder.Uint32(payload), maxLanes))
		return true
	}
	if len(payload) <= positionBytes {
		return false
	}
	queue, at := string(payload[positionBytes:]), parsePosition(payload)
	receiver, receives := session.(ReceiverSession)
	sender, listens := session.(SenderSession)
	switch {
	case kind == frameRetire && receives:
		receiver.Retired(queue, at)
	case receives || kind != frameRetired && kind != frameQueueGone:
		return false
	case listens && kind == frameRetired:
		sender.RetireAnswered(queue, at)
	case listens && len(queue) <= maxLaneName:
		sender.QueueGone(queue, at)
	}
	return true
}
