package dupid

import "crypto/sha256"

// longID is the length above which an id is hashed before the queue manager's lock is taken.
const longID = 256

// Address stands for the name that a producer puts to. Each has a window of its own.
type Address [8]byte

// AddressOf returns what stands for a name.
func AddressOf(name string) Address {
	sum := sha256.Sum256([]byte(name))
	return Address(sum[:])
}

// Source says where in a message an id came from. Equal bytes from different sources are different ids.
type Source byte

// The sources. Their values are part of what is stored, so they never change.
const (
	FromProperty Source = iota
	FromMessageID
)

// Key stands for one id at one address, in the same few bytes however long the id is.
type Key struct {
	address Address
	digest  [16]byte
}

// Shorten returns an id that is short, and otherwise a digest to use in its place. It needs no lock.
func Shorten(id []byte) []byte {
	if len(id) <= longID {
		return id
	}
	sum := sha256.Sum256(id)
	return sum[:]
}

// Key returns the key of an id that has been through Shorten.
func (a Address) Key(source Source, id []byte) Key {
	var buffer [1 + longID]byte
	buffer[0] = byte(source)
	sum := sha256.Sum256(append(buffer[:1], id...))
	return Key{a, [16]byte(sum[:])}
}
