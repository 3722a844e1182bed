package local

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store/badgerdb"
	"github.com/siding-mq/siding/qmgr/internal/wal"
)

// checkpoint writes the frozen layer to Badger, having frozen the recent one if there was none, and drops its part of the log.
func (e *Engine) checkpoint(ctx context.Context, need need) error {
	e.mu.Lock()
	if e.frozen == nil {
		e.freeze()
	}
	frozen := e.frozen
	e.mu.Unlock()
	signal(e.progressed)
	if need == dueWhileBusy {
		e.awaitConsumers(ctx)
	}
	e.checkpointing.Store(true)
	defer e.checkpointing.Store(false)
	if err := e.save(ctx, frozen); err != nil {
		return err
	}
	if err := e.do(SyncBadger, e.db.Sync); err != nil {
		return err
	}
	e.releaseFrozen()
	if err := e.do(DropSegments, func() error { return e.wal.Drop(frozen.index) }); err != nil {
		return err
	}
	e.checkpoints.Add(1)
	return e.trimLog()
}

// freeze begins a new recent layer. The caller holds e.mu.
func (e *Engine) freeze() {
	e.frozen, e.recent = e.recent, newLayer(e.recent.index, e.recent.lastID)
	e.recent.latest = e.frozen.latest
	e.accounts.frozen.Store(e.frozen.unsavedBytes())
	e.accounts.recent.Store(0)
}

// releaseFrozen sends readers to Badger, once those that are reading the frozen layer's part of the log have finished.
func (e *Engine) releaseFrozen() {
	e.reading.Lock()
	defer e.reading.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.frozen = nil
	e.accounts.frozen.Store(0)
	signal(e.progressed)
}

// saver is the writing of one frozen layer.
type saver struct {
	engine *Engine
	frozen *layer
	log    *wal.Reader
	to     *badgerdb.Checkpoint
	// done is the bytes that have yet to be taken off the accounts.
	done int64
	// resumed is when it last rested, or could have.
	resumed time.Time
}

func (e *Engine) save(ctx context.Context, frozen *layer) error {
	log, err := e.wal.NewReader()
	if err != nil {
		return err
	}
	defer log.Close()
	e.accounts.frozen.Store(frozen.unsavedBytes())
	s := saver{engine: e, frozen: frozen, log: log, resumed: time.Now(), to: e.db.NewCheckpoint(ctx, frozen.index, frozen.lastID)}
	for _, step := range []func() error{s.records, s.lanes, s.values, s.messages, s.deletedValues, s.finish} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// count notes that a change with so much data has been dealt with. Now and then that may let a commit go ahead.
func (s *saver) count(span wal.Span) {
	const stepBytes = 256 << 10
	s.done += changeBytes + int64(span.Size())
	if s.done >= stepBytes {
		s.engine.accounts.frozen.Add(-s.done)
		s.done = 0
		signal(s.engine.progressed)
		s.pace()
	}
}

// pace has the checkpoint hurry if commits may soon have to wait for it. Otherwise, while there are commits, it rests, so that they are not held up.
func (s *saver) pace() {
	e := s.engine
	e.mu.Lock()
	isBehind, isBusy := e.fullness() >= graceFullness, e.recent.latest.After(s.resumed)
	e.mu.Unlock()
	s.to.Hurry(isBehind)
	if isBusy && !isBehind {
		time.Sleep(min(longestRest, restFactor*time.Since(s.resumed)))
	}
	s.resumed = time.Now()
}

// A checkpoint rests for restFactor times as long as it has worked, up to longestRest.
const (
	restFactor  = 2
	longestRest = 20 * time.Millisecond
)

// goneSince reports whether a message or value has been deleted since the layer was frozen. It need not be
// written: the entry that deletes it is synced, and stays in the log until a later checkpoint has applied it.
// A replica may restart without knowing that entry to be committed, so finish records how far the log had been applied.
func (s *saver) goneSince(id uint64) bool {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	return s.engine.recent.deletes(id)
}

func (s *saver) finish() error {
	s.to.SetHorizon(s.engine.Applied())
	return s.to.Finish()
}

// read borrows the data in a span, and gives nil for the zero Span.
func (s *saver) read(span wal.Span) ([]byte, error) {
	if span == (wal.Span{}) {
		return nil, nil
	}
	return s.log.Borrow(span)
}

// records goes in the order of the log, so that one read serves many.
func (s *saver) records() error {
	spans := s.frozen.records
	for _, name := range slices.SortedFunc(maps.Keys(spans), func(a, b string) int { return spans[a].Compare(spans[b]) }) {
		span := spans[name]
		value, err := s.read(span)
		if err == nil {
			err = s.to.SetRecord(name, value)
		}
		if err != nil {
			return err
		}
		s.count(span)
	}
	return nil
}

func (s *saver) lanes() error {
	for _, change := range s.frozen.lanes {
		if err := s.to.SetLane(change); err != nil {
			return err
		}
		s.count(wal.Span{})
	}
	return nil
}

// goesWithMessage reports whether a value is a body that is written with its message's record.
func (s *saver) goesWithMessage(id uint64, span wal.Span) bool {
	_, hasMessage := s.frozen.messages[id]
	return hasMessage && span != wal.Span{} && badgerdb.Packs(span.Size())
}

// values writes those that are stored alone.
func (s *saver) values() error {
	var ids []uint64
	for id, span := range s.frozen.values {
		if span != (wal.Span{}) && !s.goesWithMessage(id, span) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	for _, id := range ids {
		span := s.frozen.values[id]
		if !s.goneSince(id) {
			data, err := s.read(span)
			if err == nil {
				err = s.to.SetValue(id, data)
			}
			if err != nil {
				return err
			}
		}
		s.count(span)
	}
	return nil
}

func (s *saver) messages() error {
	for _, id := range slices.Sorted(maps.Keys(s.frozen.messages)) {
		body := s.frozen.values[id]
		if !s.goesWithMessage(id, body) {
			body = wal.Span{}
		}
		if err := s.message(id, body); err != nil {
			return err
		}
		if body != (wal.Span{}) {
			s.count(body)
		}
		s.count(wal.Span{})
	}
	return nil
}

func (s *saver) message(id uint64, body wal.Span) error {
	m := s.frozen.messages[id]
	if isDeleted(m) {
		return s.to.DeleteMessage(id)
	}
	if s.goneSince(id) {
		return nil
	}
	data, err := s.read(body)
	if err != nil {
		return err
	}
	return s.to.SetMessage(m, data)
}

func (s *saver) deletedValues() error {
	ids := slices.Clone(s.frozen.garbage)
	for id, span := range s.frozen.values {
		if span == (wal.Span{}) {
			ids = append(ids, id)
		}
	}
	for _, id := range ids {
		if err := s.to.DeleteValue(id); err != nil {
			return err
		}
		s.count(wal.Span{})
	}
	return nil
}
