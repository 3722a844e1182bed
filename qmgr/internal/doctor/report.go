package doctor

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

const checkUnexamined Check = "unexamined"

// report is what a member says of itself. A member that cannot read it is sent only the list of findings.
type report struct {
	Findings []Finding
	Overview *Overview
}

// Encode returns a member's report for another. It has as many findings as fit, problems first, and
// then a count of the rest. The overview is nil for a member that has not asked for one.
func Encode(findings []Finding, overview *Overview) string {
	findings = Collate(findings)
	for kept := len(findings); ; kept /= 2 {
		part := findings[:kept:kept]
		if rest := findings[kept:]; len(rest) > 0 {
			more := unexamined(rest[0].Manager, rest[0].Severity, fmt.Sprintf("has %d more findings than it can send", len(rest)))
			more.Acknowledged = rest[0].Acknowledged
			part = append(part, more)
		}
		// Encoding cannot fail: a report has only strings, whole numbers and booleans.
		text, _ := json.Marshal(part)
		if overview != nil {
			text, _ = json.Marshal(report{part, overview})
		}
		if len(text) <= channel.MaxReport {
			return string(text)
		}
	}
}

// Decode returns the findings in another member's report, and its overview if it has one.
// Their text is the peer's, and must be shown as text.
func Decode(r peer.Report) ([]Finding, *Overview) {
	var read report
	var err error
	if strings.HasPrefix(r.Text, "{") {
		err = json.Unmarshal([]byte(r.Text), &read)
	} else {
		err = json.Unmarshal([]byte(r.Text), &read.Findings)
	}
	if err != nil || slices.ContainsFunc(read.Findings, malformed) {
		return []Finding{unexamined(r.Member, Warning, "answers, but its findings are not for this member: it runs an earlier release, and the channel has an MCAUSER that is no admin")}, nil
	}
	for i := range read.Findings {
		read.Findings[i].Manager = r.Member
	}
	return read.Findings, read.Overview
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
