package badgerdb

import (
	"encoding/binary"
	"fmt"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
	"github.com/siding-mq/siding/xmitq"
)

// Format is the store's. It rises when an earlier release could no longer read what this one writes.
const Format = 2

// The first byte of a key says what it holds. Every value ends in a CRC-32C of its key and itself.
const (
	headerPrefix   = 'h' // the Header
	messagePrefix  = 'm' // + id / pageIDs: a page, which says where each of its messages is
	valuePrefix    = 'b' // + id: a pack, one message's body, a piece, a note, or a long named record
	progressPrefix = 'p' // + lane id: a lane's numbering
	fillerPrefix   = 'f' // nothing: see filler.go
	journalPrefix  = 'j' // only in format 1: see upgrade.go
	recordPrefix   = 'r' // + name: a named record, or the id of its value
)

// smallBytes is the size from which Badger moves a value to its value log.
const smallBytes = 16 << 10

// localBit marks the id of a pack or a long record's value, which no batch knows of. No id of format 1 has it.
const localBit = store.MaxID + 1

// IsLocal reports whether a value is one that only this folder's layout has.
func IsLocal(id uint64) bool { return id&localBit != 0 }

// idKeyBytes is the length of a key that is a prefix and an id.
const idKeyBytes = 9

func idKey(prefix byte, id uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, idKeyBytes), prefix), id)
}

func keyID(key []byte) uint64 { return binary.BigEndian.Uint64(key[1:]) }

func wellFormedKey(key []byte) bool {
	if len(key) == 0 {
		return false
	}
	switch key[0] {
	case headerPrefix, journalPrefix:
		return len(key) == 1
	case messagePrefix, valuePrefix, progressPrefix:
		return len(key) == idKeyBytes
	}
	return key[0] == recordPrefix
}

func unseal(key, sealed []byte) ([]byte, error) {
	value, ok := durable.Unseal(key, sealed)
	if !ok {
		return nil, fmt.Errorf("%w: key %s fails its checksum", store.ErrDamaged, badgerfile.KeyName(key))
	}
	return value, nil
}

// Header is written with every transaction, so that no compaction can lower the highest version.
type Header struct {
	// Format is zero if nothing has ever been written.
	Format uint64
	// LastID is at least as high as every writer's id that is here.
	LastID uint64
	// Saved is the index of the log's entry up to which all is here. Target is that of
	// the last checkpoint to be begun, so it is higher while one is unfinished.
	Saved, Target uint64
	// Horizon is the index up to which the log must be applied for the store to be whole. The last checkpoint
	// to be finished has left out what those entries delete.
	Horizon uint64
}

var headerKey = []byte{headerPrefix}

func (h Header) encode() []byte {
	return durable.AppendNumbers(nil, Format, h.LastID, h.Saved, h.Target, h.Horizon)
}

func decodeHeader(data []byte) (Header, error) {
	var n [5]uint64
	rest, err := durable.CutNumbers(data, n[:1])
	switch {
	case err != nil:
	case n[0] > Format:
		err = fmt.Errorf("it has format %d and this siding reads format %d; use a newer siding", n[0], Format)
	case n[0] == 1:
		_, err = durable.CutNumbers(rest, n[1:2])
	default:
		if rest, err = durable.CutNumbers(rest, n[1:4]); len(rest) > 0 {
			_, err = durable.CutNumbers(rest, n[4:])
		}
	}
	return Header{n[0], n[1], n[2], n[3], n[4]}, err
}

func encodeProgress(p xmitq.Progress) []byte {
	return durable.AppendNumbers(nil, p.Epoch, p.Settled.Epoch, p.Settled.Number)
}

func decodeProgress(data []byte) (xmitq.Progress, error) {
	var n [3]uint64
	_, err := durable.CutNumbers(data, n[:])
	return xmitq.Progress{Epoch: n[0], Settled: xmitq.Position{Epoch: n[1], Number: n[2]}}, err
}
