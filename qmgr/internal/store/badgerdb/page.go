package badgerdb

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
)

// Badger's cost is by the key far more than by the byte, so messages share keys.
// A page holds the records of the messages in one range of ids, and a pack holds
// the small bodies that one checkpoint added to a page. Only that page names the
// pack, so it alone says when the pack is garbage. Each body in a pack is sealed, but
// for those of format 1, so that a salvage can tell which of them are whole.

// pageIDs is how many ids a page covers. At their longest, that many records stay under smallBytes.
const pageIDs = 128

// Stored is a message's record, with where its body is.
type Stored struct {
	store.Message
	// pack is the id of the pack that has the body at offset, or zero if the body is in none.
	pack              uint64
	offset, packBytes uint32
}

// ValueID is the id of the value that holds a body that is not in pieces.
func (s *Stored) ValueID() uint64 { return cmp.Or(s.pack, s.Ref.ID) }

func (s *Stored) isSealedInPack() bool { return s.pack&localBit != 0 }

// packedBytes is the space that the body takes in its pack.
func (s *Stored) packedBytes() uint32 {
	if s.isSealedInPack() {
		return s.Ref.BodySize() + durable.SealBytes
	}
	return s.Ref.BodySize()
}

func pageKey(id uint64) []byte { return idKey(messagePrefix, id/pageIDs) }

// A record in a page is numbers: its place in the page, its fields but the last, its pack, offset and the pack's length,
// and its last field. For a body in pieces, the place is higher by pageIDs and the first piece stands for the pack.
const (
	lastField   = len(store.Fields{}) - 1
	packAt      = 1 + lastField
	recordWidth = packAt + 3 + 1
)

// appendPage encodes records, which are in the order of their ids.
func appendPage(dst []byte, records []Stored) []byte {
	for i := range records {
		s := &records[i]
		place, pack, fields := s.Ref.ID%pageIDs, s.pack, s.Fields()
		if s.FirstPiece != 0 {
			place, pack = place+pageIDs, s.FirstPiece
		}
		dst = durable.AppendNumbers(durable.AppendNumbers(dst, place), fields[:lastField]...)
		dst = durable.AppendNumbers(dst, pack, uint64(s.offset), uint64(s.packBytes), fields[lastField])
	}
	return dst
}

// appendRecords decodes the value of a page's key.
func appendRecords(records []Stored, key, packed []byte) (_ []Stored, err error) {
	for next := uint64(0); len(packed) > 0; {
		var n [recordWidth]uint64
		if packed, err = durable.CutNumbers(packed, n[:]); err != nil {
			return nil, err
		}
		place, firstPiece := n[0], uint64(0)
		s := Stored{pack: n[packAt], offset: uint32(n[packAt+1]), packBytes: uint32(n[packAt+2])}
		if place >= pageIDs {
			place, firstPiece, s.pack = place-pageIDs, s.pack, 0
		}
		if place < next || place >= pageIDs {
			return nil, fmt.Errorf("%w: the records under key %s are out of order", store.ErrDamaged, badgerfile.KeyName(key))
		}
		fields := store.Fields(n[1:])
		fields[lastField] = n[recordWidth-1]
		if s.Message, err = fields.Message(keyID(key)*pageIDs+place, firstPiece); err != nil {
			return nil, err
		}
		records, next = append(records, s), place+1
	}
	return records, nil
}

// readPage appends the records of the page that covers an id.
func readPage(records []Stored, txn *badger.Txn, id uint64) ([]Stored, error) {
	key := pageKey(id)
	packed, err := readIn(txn, key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return records, nil
	} else if err != nil {
		return nil, err
	}
	return appendRecords(records, key, packed)
}

// findRecord returns where in a page's records an id is, or would be.
func findRecord(records []Stored, id uint64) (int, bool) {
	if n := len(records); n == 0 || records[n-1].Ref.ID < id {
		return n, false
	}
	return slices.BinarySearchFunc(records, id, func(s Stored, id uint64) int { return cmp.Compare(s.Ref.ID, id) })
}

// packReader reads bodies that are not in pieces, and keeps the last pack for its other members.
type packReader struct {
	// value may return bytes along with an error, if they are there and fail their checksum.
	value func(id uint64) ([]byte, error)
	id    uint64
	data  []byte
	err   error
}

func packReaderOn(txn *badger.Txn) packReader {
	return packReader{value: func(id uint64) ([]byte, error) { return valueIn(txn, id) }}
}

// body returns a record's bytes. If they are packed they share the pack's memory.
func (r *packReader) body(s *Stored) ([]byte, error) {
	if id := s.ValueID(); id != r.id {
		r.id = id
		r.data, r.err = r.value(id)
	}
	end := uint64(s.offset) + uint64(s.packedBytes())
	switch {
	case r.err != nil && !s.isSealedInPack():
		return nil, r.err
	case s.pack == 0:
		return r.data, nil
	case end > uint64(len(r.data)):
		return nil, cmp.Or(r.err, fmt.Errorf("%w: message %d lies outside its pack", store.ErrDamaged, s.Ref.ID))
	case !s.isSealedInPack():
		return r.data[s.offset:end:end], nil
	}
	body, ok := durable.Unseal(sealName(s.Ref.ID), r.data[s.offset:end])
	if !ok {
		return nil, cmp.Or(r.err, fmt.Errorf("%w: message %d fails its checksum", store.ErrDamaged, s.Ref.ID))
	}
	return slices.Clip(body), nil
}

// sealName is what a body in a pack is sealed with.
func sealName(id uint64) []byte { return idKey(messagePrefix, id) }
