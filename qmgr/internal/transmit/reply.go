package transmit

import (
	"bytes"
	"math"
	"strings"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/message"
)

// request is an outgoing message whose reply-to names no queue manager.
type request struct {
	*channel.Message
	replyTo string
}

// qualifyReplies adds this queue manager's name to each reply-to that names a queue which only it knows,
// so that the member which gets the message can answer it. What is stored here stays as it was put.
// It is called without the lock, and takes that only if some message has a reply-to to look up.
func (s *sendingStream) qualifyReplies(batches []channel.Batch) {
	var requests []request
	for _, batch := range batches {
		for i := range batch.Messages {
			m := &batch.Messages[i]
			if name := message.ReplyQueue(m.Data[:m.Size()]); len(name) > 0 && !bytes.ContainsRune(name, '@') {
				requests = append(requests, request{m, string(name)})
			}
		}
	}
	if len(requests) == 0 {
		return
	}
	requests, maxBytes := s.toQualify(requests)
	for _, r := range requests {
		// It is better delivered as it is than refused for the bytes that were added.
		if data := message.WithReplyTo(r.Data, r.replyTo+"@"+s.config.Name); len(data)-int(r.OriginSize) <= maxBytes {
			r.Data = data
		}
	}
}

// toQualify returns the requests whose reply-to needs the queue manager's name, and the largest message that the receiver is known to take.
func (s *sendingStream) toQualify(all []request) (some []request, maxBytes int) {
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	if !s.current() {
		return nil, 0
	}
	to := s.lane.To()
	queue := s.config.Routes.AdvertisedAt(to)
	// Beyond an alias or an SDR this queue manager's name may be unknown, and a QREMOTE there may stand for the reply queue.
	if to.Via != "" || strings.Contains(to.Queue, "@") || queue != nil && queue.Kind != cluster.LocalQueue {
		return nil, 0
	}
	maxBytes = math.MaxInt
	if limit := s.sender.Settings().MaxMessage; limit > 0 {
		maxBytes = limit
	}
	if queue != nil && queue.MaxSize > 0 {
		maxBytes = min(maxBytes, queue.MaxSize)
	}
	for _, r := range all {
		if s.knownOnlyHere(s.config.Catalog.WithoutQueuePrefix(r.replyTo)) || s.knownOnlyHere(r.replyTo) {
			some = append(some, r)
		}
	}
	return some, maxBytes
}

// knownOnlyHere reports whether a QUEUE or ADDRESS::QUEUE is a local queue that no member advertises.
func (s *sendingStream) knownOnlyHere(name string) bool {
	address, queueName, qualified := strings.Cut(name, "::")
	if !qualified {
		queueName = name
	}
	q := s.config.Catalog.Queues[queueName]
	if q == nil || len(q.Clusters) > 0 || q.Transmission || s.config.Routes.IsAdvertised(queueName) {
		return false
	}
	if qualified {
		return q.BoundTo() == address
	}
	return !q.Multicast || q.BoundTo() != name // otherwise the name is a topic's
}
