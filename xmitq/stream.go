package xmitq

import (
	"errors"
	"math"
)

// MaxInDoubt bounds a lane's unconfirmed messages, whatever credit it is given.
const MaxInDoubt = 4096

// Receipt tells a sender what the receiver has stored, and how much more it may send. Its counts run from the start of the
// stream, so a later receipt replaces an earlier one.
type Receipt struct {
	// Accepted messages are on the receiver's disk.
	Accepted uint64
	// MaxMessages and MaxBytes are the credit. One message may overshoot MaxBytes.
	MaxMessages uint64
	MaxBytes    uint64
	// MaxMoved is the smaller credit within which messages may be redistributed.
	MaxMoved uint64
	// Reason and Text say why the next message is not taken, or why credit is withheld.
	Reason int
	Text   string
	// Refused ends the stream: nothing past Accepted was kept.
	Refused bool
}

// Finding is what a sender learns by comparing the receiver's position with its own.
type Finding struct {
	// Lost counts confirmed messages that the receiver no longer knows of.
	Lost uint64
	// Forgotten counts messages that the receiver took and this end has no record of sending.
	Forgotten uint64
	// Unresolved counts messages whose fate cannot be known.
	Unresolved int
	// Diverged reports that one end has gone back to an old copy of its store.
	Diverged bool
}

// stream is the sender's state of one stream. Its counts run from the stream's start.
type stream struct {
	// A message is numbered, its number is committed here, it is sent, and the receiver
	// accepts it. So accepted <= sent <= committed <= numbered.
	accepted, sent, committed, numbered uint64
	// numberedBytes is the size of all the messages numbered.
	numberedBytes uint64
	// These are the credit of the latest Receipt.
	maxMessages, maxBytes, maxMoved uint64
	wake                            func()
}

// Open starts a stream at the position that the receiver states, which settles
// the old epoch, and goes on under a new one, which must be random and not zero.
// The lane calls wake when Outgoing has something new.
func (l *Lane) Open(stated Position, epoch uint64, wake func()) Finding {
	l.Break()
	var found Finding
	settled, last := l.progress.Settled, l.lastNumber()
	switch {
	case stated == settled, settled == Position{} && stated.Number == 0:
		// The receiver has none of the messages in doubt.
		l.returnToWaiting()
	case stated.Epoch == l.progress.Epoch && stated.Number > settled.Number:
		// It has some or all of them.
		l.deleteConfirmed(int(min(stated.Number, last) - settled.Number))
		l.returnToWaiting()
		if stated.Number > last {
			found = Finding{Diverged: true, Forgotten: stated.Number - last}
		}
	default:
		// Its position cannot follow from this end's, so one of the two was restored from an old copy.
		found = Finding{Diverged: true, Unresolved: len(l.inDoubt)}
		if stated.Number < settled.Number {
			found.Lost = settled.Number - stated.Number
		} else {
			found.Forgotten = stated.Number - settled.Number
		}
		l.markUnresolved()
	}
	l.saveProgress(Progress{Epoch: epoch, Settled: stated})
	l.stream = &stream{wake: wake}
	return found
}

// CanNumber reports whether a waiting message could be numbered now.
func (l *Lane) CanNumber() bool { return l.Waiting.Len() > 0 && l.hasCredit() }

// Number numbers as many waiting messages as there is credit for, and returns
// those that it found expired at now, which are off the lane but still stored.
// Call it only if the receiver was heard from just now.
func (l *Lane) Number(now int64) (expired []Ref) { return l.NumberBefore(math.MaxUint64, now) }

// NumberBefore is as Number, but leaves the messages at or after an order waiting.
func (l *Lane) NumberBefore(end Order, now int64) (expired []Ref) {
	for l.CanNumber() && len(expired) < MaxInDoubt {
		ref, _ := l.Waiting.First(0)
		if ref.Order >= end {
			break
		}
		l.Waiting.Remove(ref.Order)
		if ref.Expired(now) {
			expired = append(expired, ref)
		} else {
			l.assignNumber(ref)
		}
	}
	if l.stream != nil {
		l.sendAfterCommit()
	}
	return expired
}

// TakesMoved reports whether the receiver has room for a redistributed message,
// and Add would number it at once. Known is false until the receiver has said.
func (l *Lane) TakesMoved() (takes, known bool) {
	s := l.stream
	if s == nil || s.maxBytes == 0 {
		return false, false
	}
	return l.Waiting.Len() == 0 && l.hasCredit() && s.numbered < s.maxMoved, true
}

func (l *Lane) hasCredit() bool {
	s := l.stream
	return s != nil && s.numbered < s.maxMessages && s.numberedBytes < s.maxBytes && len(l.inDoubt) < MaxInDoubt
}

func (l *Lane) assignNumber(ref Ref) {
	number := l.lastNumber()
	if ref.Flags.Has(Persistent) {
		number++
		l.store.SaveMessage(l.id, ref, Position{l.progress.Epoch, number})
	}
	l.inDoubt = append(l.inDoubt, numberedRef{ref, number})
	l.stream.numbered++
	l.stream.numberedBytes += uint64(ref.Size)
}

func (l *Lane) sendAfterCommit() {
	s, upTo := l.stream, l.stream.numbered
	l.store.After(func() {
		s.committed = upTo
		s.wake()
	})
}

// Outgoing returns the next messages to send, at most count and about size bytes
// of them, and the epoch and number that the first one follows.
func (l *Lane) Outgoing(count, size int) (refs []Ref, after Position) {
	s := l.stream
	if s == nil || s.sent == s.committed {
		return nil, Position{}
	}
	ready := l.inDoubt[s.sent-s.accepted : s.committed-s.accepted]
	after = Position{l.progress.Epoch, ready[0].number}
	if ready[0].Flags.Has(Persistent) {
		after.Number--
	}
	for _, m := range ready[:min(count, len(ready))] {
		refs = append(refs, m.Ref)
		size -= int(m.Size)
		if size <= 0 {
			break
		}
	}
	s.sent += uint64(len(refs))
	return refs, after
}

// Confirm applies a receipt. After a refusal the stream is over, and the refused
// message is returned: it waits again, as do those behind it.
func (l *Lane) Confirm(r Receipt) (refused Ref, err error) {
	s := l.stream
	if s == nil || r.Accepted < s.accepted || r.Accepted > s.sent {
		return Ref{}, errors.New("the receiver confirmed messages that were not sent")
	}
	before := l.progress
	l.deleteConfirmed(int(r.Accepted - s.accepted))
	s.accepted, s.maxMessages, s.maxBytes, s.maxMoved = r.Accepted, r.MaxMessages, r.MaxBytes, r.MaxMoved
	if r.Refused {
		if len(l.inDoubt) > 0 {
			refused = l.inDoubt[0].Ref
		}
		l.returnToWaiting()
		l.progress.Epoch, l.stream = 0, nil
	}
	if l.progress != before {
		l.saveProgress(l.progress)
	}
	return refused, nil
}

// Break ends the stream, if there is one, without a last receipt.
// Persistent messages stay in doubt. Others are sent at most once, so those that
// were sent are deleted, and the rest wait again.
func (l *Lane) Break() {
	s := l.stream
	if s == nil {
		return
	}
	l.stream = nil
	// A new list lets go of the room that a burst took, which an idle lane would otherwise keep.
	var kept []numberedRef
	for i, m := range l.inDoubt {
		switch {
		case m.Flags.Has(Persistent):
			kept = append(kept, m)
		case uint64(i) < s.sent-s.accepted:
			l.store.DeleteMessage(m.Ref)
		default:
			l.Waiting.Add(m.Ref)
		}
	}
	l.inDoubt = kept
}
