package store

import (
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/xmitq"
)

// source is the keys of a store at one moment.
type source interface {
	// keys visits those with a prefix, in order.
	keys(prefix byte, visit func(key []byte) error) error
	// value returns a copy that has passed its checksum, or badger.ErrKeyNotFound.
	value(key []byte) ([]byte, error)
	release()
}

// keyContents is the Contents that a source of keys comes to.
type keyContents struct {
	source source
	lastID uint64
}

func (s *keyContents) Close() { s.source.release() }

func (s *keyContents) Extent() (Extent, error) {
	extent := Extent{LastID: s.lastID}
	err := s.source.keys(messagePrefix, func(key []byte) error {
		records, _ := s.page(key)
		for _, p := range records {
			extent.Messages++
			extent.Bytes += uint64(p.Ref.BodySize())
		}
		return nil
	})
	return extent, err
}

func (s *keyContents) Walk(v Visitor, lost func(Loss) error) error {
	w := &walk{keyContents: s, visitor: v, lost: lost}
	if err := s.source.keys(recordPrefix, w.record); err != nil {
		return err
	}
	if err := s.source.keys(progressPrefix, w.progress); err != nil {
		return err
	}
	return s.source.keys(messagePrefix, w.messages)
}

func (s *keyContents) page(key []byte) ([]placed, error) {
	packed, err := s.source.value(key)
	if err != nil {
		return nil, err
	}
	return appendRecords(nil, key, packed)
}

func (s *keyContents) body(id uint64) ([]byte, error) {
	data, err := s.source.value(idKey(bodyPrefix, id))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, fmt.Errorf("%w (id %d)", ErrMissing, id&^noteBit)
	}
	return data, err
}

// walk is one pass over a snapshot.
type walk struct {
	*keyContents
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
			err = w.lose(fmt.Sprintf("message %d (%d bytes)", p.Ref.ID, p.Ref.BodySize()), p.Place, err)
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
	if body, err = w.last.body(p); err == nil && len(body) != int(p.Ref.BodySize()) {
		err = fmt.Errorf("%w: its body has %d bytes", ErrDamaged, len(body))
	}
	if err == nil && p.Ref.Flags.Has(xmitq.DeadLetter) {
		note, err = w.body(p.Ref.ID | noteBit)
	}
	return body, note, err
}
