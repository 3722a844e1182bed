// Package badgerfile reads Badger's files without Badger. It checks them before a start, since Badger
// destroys evidence in opening a damaged folder, and it reads what is left of damaged ones.
// It has all that Siding knows of Badger's own formats, and of keys knows only that each value is sealed.
package badgerfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// MemTableBytes is the size of the memtables that the files were written with.
const MemTableBytes = 8 << 20

// Kind is the extension of one kind of Badger's numbered files.
type Kind string

// The kinds.
const (
	AheadLog Kind = ".mem"  // the write-ahead log of one memtable
	ValueLog Kind = ".vlog" // the values that are too large for a table
	Table    Kind = ".sst"
)

// Name returns that of the file with an id.
func (k Kind) Name(id uint32) string {
	if k == AheadLog {
		return fmt.Sprintf("%05d%s", id, k)
	}
	return fmt.Sprintf("%06d%s", id, k)
}

// File is one of Badger's files. A log that is being written is sparse, and uses less than its size.
type File struct {
	ID         uint32
	Path       string
	Size, Used int64
}

// List returns the files of this kind, oldest first.
func (k Kind) List(dir string) ([]File, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, entry := range entries {
		number, ok := strings.CutSuffix(entry.Name(), string(k))
		id, err := strconv.ParseUint(number, 10, 32)
		if !ok || err != nil {
			continue
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		files = append(files, File{uint32(id), filepath.Join(dir, entry.Name()), info.Size(), durable.UsedBytes(info)})
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.ID, b.ID) })
	return files, nil
}

// KeyName writes a key as the manual does: its letter, and its id or name.
func KeyName(key []byte) string {
	if len(key) == 1+8 && key[0] != 'r' {
		return fmt.Sprintf("%q+%d", key[:1], binary.BigEndian.Uint64(key[1:]))
	}
	return fmt.Sprintf("%q", key)
}

// The flags of an entry.
const (
	entryDeleted = 1 << 0
	entryPointer = 1 << 1
	entryInTxn   = 1 << 6
	entryEndsTxn = 1 << 7
)

// fileEntry is one version of a key, as a file holds it. Its bytes are borrowed.
type fileEntry struct {
	key, value []byte
	version    uint64
	flags      byte
	filler     bool
}

// pointer is where a value lies in the value log.
type pointer struct{ log, length, offset uint32 }

func decodePointer(b []byte) pointer {
	return pointer{binary.NativeEndian.Uint32(b), binary.NativeEndian.Uint32(b[4:]), binary.NativeEndian.Uint32(b[8:])}
}

// LogOf names the value log that has an item's value, if one does. Badger's API keeps that to itself.
func LogOf(item *badger.Item) string {
	fields := reflect.ValueOf(item).Elem()
	if fields.FieldByName("meta").Uint()&entryPointer == 0 {
		return ""
	}
	return ValueLog.Name(decodePointer(fields.FieldByName("vptr").Bytes()).log)
}

// readMapped maps a file. Badger's readers answer some damage with a panic, and a bad sector is a fault.
func readMapped(path string, read func(*z.MmapFile) error) (err error) {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	mapped := &z.MmapFile{}
	if info.Size() > 0 {
		if mapped, err = z.OpenMmapFileUsing(file, 0, false); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, z.Munmap(mapped.Data)) }()
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = durable.Damaged(path, "is cut short or cannot be read")
		}
	}()
	return read(mapped)
}

// walkTable verifies a table and visits its entries.
func walkTable(path string, visit func(fileEntry) error) error {
	return readMapped(path, func(mapped *z.MmapFile) error {
		t, err := table.OpenInMemoryTable(mapped.Data, 0, &table.Options{Compression: options.None})
		if err != nil || t == nil || t.VerifyChecksum() != nil {
			return durable.Damaged(path, "fails its checksum")
		}
		it := t.NewIterator(table.NOCACHE)
		defer func() { _ = it.Close() }()
		for it.Rewind(); it.Valid(); it.Next() {
			v := it.Value()
			if err := visit(fileEntry{y.ParseKey(it.Key()), v.Value, y.ParseTs(it.Key()), v.Meta, v.ExpiresAt != 0}); err != nil {
				return err
			}
		}
		return nil
	})
}

// LogHeaderBytes is the length of what a log starts with: the id of its encryption key, which is zero, and 12 bytes that only encryption uses.
const LogHeaderBytes = 20

func checkLogHeader(path string, data []byte) error {
	if len(data) < LogHeaderBytes || binary.BigEndian.Uint64(data) != 0 {
		return durable.Damaged(path, "has a bad header")
	}
	return nil
}

// walkLog visits the entries that Badger would replay from a log of either kind,
// with the end of each transaction. It returns where they end, and whether
// something other than zeros follows.
func walkLog(path string, visit func(fileEntry) error) (end int64, torn bool, err error) {
	err = readMapped(path, func(mapped *z.MmapFile) error {
		data := mapped.Data
		if len(data) < LogHeaderBytes {
			return nil
		}
		if err := checkLogHeader(path, data); err != nil {
			return err
		}
		var unended []fileEntry
		end = LogHeaderBytes
		for rest := data[end:]; ; {
			e, size := cutEntry(rest)
			if size == 0 {
				torn = len(bytes.TrimLeft(data[end:min(int(end)+8, len(data))], "\x00")) > 0
				return nil
			}
			unended, rest = append(unended, e), rest[size:]
			if e.flags&entryInTxn != 0 {
				continue
			}
			for _, e := range unended {
				if err := visit(e); err != nil {
					return err
				}
			}
			unended, end = unended[:0], int64(len(data)-len(rest))
		}
	})
	return end, torn, err
}

// CheckEnded reports damage in a value log that Badger has ended, and so has nothing after its last entry.
func CheckEnded(f File) error {
	end, _, err := walkLog(f.Path, func(fileEntry) error { return nil })
	if err == nil && end < f.Size {
		err = durable.Damaged(f.Path, "fails its checksum at byte %d", end)
	}
	return err
}

// cutLengths decodes what follows a log entry's flags: the key's length, the value's, and the expiry.
func cutLengths(data []byte) (n [3]uint64, rest []byte, ok bool) {
	for i := range n {
		var size int
		if n[i], size = binary.Uvarint(data); size <= 0 {
			return n, nil, false
		}
		data = data[size:]
	}
	return n, data, true
}

// cutEntry decodes the log entry that data starts with. Its size is zero if there is no sound one.
func cutEntry(data []byte) (e fileEntry, size int) {
	const flagBytes = 2
	if len(data) < flagBytes {
		return e, 0
	}
	n, rest, ok := cutLengths(data[flagBytes:])
	if room := uint64(len(rest)); !ok || n[0] <= versionBytes || n[0] > room || n[1] > room || n[0]+n[1]+crc32.Size > room {
		return e, 0
	}
	size = len(data) - len(rest) + int(n[0]+n[1])
	if durable.Checksum(data[:size]) != binary.BigEndian.Uint32(data[size:]) {
		return e, 0
	}
	key := rest[:n[0]]
	return fileEntry{y.ParseKey(key), rest[n[0] : n[0]+n[1]], y.ParseTs(key), data[0], n[2] != 0}, size + crc32.Size
}

// DiscardFile is Badger's count of the dead bytes in each value log: pairs of numbers, up to a zero.
const (
	DiscardFile  = "DISCARD"
	discardBytes = 1 << 20
)

// DeadBytes is how much of a value log Badger knows that nothing points to.
type DeadBytes struct {
	Log   uint32
	Bytes int64
}

// ReadDiscards returns the counts that are not zero.
func ReadDiscards(dir string) (all []DeadBytes, err error) {
	data, err := os.ReadFile(filepath.Join(dir, DiscardFile))
	for ; len(data) >= 16 && binary.BigEndian.Uint64(data) != 0; data = data[16:] {
		if n := int64(binary.BigEndian.Uint64(data[8:])); n > 0 {
			all = append(all, DeadBytes{uint32(binary.BigEndian.Uint64(data)), n})
		}
	}
	return all, err
}

// writeDiscards replaces the counts while Badger is closed.
func writeDiscards(dir string, all []DeadBytes) error {
	var data []byte
	for _, d := range all {
		data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(data, uint64(d.Log)), uint64(d.Bytes))
	}
	path := filepath.Join(dir, DiscardFile)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	return os.Truncate(path, int64(len(data)+discardBytes))
}
