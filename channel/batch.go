package channel

import (
	"encoding/binary"
	"io"
	"math"
	"net"
	"slices"
	"time"

	"github.com/siding-mq/siding/xmitq"
)

// BatchBytes is the size at which a batch is closed. Its last message may overshoot.
const BatchBytes = 256 << 10

// Message is a message in transit.
type Message struct {
	Data []byte
	// Note goes with a dead letter, and with a publication for several subscriptions.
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

// messageOverhead is about the memory that a message in transit takes besides its bytes.
const messageOverhead = 256

// Memory returns the memory that a batch takes if its messages have so many bytes in all.
func Memory(messages, bytes int) int { return messages*messageOverhead + bytes }

// Batch is a run of one lane's messages. Each persistent one takes the next number.
type Batch struct {
	// After is the sender's epoch, and the number that the batch follows.
	After    xmitq.Position
	Messages []Message
}

const (
	positionBytes      = 16
	batchHeaderBytes   = positionBytes + 2 // and the message count
	batchSizeBytes     = 4                 // the bytes of all its messages and notes, which follow from boundsVersion on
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

// writeBatches writes the batches together. It copies no large message, and keeps no buffer, since there may be many streams.
func writeBatches(w io.Writer, batches []Batch, version int) error {
	size := 0
	for _, b := range batches {
		size += frameHeaderBytes + batchHeaderBytes + batchSizeBytes
		for _, m := range b.Messages {
			size += messageHeaderBytes + originSizeBytes + len(m.Note)
			if len(m.Data) < BatchBytes {
				size += len(m.Data)
			}
		}
	}
	buffer := make([]byte, 0, size)
	var parts net.Buffers
	for _, b := range batches {
		buffer = appendBatchHeader(buffer, b, version)
		for _, m := range b.Messages {
			buffer = appendMessageHeader(buffer, m, version)
			data := m.Data
			if version < originVersion {
				data = data[:m.Size()]
			}
			if len(m.Data) < BatchBytes {
				buffer = append(buffer, data...)
				continue
			}
			parts = append(parts, buffer, data)
			buffer = buffer[len(buffer):]
		}
	}
	parts = append(parts, buffer)
	_, err := parts.WriteTo(w)
	return err
}

func appendBatchHeader(dst []byte, b Batch, version int) []byte {
	header := byteOrder.AppendUint16(appendPosition(nil, b.After), uint16(len(b.Messages)))
	if version >= boundsVersion {
		size := 0
		for _, m := range b.Messages {
			size += len(m.Note) + len(m.Data)
		}
		header = byteOrder.AppendUint32(header, uint32(size))
	}
	return appendFrame(dst, frameBatch, header)
}

// appendMessageHeader appends all that comes before the message's data.
func appendMessageHeader(dst []byte, m Message, version int) []byte {
	dst = byteOrder.AppendUint64(byteOrder.AppendUint32(dst, uint32(m.Size())), uint64(m.TTL.Milliseconds()))
	dst = byteOrder.AppendUint16(byteOrder.AppendUint16(byteOrder.AppendUint16(dst, uint16(m.Flags)), m.Attempts), uint16(len(m.Note)))
	dst = byteOrder.AppendUint64(append(dst, m.Priority, m.Hops), uint64(m.Delay.Milliseconds()))
	if version >= originVersion {
		dst = append(dst, m.OriginSize)
	}
	return append(dst, m.Note...)
}

// reservation is the memory that has been reserved for the rest of a batch.
type reservation struct {
	reserve func(bytes int) error
	// declared is what the batch's header says that it needs, until that has been reserved.
	declared, unused int
}

// use accounts for a message of some bytes, which is followed by so many more.
func (r *reservation) use(bytes, following int) error {
	need := Memory(1, bytes)
	if need > r.unused {
		more := max(need, r.declared)
		if r.declared == 0 {
			// The best guess is that the rest are a little larger than this one.
			more += Memory(following, min(following*(bytes+bytes/8), BatchBytes))
		}
		if err := r.reserve(more); err != nil {
			return err
		}
		r.declared, r.unused = 0, r.unused+more
	}
	r.unused -= need
	return nil
}

// readBatch gives each message memory of its own, since each is freed on its own. It calls reserve before it takes any.
func readBatch(r io.Reader, version int, reserve func(bytes int) error) (Batch, error) {
	header, err := expectFrame(r, frameBatch, batchHeaderBytes)
	if err != nil {
		return Batch{}, err
	}
	count := int(byteOrder.Uint16(header[positionBytes:]))
	if count > MaxBatch {
		return Batch{}, protocolError("a batch with too many messages")
	}
	memory := reservation{reserve: reserve}
	if len(header) >= batchHeaderBytes+batchSizeBytes {
		memory.declared = Memory(count, int(min(byteOrder.Uint32(header[batchHeaderBytes:]), maxMessageBytes+BatchBytes)))
	}
	b := Batch{After: parsePosition(header)}
	var fields [messageHeaderBytes + originSizeBytes]byte
	sent := fields[:]
	if version < originVersion {
		sent = fields[:messageHeaderBytes]
	}
	size := 0
	for following := count - 1; following >= 0; following-- {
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
		producers, noteSize := byteOrder.Uint32(fields[:]), uint32(byteOrder.Uint16(fields[16:]))
		if producers > maxMessageBytes {
			return Batch{}, tooLong(producers, maxMessageBytes)
		}
		dataSize := producers + uint32(m.OriginSize)
		if err := memory.use(int(noteSize+dataSize), following); err != nil {
			return Batch{}, err
		}
		if noteSize > 0 {
			if m.Note, err = readBytes(r, noteSize, maxSmallFrame); err != nil {
				return Batch{}, err
			}
		}
		m.Data = make([]byte, dataSize)
		if _, err := io.ReadFull(r, m.Data); err != nil {
			return Batch{}, err
		}
		size += m.Size()
		b.Messages = append(slices.Grow(b.Messages, following+1), m)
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
