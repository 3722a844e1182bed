package dupid

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

// A record for each id would cost a checkpoint two writes for every put, and a start a read for every id. So a put
// overwrites one of blockIDs slots, of which a checkpoint writes only the last values. Once the slots are
// all used, their ids are written again as one block.
const (
	// slotTable has a block's number and one entry, under the entry's place in that block.
	slotTable store.Table[[]byte] = "dupid"
	// blockTable has entries, under their block's number.
	blockTable store.Table[[]byte] = "dupids"

	entryBytes = len(Address{}) + len(Key{}.digest) + 4
)

// Names have a fixed width, so that records are loaded in order.
var slotNames = func() (names [blockIDs]string) {
	for i := range names {
		names[i] = fmt.Sprintf("%02x", i)
	}
	return names
}()

func (b *block) name() string { return fmt.Sprintf("%016x", b.number) }

func (e *entry) appendTo(data []byte) []byte {
	data = append(data, e.key.address[:]...)
	data = append(data, e.key.digest[:]...)
	return binary.BigEndian.AppendUint32(data, e.kept)
}

func readEntry(data []byte) (e entry) {
	data = data[copy(e.key.address[:], data):]
	data = data[copy(e.key.digest[:], data):]
	e.kept = binary.BigEndian.Uint32(data)
	return e
}

// saveLatest writes the entry that has just been added to the latest block.
func (w *Window) saveLatest(e entry) {
	data := binary.AppendUvarint(make([]byte, 0, binary.MaxVarintLen64+entryBytes), w.latest.number)
	slotTable.Save(w.store, slotNames[w.latest.written], e.appendTo(data))
	w.latest.written++
}

// saveBlock writes what is left of a full block, or deletes it if nothing is.
func (w *Window) saveBlock(b *block) {
	if len(b.entries) == 0 {
		w.full.Remove(b.inFull)
		blockTable.Delete(w.store, b.name())
		return
	}
	if len(b.entries) < b.written {
		b.entries = slices.Clone(b.entries)
	}
	b.written = len(b.entries)
	data := make([]byte, 0, len(b.entries)*entryBytes)
	for i := range b.entries {
		data = b.entries[i].appendTo(data)
	}
	blockTable.Save(w.store, b.name(), data)
}

// Load returns the stored window, with no more ids than total.
func Load(s *store.Store, total int) (*Window, error) {
	w := &Window{store: s, known: map[Key]struct{}{}, addresses: map[Address]*history{}, latest: &block{}}
	if err := w.loadBlocks(); err != nil {
		return nil, err
	}
	if err := w.loadSlots(); err != nil {
		return nil, err
	}
	for w.Len() > total {
		w.forgetOldest()
	}
	return w, nil
}

func (w *Window) loadBlocks() error {
	return loadRecords(w.store, blockTable, func(name string, data []byte) bool {
		number, err := strconv.ParseUint(name, 16, 63)
		if err != nil || len(data) == 0 || len(data)%entryBytes != 0 {
			return false
		}
		b := &block{number: number, written: len(data) / entryBytes}
		b.entries = make([]entry, 0, b.written)
		for encoded := range slices.Chunk(data, entryBytes) {
			w.replay(b, readEntry(encoded))
		}
		b.inFull = w.full.PushBack(b)
		w.latest.number = number + 1
		return true
	})
}

// loadSlots reads the latest block. The slots beyond its end still have the entries of the one before.
func (w *Window) loadSlots() error {
	return loadRecords(w.store, slotTable, func(name string, data []byte) bool {
		slot := slices.Index(slotNames[:], name)
		number, length := binary.Uvarint(data)
		if slot < 0 || length <= 0 || len(data) != length+entryBytes {
			return false
		}
		if number >= w.latest.number {
			w.latest.number, w.latest.written = number, slot+1
			w.replay(w.latest, readEntry(data[length:]))
		}
		return true
	})
}

// replay adds a stored entry, and forgets what had been forgotten by the time that it was put.
func (w *Window) replay(b *block, e entry) {
	for w.Has(e.key) {
		w.forgetOldestOf(e.key.address)
	}
	h := w.add(b, e)
	for h.ids > max(int(e.kept), 1) {
		w.forgetOldestOf(e.key.address)
	}
}

// loadRecords reports a record that read cannot make sense of as damage.
func loadRecords(s *store.Store, table store.Table[[]byte], read func(name string, data []byte) bool) error {
	var damage error
	err := table.Load(s, func(name string, data []byte) {
		if damage == nil && !read(name, data) {
			damage = fmt.Errorf("%w: record \"%s %s\" holds no duplicate ids", store.ErrDamaged, table, name)
		}
	})
	if err != nil {
		return err
	}
	return damage
}
