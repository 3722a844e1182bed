//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// A label is what a message says of itself. Its body is the label, random bytes and a checksum of both.
type label struct {
	// ID is that of the first copy; the others follow it.
	ID audit.ID
	// BindingID is shared by the messages that must reach one host, or is 0.
	BindingID  uint64
	Flow       uint8
	From       byte
	Priority   uint8
	Persistent bool
	// HasDuplicateID means that it may be sent again.
	HasDuplicateID bool
}

func (l label) flow() *flow { return &flows[l.Flow] }

const duplicateID = "_AMQ_DUPL_ID"

// longMessages lets through the longest that encode makes.
const longMessages = " MAXMSGL(8388608)"

// encode draws the message's size and lifetime. Sizes lie on both sides of where the store
// stops packing bodies, and of the 5 MiB above which it stores them in pieces.
func (l label) encode(random *rand.Rand, large int) ([]byte, error) {
	size := random.IntN(400)
	switch chance := random.IntN(1000); {
	case random.IntN(large) == 0:
		size = random.IntN(3 << 20)
		if random.IntN(8) == 0 {
			size += 5<<20 - size/3
		}
	case chance < 1:
		size = random.IntN(300 << 10)
	case chance < 10:
		size = random.IntN(32 << 10)
	}
	body, err := binary.Append(make([]byte, 0, size+64), binary.BigEndian, l)
	if err != nil {
		return nil, err
	}
	for range size / 8 {
		body = binary.BigEndian.AppendUint64(body, random.Uint64())
	}
	m := amqp.NewMessage(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
	m.Header = &amqp.MessageHeader{Durable: l.Persistent, Priority: l.Priority}
	if l.flow().together == byGroup {
		m.Properties = &amqp.MessageProperties{GroupID: new(strconv.FormatUint(l.BindingID, 10))}
	}
	m.ApplicationProperties = map[string]any{}
	if l.flow().selectors != nil {
		m.ApplicationProperties["n"] = random.Int32N(3)
	}
	if l.HasDuplicateID {
		// Non-persistent messages are numbered apart.
		m.ApplicationProperties[duplicateID] = fmt.Sprint(l.ID, l.Persistent)
	}
	if !l.flow().ordered && random.IntN(50) == 0 {
		m.Annotations = amqp.Annotations{"x-opt-delivery-delay": random.Int64N(500)}
	}
	if l.flow().deadLetters && random.IntN(2) == 0 {
		m.Header.TTL = time.Duration(1+random.IntN(1000)) * time.Millisecond
	}
	return m.MarshalBinary()
}

// A delivery is a message as a consumer got it.
type delivery struct {
	label
	host, queue string
	// marked means that it came as one that may have been delivered before.
	marked bool
	// markWasDue is what the ledger's marksDue had for it until this delivery.
	markWasDue uint8
	// mayPrecede is zero unless it is from a replicated member. It is then the number of the ledger's next delivery when its connection began.
	mayPrecede int
}

func decode(data []byte) (s delivery, err error) {
	var m amqp.Message
	if err := m.UnmarshalBinary(data); err != nil {
		return s, err
	}
	body := m.GetData()
	end := len(body) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(body[end:]) != crc32.ChecksumIEEE(body[:end]) {
		return s, errors.New("its body is not one that was put")
	}
	if _, err := binary.Decode(body, binary.BigEndian, &s.label); err != nil {
		return s, err
	}
	if m.Header == nil || m.Header.Durable != s.Persistent || m.Header.Priority != s.Priority {
		return s, errors.New("its persistence or priority has changed")
	}
	s.marked = m.Header.DeliveryCount > 0
	return s, nil
}
