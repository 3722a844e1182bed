package channel

import (
	"encoding/binary"
	"io"
	"math"
	"time"

	"github.com/siding-mq/siding/xmitq"
)

// BatchBytes is the size at which a batch is closed. Its last message may overshoot.
const BatchBytes = 256 << 10

// Message is a message in transit.
type Message struct {
	Data []byte
	// Note goes with a dead letter.
	Note     []byte
	Attempts uint16
	Priority uint8
	Flags    xmitq.Flags
	Hops     uint8
	// OriginSize is how many bytes at the end of Data say who put it and when. A peer of version 1 is not sent them.
	OriginSize uint8
	// TTL is the time left to live, and Delay the time until it is due, so that clocks need not agree. Zero means none.
	TTL, Delay time.Duration
}

// Size is the length of the message as its producer sent it, which is what limits and credit count.
func (m Message) Size() int { return len(m.Data) - int(m.OriginSize) }

// Batch is a run of one lane's messages. Each persistent one takes the next number.
type Batch struct {
	// After is the sender's epoch, and the number that the batch follows.
	After    xmitq.Position
	Messages []Message
}

const (
	positionBytes      = 16
	batchHeaderBytes   = positionBytes + 2 // and the message count
	messageHeaderBytes = 28                // size, milliseconds to live, flags, attempts, size of the note, priority, hops, milliseconds until due
	originSizeBytes    = 1                 // which follow them, from originVersion on
	receiptBytes       = 37                // four counts, reason, refused; the text follows
)

// maxMilliseconds is the most that a Duration holds.
const maxMilliseconds = uint64(math.MaxInt64 / time.Millisecond)

var byteOrder = binary.BigEndian

func appendPosition(dst []byte, p xmitq.Position) []byte {
	return byteOrder.AppendUint64(byteOrder.AppendUint64(dst, p.Epoch), p.Number)
}

func parsePosition(b []byte) xmitq.Position {
	return xmitq.Position{Epoch: byteOrder.Uint64(b), Number: byteOrder.Uint64(b[8:])}
}

func appendBool(dst []byte, set bool) []byte {
	if set {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func appendBatch(dst []byte, b Batch, version int) []byte {
	header := byteOrder.AppendUint16(appendPosition(nil, b.After), uint16(len(b.Messages)))
	dst = appendFrame(dst, frameBatch, header)
	for _, m := range b.Messages {
		dst = byteOrder.AppendUint64(byteOrder.AppendUint32(dst, uint32(m.Size())), uint64(m.TTL.Milliseconds()))
		dst = byteOrder.AppendUint16(byteOrder.AppendUint16(byteOrder.AppendUint16(dst, uint16(m.Flags)), m.Attempts), uint16(len(m.Note)))
		dst = byteOrder.AppendUint64(append(dst, m.Priority, m.Hops), uint64(m.Delay.Milliseconds()))
		data := m.Data[:m.Size()]
		if version >= originVersion {
			dst, data = append(dst, m.OriginSize), m.Data
		}
		dst = append(append(dst, m.Note...), data...)
	}
	return dst
}

// readBatch gives each message memory of its own, since each is freed on its own.
func readBatch(r io.Reader, version int) (Batch, error) {
	header, err := expectFrame(r, frameBatch, batchHeaderBytes)
	if err != nil {
		return Batch{}, err
	}
	count := int(byteOrder.Uint16(header[positionBytes:]))
	if count > MaxBatch {
		return Batch{}, protocolError("a batch with too many messages")
	}
	b := Batch{After: parsePosition(header), Messages: make([]Message, count)}
	var fields [messageHeaderBytes + originSizeBytes]byte
	sent := fields[:]
	if version < originVersion {
		sent = fields[:messageHeaderBytes]
	}
	size := 0
	for i := range b.Messages {
		if _, err := io.ReadFull(r, sent); err != nil {
			return Batch{}, err
		}
		m := Message{
			TTL: time.Duration(byteOrder.Uint64(fields[4:])) * time.Millisecond, Flags: xmitq.Flags(byteOrder.Uint16(fields[12:])),
			Attempts: byteOrder.Uint16(fields[14:]), Priority: fields[18], Hops: fields[19], OriginSize: fields[messageHeaderBytes],
			Delay: time.Duration(byteOrder.Uint64(fields[20:])) * time.Millisecond,
		}
		if m.Priority > 9 || max(byteOrder.Uint64(fields[4:]), byteOrder.Uint64(fields[20:])) > maxMilliseconds || size >= BatchBytes {
			return Batch{}, protocolError("a batch with a bad priority, expiry or size")
		}
		if size := byteOrder.Uint16(fields[16:]); size > 0 {
			if m.Note, err = readBytes(r, uint32(size), maxSmallFrame); err != nil {
				return Batch{}, err
			}
		}
		producers := byteOrder.Uint32(fields[:])
		if producers > maxMessageBytes {
			return Batch{}, tooLong(producers, maxMessageBytes)
		}
		m.Data = make([]byte, producers+uint32(m.OriginSize))
		if _, err := io.ReadFull(r, m.Data); err != nil {
			return Batch{}, err
		}
		size += m.Size()
		b.Messages[i] = m
	}
	return b, nil
}

func writeReceipt(w io.Writer, r xmitq.Receipt) error {
	payload := byteOrder.AppendUint64(byteOrder.AppendUint64(byteOrder.AppendUint64(nil, r.Accepted), r.MaxMessages), r.MaxBytes)
	payload = appendBool(byteOrder.AppendUint32(byteOrder.AppendUint64(payload, r.MaxMoved), uint32(r.Reason)), r.Refused)
	return writeFrame(w, frameReceipt, append(payload, r.Text...))
}

func readReceipt(r io.Reader) (xmitq.Receipt, error) {
	b, err := expectFrame(r, frameReceipt, receiptBytes)
	if err != nil {
		return xmitq.Receipt{}, err
	}
	return xmitq.Receipt{
		Accepted: byteOrder.Uint64(b), MaxMessages: byteOrder.Uint64(b[8:]), MaxBytes: byteOrder.Uint64(b[16:]),
		MaxMoved: byteOrder.Uint64(b[24:]), Reason: int(byteOrder.Uint32(b[32:])), Refused: b[36] != 0, Text: string(b[receiptBytes:]),
	}, nil
}
