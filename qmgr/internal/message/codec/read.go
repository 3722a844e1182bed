package codec

import (
	"encoding/binary"
	"iter"
	"math"
	"time"
)

// open returns a value's format and content. What is absent or malformed reads as null.
func (v Value) open() (format byte, content []byte) {
	if len(v) == 0 {
		return formatNull, nil
	}
	switch shape := shapes[v[0]]; {
	case int(shape) == len(v) && shape != sized:
		return v[0], v[1:]
	case shape == sized && len(v) > 1 && len(v) == 2+int(v[1]):
		return v[0], v[2:]
	case v[0] == formatDescribed:
		return formatDescribed, v[1:]
	}
	content, _, err := cut(v[0], v[1:])
	if err != nil {
		return formatNull, nil
	}
	return v[0], content
}

// IsNull reports whether v is null or absent.
func (v Value) IsNull() bool { return len(v) == 0 || v[0] == formatNull }

// Bool reads a boolean. Like the other readers, it reports whether v is of that type.
func (v Value) Bool() (value, ok bool) {
	switch format, b := v.open(); format {
	case formatTrue, formatFalse:
		return format == formatTrue, true
	case formatBool:
		return b[0] != 0, true
	}
	return false, false
}

// Uint reads an unsigned integer of any width.
func (v Value) Uint() (uint64, bool) {
	switch format, b := v.open(); format {
	case formatUint0, formatUlong0, formatUbyte, formatSmallUint, formatSmallUlong, formatUshort, formatUint, formatUlong:
		return bigEndian(b), true
	}
	return 0, false
}

// Int reads a signed integer of any width.
func (v Value) Int() (int64, bool) {
	switch format, b := v.open(); format {
	case formatByte, formatSmallInt, formatSmallLong, formatShort, formatInt, formatLong:
		unused := 64 - 8*len(b)
		return int64(bigEndian(b)) << unused >> unused, true
	}
	return 0, false
}

// Float reads a float or a double.
func (v Value) Float() (float64, bool) {
	switch format, b := v.open(); format {
	case formatFloat:
		return float64(math.Float32frombits(binary.BigEndian.Uint32(b))), true
	case formatDouble:
		return math.Float64frombits(bigEndian(b)), true
	}
	return 0, false
}

// Time reads a timestamp.
func (v Value) Time() (time.Time, bool) {
	if format, b := v.open(); format == formatTimestamp {
		return time.UnixMilli(int64(bigEndian(b))), true
	}
	return time.Time{}, false
}

// Text reads a string or a symbol.
func (v Value) Text() ([]byte, bool) {
	if len(v) == 0 || !isText(v[0]) {
		return nil, false
	}
	format, b := v.open()
	return b, format != formatNull
}

// Binary reads a binary value.
func (v Value) Binary() ([]byte, bool) {
	if format, b := v.open(); format == formatBinary8 || format == formatBinary32 {
		return b, true
	}
	return nil, false
}

// UUID reads the 16 bytes of a UUID.
func (v Value) UUID() ([]byte, bool) {
	if format, b := v.open(); format == formatUUID {
		return b, true
	}
	return nil, false
}

// Described reads a described value. A descriptor that this package has no name for is Unknown.
func (v Value) Described() (Descriptor, Value, bool) {
	format, b := v.open()
	if format != formatDescribed {
		return Unknown, nil, false
	}
	descriptor, value, err := Split(b)
	if err != nil {
		return Unknown, nil, false
	}
	if code, ok := descriptor.Uint(); ok {
		return Descriptor(code), value, true
	}
	name, _ := descriptor.Text()
	return descriptorByName[string(name)], value, true
}

// IsList reports whether v is a list.
func (v Value) IsList() bool {
	format, _ := v.open()
	return format == formatList0 || format == formatList8 || format == formatList32
}

// IsMap reports whether v is a map.
func (v Value) IsMap() bool {
	format, _ := v.open()
	return format == formatMap8 || format == formatMap32
}

// items returns the encoded members of a list or a map.
func (v Value) items() []byte {
	format, b := v.open()
	_, b, _ = length(format, b) // nil for an empty or malformed one
	return b
}

// Entries yields a map's keys and values, and nothing for any other type.
func (v Value) Entries() iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		if !v.IsMap() {
			return
		}
		entries := Fields{rest: v.items()}
		for len(entries.rest) > 0 {
			key, value := entries.Next(), entries.Next()
			if entries.err != nil || !yield(key, value) {
				return
			}
		}
	}
}

// Items yields a list's members, and nothing for any other type.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for items := v.Fields(); len(items.rest) > 0; {
			if item := items.Next(); items.err != nil || !yield(item) {
				return
			}
		}
	}
}

// Lookup returns what a map holds under a string or symbol key, or nil.
func (v Value) Lookup(name string) Value {
	format, b := v.open()
	if format != formatMap8 && format != formatMap32 {
		return nil
	}
	_, b, _ = length(format, b)
	for len(b) > 0 {
		var key, value Value
		if n := shortLength(b); n > 0 {
			key, b = b[:n], b[n:]
		} else {
			key, b, _ = Split(b) // what is malformed leaves nothing, and so ends the search
		}
		if n := shortLength(b); n > 0 {
			value, b = b[:n], b[n:]
		} else {
			value, b, _ = Split(b)
		}
		if key.equalsText(name) {
			return value
		}
	}
	return nil
}

// equalsText reports whether v, which Split has cut, is that string or symbol.
func (v Value) equalsText(name string) bool {
	start := len(v) - len(name)
	return start >= 2 && isText(v[0]) && start == textStart(v[0]) && string(v[start:]) == name
}

// textStart is the length of a format code and the size after it, which is four bytes in the wide formats.
func textStart(format byte) int { return 2 + 3*int(format>>4&1) }

// HasSymbol reports whether v is that symbol or an array that holds it,
// which are the two forms of a field that may have several values.
func (v Value) HasSymbol(name string) bool {
	format, b := v.open()
	if format < formatArray8 {
		return isText(format) && string(b) == name
	}
	_, b, err := length(format, b)
	if err != nil || len(b) == 0 || !isText(b[0]) {
		return false
	}
	for format, b = b[0], b[1:]; len(b) > 0; {
		var symbol []byte
		if symbol, b, err = cut(format, b); err == nil && string(symbol) == name {
			return true
		}
	}
	return false
}

func isText(format byte) bool {
	return format == formatString8 || format == formatString32 || format == formatSymbol8 || format == formatSymbol32
}

func bigEndian(b []byte) (n uint64) {
	for _, digit := range b {
		n = n<<8 | uint64(digit)
	}
	return n
}
