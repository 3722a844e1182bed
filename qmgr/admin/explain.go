package admin

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

// age is a MSGAGE, which is 0 where there is no message.
func age(oldest time.Time) string {
	if oldest.IsZero() {
		return "0"
	}
	return seconds(max(0, time.Since(oldest)))
}

// withNonBlank adds those of some more attributes that are not blank.
func (v values) withNonBlank(more values) values {
	for attr, value := range more {
		if value != "" {
			v[attr] = value
		}
	}
	return v
}

func (v values) withDiagnosis(d qmgr.Diagnosis) values {
	fix := d.Advice
	for _, c := range d.Commands {
		fix += " On " + c.Manager + ": " + c.Text + ";"
	}
	return v.withNonBlank(values{"WHY": string(d.Why), "EXPLAIN": d.Explanation, "FIX": strings.TrimSuffix(fix, ";")})
}

func (a *Admin) transmissions(*mqsc.Command) []mqsc.Object {
	var records []mqsc.Object
	for _, s := range a.manager.Transmissions() {
		v := values{
			"RQMNAME": s.Manager, "QUEUE": s.Queue, "XMITQ": s.TransmitQueue, "CURDEPTH": number(s.Total()), "MSGAGE": age(s.Oldest),
			"WAITING": number(s.Waiting), "BOUND": number(s.Bound), "INDOUBT": number(s.InDoubt), "UNRESOLV": number(s.Unresolved),
		}
		v.withNonBlank(values{"STATUS": string(s.State), "LASTERR": s.Problem, "NEXTRTY": pick(s.NextRetry.IsZero(), "", timeOfDay(s.NextRetry))})
		records = append(records, mqsc.Object{Kind: mqsc.KindXmitStat, Name: s.Channel, Values: v.withDiagnosis(s.Diagnosis)})
	}
	return records
}

func listed(command *mqsc.Command, option mqsc.Attr) []string {
	return strings.FieldsFunc(command.Option(option), func(r rune) bool { return r == ',' })
}

func (a *Admin) routes(command *mqsc.Command) ([]mqsc.Object, error) {
	query := qmgr.RouteQuery{
		Address: command.Name, Properties: listed(command, "PROPS"), Priority: qmgr.PriorityAsQueue, Group: command.Option("GROUPID"), Down: listed(command, "DOWN"),
	}
	if priority, err := strconv.Atoi(command.Option("PRIORITY")); err == nil {
		query.Priority = priority
	}
	query.Routing = map[string]qmgr.Routing{"ANYCAST": qmgr.Anycast, "MULTICAST": qmgr.Multicast}[command.Option("ROUTING")]
	groups, err := a.manager.ExplainRoute(query)
	var records []mqsc.Object
	add := func(v values) {
		records = append(records, mqsc.Object{Kind: mqsc.KindRoute, Name: command.Name, Values: values{}.withNonBlank(v)})
	}
	for _, g := range groups {
		add(values{"TYPE": "GROUP", "TARGET": g.Target, "OUTCOME": string(g.Outcome), "CLWLMODE": g.Mode, "DEFBIND": g.Binding, "EXPLAIN": g.Explanation})
		for _, c := range g.Candidates {
			v := values{
				"TYPE": "CANDIDATE", "CLUSQMGR": c.Manager, "QUEUE": c.Queue, "CHANNEL": c.Channel, "STATUS": string(c.State),
				"OUTCOME": "DROPPED", "STEP": string(c.Step), "VALUE": c.Value, "BEST": c.Best, "EXPLAIN": c.Explanation,
			}
			if c.Step == "" {
				v["OUTCOME"], v["CLWLWGHT"], v["PERCENT"] = "CHOSEN", number(c.Weight), number(int(math.Round(c.Share)))
			}
			add(v)
		}
	}
	return records, err
}
