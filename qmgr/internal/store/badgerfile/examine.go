package badgerfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// Examined is the newest version of each key that a closed store's files still hold.
// It has where each value is, not the value.
type Examined struct {
	dir    string
	newest map[string]located
	report func(damage error)
}

// located is where a value lies.
type located struct {
	version      uint64
	path         string
	offset, size int64
	// log, unless it is zero, is the value log that path names. The bytes are then a whole entry.
	log     uint32
	deleted bool
}

// Examine returns what can be read of a folder that is not open, however damaged, and
// changes nothing. It reports each damaged file, perhaps more than once.
func Examine(dir string, report func(damage error)) (*Examined, error) {
	x := &Examined{dir: dir, newest: map[string]located{}, report: report}
	found, err := Inspect(dir)
	if !x.tolerate(err) {
		return nil, err
	} else if err != nil {
		found = nil
	}
	return x, x.readFiles(found)
}

// tolerate reports damage, and says whether the error is no worse than that.
func (x *Examined) tolerate(err error) bool {
	if errors.Is(err, durable.ErrDamaged) {
		x.report(err)
		return true
	}
	return err == nil
}

// readFiles reads those that a start would. If a start would fail, and sound is nil, it reads all.
func (x *Examined) readFiles(sound *Inspection) error {
	tables, errTables := Table.List(x.dir)
	aheadLogs, errAhead := AheadLog.List(x.dir)
	valueLogs, errValues := ValueLog.List(x.dir)
	if err := errors.Join(errTables, errAhead, errValues); err != nil {
		return err
	}
	var flushed uint64
	for _, f := range tables {
		if sound != nil && !slices.Contains(sound.tables, f.Path) {
			continue
		}
		err := walkTable(f.Path, func(e fileEntry) error {
			flushed = max(flushed, e.version)
			x.keep(f, e)
			return nil
		})
		if err != nil && x.tolerate(err) {
			err = salvageTable(f.Path, func(e fileEntry) { x.keep(f, e) })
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
		end, torn, err := walkLog(f.Path, func(fileEntry) error { return nil })
		if err == nil && torn {
			err = durable.Damaged(f.Path, "fails its checksum at byte %d", end)
		}
		if !x.tolerate(err) {
			return err
		}
	}
	return nil
}

func (x *Examined) readAheadLog(f File, sound *Inspection, flushed uint64) (err error) {
	keep := func(e fileEntry) {
		// What a table has had may have been deleted and compacted away since.
		if e.flags&entryInTxn == 0 || e.version > flushed {
			x.keep(f, e)
		}
	}
	if sound == nil {
		confirmed, _ := durable.ReadHighWater(x.dir, false) // Inspect has reported it
		return salvageLog(f.Path, confirmed, keep)
	}
	if slices.Contains(sound.aheadLogs, f.Path) {
		_, _, err = walkLog(f.Path, func(e fileEntry) error { keep(e); return nil })
	}
	return err
}

func (x *Examined) keep(f File, e fileEntry) {
	if e.filler || e.flags&entryEndsTxn != 0 || len(e.key) == 0 {
		return
	}
	// The value is a slice of the file's mapping, so its capacity is its distance from the end.
	at := located{version: e.version, path: f.Path, offset: f.Size - int64(cap(e.value)), size: int64(len(e.value)), deleted: e.flags&entryDeleted != 0}
	if e.flags&entryPointer != 0 && len(e.value) == pointerBytes {
		p := decodePointer(e.value)
		at.path, at.offset, at.size, at.log = filepath.Join(x.dir, ValueLog.Name(p.log)), int64(p.offset), int64(p.length), p.log
	}
	// The collector moves a value to a newer log under the same version.
	if old, ok := x.newest[string(e.key)]; !ok || at.version > old.version || at.version == old.version && at.log > old.log {
		x.newest[string(e.key)] = at
	}
}

const pointerBytes = 12

// Keys returns those with a prefix that have not been deleted, in order.
func (x *Examined) Keys(prefix string) (keys []string) {
	for key, at := range x.newest {
		if !at.deleted && strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Value returns a copy, or badger.ErrKeyNotFound. If it fails its checksum, the bytes come with the error.
func (x *Examined) Value(key []byte) ([]byte, error) {
	at, ok := x.newest[string(key)]
	if !ok || at.deleted {
		return nil, badger.ErrKeyNotFound
	}
	file, err := os.Open(at.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, durable.Damaged(at.path, "is missing")
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	// The size may be damaged too.
	if info, err := file.Stat(); err == nil && at.offset+at.size > info.Size() {
		return nil, durable.Damaged(at.path, "is cut short")
	}
	sealed := make([]byte, at.size)
	if _, err := io.ReadFull(io.NewSectionReader(file, at.offset, at.size), sealed); err != nil {
		return nil, fmt.Errorf("%w: %w", durable.ErrDamaged, err)
	}
	if at.log != 0 {
		e, _ := wholeEntry(sealed)
		sealed = e.value
	}
	value, ok := durable.Unseal(key, sealed)
	if !ok {
		return sealed, durable.Damaged(at.path, "fails its checksum at byte %d", at.offset)
	}
	return value, nil
}
