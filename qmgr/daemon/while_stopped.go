package daemon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"
)

// stoppedChangesFile has a line for each change that a command has made to the stopped queue manager, which had no
// log to write to. The next start logs them and deletes it.
const stoppedChangesFile = "while-stopped.jsonl"

type stoppedChange struct {
	At time.Time
	// UID is that of the process, which may be root's as well as the owner's.
	UID    int
	Change string
}

// noteChange keeps a change that has been made for the log. The caller holds the folder's lock.
func (f Folder) noteChange(format string, args ...any) error {
	file, err := os.OpenFile(f.path(stoppedChangesFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		err = errors.Join(json.NewEncoder(file).Encode(stoppedChange{time.Now(), os.Getuid(), fmt.Sprintf(format, args...)}), file.Sync(), file.Close())
	}
	if err != nil {
		return fmt.Errorf("the change was made, but cannot be noted for the log: %w", err)
	}
	return nil
}

// logStoppedChanges tells of what noteChange has kept. A fault in that is no reason not to start.
func (f Folder) logStoppedChanges(log *slog.Logger) {
	text, err := os.ReadFile(f.path(stoppedChangesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	for line := range bytes.Lines(text) {
		var c stoppedChange
		if json.Unmarshal(line, &c) != nil {
			c.Change = fmt.Sprintf("one whose note is damaged: %.200q", line)
		}
		log.Info("changed while stopped", "change", c.Change, "at", c.At.Format(time.RFC3339), "uid", c.UID)
	}
	if err == nil {
		err = os.Remove(f.path(stoppedChangesFile))
	}
	if err != nil {
		log.Warn("cannot deal with the notes of what was changed while it was stopped", "cause", err)
	}
}
