package admin

import (
	"context"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

func (a *Admin) health(ctx context.Context, command *mqsc.Command) []mqsc.Object {
	findings, examined := a.manager.Examine(ctx, command.Option("SCOPE") == "CLUSTER")
	return healthRecords(a.manager.Name(), findings, examined)
}

// healthRecords shows each finding followed by its commands, and last a summary, so that there is always a record.
func healthRecords(name string, findings []qmgr.Finding, examined []string) (records []mqsc.Object) {
	add := func(manager string, v values) {
		records = append(records, mqsc.Object{Kind: mqsc.KindHealth, Name: manager, Values: values{}.withNonBlank(v)})
	}
	counted := 0
	for _, f := range findings {
		add(f.Manager, values{
			"TYPE": pick(f.Acknowledged, "ACKNOWLEDGED", "FINDING"), "ID": f.ID(), "DESCR": f.Reason, "SEVERITY": string(f.Severity), "CHECK": string(f.Check), "WHY": string(f.Why),
			"MEMBERS": strings.Join(f.Members, ","), "EXPLAIN": f.Explanation, "FIX": f.Advice,
		})
		if f.Acknowledged {
			continue
		}
		counted++
		for _, c := range f.Commands {
			add(c.Manager, values{"TYPE": "COMMAND", "COMMAND": c.Text})
		}
	}
	add(name, values{"TYPE": "SUMMARY", "MEMBERS": strings.Join(examined, ","), "FINDINGS": number(counted)})
	return records
}
