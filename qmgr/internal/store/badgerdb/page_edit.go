package badgerdb

import (
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// newPack stands for the id of a page's new pack, until the page is closed.
const newPack = localBit

// pageEdit is a page that is being changed. Its buffers serve one page after another.
type pageEdit struct {
	isOpen, changed bool
	first           uint64
	records         []Stored
	// oldPacks are those that the page named when it was opened.
	oldPacks []uint64
	// pack has the new bodies, and unnamed the ids of bodies that may be stored alone and have lost their message.
	pack    []byte
	unnamed []uint64
	encoded []byte
}

func (p *pageEdit) open(db *DB, first uint64, mayExist bool) (err error) {
	*p = pageEdit{isOpen: true, first: first, records: p.records[:0], oldPacks: p.oldPacks[:0], pack: p.pack[:0], unnamed: p.unnamed[:0], encoded: p.encoded}
	if !mayExist {
		return nil
	}
	txn := db.latest()
	defer txn.Discard()
	p.records, err = readPage(p.records, txn, first)
	for i := range p.records {
		if pack := p.records[i].pack; pack != 0 && !slices.Contains(p.oldPacks, pack) {
			p.oldPacks = append(p.oldPacks, pack)
		}
	}
	return err
}

// set puts a body that is not nil in the new pack.
func (p *pageEdit) set(m store.Message, body []byte) {
	i, found := findRecord(p.records, m.Ref.ID)
	if !found {
		p.records = slices.Insert(p.records, i, Stored{})
	}
	s := &p.records[i]
	s.Message, p.changed = m, true
	if body != nil {
		s.pack, s.offset = newPack, uint32(len(p.pack))
		p.pack = durable.AppendSealed(p.pack, sealName(m.Ref.ID), body)
	}
}

func (p *pageEdit) remove(id uint64) {
	i, found := findRecord(p.records, id)
	switch {
	case found && p.records[i].pack == 0 && p.records[i].FirstPiece == 0:
		p.unnamed = append(p.unnamed, id)
	case !found && !slices.Contains(p.oldPacks, id):
		// It may have been staged. But in format 1 a pack had the id of its first message, and the others still need it.
		p.unnamed = append(p.unnamed, id)
	}
	if found {
		p.records, p.changed = slices.Delete(p.records, i, i+1), true
	}
}

// close adds the page to a transaction, with its new pack and the deletion of what it no longer names.
func (p *pageEdit) close(t *transaction) error {
	if !p.isOpen {
		return nil
	}
	p.isOpen = false
	for _, pack := range p.oldPacks {
		if !slices.ContainsFunc(p.records, func(s Stored) bool { return s.pack == pack }) {
			p.unnamed = append(p.unnamed, pack)
		}
	}
	for _, id := range p.unnamed {
		if err := t.deleteValue(id); err != nil {
			return err
		}
	}
	if !p.changed {
		return nil
	}
	p.addPack(t)
	t.db.sparse.note(p.first, packWaste(p.records))
	if len(p.records) == 0 {
		t.delete(pageKey(p.first))
	} else {
		p.encoded = appendPage(p.encoded[:0], p.records)
		t.set(pageKey(p.first), p.encoded)
	}
	return nil
}

func (p *pageEdit) addPack(t *transaction) {
	var id uint64
	for i := range p.records {
		s := &p.records[i]
		if s.pack != newPack {
			continue
		}
		if id == 0 {
			id = t.newLocalID()
			t.set(idKey(valuePrefix, id), p.pack)
		}
		s.pack, s.packBytes = id, uint32(len(p.pack))
	}
}
