package qmgr_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

const (
	configEvents  = "SYSTEM.ADMIN.CONFIG.EVENT"
	commandEvents = "SYSTEM.ADMIN.COMMAND.EVENT"
	managerEvents = "SYSTEM.ADMIN.QMGR.EVENT"
	perfmEvents   = "SYSTEM.ADMIN.PERFM.EVENT"
	channelEvents = "SYSTEM.ADMIN.CHANNEL.EVENT"
)

// expectEvents takes one event for each of the wants, which lists texts that it must hold, with | between them.
// No other may be left on the queue. It returns their bodies.
func (n *node) expectEvents(queue string, wants ...string) (bodies []string) {
	n.t.Helper()
	c := n.attach(queue, "")
	defer c.close()
	for i, d := range c.take(len(wants)) {
		var m amqp.Message
		must(n.t, m.UnmarshalBinary(d.Data))
		body := string(m.GetData())
		if !json.Valid(m.GetData()) || !d.Persistent || d.Origin.User != "(qmgr)" {
			n.t.Errorf("event %d is not persistent JSON from the queue manager: %s", i, body)
		}
		for want := range strings.SplitSeq(wants[i], "|") {
			if !strings.Contains(body, want) {
				n.t.Errorf("event %d has no %s: %s", i, want, body)
			}
		}
		bodies = append(bodies, body)
	}
	must(n.t, n.Sync())
	must(n.t, differs("further events on "+queue, n.status(queue).Depth, 0))
	return bodies
}

// raised returns the reasons of the recent events about an object, the oldest first. An event is there as soon as it arises.
func (n *node) raised(object string) (codes []int) {
	for _, e := range slices.Backward(n.RecentEvents()) {
		if e.Object == object {
			codes = append(codes, e.Reason.Code)
		}
	}
	return codes
}

func (n *node) expectRaised(object string, want ...int) {
	n.t.Helper()
	eventually(n.t, func() error { return differs("events of "+object, n.raised(object), want) })
}

func (n *node) expectReply(command string, texts ...string) {
	n.t.Helper()
	_, reply := n.execute(command)
	for _, text := range texts {
		if !strings.Contains(reply, text) {
			n.t.Errorf("%s gave no %s:\n%s", command, text, reply)
		}
	}
}

func (n *node) logIn(user, password string) (*qmgr.Connection, error) {
	c, err := n.Connect(n.t.Context(), qmgr.Login{Door: qmgr.DoorHTTP, Address: "127.0.0.1:4000", User: user, Password: password, Application: "till"}, nil)
	if err == nil {
		n.t.Cleanup(c.Close)
	}
	return c, err
}

func (n *node) executeAs(c *qmgr.Connection, command string) (int, string) {
	var reply strings.Builder
	outcome, err := admin.New(n.QueueManager, n.config.Log).ExecuteAs(n.t.Context(), c, command, func(m mqsc.Message) error {
		reply.WriteString(m.String())
		return nil
	})
	must(n.t, err)
	return outcome.Reason, reply.String()
}

func TestConfigurationEventsSayWhoChangedWhat(t *testing.T) {
	n := start(t, 1)[0]
	n.run("ALTER QMGR CONFIGEV(ENABLED) CMDEV(NODISPLAY)")
	must(t, n.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "ann", Password: "hush", Admin: true}))
	n.expectEvents(configEvents, `"CONFIGEV":"DISABLED"`, `"CONFIGEV":"ENABLED"`, `"objectType":"User"|"ADMIN":"YES"|"userIdentifier":"ann"`)
	n.expectEvents(commandEvents, `"command":"Change Queue Mgr"`)

	ann, err := n.logIn("ann", "hush")
	must(t, err)
	for _, command := range []string{
		"DEFINE QLOCAL(Q) DESCR('a \"b\"')", "ALTER QLOCAL(Q) MAXDEPTH(7)", "DISPLAY QLOCAL(Q)", "DEFINE QLOCAL(Q)", "DELETE QLOCAL(Q)",
		"SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) GROUP('g') AUTHADD(PUT)", "ALTER QMGR KEYRPWD('hush') CONFIGEV(DISABLED) CMDEV(DISABLED)", "DEFINE QLOCAL(UNSEEN)",
	} {
		n.executeAs(ann, command)
		temporary, err := n.CreateDynamic("")
		must(t, err)
		must(t, temporary.Close())
	}
	const byAnn = `"eventUserId":"ann"|"eventOrigin":"Rest"|"eventConnectionName":"127.0.0.1:4000"|"eventApplName":"till"|`
	changes := n.expectEvents(configEvents,
		byAnn+`"value":2367|"queueName":"Q"|"queueType":"Local"|"queueDesc":"a \"b\""`,
		byAnn+`"value":2368|"Before Change"|"MAXDEPTH":999999|"changedAttributes":["MAXDEPTH"]`,
		byAnn+`"value":2368|"After Change"|"maxQueueDepth":7`,
		byAnn+`"value":2369|"MAXDEPTH":7`,
		byAnn+`"value":2367|"authProfileName":"Q"|"AUTHLIST":"PUT"|"ENTITY":"g"`,
		`"KEYRPWD":""`, `"KEYRPWD":"********"|"CONFIGEV":"DISABLED"`)
	commands := n.expectEvents(commandEvents,
		`"command":"Create Queue"`, byAnn+`"value":2412|"mqscCommand":"ALTER QLOCAL(Q) MAXDEPTH(7)"|"queueName":"Q"`, "Delete Queue", "SET AUTHREC", "KEYRPWD")
	correlation := func(body string) string {
		var e struct{ CorrelationID string }
		must(t, json.Unmarshal([]byte(body), &e))
		return e.CorrelationID
	}
	if id := correlation(commands[1]); len(id) != 48 || id != correlation(changes[1]) || id != correlation(changes[2]) || id == correlation(changes[0]) {
		t.Errorf("the correlation id %s does not tie the command to its change alone", id)
	}
	if all := fmt.Sprint(changes, commands, n.RecentEvents()); strings.Contains(all, "hush") {
		t.Errorf("a secret is in %s", all)
	}
}

func TestAChangeAndItsEventsAreOneCommit(t *testing.T) {
	n := start(t, 1, queueQ)[0]
	n.run("ALTER QMGR CONFIGEV(ENABLED)", "CLEAR QLOCAL("+configEvents+")")
	for _, written := range []bool{false, true} {
		changed := false
		n.InterceptCommits(func(commit func() error) error {
			if o, _ := n.Object(mqsc.FamilyQueue, "Q"); o.Int("MAXDEPTH") != 7 {
				return commit()
			} else if written && !changed {
				changed = true
				return errors.Join(commit(), errDiskBroke)
			}
			return errDiskBroke
		})
		must(t, n.Sync())
		n.execute("ALTER QLOCAL(Q) MAXDEPTH(7)")
		if err := n.Close(); !errors.Is(err, errDiskBroke) {
			t.Fatalf("Close gave %v", err)
		}
		n.start()
		o, _ := n.Object(mqsc.FamilyQueue, "Q")
		if stored, events := o.Int("MAXDEPTH") == 7, n.status(configEvents).Depth; stored && events != 2 || !stored && events != 0 {
			t.Fatalf("the change is stored: %v; its events: %d", stored, events)
		}
	}
}

func TestApplyGivesEventsEvenIfItTurnsThemOff(t *testing.T) {
	n := start(t, 1)[0]
	n.run("ALTER QMGR CONFIGEV(ENABLED) CMDEV(ENABLED)", "CLEAR QLOCAL("+configEvents+")")
	done, err := admin.New(n.QueueManager, n.config.Log).Reconcile(t.Context(), n.connectAsOwner(),
		admin.Configuration{Files: []admin.File{{Name: "qm.mqsc", Content: []byte("DEFINE QLOCAL(NEW)\n")}}})
	if err != nil || !done.Applied {
		t.Fatal(done, err)
	}
	n.expectRaised("NEW", 2367)
	n.expectEvents(commandEvents, "CMDEV", "CLEAR", `"mqscCommand":"siding apply qm.mqsc"|"eventOrigin":"Console"`)
}

func TestRefreshReportsWhatIsSelectedAndLossesAreCounted(t *testing.T) {
	n := start(t, 1, "DEFINE QLOCAL(A1)", "DEFINE QLOCAL(A2)", "DEFINE QALIAS(A3)", "DEFINE QLOCAL(B)")[0]
	n.run("REFRESH QMGR TYPE(CONFIGEV)", "ALTER QLOCAL("+configEvents+") MAXDEPTH(2)", "ALTER QMGR CONFIGEV(ENABLED)", "CLEAR QLOCAL("+configEvents+")",
		"REFRESH QMGR TYPE(CONFIGEV) NAME(A*) INCLINT(5)", "REFRESH QMGR TYPE(CONFIGEV) OBJECT(QLOCAL) NAME(A*)", "ALTER QLOCAL(B) DESCR(X)", "DELETE QLOCAL(B)")
	n.expectReply("DISPLAY QLOCAL(B)", "not found")
	n.expectDiscards(discards{"cleared": 2, "event_refused": 3})
	n.expectReply("DISPLAY HEALTH SCOPE(QMGR)", "losing the events for "+configEvents)
	n.expectEvents(configEvents, `"value":2370|"queueName":"A1"`, `"queueName":"A2"`)

	n.run("REFRESH QMGR TYPE(CONFIGEV) OBJECT(QMGR)")
	n.expectEvents(configEvents, `"eventsLostBefore":3|"queueMgrName":"N0"`)
	if _, reply := n.execute("DISPLAY HEALTH SCOPE(QMGR)"); strings.Contains(reply, "losing") {
		t.Error(reply)
	}
}

func TestDepthEventsTurnEachOtherOn(t *testing.T) {
	n := start(t, 1, "DEFINE QLOCAL(Q) MAXDEPTH(10) QDPHIEV(ENABLED)", "DEFINE QLOCAL(EARLY) MAXDEPTH(1) QDPHIEV(ENABLED)")[0]
	n.put("EARLY", 1, red)
	n.expectReply("DISPLAY QLOCAL(EARLY)", "QDPHIEV(ENABLED)")
	n.run("ALTER QMGR PERFMEV(ENABLED)")
	n.put("Q", 7, red)
	n.expectRaised("Q")
	n.put("Q", 3, red)
	n.refuses("Q", red, reason.QueueFull)
	n.refuses("Q", red, reason.QueueFull)
	n.expectEvents(perfmEvents, `"value":2224|"baseObjectName":"Q"|"highQueueDepth":8|"msgEnqCount":8`, `"value":2053|"highQueueDepth":10|"msgEnqCount":2`)

	n.stop()
	n.start()
	n.expectReply("DISPLAY QLOCAL(Q)", "QDPHIEV(DISABLED)", "QDPLOEV(ENABLED)", "QDPMAXEV(DISABLED)")
	c := n.attach("Q", "")
	c.take(7)
	n.expectRaised("Q")
	c.take(3)
	n.expectEvents(perfmEvents, `"value":2225|"highQueueDepth":10|"msgDeqCount":8`)
	n.expectReply("DISPLAY QLOCAL(Q)", "QDPHIEV(ENABLED)", "QDPLOEV(DISABLED)", "QDPMAXEV(ENABLED)")

	n.put("Q", 1, red)
	n.expectReply("RESET QSTATS(Q*)", "QSTATS(Q)", "HIQDEPTH(2)", "MSGSIN(1)", "MSGSOUT(2)")
	n.expectReply("RESET QSTATS(Q)", "HIQDEPTH(1)", "MSGSIN(0)", "MSGSOUT(0)")
	n.expectReply("RESET QSTATS(NONE)", "AMQ8147E")
}

func TestPerformanceEventsDoNotSetEachOtherOff(t *testing.T) {
	c := start(t, 2, "ALTER QMGR PERFMEV(ENABLED)", "DEFINE QLOCAL(EVENTS) MAXDEPTH(2) QDEPTHHI(50) QDPHIEV(ENABLED)")
	for i, n := range c {
		n.run(fmt.Sprintf("DEFINE QREMOTE(%s) RNAME(EVENTS) RQMNAME(N%d) REPLACE", perfmEvents, 1-i))
	}
	c[0].put("EVENTS@N0", 1, red)
	c[0].attach("EVENTS", "").take(1)
	c[1].expectEvents("EVENTS", `"value":2224|"queueMgr":"N0"`, `"value":2225`)
	c[1].expectRaised("EVENTS")
}

func TestParkedMessagesGiveOneEventWithTheReason(t *testing.T) {
	c := start(t, 2, queueQ)
	n := c[0]
	n.run("ALTER QMGR PARKEV(ENABLED) PARKINT(1) PERFMEV(ENABLED)", "ALTER QLOCAL("+transmitQueue+") MAXDEPTH(5) QDPHIEV(ENABLED)", "STOP CHANNEL(TO.N1)")
	n.put("Q@N1", 4, red)
	n.expectEvents(perfmEvents, `"value":2224|"baseObjectName":"`+transmitQueue,
		`"value":9001|"queueName":"Q"|"remoteQueueMgrName":"N1"|"messageCount":4|"reasonQualifier":"BOUND"|TO.N1 is stopped|"channelName":"TO.N1"`)
	// By the time of a second destination's event, the first has been looked at again.
	n.put("OTHER@N1", 1, red)
	n.refuses("Q@N1", red, reason.QueueFull)
	n.expectEvents(perfmEvents, `"value":2053`, `"value":9001|"queueName":"OTHER"`)
	n.run("START CHANNEL(TO.N1)")
	n.expectEvents(perfmEvents, `"value":2225`)
}

func TestChannelEvents(t *testing.T) {
	c := start(t, 2)
	n := c[0]
	eventually(t, func() error {
		_, reply := n.execute("DISPLAY CHSTATUS(*)")
		return differs("running channels", strings.Count(reply, "STATUS(RUNNING)"), 2)
	})
	n.run("ALTER QMGR CHLEV(ENABLED)", "STOP CHANNEL(TO.N1)", "START CHANNEL(TO.N1)")
	n.expectEvents(channelEvents, `"value":2279|"channelName":"TO.N1"`, `"value":2282|"remoteQueueMgrName":"N1"|"connectionName":"127.0.0.1:`)

	n.run("ALTER QMGR CHLEV(EXCEPTION)")
	c[1].stop()
	n.expectEvents(channelEvents, `"value":2283|"Channel Stopped Retry"|"channelName":"TO.N1"`)
	n.run("SET CHLAUTH(TO.N0) TYPE(ADDRESSMAP) ADDRESS('*') USERSRC(NOACCESS)")
	c[1].start()
	eventually(t, func() error { return differs("blocked", slices.Contains(n.raised("TO.N0"), 2577), true) })
	n.expectRaised("TO.N1", 2279, 2282, 2283)
}

func TestAChannelThatCarriesItsOwnEventsGoesIdle(t *testing.T) {
	c := start(t, 2, "DEFINE QLOCAL(EVENTS)")
	c[1].run("DEFINE CHANNEL(LINK) CHLTYPE(RCVR)", "ALTER QMGR CHLEV(ENABLED)")
	c[0].run("DEFINE QLOCAL(OUT) USAGE(XMITQ) CLUSTER(' ') TRIGGER", "DEFINE QREMOTE("+channelEvents+") RNAME(EVENTS) RQMNAME(N1) XMITQ(OUT) REPLACE",
		fmt.Sprintf("DEFINE CHANNEL(LINK) CHLTYPE(SDR) XMITQ(OUT) CONNAME('127.0.0.1(%d)') DISCINT(1)", c[1].config.Port),
		"ALTER QMGR CHLEV(ENABLED)", "START CHANNEL(LINK)")
	c[1].expectRaised("LINK", 2282, 2283)
	c[1].expectReply("DISPLAY EVENT(*) TYPE(CHANNEL)", "Channel LINK has stopped")
	must(t, differs("the sender's events", c[0].raised("LINK"), []int{2282}))
}

func TestAuthorityEventsAndWhoMaySeeThem(t *testing.T) {
	n := start(t, 1, queueQ, "DEFINE AUTHINFO(QUICK) AUTHTYPE(IDPWOS) FAILDLAY(0)", "ALTER QMGR CONNAUTH(QUICK) AUTHOREV(ENABLED) CHLEV(EXCEPTION) CMDEV(ENABLED)",
		"SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('app') AUTHADD(CONNECT)")[0]
	must(t, n.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "app", Password: "right"}))
	_, wrong := n.logIn("app", "wrong")
	app, err := n.logIn("app", "right")
	must(t, err)
	_, put := app.OpenProducer("Q")
	_, get := app.OpenConsumer("Q", qmgr.ConsumerOptions{})
	_, subscribe := app.Subscribe(qmgr.Subscription{Address: "NEWS"})
	for _, err := range []error{wrong, put, get, subscribe} {
		must(t, differs("reason", reason.Of(err), reason.NotAuthorized))
	}
	for _, command := range []string{"RESET QSTATS(Q)", "DISPLAY EVENT(*)", "DISPLAY EVENT(*)"} {
		code, _ := n.executeAs(app, command)
		must(t, differs(command, code, int(reason.NotAuthorized)))
	}
	const byApp = `"value":2035|"userIdentifier":"app"|"connectionName":"127.0.0.1:4000"|"applName":"till"|`
	n.expectEvents(managerEvents, byApp+"Conn Not Authorized", byApp+`Open Not Authorized|"queueName":"Q"|AUTHADD(PUT)`, byApp+"AUTHADD(GET)",
		byApp+`Sub Not Authorized|"topicString":"NEWS"`, byApp+`Cmd Not Authorized|"mqscCommand":"RESET QSTATS(Q)"`, "DISPLAY EVENT")

	n.run("SET AUTHREC PROFILE(" + managerEvents + ") OBJTYPE(QUEUE) PRINCIPAL('app') AUTHADD(BROWSE)")
	if _, reply := n.executeAs(app, "DISPLAY EVENT(*)"); strings.Count(reply, "REASON(2035)") != 6 || strings.Contains(reply, "TYPE(COMMAND)") {
		t.Errorf("a user who may browse one event queue sees:\n%s", reply)
	}

	n.run("SET CHLAUTH(*) TYPE(BLOCKADDR) ADDRLIST('127.0.0.1')")
	_, err = n.logIn("app", "right")
	must(t, differs("reason", reason.Of(err), reason.NotAuthorized))
	n.expectEvents(channelEvents, `"value":2577|"clientUserId":"app"|BLOCKADDR`)
}

func TestStoredSwitchesOfTheFirstReleaseWaitForAnAlter(t *testing.T) {
	n := start(t, 1)[0]
	settings, _ := n.Object(mqsc.FamilyQMgr, "")
	must(t, n.Define(settings.With(map[mqsc.Attr]string{"CONFIGEV": "ENABLED", "CMDEV": "ENABLED"}).MarkDormant()))
	n.run("DEFINE QLOCAL(BEFORE)", "ALTER QMGR", "DEFINE QLOCAL(AFTER)")
	n.expectRaised("BEFORE")
	n.expectRaised("AFTER", 2367, 2412)
}
