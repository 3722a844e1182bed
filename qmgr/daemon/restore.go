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

// Placed says what else came of putting a queue manager in its home.
type Placed struct {
	// Displaced is the home that the queue manager that was there has been moved to, or "".
	Displaced string
	// OtherKey means that the home has kept a cluster key that is not the one that the queue manager had.
	OtherKey bool
}

// Restore makes the queue manager from a backup. Nothing that is there changes until all of the backup has been read.
func (f Folder) Restore(in io.Reader, replace bool, progress maint.Progress) (summary maint.Summary, placed Placed, err error) {
	if f.exists() && !replace {
		return summary, placed, fmt.Errorf("queue manager %s exists; add --replace to move it aside", f.name)
	}
	placed, err = f.build(replace, func(draft maint.Folder) (err error) {
		summary, err = maint.Restore(in, draft, progress)
		return err
	})
	return summary, placed, err
}

// build has fill make the queue manager in a home of its own, within this one, and then moves it into place.
func (f Folder) build(replace bool, fill func(maint.Folder) error) (placed Placed, err error) {
	if replace = replace && f.exists(); replace {
		lock, err := f.lockStopped()
		if err != nil {
			return placed, err
		}
		defer lock.release()
	} else if !f.vacant() {
		return placed, fmt.Errorf("%q is in the way, and is not an empty folder; move it, or choose another home", f.Dir())
	}
	draft, lock, err := f.draft()
	if err != nil {
		return placed, err
	}
	defer lock.release()
	defer func() { _ = os.RemoveAll(draft.home) }() // what stays is cleared by the next draft
	if err := fill(draft.files()); err != nil {
		return placed, err
	}
	if placed.OtherKey, err = f.adoptKey(draft); err != nil {
		return placed, err
	}
	if replace {
		if placed.Displaced, err = f.moveAside(); err != nil {
			return placed, err
		}
	}
	_ = syscall.Rmdir(f.Dir()) // an empty folder may be in the way
	if err = maint.Move(draft.Dir(), f.Dir()); err != nil && replace {
		err = fmt.Errorf("%w; the queue manager that was there is in %s", err, placed.Displaced)
	}
	return placed, err
}

func (f Folder) vacant() bool {
	info, err := os.Lstat(f.Dir())
	if err != nil {
		return true // if it is more than absent, making the draft says why
	}
	entries, err := os.ReadDir(f.Dir())
	return err == nil && info.IsDir() && len(entries) == 0
}

func (f Folder) lockStopped() (*lock, error) {
	lock, err := f.lock()
	if _, busy := errors.AsType[*busyError](err); busy {
		return nil, fmt.Errorf("queue manager %s is running; end it first with: siding stop %[1]s", f.name)
	}
	return lock, err
}

// draft returns an empty, locked folder. It is always the same one, so that a killed command's litter does not pile up.
func (f Folder) draft() (Folder, *lock, error) {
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
	litter, err := os.ReadDir(draft.Dir())
	for _, entry := range litter {
		if entry.Name() != lockFile {
			err = errors.Join(err, os.RemoveAll(draft.path(entry.Name())))
		}
	}
	if err = errors.Join(err, os.RemoveAll(draft.files().KeyFile)); err != nil {
		lock.release()
		return draft, nil, err
	}
	return draft, lock, nil
}

// adoptKey gives a home that has no cluster key the draft's. One that it has is never replaced, since others may use it.
func (f Folder) adoptKey(draft Folder) (differs bool, err error) {
	offered, err := os.ReadFile(draft.files().KeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := os.Link(draft.files().KeyFile, f.files().KeyFile); !errors.Is(err, fs.ErrExist) {
		return false, err
	}
	own, err := os.ReadFile(f.files().KeyFile)
	return !bytes.Equal(bytes.Join(bytes.Fields(own), nil), bytes.Join(bytes.Fields(offered), nil)), err
}

// moveAside keeps the folder, which may hold messages that came after the backup.
func (f Folder) moveAside() (home string, err error) {
	if home, err = os.MkdirTemp(f.home, "replaced."+time.Now().UTC().Format("2006-01-02.")); err != nil {
		return "", err
	}
	return home, maint.Move(f.Dir(), Folder{home: home, name: f.name}.Dir())
}
