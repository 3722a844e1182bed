package message

import (
	"encoding/binary"
	"math"
	"strings"
	"time"
)

// Origin says who put a message and when, as the queue manager that took the put saw it.
// It is stored behind the producer's bytes, and its length is kept apart from them, so
// nothing that a producer sends can pass for one. It is zero for a message that has none.
type Origin struct {
	User string
	Time time.Time
}

// An encoded origin is Unix milliseconds, big-endian, and then the user. Its length fits a byte.
const (
	originTimeBytes = 6
	maxUserBytes    = math.MaxUint8 - originTimeBytes
)

// OriginBytes is the length of a user's encoded origins.
func OriginBytes(user string) int { return originTimeBytes + min(len(user), maxUserBytes) }

// Append appends the encoded origin.
func (o Origin) Append(data []byte) []byte {
	millis := o.Time.UnixMilli()
	data = binary.BigEndian.AppendUint16(data, uint16(millis>>32))
	data = binary.BigEndian.AppendUint32(data, uint32(millis))
	return append(data, o.User[:min(len(o.User), maxUserBytes)]...)
}

// CutOrigin parts a stored message into what its producer sent and an origin of that size, which may be 0.
func CutOrigin(stored []byte, size uint8) (sent []byte, origin Origin) {
	n := len(stored) - int(size)
	sent, encoded := stored[:n:n], stored[n:]
	if len(encoded) <= originTimeBytes {
		return sent, Origin{}
	}
	millis := int64(binary.BigEndian.Uint16(encoded))<<32 | int64(binary.BigEndian.Uint32(encoded[2:]))
	// A peer may have sent any bytes, and an AMQP string must be UTF-8.
	return sent, Origin{User: strings.ToValidUTF8(string(encoded[originTimeBytes:]), "?"), Time: time.UnixMilli(millis)}
}
