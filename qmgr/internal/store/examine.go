package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4"
)

// idMargin is more ids than a store can have given in commits that damage has hidden.
const idMargin = 1 << 40

// examined is the newest version of each key that a closed store's files still hold.
// It has where each value is, not the value.
type examined struct {
	dir    string
	newest map[string]located
	// reported has what has been said, since two checks may find the same.
	reported map[string]bool
	report   func(damage error)
}

// located is where a value lies.
type located struct {
	version      uint64
	path         string
	offset, size int64
	// log, unless it is zero, is the value log that path names. The bytes are then a whole entry.
	log     uint32
	deleted bool
	// listed is the value, if a journal has it.
	listed []byte
}

// Examine returns what can be read of a store that is not open, however damaged, and
// changes nothing. It reports each damaged file; the snapshot's Walk tells what that has cost.
func Examine(dir string, report func(damage error)) (*Snapshot, error) {
	x := &examined{dir: dir, newest: map[string]located{}, reported: map[string]bool{}, report: report}
	if err := checkFormat(dir); !errors.Is(err, fs.ErrNotExist) && !x.tolerate(err) {
		return nil, err
	}
	found, err := inspect(dir)
	if !x.tolerate(err) {
		return nil, err
	} else if err != nil {
		found = nil
	}
	if err := x.readFiles(found); err != nil {
		return nil, err
	}
	x.tolerate(x.applyJournal())
	lastID, err := x.lastID()
	return &Snapshot{&keyContents{source: x, lastID: lastID}}, err
}

// tolerate reports damage, and says whether the error is no worse than that.
func (x *examined) tolerate(err error) bool {
	if errors.Is(err, ErrDamaged) && !x.reported[err.Error()] {
		x.reported[err.Error()] = true
		x.report(err)
	}
	return err == nil || errors.Is(err, ErrDamaged)
}

// readFiles reads those that a start would. If a start would fail, and sound is nil, it reads all.
func (x *examined) readFiles(sound *inspection) error {
	tables, errTables := tableFile.list(x.dir)
	aheadLogs, errAhead := aheadLog.list(x.dir)
	valueLogs, errValues := valueLog.list(x.dir)
	if err := errors.Join(errTables, errAhead, errValues); err != nil {
		return err
	}
	var flushed uint64
	for _, f := range tables {
		if sound != nil && !slices.Contains(sound.tables, f.path) {
			continue
		}
		err := walkTable(f.path, func(e fileEntry) error {
			flushed = max(flushed, e.version)
			x.keep(f, e)
			return nil
		})
		if err != nil && x.tolerate(err) {
			err = salvageTable(f.path, func(e fileEntry) { x.keep(f, e) })
		}
		if !x.tolerate(err) {
			return err
		}
	}
	for _, f := range aheadLogs {
		if err := x.readAheadLog(f, sound, flushed); !x.tolerate(err) {
			return err
		}
	}
	// A start checks only the newest of these, which alone may end in half an entry.
	for _, f := range valueLogs[:max(0, len(valueLogs)-1)] {
		end, torn, err := walkLog(f.path, func(fileEntry) error { return nil })
		if err == nil && torn {
			err = damaged(f.path, "fails its checksum at byte %d", end)
		}
		if !x.tolerate(err) {
			return err
		}
	}
	return nil
}

func (x *examined) readAheadLog(f numberedFile, sound *inspection, flushed uint64) (err error) {
	keep := func(e fileEntry) {
		// What a table has had may have been deleted and compacted away since.
		if e.flags&entryInTxn == 0 || e.version > flushed {
			x.keep(f, e)
		}
	}
	if sound == nil {
		confirmed, _ := readHighWater(x.dir, false) // inspect has reported it
		return salvageLog(f.path, confirmed, keep)
	}
	if slices.Contains(sound.aheadLogs, f.path) {
		_, _, err = walkLog(f.path, func(e fileEntry) error { keep(e); return nil })
	}
	return err
}

func (x *examined) keep(f numberedFile, e fileEntry) {
	if e.filler || e.flags&entryEndsTxn != 0 || !wellFormedKey(e.key) {
		return
	}
	// The value is a slice of the file's mapping, so its capacity is its distance from the end.
	at := located{version: e.version, path: f.path, offset: f.size - int64(cap(e.value)), size: int64(len(e.value)), deleted: e.flags&entryDeleted != 0}
	if e.flags&entryPointer != 0 && len(e.value) == pointerBytes {
		p := decodePointer(e.value)
		at.path, at.offset, at.size, at.log = filepath.Join(x.dir, valueLog.name(p.log)), int64(p.offset), int64(p.length), p.log
	}
	// The collector moves a value to a newer log under the same version.
	if old, ok := x.newest[string(e.key)]; !ok || at.version > old.version || at.version == old.version && at.log > old.log {
		x.newest[string(e.key)] = at
	}
}

const pointerBytes = 12

func wellFormedKey(key []byte) bool {
	if len(key) == 0 {
		return false
	}
	switch key[0] {
	case headerPrefix, journalPrefix:
		return len(key) == 1
	case messagePrefix, bodyPrefix, progressPrefix:
		return len(key) == len(idKey(0, 0))
	}
	return key[0] == recordPrefix
}

// applyJournal finishes, in memory, a large unit that a crash cut short.
func (x *examined) applyJournal() error {
	packed, err := x.value([]byte{journalPrefix})
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	_, writes, err := readJournal(packed, (&keyContents{source: x}).body)
	for _, w := range writes {
		x.newest[string(w.key)] = located{listed: w.value, deleted: w.value == nil}
	}
	return err
}

func (x *examined) lastID() (uint64, error) {
	var header [2]uint64
	packed, err := x.value([]byte{headerPrefix})
	if err == nil {
		err = unpackNumbers(packed, header[:])
	}
	if errors.Is(err, badger.ErrKeyNotFound) {
		err = damaged(x.dir, "has no header")
	}
	if !x.tolerate(err) || len(x.reported) == 0 {
		return header[1], err
	}
	last := header[1]
	for key := range x.newest {
		if key[0] == bodyPrefix && keyID([]byte(key)) < MaxID/2 {
			last = max(last, keyID([]byte(key)))
		}
	}
	return last + idMargin, nil
}

func (x *examined) keys(prefix byte, visit func(key []byte) error) error {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(x.newest)), func(key string) bool { return key[0] != prefix || x.newest[key].deleted })
	slices.Sort(keys)
	for _, key := range keys {
		if err := visit([]byte(key)); err != nil {
			return err
		}
	}
	return nil
}

func (x *examined) value(key []byte) ([]byte, error) {
	at, ok := x.newest[string(key)]
	if !ok || at.deleted {
		return nil, badger.ErrKeyNotFound
	} else if at.listed != nil {
		return at.listed, nil
	}
	file, err := os.Open(at.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(at.path, "is missing")
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	// The size may be damaged too.
	if info, err := file.Stat(); err == nil && at.offset+at.size > info.Size() {
		return nil, damaged(at.path, "is cut short")
	}
	sealed := make([]byte, at.size)
	if _, err := io.ReadFull(io.NewSectionReader(file, at.offset, at.size), sealed); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if at.log != 0 {
		e, _ := wholeEntry(sealed)
		sealed = e.value
	}
	value, err := unseal(key, sealed)
	if err != nil {
		return nil, damaged(at.path, "fails its checksum at byte %d", at.offset)
	}
	return value, nil
}

func (x *examined) release() {}
