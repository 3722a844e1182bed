package doctor

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

func TestDiskAndCertificatesWarnBeforeTheyFail(t *testing.T) {
	const day = 24 * time.Hour
	for _, c := range []struct {
		spare     int64
		left      time.Duration
		authority bool
		want      string
	}{
		{1 << 30, 31 * day, false, ""},
		{1<<30 - 1, 29 * day, false, "WARNING disk WARNING certificate"},
		{100 << 20, 6 * day, false, "PROBLEM disk PROBLEM certificate"},
		{0, -day, true, "PROBLEM disk WARNING certificate"},
	} {
		p := Patient{View: &explain.View{}, SpareBytes: c.spare, Certificates: []auth.Expiry{{At: time.Now().Add(c.left), Authority: c.authority}}}
		var got []string
		for _, f := range p.run((*examination).disk, (*examination).certificates) {
			got = append(got, string(f.Severity), string(f.Check))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v gave %v", c, got)
		}
	}
}

func TestAReportThatIsTooLongKeepsItsProblemsAndCountsTheRest(t *testing.T) {
	findings := make([]Finding, 5000)
	for i := range findings {
		findings[i] = Finding{Check: "rank", Severity: Warning, Manager: "QM2"}
	}
	findings[4000].Severity = Problem
	text := Encode(findings, &Overview{Parked: 7})
	got, _ := Decode(peer.Report{Member: "QM2", Text: text})
	if rest := fmt.Sprintf("has %d more", len(findings)-len(got)+1); len(text) > channel.MaxReport || got[0].Severity != Problem || !strings.Contains(got[len(got)-1].Explanation, rest) {
		t.Errorf("%d bytes gave %d findings, from %+v to %+v", len(text), len(got), got[0], got[len(got)-1])
	}
}

func TestOnlyAMemberThatAsksIsSentAnOverview(t *testing.T) {
	findings := []Finding{{Check: "rank", Severity: Warning}}
	plain := Encode(findings, nil)
	var older []Finding
	if err := json.Unmarshal([]byte(plain), &older); err != nil || len(older) != 1 {
		t.Errorf("an older release cannot read %s: %v", plain, err)
	}
	if got, overview := Decode(peer.Report{Text: plain}); len(got) != 1 || got[0].Check != "rank" || overview != nil {
		t.Errorf("a report with no overview gave %+v and %+v", got, overview)
	}
	if got, overview := Decode(peer.Report{Text: Encode(nil, &Overview{Parked: 7})}); len(got) != 0 || overview == nil || overview.Parked != 7 {
		t.Errorf("a report with one gave %+v and %+v", got, overview)
	}
}

func TestAMalformedReportIsNotBelieved(t *testing.T) {
	for _, text := range []string{"", "{", `[{"Check":"x","Severity":"FINE"}]`, `[{"Check":"x","Severity":"WARNING","Members":["a\nb"]}]`} {
		if got, _ := Decode(peer.Report{Member: "QM2", Text: text}); len(got) != 1 || got[0].Check != checkUnexamined {
			t.Errorf("%q gave %+v", text, got)
		}
	}
}

func TestAPeersNameStaysInsideItsQuotes(t *testing.T) {
	var f Finding
	f.Run("QM2", "ALTER QLOCAL('%s') CLWLRANK(0)", "Q')PUT(DISABLED)DESCR('")
	if got, want := f.Commands[0].Text, "ALTER QLOCAL('Q'')PUT(DISABLED)DESCR(''') CLWLRANK(0)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestInstancesThatAreBehindAreFound(t *testing.T) {
	well := replica.InstanceStatus{InSync: true, Condition: replica.Normal}
	down := replica.InstanceStatus{Condition: replica.Disconnected}
	slow := replica.InstanceStatus{Condition: replica.Synchronizing, BacklogBytes: 1 << 20}
	refused := replica.InstanceStatus{Condition: replica.Disconnected, Problem: "it has another key"}
	for _, c := range []struct {
		active    string
		instances []replica.InstanceStatus
		want      string
	}{
		{"a", []replica.InstanceStatus{well, well, well}, ""},
		{"a", []replica.InstanceStatus{well, well, slow}, "WARNING replica PROBLEM spare"},
		{"a", []replica.InstanceStatus{well, well, refused}, "PROBLEM instance PROBLEM spare"},
		{"a", []replica.InstanceStatus{well, well, well, well, down}, "WARNING replica"},
		{"a", []replica.InstanceStatus{well, well, well, down, down}, "WARNING replica WARNING replica PROBLEM spare"},
		{"", []replica.InstanceStatus{slow, down, down}, "PROBLEM majority"},
	} {
		p := Patient{View: &explain.View{}, Group: &replica.Status{Active: c.active, Instances: c.instances}}
		var got []string
		for _, f := range p.run((*examination).instances) {
			got = append(got, string(f.Severity), string(f.Check))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v gave %v", c, got)
		}
	}
}

func TestASubscriptionIsUnreadOnlyAfterADayWithNoConsumer(t *testing.T) {
	hourAgo, twoDaysAgo := time.Now().Add(-time.Hour), time.Now().Add(-48*time.Hour)
	for _, c := range []struct {
		status queue.Status
		want   bool
	}{
		{queue.Status{}, false},
		{queue.Status{Oldest: hourAgo}, false},
		{queue.Status{Oldest: twoDaysAgo}, true},
		{queue.Status{Oldest: twoDaysAgo, LastGet: twoDaysAgo}, true},
		{queue.Status{Oldest: twoDaysAgo, LastGet: hourAgo}, false},
		{queue.Status{Oldest: twoDaysAgo, Consumers: 1}, false},
	} {
		if got := isUnread(c.status); got != c.want {
			t.Errorf("%+v gave %v", c.status, got)
		}
	}
}
