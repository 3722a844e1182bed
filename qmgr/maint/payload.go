package maint

import (
	"encoding/binary"

	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// header is the first frame's payload.
type header struct {
	Summary
	LastID uint64
}

// messageHead is the start of a message's payload, big-endian and in this order. From format 2 its
// FirstPiece follows. Then come its note and, unless the message before has the same FirstPiece, its body.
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

const (
	noteLengthBits = 24
	// firstSharingVersion is the first in which the copies of a message have one body.
	firstSharingVersion = 2
)

// sharedBody is the body of the last message, if the next may share it.
type sharedBody struct {
	firstPiece uint64
	data       []byte
}

func (s sharedBody) isOf(m store.Message) bool {
	return m.FirstPiece != 0 && m.FirstPiece == s.firstPiece
}

// progressEntry is the payload of a lane's numbering, likewise.
type progressEntry struct{ Lane, Epoch, SettledEpoch, SettledNumber uint64 }

func encode[T messageHead | progressEntry](fields T) []byte {
	data, _ := binary.Append(nil, binary.BigEndian, &fields) // it fails only for a type of no fixed size
	return data
}

func encodeMessage(m store.Message, note []byte) []byte {
	r := m.Ref
	head := encode(messageHead{
		ID: r.ID, Place: m.Place, Order: uint64(r.Order), Due: r.Due, Expiry: r.Expiry, Since: r.Since,
		Epoch: m.At.Epoch, Number: m.At.Number, Target: r.Target, Lengths: uint32(r.OriginSize)<<noteLengthBits | uint32(len(note)),
		Attempts: r.Attempts, Flags: uint16(r.Flags), Priority: r.Priority, Hops: r.Hops,
	})
	return binary.BigEndian.AppendUint64(head, m.FirstPiece)
}

func decodeMessage(payload []byte, version int, last sharedBody) (m store.Message, body, note []byte, ok bool) {
	var h messageHead
	n, err := binary.Decode(payload, binary.BigEndian, &h)
	if err == nil && version >= firstSharingVersion {
		var more int
		more, err = binary.Decode(payload[n:], binary.BigEndian, &m.FirstPiece)
		n += more
	}
	originSize, noteSize := uint8(h.Lengths>>noteLengthBits), int(h.Lengths%(1<<noteLengthBits))
	if err != nil || noteSize > len(payload)-n {
		return m, nil, nil, false
	}
	note, body = payload[n:][:noteSize], payload[n:][noteSize:]
	if last.isOf(m) {
		if len(body) > 0 {
			return m, nil, nil, false
		}
		body = last.data
	}
	if int(originSize) > len(body) {
		return m, nil, nil, false
	}
	m = store.Message{
		Place: h.Place, At: xmitq.Position{Epoch: h.Epoch, Number: h.Number}, FirstPiece: m.FirstPiece,
		Ref: xmitq.Ref{
			ID: h.ID, Order: xmitq.Order(h.Order), Due: h.Due, Expiry: h.Expiry, Since: h.Since,
			Size: uint32(len(body)) - uint32(originSize), OriginSize: originSize,
			Target: h.Target, Attempts: h.Attempts, Flags: xmitq.Flags(h.Flags), Priority: h.Priority, Hops: h.Hops,
		},
	}
	m.Ref = queue.InGroup(m.Ref, "", body[:m.Ref.Size])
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
