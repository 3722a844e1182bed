package store

import (
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/xmitq"
)

// Visitor is given what a store holds, apart from how it is laid out: the named
// records by name, then the lanes' numbering, then the messages by id. It may keep
// the bytes, and must not change them.
type Visitor interface {
	// Record's name is a table, a space and the name in that table. Its value is JSON.
	Record(name string, value []byte) error
	Progress(lane uint64, p xmitq.Progress) error
	// Message's note is nil unless it is a dead letter.
	Message(m Message, body, note []byte) error
}

// Loss is something that a store should hold and that cannot be read.
type Loss struct {
	What string
	// Place is the queue or lane that it belongs to, if that is known.
	Place uint64
	Cause error
}

// Extent is how much a store holds.
type Extent struct {
	// LastID is the highest id that the store has given.
	LastID          uint64
	Messages, Bytes uint64
}

// source is the keys of a store at one moment.
type source interface {
	// keys visits those with a prefix, in order.
	keys(prefix byte, visit func(key []byte) error) error
	// value returns a copy that has passed its checksum, or badger.ErrKeyNotFound.
	value(key []byte) ([]byte, error)
	release()
}

// Snapshot is a store as it was between two units of work. It is for one goroutine, which holds no lock.
type Snapshot struct {
	source source
	lastID uint64
}

// Close lets go of the snapshot.
func (s *Snapshot) Close() { s.source.release() }

// Extent counts the messages without reading them. It leaves damage for Walk to report.
func (s *Snapshot) Extent() (Extent, error) {
	extent := Extent{LastID: s.lastID}
	err := s.source.keys(messagePrefix, func(key []byte) error {
		records, _ := s.page(key)
		for _, p := range records {
			extent.Messages++
			extent.Bytes += uint64(p.Ref.Size)
		}
		return nil
	})
	return extent, err
}

// Walk gives v everything that is whole, and lost the rest. It stops at an error from either.
func (s *Snapshot) Walk(v Visitor, lost func(Loss) error) error {
	w := &walk{Snapshot: s, visitor: v, lost: lost}
	if err := s.source.keys(recordPrefix, w.record); err != nil {
		return err
	}
	if err := s.source.keys(progressPrefix, w.progress); err != nil {
		return err
	}
	return s.source.keys(messagePrefix, w.messages)
}

func (s *Snapshot) page(key []byte) ([]placed, error) {
	packed, err := s.source.value(key)
	if err != nil {
		return nil, err
	}
	return appendRecords(nil, key, packed)
}

func (s *Snapshot) body(id uint64) ([]byte, error) {
	data, err := s.source.value(idKey(bodyPrefix, id))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, fmt.Errorf("%w (id %d)", ErrMissing, id&^noteBit)
	}
	return data, err
}

// walk is one pass over a snapshot.
type walk struct {
	*Snapshot
	visitor Visitor
	lost    func(Loss) error
	last    packReader
}

func (w *walk) lose(what string, place uint64, cause error) error {
	if errors.Is(cause, ErrClosed) {
		return cause
	}
	return w.lost(Loss{what, place, cause})
}

func (w *walk) record(key []byte) error {
	value, err := w.recordValue(key)
	if err != nil {
		return w.lose(fmt.Sprintf("record %q", key[1:]), 0, err)
	}
	return w.visitor.Record(string(key[1:]), value)
}

func (w *walk) recordValue(key []byte) ([]byte, error) {
	data, err := w.source.value(key)
	if err != nil {
		return nil, err
	}
	switch id, err := overflowID(data); {
	case err != nil:
		return nil, err
	case id != 0:
		return w.body(id)
	}
	return data[1:], nil
}

func (w *walk) progress(key []byte) error {
	var n [3]uint64
	packed, err := w.source.value(key)
	if err == nil {
		err = unpackNumbers(packed, n[:])
	}
	if err != nil {
		return w.lose("the numbering", keyID(key), err)
	}
	return w.visitor.Progress(keyID(key), xmitq.Progress{Epoch: n[0], Settled: xmitq.Position{Epoch: n[1], Number: n[2]}})
}

func (w *walk) messages(key []byte) error {
	records, err := w.page(key)
	if err != nil {
		first := keyID(key) * pageIDs
		return w.lose(fmt.Sprintf("the messages with ids %d to %d", first, first+pageIDs-1), 0, err)
	}
	for _, p := range records {
		body, note, err := w.content(p)
		if err == nil {
			err = w.visitor.Message(p.Message, body, note)
		} else {
			err = w.lose(fmt.Sprintf("message %d (%d bytes)", p.Ref.ID, p.Ref.Size), p.Place, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) content(p placed) (body, note []byte, err error) {
	if id := p.bodyID(); id != w.last.id || w.last.data == nil {
		if body, err = w.body(id); err != nil {
			return nil, nil, err
		}
		w.last = packReader{id: id, data: body}
	}
	if body, err = w.last.body(p); err == nil && len(body) != int(p.Ref.Size) {
		err = fmt.Errorf("%w: its body has %d bytes", ErrDamaged, len(body))
	}
	if err == nil && p.Ref.Flags.Has(xmitq.DeadLetter) {
		note, err = w.body(p.Ref.ID | noteBit)
	}
	return body, note, err
}
