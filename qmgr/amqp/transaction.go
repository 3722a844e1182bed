package amqp

import (
	"encoding/binary"
	"sync"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

var coordinatorTarget = codec.Composite(nil, codec.Coordinator).
	Symbols("amqp:local-transactions", "amqp:multi-txns-per-ssn", "amqp:multi-ssns-per-txn").Done()

// transaction is a unit of work that has been declared and not yet discharged.
// Any session of its connection may work in it.
type transaction struct {
	id    string
	owner *coordinator
	unit  *qmgr.Unit
	// used is set once the client has named it. Some clients always have one open that they have yet to use.
	used bool
	// rollbackOnly, if it is set, is why some of its work failed when the
	// client could not be told. It can then only roll back.
	rollbackOnly *failure
	// awaiting are the gets that the client has left for us to settle.
	awaiting []transactedGet
}

type transactedGet struct {
	session *session
	id      uint32
	outcome codec.Descriptor
}

// coordinator takes the messages of a link on which the client declares and discharges transactions.
type coordinator struct {
	link *producerLink
	// discharging is the discharge under way. It has a goroutine, so that the
	// connection's other sessions are served meanwhile and share its sync.
	discharging sync.WaitGroup
}

// transactionalState reads a delivery state that belongs to a transaction. Any other is its own outcome.
func transactionalState(state codec.Value) (id []byte, outcome codec.Value, ok bool) {
	kind, list, _ := state.Described()
	if kind != codec.TransactionalState {
		return nil, state, false
	}
	f := list.Fields()
	id, _ = f.Next().Binary()
	return id, f.Next(), true
}

func (c *connection) transaction(id []byte) (*transaction, *failure) {
	if t := c.transactions[string(id)]; t != nil {
		t.used = true
		return t, nil
	}
	return nil, failf(unknownTransaction, "transaction %.32x is not open on this connection; it may have been rolled back with its coordinator's link", id)
}

// state wraps an outcome in the transaction, if there is one.
func (t *transaction) state(outcome codec.Value) codec.Value {
	if t == nil {
		return outcome
	}
	return codec.Composite(nil, codec.TransactionalState).Binary([]byte(t.id)).Value(outcome).Done()
}

func (t *transaction) setRollbackOnly(why *failure) {
	if t != nil && t.rollbackOnly == nil {
		t.rollbackOnly = why
	}
}

// control acts on a declare or a discharge.
func (co *coordinator) control(a inboundDelivery, data []byte) *failure {
	parsed, err := message.Parse(data)
	if err != nil {
		return failf(decodeError, "a message for the transaction coordinator is malformed: %v", err)
	}
	kind, list, _ := parsed.Value.Described()
	f := list.Fields()
	switch {
	case kind != codec.Declare && kind != codec.Discharge:
		return failf(decodeError, "the transaction coordinator takes only declare and discharge")
	case kind == codec.Discharge:
		id, _ := f.Next().Binary()
		fail := f.Bool()
		if f.Err() != nil {
			return failf(decodeError, "malformed discharge: %v", f.Err())
		}
		return co.discharge(a, id, fail)
	case !f.Next().IsNull():
		return failf(notImplemented, "distributed transactions are not supported; declare one with no global-id")
	case a.settled:
		return failf(illegalState, "a declare must be sent unsettled, since its outcome names the transaction")
	}
	return co.declare(a)
}

func (co *coordinator) declare(a inboundDelivery) *failure {
	s := co.link.session
	c := s.conn
	if len(c.transactions) >= c.limits.transactions {
		return failf(resourceLimit, "this connection already has its limit of %d open transactions; commit or roll back one", c.limits.transactions)
	}
	c.declared++
	id := binary.BigEndian.AppendUint64(nil, c.declared)
	c.transactions[string(id)] = &transaction{id: string(id), owner: co, unit: c.manager.Begin()}
	s.settle(roleReceiver, a.id, a.id, codec.Composite(nil, codec.Declared).Binary(id).Done())
	return nil
}

func (co *coordinator) discharge(a inboundDelivery, id []byte, fail bool) *failure {
	l, c := co.link, co.link.session.conn
	t, unknown := c.transaction(id)
	if unknown != nil {
		return unknown
	}
	delete(c.transactions, t.id)
	c.unlocked(co.discharging.Wait) // so that a link's transactions commit in the order it asked
	c.discharges++
	co.discharging.Go(func() {
		refused, err := t.end(fail)
		c.mu.Lock()
		defer c.mu.Unlock()
		defer c.leaveIfIdle() // at once, so that a close travels with the answer and no new transaction begins
		c.discharges--
		if err != nil {
			l.leaveInDoubt(err)
			return
		}
		t.settleGets(!fail && refused == nil)
		switch {
		case refused == nil && !a.settled:
			l.session.settle(roleReceiver, a.id, a.id, stateAccepted)
		case refused != nil && !a.settled:
			l.session.reject(a, nil, refused)
		case refused != nil:
			l.lost = refused
		}
	})
	return nil
}

// end commits or rolls back, and says why if it rolled back unasked. An error is the store's.
func (t *transaction) end(rollBack bool) (refused *failure, err error) {
	switch {
	case rollBack:
		return nil, t.unit.Rollback()
	case t.rollbackOnly != nil:
		return t.whyRolledBack(), t.unit.Rollback()
	}
	if err = t.unit.Commit(); reason.Of(err) == reason.UnitRolledBack {
		t.rollbackOnly = failureOf(err)
		return t.whyRolledBack(), nil
	}
	return nil, err
}

func (t *transaction) whyRolledBack() *failure {
	why := &failure{condition: rolledBack, description: "the transaction was rolled back: " + t.rollbackOnly.description, reason: t.rollbackOnly.reason}
	// Qpid JMS reports that condition as a commit in doubt, and any other as a rollback.
	if t.owner.link.session.conn.qpidJMS {
		why.condition = t.rollbackOnly.condition
	}
	return why
}

// settleGets tells the client what became of the gets that it left unsettled.
func (t *transaction) settleGets(committed bool) {
	for _, get := range t.awaiting {
		state := codec.Composite(nil, get.outcome)
		if !committed {
			const deliveryFailed = true
			state = codec.Composite(nil, codec.Modified).Bool(deliveryFailed)
		}
		if s := get.session; !s.ended {
			s.settle(roleSender, get.id, get.id, state.Done())
		}
	}
}

// close rolls back the transactions that the link declared and did not discharge.
func (co *coordinator) close() (err error) {
	c := co.link.session.conn
	c.unlocked(co.discharging.Wait)
	for id, t := range c.transactions {
		if t.owner != co {
			continue
		}
		delete(c.transactions, id)
		c.unlocked(func() {
			if failed := t.unit.Rollback(); failed != nil {
				err = failed
			}
		})
		t.settleGets(false)
	}
	return err
}
