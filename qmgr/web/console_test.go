package web

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
)

// ask calls the console's API as its script does. A text makes it a POST.
func ask[T any](f *fixture, status int, path string, text ...string) (value T) {
	f.Helper()
	method, body := "GET", ""
	if text != nil {
		method, body = "POST", string(must(json.Marshal(typedText{text[0]})))
	}
	a := f.send(f.request(method, consolePath+"api/"+path, body, consoleHeader+": 1"))
	if a.StatusCode != status {
		f.Fatalf("%s gave %s, want %d: %.500s", path, a.Status, status, a.body)
	}
	f.check(json.Unmarshal([]byte(a.body), &value))
	return value
}

// becomeGuest makes further requests those of a user with CONNECT and these rights.
func (f *fixture) becomeGuest(grants ...string) {
	f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "guest", Password: password}))
	for _, grant := range append(grants, "OBJTYPE(QMGR) AUTHADD(CONNECT)") {
		f.mqsc("SET AUTHREC PRINCIPAL('guest') " + grant)
	}
	f.user = "guest"
}

func TestConsoleFilesAreSelfContained(t *testing.T) {
	f := start(t)
	f.user = ""
	contains(t, f.send(f.request("GET", "/", "")).body, "<title>Siding</title>")
	reference := regexp.MustCompile(`(?:src="|<link [^>]*href="|from ')([^"']+)`)
	f.check(fs.WalkDir(must(fs.Sub(consoleFiles, "console")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		a := f.send(f.request("GET", consolePath+name, ""))
		equal(t, a.StatusCode, 200)
		equal(t, a.Header.Get("Content-Security-Policy"), consolePolicy)
		if a.Header.Get("Content-Type") == "" {
			t.Errorf("%s has no type", name)
		}
		for _, found := range reference.FindAllStringSubmatch(a.body, -1) {
			if _, err := fs.Stat(consoleFiles, "console/"+strings.TrimPrefix(found[1], "./")); err != nil {
				t.Errorf("%s loads %s, which is not built in", name, found[1])
			}
		}
		return nil
	}))
	for _, name := range []string{"uplot", "uplot/", "missing.js", "%2e%2e/console.go"} {
		equal(t, f.send(f.request("GET", consolePath+name, "")).StatusCode, 404)
	}
}

func TestConsoleRoutesAreGuarded(t *testing.T) {
	f := start(t)
	for _, r := range consoleRoutes {
		if r.public {
			continue
		}
		path := consolePath + "api/" + r.path
		a := f.send(f.request(r.method, path, "", "Authorization:", consoleHeader+": 1"))
		equal(t, a.StatusCode, 401)
		equal(t, a.Header.Get("WWW-Authenticate"), "")
		if r.method != "GET" {
			equal(t, f.send(f.request(r.method, path, "", csrfHeader+":")).StatusCode, 403)
		}
	}
}

func TestConsolesOnOneHostKeepTheirOwnLogins(t *testing.T) {
	both, jar := []*fixture{start(t), start(t)}, must(cookiejar.New(nil))
	for _, f := range both {
		f.user, f.client.Jar = "", jar
		f.expect(http.StatusNoContent, "POST", v3+"/login", `{"username":"root","password":"`+password+`"}`, consoleHeader+": 1")
	}
	for _, f := range both {
		equal(t, ask[consoleSession](f, 200, "session").User, "root")
		f.expect(http.StatusNoContent, "DELETE", v3+"/login", "", consoleHeader+": 1")
		ask[errorBody](f, 401, "session")
	}
}

func TestConsoleShowsOnlyWhatTheUserMaySee(t *testing.T) {
	f := start(t)
	f.mqsc("DEFINE QLOCAL(SECRET)")
	f.mqsc("DEFINE CHANNEL(TO.QM1) CHLTYPE(CLUSRCVR) CLUSTER(C) CONNAME('127.0.0.1(1414)')")
	f.until("it is a member", func() bool { return len(ask[clusterPicture](f, 200, "cluster").Members) == 1 })
	equal(t, ask[queuePage](f, 200, "queues").Total, 2)
	contains(t, fmt.Sprint(ask[map[string]any](f, 200, "complete", "DISPLAY QLOCAL(SE")), "CRET")

	f.becomeGuest("PROFILE(Q) OBJTYPE(QUEUE) AUTHADD(DSP)")
	page := ask[queuePage](f, 200, "queues?system=yes")
	equal(t, page.Total, 1)
	equal(t, page.Queues[0].Name, "Q")
	for _, path := range []string{"queue?name=SECRET", "queue?name=ABSENT", "messages?queue=Q", "survey"} {
		equal(t, ask[errorBody](f, 403, path).Error[0].ReasonCode, 2035)
	}
	named := f.send(f.request("POST", consolePath+"api/queues", `["SECRET","Q","ABSENT"]`)).body
	equal(t, strings.Count(named, `"name"`), 1)
	contains(t, named, `"name":"Q"`)
	if p := ask[clusterPicture](f, 200, "cluster"); !p.Partial || p.Admin || len(p.Members)+len(p.Channels)+len(p.Lanes) > 0 {
		t.Errorf("a guest sees %+v", p)
	}
	f.mqsc("SET AUTHREC PRINCIPAL('guest') OBJTYPE(QMGR) AUTHADD(DSP)")
	equal(t, ask[clusterPicture](f, 200, "cluster").Partial, true)
	f.mqsc("SET AUTHREC PRINCIPAL('guest') PROFILE(TO.QM1) OBJTYPE(CHANNEL) AUTHADD(DSP)")
	equal(t, ask[clusterPicture](f, 200, "cluster").Partial, false)
	equal(t, ask[map[string]any](f, 200, "complete", "DISPLAY QLOCAL(SE")["total"], any(0.0))
	equal(t, ask[typedScript](f, 200, "script", "DELETE QLOCAL(Q)").Replies[0].Failed, true)
}

func TestMeterGivesRatesBetweenReadings(t *testing.T) {
	var m queueMeter
	now := time.Now()
	after := func(d time.Duration, queues ...qmgr.QueueSummary) string {
		now = now.Add(d)
		return fmt.Sprint(m.read(now, func() []qmgr.QueueSummary { return queues }).rates)
	}
	q := func(name string, in, out uint64) qmgr.QueueSummary {
		return qmgr.QueueSummary{Name: name, In: in, Out: out}
	}
	equal(t, after(0, q("A", 10, 10), q("GONE", 9, 9), q("REMADE", 90, 90), q("TAKEN.BACK", 5, 5)), "[]")
	const rates = "[{10 5} {2 0} {3 1} {0 0}]"
	equal(t, after(2*time.Second, q("A", 30, 20), q("NEW", 4, 0), q("REMADE", 6, 2), q("TAKEN.BACK", 5, 4)), rates)
	equal(t, after(freshFor/2, q("A", 99, 99)), rates)
	equal(t, after(staleAfter, q("A", 99, 99)), "[]")
}

func TestFoldedLanesKeepTheTotals(t *testing.T) {
	lanes := []record{{"xmitstat": "TO.C", "why": "SENDING", "curdepth": int64(9999)}}
	for i := range int64(100) {
		lanes = append(lanes, record{"xmitstat": "TO.B", "why": "RANK", "curdepth": i + 1, "msgage": 100 - i})
	}
	shown := foldLanes(lanes)
	equal(t, len(shown), shownLanes+2)
	equal(t, shown[0].number("curdepth"), 100)
	fold := shown[shownLanes]
	equal(t, fmt.Sprint(fold["folded"], fold["curdepth"], fold["msgage"]), fmt.Sprint(80, 80*81/2, 100))
	equal(t, shown[shownLanes+1].number("curdepth"), 9999)
}

func TestConsoleBrowsesPagesAndTakesNothing(t *testing.T) {
	f := start(t)
	for i := range messagesPerPage {
		f.expect(201, "POST", queueURL, fmt.Sprint(i), fmt.Sprintf(`%s: n;%d;integer,note;"a;b"`, propertiesHeader, i))
	}
	equal(t, ask[messagePage](f, 200, "messages?queue=Q").More, false)
	f.expect(201, "POST", queueURL, strings.Repeat("\xff", 2*shownBodyBytes), "Content-Type: "+binaryType)
	equal(t, ask[messagePage](f, 200, "messages?queue=Q").More, true)

	last := ask[messagePage](f, 200, fmt.Sprint("messages?queue=Q&skip=", messagesPerPage)).Messages
	equal(t, fmt.Sprint(len(last), last[0].Size, len(last[0].Body), last[0].Text), fmt.Sprint(1, 2*shownBodyBytes, shownBodyBytes, false))
	chosen := ask[messagePage](f, 200, "messages?queue=Q&selector="+url.QueryEscape("n = 7")).Messages
	equal(t, fmt.Sprintf("%d %s %v", len(chosen), chosen[0].Body, chosen[0].Properties.First), "1 7 [{n 7 integer n = 7} {note a;b string note = 'a;b'}]")

	f.mqsc("DEFINE QMODEL(MODEL)")
	for _, query := range []string{"queue=Q&selector=n+%3D", "queue=Q&skip=10001", "queue=MODEL"} {
		ask[errorBody](f, 400, "messages?"+query)
	}
	ask[errorBody](f, 404, "messages?queue=ABSENT")
	f.awaitQueue(messagesPerPage+1, 0)
}

func TestConsoleRunsScriptsAsTheShellDoes(t *testing.T) {
	f := start(t)
	replies := ask[typedScript](f, 200, "script", "\ufeff* a comment\r\nDEFINE QLOCAL(A) +\r\n MAXDEPTH(7)\nDEFINE QLOCAL(B) NONSENSE\nHELP\nDISPLAY QLOCAL(A) MAXDEPTH\nDELETE QLOCAL(A) +").Replies
	var failed []bool
	for _, reply := range replies {
		failed = append(failed, reply.Failed)
	}
	equal(t, fmt.Sprint(failed), "[false true false false true]")
	contains(t, replies[1].Report, "Line 4")
	contains(t, replies[3].Report, "MAXDEPTH(7)")

	ask[errorBody](f, 413, "script", strings.Repeat("DELETE QLOCAL(A)\n", maxStatements+1))
	replies = ask[typedScript](f, 200, "script", strings.Repeat("DISPLAY QUEUE(*) ALL\n", 300)+"DELETE QLOCAL(A)").Replies
	size := 0
	for _, reply := range replies {
		size += len(reply.Report)
	}
	if size > maxReportBytes || replies[0].Cut || !replies[299].Cut {
		t.Errorf("the reports have %d bytes; the first is cut: %t, and the last: %t", size, replies[0].Cut, replies[299].Cut)
	}
	equal(t, replies[300].Failed, false) // so A was still there, and a full report stops no command
	equal(t, ask[typedScript](f, 200, "script", "DISPLAY QLOCAL(A)").Replies[0].Failed, true)
}
