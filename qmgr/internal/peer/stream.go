package peer

import "time"

// Stream is a lane's use of a sender. A sender that is no longer wanted stays connected until its streams have ended.
type Stream interface {
	// InDoubt counts the messages that the receiver has yet to confirm.
	InDoubt() int
	// End ends the stream, which then detaches itself.
	End()
}

// Attach notes a stream that has been opened on the sender's link.
func (s *Sender) Attach(stream Stream) { s.streams[stream] = struct{}{} }

// Detach notes the end of a stream.
func (s *Sender) Detach(stream Stream) { delete(s.streams, stream) }

func (s *Sender) endStreams() {
	for stream := range s.streams {
		stream.End()
	}
}

// endSettledStreams leaves those that wait for a confirmation.
func (s *Sender) endSettledStreams() {
	for stream := range s.streams {
		if stream.InDoubt() == 0 {
			stream.End()
		}
	}
}

// Traffic counts what a channel has carried since it started.
type Traffic struct {
	Started, LastMessage     time.Time
	Messages, Batches, Bytes uint64
}

// CountBatch counts a batch that is being sent.
func (s *Sender) CountBatch(bytes int) {
	s.traffic.Batches++
	s.traffic.Bytes += uint64(bytes)
}

// CountConfirmed counts messages only once they are confirmed, or one that is refused again and again would look like traffic.
func (s *Sender) CountConfirmed(messages uint64) {
	s.traffic.Messages += messages
	s.traffic.LastMessage = time.Now()
}

// CountBatch counts what has been taken of a batch.
func (r *Receiver) CountBatch(messages, bytes int, now time.Time) {
	if messages > 0 {
		r.traffic.Messages += uint64(messages)
		r.traffic.Bytes += uint64(bytes)
		r.traffic.Batches++
		r.traffic.LastMessage = now
	}
}
