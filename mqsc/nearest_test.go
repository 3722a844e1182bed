package mqsc

import (
	"strings"
	"testing"
)

func TestNearestNames(t *testing.T) {
	known := []string{"ORDERS", "ORDERS.EU", "ORDER5", "invoices", "Q1", "Q2", "Q3", "Q4", "SECRET", strings.Repeat("A", 255)}
	for name, want := range map[string]string{
		"ORDRES": "ORDERS", "ORDER": "ORDER5 ORDERS", "orders": "ORDERS", "INVOICES": "invoices", "ORDERS.E": "ORDERS.EU",
		"Q5": "Q1 Q2 Q3", "ORDERS": "", "PAYMENTS": "", "XY": "", "": "", "SECRETS": "",
		strings.Repeat("A", 254) + "B": strings.Repeat("A", 255),
	} {
		if got := strings.Join(Nearest(name, known, func(name string) bool { return name != "SECRET" }), " "); got != want {
			t.Errorf("nearest to %q are %q, want %q", name, got, want)
		}
	}
}
