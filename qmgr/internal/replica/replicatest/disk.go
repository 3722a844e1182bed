// Package replicatest has a disk and a network in memory, on which tests run real instances under testing/synctest.
package replicatest

import (
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
)

// ErrCrashed is what a process gets from a disk after its crash.
var ErrCrashed = errors.New("the process has crashed")

// Disk is a replica.Disk for one run of an instance. It is safe for concurrent use.
type Disk struct {
	// Await, unless it is nil, is called before each sync and each change of a note. It may take its time, or fail. Set it before use.
	Await func() error

	mu      sync.Mutex
	logs    map[replica.Slot]*memory.Log
	notes   map[replica.Slot][]byte
	open    map[*memory.Log]*memory.Replica
	damaged map[*memory.Log]bool
	crashed bool
}

// NewDisk returns an empty one.
func NewDisk() *Disk {
	return &Disk{
		logs: map[replica.Slot]*memory.Log{}, notes: map[replica.Slot][]byte{},
		open: map[*memory.Log]*memory.Replica{}, damaged: map[*memory.Log]bool{},
	}
}

// DiskWith returns one that has a store which is not replicated.
func DiskWith(image *memory.Image) *Disk {
	d := NewDisk()
	d.logs[replica.Live] = memory.NewLog(image)
	return d
}

// Copy returns the disk as a kill or a power cut would leave it now.
func (d *Disk) Copy(powerCut bool) *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.copy(powerCut)
}

func (d *Disk) copy(powerCut bool) *Disk {
	c := NewDisk()
	c.notes = maps.Clone(d.notes)
	for slot, log := range d.logs {
		c.logs[slot] = log.Clone(powerCut)
		c.damaged[c.logs[slot]] = d.damaged[log]
	}
	return c
}

// Crash fails all that uses the disk from now on, and returns what the next run will find.
func (d *Disk) Crash(powerCut bool) *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.crashed = true
	for _, engine := range d.open {
		engine.Crash(ErrCrashed)
	}
	return d.copy(powerCut)
}

var errFlipped = fmt.Errorf("%w: a bit has flipped", store.ErrDamaged)

// Damage spoils the live store, if there is one. An instance that has it open finds out at once.
func (d *Disk) Damage() {
	d.mu.Lock()
	defer d.mu.Unlock()
	log := d.logs[replica.Live]
	d.damaged[log] = true
	if engine := d.open[log]; engine != nil {
		engine.Crash(errFlipped)
	}
}

// Contents returns what the live store holds, or nil if it is not open.
func (d *Disk) Contents() store.Export {
	d.mu.Lock()
	defer d.mu.Unlock()
	engine := d.open[d.logs[replica.Live]]
	if engine == nil {
		return nil
	}
	contents, _ := engine.Export() // it never fails
	return contents
}

func (d *Disk) await() error {
	if d.Await == nil {
		return nil
	}
	return d.Await()
}

// change runs f under the lock, unless the process has crashed.
func (d *Disk) change(f func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.crashed {
		return ErrCrashed
	}
	return f()
}

// Has is part of replica.Disk.
func (d *Disk) Has(slot replica.Slot) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.logs[slot] != nil
}

// Open is part of replica.Disk.
func (d *Disk) Open(slot replica.Slot, committed uint64) (engine store.ReplicaEngine, err error) {
	err = d.change(func() error {
		if d.logs[slot] == nil {
			d.logs[slot] = memory.NewLog(memory.NewImage())
		}
		log := d.logs[slot]
		if d.damaged[log] {
			return errFlipped
		}
		opened, err := memory.OpenReplica(log, committed, d.await)
		d.open[log], engine = opened, opened
		return err
	})
	return engine, err
}

// Move is part of replica.Disk.
func (d *Disk) Move(from, to replica.Slot) error {
	return d.change(func() error {
		d.logs[to], d.notes[to] = d.logs[from], d.notes[from]
		delete(d.logs, from)
		delete(d.notes, from)
		return nil
	})
}

// Remove is part of replica.Disk.
func (d *Disk) Remove(slot replica.Slot) error {
	return d.change(func() error {
		delete(d.open, d.logs[slot])
		delete(d.logs, slot)
		delete(d.notes, slot)
		return nil
	})
}

// Note is part of replica.Disk.
func (d *Disk) Note(slot replica.Slot) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.notes[slot], nil
}

// SetNote is part of replica.Disk.
func (d *Disk) SetNote(slot replica.Slot, note []byte) error {
	if err := d.await(); err != nil {
		return err
	}
	return d.change(func() error {
		d.notes[slot] = note
		return nil
	})
}
