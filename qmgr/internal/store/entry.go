package store

import (
	"encoding/binary"
	"iter"
	"slices"
)

// Entry is an encoded batch in one run of bytes, as it travels between instances:
// the number of its sections, and then the length and the bytes of each. The first is its head, and the others its parts.
type Entry []byte

// Entry encodes the batch.
func (b *Batch) Entry() Entry {
	head, sections := b.Encode(nil, [][]byte{nil})
	sections[0] = head
	return JoinEntry(sections)
}

// JoinEntry returns the entry that has these sections.
func JoinEntry(sections [][]byte) Entry {
	size := binary.MaxVarintLen32
	for _, section := range sections {
		size += binary.MaxVarintLen32 + len(section)
	}
	entry := binary.AppendUvarint(make([]byte, 0, size), uint64(len(sections)))
	for _, section := range sections {
		entry = append(binary.AppendUvarint(entry, uint64(len(section))), section...)
	}
	return entry
}

// Cut returns the entry's head and parts, which share its bytes.
func (e Entry) Cut() (head []byte, parts [][]byte, err error) {
	d := decoder{rest: e}
	count := d.number()
	if count == 0 || count > uint64(len(e)) {
		return nil, nil, errMalformedBatch
	}
	sections := make([][]byte, count)
	for i := range sections {
		length := d.number()
		if d.err != nil || length > uint64(len(d.rest)) {
			return nil, nil, errMalformedBatch
		}
		sections[i], d.rest = d.rest[:length:length], d.rest[length:]
	}
	if len(d.rest) > 0 {
		return nil, nil, errMalformedBatch
	}
	return sections[0], sections[1:], nil
}

// Batch decodes the entry. The batch's data and values share its bytes.
func (e Entry) Batch() (*Batch, error) {
	head, parts, err := e.Cut()
	if err != nil {
		return nil, err
	}
	b := &Batch{}
	if err := b.Decode(head, len(parts)); err != nil {
		return nil, err
	}
	for i := range b.Messages {
		if c := &b.Messages[i]; c.Action.HasData() {
			c.Data, parts = parts[0], parts[1:]
		}
	}
	for i := range b.Records {
		if c := &b.Records[i]; c.Value != nil {
			c.Value, parts = parts[0], parts[1:]
		}
	}
	return b, nil
}

// Split gives batches that together do what this one does, and have about so many bytes of bodies each at most.
// All but the last only stage bodies, so the whole takes effect with the last.
func (b *Batch) Split(limit int) iter.Seq[*Batch] {
	isBody := func(c MessageChange) bool { return c.Action == SetBody || c.Action == SetPiece }
	return func(yield func(*Batch) bool) {
		left := 0
		for _, c := range b.Messages {
			left += len(c.Data)
		}
		if left <= limit {
			yield(b)
			return
		}
		staging, size := &Batch{DiscardStaged: b.DiscardStaged, LastID: b.LastID}, 0
		for _, c := range b.Messages {
			if !isBody(c) {
				continue
			}
			if size > 0 && size+len(c.Data) > limit {
				if !yield(staging) {
					return
				}
				staging, size = &Batch{LastID: b.LastID}, 0
			}
			staging.Messages, size = append(staging.Messages, c), size+len(c.Data)
		}
		staging.Messages = append(staging.Messages, slices.DeleteFunc(slices.Clone(b.Messages), isBody)...)
		staging.Lanes, staging.Records = b.Lanes, b.Records
		yield(staging)
	}
}
