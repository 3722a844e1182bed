package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/siding-mq/siding/qmgr/maint"
)

// Placed reports the side effects of a restore on the home.
type Placed struct {
	// Displaced is the home that the queue manager that was there has been moved to, or "".
	Displaced string
	// OtherKey means that the home has kept a cluster key that is not the one that the queue manager had.
	OtherKey bool
}

// Restore makes the queue manager from a backup. Nothing that is there changes until all of the backup has been read.
func (f Folder) Restore(in io.Reader, replace bool, progress maint.Progress) (summary maint.Summary, placed Placed, err error) {
	if err := f.refuseRestore(); err != nil {
		return summary, placed, err
	}
	if f.exists() && !replace {
		return summary, placed, fmt.Errorf("queue manager %s exists; add --replace to move it aside", f.name)
	}
	placed, err = f.buildAndMoveIn(replace, func(draft Folder) (err error) {
		if summary, err = maint.Restore(in, draft.maintFolder(), progress); err != nil {
			return err
		}
		return draft.noteChange("restored from a backup of %s", summary.Taken.Format(time.RFC3339))
	})
	return summary, placed, err
}

func (f Folder) refuseRestore() error {
	return f.refuseInstance("to go back to a backup, stop every instance and delete each with siding delete, or move its folder away")
}

// buildAndMoveIn has fill write the queue manager into a temporary home within this one, and then
// moves it into place, so that a failure leaves the folder as it was.
func (f Folder) buildAndMoveIn(replace bool, fill func(draft Folder) error) (placed Placed, err error) {
	replace = replace && f.exists()
	if replace {
		lock, err := f.lockStopped()
		if err != nil {
			return placed, err
		}
		defer lock.release()
		if err := f.refuseRestore(); err != nil {
			return placed, err
		}
	} else if !f.absentOrEmpty() {
		return placed, fmt.Errorf("%q is in the way, and is not an empty folder; move it, or choose another home", f.Dir())
	}
	draft, lock, err := f.openDraft()
	if err != nil {
		return placed, err
	}
	defer lock.release()
	defer func() { _ = os.RemoveAll(draft.home) }() // what stays is cleared by the next draft
	if err := fill(draft); err != nil {
		return placed, err
	}
	if placed.OtherKey, err = f.installKeyIfMissing(draft); err != nil {
		return placed, err
	}
	if replace {
		if placed.Displaced, err = f.moveAside(); err != nil {
			return placed, err
		}
	}
	_ = syscall.Rmdir(f.Dir()) // an empty folder may be in the way
	err = maint.Move(draft.Dir(), f.Dir())
	if err != nil && replace {
		err = fmt.Errorf("%w; the queue manager that was there is in %s", err, placed.Displaced)
	}
	return placed, err
}

func (f Folder) absentOrEmpty() bool {
	info, err := os.Lstat(f.Dir())
	if err != nil {
		return true // making the draft reports any error other than absence
	}
	entries, err := os.ReadDir(f.Dir())
	return err == nil && info.IsDir() && len(entries) == 0
}

// lockStopped takes the lock for a command that needs the operator to stop the queue manager first.
func (f Folder) lockStopped() (*lock, error) {
	lock, err := f.lock()
	if _, busy := errors.AsType[*busyError](err); busy {
		return nil, fmt.Errorf("queue manager %s is running; end it first with: siding stop %[1]s", f.name)
	}
	return lock, err
}

// openDraft returns an empty, locked folder. It is always the same one, so that what killed commands leave does not pile up.
func (f Folder) openDraft() (Folder, *lock, error) {
	draft := Folder{home: filepath.Join(f.home, ".draft-"+escaper.Replace(f.name)), name: f.name}
	if err := draft.create(); err != nil {
		return draft, nil, err
	}
	lock, err := draft.lock()
	if _, busy := errors.AsType[*busyError](err); busy {
		return draft, nil, fmt.Errorf("another command is making queue manager %s; wait for it to end", f.name)
	} else if err != nil {
		return draft, nil, err
	}
	leftovers, err := os.ReadDir(draft.Dir())
	for _, entry := range leftovers {
		if entry.Name() != lockFile {
			err = errors.Join(err, os.RemoveAll(draft.path(entry.Name())))
		}
	}
	if err = errors.Join(err, os.RemoveAll(draft.maintFolder().KeyFile)); err != nil {
		lock.release()
		return draft, nil, err
	}
	return draft, lock, nil
}

// installKeyIfMissing gives a home that has no cluster key the draft's. One that it has is never replaced, since others may use it.
func (f Folder) installKeyIfMissing(draft Folder) (differs bool, err error) {
	offered, err := os.ReadFile(draft.maintFolder().KeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := os.Link(draft.maintFolder().KeyFile, f.maintFolder().KeyFile); !errors.Is(err, fs.ErrExist) {
		return false, err
	}
	own, err := os.ReadFile(f.maintFolder().KeyFile)
	return !bytes.Equal(bytes.Join(bytes.Fields(own), nil), bytes.Join(bytes.Fields(offered), nil)), err
}

// moveAside keeps the folder, which may hold messages that came after the backup.
func (f Folder) moveAside() (home string, err error) {
	if home, err = os.MkdirTemp(f.home, "replaced."+time.Now().UTC().Format("2006-01-02.")); err != nil {
		return "", err
	}
	return home, maint.Move(f.Dir(), Folder{home: home, name: f.name}.Dir())
}
