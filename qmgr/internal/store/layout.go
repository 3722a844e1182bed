package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"
)

type changeKind uint8

const (
	newBody changeKind = iota // a small body of a persistent message
	newRecord
	deletion
	repacking
)

// change is something done to a page. The committer turns all those of one transaction into a few writes.
type change struct {
	Message
	kind changeKind
	data []byte // of a new body
	pack uint64 // the new id, for a repacking
}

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

// lay returns a transaction's writes followed by those that its changes come to.
// They are good until the next call. The caller holds s.writing.
func (s *Store) lay(writes []write, changes []change) ([]write, error) {
	l := &s.layout
	l.txn = s.db.NewTransactionAt(s.version, false)
	defer l.txn.Discard()
	l.writes, l.values, l.order, l.garbage = append(reuse(l.writes), writes...), reuse(l.values), l.order[:0], 0

	page := func(i int32) uint64 { return changes[i].Ref.ID / pageIDs }
	for i := range changes {
		l.order = append(l.order, int32(i))
	}
	slices.SortFunc(l.order, func(a, b int32) int { return cmp.Or(cmp.Compare(page(a), page(b)), cmp.Compare(a, b)) })
	for rest := l.order; len(rest) > 0; {
		first, n := page(rest[0])*pageIDs, 1
		for n < len(rest) && page(rest[n]) == page(rest[0]) {
			n++
		}
		if err := l.openPage(first, first <= s.savedID); err != nil {
			return nil, err
		}
		var pack uint64
		for _, i := range rest[:n] {
			pack = cmp.Or(changes[i].pack, pack)
			if err := l.apply(&changes[i]); err != nil {
				return nil, err
			}
		}
		l.closePage(first, pack)
		rest = rest[n:]
	}
	s.garbage.Add(l.garbage)
	return l.writes, nil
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

func (l *layout) apply(c *change) error {
	id := c.Ref.ID
	i, found := findRecord(l.records, id)
	switch c.kind {
	case newBody:
		l.fresh[id%pageIDs] = c.data
	case newRecord:
		if !found {
			l.records = slices.Insert(l.records, i, placed{})
		}
		l.records[i].Message = c.Message
	case deletion:
		if l.fresh[id%pageIDs] == nil && (!found || l.records[i].pack == 0) {
			l.deleteBody(id, c.Ref.Size)
		}
		if l.fresh[id%pageIDs] = nil; found {
			l.records = slices.Delete(l.records, i, i+1)
		}
	case repacking:
		reader := packReader{txn: l.txn}
		for _, p := range l.records {
			if p.pack != 0 {
				data, err := reader.body(p)
				if err != nil {
					return err
				}
				l.fresh[p.Ref.ID%pageIDs] = data
			}
		}
	}
	return nil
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
			use.alive, use.named = use.alive+p.Ref.Size, true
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
	if start = len(l.values); len(l.records) > 0 {
		l.values = appendPage(l.values, l.records)
		value = l.values[start:]
	}
	l.writes = append(l.writes, write{pageKey(first), value})
}

func (l *layout) deleteBody(id uint64, size uint32) {
	l.garbage += int64(size)
	l.writes = append(l.writes, write{key: idKey(bodyPrefix, id)})
}

func isSparse(alive, bytes uint32) bool { return alive < bytes/4*3 }

// noteSparse marks a page that an earlier run left sparse.
func (s *Store) noteSparse(records []placed) {
	alive := map[uint64]uint32{}
	for _, p := range records {
		alive[p.pack] += p.Ref.Size
	}
	if slices.ContainsFunc(records, func(p placed) bool { return isSparse(alive[p.pack], p.packBytes) }) {
		s.writing.Lock()
		defer s.writing.Unlock()
		s.layout.sparse[records[0].Ref.ID/pageIDs*pageIDs] = time.Now()
	}
}

// repack rewrites the sparse packs of pages that have been left alone for a while,
// so that one message that stays does not keep the space of many that have gone.
// A page that a consumer is working through is never left alone for so long.
// The caller holds no lock.
func (s *Store) repack(quiet time.Duration) {
	var due []uint64
	s.writing.Lock()
	for first, changed := range s.layout.sparse {
		if time.Since(changed) >= quiet && len(due) < UnitMessages {
			due = append(due, first)
		}
	}
	s.writing.Unlock()
	if len(due) == 0 {
		return
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	const typicalBytes = 64 << 10
	for _, first := range due {
		if s.HasSpace(typicalBytes) {
			c := change{kind: repacking, pack: s.NextID()}
			c.Ref.ID = first
			s.change(c, smallBytes, typicalBytes)
			s.Commit()
		}
	}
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
