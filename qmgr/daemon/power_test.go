package daemon

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/siding-mq/siding/qmgr/simulation/disk"
)

func TestAPowerCutUndoesNeitherTheMakingNorTheDeletingOfAFolder(t *testing.T) {
	d := disk.ForTest(t)
	f, err := LocateIn(filepath.Join(d.Dir(), "new", "home"), "QM")
	if err := errors.Join(err, f.create(), d.Cut(disk.LoseAll, 0)); err != nil || !f.exists() {
		t.Fatalf("the queue manager is gone: %v", err)
	}
	if err := errors.Join(f.Delete(), d.Cut(disk.LoseAll, 0)); err != nil || f.exists() {
		t.Fatalf("the queue manager is back: %v", err)
	}
}
