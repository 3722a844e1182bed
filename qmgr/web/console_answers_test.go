package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

func TestQueuesAreFilteredByAPartOrAPatternAndSortedEitherWay(t *testing.T) {
	f := start(t)
	for _, definition := range []string{"QLOCAL(APP.IN)", "QLOCAL(APP.OUT) DESCR('Replies')", "QLOCAL(MY.APP.IN)"} {
		f.mqsc("DEFINE " + definition)
	}
	for query, want := range map[string]string{
		"filter=APP.*": "APP.IN APP.OUT", "filter=app.": "APP.IN APP.OUT MY.APP.IN", "filter=*p*.in": "APP.IN MY.APP.IN", "filter=APP.IN*IN": "",
		"filter=plies": "APP.OUT", "filter=SYSTEM.DEAD": "SYSTEM.DEAD.LETTER.QUEUE", "reverse=yes": "Q MY.APP.IN APP.OUT APP.IN",
	} {
		var names []string
		for _, q := range ask[queuePage](f, 200, "queues?"+query).Queues {
			names = append(names, q.Name)
		}
		equal(t, query+": "+strings.Join(names, " "), query+": "+want)
	}
}

func TestTheGreetingSaysWhyALoginEnded(t *testing.T) {
	f := start(t)
	f.user, f.client.Jar = "", must(cookiejar.New(nil))
	equal(t, ask[greeting](f, 200, "greeting"), greeting{Manager: "QM1"})
	f.expect(http.StatusNoContent, "POST", v3+"/login", `{"username":"root","password":"`+password+`"}`, consoleHeader+": 1")
	if left := *ask[consoleSession](f, 200, "session").Seconds; left > sessionLifetime.Seconds() || left < time.Hour.Seconds() {
		t.Errorf("a new login has %v seconds left", left)
	}
	change := func(edit func(map[digest]session)) loginEnd {
		s := &f.server.only.sessions
		s.mu.Lock()
		edit(s.byDigest)
		s.mu.Unlock()
		ask[errorBody](f, 401, "session")
		return ask[greeting](f, 200, "greeting").Ended
	}
	equal(t, change(func(all map[digest]session) {
		for key, s := range all {
			s.ends = time.Now().Add(-time.Second)
			all[key] = s
		}
	}), endTime)
	equal(t, change(func(all map[digest]session) { clear(all) }), endForgotten)
}

func TestAReplicaLeadsOnlyAUserToTheOtherConsoles(t *testing.T) {
	f := onReplica(t, true)
	equal(t, fmt.Sprint(ask[[]otherConsole](f, 200, "consoles")), "[{b http://host-b:9443/ibmmq/console/}]")
	f.user = ""
	ask[errorBody](f, 401, "consoles")
	ask[errorBody](f, 503, "cluster")
	equal(t, ask[bool](f, 200, "active"), false)
	contains(t, ask[greeting](f, 200, "greeting").Replica, "the active instance is b")
	page := f.send(f.request("GET", consolePath, ""))
	equal(t, page.Header.Get("Content-Security-Policy"), consolePolicy+" http:")
	defer f.server.Activate(f.manager, f.admin)()
	equal(t, ask[bool](f, 200, "active"), true)
}

func TestConsolesShareASurveyUnlessItWasCutShort(t *testing.T) {
	var s surveyor
	made := 0
	ask := func(ctx context.Context, earliest time.Time) error {
		_, _, err := s.since(ctx, earliest, func(context.Context) qmgr.Survey { made++; return qmgr.Survey{} })
		return err
	}
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	lately := time.Now().Add(-time.Hour)
	equal(t, ask(gone, lately), context.Canceled)
	for range 3 {
		equal(t, ask(t.Context(), lately), nil)
	}
	equal(t, made, 2)
	equal(t, ask(t.Context(), time.Now().Add(time.Hour)), nil)
	equal(t, made, 3)
}

func TestAScriptStopsAtEndAndCountsTheRest(t *testing.T) {
	f := start(t)
	s := ask[typedScript](f, 200, "script", "DEFINE QLOCAL(A)\r\nend\r\n* the second\r\nDEFINE QLOCAL(B)\r\nEND\r\n")
	equal(t, fmt.Sprint(len(s.Replies), s.EndLine, s.Unrun), "1 2 1")
	ask[errorBody](f, 404, "queue?name=B")
}

func TestAQueuesPageNamesWhoHoldsItsMessages(t *testing.T) {
	f := start(t)
	f.expect(201, "POST", queueURL, "held", propertiesHeader+": n;1;integer")
	client := must(f.manager.Connect(t.Context(), qmgr.Login{Door: qmgr.DoorOwner, Application: "stuck"}, nil))
	defer client.Close()
	consumer := must(client.OpenConsumer("Q", qmgr.ConsumerOptions{}))
	defer func() { f.check(consumer.Close()) }()
	equal(t, len(must(consumer.Take(1))), 1)

	d := ask[struct {
		Age       *float64
		Unsettled int
		Holders   []holder
	}](f, 200, "queue?name=Q")
	equal(t, fmt.Sprint(d.Age != nil, d.Unsettled, d.Holders), fmt.Sprint(true, 1, []holder{{client.ID(), qmgr.Owner, "stuck", "", 1}}))
	found := ask[messagePage](f, 200, "messages?queue=Q&selector="+url.QueryEscape("n = 1")).Messages
	equal(t, len(found) == 1 && found[0].Unsettled, true)
}

func TestAStructuredBodyIsSpeltWithinItsLimit(t *testing.T) {
	body := func(v codec.Value) []byte { return append(codec.Describe(nil, codec.BodyValue), v...) }
	list := codec.List(nil).Int(-1).Null().Bool(true).Binary([]byte{10, 255}).Value(codec.Map(nil).Done()).Done()
	value := codec.Map(nil).String("a,\"").Value(list).Ulong(7).Time(time.UnixMilli(1500)).Done()
	equal(t, spellSections(body(value)), `{"a,\"":[-1,null,true,"0x0aff",{}],7:"1970-01-01T00:00:01.5Z"}`)

	long := codec.List(nil)
	for range 100_000 {
		long = long.String("xxxx")
	}
	equal(t, len(spellSections(body(long.Done()))), shownBodyBytes+len("…"))
}

func TestTopicsAndSubscriptionsArePagedWithinTheUsersRights(t *testing.T) {
	f := start(t)
	f.mqsc("DEFINE TOPIC(ITS) TOPICSTR('it''s')")
	f.mqsc("DEFINE SUB(WILD) TOPICSTR('#') DEST(Q)")
	for i := range rowsPerPage {
		f.mqsc(fmt.Sprintf("DEFINE SUB(S%02d) TOPICSTR('price/%02[1]d') DEST(Q)", i))
	}
	list := func(path, attribute string) string {
		page := ask[recordPage](f, 200, path)
		text := fmt.Sprint(page.Total, ":")
		for _, r := range page.Records {
			text += fmt.Sprint(" ", r[attribute])
		}
		return text
	}
	equal(t, list("topics?skip=49", "topicstr"), "51: price/48 price/49")
	equal(t, list("topics?filter=its", "topicstr"), "1: it's")
	equal(t, list("subscriptions?skip=50", "sub"), "51: WILD")
	equal(t, list("subscriptions?filter=price/*49", "sub"), "1: S49")
	equal(t, list("subscriptions?topic="+url.QueryEscape("it's"), "sub"), "1: WILD")
	f.becomeGuest()
	equal(t, list("topics", "topicstr")+list("subscriptions", "sub"), "0:0:")
}

func TestAnAcknowledgedFindingIsCountedApart(t *testing.T) {
	f := start(t)
	f.mqsc("ALTER QMGR DEADQ(NOSUCH)")
	before := ask[shownSurvey](f, 200, "survey")
	findings, _ := f.manager.Examine(t.Context(), false)
	f.mqsc("DEFINE HEALTHACK('" + findings[0].ID() + "') DESCR('It comes later')")
	after := ask[shownSurvey](f, 200, "survey?now=yes")
	equal(t, fmt.Sprint(before.Problems-after.Problems, before.Acknowledged, after.Acknowledged), "1 0 1")
	equal(t, after.Findings[len(after.Findings)-1].Reason, "It comes later")
}
