package simulation

import (
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
	"github.com/siding-mq/siding/xmitq"
)

// census accounts for what a settled cluster still holds: dead letters, and what waits for an operator.
func (w *world) census() {
	for _, r := range w.runs() {
		r.checkStatus()
		letters := r.deadLetters()
		w.locked(func() {
			for _, letter := range letters {
				if c := r.copyOf(w.messageOf(letter.Data), letter.Dead.Queue); c != nil {
					w.audit.Ended(c.id, audit.DeadLettered)
				}
			}
			for _, c := range r.unresolved() {
				w.audit.Ended(c.id, audit.Queued)
			}
			named, namedBytes, storedBytes := map[uint64]bool{}, 0, 0
			for _, stored := range r.disk.copies {
				if id := bodyID(stored.Message); !named[id] {
					named[id] = true
					namedBytes += len(stored.copy.data)
				}
			}
			for _, values := range []map[uint64][]byte{r.disk.image.Bodies, r.disk.image.Pieces} {
				for _, data := range values {
					storedBytes += len(data)
				}
			}
			if storedBytes != namedBytes {
				r.breach(audit.Unsettled, "the disk has %d bytes of bodies, and its messages name %d", storedBytes, namedBytes)
			}
		})
	}
}

// checkStatus compares what a settled member says of its transmission queue with what its disk holds.
func (r *run) checkStatus() {
	shown := 0
	for _, lane := range r.manager.Transmissions() {
		if lane.Why == explain.WhyUnresolved {
			shown += lane.Unresolved
		}
	}
	transmit, _ := r.manager.QueueStatus(transmitQueue)
	r.locked(func() {
		if stored := len(r.unresolved()); shown != stored || transmit.Depth != stored {
			r.breach(audit.Unsettled, "the status explains %d messages as unresolved and shows a depth of %d, but the disk has %d", shown, transmit.Depth, stored)
		}
	})
}

// unresolved returns the stored copies that wait for RESOLVE CHANNEL. The caller holds the lock.
func (r *run) unresolved() (copies []*messageCopy) {
	for _, stored := range r.disk.copies {
		if stored.Ref.Flags.Has(xmitq.Unresolved) {
			copies = append(copies, stored.copy)
		}
	}
	return copies
}

func (r *run) deadLetters() (letters []qmgr.Delivery) {
	browser, err := r.manager.OpenConsumer(deadQueue, qmgr.ConsumerOptions{Browse: true})
	if r.failed("opening the dead-letter queue", err) {
		return nil
	}
	defer func() { r.failed("closing the dead-letter queue", browser.Close()) }()
	for {
		more, err := browser.Take(100)
		if r.failed("browsing the dead-letter queue", err) || len(more) == 0 {
			return letters
		}
		letters = append(letters, more...)
	}
}
