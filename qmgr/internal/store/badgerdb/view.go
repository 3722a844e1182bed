package badgerdb

import (
	"fmt"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// source is the keys of a folder at one moment.
type source interface {
	// scan visits those with a prefix, in order. It reads their values, unless the prefix is valuePrefix.
	scan(prefix []byte, visit func(scanned) error) error
	// read returns a copy, or badger.ErrKeyNotFound. If it fails its checksum there is an error, and may be the bytes too.
	read(key []byte) ([]byte, error)
	release()
}

// scanned is a key, with its value or why that cannot be read.
type scanned struct {
	key, value []byte
	err        error
}

// View is what a folder held at one moment. It is for one goroutine. A visitor that is given an error is told of
// something that cannot be read, and may return nil to go on. It may keep the bytes that it is given.
type View struct {
	Header Header

	source source
	bodies packReader
	// sparse is told of the sparse pages that are read, unless it is nil.
	sparse *sparsePages
}

func newView(s source, h Header) *View {
	v := &View{Header: h, source: s}
	v.bodies.value = v.Value
	return v
}

// Close lets go of the view.
func (v *View) Close() { v.source.release() }

// Records visits the named records whose names have a prefix, in order.
func (v *View) Records(prefix string, visit func(name string, value []byte, err error) error) error {
	return v.source.scan(append([]byte{recordPrefix}, prefix...), func(s scanned) error {
		value, err := v.recordValue(s)
		return visit(string(s.key[1:]), value, err)
	})
}

func (v *View) recordValue(s scanned) ([]byte, error) {
	if s.err != nil {
		return nil, s.err
	}
	switch id, err := longValueID(s.value); {
	case err != nil:
		return nil, err
	case id != 0:
		return v.Value(id)
	}
	return s.value[1:], nil
}

// Lanes visits each lane's numbering, by rising id.
func (v *View) Lanes(visit func(lane uint64, p xmitq.Progress, err error) error) error {
	return v.source.scan([]byte{progressPrefix}, func(s scanned) error {
		var p xmitq.Progress
		if s.err == nil {
			p, s.err = decodeProgress(s.value)
		}
		return visit(keyID(s.key), p, s.err)
	})
}

// Messages visits each record, which is borrowed, by rising id. It gives lost each page that cannot be read.
func (v *View) Messages(visit func(*Stored) error, lost func(store.Loss) error) error {
	var records []Stored
	return v.source.scan([]byte{messagePrefix}, func(s scanned) error {
		first := keyID(s.key) * pageIDs
		if s.err == nil {
			records, s.err = appendRecords(records[:0], s.key, s.value)
		}
		if s.err != nil {
			return lost(store.Loss{What: fmt.Sprintf("the messages with ids %d to %d", first, first+pageIDs-1), Cause: s.err})
		}
		// A page that was full when the view was taken may be sparse by now.
		if waste := packWaste(records); v.sparse != nil && waste > 0 {
			v.sparse.note(first, waste)
		}
		for i := range records {
			if err := visit(&records[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// Body returns a body that is not in pieces.
func (v *View) Body(s *Stored) ([]byte, error) { return v.bodies.body(s) }

// Value is as DB's.
func (v *View) Value(id uint64) ([]byte, error) { return valueFrom(v.source.read, id) }

// ValueIDs visits, in order, the id of every value that is not a named record's.
func (v *View) ValueIDs(visit func(id uint64)) error {
	ofRecords := map[uint64]bool{}
	err := v.source.scan([]byte{recordPrefix}, func(s scanned) error {
		if s.err != nil {
			return s.err
		}
		id, err := longValueID(s.value)
		ofRecords[id] = true
		return err
	})
	if err != nil {
		return err
	}
	return v.source.scan([]byte{valuePrefix}, func(s scanned) error {
		if id := keyID(s.key); !ofRecords[id] {
			visit(id)
		}
		return nil
	})
}
