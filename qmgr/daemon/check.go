package daemon

import (
	"errors"
	"fmt"
	"io"

	"github.com/siding-mq/siding/qmgr/maint"
)

// Check reads all that the queue manager stores, and reports each problem in a line.
// Of one that is running it reads a backup, so the first problem is an error.
func (f Folder) Check(report func(line string), progress maint.Progress) (maint.Findings, error) {
	if summary, err := f.backupFromRunning(io.Discard, progress); !errors.Is(err, ErrNotRunning) {
		return maint.Findings{Tally: summary.Tally}, err
	}
	lock, err := f.lockUnreachable()
	if err != nil {
		return maint.Findings{}, err
	}
	defer lock.release()
	return maint.Check(f.maintFolder(), report, progress)
}

// Salvage checks a queue manager that is not running, and makes of what is whole a new one in another home.
func (f Folder) Salvage(home string, report func(line string), progress maint.Progress) (findings maint.Findings, err error) {
	to, err := LocateIn(home, f.name)
	if err != nil {
		return findings, err
	}
	if to.exists() {
		return findings, fmt.Errorf("%q already has a queue manager %s; salvage to a new folder", home, f.name)
	}
	lock, err := f.lockStopped()
	if err != nil {
		return findings, err
	}
	defer lock.release()
	if err := f.refuseInstance("start it, and the others refill it if it is damaged; if none is whole, see siding instance recover --alone"); err != nil {
		return findings, err
	}
	_, err = to.buildAndMoveIn(false, func(draft Folder) (err error) {
		if findings, err = maint.Salvage(f.maintFolder(), draft.maintFolder(), report, progress); err != nil {
			return err
		}
		return draft.noteChange("salvaged from %s", f.Dir())
	})
	return findings, err
}
