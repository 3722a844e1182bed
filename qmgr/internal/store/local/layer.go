package local

import (
	"fmt"
	"maps"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/wal"
)

// changeBytes is about what Badger takes for a change, besides its data.
const changeBytes = 64

// layer is what a run of the log's entries comes to. It has where their data is, and not the data.
// What is both made and deleted within it leaves nothing.
type layer struct {
	// messages has the zero Message for one that is deleted, along with any body that has its id.
	messages map[uint64]store.Message
	// values has bodies, pieces and notes by their ids. It and records have the zero Span for one that is deleted.
	values  map[uint64]wal.Span
	records map[string]wal.Span
	lanes   map[uint64]store.LaneChange
	// garbage has the ids of more values to delete from Badger. Reads pay it no heed, since
	// in format 1 a pack had the id of a message, which may have outlived it.
	garbage []uint64

	// index and lastID are those of its last entry.
	index, lastID uint64
	// newAbove is the last id before its first entry. Nothing below the layer has a higher one.
	newAbove uint64

	// logBytes is the length of its entries, and aliveBytes that of the data in them that it still has.
	// deadBytes is that of the bodies below it that it deletes.
	logBytes, aliveBytes, deadBytes int64
	// first and latest are when it was changed.
	first, latest time.Time
}

// newLayer returns the one that follows an entry.
func newLayer(index, lastID uint64) *layer {
	return &layer{
		messages: map[uint64]store.Message{}, values: map[uint64]wal.Span{}, records: map[string]wal.Span{}, lanes: map[uint64]store.LaneChange{},
		index: index, lastID: lastID, newAbove: lastID,
	}
}

func (l *layer) isEmpty() bool { return l.logBytes == 0 }

func (l *layer) changes() int {
	return len(l.messages) + len(l.values) + len(l.records) + len(l.lanes) + len(l.garbage)
}

// unsavedBytes is about what a checkpoint would write for it.
func (l *layer) unsavedBytes() int64 { return l.aliveBytes + changeBytes*int64(l.changes()) }

// applyEntry applies one that has been read from the log. The batch is only a buffer.
func (l *layer) applyEntry(entry wal.Entry, batch *store.Batch) error {
	if err := batch.Decode(entry.Head, len(entry.Spans)); err != nil {
		return fmt.Errorf("commit %d of the log: %w", entry.Index, err)
	}
	l.apply(entry, batch)
	return nil
}

// apply applies the batch that an entry holds. It leaves DiscardStaged to discard. A replay
// need not repeat that, since each writer looks anew for what is staged.
func (l *layer) apply(entry wal.Entry, b *store.Batch) {
	l.latest = time.Now()
	if l.isEmpty() {
		l.first = l.latest
	}
	l.index, l.lastID = entry.Index, max(l.lastID, b.LastID)
	l.logBytes += int64(len(entry.Head))
	spans := entry.Spans
	nextSpan := func() wal.Span {
		span := spans[0]
		spans, l.logBytes = spans[1:], l.logBytes+int64(span.Size())
		return span
	}
	for i := range b.Messages {
		switch c := &b.Messages[i]; c.Action {
		case store.SetBody, store.SetPiece:
			setSpan(l, l.values, c.Ref.ID, nextSpan())
		case store.SetNote:
			setSpan(l, l.values, c.Ref.ID|store.NoteBit, nextSpan())
		case store.SetMessage:
			l.messages[c.Ref.ID] = c.Message
		case store.DeleteMessage:
			l.deleteMessage(c.Ref.ID, c.Ref.Size)
		case store.DeletePiece:
			l.deleteValue(c.Ref.ID, c.Ref.Size)
		case store.DeleteNote:
			l.deleteValue(c.Ref.ID|store.NoteBit, 0)
		}
	}
	for _, c := range b.Lanes {
		l.lanes[c.Lane] = c
	}
	for _, c := range b.Records {
		var span wal.Span
		if c.Value != nil {
			span = nextSpan()
		}
		setSpan(l, l.records, c.Name, span)
	}
}

func (l *layer) discard(values unnamed) {
	for _, id := range values.inLog {
		setSpan(l, l.values, id, wal.Span{})
	}
	l.garbage = append(l.garbage, values.inBadger...)
}

func setSpan[K comparable](l *layer, spans map[K]wal.Span, key K, span wal.Span) {
	l.aliveBytes += int64(span.Size() - spans[key].Size())
	spans[key] = span
}

func (l *layer) forgetValue(id uint64) {
	l.aliveBytes -= int64(l.values[id].Size())
	delete(l.values, id)
}

func (l *layer) deleteMessage(id uint64, size uint32) {
	l.forgetValue(id)
	if id > l.newAbove {
		delete(l.messages, id)
		return
	}
	l.messages[id] = store.Message{}
	l.deadBytes += int64(size)
}

func (l *layer) deleteValue(id uint64, size uint32) {
	if id&^store.NoteBit > l.newAbove {
		l.forgetValue(id)
		return
	}
	setSpan(l, l.values, id, wal.Span{})
	l.deadBytes += int64(size)
}

func isDeleted(m store.Message) bool { return m.Ref.ID == 0 }

// value returns where a body, piece or note is, or the zero Span if it is deleted, and whether the layer says either.
func (l *layer) value(id uint64) (span wal.Span, isHere bool) {
	if span, isHere = l.values[id]; isHere {
		return span, true
	}
	m, isHere := l.messages[id]
	return wal.Span{}, isHere && isDeleted(m)
}

// deletes reports whether it deletes the message or the value with an id.
func (l *layer) deletes(id uint64) bool {
	span, isHere := l.value(id)
	return isHere && span == wal.Span{}
}

// copyOfRecords returns a layer that has only its named records.
func (l *layer) copyOfRecords() *layer {
	c := newLayer(l.index, l.lastID)
	c.records = maps.Clone(l.records)
	return c
}

func (l *layer) copy() *layer {
	c := l.copyOfRecords()
	c.messages, c.values, c.lanes = maps.Clone(l.messages), maps.Clone(l.values), maps.Clone(l.lanes)
	return c
}

// cover changes a copy so that it also has the changes of the layer that follows it.
func (l *layer) cover(later *layer) {
	for id, m := range later.messages {
		l.messages[id] = m
		if isDeleted(m) {
			delete(l.values, id)
		}
	}
	maps.Copy(l.values, later.values)
	maps.Copy(l.records, later.records)
	maps.Copy(l.lanes, later.lanes)
	l.index, l.lastID = later.index, later.lastID
}
