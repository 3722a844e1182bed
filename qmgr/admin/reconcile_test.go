package admin

import (
	"fmt"
	"strings"
	"testing"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func (f fixture) apply(config Configuration, script string) Reconciliation {
	f.Helper()
	config.Files = []File{{"f", []byte(script)}}
	done, err := f.reconcile(f.Context(), owner{}, config)
	if err != nil {
		f.Fatal(err)
	}
	return done
}

func (f fixture) dumped() string {
	commands, _ := f.Dump(mqsc.DumpOptions{All: true, OneLine: true})
	return strings.Join(commands, "")
}

func (f fixture) runAll(script string) {
	f.Helper()
	for command := range strings.Lines(script) {
		f.expect(strings.TrimSpace(command), 0)
	}
}

// demandNoDrift checks a script against the definitions.
func (f fixture) demandNoDrift(script string) {
	f.Helper()
	if done := f.apply(Configuration{Check: true}, script); len(done.Errors)+len(done.Changes)+len(done.Strays) > 0 {
		f.Errorf("differences: %+v", done)
	}
}

const estate = `ALTER QL(SYSTEM.DEFAULT.LOCAL.QUEUE) MAXDEPTH(7)
DEF NL(BOTH) NAMES(EAST,WEST)
DEF QL(A) CLUSNL(BOTH) DESCR('a')
DEF QL(B) LIKE(A) NOSHARE
DEF QA(C) TARGET(A)
DEF CHL('TO.+QMNAME+') CHLTYPE(CLUSRCVR) CLUSNL(BOTH) CONNAME('127.0.0.1(1)')
DEF CHL(D) CHLTYPE(RCVR)
DEF ADDRSET('a.#') CLWLMODE(ON_DEMAND)
DEF TOPIC(T) TOPICSTR('prices')
DEF SUB(S) TOPICOBJ(T) DEST(A)
DELETE QL(SYSTEM.CICS.INITIATION.QUEUE)
SET CHLAUTH('*') TYPE(BLOCKUSER) USERLIST('old')
SET AUTHREC PROFILE(A) OBJTYPE(QUEUE) GROUP('apps') AUTHADD(PUT)
`

func TestApplyLeavesWhatTheFilesMakeOfANewQueueManager(t *testing.T) {
	fresh := start(t)
	fresh.runAll(estate)
	want := fresh.dumped()
	f := start(t)
	if done := f.apply(Configuration{Prune: true}, estate); !done.Applied || f.dumped() != want {
		t.Fatalf("the first apply gave %+v", done)
	}
	for _, drift := range []string{
		"DEF QL(STRAY)", "DEF QL(SUB.OF.MINE)", "DEF LISTENER(L)", "DEF CHL(D) CHLTYPE(CLNTCONN) CONNAME(X)", "DEF QL(SYSTEM.CICS.INITIATION.QUEUE)",
		"ALTER QL(A) PUT(DISABLED)", "ALTER QL(A) MAXDEPTH(5000)", "ALTER QMGR CHLAUTH(DISABLED)", "ALTER QL(SYSTEM.DEAD.LETTER.QUEUE) MAXDEPTH(1)",
		"ALTER NL(BOTH) NAMES(EAST)", "DELETE QL(B)", "DELETE QL(SYSTEM.DEAD.LETTER.QUEUE)", "DELETE SUB(S)\nDELETE TOPIC(T)", "DEF SUB(S2) TOPICSTR('x') DEST(B)",
		"DELETE QA(C)\nDEF QL(C)", "DELETE QL(B)\nDEF QA(B)", "DELETE CHL(D)\nDEF CHL(D) CHLTYPE(AMQP)",
		"SET CHLAUTH('*') TYPE(ADDRESSMAP) ADDRESS('*') MCAUSER('ops')", "SET CHLAUTH('*') TYPE(BLOCKUSER) USERLIST('new')",
		"SET CHLAUTH('SYSTEM.*') TYPE(ADDRESSMAP) ACTION(REMOVEALL)",
		"SET AUTHREC PROFILE(A) OBJTYPE(QUEUE) GROUP('apps') AUTHADD(GET)", "SET AUTHREC OBJTYPE(QMGR) GROUP('apps') AUTHADD(ALL)",
	} {
		f.runAll(drift)
		drifted := f.dumped()
		if done := f.apply(Configuration{Check: true, Prune: true}, estate); len(done.Changes) == 0 || done.Applied || f.dumped() != drifted {
			t.Errorf("after %s, a check gave %+v", drift, done)
		}
		if done := f.apply(Configuration{Prune: true}, estate); !done.Applied || f.dumped() != want {
			t.Fatalf("after %s, an apply gave %+v", drift, done)
		}
	}
	f.demandNoDrift(estate)
	f.demandNoDrift(want)
	f.put("C", 2)
	f.expect("DIS QL(A) CURDEPTH", 0, "CURDEPTH(2)")
	f.expect("DIS QC(A) CLUSTER", 0, "CLUSTER(EAST)", "CLUSTER(WEST)")
}

func TestApplyChangesNothingIfAnyPartIsRefused(t *testing.T) {
	const base = "DEF QL(FULL)\nDEF QL(OPEN)\nDEF QA(ALIAS) TARGET(FULL)\nDEF LISTENER(L)\nDEF QL(SPARE)\n"
	f := start(t)
	f.runAll(base + "START LISTENER(L)")
	f.put("FULL", 1)
	connection, err := f.manager.Connect(t.Context(), qmgr.Login{Door: qmgr.DoorOwner}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	for _, name := range []string{"OPEN", "ALIAS"} {
		consumer, err := connection.OpenConsumer(name, qmgr.ConsumerOptions{})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = consumer.Close() }()
	}
	f.runAll("DEF QL(DEEP)")
	f.put("DEEP", 1)
	before := f.dumped()
	for _, c := range []struct {
		prune      bool
		edit, want string
	}{
		{true, "DELETE QL(DEEP) PURGE", "QLOCAL(DEEP): it holds messages"},
		{true, "DELETE QL(DEEP)\nDEF QA(DEEP)", "QLOCAL(DEEP): it holds messages"},
		{true, "DELETE QL(OPEN)", "has it open"},
		{true, "DELETE LISTENER(L)", "STOP LISTENER"},
		{true, "DELETE QL(SYSTEM.CLUSTER.TRANSMIT.QUEUE)", "needs the cluster transmission queue"},
		{false, "DELETE QL(SPARE)\nDEF QA(SPARE)", "add --prune"},
		{false, "ALTER QL(DEEP) USAGE(XMITQ)", "closed and empty"},
		{false, "ALTER QA(ALIAS) TARGET(OPEN)", "add --force"},
		{false, "ALTER QL(SPARE) FILTER('a ===')", "f:8: ALTER QLOCAL(SPARE)"},
		{false, "DEF QL(SPARE)", "AMQ8150E"},
		{false, "START CHANNEL(ABSENT)", "AMQ8227E"},
		{false, "END\n* more\nDEF QL(X)", "f:8: there are commands after this END"},
		{false, "DEF QL(X); DEF QL(Y)", "more after the ;"},
		{false, "ALTER QMGR KEYRPWD('hush)", "holds a secret"},
		{false, strings.Repeat("*", MaxConfigurationBytes), "limit of 16 MiB"},
	} {
		done := f.apply(Configuration{Prune: c.prune}, base+"DEF QL(DEEP)\nDEF QL(NEW)\n"+c.edit)
		if said := fmt.Sprint(done.Errors, done.Refusals); done.Applied || !strings.Contains(said, c.want) || f.dumped() != before {
			t.Errorf("%.60s: applied is %v, with %s; want %q", c.edit, done.Applied, said, c.want)
		}
	}
	if done := f.apply(Configuration{Prune: true}, "* nothing\n"); done.Applied || len(done.Errors) != 1 {
		t.Errorf("an empty file gave %+v", done)
	}
	f.apply(Configuration{Force: true}, base+"ALTER QA(ALIAS) TARGET(OPEN)")
	f.expect("DIS QA(ALIAS)", 0, "TARGET(OPEN)")
	f.expect("DIS QL(DEEP)", 0, "CURDEPTH(1)")

	// The commit checks again, since a message may come after the comparison.
	deep, _ := f.manager.Object(mqsc.FamilyQueue, "DEEP")
	if err := f.manager.By(qmgr.Author{}).Redefine([]mqsc.Object{deep}, []mqsc.Object{{Kind: mqsc.KindQLocal, Name: "NEW"}}); reason.Of(err) != reason.NotEmpty {
		t.Errorf("the commit gave %v", err)
	}
	f.expect("DIS QL(NEW)", 2085)
}

func TestApplyIsOneCommit(t *testing.T) {
	f := start(t)
	var script strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&script, "DEF QL(Q%d) CLUSTER(C)\n", i)
	}
	commits := func() uint64 {
		status, err := f.manager.StoreStatus()
		if err != nil {
			t.Fatal(err)
		}
		count, _ := status.Commits.Cumulative()
		return count
	}
	before := commits()
	if done := f.apply(Configuration{}, script.String()+"SET AUTHREC OBJTYPE(QMGR) GROUP('apps') AUTHADD(CONNECT)"); len(done.Changes) != 2001 || commits() != before+1 {
		t.Errorf("%d changes took %d commits", len(done.Changes), commits()-before)
	}
}

func TestApplyLeavesTheQueuesThatSidingMade(t *testing.T) {
	const script = "DEF QMODEL(M) DEFTYPE(PERMDYN)\nDEF ADDRSET('#') AUTOCRT(YES)\n"
	f := start(t)
	f.runAll(script)
	connection, err := f.manager.Connect(t.Context(), qmgr.Login{Door: qmgr.DoorOwner}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	for _, model := range []string{"M", ""} {
		if _, err := connection.CreateDynamic(model); err != nil {
			t.Fatal(err)
		}
	}
	subscriber, err := connection.Subscribe(qmgr.Subscription{Address: "news", Client: "c", Name: "n", Durable: true})
	if err != nil {
		t.Fatal(err)
	}
	_ = subscriber.Close()
	producer, err := connection.OpenProducer("AUTO")
	if err != nil {
		t.Fatal(err)
	}
	producer.Close()
	f.runAll("ALTER QL('SUB.D.c.n') MAXDEPTH(9)\nALTER QL(AUTO) MAXDEPTH(9)")
	before := f.dumped()
	if done := f.apply(Configuration{Prune: true}, script); !done.Applied || len(done.Changes) > 0 {
		t.Errorf("a prune gave %+v", done)
	}
	f.demandNoDrift(before)
}

func TestApplyStartsOnlyWhatIsNotStarted(t *testing.T) {
	const script = "STOP CHL(APP)\nDELETE CHL(APP)\nDEF CHL(APP) CHLTYPE(AMQP)\nSTART CHL(APP)\nDEF CHL(R) CHLTYPE(RCVR)\nSTART CHL(R)\n" +
		"DEF LISTENER(L)\nSTART LISTENER(L)\nDEF QL(Q)\nCLEAR QL(Q)\n"
	f := start(t)
	f.apply(Configuration{}, script)
	f.put("Q", 1)
	f.demandNoDrift(script)
	for _, object := range []string{"CHANNEL(APP)", "CHANNEL(R)", "LISTENER(L)"} {
		f.expect("STOP "+object, 0)
		if done := f.apply(Configuration{}, script); fmt.Sprint(done.Changes) != "[Would run START "+object+".\n]" || len(done.Notices) != 2 {
			t.Errorf("after a stop of %s: %+v", object, done)
		}
		f.demandNoDrift(script)
	}
	f.expect("DIS QL(Q)", 0, "CURDEPTH(1)")
}

func TestDepthEventsAreNoDrift(t *testing.T) {
	const script = "ALTER QMGR PERFMEV(ENABLED)\nDEF QL(Q) MAXDEPTH(4) QDEPTHHI(50) QDPHIEV(ENABLED)\n"
	f := start(t)
	f.apply(Configuration{}, script)
	before := f.dumped()
	f.put("Q", 2)
	f.expect("DIS QL(Q)", 0, "QDPHIEV(DISABLED)", "QDPLOEV(ENABLED)", "QDPSET(QDPHIEV,QDPMAXEV)")
	f.demandNoDrift(script)
	if f.dumped() != before {
		t.Error("an event changed the dump")
	}
	changes := func(script string) string { return fmt.Sprint(f.apply(Configuration{}, script).Changes) }
	f.expect("ALTER QL(Q) DESCR('by hand')", 0)
	if got := changes(script); got != "[Would alter QLOCAL(Q).\n   DESCR(by hand) -> DESCR( )\n]" {
		t.Errorf("after another change: %s", got)
	}
	f.expect("DIS QL(Q)", 0, "QDPHIEV(DISABLED)", "QDPLOEV(ENABLED)")
	f.expect("ALTER QL(Q) QDPHIEV(DISABLED)", 0)
	if got := changes(script); !strings.Contains(got, "QDPHIEV(DISABLED) -> QDPHIEV(ENABLED)") {
		t.Errorf("after an operator's change: %s", got)
	}
	f.put("Q", 1)
	if got := changes(script + "ALTER QL(Q) QDPHIEV(DISABLED)"); !strings.Contains(got, "QDPLOEV(ENABLED) -> QDPLOEV(DISABLED)") {
		t.Errorf("after a change to the file: %s", got)
	}
}

func TestApplyJudgesCopiesByWhatResults(t *testing.T) {
	f := start(t)
	for _, c := range []struct{ script, refusal string }{
		{"DEF QL(A) STREAMQ(B)\nDEF QL(B) STREAMQ(A)", "copied for ever"},
		{"DEF QL(A) STREAMQ(B)\nDEF QL(B)", ""},
		{"DEF QL(A)\nDEF QL(B) STREAMQ(A)", ""},
		{"DEF TOPIC(T) TOPICSTR('a')\nDEF TOPIC(U) TOPICSTR('a')", "TOPIC(T) has that TOPICSTR"},
		{"DEF TOPIC(T) TOPICSTR('a')\nDEF TOPIC(U) TOPICSTR('b')", ""},
		{"DEF TOPIC(T) TOPICSTR('b')\nDEF TOPIC(U) TOPICSTR('a')", ""},
		{"DEF TOPIC(V) TOPICSTR('a')\nDEF SUB(S) TOPICOBJ(V) DESTCLAS(MANAGED)", ""},
	} {
		done := f.apply(Configuration{Prune: true}, c.script)
		if said := fmt.Sprint(done.Errors, done.Refusals); done.Applied != (c.refusal == "") || !strings.Contains(said, c.refusal) {
			t.Fatalf("%s: applied is %v, with %s", c.script, done.Applied, said)
		}
		if done.Applied {
			f.demandNoDrift(c.script)
		}
		if strings.HasPrefix(c.script, "DEF TOPIC(T) TOPICSTR('b')") {
			f.expect("DEF TOPIC(X) TOPICSTR('a')", 2042, "TOPIC(U) has")
			f.expect("DEF TOPIC(X) TOPICSTR('b')", 2042, "TOPIC(T) has")
		}
	}
	f.put("a", 1)
	const without = "DEF TOPIC(V) TOPICSTR('a')"
	if done := f.apply(Configuration{Prune: true}, without); done.Applied || !strings.Contains(fmt.Sprint(done.Refusals), "holds messages") {
		t.Errorf("pruning a SUB with a message gave %+v", done)
	}
	managed := "QL('" + catalog.ManagedQueue("S") + "')"
	f.expect("CLEAR "+managed, 0)
	f.apply(Configuration{Prune: true}, without)
	f.expect("DIS "+managed, 2085)
}
