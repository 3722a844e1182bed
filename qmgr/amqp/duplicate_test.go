package amqp

import (
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

func TestADuplicateIDMayHaveAnyType(t *testing.T) {
	r := start(t)
	sender, stored := r.sender("Q", nil), 0
	// The values in a row are one id.
	for _, same := range [][]any{
		{"a", goamqp.Symbol("a"), []byte("a")},
		{"7"},
		{7, int8(7), int64(7), uint16(7), uint64(7)},
		{-7, int16(-7)},
		{goamqp.UUID{1}},
		{goamqp.UUID{2}},
		{1.5},
	} {
		for _, id := range append(same, same...) {
			m := persistent("one")
			m.ApplicationProperties = map[string]any{"other": 1, DuplicateID: id}
			r.check(sender.Send(t.Context(), m, nil))
		}
		stored++
		r.wantDepth("Q", stored)
	}
	for _, none := range []any{nil, nil, "", ""} {
		m := persistent("one")
		m.ApplicationProperties = map[string]any{DuplicateID: none}
		r.check(sender.Send(t.Context(), m, nil))
	}
	r.wantDepth("Q", stored+4)
}

func TestAMessageIDCountsOnlyWithoutADuplicateID(t *testing.T) {
	r := start(t)
	r.define("ONCE", attrs{"DUPMSGID": "YES"})
	for _, queue := range []string{"Q", "ONCE"} {
		sender := r.sender(queue, nil)
		for _, ids := range [][2]any{{"a"}, {"a"}, {uint64(1)}, {uint64(1)}, {goamqp.UUID{1}}, {goamqp.UUID{1}}, {"a", "a"}, {"b", "a"}, {}, {}} {
			m := persistent("one")
			m.Properties, m.ApplicationProperties = &goamqp.MessageProperties{MessageID: ids[0]}, map[string]any{DuplicateID: ids[1]}
			r.check(sender.Send(t.Context(), m, nil))
		}
	}
	r.wantDepth("Q", 9)
	r.wantDepth("ONCE", 6)
}

func TestADuplicateInATransactionIsAcceptedAndFailsTheCommit(t *testing.T) {
	r := start(t)
	w := r.wire(maxFrameBytes)
	w.producer(0)
	w.coordinate()
	id := codec.Map(codec.Describe(nil, codec.ApplicationProperties)).String(DuplicateID).String("a").Done()
	attempt := func(first uint32) {
		transaction := w.declare(first)
		w.send(putWithin(first+1, transaction, false), id, dataSection("one"))
		w.wantOutcome(first+1, codec.TransactionalState)
		w.control(first+2, commit(transaction))
	}
	attempt(0)
	w.wantOutcome(2, codec.Accepted)
	attempt(3)
	w.wantFailure(w.wantOutcome(5, codec.Rejected), rolledBack, "(2003)")
	r.wantDepth("Q", 1)
}
