package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/ristretto/v2/z"
)

// inspection is what a closed store's files hold. Badger cannot be asked, because
// in opening a damaged store it destroys the evidence and more: it cuts a log at
// its first bad entry, and deletes the tables that a cut manifest omits.
//
// Each commit has the next version and writes the header, so the tables' highest
// version is the last that was flushed. From there the write-ahead logs must run
// without a gap, at least to the high-water mark.
type inspection struct {
	dir     string
	version uint64 // of the last commit found
	// leftovers are files that a kill left, which Badger must not see.
	leftovers []string
	dead      []deadBytes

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
	numberedFile
	named, reach int64
}

type danglingKey struct {
	version uint64
	log     uint32
}

// inspect checks all of a store but the values in its older value logs, which are
// checked when they are read. It changes nothing. Damage is reported by the file's name.
func inspect(dir string) (*inspection, error) {
	in := &inspection{dir: dir, logs: map[uint32]*logUse{}, dangling: map[string]danglingKey{}}
	logs, err := valueLog.list(dir)
	if err != nil {
		return nil, err
	}
	logs = in.dropEmpty(logs)
	for _, f := range logs {
		in.logs[f.id] = &logUse{numberedFile: f}
	}
	_, err = os.Stat(filepath.Join(dir, badger.ManifestFilename))
	made := !errors.Is(err, fs.ErrNotExist) || len(logs) > 0
	mark, err := readHighWater(dir, made)
	if err != nil || !made && mark == 0 {
		return in, err
	}
	if _, err := badger.OpenKeyRegistry(badger.KeyRegistryOptions{Dir: dir, ReadOnly: true}); err != nil {
		return nil, damaged(filepath.Join(dir, badger.KeyRegistryFileName), "cannot be read (%v); it holds no data, so delete it", err)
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
func (in *inspection) dropEmpty(files []numberedFile) []numberedFile {
	return slices.DeleteFunc(files, func(f numberedFile) bool {
		if f.size == 0 {
			in.leftovers = append(in.leftovers, f.path)
		}
		return f.size == 0
	})
}

func (in *inspection) readTables() error {
	listed, err := readManifest(in.dir)
	if err != nil {
		return err
	}
	files, err := tableFile.list(in.dir)
	if err != nil {
		return err
	}
	for _, f := range files {
		if _, ok := listed[uint64(f.id)]; ok {
			delete(listed, uint64(f.id))
			in.tables = append(in.tables, f.path)
		} else {
			in.unlisted = true
		}
	}
	if len(listed) > 0 {
		id := slices.Min(slices.Collect(maps.Keys(listed)))
		return damaged(filepath.Join(in.dir, tableFile.name(uint32(id))), "is missing, or %s is cut short", badger.ManifestFilename)
	}
	for _, path := range in.tables {
		err := walkTable(path, func(e fileEntry) error {
			in.version = max(in.version, e.version)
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
		return nil, damaged(path, "is missing")
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	manifest, _, err := badger.ReplayManifestFile(file, 0, badger.DefaultOptions(dir).WithLogger(nil))
	if err != nil {
		return nil, damaged(path, "cannot be read: %v", err)
	}
	return manifest.Tables, nil
}

// errFlushed ends the walk of a write-ahead log whose commits are in the tables.
var errFlushed = errors.New("already flushed")

func (in *inspection) readAheadLogs(mark uint64) error {
	files, err := aheadLog.list(in.dir)
	if err != nil {
		return err
	}
	flushed := in.version
	for _, f := range files {
		end, torn, err := walkLog(f.path, func(e fileEntry) error {
			switch {
			case e.flags&(entryInTxn|entryEndsTxn) == 0: // the collector's, or filler
			case e.version <= flushed:
				return errFlushed
			case e.version != in.version+1:
				return in.lost(e.version-1, aheadLog.name(f.id-1))
			case e.flags&entryEndsTxn != 0:
				in.version = e.version
				return nil
			}
			return in.note(f.path, e)
		})
		switch {
		case errors.Is(err, errFlushed):
			// To replay it would bring back what has been deleted and compacted away since.
			in.leftovers = append(in.leftovers, f.path)
			continue
		case err != nil:
			return err
		case end == 0:
			in.leftovers = append(in.leftovers, f.path)
		default:
			in.aheadLogs = append(in.aheadLogs, f.path)
		}
		if torn || f.size < 2*memTableBytes {
			in.cut = f.path
		}
	}
	if in.version < mark {
		return in.lost(mark, "*"+string(aheadLog))
	}
	return nil
}

// lost says which file should have had the commits up to a version.
func (in *inspection) lost(version uint64, absentLog string) error {
	path, fault := filepath.Join(in.dir, absentLog), "is missing"
	if in.cut != "" {
		path, fault = in.cut, "is cut short or fails a checksum"
	} else if in.unlisted {
		path, fault = filepath.Join(in.dir, badger.ManifestFilename), "is cut short"
	}
	return damaged(path, "%s: commits %d to %d were confirmed and cannot be read", fault, in.version+1, version)
}

// note checks an entry of a table or a write-ahead log, or counts what it points to.
func (in *inspection) note(path string, e fileEntry) error {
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
		if _, err := unseal(e.key, e.value); err != nil {
			return damaged(path, "fails its checksum at key %s", keyName(e.key))
		}
	}
	return nil
}

// checkValueLogs finds those that are cut, and any damage in the newest, where Badger would cut it.
func (in *inspection) checkValueLogs(logs []numberedFile) error {
	for i, f := range logs {
		use, end := in.logs[f.id], f.size
		if f.size < use.reach {
			return damaged(f.path, "is cut short: it has %d bytes of %d", f.size, use.reach)
		}
		var err error
		if i == len(logs)-1 {
			end, _, err = walkLog(f.path, func(fileEntry) error { return nil })
		} else {
			err = readMapped(f.path, func(mapped *z.MmapFile) error { return checkLogHeader(f.path, mapped.Data) })
		}
		if err != nil {
			return err
		} else if end < use.reach {
			return damaged(f.path, "fails its checksum at byte %d", end)
		}
		if dead := end - logHeaderBytes - use.named; dead > 0 {
			in.dead = append(in.dead, deadBytes{f.id, dead})
		}
	}
	return nil
}

// checkDangling tells a value log that is missing from one that was collected. All that
// pointed into that has since been deleted or replaced, or moved to a newer log.
func (in *inspection) checkDangling() error {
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
		path := filepath.Join(in.dir, valueLog.name(d.log))
		if in.cut != "" {
			return damaged(path, "is missing or empty, or %s has lost where its values were moved to", in.cut)
		}
		return damaged(path, "is missing or empty")
	}
	return nil
}

// tidy readies a sound store for Badger. Badger's counts of dead bytes have no
// checksum and are never synced, and a log whose count is lost is never collected.
func (in *inspection) tidy() error {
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
// the write in the page cache only, and this run will act on it: it may tell a sender
// to delete its copy. Values and tables are synced before anything names them.
func (in *inspection) syncFound() error {
	if in.version == 0 {
		return nil
	}
	for _, path := range append([]string{filepath.Join(in.dir, badger.ManifestFilename), in.dir}, in.aheadLogs...) {
		if err := syncPath(path); err != nil {
			return err
		}
	}
	return nil
}
