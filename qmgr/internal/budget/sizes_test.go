package budget

import (
	"reflect"
	"testing"
)

func TestBudgetsTakeUnderHalfOfAnyLimit(t *testing.T) {
	for limit := int64(128 * mebibyte); limit <= 64<<30; limit += limit / 4 {
		var total int64
		for field, size := range reflect.ValueOf(For(limit)).Fields() {
			if size.Int() < 4*mebibyte {
				t.Errorf("under a limit of %d, %s is only %d", limit, field.Name, size.Int())
			}
			total += size.Int()
		}
		if total >= limit/2 {
			t.Errorf("under a limit of %d the budgets come to %d", limit, total)
		}
	}
}

func TestNoLimitGivesTheBudgetsOfALargeOne(t *testing.T) {
	if none, large := For(0), For(1<<40); none != large {
		t.Errorf("with no limit %+v, with a large one %+v", none, large)
	}
}
