package maint

import (
	"encoding/binary"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// header is the first frame's payload.
type header struct {
	Summary
	LastID uint64
}

// messageHead is the start of a message's payload, big-endian and in this order. Its note and its body follow.
type messageHead struct {
	ID, Place, Order   uint64
	Due, Expiry, Since int64
	Epoch, Number      uint64
	Target             uint32
	// Lengths has the origin's in its first byte, which is zero in format 1, and the note's in the rest.
	Lengths         uint32
	Attempts, Flags uint16
	Priority, Hops  uint8
}

const noteLengthBits = 24

// progressEntry is the payload of a lane's numbering, likewise.
type progressEntry struct{ Lane, Epoch, SettledEpoch, SettledNumber uint64 }

func encode[T messageHead | progressEntry](fields T) []byte {
	data, _ := binary.Append(nil, binary.BigEndian, &fields) // it fails only for a type of no fixed size
	return data
}

func encodeMessage(m store.Message, note []byte) []byte {
	r := m.Ref
	return encode(messageHead{
		ID: r.ID, Place: m.Place, Order: uint64(r.Order), Due: r.Due, Expiry: r.Expiry, Since: r.Since,
		Epoch: m.At.Epoch, Number: m.At.Number, Target: r.Target, Lengths: uint32(r.OriginSize)<<noteLengthBits | uint32(len(note)),
		Attempts: r.Attempts, Flags: uint16(r.Flags), Priority: r.Priority, Hops: r.Hops,
	})
}

func decodeMessage(payload []byte) (m store.Message, body, note []byte, ok bool) {
	var h messageHead
	n, err := binary.Decode(payload, binary.BigEndian, &h)
	originSize, noteSize := uint8(h.Lengths>>noteLengthBits), int(h.Lengths%(1<<noteLengthBits))
	if err != nil || noteSize+int(originSize) > len(payload)-n {
		return m, nil, nil, false
	}
	note, body = payload[n:][:noteSize], payload[n:][noteSize:]
	m = store.Message{
		Place: h.Place, At: xmitq.Position{Epoch: h.Epoch, Number: h.Number},
		Ref: xmitq.Ref{
			ID: h.ID, Order: xmitq.Order(h.Order), Due: h.Due, Expiry: h.Expiry, Since: h.Since,
			Size: uint32(len(body)) - uint32(originSize), OriginSize: originSize,
			Target: h.Target, Attempts: h.Attempts, Flags: xmitq.Flags(h.Flags), Priority: h.Priority, Hops: h.Hops,
		},
	}
	return m, body, note, m.Ref.Flags.Has(xmitq.Persistent) && h.Priority <= 9 && m.Ref.Order.Band() <= 9
}

// encodeName starts the payload of a file or a record.
func encodeName(name string) []byte {
	return append(binary.BigEndian.AppendUint16(nil, uint16(len(name))), name...)
}

func decodeNamed(payload []byte) (name string, content []byte, ok bool) {
	if len(payload) < 2 {
		return "", nil, false
	}
	end := 2 + int(binary.BigEndian.Uint16(payload))
	if end > len(payload) {
		return "", nil, false
	}
	return string(payload[2:end]), payload[end:], true
}
