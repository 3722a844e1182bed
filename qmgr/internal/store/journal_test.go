package store

import (
	"errors"
	"testing"

	"github.com/siding-mq/siding/xmitq"
)

// Fail the nth transaction of a unit too large for one, for every n.
func TestALargeUnitIsAllOrNothing(t *testing.T) {
	const count = 20000
	outcomes := map[int]bool{}
	for n, failed := 0, true; failed; n++ {
		o := must(open(t.TempDir()))(t)
		old := o.put(xmitq.Persistent, nil)
		check(t, o.Wait())
		left := n
		o.local.Intercept(func(transact func() error) error {
			left--
			if left < 0 {
				return errors.New("crash")
			}
			return transact()
		})
		o.Atomically(func() {
			for range count {
				o.put(xmitq.Persistent, make([]byte, 100))
			}
			o.DeleteMessage(old)
		})
		failed = o.Wait() != nil
		if err := o.close(); (err != nil) != failed {
			t.Fatalf("Close gave %v", err)
		}
		o = must(open(o.local.dir))(t)
		check(t, o.close())
		whole := len(o.messages) == count && o.messages[0].Ref.ID != old.ID
		if none := len(o.messages) == 1 && o.messages[0].Ref.ID == old.ID; !whole && (!none || !failed) {
			t.Fatalf("a crash after %d transactions left %d messages", n, len(o.messages))
		}
		if failed {
			outcomes[len(o.messages)] = true
		}
	}
	if len(outcomes) != 2 {
		t.Errorf("crashes led to %v; want some before the unit's commit and some after", outcomes)
	}
}
