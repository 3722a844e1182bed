package transmit

import (
	"context"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// A receiver borrows the memory for a batch before it reads the batch, and repays it once the batch is on disk.
//
// It cannot wait long for that. What it leaves unread fills the connection's window, which could keep back the rest
// of the very batches that hold the memory. So it refuses the batch instead, and the sender takes it back. The lane's
// next stream then waits its turn before it asks for anything, which holds up nobody.
const (
	readPatience = 500 * time.Millisecond
	// keptLoanWait is how long the memory of such a turn is kept for the batch.
	keptLoanWait = 2 * time.Second
)

// Reserve borrows memory for the batch that is being read, or else ends the stream.
func (s *receivingStream) Reserve(ctx context.Context, bytes int) bool {
	memory, borrowed := s.arrivals.memory, s.takeKeptLoan(bytes)
	if borrowed == nil {
		borrowed = memory.borrow(ctx, s.receiver.Link(), bytes, readPatience)
	}
	if borrowed != nil {
		s.loans = append(s.loans, borrowed)
		return true
	}
	repay(s.takeLoans())

	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	s.end.turnedAwayBytes = bytes
	refusal := reason.NotAvailable.Refuse("put to "+s.to.Queue, "the memory that %s has for arriving messages is in use; this lane now waits its turn", s.config.Name)
	s.numbering.Refuse(xmitq.Refusal{Reason: int(refusal.Code), Text: refusal.Text})
	s.config.Store.Commit()
	return false
}

// awaitTurn borrows the memory for a batch that the lane's last stream turned away, if it did.
func (s *receivingStream) awaitTurn(ctx context.Context) {
	if s.turnedAwayBytes > 0 {
		s.keptLoan = s.arrivals.memory.borrowAhead(ctx, s.receiver.Link(), s.turnedAwayBytes)
		s.keptLoanTimer = time.AfterFunc(keptLoanWait, s.keptLoan.repay)
	}
}

// takeKeptLoan returns what awaitTurn borrowed if that will do for so many bytes, and otherwise nil.
func (s *receivingStream) takeKeptLoan(bytes int) *loan {
	kept := s.keptLoan
	if kept == nil || kept.pool != s.arrivals.memory.poolFor(bytes) {
		return nil
	}
	s.keptLoan = nil
	if s.keptLoanTimer.Stop() && kept.bytes >= bytes && kept.claim() {
		return kept
	}
	kept.repay()
	return nil
}

// takeLoans returns those of the batch that has been read.
func (s *receivingStream) takeLoans() []*loan {
	loans := s.loans
	s.loans = nil
	return loans
}

func repay(loans []*loan) {
	for _, l := range loans {
		l.repay()
	}
}
