package pace

import (
	"maps"
	"testing"
)

// contested is a lock that someone else takes whenever it is free.
type contested struct{ meanwhile func() }

func (contested) Lock()       {}
func (contested) LockForJob() {}
func (c contested) Unlock()   { c.meanwhile() }

func TestOthersGetTheLockAndWhatTheyDeleteIsNotYielded(t *testing.T) {
	items := map[int]bool{}
	for i := range 10 * step {
		items[i] = true
	}
	seen := 0
	for range InSteps(contested{func() { clear(items) }}, maps.Keys(items)) {
		seen++
	}
	if seen != step {
		t.Errorf("%d items were yielded, want the %d before the lock was first released", seen, step)
	}
}
