//go:build linux

package main

import (
	"context"
	"crypto/rand"

	"github.com/Azure/go-amqp"
)

// A replicated member has a queue that nobody gets from. It gives a refill something to copy, a flipped
// bit something to hit, and a comparison of stores old messages as well as new ones.
const (
	standingQueue = "STANDING"
	standingDepth = 1000
)

// fillStandingQueue also grants a right, which every copy of the store must then have.
func (m *member) fillStandingQueue(ctx context.Context) error {
	_, err := m.run(ctx, "DEFINE QLOCAL("+standingQueue+")", "SET AUTHREC PROFILE("+standingQueue+") OBJTYPE(QUEUE) GROUP('readers') AUTHADD(BROWSE)")
	if err != nil {
		return err
	}
	return eventually(ctx, m.putStanding)
}

// putStanding may be repeated, since its messages have duplicate ids.
func (m *member) putStanding() error {
	active, err := m.active()
	if err != nil {
		return err
	}
	conn, err := active.connect()
	if err != nil {
		return err
	}
	defer conn.Drop()
	err = conn.OpenSender(standingQueue)
	ids := make([]uint32, standingDepth)
	for n := 0; n < len(ids) && err == nil; n++ {
		var message []byte
		if message, err = standingMessage(n); err == nil {
			ids[n], err = conn.Put(message, nil)
		}
	}
	for n := 0; n < len(ids) && err == nil; n++ {
		err = conn.Confirmed(ids[n])
	}
	return err
}

// standingMessage makes one in twenty too long to be packed with others.
func standingMessage(number int) ([]byte, error) {
	body := make([]byte, 500+number)
	if number%20 == 0 {
		body = make([]byte, 40<<10)
	}
	rand.Read(body)
	m := amqp.NewMessage(body)
	m.Header, m.ApplicationProperties = &amqp.MessageHeader{Durable: true}, map[string]any{duplicateID: number}
	return m.MarshalBinary()
}
