package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/xmitq"
)

// layout turns changes into writes. Its buffers serve one transaction after another.
type layout struct {
	txn     *badger.Txn
	writes  []write
	values  []byte // the new pages and packs
	garbage int64

	// sparse has, for each page with a pack that is under three quarters alive, when it last changed.
	sparse map[uint64]time.Time

	// These are for the page in hand.
	order   []int32
	records []placed
	fresh   [pageIDs][]byte // the bodies that are not on disk yet
	packs   []packUse
}

// packUse is a pack of the page in hand.
type packUse struct {
	id           uint64
	bytes, alive uint32
	named        bool
}

// writesFor returns the writes that a batch comes to. They are good until the next call. The caller holds le.writing.
func (le *LocalEngine) writesFor(b *Batch) ([]write, error) {
	l := le.beginLayout()
	defer le.endLayout()
	for _, c := range b.Records {
		l.writes = le.appendRecordWrites(l.writes, c)
	}
	for _, c := range b.Lanes {
		w := write{key: idKey(progressPrefix, c.Lane)}
		if !c.Delete {
			w.value = packNumbers(c.Progress.Epoch, c.Progress.Settled.Epoch, c.Progress.Settled.Number)
		}
		l.writes = append(l.writes, w)
	}
	changes := b.Messages
	for i := range changes {
		switch c := &changes[i]; {
		case c.Action == SetBody && !packable(c.Ref):
			l.writes = append(l.writes, write{idKey(bodyPrefix, c.Ref.ID), c.Data})
		case c.Action == SetNote:
			l.writes = append(l.writes, write{idKey(bodyPrefix, c.Ref.ID|noteBit), c.Data})
		case c.Action == DeleteNote:
			l.deleteBody(c.Ref.ID|noteBit, 0)
		case c.Action == DeleteMessage && !c.Ref.Flags.Has(xmitq.Persistent):
			l.deleteBody(c.Ref.ID, c.Ref.BodySize())
		default:
			l.order = append(l.order, int32(i))
		}
	}

	// The rest change pages. Each page is read and written once.
	page := func(i int32) uint64 { return changes[i].Ref.ID / pageIDs }
	slices.SortFunc(l.order, func(a, b int32) int { return cmp.Or(cmp.Compare(page(a), page(b)), cmp.Compare(a, b)) })
	for rest := l.order; len(rest) > 0; {
		first, n := page(rest[0])*pageIDs, 1
		for n < len(rest) && page(rest[n]) == page(rest[0]) {
			n++
		}
		if err := l.openPage(first, first <= le.savedID); err != nil {
			return nil, err
		}
		for _, i := range rest[:n] {
			l.apply(&changes[i])
		}
		l.closePage(first, 0)
		rest = rest[n:]
	}
	return l.writes, nil
}

func (le *LocalEngine) beginLayout() *layout {
	l := &le.layout
	l.txn = le.db.NewTransactionAt(le.version, false)
	l.writes, l.values, l.order, l.garbage = reuse(l.writes), reuse(l.values), l.order[:0], 0
	return l
}

func (le *LocalEngine) endLayout() {
	le.layout.txn.Discard()
	le.garbage.Add(le.layout.garbage)
}

func (l *layout) openPage(first uint64, mayExist bool) (err error) {
	l.records, l.packs = l.records[:0], l.packs[:0]
	if mayExist {
		l.records, err = readPage(l.records, l.txn, first)
	}
	for i := range l.records {
		if p := &l.records[i]; p.pack != 0 && l.use(p.pack) == nil {
			l.packs = append(l.packs, packUse{id: p.pack, bytes: p.packBytes})
		}
	}
	return err
}

func (l *layout) use(pack uint64) *packUse {
	for i := len(l.packs) - 1; i >= 0; i-- {
		if l.packs[i].id == pack {
			return &l.packs[i]
		}
	}
	return nil
}

func (l *layout) apply(c *MessageChange) {
	id := c.Ref.ID
	i, found := findRecord(l.records, id)
	switch c.Action {
	case SetBody:
		l.fresh[id%pageIDs] = c.Data
	case SetMessage:
		if !found {
			l.records = slices.Insert(l.records, i, placed{})
		}
		l.records[i].Message = c.Message
	case DeleteMessage:
		if l.fresh[id%pageIDs] == nil && (!found || l.records[i].pack == 0) {
			l.deleteBody(id, c.Ref.BodySize())
		}
		l.fresh[id%pageIDs] = nil
		if found {
			l.records = slices.Delete(l.records, i, i+1)
		}
	}
}

// closePage writes the page, and its fresh bodies as one pack. Unless it is given
// an id, the pack takes that of its first message, which no other body will.
func (l *layout) closePage(first, pack uint64) {
	start := len(l.values)
	for i := range l.records {
		p := &l.records[i]
		if data := &l.fresh[p.Ref.ID%pageIDs]; *data != nil {
			pack = cmp.Or(pack, p.Ref.ID)
			p.pack, p.offset = pack, uint32(len(l.values)-start)
			l.values, *data = append(l.values, *data...), nil
		}
	}
	packed, hasPack := l.values[start:], false
	for i := range l.records {
		if p := &l.records[i]; p.pack != 0 && p.pack == pack {
			p.packBytes, hasPack = uint32(len(packed)), true
		} else if use := l.use(p.pack); use != nil {
			use.alive, use.named = use.alive+p.Ref.BodySize(), true
		}
	}
	if hasPack {
		l.writes = append(l.writes, write{idKey(bodyPrefix, pack), notNil(packed)})
	}
	// What is left was put in a unit of work, and has no record yet to name a pack.
	for i, data := range l.fresh {
		if data != nil {
			l.writes, l.fresh[i] = append(l.writes, write{idKey(bodyPrefix, first+uint64(i)), data}), nil
		}
	}

	delete(l.sparse, first)
	for _, use := range l.packs {
		if !use.named {
			l.deleteBody(use.id, use.bytes)
		} else if isSparse(use.alive, use.bytes) {
			l.sparse[first] = time.Now()
		}
	}
	var value []byte
	if len(l.records) > 0 {
		start = len(l.values)
		l.values = appendPage(l.values, l.records)
		value = l.values[start:]
	}
	l.writes = append(l.writes, write{pageKey(first), value})
}

func (l *layout) deleteBody(id uint64, size uint32) {
	l.garbage += int64(size)
	l.writes = append(l.writes, write{key: idKey(bodyPrefix, id)})
}

// reuse empties a buffer, and lets go of one that a rare large transaction grew.
func reuse[T any](buffer []T) []T {
	if cap(buffer) > 1<<22 {
		return nil
	}
	return buffer[:0]
}

// notNil keeps an empty value from being taken for a deletion.
func notNil(data []byte) []byte {
	if data == nil {
		return []byte{}
	}
	return data
}
