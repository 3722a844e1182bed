package codec

import (
	"encoding/binary"
	"math"
	"time"
)

// Builder appends a list or a map to a buffer. Each method adds one member and
// returns the builder to go on with; Done returns the buffer.
type Builder struct {
	buf   []byte
	start int // where the size and count go
	count uint32
}

// List starts a list at the end of buf.
func List(buf []byte) Builder { return compound(buf, formatList32) }

// Map starts a map at the end of buf. Its members are keys and values in turn.
func Map(buf []byte) Builder { return compound(buf, formatMap32) }

// Describe appends a descriptor, which applies to the value appended next.
func Describe(buf []byte, d Descriptor) []byte {
	if d <= math.MaxUint8 {
		return append(buf, formatDescribed, formatSmallUlong, byte(d))
	}
	return binary.BigEndian.AppendUint64(append(buf, formatDescribed, formatUlong), uint64(d))
}

// DescribedString returns a string with a descriptor.
func DescribedString(d Descriptor, s string) Value {
	return variable(Describe(nil, d), formatString8, s)
}

// AppendData appends a message's data section.
func AppendData(buf, data []byte) []byte { return variable(Describe(buf, Data), formatBinary8, data) }

// Composite starts a described list at the end of buf.
func Composite(buf []byte, d Descriptor) Builder { return List(Describe(buf, d)) }

func compound(buf []byte, format byte) Builder {
	return Builder{buf: append(buf, format, 0, 0, 0, 0, 0, 0, 0, 0), start: len(buf) + 1}
}

// Done finishes the list or map.
func (b Builder) Done() []byte {
	binary.BigEndian.PutUint32(b.buf[b.start:], uint32(len(b.buf)-b.start-4))
	binary.BigEndian.PutUint32(b.buf[b.start+4:], b.count)
	return b.buf
}

func (b Builder) with(buf []byte) Builder {
	return Builder{buf: buf, start: b.start, count: b.count + 1}
}

// Null adds a null.
func (b Builder) Null() Builder { return b.with(append(b.buf, formatNull)) }

// Value adds a value that is already encoded; an absent one is null.
func (b Builder) Value(v Value) Builder {
	if len(v) == 0 {
		return b.Null()
	}
	return b.with(append(b.buf, v...))
}

// Bool adds a boolean.
func (b Builder) Bool(value bool) Builder {
	if value {
		return b.with(append(b.buf, formatTrue))
	}
	return b.with(append(b.buf, formatFalse))
}

// Ubyte adds a ubyte.
func (b Builder) Ubyte(n uint8) Builder { return b.with(append(b.buf, formatUbyte, n)) }

// Ushort adds a ushort.
func (b Builder) Ushort(n uint16) Builder {
	return b.with(binary.BigEndian.AppendUint16(append(b.buf, formatUshort), n))
}

// Uint adds a uint.
func (b Builder) Uint(n uint32) Builder {
	if n <= math.MaxUint8 {
		return b.with(append(b.buf, formatSmallUint, byte(n)))
	}
	return b.with(binary.BigEndian.AppendUint32(append(b.buf, formatUint), n))
}

// Ulong adds a ulong.
func (b Builder) Ulong(n uint64) Builder {
	return b.with(binary.BigEndian.AppendUint64(append(b.buf, formatUlong), n))
}

// Int adds an int.
func (b Builder) Int(n int32) Builder {
	return b.with(binary.BigEndian.AppendUint32(append(b.buf, formatInt), uint32(n)))
}

// Long adds a long.
func (b Builder) Long(n int64) Builder {
	return b.with(binary.BigEndian.AppendUint64(append(b.buf, formatLong), uint64(n)))
}

// Time adds a timestamp.
func (b Builder) Time(t time.Time) Builder {
	return b.with(binary.BigEndian.AppendUint64(append(b.buf, formatTimestamp), uint64(t.UnixMilli())))
}

// String adds a string.
func (b Builder) String(s string) Builder { return b.with(variable(b.buf, formatString8, s)) }

// Symbol adds a symbol.
func (b Builder) Symbol(s string) Builder { return b.with(variable(b.buf, formatSymbol8, s)) }

// Binary adds a binary value.
func (b Builder) Binary(data []byte) Builder { return b.with(variable(b.buf, formatBinary8, data)) }

// Symbols adds an array of symbols.
func (b Builder) Symbols(names ...string) Builder {
	array := compound(b.buf, formatArray32)
	array.buf = append(array.buf, formatSymbol32)
	for _, name := range names {
		array = array.with(append(binary.BigEndian.AppendUint32(array.buf, uint32(len(name))), name...))
	}
	return b.with(array.Done())
}

func variable[T string | []byte](buf []byte, narrow byte, content T) []byte {
	if len(content) <= math.MaxUint8 {
		buf = append(buf, narrow, byte(len(content)))
	} else {
		buf = binary.BigEndian.AppendUint32(append(buf, narrow|0x10), uint32(len(content)))
	}
	return append(buf, content...)
}
