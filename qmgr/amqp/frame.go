package amqp

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"sync"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

type frameType byte

const (
	frameAMQP frameType = 0
	frameSASL frameType = 1

	frameHeaderBytes = 8
	minFrameBytes    = 512 // what every peer must accept
	readBufferBytes  = 16 << 10
	// A buffer for large frames holds two at least, so that one read can bring several.
	largeBufferBytes = 2 * maxFrameBytes

	// Copying a payload shorter than this costs less than giving it a place of its own in the write.
	copyBelowBytes = 2 << 10
)

// frame refers to the reader's buffer, and is good until the next is read.
type frame struct {
	channel      uint16
	performative codec.Descriptor
	fields       codec.Fields
	payload      []byte
}

type frameReader struct {
	in *bufio.Reader
	// small is nil until a frame does not fit its buffer. In is then a large one, which reads from it.
	small *bufio.Reader
}

// next returns the next frame that is not empty.
func (r *frameReader) next(want frameType) (frame, error) {
	for {
		header, err := r.take(frameHeaderBytes)
		if err != nil {
			return frame{}, err
		}
		size, offset := int64(binary.BigEndian.Uint32(header)), 4*int64(header[4])
		channel := binary.BigEndian.Uint16(header[6:])
		switch {
		case size > maxFrameBytes:
			return frame{}, failf(framingError, "a frame of %d bytes is over the limit of %d", size, maxFrameBytes)
		case offset < frameHeaderBytes || offset > size || frameType(header[5]) != want:
			return frame{}, failf(framingError, "%x is not a frame header", header)
		}
		body, err := r.take(int(size - frameHeaderBytes))
		if err != nil {
			return frame{}, err
		}
		body = body[offset-frameHeaderBytes:]
		if len(body) == 0 {
			r.shrink()
			continue
		}
		value, payload, err := codec.Parse(body)
		if err != nil {
			return frame{}, failf(decodeError, "malformed frame: %v", err)
		}
		performative, fields, _ := value.Described()
		return frame{channel: channel, performative: performative, fields: fields.Fields(), payload: payload}, nil
	}
}

// shrink gives up a large buffer, since a peer that sends an empty frame is idle, and should cost little.
func (r *frameReader) shrink() {
	if r.small != nil && r.in.Buffered() == 0 {
		r.in, r.small = r.small, nil
	}
}

// take returns the next n bytes. It takes a large buffer only once those that have arrived fill the small one.
func (r *frameReader) take(n int) ([]byte, error) {
	if n > r.in.Size() {
		if _, err := r.in.Peek(r.in.Size()); err != nil {
			return nil, err
		}
		r.small, r.in = r.in, bufio.NewReaderSize(r.in, largeBufferBytes)
	}
	b, err := r.in.Peek(n)
	if err == nil {
		_, err = r.in.Discard(n)
	}
	return b, err
}

// writeBuffer gathers frames for one write to the socket.
type writeBuffer struct {
	buf      []byte
	borrowed []borrowed
	size     int
}

// borrowed is a payload that is written from where it lies, after buf[:at].
type borrowed struct {
	at   int
	data []byte
}

// Write buffers are pooled so that an idle connection holds none.
var writeBuffers = sync.Pool{New: func() any { return new(writeBuffer) }}

// add appends a frame. The parts of its payload must not change until they are written.
func (o *writeBuffer) add(kind frameType, channel uint16, body []byte, payload ...[]byte) {
	size := frameHeaderBytes + len(body)
	for _, part := range payload {
		size += len(part)
	}
	o.size += size
	o.buf = binary.BigEndian.AppendUint32(o.buf, uint32(size))
	o.buf = append(o.buf, frameHeaderBytes/4, byte(kind), byte(channel>>8), byte(channel))
	o.buf = append(o.buf, body...)
	for _, part := range payload {
		if len(part) < copyBelowBytes {
			o.buf = append(o.buf, part...)
		} else {
			o.borrowed = append(o.borrowed, borrowed{at: len(o.buf), data: part})
		}
	}
}

// flush writes the frames and empties the buffer.
func (o *writeBuffer) flush(w io.Writer) error {
	parts := make(net.Buffers, 0, 2*len(o.borrowed)+1)
	from := 0
	for _, b := range o.borrowed {
		parts = append(parts, o.buf[from:b.at], b.data)
		from = b.at
	}
	parts = append(parts, o.buf[from:])
	_, err := parts.WriteTo(w)
	clear(o.borrowed)
	*o = writeBuffer{buf: o.buf[:0], borrowed: o.borrowed[:0]}
	return err
}
