package local

import (
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/wal"
	"github.com/siding-mq/siding/xmitq"
)

// LastID is part of store.Engine.
func (e *Engine) LastID() uint64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.recent.lastID
}

// newest returns what the newest layer that knows of something says of it.
func newest[T any](e *Engine, lookUp func(*layer) (T, bool)) (found T, isKnown bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if found, isKnown = lookUp(e.recent); !isKnown && e.frozen != nil {
		return lookUp(e.frozen)
	}
	return found, isKnown
}

// Progress is part of store.Engine.
func (e *Engine) Progress(lane uint64) (xmitq.Progress, error) {
	change, isKnown := newest(e, func(l *layer) (store.LaneChange, bool) {
		change, ok := l.lanes[lane]
		return change, ok
	})
	if isKnown {
		return change.Progress, nil // which is zero for a deletion
	}
	return e.db.Progress(lane)
}

// Body is part of store.Engine.
func (e *Engine) Body(ref xmitq.Ref, readAhead func(id uint64, body []byte)) ([]byte, error) {
	if data, isKnown, err := e.valueInLog(ref.ID); isKnown {
		return data, err
	}
	return e.db.Body(ref, readAhead)
}

// Piece is part of store.Engine.
func (e *Engine) Piece(id uint64) ([]byte, error) {
	if data, isKnown, err := e.valueInLog(id); isKnown {
		return data, err
	}
	return e.db.Value(id)
}

// Note is part of store.Engine.
func (e *Engine) Note(id uint64) ([]byte, error) { return e.Piece(id | store.NoteBit) }

// valueInLog reads a body, piece or note, unless it is for Badger to answer.
func (e *Engine) valueInLog(id uint64) (data []byte, isKnown bool, err error) {
	e.reading.RLock()
	defer e.reading.RUnlock()
	switch span, isKnown := newest(e, func(l *layer) (wal.Span, bool) { return l.value(id) }); {
	case e.closed:
		return nil, true, store.ErrClosed
	case !isKnown:
		return nil, false, nil
	case span == wal.Span{}:
		return nil, true, store.Missing(id)
	default:
		data, err = e.wal.Read(span)
		return data, true, err
	}
}

// view returns the store as it is between two batches, with as much of the layers as copyOf takes.
func (e *Engine) view(copyOf func(*layer) *layer) (*view, error) {
	// The layers must cover all that this moment of Badger lacks, so the frozen one may not be released in between.
	e.reading.RLock()
	defer e.reading.RUnlock()
	if e.closed {
		return nil, store.ErrClosed
	}
	saved, err := e.db.View()
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	changes, frozen := copyOf(e.recent), e.frozen
	e.mu.Unlock()
	if frozen != nil {
		recent := changes
		changes = copyOf(frozen)
		changes.cover(recent)
	}
	log, err := e.wal.NewReader()
	if err != nil {
		saved.Close()
		return nil, err
	}
	return &view{saved: saved, changes: changes, log: log}, nil
}

// Snapshot is part of store.Engine.
func (e *Engine) Snapshot() (store.Contents, error) {
	v, err := e.view((*layer).copy)
	if err != nil {
		return nil, err
	}
	return v, nil
}

// Records is part of store.Engine.
func (e *Engine) Records(prefix string, visit func(name string, value []byte) error) error {
	v, err := e.view((*layer).copyOfRecords)
	if err != nil {
		return err
	}
	defer v.Close()
	return v.records(prefix, visit, stopAtLoss)
}

// Messages is part of store.Engine. It also checks that each body is there, and finds the values that no message names.
func (e *Engine) Messages(visit func(store.Message) error) error {
	v, err := e.view((*layer).copy)
	if err != nil {
		return err
	}
	defer v.Close()
	found, err := v.load(visit)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.unnamed, e.unnamedAt = &found, v.changes.index
	return err
}
