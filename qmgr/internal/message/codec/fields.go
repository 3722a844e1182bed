package codec

import (
	"errors"
	"fmt"
	"math"
	"time"
)

// Fields reads a list one field after another. Fields past its end are null.
// The first mistake is kept for Err, so a caller reads them all and checks once.
type Fields struct {
	rest     []byte
	position int
	err      error
}

// Fields starts reading a list.
func (v Value) Fields() Fields {
	if !v.IsList() {
		return Fields{err: errors.New("its fields are not a list")}
	}
	return Fields{rest: v.items()}
}

// Err returns the first mistake met.
func (f *Fields) Err() error { return f.err }

// Next returns the next field, whatever its type.
func (f *Fields) Next() Value {
	f.position++
	if len(f.rest) == 0 {
		return nil
	}
	v, rest, err := Split(f.rest)
	f.rest = rest
	if f.err == nil {
		f.err = err
	}
	return v
}

// Skip passes over n fields.
func (f *Fields) Skip(n int) {
	for range n {
		f.Next()
	}
}

func (f *Fields) expect(ok bool, want string) {
	if !ok && f.err == nil {
		f.err = fmt.Errorf("field %d must be %s", f.position, want)
	}
}

// Bool reads a boolean that defaults to false.
func (f *Fields) Bool() bool {
	v := f.Next()
	value, ok := v.Bool()
	f.expect(ok || v.IsNull(), "a boolean")
	return value
}

// OptionalUint reads an unsigned integer of at most 32 bits, and whether there was one.
func (f *Fields) OptionalUint() (uint32, bool) {
	v := f.Next()
	n, ok := v.Uint()
	f.expect(ok && n <= math.MaxUint32 || v.IsNull(), "an unsigned integer of at most 32 bits")
	return uint32(n), ok
}

// Uint reads an unsigned integer that has a default.
func (f *Fields) Uint(absent uint32) uint32 {
	if n, ok := f.OptionalUint(); ok {
		return n
	}
	return absent
}

// RequiredUint reads an unsigned integer that must be there.
func (f *Fields) RequiredUint() uint32 {
	n, ok := f.OptionalUint()
	f.expect(ok, "given")
	return n
}

// Ulong reads an unsigned integer of any width that defaults to 0.
func (f *Fields) Ulong() uint64 {
	v := f.Next()
	n, ok := v.Uint()
	f.expect(ok || v.IsNull(), "an unsigned integer")
	return n
}

// Text reads a string or symbol, as a copy; null is "".
func (f *Fields) Text() string {
	v := f.Next()
	text, ok := v.Text()
	f.expect(ok || v.IsNull(), "text")
	return string(text)
}

// Time reads a timestamp; null is the zero time.
func (f *Fields) Time() time.Time {
	v := f.Next()
	t, ok := v.Time()
	f.expect(ok || v.IsNull(), "a timestamp")
	return t
}

// Map reads a map or null.
func (f *Fields) Map() Value {
	v := f.Next()
	f.expect(v.IsMap() || v.IsNull(), "a map")
	return v
}
