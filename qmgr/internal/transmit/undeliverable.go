package transmit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/xmitq"
)

// DeadLetter moves a waiting message to this queue manager's DEADQ, or says why it cannot. An overdue one expires instead.
func (l *Lane) DeadLetter(ref xmitq.Ref, why reason.Code) error {
	if ref.Flags.Has(xmitq.Overdue) {
		l.Remove(ref)
		l.expireHere(ref)
		return nil
	}
	topic, isForTemporaries := l.lanes.publishedTo(ref)
	if isForTemporaries {
		l.Remove(ref)
		l.lanes.config.Queues.Discard(ref, discard.TemporaryEnded)
		return nil
	}
	// The dead letter's note takes the place of the only record of a publication's topic.
	letter := l.letterOf(ref, why)
	letter.Address = cmp.Or(topic, letter.Address)
	dead, err := l.lanes.config.Queues.DeadQueues(letter)
	if err != nil {
		return fmt.Errorf("messages for %s cannot be delivered (%d %s), and %w", l.record.Queue, int(why), why.Name(), err)
	}
	l.Remove(ref)
	dead.Add(ref)
	return nil
}

// AddressOf returns the address whose settings govern a message on the lane.
func (l *Lane) AddressOf(ref xmitq.Ref) string {
	if t := l.lanes.Target(ref.Target); t.Address != "" {
		return t.Address
	}
	if q := l.lanes.config.Routes.AdvertisedAt(l.To()); q != nil {
		return q.BoundTo()
	}
	return route.ParseName(l.record.Queue).Queue
}

func (l *Lane) letterOf(ref xmitq.Ref, why reason.Code) queue.Letter {
	note := l.noteFor(ref, why)
	note.Address = l.AddressOf(ref)
	return queue.Letter{DeadLetter: note, Ref: ref}
}

// noteFor returns a dead letter's note, which says where a message on the lane was going.
func (l *Lane) noteFor(ref xmitq.Ref, why reason.Code) queue.DeadLetter {
	c, to := &l.lanes.config, l.To()
	if to.Held() {
		return queue.DeadLetter{Reason: why, Queue: l.lanes.Target(ref.Target).String(), QueueManager: c.Name}
	}
	if name, manager, named := strings.Cut(to.Queue, "@"); named {
		return queue.DeadLetter{Reason: why, Queue: name, QueueManager: manager}
	}
	return queue.DeadLetter{Reason: why, Queue: to.Queue, QueueManager: c.Directory.NameOf(to.Member)}
}
