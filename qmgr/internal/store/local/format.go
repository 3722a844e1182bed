package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerdb"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
	"github.com/siding-mq/siding/qmgr/internal/wal"
)

// Badger's header has the format too, but only Badger can read it, and Badger changes
// a folder by opening it. Every format keeps this file and its first line.
const (
	formatFile = "FORMAT"
	formatLine = "siding store %d\n"

	firstFormatWithLog = 2
)

// errNewer marks a store that a later release wrote.
var errNewer = errors.New("use a newer siding")

func logDir(dir string) string { return filepath.Join(dir, "log") }

// readFormat changes nothing. It returns zero for a folder that does not say its format.
func readFormat(dir string) (format uint64, err error) {
	path := filepath.Join(dir, formatFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	switch _, err := fmt.Sscanf(string(text), formatLine, &format); {
	case err == nil && format > badgerdb.Format:
		return 0, fmt.Errorf("%s says that the store has format %d, and this siding reads format %d; %w", path, format, badgerdb.Format, errNewer)
	case format == 0 || string(text) != fmt.Sprintf(formatLine, format):
		return 0, durable.Damaged(path, "does not name a format")
	}
	return format, nil
}

func writeFormat(dir string) error {
	return durable.Replace(filepath.Join(dir, formatFile), fmt.Appendf(nil, formatLine, badgerdb.Format))
}

// needsLog reports whether a store is damaged if it has no log.
func needsLog(format uint64, h badgerdb.Header) bool {
	return max(format, h.Format) >= firstFormatWithLog
}

// knownOfLog rests on a checkpoint's target being an entry that has been synced.
func knownOfLog(h badgerdb.Header) wal.Known {
	return wal.Known{Saved: h.Saved, Synced: max(h.Target, h.Horizon)}
}

// Exists reports whether dir holds a store, or what is left of one that Open would find damaged.
func Exists(dir string) bool { return badgerfile.Exists(dir) || wal.Exists(logDir(dir)) }
