package web

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestDashboardUsesRealMetricsAndLabels(t *testing.T) {
	var dashboard struct {
		Panels []struct {
			Title, Type string
			Targets     []struct{ Expr, LegendFormat string }
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile("../../docs/grafana.json")), &dashboard))
	equal(t, len(dashboard.Panels) > 0, true)
	families := families(t)
	for _, panel := range dashboard.Panels {
		equal(t, len(panel.Targets) == 0, panel.Type == "row")
		for _, query := range panel.Targets {
			labels := []string{"qmgr", "instance"}
			for _, name := range captures(`(siding_\w+)`, query.Expr) {
				own, served := families[name]
				labels = append(labels, own...)
				if !served {
					t.Errorf("%s uses %s, which is not served", panel.Title, name)
				}
			}
			grouped := captures(`(\w+)`, strings.Join(captures(`by \((.*?)\)`, query.Expr), " "))
			for _, label := range slices.Concat(captures(`\{\{(\w+)`, query.LegendFormat), captures(`(\w+)(?:=~?|!=|!~)"`, query.Expr), grouped) {
				if !slices.Contains(labels, label) {
					t.Errorf("%s uses the label %s, which its metrics lack", panel.Title, label)
				}
			}
		}
	}
}
