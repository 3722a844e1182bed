package admin

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/mqsc/shell"
	"github.com/siding-mq/siding/qmgr"
)

// fixture is a real queue manager with no network.
type fixture struct {
	*testing.T
	*Admin
	manager *qmgr.QueueManager
	logged  *strings.Builder
}

func startIsolated(t testing.TB) *qmgr.QueueManager {
	dir := t.TempDir()
	manager, err := qmgr.Open(qmgr.Config{Name: "QM1", Dir: dir, KeyFile: filepath.Join(dir, "cluster.key"), Isolated: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := manager.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := manager.Start(); err != nil {
		t.Fatal(err)
	}
	return manager
}

func start(t *testing.T) fixture {
	manager, logged := startIsolated(t), &strings.Builder{}
	return fixture{t, New(manager, slog.New(slog.NewTextHandler(logged, nil))), manager, logged}
}

func (f fixture) reply(executor shell.Executor, command string) (string, mqsc.Outcome) {
	f.Helper()
	var report strings.Builder
	outcome, err := executor.Execute(f.Context(), command, func(message mqsc.Message) error {
		report.WriteString(message.String())
		return nil
	})
	if err != nil {
		f.Errorf("%.80s: %v", command, err)
	}
	return report.String(), outcome
}

// expect runs a command, and demands a reason code and each text in the reply.
func (f fixture) expect(command string, reason int, texts ...string) {
	f.Helper()
	report, outcome := f.reply(f.Admin, command)
	if outcome.Reason != reason {
		f.Errorf("%s: reason %d, want %d\n%s", command, outcome.Reason, reason, report)
	}
	for _, text := range texts {
		if !strings.Contains(report, text) {
			f.Errorf("%s: no %q in\n%s", command, text, report)
		}
	}
}

func (f fixture) put(queue string, count int) {
	f.Helper()
	producer, err := f.manager.OpenProducer(queue)
	if err != nil {
		f.Fatal(err)
	}
	defer producer.Close()
	for range count {
		done := make(chan error, 1)
		if err := producer.Put(f.Context(), qmgr.Message{Data: []byte("m")}, func(err error) { done <- err }); err != nil {
			f.Fatal(err)
		}
		if err := <-done; err != nil {
			f.Fatal(err)
		}
	}
}

func TestDefineTakesDefaultsFromTheTemplateOrLike(t *testing.T) {
	f := start(t)
	f.expect("ALTER QL(SYSTEM.DEFAULT.LOCAL.QUEUE) MAXDEPTH(7)", 0, "AMQ8008I")
	f.expect("DEF QL(A) DESCR('one')", 0, "AMQ8006I")
	f.expect("DEF QL(A)", 4001, "AMQ8150E", "REPLACE")
	f.expect("DEF QL(B) LIKE(A) CLWLRANK(2)", 0)
	f.expect("DIS QL(B)", 0, "MAXDEPTH(7)", "DESCR(one)", "CLWLRANK(2)")
	f.expect("DEF QL(C) LIKE(NONE)", 2085, "AMQ8147E: Siding object NONE not found.")
	f.expect("DELETE QL(SYSTEM.DEFAULT.LOCAL.QUEUE)", 0)
	f.expect("DEF QL(C)", 0)
	f.expect("DIS QL(C)", 0, "MAXDEPTH(5000)")
}

func TestReplaceResetsAttributesAndKeepsMessages(t *testing.T) {
	f := start(t)
	f.expect("DEF QL(A) DESCR('one') MAXDEPTH(9)", 0)
	f.put("A", 3)
	f.expect("ALTER QL(A) DESCR('two')", 0)
	f.expect("DIS QL(A)", 0, "DESCR(two)", "MAXDEPTH(9)")
	f.expect("ALTER QL(A) DESCR('three') CLWLRANK(10)", 3008, "AMQ8405I")
	f.expect("ALTER QL(A) DESCR('three') CLUSTER(C) CLUSNL(N)", 4005, "AMQ8425E")
	f.expect("DIS QL(A)", 0, "DESCR(two)")
	f.expect("DEF QL(A) REPLACE", 0, "AMQ8006I")
	f.expect("DIS QL(A)", 0, "DESCR( )", "MAXDEPTH(5000)", "CURDEPTH(3)")
}

func TestDeleteAndClearRespectMessagesAndHandles(t *testing.T) {
	f := start(t)
	f.expect("DEF QL(A)", 0)
	f.put("A", 2)
	f.expect("DELETE QL(A) IGNSTATE(YES)", 2055, "AMQ8143E", "PURGE")

	consumer, err := f.manager.OpenConsumer("A", qmgr.ConsumerOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := consumer.Take(1); err != nil {
		t.Fatal(err)
	}
	f.expect("DIS QS(A)", 0, "IPPROCS(1)", "OPPROCS(0)", "UNCOM(1)", "LPUTDATE(2")
	f.expect("CLEAR QL(A)", 2042, "AMQ8148E")
	f.expect("DELETE QL(A) PURGE", 2042)
	f.expect("ALTER QL(A) NOSHARE", 2042, "FORCE")
	f.expect("ALTER QL(A) NOSHARE FORCE", 0)
	if err := consumer.Close(); err != nil {
		t.Fatal(err)
	}

	f.expect("CLEAR QL(A)", 0, "AMQ8022I")
	f.expect("DIS QS(A)", 0, "CURDEPTH(0)")
	f.put("A", 1)
	f.expect("DELETE QL(A) PURGE", 0, "AMQ8007I")
	f.expect("DELETE QL(A)", 2085, "AMQ8147E: Siding object A not found.")
	f.expect("DELETE QL(A) IGNSTATE(YES)", 0)
}

func TestChannelTypeCannotChange(t *testing.T) {
	f := start(t)
	f.expect("DEF CHL(R) CHLTYPE(CLUSRCVR)", 0, "AMQ8014I")
	f.expect("DEF CHL(R) CHLTYPE(CLUSSDR) CONNAME('127.0.0.1') REPLACE", 4002, "AMQ8151E")
	f.expect("ALTER CHL(R) CHLTYPE(CLUSSDR)", 4002)
	f.expect("DEF CHL(S) CHLTYPE(CLUSSDR) LIKE(R)", 4002)
	f.expect("DEF CHL(S) CHLTYPE(CLUSSDR)", 4005, "CONNAME")
	f.expect("ALTER CHL(R) NETPRTY(4)", 0, "AMQ8016I")
	f.expect("DIS CHL(R)", 0, "NETPRTY(4)", "CLWLWGHT(50)")
	f.expect("DELETE CHL(R)", 0, "AMQ8015I")
	f.expect("DIS CHL(R)", 2085)
}

func TestClusterDisplaysShowLiveValues(t *testing.T) {
	f := start(t)
	f.expect("DIS CHS(*)", 3065, "AMQ8420I")
	f.expect("ALTER QMGR REPOS(C)", 0, "AMQ8005I")
	f.expect("DEF CHL(TO.QM1) CHLTYPE(CLUSRCVR) CLUSTER(C) CONNAME('127.0.0.1(1)') CLWLRANK(4) SHORTTMR(7) MRTMR(250)", 0)
	f.expect("DEF QL(A) CLUSTER(C) CLWLPRTY(3) PUT(DISABLED)", 0)
	f.expect("SUSPEND QMGR CLUSTER(C)", 0, "AMQ8557I")
	f.expect("DIS CLUSQMGR(QM1)", 0, "CHANNEL(TO.QM1)", "CLWLRANK(4)", "SHORTTMR(7)", "MRTMR(250)", "QMTYPE(REPOS)", "SUSPEND(YES)")
	f.expect("RESUME QMGR CLUSTER(C)", 0, "AMQ8556I")
	f.expect("DIS CLUSQMGR(*) WHERE(SUSPEND EQ YES)", 2085)
	f.expect("DIS QC(A)", 0, "TYPE(QCLUSTER)", "CLUSQMGR(QM1)", "CLWLPRTY(3)", "PUT(DISABLED)", "DEFBIND(OPEN)")
	f.expect("DIS Q(A*) CLUSINFO", 0, "TYPE(QLOCAL)", "TYPE(QCLUSTER)")
	f.expect("DIS QMGR", 0, "QMNAME(QM1)", "REPOS(C)", "QMID(QM1", "CRDATE(2")
	f.expect("DIS QMSTATUS ALL", 0, "STATUS(RUNNING)", "CONNS(0)")
	f.expect("STOP CHL(TO.QM1) QMNAME(OTHER)", 4064, "no connection")
	f.expect("START CHL(NONE) IGNSTATE(YES)", 4032, "AMQ8227E: Channel NONE not found.")
}

// The list comes from the language's own help, so a new command without code to run it fails here.
func TestEveryCommandOfTheLanguageRuns(t *testing.T) {
	f := start(t)
	needs := map[string]string{
		"DEFINE CHANNEL": "CHLTYPE(CLUSRCVR)", "SUSPEND QMGR": "CLUSTER(X)", "RESUME QMGR": "CLUSTER(X)",
		"RESOLVE CHANNEL": "ACTION(COMMIT)", "RESET CLUSTER": "ACTION(FORCEREMOVE) QMNAME(Y)",
		"DEFINE AUTHINFO": "AUTHTYPE(IDPWOS)", "SET AUTHREC": "OBJTYPE(QMGR)", "DELETE AUTHREC": "OBJTYPE(QMGR)",
		"MOVE QLOCAL": "TOQLOCAL(Y)", "REFRESH QMGR": "TYPE(CONFIGEV)", "RESET QMGR": "TYPE(STATISTICS)",
		"DISPLAY ENTAUTH": "OBJTYPE(QMGR) GROUP(G)",
	}
	_, verbs := mqsc.Complete("", nil)
	ran := 0
	for _, verb := range verbs {
		if verb == "END" || verb == "HELP " {
			continue
		}
		_, nouns := mqsc.Complete(verb, nil)
		for _, noun := range nouns {
			command := verb + strings.Replace(noun, "(", "(X) ", 1) + needs[verb+strings.TrimRight(noun, "( ")]
			if report, _ := f.reply(f.Admin, command); !regexp.MustCompile(`^AMQ\d{4}[IWE]: `).MatchString(report) ||
				strings.Contains(report, "AMQ8405I") || strings.Contains(report, "cannot run") {
				t.Errorf("%s:\n%s", command, report)
			}
			ran++
		}
	}
	if ran < 30 {
		t.Errorf("found only %d commands", ran)
	}
}

func TestConcurrentAltersAreAllKept(t *testing.T) {
	f := start(t)
	f.expect("DEF QL(A)", 0)
	attrs := []string{"MAXDEPTH", "BOTHRESH", "CLWLRANK", "CLWLPRTY", "DEFPRTY", "MAXMSGL"}
	var writers sync.WaitGroup
	for _, attr := range attrs {
		writers.Go(func() { f.expect(fmt.Sprintf("ALTER QL(A) %s(7)", attr), 0) })
	}
	writers.Wait()
	for _, attr := range attrs {
		f.expect("DIS QL(A)", 0, attr+"(7)")
	}
}

func TestStartUpFileWithASyntaxErrorRunsNothing(t *testing.T) {
	f := start(t)
	err := f.Apply(t.Context(), "setup.mqsc", []byte("DEF QL(A)\nDEF QL(B) +\n CLWLRANK(10)\n"))
	if err == nil || !strings.HasPrefix(err.Error(), "setup.mqsc: line 3: at CLWLRANK(10)") {
		t.Errorf("got %v", err)
	}
	f.expect("DIS QL(A)", 2085)
}

func TestStartUpFileLogsFailuresAndGoesOn(t *testing.T) {
	f := start(t)
	script := "ALTER QL(NONE)\nDEF QL(A) LIKE(SYSTEM.DEAD.LETTER.QUEUE) TRIGGER\nEND\nnot read\n"
	if err := f.Apply(t.Context(), "setup.mqsc", []byte(script)); err != nil {
		t.Fatal(err)
	}
	f.expect("DIS QL(A)", 0, "MAXDEPTH(999999999)")
	if !regexp.MustCompile(`line=1 .*AMQ8147E.*\n.*command ran.*\n.*line=2 .*TRIGGER is kept`).MatchString(f.logged.String()) {
		t.Errorf("log:\n%s", f.logged)
	}
}
