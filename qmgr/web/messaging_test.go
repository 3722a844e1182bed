package web

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
)

func TestPutBrowseGet(t *testing.T) {
	f := start(t)
	f.mqsc("ALTER QLOCAL(Q) DEFPSIST(YES) DEFPRTY(3)")
	id := f.expect(201, "POST", queueURL, "héllo").Header.Get(messageIDHeader)
	equal(t, string(must(hex.DecodeString(strings.TrimPrefix(id, "ID:")))[:16]), "AMQ QM1         ")
	equal(t, f.expect(200, "GET", strings.Replace(queueURL, "v3", "v2", 1), "").Header.Get(messageIDHeader), id[3:])
	for _, method := range []string{"GET", "DELETE"} {
		a := f.expect(200, method, queueURL, "")
		equal(t, a.body, "héllo")
		for name, want := range map[string]string{
			messageIDHeader: id, persistenceHeader: nonPersistent, priorityHeader: "3", expiryHeader: unlimited,
			correlationIDHeader: "", replyToHeader: "", "Content-Type": plainType, "X-Content-Type-Options": "nosniff",
		} {
			equal(t, a.Header.Get(name), want)
		}
	}
	f.expect(204, "GET", queueURL, "")
	f.expect(204, "DELETE", queueURL+"?wait=20", "")
	f.awaitQueue(0, 0)
}

func TestPublishing(t *testing.T) {
	f := start(t)
	const topics = basePath + "3/messaging/qmgr/QM1/topic/"
	f.expect(201, "POST", topics+"price/fruit/message?retain=true", "kept")
	f.expect(201, "POST", topics+"price/fruit/message", "for nobody")
	f.mqsc("DEFINE SUB(S) TOPICSTR('#') DEST(Q) SELECTOR('JMSPriority = 4')")
	f.expect(201, "POST", topics+"%2Fa%2F%2Fb/message", "escaped")
	f.expect(201, "POST", topics+"a/message", "urgent", priorityHeader+": 9")
	for _, want := range []string{"kept", "escaped"} {
		equal(t, f.expect(200, "DELETE", queueURL, "").body, want)
	}
	f.awaitQueue(0, 0)
	f.expect(400, "POST", topics+"Q@QM1/message", "not a topic")
	f.expect(400, "POST", topics+"a/message?retain=maybe", "")
	f.expect(404, "POST", topics+"a/b", "")
}

func TestAQueuesNameMayHoldBlanksAndColons(t *testing.T) {
	f := start(t)
	f.mqsc("DEFINE QLOCAL('eu: late, small')")
	url := strings.Replace(queueURL, "/Q/", "/eu:%20late,%20small/", 1)
	f.expect(201, "POST", url, "x")
	f.expect(204, "GET", queueURL, "")
	equal(t, f.expect(200, "DELETE", url, "").body, "x")
}

func TestFiltersAndList(t *testing.T) {
	f := start(t)
	var ids []string
	for i, correlation := range []string{"a", "it's", "a"} {
		ids = append(ids, f.expect(201, "POST", queueURL, strconv.Itoa(i), correlationIDHeader+": "+correlation).Header.Get(messageIDHeader))
	}
	entry := func(i int) string {
		return fmt.Sprintf(`{"messageId":%q,"correlationId":"a","format":"MQSTR"}`, ids[i])
	}
	equal(t, f.expect(200, "GET", queueURL+"list?correlationId=a", "").body, `{"messages":[`+entry(0)+","+entry(2)+"]}\n")
	equal(t, f.expect(200, "GET", queueURL+"list?limit=1", "").body, `{"messages":[`+entry(0)+"]}\n")
	f.expect(204, "DELETE", queueURL+"?correlationId=x'+OR+'a'='a", "")
	f.expect(204, "DELETE", queueURL+"?correlationId=a&messageId="+ids[1], "")
	equal(t, f.expect(200, "DELETE", queueURL+"?messageId="+ids[2], "").body, "2")
	equal(t, f.expect(200, "DELETE", queueURL+"?correlationId=it's", "").body, "1")
	for _, query := range []string{"correlationid=a", "correlationId=", "correlationId=a&correlationId=b", "wait=-1", "wait=300001", "messageId=ID:AMQP_X", "a;b"} {
		f.expect(400, "DELETE", queueURL+"?"+query, "")
	}
	f.awaitQueue(1, 0)
}

func TestBadPutsChangeNothing(t *testing.T) {
	f := start(t)
	for header, status := range map[string]int{
		"Content-Type:": 415, "Content-Type: image/png": 415, "Content-Type: text/plain; charset=latin1": 415, "Content-Encoding: gzip": 415,
		expiryHeader + ": 0": 400, expiryHeader + ": soon": 400, priorityHeader + ": 10": 400, persistenceHeader + ": yes": 400,
		"ibm-mq-md-persistance: persistent": 400, replyToHeader + ": é": 400,
		propertiesHeader + ": a": 400, propertiesHeader + ": a;1;int": 400, propertiesHeader + ": a;128;byte": 400,
		propertiesHeader + ": a;1,a;2": 400, propertiesHeader + `: a;"1`: 400, propertiesHeader + `: a;"\xff"`: 400,
		propertiesHeader + ": a;" + strings.Repeat("x", maxMessageHeaderBytes): 431,
	} {
		f.expect(status, "POST", queueURL, "x", header)
	}
	f.expect(400, "POST", queueURL, "\xff")
	f.expect(400, "POST", strings.Replace(queueURL, "v3", "v1", 1), "x", correlationIDHeader+": text")
	f.awaitQueue(0, 0)
}

func TestRefusalsHaveStatusAndReason(t *testing.T) {
	f := start(t)
	for _, c := range []struct {
		change, method string
		size           int
		status, reason int
	}{
		{"ALTER QLOCAL(Q) MAXDEPTH(0)", "POST", 1, 503, 2053},
		{"ALTER QLOCAL(Q) MAXDEPTH(1) MAXMSGL(200)", "POST", 201, 413, 2030},
		{"ALTER QMGR MAXMSGL(32768)", "POST", 32769, 413, 2031},
		{"ALTER QLOCAL(Q) PUT(DISABLED)", "POST", 1, 405, 2051},
		{"ALTER QLOCAL(Q) GET(DISABLED)", "DELETE", 0, 405, 2016},
		{"DELETE QLOCAL(Q)", "POST", 1, 404, 2085},
		{"DEFINE QMODEL(Q)", "POST", 1, 400, 2045},
		{"ALTER QMODEL(Q) DEFTYPE(PERMDYN)", "DELETE", 0, 400, 2045},
		{"DELETE QMODEL(Q)", "DELETE", 0, 404, 2085},
		{"DEFINE QALIAS(Q) TARGET(NONE)", "POST", 1, 404, 2082},
	} {
		f.mqsc(c.change)
		equal(t, f.expect(c.status, c.method, queueURL, strings.Repeat("x", c.size)).problem().ReasonCode, c.reason)
	}
}

func TestWaitEndsWithMessageOrWithdrawal(t *testing.T) {
	f := start(t)
	wait := func() <-chan answer {
		f.awaitQueue(0, 0)
		defer f.awaitQueue(0, 1)
		return f.later("DELETE", queueURL+"?wait=300000")
	}
	waiting := wait()
	f.expect(201, "POST", queueURL, "late")
	equal(t, (<-waiting).body, "late")

	f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "other", Password: password, Admin: true}))
	f.user = "other"
	waiting = wait()
	f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.RemoveUser, Name: "other"}))
	equal(t, (<-waiting).problem().ReasonCode, 2035)

	f.user = "root"
	waiting = wait()
	f.stop()
	equal(t, (<-waiting).problem().ReasonCode, 2059)
}

func TestClientGoneWhileWaitingLosesNothing(t *testing.T) {
	f := start(t)
	f.mqsc("ALTER QLOCAL(Q) BOTHRESH(1) BOQNAME(SYSTEM.DEAD.LETTER.QUEUE)") // an attempt that counted would move it
	for range 50 {
		conn := f.dial()
		f.check(f.request("DELETE", queueURL+"?wait=300000", "").Write(conn))
		f.awaitQueue(0, 1)
		f.check(conn.Close())
		f.putData([]byte("kept"))
		f.awaitQueue(1, 0)
		equal(t, f.expect(200, "DELETE", queueURL, "").body, "kept")
		f.awaitQueue(0, 0)
	}
}

func TestClientThatLeavesOrStallsMidAnswerLosesNothing(t *testing.T) {
	quick := standardLimits
	quick.stall = time.Second
	f := open(t).serve(quick)
	f.mqsc("ALTER QMGR MAXMSGL(104857600)")
	f.mqsc("ALTER QLOCAL(Q) MAXMSGL(104857600)")
	f.putData(make([]byte, 24<<20)) // more than the sockets' buffers hold
	for _, leaves := range []bool{true, false} {
		conn := f.dial()
		f.check(conn.(*net.TCPConn).SetReadBuffer(4096))
		f.check(f.request("DELETE", queueURL, "").Write(conn))
		contains(t, must(bufio.NewReader(conn).ReadString('\n')), "200")
		if leaves {
			f.check(conn.Close())
		}
		f.awaitQueue(1, 0)
	}
	equal(t, f.take().Attempts, 2)
}

func TestRivalsGetEachMessageOnce(t *testing.T) {
	f := start(t)
	const count = 100
	for i := range count {
		f.expect(201, "POST", queueURL, strconv.Itoa(i))
	}
	bodies := make(chan string, 2*count)
	var rivals sync.WaitGroup
	for range 4 {
		rivals.Go(func() {
			for a := <-f.later("DELETE", queueURL); a.StatusCode == http.StatusOK; a = <-f.later("DELETE", queueURL) {
				bodies <- a.body
			}
		})
	}
	rivals.Wait()
	equal(t, len(bodies), count)
	seen := map[string]bool{}
	for len(bodies) > 0 {
		seen[<-bodies] = true
	}
	equal(t, len(seen), count)
}

func TestAPutThatIsSentAgainGetsTheSameAnswer(t *testing.T) {
	f := start(t)
	put := func(id string) string {
		return f.expect(201, "POST", queueURL, "pay", propertiesHeader+": colour;red,_AMQ_DUPL_ID;"+id).Header.Get(messageIDHeader)
	}
	first := put("order-17")
	equal(t, put("order-17"), first)
	equal(t, put("order-18") == first, false)
	f.awaitQueue(2, 0)
	equal(t, f.expect(200, "GET", queueURL, "").Header.Get(messageIDHeader), first)
}

func TestADeposedInstanceRefusesNothingForGood(t *testing.T) {
	for name, work := range map[string]func(*fixture){
		"put": func(f *fixture) {
			equal(t, f.expect(500, "POST", queueURL, "two", persistenceHeader+": persistent").problem().ReasonCode, 2009)
		},
		"get": func(f *fixture) { equal(t, f.expect(503, "DELETE", queueURL, "").problem().ReasonCode, 2059) },
		"command": func(f *fixture) {
			client := must(Dial(t.Context(), Remote{URL: f.server.URL(), User: f.user, Password: password}))
			defer func() { f.check(client.Close()) }()
			outcome := must(client.Execute(t.Context(), "DEFINE QLOCAL(NEW)", func(mqsc.Message) error { return nil }))
			equal(t, outcome.Reason, 2009)
		},
	} {
		t.Log(name)
		var deposed atomic.Bool
		engine := memory.Open(memory.NewImage(), func(_ *store.Batch, write func()) error {
			write()
			if deposed.Load() {
				return replica.ErrDeposed
			}
			return nil
		})
		f := openWith(t, func(c qmgr.Config) (*qmgr.QueueManager, error) { return qmgr.OpenOn(engine, c) }).serve(standardLimits)
		f.expect(201, "POST", queueURL, "one", persistenceHeader+": persistent")
		deposed.Store(true)
		work(f)
		f.expect(503, "POST", strings.Replace(queueURL, "/Q/", "/MISSING/", 1), "three")
	}
}
