package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// formatVersion changes when a release could no longer read what this one writes.
const formatVersion = 1

// The first byte of a key says what it holds. Every value ends in a CRC-32C of its key and itself.
const (
	headerPrefix   = 'h' // the format version and the last id given
	messagePrefix  = 'm' // + id / pageIDs: a page, which says where each of its messages is
	bodyPrefix     = 'b' // + id: a pack, one message's bytes, a note, or a long named record
	progressPrefix = 'p' // + lane id: a lane's numbering
	fillerPrefix   = 'f' // nothing: see filler.go
	journalPrefix  = 'j' // the id of the body that lists the writes of a large unit, while they are made
	recordPrefix   = 'r' // + name: a named record, or the id of its body
)

// smallBytes is the size from which Badger moves a value to its value log. A commit
// with nothing so large costs one sync, not two.
const smallBytes = 16 << 10

// noteBit turns a message's id into that of its dead-letter note.
const noteBit = 1 << 63

// ErrDamaged marks stored bytes that are not what was written.
var ErrDamaged = errors.New("the store is damaged")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// idKeyBytes is the length of a key that is a prefix and an id.
const idKeyBytes = 9

func idKey(prefix byte, id uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, idKeyBytes), prefix), id)
}

func keyID(key []byte) uint64 { return binary.BigEndian.Uint64(key[1:]) }

// keyName writes a key as the manual does: its letter, and its id or name.
func keyName(key []byte) string {
	if len(key) == idKeyBytes && key[0] != recordPrefix {
		return fmt.Sprintf("%q+%d", key[:1], keyID(key))
	}
	return fmt.Sprintf("%q", key)
}

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

func seal(key, value []byte) []byte {
	return appendSealed(make([]byte, 0, len(value)+crc32.Size), key, value)
}

func appendSealed(dst, key, value []byte) []byte {
	return binary.BigEndian.AppendUint32(append(dst, value...), checksum(key, value))
}

func unseal(key, sealed []byte) ([]byte, error) {
	n := len(sealed) - crc32.Size
	if n < 0 || binary.BigEndian.Uint32(sealed[n:]) != checksum(key, sealed[:n]) {
		return nil, fmt.Errorf("%w: key %s fails its checksum", ErrDamaged, keyName(key))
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
	_, err := cutNumbers(packed, numbers)
	return err
}

func cutNumbers(packed []byte, numbers []uint64) (rest []byte, err error) {
	for i := range numbers {
		n, size := binary.Uvarint(packed)
		if size <= 0 {
			return nil, fmt.Errorf("%w: a record is cut short", ErrDamaged)
		}
		numbers[i], packed = n, packed[size:]
	}
	return packed, nil
}
