package replica

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
	"github.com/siding-mq/siding/qmgr/internal/store/space"
)

// Slot is a place on an instance's disk. Each has a note, and all but Home may have a store.
type Slot string

// The slots.
const (
	// Home's note says which instance this is, and where the others are.
	Home Slot = "."
	// Live has the store in use. Its note is Raft's state, which a store that is not replicated lacks.
	Live Slot = "store"
	// Draft has a snapshot that is arriving. It has a note once it is whole and accepted.
	Draft Slot = "store.refill"
	// Replaced has a store that is about to be deleted.
	Replaced Slot = "store.replaced"
	// Damaged has a store that is kept until its successor votes.
	Damaged Slot = "store.damaged"
)

// wholeLog has Disk.Open take every entry as committed.
const wholeLog = 1<<64 - 1

// Disk is where an instance keeps its copy. What a method has done outlasts a power cut, but Remove may be cut short.
type Disk interface {
	// Has reports whether a slot has a store, or what is left of one.
	Has(Slot) bool
	// Open opens or makes a slot's store, and applies its log up to an entry that is committed.
	Open(slot Slot, committed uint64) (store.ReplicaEngine, error)
	// Move moves a store and its note to an empty slot.
	Move(from, to Slot) error
	Remove(Slot) error
	// Note returns nil if the slot has none. SetNote replaces it whole, or deletes it for nil.
	Note(Slot) ([]byte, error)
	SetNote(Slot, []byte) error
}

// folder is the Disk in a queue manager's folder.
type folder struct {
	dir string
	log *slog.Logger
}

func (f folder) path(slot Slot) string { return filepath.Join(f.dir, string(slot)) }

func (f folder) notePath(slot Slot) string { return filepath.Join(f.path(slot), local.ReplicaFile) }

func (f folder) Has(slot Slot) bool { return local.Exists(f.path(slot)) || exists(f.notePath(slot)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

func (f folder) Open(slot Slot, committed uint64) (store.ReplicaEngine, error) {
	engine, err := local.OpenReplica(f.path(slot), f.log, committed)
	if err != nil {
		return nil, err
	}
	return engine, nil
}

func (f folder) Move(from, to Slot) error {
	// An empty slot may still be a folder, with such files as the store's ballast.
	if err := f.Remove(to); err != nil {
		return err
	}
	return durable.Move(f.path(from), f.path(to))
}

func (f folder) Remove(slot Slot) error { return os.RemoveAll(f.path(slot)) }

func (f folder) Note(slot Slot) ([]byte, error) {
	note, err := os.ReadFile(f.notePath(slot))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return note, err
}

func (f folder) SetNote(slot Slot, note []byte) error {
	if note != nil {
		err := durable.Replace(f.notePath(slot), note)
		// An instance must be able to vote with a full disk, so a note may draw on the store's reserve.
		if errors.Is(err, syscall.ENOSPC) && space.NewGuard(f.path(Live), f.log).MakeRoom(int64(len(note))) == nil {
			err = durable.Replace(f.notePath(slot), note)
		}
		return err
	}
	if !exists(f.notePath(slot)) {
		return nil
	}
	return errors.Join(os.Remove(f.notePath(slot)), durable.SyncPath(f.path(slot)))
}

// IsInstance reports whether a queue manager's folder is that of an instance, and not a store that has yet to be brought to a group.
func IsInstance(dir string) bool {
	f := folder{dir: dir}
	return exists(f.notePath(Home)) || exists(f.notePath(Live))
}

// tidy finishes or undoes an installation of a snapshot that was cut short.
func tidy(disk Disk) error {
	note, err := disk.Note(Draft)
	if err == nil && note != nil && !disk.Has(Live) {
		err = disk.Move(Draft, Live)
	}
	if err != nil {
		return err
	}
	return errors.Join(removeDraft(disk), disk.Remove(Replaced))
}

// removeDraft deletes the note first, so that half a draft is never taken for a whole one.
func removeDraft(disk Disk) error {
	if err := disk.SetNote(Draft, nil); err != nil {
		return err
	}
	return disk.Remove(Draft)
}

// install makes the draft, which is closed, the live store. A crash leaves the old store or the new one.
func install(disk Disk, state *raftState) error {
	if err := saveNote(disk, Draft, state); err != nil {
		return err
	}
	if disk.Has(Live) {
		if err := disk.Move(Live, Replaced); err != nil {
			return err
		}
	}
	if err := disk.Move(Draft, Live); err != nil {
		return err
	}
	return disk.Remove(Replaced)
}
