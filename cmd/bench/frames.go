package main

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
)

// This is as much of AMQP 1.0's encoding as the null server needs. It trusts its input, which comes from our own client.

type performative byte

const (
	openFrame performative = 0x10 + iota
	beginFrame
	attachFrame
	flowFrame
	transferFrame
	dispositionFrame
	detachFrame
	endFrame
	closeFrame

	saslMechanismsFrame performative = 0x40
	saslOutcomeFrame    performative = 0x44
)

// encoded is one value as it is on the wire.
type encoded []byte

var (
	encodedNull     = encoded{0x40}
	encodedTrue     = encoded{0x41}
	encodedFalse    = encoded{0x42}
	encodedAccepted = encoded{0, 0x53, 0x24, 0x45}
)

func encodeUint(n uint32) encoded { return binary.BigEndian.AppendUint32(encoded{0x70}, n) }

func (e encoded) isTrue() bool { return e[0] == encodedTrue[0] }

func (e encoded) uint() (n uint32) {
	for _, digit := range e[1:] {
		n = n<<8 | uint32(digit)
	}
	return n
}

// encodedSize is the length of the value at the front, which follows from the high half of its first byte.
func encodedSize(data []byte) int {
	switch category := data[0] >> 4; category {
	case 0:
		descriptor := 1 + encodedSize(data[1:])
		return descriptor + encodedSize(data[descriptor:])
	case 4:
		return 1
	case 0xa, 0xc, 0xe:
		return 2 + int(data[1])
	case 0xb, 0xd, 0xf:
		return 5 + int(binary.BigEndian.Uint32(data[1:]))
	default:
		return 1 + 1<<(category-5)
	}
}

type frame struct {
	kind    performative
	fields  []encoded
	payload []byte
}

// field is null if the frame ends before it.
func (f frame) field(i int) encoded {
	if i >= len(f.fields) {
		return encodedNull
	}
	return f.fields[i]
}

// readFrame gives a heartbeat as a frame of no kind.
func readFrame(in *bufio.Reader) (f frame, err error) {
	header, err := in.Peek(4)
	if err != nil {
		return f, err
	}
	data := make([]byte, binary.BigEndian.Uint32(header))
	if _, err := io.ReadFull(in, data); err != nil || len(data) == 8 {
		return f, err
	}
	const kindAt, listAt = 10, 11
	end := listAt + encodedSize(data[listAt:])
	f.kind, f.payload = performative(data[kindAt]), data[end:]
	at := listAt + 3
	if data[listAt] == 0xd0 {
		at = listAt + 9
	}
	for at < end {
		next := at + encodedSize(data[at:])
		f.fields, at = append(f.fields, data[at:next]), next
	}
	return f, nil
}

// writeFrame leaves any error for the writer's next flush.
func writeFrame(out *bufio.Writer, kind performative, payload []byte, fields ...encoded) {
	var layer byte
	if kind >= saslMechanismsFrame {
		layer = 1
	}
	list := slices.Concat(fields...)
	data := binary.BigEndian.AppendUint32(out.AvailableBuffer(), uint32(20+len(list)+len(payload)))
	data = append(data, 2, layer, 0, 0, 0, 0x53, byte(kind), 0xd0)
	data = binary.BigEndian.AppendUint32(data, uint32(4+len(list)))
	data = binary.BigEndian.AppendUint32(data, uint32(len(fields)))
	_, _ = out.Write(append(data, list...))
	_, _ = out.Write(payload)
}
