package main

import (
	"net"
	"testing"
	"time"
)

func TestTheNullServerPassesEveryMessageOnTurnAfterTurn(t *testing.T) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	go func() { _ = serveNull(listener) }()
	b, queue := &bench{ctx: t.Context(), turn: time.Minute}, amqpQueue{listener.Addr().String(), "Q"}
	// Each of the first and the last needs the consumer's credit renewed, and the last takes several frames a message.
	for _, each := range []traffic{
		{bytes: 1024, inFlight: 256, count: 3000},
		{bytes: 1024, inFlight: 1, count: 20},
		{bytes: 1 << 20, inFlight: 16, count: 70},
	} {
		if s, err := b.drive(each, b.throughAMQP(queue, queue)); err != nil || s.messages != each.count {
			t.Errorf("%+v: %d messages, error %v", each, s.messages, err)
		}
	}
}
