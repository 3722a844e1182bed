// Package maint checks, backs up, restores and salvages a queue manager.
//
// Invariants:
//   - A backup is one moment of the store, and says what the store holds, not how it lays it out.
//   - Nothing in a backup is used before its checksum has passed, and a backup counts only once its end has been read.
//   - Checking and salvaging never change the store that they read.
//   - Restoring and salvaging write only to a new folder. The caller puts it in place.
package maint

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
)

// Folder says where a queue manager's files are.
type Folder struct {
	Name, Dir string
	// KeyFile is its home's cluster key.
	KeyFile string
}

func (f Folder) storeDir() string { return filepath.Join(f.Dir, "store") }

// Tally counts messages and the bytes of their bodies.
type Tally struct{ Messages, Bytes uint64 }

func (t *Tally) add(body []byte) { t.Messages, t.Bytes = t.Messages+1, t.Bytes+uint64(len(body)) }

func (t Tally) String() string {
	noun := "messages"
	if t.Messages == 1 {
		noun = "message"
	}
	return fmt.Sprintf("%d %s (%s)", t.Messages, noun, humanize.IBytes(t.Bytes))
}

// Progress is told of the start, and of each message that has been dealt with. An error from it ends the job.
type Progress func(done, total Tally) error

// Summary says what a backup is of.
type Summary struct {
	Name  string
	Taken time.Time
	Tally
}
