//go:build linux

package main

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// history writes to a ledger as clients would.
type history struct{ ledger }

func (h *history) sent(address string, bindingID uint64) label {
	m := label{Flow: uint8(slices.IndexFunc(flows, func(f flow) bool { return f.address == address })), BindingID: bindingID, From: 'A', Persistent: true}
	h.put(&m)
	return m
}

func (h *history) confirmedPut(address string, bindingID uint64) label {
	m := h.sent(address, bindingID)
	h.answered(true, m)
	return m
}

func (h *history) got(m label, queue, host string) []delivery {
	s := delivery{label: m, queue: queue, host: host}
	h.delivered(&s)
	return []delivery{s}
}

func (h *history) consumed(m label, queue, host string) { h.acknowledged(true, h.got(m, queue, host)) }

func TestLedgerCatchesEachBrokenPromise(t *testing.T) {
	for want, play := range map[string]func(*history){
		"lost 1": func(h *history) { h.consumed(h.confirmedPut("NEWS", 0), "NEWS.1", "A") },
		"doubled 1": func(h *history) {
			m := h.confirmedPut("EXPIRING", 0)
			h.consumed(m, "EXPIRING", "A")
			h.consumed(m, deadQueue, "A")
		},
		"invented 1": func(h *history) {
			m := h.sent("SHARED", 0)
			h.transactionEnded(false, true, []label{m})
			h.consumed(m, "SHARED", "B")
		},
		"out of order 1": func(h *history) {
			first, second := h.confirmedPut("RANKED", 0), h.confirmedPut("RANKED", 0)
			h.consumed(second, "RANKED", "C")
			h.consumed(first, "RANKED", "C")
		},
		"outranked 1":      func(h *history) { h.consumed(h.confirmedPut("RANKED", 0), "RANKED", "D") },
		"forwards nothing": func(h *history) { h.consumed(h.confirmedPut("LOCAL", 0), "LOCAL", "C") },
		"no cause to be":   func(h *history) { h.consumed(h.confirmedPut("SHARED", 0), deadQueue, "B") },
		"bound with others": func(h *history) {
			h.consumed(h.confirmedPut("BOUND", 7), "BOUND", "B")
			h.consumed(h.confirmedPut("BOUND", 7), "BOUND", "C")
		},
		"committed in part": func(h *history) {
			puts := []label{h.sent("SHARED", 0), h.sent("SHARED", 0)}
			h.transactionEnded(true, false, puts)
			h.consumed(puts[0], "SHARED", "B")
		},
		"messages [1 2] arrived, and [3] did not": func(h *history) {
			unanswered := h.sent("ORDERS", 0)
			h.consumed(unanswered, "ORDERS", "B")
			h.consumed(unanswered, "ORDERS.STREAM", "D")
		},
		"not marked": func(h *history) {
			m := h.confirmedPut("SHARED", 0)
			h.acknowledged(false, h.got(m, "SHARED", "B"))
			h.consumed(m, "SHARED", "B")
		},
		"not marked as delivered before, though it was, on B": func(h *history) {
			m := h.confirmedPut("SHARED", 0)
			h.got(m, "SHARED", "B") // and the connection is lost
			again := delivery{label: m, queue: "SHARED", host: "C", marked: true}
			h.delivered(&again)
			h.closingWith([]delivery{again})
			h.consumed(m, "SHARED", "C")
		},
	} {
		var h history
		if play(&h); h.judge() || !strings.Contains(h.String(), want) {
			t.Errorf("the verdict should be a failure with %q:\n%v", want, &h)
		}
	}
}

func TestLedgerAllowsEitherEndOfWhatWasNotAnswered(t *testing.T) {
	var h history
	h.transactionEnded(true, false, []label{h.sent("SHARED", 0), h.sent("SHARED", 0)})
	committed := h.sent("SHARED", 0)
	h.transactionEnded(true, false, []label{committed})
	h.acknowledged(false, h.got(committed, "SHARED", "B"))
	if !h.judge() {
		t.Error(&h)
	}
}

func TestLedgerExcusesTheMarkOnlyForADeliveryThatACloseReturned(t *testing.T) {
	var h history
	m := h.confirmedPut("SHARED", 0)
	h.closingWith(h.got(m, "SHARED", "B"))
	h.got(m, "SHARED", "B")
	if h.problemCount != 0 {
		t.Error(&h)
	}
	h.got(m, "SHARED", "B")
	if h.problemCount != 1 {
		t.Error(&h)
	}
}

func TestAChangedBodyIsNoticed(t *testing.T) {
	sent := label{ID: 7, BindingID: 3, Flow: 1, From: 'B', Priority: 9, Persistent: true}
	data, err := sent.encode(rand.New(rand.NewPCG(1, 1)), 1)
	must(t, err)
	if got, err := decode(data); err != nil || got.label != sent {
		t.Errorf("got %+v, %v", got, err)
	}
	data[len(data)-8] ^= 1
	if _, err := decode(data); err == nil {
		t.Error("a flipped bit passed")
	}
}

func TestLedgerLetsOnlyAMarkedDeliveryOvertakeOneFromAFrozenInstance(t *testing.T) {
	for _, c := range []struct {
		marked     bool
		mayPrecede int
		want       bool
	}{{true, 1, true}, {false, 1, false}, {true, 2, false}, {true, 0, false}} {
		var h history
		m := h.confirmedPut("SHARED", 0)
		first := delivery{label: m, queue: "SHARED", host: "C", marked: c.marked}
		h.delivered(&first)
		h.delivered(&delivery{label: m, queue: "SHARED", host: "B", mayPrecede: c.mayPrecede})
		if h.acknowledged(true, []delivery{first}); h.judge() != c.want {
			t.Errorf("the verdict on %+v is wrong:\n%v", c, &h)
		}
	}
}
