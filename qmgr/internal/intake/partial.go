package intake

import (
	"bytes"
	"slices"
	"sync"
)

// What arrives is gathered into chunks of this size, so that tiny frames cost no more than their bytes.
const chunkBytes = 32 << 10

// Chunks are pooled: fresh memory for each would cost a large message more than copying it does.
var spareChunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// chunk is in memory, unless it has a slot in the spool.
type chunk struct {
	data []byte
	slot *slot
}

// Partial is a message that is arriving, for one goroutine at a time. Join or Drop must end it.
type Partial struct {
	intake *Intake
	chunks []chunk
	size   int
}

// Begin returns an empty Partial.
func (in *Intake) Begin() Partial { return Partial{intake: in} }

// Len returns how many bytes it holds.
func (p *Partial) Len() int { return p.size }

// Write adds to the message. It waits for no other client, and fails only if the disk does, with a refusal.
func (p *Partial) Write(data []byte) (written int, err error) {
	for written < len(data) {
		used := p.size % chunkBytes
		if used == 0 {
			if err := p.addChunk(p.size+len(data) >= chunkBytes); err != nil {
				return written, err
			}
		}
		last, part := &p.chunks[len(p.chunks)-1], data[written:min(len(data), written+chunkBytes-used)]
		if last.slot == nil {
			last.data = append(last.data, part...)
		} else if err := last.slot.write(part, used); err != nil {
			return written, err
		}
		written += len(part)
		p.size += len(part)
	}
	return written, nil
}

// addChunk counts a whole chunk against the budget, but lets the first of a short message grow as it needs.
func (p *Partial) addChunk(fullSize bool) (err error) {
	var c chunk
	in := p.intake
	if in.arriving.Add(chunkBytes) > int64(in.config.Budget.Arriving) {
		in.arriving.Add(-chunkBytes)
		if c.slot, err = in.spool.take(); err != nil {
			return err
		}
	} else if fullSize {
		c.data = spareChunks.Get().(*[chunkBytes]byte)[:0]
	}
	p.chunks = append(p.chunks, c)
	return nil
}

// Drop gives up what has arrived. It may be called again.
func (p *Partial) Drop() {
	for _, c := range p.chunks {
		if c.slot != nil {
			p.intake.spool.give(c.slot)
			continue
		}
		p.intake.arriving.Add(-chunkBytes)
		if cap(c.data) == chunkBytes {
			spareChunks.Put((*[chunkBytes]byte)(c.data[:chunkBytes]))
		}
	}
	p.chunks, p.size = nil, 0
}

// Join returns head, what has arrived and tail, in memory of their own with that much spare capacity. The caller has the message's turn.
func (p *Partial) Join(head, tail []byte, spare int) ([]byte, error) {
	defer p.Drop()
	size := len(head) + p.size + len(tail)
	if len(p.chunks) == 0 && size < chunkBytes {
		return append(append(make([]byte, 0, size+spare), head...), tail...), nil
	}
	if size <= mostJoinedAtOnce && !slices.ContainsFunc(p.chunks, func(c chunk) bool { return c.slot != nil }) {
		parts := append(make([][]byte, 0, len(p.chunks)+3), head)
		for _, c := range p.chunks {
			parts = append(parts, c.data)
		}
		// Unlike make, this does not clear the memory before it fills it.
		return bytes.Join(append(parts, tail, make([]byte, spare)), nil)[:size], nil
	}
	whole := make([]byte, size, size+spare)
	copy(whole, head)
	copy(whole[size-len(tail):], tail)
	for i, c := range p.chunks {
		if err := c.read(whole[len(head)+i*chunkBytes:][:p.lenOfChunk(i)]); err != nil {
			return nil, err
		}
	}
	return whole, nil
}

// mostJoinedAtOnce bounds a copy that the runtime can hardly interrupt. The collector waits for that, and all else may wait for the collector.
const mostJoinedAtOnce = 5 << 20

// read fills dst, which is as long as the chunk. As a call, it is where a long copy can be interrupted.
//
//go:noinline
func (c chunk) read(dst []byte) error {
	if c.slot != nil {
		return c.slot.read(dst)
	}
	copy(dst, c.data)
	return nil
}

func (p *Partial) lenOfChunk(i int) int { return min(chunkBytes, p.size-i*chunkBytes) }
