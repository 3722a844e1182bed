package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4"
)

// The header has the format too, but only Badger can read it, and Badger changes
// a folder by opening it. Every format keeps this file and its first line.
const (
	formatFile = "FORMAT"
	formatLine = "siding store %d\n"
)

// errNewer marks a store that a later release wrote.
var errNewer = errors.New("use a newer siding")

// checkFormat changes nothing. It returns fs.ErrNotExist for a folder that does not say its format.
func checkFormat(dir string) error {
	path := filepath.Join(dir, formatFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var version uint32
	switch _, err := fmt.Sscanf(string(text), formatLine, &version); {
	case err == nil && version > formatVersion:
		return fmt.Errorf("%s says that the store has format %d, and this siding reads format %d; %w", path, version, formatVersion, errNewer)
	case string(text) != fmt.Sprintf(formatLine, formatVersion):
		return fmt.Errorf("%w: %s does not name a format", ErrDamaged, path)
	}
	return nil
}

// claimFormat refuses a store of another format, and marks a new one as being of this.
func claimFormat(dir string) error {
	if err := checkFormat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// A crash must not leave it empty, which would be taken for damage.
	draft, err := os.OpenFile(filepath.Join(dir, formatFile+".new"), os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(draft, formatLine, formatVersion)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), filepath.Join(dir, formatFile))
}

// Exists reports whether dir holds a store, or what is left of one that Open would find damaged.
func Exists(dir string) bool {
	return slices.ContainsFunc([]string{badger.ManifestFilename, highWaterFile}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return !errors.Is(err, fs.ErrNotExist)
	})
}
