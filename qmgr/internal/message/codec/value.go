// Package codec reads and writes the AMQP 1.0 type system (part 1 of the
// specification).
//
// Reading never copies and never allocates: a Value is a slice of the bytes it
// was read from, and every length is checked against the bytes that are really
// there. Work is linear in the input, whatever counts it claims. No method
// panics on malformed bytes.
package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// MaxDepth is how many lists, maps, arrays and descriptors may enclose a value.
const MaxDepth = 64

// Format codes.
const (
	formatDescribed  = 0x00
	formatNull       = 0x40
	formatTrue       = 0x41
	formatFalse      = 0x42
	formatUint0      = 0x43
	formatUlong0     = 0x44
	formatList0      = 0x45
	formatUbyte      = 0x50
	formatByte       = 0x51
	formatSmallUint  = 0x52
	formatSmallUlong = 0x53
	formatSmallInt   = 0x54
	formatSmallLong  = 0x55
	formatBool       = 0x56
	formatUshort     = 0x60
	formatShort      = 0x61
	formatUint       = 0x70
	formatInt        = 0x71
	formatFloat      = 0x72
	formatChar       = 0x73
	formatDecimal32  = 0x74
	formatUlong      = 0x80
	formatLong       = 0x81
	formatDouble     = 0x82
	formatTimestamp  = 0x83
	formatDecimal64  = 0x84
	formatDecimal128 = 0x94
	formatUUID       = 0x98
	formatBinary8    = 0xa0
	formatString8    = 0xa1
	formatSymbol8    = 0xa3
	formatBinary32   = 0xb0
	formatString32   = 0xb1
	formatSymbol32   = 0xb3
	formatList8      = 0xc0
	formatMap8       = 0xc1
	formatList32     = 0xd0
	formatMap32      = 0xd1
	formatArray8     = 0xe0
	formatArray32    = 0xf0
)

var (
	errTruncated = errors.New("a value runs past the end of what holds it")
	errCount     = errors.New("a list, map or array does not hold the number of values it claims")
	errTooDeep   = fmt.Errorf("values are nested more than %d levels deep", MaxDepth)
)

// Value is exactly one encoded value. A nil Value is absent, and reads as null.
type Value []byte

// Split cuts the first value off b without looking inside lists, maps and arrays.
func Split(b []byte) (v Value, rest []byte, err error) {
	if n := shortLength(b); n > 0 {
		return b[:n], b[n:], nil
	}
	rest, err = skip(b, 0, false)
	if err != nil {
		return nil, nil, err
	}
	return b[:len(b)-len(rest)], rest, nil
}

// shapes gives, for each format, the length of a value of fixed width, or sized
// if one byte of size follows the format code. It is 0 for all others.
var shapes = func() (table [256]uint8) {
	const widest = 16
	for format := range table {
		switch _, rest, err := cut(byte(format), make([]byte, widest)); {
		case err != nil:
		case format < formatBinary8:
			table[format] = uint8(1 + widest - len(rest))
		case len(rest) == widest-1:
			table[format] = sized
		}
	}
	return table
}()

const sized = 0xff

// shortLength is the length of b's first value, or 0 if that takes more than
// a look at two bytes to tell. Selectors spend most of their time here.
func shortLength(b []byte) int {
	if len(b) < 2 {
		return 0
	}
	n := int(shapes[b[0]])
	if n == sized {
		n = 2 + int(b[1])
	}
	if n > len(b) {
		return 0
	}
	return n
}

// Parse is Split, and also checks everything inside the value.
func Parse(b []byte) (v Value, rest []byte, err error) {
	rest, err = skip(b, 0, true)
	if err != nil {
		return nil, nil, err
	}
	return b[:len(b)-len(rest)], rest, nil
}

func skip(b []byte, depth int, deep bool) ([]byte, error) {
	format, b, depth, err := constructor(b, depth, deep)
	if err != nil {
		return nil, err
	}
	return skipContent(format, b, depth, deep)
}

// constructor reads a format code and any descriptors before it. Each descriptor counts as a level towards MaxDepth.
func constructor(b []byte, depth int, deep bool) (format byte, rest []byte, inner int, err error) {
	for len(b) > 0 && b[0] == formatDescribed {
		depth++
		if depth > MaxDepth {
			return 0, nil, 0, errTooDeep
		}
		if b, err = skip(b[1:], depth, deep); err != nil {
			return 0, nil, 0, err
		}
	}
	if len(b) == 0 {
		return 0, nil, 0, errTruncated
	}
	return b[0], b[1:], depth, nil
}

func skipContent(format byte, b []byte, depth int, deep bool) ([]byte, error) {
	content, rest, err := cut(format, b)
	if err == nil && deep && format >= formatList8 {
		err = checkCompound(format, content, depth+1)
	}
	return rest, err
}

// cut separates the content that follows a format code, without its size, from what comes after.
func cut(format byte, b []byte) (content, rest []byte, err error) {
	var size uint64
	switch format {
	case formatNull, formatTrue, formatFalse, formatUint0, formatUlong0, formatList0:
	case formatUbyte, formatByte, formatSmallUint, formatSmallUlong, formatSmallInt, formatSmallLong, formatBool:
		size = 1
	case formatUshort, formatShort:
		size = 2
	case formatUint, formatInt, formatFloat, formatChar, formatDecimal32:
		size = 4
	case formatUlong, formatLong, formatDouble, formatTimestamp, formatDecimal64:
		size = 8
	case formatDecimal128, formatUUID:
		size = 16
	case formatBinary8, formatString8, formatSymbol8, formatList8, formatMap8, formatArray8,
		formatBinary32, formatString32, formatSymbol32, formatList32, formatMap32, formatArray32:
		if size, b, err = length(format, b); err != nil {
			return nil, nil, err
		}
	default:
		return nil, nil, fmt.Errorf("0x%02x is not an AMQP type", format)
	}
	if size > uint64(len(b)) {
		return nil, nil, errTruncated
	}
	return b[:size], b[size:], nil
}

// length reads a size or a count: four bytes for the wide formats, else one.
func length(format byte, b []byte) (uint64, []byte, error) {
	switch wide := format&0x10 != 0; {
	case wide && len(b) >= 4:
		return uint64(binary.BigEndian.Uint32(b)), b[4:], nil
	case !wide && len(b) >= 1:
		return uint64(b[0]), b[1:], nil
	}
	return 0, nil, errTruncated
}

func checkCompound(format byte, b []byte, depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	count, b, err := length(format, b)
	if err != nil {
		return err
	}
	if format >= formatArray8 {
		return checkArray(count, b, depth)
	}
	if (format == formatMap8 || format == formatMap32) && count%2 != 0 {
		return errors.New("a map has a key with no value")
	}
	for ; count > 0 && len(b) > 0; count-- {
		if b, err = skip(b, depth, true); err != nil {
			return err
		}
	}
	if count > 0 || len(b) > 0 {
		return errCount
	}
	return nil
}

func checkArray(count uint64, b []byte, depth int) error {
	if count == 0 && len(b) == 0 {
		return nil // some clients leave out the element type of an empty array
	}
	format, b, depth, err := constructor(b, depth, true)
	if err != nil {
		return err
	}
	if format >= formatNull && format <= formatList0 {
		count = 0 // these elements take no bytes, so the count must not drive a loop
	}
	for ; count > 0; count-- {
		if b, err = skipContent(format, b, depth, true); err != nil {
			return err
		}
	}
	if len(b) > 0 {
		return errCount
	}
	return nil
}
