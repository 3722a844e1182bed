package amqp

import (
	"bytes"
	"sync"
)

// Frames are gathered into chunks of this size, so that tiny frames cost no more than their bytes.
const chunkBytes = 32 << 10

// Chunks are pooled: fresh memory for each would cost a large message more than copying it does.
var spareChunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// inboundDelivery is a delivery from the client, whose frames are being gathered.
type inboundDelivery struct {
	id, format  uint32
	settled     bool
	transacted  bool
	transaction []byte // its id
	fromJMS     bool   // by its first frame, which is all that may be seen of an oversize message
	chunks      [][]byte
	size        int
	// maxBytes is the queue manager's MAXMSGL, for a message of several frames. Past it, bytes are only counted.
	maxBytes int
}

func (a *inboundDelivery) oversize() bool { return a.maxBytes > 0 && a.size > a.maxBytes }

func (a *inboundDelivery) add(payload []byte) {
	if a.maxBytes > 0 && a.size+len(payload) > a.maxBytes {
		a.chunks, a.size = nil, a.size+len(payload)
		return
	}
	for len(payload) > 0 {
		if a.size%chunkBytes == 0 {
			var chunk []byte
			if a.size+len(payload) >= chunkBytes {
				chunk = spareChunks.Get().(*[chunkBytes]byte)[:0]
			}
			a.chunks = append(a.chunks, chunk)
		}
		last := &a.chunks[len(a.chunks)-1]
		n := min(len(payload), chunkBytes-len(*last))
		*last, payload, a.size = append(*last, payload[:n]...), payload[n:], a.size+n
	}
}

// join returns the whole message in memory of its own, with that much spare capacity, and gives up the chunks.
func (a *inboundDelivery) join(last []byte, spare int) []byte {
	if a.chunks == nil && len(last) < chunkBytes {
		return append(make([]byte, 0, len(last)+spare), last...)
	}
	// Unlike make, this does not clear the memory before it fills it.
	whole := bytes.Join(append(a.chunks, last, make([]byte, spare)), nil)
	for _, chunk := range a.chunks {
		if cap(chunk) == chunkBytes {
			spareChunks.Put((*[chunkBytes]byte)(chunk[:chunkBytes]))
		}
	}
	a.chunks = nil
	return whole[:len(whole)-spare]
}
