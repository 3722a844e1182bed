package xmitq

import (
	"errors"
	"fmt"
)

// creditBytes is how far a lane's sender may run ahead of the receiver's disk.
const creditBytes = 8 << 20

// Inlet is the receiving end of a lane.
type Inlet struct {
	id       uint64
	store    Store
	position Position
	intake   *Intake
}

// NewInlet stores the receiving end of a new lane. It starts in an epoch of its own,
// which must be random and not zero, so that a sender can tell an end that has
// forgotten it from one that has had nothing.
func NewInlet(id uint64, store Store, epoch uint64) *Inlet {
	p := Progress{Settled: Position{Epoch: epoch}}
	store.SaveProgress(id, p)
	return LoadInlet(id, store, p)
}

// LoadInlet returns the receiving end of a lane with its stored progress.
func LoadInlet(id uint64, store Store, progress Progress) *Inlet {
	return &Inlet{id: id, store: store, position: progress.Settled}
}

// Position returns where the lane stands. State it to the sender only once the writes so far are on disk.
func (in *Inlet) Position() Position { return in.position }

// Intake receives one stream of a lane. Only an Inlet's newest intake may store messages.
type Intake struct {
	inlet *Inlet
	wake  func()
	// taken and takenBytes count the messages given to the store, whether or not they are on disk yet.
	taken, takenBytes uint64
	refused           bool
	// committedReceipt covers only messages that are on disk, so it may be sent to the sender.
	committedReceipt Receipt
}

// Refusal is why a receiver does not take a message.
type Refusal struct {
	Reason int
	Text   string
}

// Open starts a stream, and shuts out the one before. The intake calls wake when
// Receipt may have something new, or it is shut out in its turn.
func (in *Inlet) Open(wake func()) *Intake {
	if in.intake != nil {
		in.intake.wake()
	}
	in.intake = &Intake{inlet: in, wake: wake, committedReceipt: Receipt{MaxBytes: creditBytes}}
	return in.intake
}

// Busy reports whether a stream is open.
func (in *Inlet) Busy() bool { return in.intake != nil }

// Current reports whether the stream is still the one that may deliver.
func (t *Intake) Current() bool { return t.inlet.intake == t }

// Close ends the stream.
func (t *Intake) Close() {
	if t.Current() {
		t.inlet.intake = nil
	}
}

// Accept takes a batch of count messages that follows a position. Place stores one
// of them and returns its flags and size, or refuses it, which ends the stream. All
// that Accept and place write must take effect together. An error means that the
// sender has broken the protocol.
func (t *Intake) Accept(after Position, count int, place func(i int) (Ref, *Refusal)) error {
	in, before := t.inlet, t.inlet.position
	switch {
	case !t.Current() || t.refused:
		return nil
	case after.Number != before.Number || after.Epoch == 0:
		return fmt.Errorf("it follows number %d, but the lane is at %d", after.Number, before.Number)
	case t.takenBytes >= t.committedReceipt.MaxBytes:
		return errors.New("it is beyond the lane's credit")
	}
	var receipt Receipt
	for i := range count {
		ref, refusal := place(i)
		if refusal != nil {
			t.refused, receipt = true, Receipt{Refused: true, Reason: refusal.Reason, Text: refusal.Text}
			break
		}
		t.taken++
		t.takenBytes += uint64(ref.Size)
		if ref.Flags.Has(Persistent) {
			in.position = Position{after.Epoch, in.position.Number + 1}
		}
	}
	if in.position != before {
		in.store.SaveProgress(in.id, Progress{Settled: in.position})
	}
	t.sayAfterCommit(receipt)
	return nil
}

// Refuse ends the stream in place of accepting its next batch, which need not have been read.
func (t *Intake) Refuse(why Refusal) {
	if t.refused {
		return
	}
	t.refused = true
	t.sayAfterCommit(Receipt{Refused: true, Reason: why.Reason, Text: why.Text})
}

// sayAfterCommit completes a receipt, and has it sent once all that it covers is on disk.
func (t *Intake) sayAfterCommit(receipt Receipt) {
	receipt.Accepted, receipt.MaxBytes = t.taken, t.takenBytes+creditBytes
	t.inlet.store.After(func() {
		t.committedReceipt = receipt
		t.wake()
	})
}

// Receipt returns what may be said to the sender, given the room for more messages,
// and the smaller room for redistributed ones.
func (t *Intake) Receipt(room, spare int) Receipt {
	r := t.committedReceipt
	if !r.Refused {
		r.MaxMessages, r.MaxMoved = t.taken+uint64(min(room, MaxInDoubt)), t.taken+uint64(min(spare, MaxInDoubt))
	}
	return r
}
