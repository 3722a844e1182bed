package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/xmitq"
)

// Badger's cost is by the key far more than by the byte, so messages share keys.
// A page holds the records of the messages in one range of ids, and a pack holds
// the small bodies that one commit added to a page. Only that page names the
// pack, so it alone says when the pack is garbage.

// pageIDs is how many ids a page covers. At their longest, that many records stay under smallBytes.
const pageIDs = 128

// packable reports whether a message's body goes in a pack.
func packable(ref xmitq.Ref) bool {
	return ref.Flags.Has(xmitq.Persistent) && ref.BodySize() < smallBytes
}

// placed is a record, with where its body is.
type placed struct {
	Message
	// pack is the id of the pack that has the body at offset, or zero if the body is alone under the message's id.
	pack              uint64
	offset, packBytes uint32
}

// bodyID is the id of the value that holds the body.
func (p *placed) bodyID() uint64 { return cmp.Or(p.pack, p.Ref.ID) }

func pageKey(id uint64) []byte { return idKey(messagePrefix, id/pageIDs) }

// appendPage encodes records, which are in the order of their ids.
func appendPage(dst []byte, records []placed) []byte {
	for i := range records {
		p, r := &records[i], &records[i].Ref
		for _, n := range [...]uint64{
			r.ID % pageIDs, p.Place, uint64(r.Order.Band()), r.Order.Arrival(), uint64(r.Expiry), uint64(r.Due), uint64(r.Size),
			uint64(r.Attempts), uint64(r.Priority), uint64(r.Flags), uint64(r.Target), uint64(r.OriginSize)<<8 | uint64(r.Hops),
			p.At.Epoch, p.At.Number, p.pack, uint64(p.offset), uint64(p.packBytes), uint64(r.Since),
		} {
			dst = binary.AppendUvarint(dst, n)
		}
	}
	return dst
}

// appendRecords decodes the value of a page's key.
func appendRecords(records []placed, key, packed []byte) ([]placed, error) {
	for next := uint64(0); len(packed) > 0; {
		var n [18]uint64
		var err error
		if packed, err = cutNumbers(packed, n[:]); err != nil {
			return nil, err
		}
		p := placed{
			Message: Message{
				Place: n[1],
				Ref: xmitq.Ref{
					ID: keyID(key)*pageIDs + n[0], Order: xmitq.NewOrder(uint8(9-n[2]), n[3]), Expiry: int64(n[4]), Due: int64(n[5]), Size: uint32(n[6]),
					Attempts: uint16(n[7]), Priority: uint8(n[8]), Flags: xmitq.Flags(n[9]), Target: uint32(n[10]), Since: int64(n[17]),
					OriginSize: uint8(n[11] >> 8), Hops: uint8(n[11]),
				},
				At: xmitq.Position{Epoch: n[12], Number: n[13]},
			},
			pack: n[14], offset: uint32(n[15]), packBytes: uint32(n[16]),
		}
		if n[0] < next || n[0] >= pageIDs {
			return nil, fmt.Errorf("%w: the records under key %s are out of order", ErrDamaged, keyName(key))
		}
		if n[2] > 9 || n[8] > 9 || p.Ref.Order.Arrival() != n[3] {
			return nil, fmt.Errorf("%w: message %d has no place in any order", ErrDamaged, p.Ref.ID)
		}
		records, next = append(records, p), n[0]+1
	}
	return records, nil
}

// readPage appends the records of the page that covers an id.
func readPage(records []placed, txn *badger.Txn, id uint64) ([]placed, error) {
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
func findRecord(records []placed, id uint64) (int, bool) {
	if n := len(records); n == 0 || records[n-1].Ref.ID < id {
		return n, false
	}
	return slices.BinarySearchFunc(records, id, func(p placed, id uint64) int { return cmp.Compare(p.Ref.ID, id) })
}

// packReader reads bodies, and keeps the last pack for its other members.
type packReader struct {
	txn  *badger.Txn
	id   uint64
	data []byte
}

// body returns a record's bytes. If they are packed they share the pack's memory.
func (r *packReader) body(p placed) ([]byte, error) {
	if id := p.bodyID(); id != r.id {
		data, err := bodyIn(r.txn, id)
		if err != nil {
			return nil, err
		}
		r.id, r.data = id, data
	}
	if p.pack == 0 {
		return r.data, nil
	}
	end := uint64(p.offset) + uint64(p.Ref.BodySize())
	if end > uint64(len(r.data)) {
		return nil, fmt.Errorf("%w: message %d lies outside its pack", ErrDamaged, p.Ref.ID)
	}
	return r.data[p.offset:end:end], nil
}
