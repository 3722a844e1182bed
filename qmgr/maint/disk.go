package maint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// Save makes a private file of what write gives. The file appears only once write
// has succeeded and it is all on disk, so a failure leaves any earlier one as it was.
func Save(path string, replace bool, write func(io.Writer) error) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%q is not a plain file; name one, or - for standard output", path)
	case !replace:
		return fmt.Errorf("%q exists; choose another name, or add --replace", path)
	default:
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".siding-backup-")
	if err != nil {
		return fmt.Errorf("cannot make a file in %q: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err = write(draft); err == nil {
		err = draft.Sync()
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return Move(draft.Name(), path)
}

// Move renames a file or folder, and returns once a power cut cannot undo that.
func Move(from, to string) error { return durable.Move(from, to) }
