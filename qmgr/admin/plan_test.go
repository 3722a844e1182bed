package admin

import (
	"strings"
	"testing"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

// A plan is right if each command then ends as it foretold, and leaves what it showed.
func TestPlanForetellsARunAndChangesNothing(t *testing.T) {
	f := start(t)
	for _, name := range []string{"FULL", "OPEN", "OLD", "SPARE"} {
		f.expect("DEF QL("+name+") MAXDEPTH(7)", 0)
	}
	f.put("FULL", 3)
	f.put("OLD", 1)
	f.put("SPARE", 2)
	consumer, err := f.manager.OpenConsumer("OPEN", qmgr.ConsumerOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = consumer.Close() }()

	steps := []struct{ command, want string }{
		{"DEF QL(A) LIKE(FULL) NOSHARE", "Would create QLOCAL(A).\n   MAXDEPTH(7)\n   NOSHARE\n"},
		{"DEF QL(A)", ""},
		{"ALT QL(A) MAXDEPTH(9) PUT(ENABLED)", "Would alter QLOCAL(A).\n   MAXDEPTH(7) -> MAXDEPTH(9)\n"},
		{"DEF QL(A) MAXDEPTH(9) REPLACE", "Would alter QLOCAL(A).\n   NOSHARE -> SHARE\n"},
		{"DEF QL(A) MAXDEPTH(9) REPLACE", ""},
		{"ALT QL(A) FILTER('a ===')", ""},
		{"ALT QMGR DESCR('x')", "Would alter QMGR.\n   DESCR( ) -> DESCR(x)\n"},
		{"DELETE QL(FULL)", ""},
		{"ALT QL(FULL) USAGE(XMITQ)", ""},
		{"CLEAR QL(FULL)", "Would clear QLOCAL(FULL) and discard 3 messages.\n"},
		{"ALT QL(FULL) USAGE(XMITQ)", "Would alter QLOCAL(FULL).\n   USAGE(NORMAL) -> USAGE(XMITQ)\n"},
		{"DELETE QL(FULL)", "Would delete QLOCAL(FULL).\n"},
		{"DELETE QL(FULL)", ""},
		{"DELETE QL(OLD) PURGE", "Would delete QLOCAL(OLD) and discard one message.\n"},
		{"DEF QL(OLD)", "Would create QLOCAL(OLD).\n"},
		{"DELETE QL(OPEN) PURGE", ""},
		{"CLEAR QL(OPEN)", ""},
		{"DELETE QL(SYSTEM.CLUSTER.TRANSMIT.QUEUE)", ""},
		{"DEF LISTENER(L)", "Would create LISTENER(L).\n"},
		{"START LISTENER(L)", "Would run START LISTENER(L).\n"},
		{"START LISTENER(L)", ""},
		{"DELETE LISTENER(L)", ""},
		{"STOP LISTENER(L)", "Would run STOP LISTENER(L).\n"},
		{"DELETE LISTENER(L)", "Would delete LISTENER(L).\n"},
		{"SET AUTHREC PROFILE(A) OBJTYPE(QUEUE) PRINCIPAL('app') AUTHADD(PUT)",
			"Would create AUTHREC(QUEUE 'A' PRINCIPAL('app')).\n   ENTITY(app)\n   ENTTYPE(PRINCIPAL)\n   OBJTYPE(QUEUE)\n   AUTHLIST(PUT)\n"},
		{"SET AUTHREC PROFILE(A) OBJTYPE(QUEUE) PRINCIPAL('app') AUTHADD(GET)",
			"Would alter AUTHREC(QUEUE 'A' PRINCIPAL('app')).\n   AUTHLIST(PUT) -> AUTHLIST(GET,PUT)\n"},
		{"START CHANNEL(C)", ""},
		{"DEF CHL(C) CHLTYPE(CLUSSDR) CONNAME('127.0.0.1') PASSWORD('hush')", "Would create CLUSSDR(C).\n   CONNAME(127.0.0.1)\n   PASSWORD(********)\n"},
	}
	const look = "DIS QL(*) CURDEPTH MAXDEPTH SHARE USAGE"
	dial, stop := f.serve()
	planner := NewClient(dial())
	planner.Plan()
	before, _ := f.reply(f.Admin, look)
	var foretold []mqsc.Outcome
	for _, step := range steps {
		report, outcome := f.reply(planner, step.command)
		var got strings.Builder
		for _, change := range outcome.Changes {
			got.WriteString(change.String())
		}
		if got.String() != step.want || (report == "") != (outcome.Reason == 0) {
			t.Errorf("%s: got\n%s%swant\n%s", step.command, report, &got, step.want)
		}
		foretold = append(foretold, outcome)
	}
	shown, _ := f.reply(planner, look)
	stop()
	if after, _ := f.reply(f.Admin, look); after != before || strings.Contains(f.logged.String(), "LISTENER") {
		t.Errorf("the plan changed or logged something:\n%s%s", after, f.logged)
	}
	for i, step := range steps {
		f.expect(step.command, foretold[i].Reason)
	}
	if after, _ := f.reply(f.Admin, look); after != shown {
		t.Errorf("the plan showed\n%sand the run left\n%s", shown, after)
	}
}
