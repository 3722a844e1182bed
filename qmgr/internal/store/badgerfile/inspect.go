package badgerfile

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/ristretto/v2/z"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// Inspection is what a closed store's files hold. Badger cannot be asked, because
// in opening a damaged store it destroys the evidence and more: it cuts a log at
// its first bad entry, and deletes the tables that a cut manifest omits.
//
// Each transaction has the next version and writes the header, so the tables' highest
// version is the last that was flushed. From there the write-ahead logs must run
// without a gap, at least to the high-water mark.
type Inspection struct {
	// Version is that of the last transaction found.
	Version uint64

	dir string
	// leftovers are files that a kill left, which Badger must not see.
	leftovers []string
	dead      []DeadBytes

	tables, aheadLogs []string
	// unlisted says that there is a table that the manifest does not have.
	unlisted bool
	// cut is the last write-ahead log read, if it ends as damage would leave it. So might a crash.
	cut  string
	logs map[uint32]*logUse
	// dangling has the keys that point into a value log that is not there.
	dangling map[string]danglingKey
}

// logUse is a value log, with the sum of what points into it and how far that reaches.
type logUse struct {
	File
	named, reach int64
}

type danglingKey struct {
	version uint64
	log     uint32
}

// Inspect checks all of a store but the values in its older value logs, which are
// checked when they are read. It changes nothing. Damage is reported by the file's name.
func Inspect(dir string) (*Inspection, error) {
	in := &Inspection{dir: dir, logs: map[uint32]*logUse{}, dangling: map[string]danglingKey{}}
	logs, err := ValueLog.List(dir)
	if err != nil {
		return nil, err
	}
	logs = in.dropEmpty(logs)
	for _, f := range logs {
		in.logs[f.ID] = &logUse{File: f}
	}
	_, err = os.Stat(filepath.Join(dir, badger.ManifestFilename))
	made := !errors.Is(err, fs.ErrNotExist) || len(logs) > 0
	mark, err := durable.ReadHighWater(dir, made)
	if err != nil || !made && mark == 0 {
		return in, err
	}
	if _, err := badger.OpenKeyRegistry(badger.KeyRegistryOptions{Dir: dir, ReadOnly: true}); err != nil {
		return nil, durable.Damaged(filepath.Join(dir, badger.KeyRegistryFileName), "cannot be read (%v); it holds no data, so delete it", err)
	}
	if err := in.readTables(); err != nil {
		return nil, err
	}
	if err := in.readAheadLogs(mark); err != nil {
		return nil, err
	}
	return in, errors.Join(in.checkValueLogs(logs), in.checkDangling())
}

// dropEmpty sets aside the empty logs. A kill leaves one if it comes as a log is made or deleted.
func (in *Inspection) dropEmpty(files []File) []File {
	return slices.DeleteFunc(files, func(f File) bool {
		if f.Size == 0 {
			in.leftovers = append(in.leftovers, f.Path)
		}
		return f.Size == 0
	})
}

func (in *Inspection) readTables() error {
	listed, err := readManifest(in.dir)
	if err != nil {
		return err
	}
	files, err := Table.List(in.dir)
	if err != nil {
		return err
	}
	for _, f := range files {
		if _, ok := listed[uint64(f.ID)]; ok {
			delete(listed, uint64(f.ID))
			in.tables = append(in.tables, f.Path)
		} else {
			in.unlisted = true
		}
	}
	if len(listed) > 0 {
		id := slices.Min(slices.Collect(maps.Keys(listed)))
		return durable.Damaged(filepath.Join(in.dir, Table.Name(uint32(id))), "is missing, or %s is cut short", badger.ManifestFilename)
	}
	for _, path := range in.tables {
		err := walkTable(path, func(e fileEntry) error {
			in.Version = max(in.Version, e.version)
			return in.note(path, e)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func readManifest(dir string) (map[uint64]badger.TableManifest, error) {
	path := filepath.Join(dir, badger.ManifestFilename)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, durable.Damaged(path, "is missing")
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	manifest, _, err := badger.ReplayManifestFile(file, 0, badger.DefaultOptions(dir).WithLogger(nil))
	if err != nil {
		return nil, durable.Damaged(path, "cannot be read: %v", err)
	}
	return manifest.Tables, nil
}

// errFlushed ends the walk of a write-ahead log whose transactions are in the tables.
var errFlushed = errors.New("already flushed")

func (in *Inspection) readAheadLogs(mark uint64) error {
	files, err := AheadLog.List(in.dir)
	if err != nil {
		return err
	}
	flushed := in.Version
	for _, f := range files {
		end, torn, err := walkLog(f.Path, func(e fileEntry) error {
			switch {
			case e.flags&(entryInTxn|entryEndsTxn) == 0: // the collector's, or filler
			case e.version <= flushed:
				return errFlushed
			case e.version != in.Version+1:
				return in.lost(e.version-1, AheadLog.Name(f.ID-1))
			case e.flags&entryEndsTxn != 0:
				in.Version = e.version
				return nil
			}
			return in.note(f.Path, e)
		})
		switch {
		case errors.Is(err, errFlushed):
			// To replay it would bring back what has been deleted and compacted away since.
			in.leftovers = append(in.leftovers, f.Path)
			continue
		case err != nil:
			return err
		case end == 0:
			in.leftovers = append(in.leftovers, f.Path)
		default:
			in.aheadLogs = append(in.aheadLogs, f.Path)
		}
		if torn || f.Size < 2*MemTableBytes {
			in.cut = f.Path
		}
	}
	if in.Version < mark {
		return in.lost(mark, "*"+string(AheadLog))
	}
	return nil
}

// lost says which file should have had the transactions up to a version.
func (in *Inspection) lost(version uint64, absentLog string) error {
	path, fault := filepath.Join(in.dir, absentLog), "is missing"
	if in.cut != "" {
		path, fault = in.cut, "is cut short or fails a checksum"
	} else if in.unlisted {
		path, fault = filepath.Join(in.dir, badger.ManifestFilename), "is cut short"
	}
	return durable.Damaged(path, "%s: transactions %d to %d were synced and cannot be read", fault, in.Version+1, version)
}

// note checks an entry of a table or a write-ahead log, or counts what it points to.
func (in *Inspection) note(path string, e fileEntry) error {
	switch {
	case e.flags&entryPointer != 0:
		p := decodePointer(e.value)
		if use := in.logs[p.log]; use != nil {
			use.named, use.reach = use.named+int64(p.length), max(use.reach, int64(p.offset)+int64(p.length))
		} else if !e.filler && e.version >= in.dangling[string(e.key)].version {
			in.dangling[string(e.key)] = danglingKey{e.version, p.log}
		}
	case e.flags&entryDeleted == 0 && !e.filler:
		// A compaction copies damage under new checksums of Badger's.
		if _, ok := durable.Unseal(e.key, e.value); !ok {
			return durable.Damaged(path, "fails its checksum at key %s", KeyName(e.key))
		}
	}
	return nil
}

// checkValueLogs finds those that are cut, and any damage in the newest, where Badger would cut it.
func (in *Inspection) checkValueLogs(logs []File) error {
	for i, f := range logs {
		use, end := in.logs[f.ID], f.Size
		if f.Size < use.reach {
			return durable.Damaged(f.Path, "is cut short: it has %d bytes of %d", f.Size, use.reach)
		}
		var err error
		if i == len(logs)-1 {
			end, _, err = walkLog(f.Path, func(fileEntry) error { return nil })
		} else {
			err = readMapped(f.Path, func(mapped *z.MmapFile) error { return checkLogHeader(f.Path, mapped.Data) })
		}
		if err != nil {
			return err
		} else if end < use.reach {
			return durable.Damaged(f.Path, "fails its checksum at byte %d", end)
		}
		if dead := end - LogHeaderBytes - use.named; dead > 0 {
			in.dead = append(in.dead, DeadBytes{f.ID, dead})
		}
	}
	return nil
}

// checkDangling tells a value log that is missing from one that was collected. All that
// pointed into that has since been deleted or replaced, or moved to a newer log.
func (in *Inspection) checkDangling() error {
	if len(in.dangling) == 0 {
		return nil
	}
	supersede := func(e fileEntry) error {
		d, ok := in.dangling[string(e.key)]
		if ok && (e.version > d.version || e.version == d.version && e.flags&entryPointer != 0 && in.logs[decodePointer(e.value).log] != nil) {
			delete(in.dangling, string(e.key))
		}
		return nil
	}
	for _, path := range in.tables {
		if err := walkTable(path, supersede); err != nil {
			return err
		}
	}
	for _, path := range in.aheadLogs {
		if _, _, err := walkLog(path, supersede); err != nil {
			return err
		}
	}
	for _, d := range in.dangling {
		path := filepath.Join(in.dir, ValueLog.Name(d.log))
		if in.cut != "" {
			return durable.Damaged(path, "is missing or empty, or %s has lost where its values were moved to", in.cut)
		}
		return durable.Damaged(path, "is missing or empty")
	}
	return nil
}

// Tidy readies a sound store for Badger. Badger's counts of dead bytes have no
// checksum and are never synced, and a log whose count is lost is never collected.
func (in *Inspection) Tidy() error {
	if err := in.syncFound(); err != nil {
		return err
	}
	for _, path := range in.leftovers {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return writeDiscards(in.dir, in.dead)
}

// syncFound makes what was read durable. A kill between a write and its sync leaves
// the write in the page cache only, and this run will act on it: it may drop the
// commit log's copy. Values and tables are synced before anything names them.
func (in *Inspection) syncFound() error {
	if in.Version == 0 {
		return nil
	}
	for _, path := range append([]string{filepath.Join(in.dir, badger.ManifestFilename), in.dir}, in.aheadLogs...) {
		if err := durable.SyncPath(path); err != nil {
			return err
		}
	}
	return nil
}

// Exists reports whether a folder has been one of Badger's, whatever has become of it since.
func Exists(dir string) bool {
	return slices.ContainsFunc([]string{badger.ManifestFilename, durable.HighWaterFile}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return !errors.Is(err, fs.ErrNotExist)
	})
}
