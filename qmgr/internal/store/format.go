package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/siding-mq/siding/xmitq"
)

// formatVersion changes when a release could no longer read what this one writes.
const formatVersion = 1

// The first byte of a key says what it holds. Every value ends in a CRC-32C of its key and itself.
const (
	headerPrefix   = 'h' // the format version and the last id given
	messagePrefix  = 'm' // + id: where a message is
	bodyPrefix     = 'b' // + id: a message's bytes, its note, or a long named record
	progressPrefix = 'p' // + lane id: a lane's numbering
	flushPrefix    = 'f' // written only to be dropped
	journalPrefix  = 'j' // the id of the body that lists the writes of a large unit, while they are made
	recordPrefix   = 'r' // + name: a named record, or the id of its body
)

// smallBytes is the size from which Badger moves a value to its value log.
const smallBytes = 256

// noteBit turns a message's id into that of its dead-letter note.
const noteBit = 1 << 63

// ErrDamaged marks stored bytes that are not what was written.
var ErrDamaged = errors.New("the store is damaged")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func idKey(prefix byte, id uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), prefix), id)
}

func keyID(key []byte) uint64 { return binary.BigEndian.Uint64(key[1:]) }

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

func seal(key, value []byte) []byte {
	sealed := append(make([]byte, 0, len(value)+crc32.Size), value...)
	return binary.BigEndian.AppendUint32(sealed, checksum(key, value))
}

func unseal(key, sealed []byte) ([]byte, error) {
	n := len(sealed) - crc32.Size
	if n < 0 || binary.BigEndian.Uint32(sealed[n:]) != checksum(key, sealed[:n]) {
		return nil, fmt.Errorf("%w: key %q fails its checksum", ErrDamaged, key)
	}
	return sealed[:n], nil
}

func packNumbers(numbers ...uint64) []byte {
	packed := make([]byte, 0, 6*len(numbers))
	for _, n := range numbers {
		packed = binary.AppendUvarint(packed, n)
	}
	return packed
}

func unpackNumbers(packed []byte, numbers []uint64) error {
	for i := range numbers {
		n, size := binary.Uvarint(packed)
		if size <= 0 {
			return fmt.Errorf("%w: a record is cut short", ErrDamaged)
		}
		numbers[i], packed = n, packed[size:]
	}
	return nil
}

// Message is a stored message's record.
type Message struct {
	// Place is the id of the queue or lane that holds it.
	Place uint64
	Ref   xmitq.Ref
	At    xmitq.Position
}

func (m Message) pack() []byte {
	r := m.Ref
	return packNumbers(m.Place, uint64(r.Order), uint64(r.Expiry), uint64(r.Size), uint64(r.Attempts),
		uint64(r.Priority), uint64(r.Flags), m.At.Epoch, m.At.Number, uint64(r.Target), uint64(r.Hops), uint64(r.Due))
}

func unpackMessage(id uint64, packed []byte) (Message, error) {
	var n [12]uint64
	err := unpackNumbers(packed, n[:])
	return Message{
		Place: n[0],
		Ref: xmitq.Ref{
			ID: id, Order: xmitq.Order(n[1]), Expiry: int64(n[2]), Size: uint32(n[3]),
			Attempts: uint16(n[4]), Priority: uint8(n[5]), Flags: xmitq.Flags(n[6]), Target: uint32(n[9]),
			Hops: uint8(n[10]), Due: int64(n[11]),
		},
		At: xmitq.Position{Epoch: n[7], Number: n[8]},
	}, err
}
