package catalog

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
)

// EscapeName spells any text with the characters of a queue's name, and no dot.
func EscapeName(text string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if c == '-' || c == '_' || c >= '0' && c <= '9' || c >= 'A' && c <= 'Z' || c >= 'a' && c <= 'z' {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}

// FitName shortens an escaped name that is too long for a queue, and keeps it distinct.
func FitName(name string) string {
	if name == "" || mqsc.ValidQueueName(name) {
		return name
	}
	return fmt.Sprintf("%.180s.%X", name, sha256.Sum256([]byte(name)))
}

// Life says what becomes of a copy that arrives for a multicast queue that has gone. It is the last two bits of the queue's key.
type Life uint64

// The lives. Their values are stored and sent, so they never change.
const (
	// Lasting queues are an operator's, and their copies become dead letters. Those of the others are discarded.
	Lasting Life = iota + 1
	Durable
	Temporary

	lifeBits = 3
)

// LifeOf returns the life in a key.
func LifeOf(key uint64) Life { return Life(key & lifeBits) }

// KeyOf returns the number that stands for a multicast queue or a SUB in a publication that crosses a channel.
// A subscription's differs from that of an earlier one of its name, so that it gets none of that one's copies.
func KeyOf(q *cluster.Queue, serial uint64) uint64 {
	life, identity := Lasting, q.Name
	switch {
	case q.Kind == cluster.Subscription:
		life, identity = Durable, q.Name+" "+q.Address
	case q.Temporary:
		life, identity = Temporary, fmt.Sprint(q.Name, " ", serial)
	case EndsWithItsMessages(q):
		life, identity = Durable, fmt.Sprint(q.Name, " ", serial)
	}
	digest := sha256.Sum256([]byte(identity))
	return binary.BigEndian.Uint64(digest[:])&^lifeBits | uint64(life)
}
