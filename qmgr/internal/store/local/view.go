package local

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerdb"
	"github.com/siding-mq/siding/qmgr/internal/wal"
	"github.com/siding-mq/siding/xmitq"
)

// view is a store.Contents: one moment of Badger, with the log's changes laid over it.
type view struct {
	saved   *badgerdb.View
	changes *layer
	log     *wal.Reader

	// shared is the last body that was read from pieces, and sharedPiece the first of them.
	shared      []byte
	sharedPiece uint64
}

func (v *view) Close() {
	v.saved.Close()
	v.log.Close()
}

// changedKeys is the keys that a layer changes, in order, to be taken in step with a walk of Badger's.
type changedKeys[K cmp.Ordered] []K

// visitBefore visits those that come before a key of Badger's. It reports whether that key is changed too, and then passes over it.
func (c *changedKeys[K]) visitBefore(key K, visit func(K) error) (isChanged bool, err error) {
	if len(*c) == 0 || key < (*c)[0] {
		return false, nil // as for nearly all of a deep backlog
	}
	n, isChanged := slices.BinarySearch(*c, key)
	before := (*c)[:n]
	if isChanged {
		n++
	}
	*c = (*c)[n:]
	return isChanged, before.visitAll(visit)
}

func (c changedKeys[K]) visitAll(visit func(K) error) error {
	for _, key := range c {
		if err := visit(key); err != nil {
			return err
		}
	}
	return nil
}

func stopAtLoss(loss store.Loss) error { return fmt.Errorf("%s: %w", loss.What, loss.Cause) }

func (v *view) records(prefix string, visit func(name string, value []byte) error, lost func(store.Loss) error) error {
	found := func(name string, value []byte, err error) error {
		if err != nil {
			return lost(store.Loss{What: fmt.Sprintf("record %q", name), Cause: err})
		}
		return visit(name, value)
	}
	fromLog := func(name string) error {
		span := v.changes.records[name]
		if span == (wal.Span{}) {
			return nil
		}
		value, err := v.log.Read(span)
		return found(name, value, err)
	}
	changed := changedKeys[string](slices.Sorted(maps.Keys(v.changes.records)))
	changed = slices.DeleteFunc(changed, func(name string) bool { return !strings.HasPrefix(name, prefix) })
	err := v.saved.Records(prefix, func(name string, value []byte, damage error) error {
		if isChanged, err := changed.visitBefore(name, fromLog); err != nil {
			return err
		} else if isChanged {
			return fromLog(name)
		}
		return found(name, value, damage)
	})
	if err != nil {
		return err
	}
	return changed.visitAll(fromLog)
}

func (v *view) lanes(visit func(lane uint64, p xmitq.Progress) error, lost func(store.Loss) error) error {
	fromLog := func(lane uint64) error {
		if change := v.changes.lanes[lane]; !change.Delete {
			return visit(lane, change.Progress)
		}
		return nil
	}
	changed := changedKeys[uint64](slices.Sorted(maps.Keys(v.changes.lanes)))
	err := v.saved.Lanes(func(lane uint64, p xmitq.Progress, damage error) error {
		switch isChanged, err := changed.visitBefore(lane, fromLog); {
		case err != nil:
			return err
		case isChanged:
			return fromLog(lane)
		case damage != nil:
			return lost(store.Loss{What: "the numbering", Place: lane, Cause: damage})
		}
		return visit(lane, p)
	})
	if err != nil {
		return err
	}
	return changed.visitAll(fromLog)
}

// messages visits each record, which is borrowed, by rising id.
func (v *view) messages(visit func(*badgerdb.Stored) error, lost func(store.Loss) error) error {
	var record badgerdb.Stored
	// A record that the log changes keeps where Badger has its body.
	over := func(saved badgerdb.Stored, id uint64) error {
		record = saved
		record.Message = v.changes.messages[id]
		if isDeleted(record.Message) {
			return nil
		}
		return visit(&record)
	}
	fromLog := func(id uint64) error { return over(badgerdb.Stored{}, id) }
	changed := changedKeys[uint64](slices.Sorted(maps.Keys(v.changes.messages)))
	err := v.saved.Messages(func(saved *badgerdb.Stored) error {
		if isChanged, err := changed.visitBefore(saved.Ref.ID, fromLog); err != nil {
			return err
		} else if isChanged {
			return over(*saved, saved.Ref.ID)
		}
		return visit(saved)
	}, lost)
	if err != nil {
		return err
	}
	return changed.visitAll(fromLog)
}

// value reads a piece, a note, or a body that is in no pack.
func (v *view) value(id uint64) ([]byte, error) {
	switch span, isKnown := v.changes.value(id); {
	case !isKnown:
		return v.saved.Value(id)
	case span == wal.Span{}:
		return nil, store.Missing(id)
	default:
		return v.log.Read(span)
	}
}

func (v *view) body(s *badgerdb.Stored) (body []byte, err error) {
	switch _, isInLog := v.changes.values[s.Ref.ID]; {
	case s.FirstPiece == 0 && isInLog:
		body, err = v.value(s.Ref.ID)
	case s.FirstPiece == 0:
		body, err = v.saved.Body(s)
	case s.FirstPiece == v.sharedPiece:
		body = v.shared
	default:
		if body, err = s.JoinPieces(v.value); err == nil {
			v.shared, v.sharedPiece = body, s.FirstPiece
		}
	}
	if err == nil && len(body) != int(s.Ref.BodySize()) {
		err = fmt.Errorf("%w: its body has %d bytes", store.ErrDamaged, len(body))
	}
	return body, err
}

// Extent is part of store.Contents.
func (v *view) Extent() (store.Extent, error) {
	extent := store.Extent{LastID: v.changes.lastID}
	err := v.messages(func(s *badgerdb.Stored) error {
		extent.Messages++
		extent.Bytes += uint64(s.Ref.BodySize())
		return nil
	}, func(store.Loss) error { return nil })
	return extent, err
}

// Walk is part of store.Contents.
func (v *view) Walk(visitor store.Visitor, lost func(store.Loss) error) error {
	lostUnlessClosed := func(loss store.Loss) error {
		if errors.Is(loss.Cause, store.ErrClosed) {
			return loss.Cause
		}
		return lost(loss)
	}
	if err := v.records("", visitor.Record, lostUnlessClosed); err != nil {
		return err
	}
	if err := v.lanes(visitor.Progress, lostUnlessClosed); err != nil {
		return err
	}
	return v.messages(func(s *badgerdb.Stored) error {
		var note []byte
		body, err := v.body(s)
		if err == nil && s.Ref.Flags.Has(xmitq.Noted) {
			note, err = v.value(s.Ref.ID | store.NoteBit)
		}
		if err != nil {
			return lostUnlessClosed(store.Loss{What: fmt.Sprintf("message %d (%d bytes)", s.Ref.ID, s.Ref.BodySize()), Place: s.Place, Cause: err})
		}
		return visitor.Message(s.Message, body, note)
	}, lostUnlessClosed)
}
