package queue

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// maxObjectionBytes bounds each part of a consumer's reason. Both, as JSON, must fit the note that a channel sends.
const maxObjectionBytes = 1024

// DeadLetter says why a message is on a dead-letter or backout queue, and where it was bound.
type DeadLetter struct {
	Reason       reason.Code
	Queue        string
	QueueManager string
	Time         time.Time
	// Address is that of Queue. In a note that has been stored it is blank if it is the same.
	Address string `json:",omitempty"`
	Objection
}

// Objection is the error with which a consumer rejected a message, if it gave one, or the right that a channel lacked.
type Objection struct {
	Condition   string `json:",omitempty"`
	Description string `json:",omitempty"`
}

// ForConsumer returns the note as consumers and their selectors see it, or nil for none.
func (d *DeadLetter) ForConsumer() *message.Dead {
	if d == nil {
		return nil
	}
	return &message.Dead{
		Reason: int(d.Reason), ReasonName: d.Reason.Name(), Address: cmp.Or(d.Address, d.Queue), Queue: d.Queue,
		QueueManager: d.QueueManager, Time: d.Time, Condition: d.Condition, Description: d.Description,
	}
}

// Letter is a message with a dead letter's note.
type Letter struct {
	DeadLetter
	Ref xmitq.Ref
	// Data is the stored body, if that has been read.
	Data []byte
	// from is the local queue that it is leaving, if any.
	from *Queue
}

// Object gives the reason for which an unsettled message may become a dead letter. Call it before Settle.
func (c *Consumer) Object(id uint64, why Objection) {
	q := c.queue
	q.set.lock.Lock()
	defer q.set.lock.Unlock()
	if _, delivered := c.unsettled[id]; !delivered {
		return
	}
	q.set.objections[id] = why.Shortened()
}

// Shortened returns as much of it as a note keeps.
func (o Objection) Shortened() Objection {
	shorten := func(text string) string {
		return strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxObjectionBytes)], ""))
	}
	return Objection{shorten(o.Condition), shorten(o.Description)}
}

// letterOf describes a message that is leaving the queue as a dead letter.
func (q *Queue) letterOf(ref xmitq.Ref, why reason.Code) Letter {
	note := DeadLetter{Reason: why, Queue: q.name, QueueManager: q.set.manager, Address: q.Definition.BoundTo(), Objection: q.set.objections[ref.ID]}
	return Letter{DeadLetter: note, Ref: ref, from: q}
}

// addDead is as Add, with a note of why and no expiry. A message that has a note keeps it: the
// first cause is the one that says where it was meant to go.
func (q *Queue) addDead(ref xmitq.Ref, why DeadLetter) {
	if !ref.Flags.Has(xmitq.DeadLetter) {
		q.set.store.SaveNote(ref, q.set.noteOf(why))
	}
	q.Add(asDead(ref))
}

func asDead(ref xmitq.Ref) xmitq.Ref {
	ref.Flags = ref.Flags&(xmitq.Persistent|xmitq.ClosesGroup) | xmitq.DeadLetter
	ref.Attempts, ref.Due, ref.Expiry = 0, 0, 0
	return ref
}

func (s *Set) noteOf(why DeadLetter) []byte {
	if why.Address == why.Queue {
		why.Address = ""
	}
	if why.Time.IsZero() {
		why.Time = time.Now()
	}
	note, err := json.Marshal(why)
	if err != nil {
		s.store.Fail(err)
	}
	return note
}

// Restored corrects a message that has been loaded: an older release stored
// dead letters with an expiry, which they must not have.
func Restored(ref xmitq.Ref) xmitq.Ref {
	if ref.Flags.Has(xmitq.DeadLetter) {
		ref.Expiry = 0
	}
	return ref
}

// Expire moves a message whose time is up to the EXPADDR or EXPIRYQ of letter.Address, or among
// the dead letters if neither can take it. If the address has neither, it deletes the message.
func (s *Set) Expire(letter Letter) {
	policy := s.catalog.Policy(letter.Address)
	isThere := letter.from != nil && (letter.from == s.getThroughAlias(policy.ExpiryQueue) || letter.Address == policy.ExpiryAddress)
	if !policy.KeepsExpired() || isThere {
		s.Discard(letter.Ref, discard.Expired)
		return
	}
	letter.Reason = reason.Expired
	refuge, err := s.findRefuge(letter, policy.ExpiryAddress, "EXPIRYQ", policy.ExpiryQueue)
	var deadErr error
	if err != nil {
		refuge, deadErr = s.DeadQueues(letter)
	}
	if deadErr == nil {
		refuge.Add(letter.Ref)
		return
	}
	s.Discard(letter.Ref, discard.Expired)
	if time.Since(s.lastDiscard) > time.Minute {
		s.lastDiscard = time.Now()
		s.log.Warn("expired messages are being deleted, since their EXPIRYQ is missing, full or disabled", "address", letter.Address, "cause", err, "and", deadErr)
	}
}

// ExpireArrival is Expire for a message that comes over a channel with its time up. The queue that it was sent to need not exist.
func (s *Set) ExpireArrival(ref xmitq.Ref, data []byte, name string) {
	letter := Letter{DeadLetter: DeadLetter{Queue: name, QueueManager: s.manager, Address: name}, Ref: ref}
	if q := s.byName[name]; q != nil {
		letter = q.letterOf(ref, reason.Expired)
		q.status.Puts++
		q.status.Expired++
		q.status.Left++
	}
	letter.Data = data
	s.Expire(letter)
}

// backOut moves a message that cannot be processed to BOQNAME, or else among the dead letters, and reports whether it could.
func (q *Queue) backOut(ref xmitq.Ref) bool {
	letter := q.letterOf(ref, reason.BackedOut)
	refuge, err := q.set.findRefuge(letter, "", "BOQNAME", q.Definition.BackoutQueue)
	if err != nil {
		if refuge, err = q.set.DeadQueues(letter); err != nil {
			return false
		}
	}
	refuge.Add(ref)
	q.left(ref)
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
