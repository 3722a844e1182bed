package doctor

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

const checkUnexamined Check = "unexamined"

// Encode returns a member's findings for another: as many as fit, problems first, and then a count of the rest.
func Encode(findings []Finding) string {
	findings = Collate(findings)
	for kept := len(findings); ; kept /= 2 {
		part := findings[:kept:kept]
		if rest := findings[kept:]; len(rest) > 0 {
			more := unexamined(rest[0].Manager, rest[0].Severity, fmt.Sprintf("has %d more findings than it can send", len(rest)))
			more.Acknowledged = rest[0].Acknowledged
			part = append(part, more)
		}
		// Encoding cannot fail: a finding has only strings and slices of them.
		if text, _ := json.Marshal(part); len(text) <= channel.MaxReport {
			return string(text)
		}
	}
}

// Decode returns the findings in another member's report. Their text is the peer's, and must be shown as text.
func Decode(r peer.Report) []Finding {
	var findings []Finding
	err := json.Unmarshal([]byte(r.Text), &findings)
	if err != nil || slices.ContainsFunc(findings, malformed) {
		return []Finding{unexamined(r.Member, Warning, "answers, but its findings are not for this member: it runs an earlier release, and the channel has an MCAUSER that is no admin")}
	}
	for i := range findings {
		findings[i].Manager = r.Member
	}
	return findings
}

func malformed(f Finding) bool {
	odd := func(name string) bool { return !member.PlainName(name) }
	return f.Severity != Problem && f.Severity != Warning || odd(string(f.Check)) || slices.ContainsFunc(f.Members, odd) ||
		slices.ContainsFunc(f.Commands, func(c explain.Command) bool { return odd(c.Manager) })
}

func unexamined(name string, severity Severity, why string) Finding {
	return Finding{Check: checkUnexamined, Severity: severity, Manager: name, Diagnosis: explain.Diagnosis{
		Members: []string{name}, Explanation: name + " " + why + ".", Advice: "Ask it directly: siding doctor " + name,
	}}
}
