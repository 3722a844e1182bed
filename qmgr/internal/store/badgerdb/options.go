package badgerdb

import (
	"fmt"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
)

func (db *DB) options() badger.Options {
	o := badger.DefaultOptions(db.config.Dir).
		WithBypassLockGuard(true). // the folder is locked already
		WithSyncWrites(true).
		WithDetectConflicts(false).
		WithMemTableSize(badgerfile.MemTableBytes).
		WithNumMemtables(2).
		WithNumCompactors(2).
		WithNumLevelZeroTables(1). // so that each flush is compacted, which is when deletions are counted
		WithNumLevelZeroTablesStall(stallAtTables).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithBlockSize(2 * smallBytes). // a value that outgrows its block costs thrice its size, in buffers that Badger keeps
		WithValueThreshold(smallBytes).
		WithValueLogFileSize(128 << 20). // format 1 kept the largest body in one value, which must fit one file
		WithValueLogMaxEntries(logEntries).
		WithVerifyValueChecksum(true).
		WithChecksumVerificationMode(options.OnTableRead). // the only mode that reports damage as an error
		WithMetricsEnabled(false).
		WithLogger(badgerLog{db})
	// A compaction builds up to 13 tables at once, each in a buffer of twice its size. So they stay at 2 MiB on every level.
	o.TableSizeMultiplier = 1
	return o
}

// badgerLog acts on Badger's errors, some of which it reports nowhere else.
type badgerLog struct{ db *DB }

func (b badgerLog) Errorf(format string, args ...any) {
	db, detail := b.db, strings.TrimSpace(fmt.Sprintf(format, args...))
	switch {
	case strings.HasPrefix(format, "Error while curlf sync"):
		// Badger goes on to commit, though the values may not be on disk.
		db.failOnDisk(fmt.Errorf("sync the value log in %s: %s", db.config.Dir, detail))
	case strings.HasPrefix(format, "error flushing memtable"):
		db.failOnDisk(fmt.Errorf("write a table in %s: %s", db.config.Dir, fmt.Sprint(args...)))
	case strings.HasPrefix(format, "Unable to read: Key"), strings.HasPrefix(format, "Key: "):
		// valueOf tries again, and then reports it by the file's name.
	default:
		db.config.Log.Error("store error", "detail", detail)
	}
}

// Warningf stops the store if a compaction fails on a file. Badger would try again, and append to a manifest that may be half written.
func (b badgerLog) Warningf(format string, args ...any) {
	if db, detail := b.db, fmt.Sprint(args...); strings.HasPrefix(format, "While running doCompact") && strings.Contains(detail, db.config.Dir) {
		db.failOnDisk(fmt.Errorf("compact the store: %s", detail))
	}
}

func (badgerLog) Infof(string, ...any) {}

// Debugf slows compactions down. See spacing.go.
func (b badgerLog) Debugf(format string, _ ...any) {
	if strings.Contains(format, tableFilled) {
		b.db.spaceTables()
	}
}
