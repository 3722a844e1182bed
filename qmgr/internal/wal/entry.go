package wal

import (
	"cmp"
	"encoding/binary"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// An entry is a header and then its parts. The header is the segment's tag (8 bytes), the index (8),
// the number of parts (4), the length and the checksum of each (4 and 4), and a checksum of all that (4).
// Each part has a checksum of its own so that one body can be read, or lost, without the others.
const (
	tagBytes       = 8
	countAt        = tagBytes + 8
	tableAt        = countAt + 4
	tableRowBytes  = 8
	headerSumBytes = 4
)

var byteOrder = binary.BigEndian

// Span says where in the log a part of an entry is. The zero Span is nowhere.
type Span struct {
	offset         int64
	segment        uint64
	size, checksum uint32
}

// Size is the part's length.
func (s Span) Size() int { return int(s.size) }

// Compare orders spans as the log has them.
func (s Span) Compare(other Span) int {
	return cmp.Or(cmp.Compare(s.segment, other.segment), cmp.Compare(s.offset, other.offset))
}

// Entry is an entry that has been found in a log. Its slices are borrowed.
type Entry struct {
	Index uint64
	// Head is the first part, and Spans says where each of the others is.
	Head  []byte
	Spans []Span
}

// EntryBytes is the length of an entry with these parts.
func EntryBytes(head []byte, parts [][]byte) int64 {
	size := headerBytes(1+len(parts)) + len(head)
	for _, part := range parts {
		size += len(part)
	}
	return int64(size)
}

func headerBytes(parts int) int { return tableAt + parts*tableRowBytes + headerSumBytes }

func appendHeader(dst []byte, tag, index uint64, head []byte, parts [][]byte) []byte {
	start := len(dst)
	dst = byteOrder.AppendUint32(byteOrder.AppendUint64(byteOrder.AppendUint64(dst, tag), index), uint32(1+len(parts)))
	dst = appendRow(dst, head)
	for _, part := range parts {
		dst = appendRow(dst, part)
	}
	return byteOrder.AppendUint32(dst, durable.Checksum(dst[start:]))
}

func appendRow(dst, part []byte) []byte {
	return byteOrder.AppendUint32(byteOrder.AppendUint32(dst, uint32(len(part))), durable.Checksum(part))
}

// header is the bytes of one that has passed its checksum.
type header []byte

// cutHeader returns the header that data starts with, or nil if it is not sound.
func cutHeader(data []byte) header {
	if len(data) < tableAt {
		return nil
	}
	parts := int(byteOrder.Uint32(data[countAt:]))
	size := headerBytes(parts)
	if parts == 0 || size > len(data) || byteOrder.Uint32(data[size-headerSumBytes:]) != durable.Checksum(data[:size-headerSumBytes]) {
		return nil
	}
	return data[:size]
}

func (h header) index() uint64 { return byteOrder.Uint64(h[tagBytes:]) }

// appendSpans appends where each part is, the head first, for an entry that starts at an offset. It also returns where the entry ends.
func (h header) appendSpans(spans []Span, segment uint64, offset int64) (_ []Span, end int64) {
	end = offset + int64(len(h))
	for rows := h[tableAt : len(h)-headerSumBytes]; len(rows) > 0; rows = rows[tableRowBytes:] {
		span := Span{offset: end, segment: segment, size: byteOrder.Uint32(rows), checksum: byteOrder.Uint32(rows[4:])}
		spans, end = append(spans, span), end+int64(span.size)
	}
	return spans, end
}

// within returns the span's part, if it is sound, from bytes of its segment that start at an offset.
func (s Span) within(data []byte, offset int64) (part []byte, ok bool) {
	from := s.offset - offset
	to := from + int64(s.size)
	if from < 0 || to > int64(len(data)) {
		return nil, false
	}
	part = data[from:to:to]
	return part, durable.Checksum(part) == s.checksum
}
