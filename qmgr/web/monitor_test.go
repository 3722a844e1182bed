package web

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr"
)

const farURL = v3 + "/messaging/qmgr/QM1/queue/FAR/message"

// withBacklog has something for every metric: three messages put to Q and one got, and two behind a stopped channel.
func withBacklog(t testing.TB) *fixture {
	f := start(t)
	for _, command := range []string{
		"DEFINE QLOCAL(DEAD)", "ALTER QMGR DEADQ(DEAD)",
		"DEFINE QLOCAL(QM2) USAGE(XMITQ)", "DEFINE QREMOTE(FAR) RNAME(ORDERS) RQMNAME(QM2)",
		"DEFINE CHANNEL(TO.QM2) CHLTYPE(SDR) CONNAME('127.0.0.1(1)') XMITQ(QM2)", "START CHANNEL(TO.QM2)", "STOP CHANNEL(TO.QM2)",
	} {
		f.mqsc(command)
	}
	for _, url := range []string{queueURL, queueURL, queueURL, farURL, farURL} {
		f.expect(201, "POST", url, "hello", "ibm-mq-md-persistence: persistent")
	}
	f.expect(200, "DELETE", queueURL, "")
	f.awaitQueue(2, 0)
	return f
}

// scrape returns the value of each series, without its prefix and its qmgr label.
func (f *fixture) scrape() map[string]float64 {
	f.Helper()
	values := map[string]float64{}
	for _, match := range regexp.MustCompile(`(?m)^siding_(.*) (\S+)$`).FindAllStringSubmatch(f.expect(200, "GET", "/metrics", "").body, -1) {
		contains(f, match[1], `qmgr="QM1"`)
		name := strings.NewReplacer(`{qmgr="QM1"}`, "", `qmgr="QM1",`, "", `,qmgr="QM1"`, "").Replace(match[1])
		values[name] = must(strconv.ParseFloat(match[2], 64))
	}
	return values
}

func TestMetricsFollowTheTraffic(t *testing.T) {
	f := withBacklog(t)
	const lane = `{channel="TO.QM2",destination="QM2",queue="ORDERS"`
	got := f.scrape()
	for name, want := range map[string]float64{
		`queue_depth{queue="Q"}`: 2, `queue_max_depth{queue="Q"}`: 5000, `queue_depth{queue="QM2"}`: 2,
		`queue_puts_total{queue="Q"}`: 3, `queue_gets_total{queue="Q"}`: 1,
		`queue_oldest_age_seconds{queue="DEAD"}`: 0, `dead_letters{queue="DEAD"}`: 0, `ready`: 1,
		`channel_state{channel="TO.QM2",state="STOPPED",type="SDR"}`: 1, `channel_state{channel="TO.QM2",state="RUNNING",type="SDR"}`: 0,
		`lane_waiting_messages` + lane + `}`: 2, `lane_in_doubt_messages` + lane + `}`: 0, `lane_parked_messages` + lane + `,why="STOPPED"}`: 2,
	} {
		if value, ok := got[name]; !ok || value != want {
			t.Errorf("%s is %v (present: %t), want %v", name, value, ok, want)
		}
	}
	for _, name := range []string{
		`queue_oldest_age_seconds{queue="Q"}`, `lane_oldest_age_seconds` + lane + `}`, "store_bytes", "disk_free_bytes", "store_commit_duration_seconds_sum",
	} {
		if got[name] <= 0 {
			t.Errorf("%s is %v", name, got[name])
		}
	}
	_, listedMessage := got[`queue_depth{queue="SYSTEM.CHANNEL.INITQ"}`]
	equal(t, listedMessage, false)
	// Badger's logs are sparse, and far longer than this.
	equal(t, got["store_bytes"] < 100<<20, true)

	const commits = "store_commit_duration_seconds_count"
	f.check(f.manager.Sync())
	before := f.scrape()[commits]
	f.check(f.manager.Sync())
	equal(t, f.scrape()[commits], before)
	f.mqsc("DEFINE QLOCAL(ANOTHER)")
	equal(t, f.scrape()[commits] > before, true)
}

func TestMetricsCountDiscardsByReason(t *testing.T) {
	f := withBacklog(t)
	f.mqsc("CLEAR QLOCAL(QM2)")
	got := f.scrape()
	equal(t, got[`discarded_messages_total{reason="cleared"}`], 2)
	manual := string(must(os.ReadFile("../../docs/monitoring.md")))
	for _, count := range f.manager.Discards() {
		_, toHTTP := got[`discarded_messages_total{reason="`+count.Reason.String()+`"}`]
		equal(t, toHTTP, true)
		contains(t, manual, "| `"+count.Reason.String()+"` |")
	}
}

func TestMetricsKeepToTheUsersRights(t *testing.T) {
	f := withBacklog(t)
	f.expect(401, "GET", "/metrics", "", "Authorization:")
	f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "watcher", Password: password}))
	f.user = "watcher"
	grant := func(what string) { f.mqsc("SET AUTHREC PRINCIPAL('watcher') " + what) }
	grant("OBJTYPE(QMGR) AUTHADD(CONNECT)")
	contains(t, f.expect(403, "GET", "/metrics", "").body, "AUTHADD(DSP)")

	objects := func() string {
		names := regexp.MustCompile(`(?:queue|channel)="([^"]+)"`).FindAllStringSubmatch(strings.Join(slices.Collect(maps.Keys(f.scrape())), " "), -1)
		seen := map[string]bool{}
		for _, name := range names {
			seen[name[1]] = true
		}
		return fmt.Sprint(slices.Sorted(maps.Keys(seen)))
	}
	grant("OBJTYPE(QMGR) AUTHADD(DSP)")
	equal(t, objects(), "[]")
	grant("OBJTYPE(QUEUE) PROFILE(Q) AUTHADD(DSP)")
	equal(t, objects(), "[Q]")
	grant("OBJTYPE(CHANNEL) PROFILE(TO.QM2) AUTHADD(DSP)")
	equal(t, objects(), "[ORDERS Q TO.QM2]")
}

func TestLanesToReplyQueuesShareASeries(t *testing.T) {
	f := withBacklog(t)
	for _, name := range []string{"AMQ.1", "AMQ.2"} {
		f.expect(201, "POST", strings.Replace(farURL, "FAR", name+"@QM2", 1), "reply")
	}
	equal(t, f.scrape()[`lane_waiting_messages{channel="TO.QM2",destination="QM2",queue="AMQ.*"}`], 2)
}

func TestScrapesAtOnceAreBounded(t *testing.T) {
	f := start(t)
	f.server.scrapes.Add(standardLimits.scrapes)
	f.expect(503, "GET", "/metrics", "")
	f.server.scrapes.Add(-1)
	f.expect(200, "GET", "/metrics", "")
}

func TestProbesNeedNoLogin(t *testing.T) {
	f := start(t)
	f.user = ""
	for _, path := range []string{"/healthz", "/readyz"} {
		equal(t, f.expect(200, "GET", path, "").body, "ok\n")
		f.expect(405, "POST", path, "")
	}
	f.mqsc("DRAIN QMGR")
	contains(t, f.expect(503, "GET", "/readyz", "").body, "draining")
	f.expect(200, "GET", "/healthz", "")
	f.mqsc("RESUME QMGR")
	f.expect(200, "GET", "/readyz", "")
}

// families returns the labels, but for qmgr, of each metric that any instance serves. A histogram has its three names.
func families(t *testing.T) map[string][]string {
	families, served := map[string][]string{}, withBacklog(t).scrape()
	maps.Copy(served, certifiedMember(t).scrape())
	maps.Copy(served, onReplica(t, true).scrape())
	for series := range served {
		name, _, _ := strings.Cut(series, "{")
		families["siding_"+name] = captures(`(\w+)="`, series)
	}
	return families
}

func captures(pattern, text string) (all []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	return all
}

func TestManualListsEveryMetric(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/monitoring.md")))
	served := map[string]bool{}
	for name := range families(t) {
		served[regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name, "")] = true
	}
	listedMessage := slices.Compact(slices.Sorted(slices.Values(captures("`(siding_\\w+)`", page))))
	equal(t, strings.Join(listedMessage, "\n"), strings.Join(slices.Sorted(maps.Keys(served)), "\n"))
}

func TestAlertRulesUseRealMetricsAndLabels(t *testing.T) {
	families := families(t)
	rules := strings.Split(string(must(os.ReadFile("../../docs/alerts.yml"))), "- alert: ")[1:]
	equal(t, len(rules) > 0, true)
	for _, rule := range rules {
		alert, _, _ := strings.Cut(rule, "\n")
		labels := []string{"qmgr", "job", "instance"}
		for _, name := range captures(`(siding_\w+)`, rule) {
			own, ok := families[name]
			labels = append(labels, own...)
			if !ok {
				t.Errorf("%s uses %s, which is not served", alert, name)
			}
		}
		grouped := captures(`(\w+)`, strings.Join(captures(`by \((.*?)\)`, rule), " "))
		for _, label := range slices.Concat(captures(`\$labels\.(\w+)`, rule), captures(`(\w+)="`, rule), grouped) {
			if !slices.Contains(labels, label) {
				t.Errorf("%s uses the label %s, which its metrics lack", alert, label)
			}
		}
	}
}
