package queue

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// DeadLetter says why a message is on a dead-letter or backout queue, and where it was bound.
type DeadLetter struct {
	Reason       reason.Code
	Queue        string
	QueueManager string
	Time         time.Time
}

// DeadQueue returns an address's DEADQ if it can take a message of that size, or says why not.
func (s *Set) DeadQueue(address string, size int) (*Queue, error) {
	name := s.catalog.Policy(address).DeadQueue
	q := s.getThroughAlias(name)
	switch {
	case name == "":
		return nil, errors.New(s.manager + " has no DEADQ; set one with ALTER QMGR")
	case q == nil:
		return nil, fmt.Errorf("the DEADQ of %s, %s, is not a local queue or a put-enabled alias of one", s.manager, name)
	}
	if refusal := q.Check(size); refusal != nil {
		return nil, refusal
	}
	return q, nil
}

// AddDead is as Add, with a note of why and no expiry. A message that has a note keeps it: the
// first cause is the one that says where it was meant to go.
func (q *Queue) AddDead(ref xmitq.Ref, why DeadLetter) {
	if !ref.Flags.Has(xmitq.DeadLetter) {
		why.Time = time.Now()
		note, err := json.Marshal(why)
		if err != nil {
			q.set.store.Fail(err)
			return
		}
		q.set.store.SaveNote(ref, note)
	}
	ref.Flags = ref.Flags&xmitq.Persistent | xmitq.DeadLetter
	ref.Attempts, ref.Due, ref.Expiry = 0, 0, 0
	q.Add(ref)
}

// Restored corrects a message that has been loaded: an older release stored
// dead letters with an expiry, which they must not have.
func Restored(ref xmitq.Ref) xmitq.Ref {
	if ref.Flags.Has(xmitq.DeadLetter) {
		ref.Expiry = 0
	}
	return ref
}

// Expire moves a message whose time is up to its address's EXPIRYQ, or to the
// DEADQ if that one cannot take it. With no EXPIRYQ it deletes the message.
func (s *Set) Expire(ref xmitq.Ref, address string, why DeadLetter) {
	name := s.catalog.Policy(address).ExpiryQueue
	q := s.getThroughAlias(name)
	if name != "" && (q == nil || q.Check(int(ref.Size)) != nil) {
		var err error
		if q, err = s.DeadQueue(address, int(ref.Size)); err != nil && time.Since(s.lastDiscard) > time.Minute {
			s.lastDiscard = time.Now()
			s.log.Warn("expired messages are being deleted, since their EXPIRYQ is missing, full or disabled", "address", address, "expiryq", name, "and", err)
		}
	}
	if q == nil || q.name == why.Queue {
		s.Discard(ref, discard.Expired)
		return
	}
	why.Reason = reason.Expired
	q.AddDead(ref, why)
}

// ExpireArrival is Expire for a message that comes over a channel with its time up. The queue that it was sent to need not exist.
func (s *Set) ExpireArrival(ref xmitq.Ref, name string) {
	address := name
	if q := s.byName[name]; q != nil {
		address = q.Definition.BoundTo()
		q.status.Puts++
		q.status.Expired++
	}
	s.Expire(ref, address, DeadLetter{Queue: name, QueueManager: s.manager})
}

// backOut moves a message that cannot be processed to BOQNAME, or else to the DEADQ, and reports whether it could.
func (q *Queue) backOut(ref xmitq.Ref) bool {
	target := q.set.getThroughAlias(q.Definition.BackoutQueue)
	if target == nil || target == q || target.Check(int(ref.Size)) != nil {
		var err error
		if target, err = q.set.DeadQueue(q.Definition.BoundTo(), int(ref.Size)); err != nil || target == q {
			return false
		}
	}
	target.AddDead(ref, DeadLetter{Reason: reason.BackedOut, Queue: q.name, QueueManager: q.set.manager})
	q.announceRoom()
	return true
}

func (s *Set) readNote(ref xmitq.Ref) (*DeadLetter, error) {
	note, err := s.store.Note(ref)
	if err != nil {
		return nil, err
	}
	var why DeadLetter
	// The note passed its checksum, so if it cannot be read, a peer sent it that way. That must not stop this queue manager.
	if json.Unmarshal(note, &why) != nil {
		why = DeadLetter{Reason: reason.Failed}
	}
	return &why, nil
}
