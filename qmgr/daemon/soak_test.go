package daemon_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
)

var (
	soakRounds  = flag.Int("soak.rounds", 20, "rounds of connections and channels that come and go")
	soakProfile = flag.String("soak.profile", "", "write the heap before and after to this `folder`, for go tool pprof -base")
)

const (
	patience = time.Minute
	// Each round makes this many clients of each kind, and every few rounds a member restarts.
	clientsEach, restartEvery = 5, 10
	// heapSlack is for tables that have grown and will not shrink, and for what Badger keeps of recent keys.
	heapSlack = 1 << 20
)

// usage is what the process holds. The queue managers run in it, so that memory can be collected before it is counted.
type usage struct{ goroutines, descriptors, heapBytes int }

func measure(t *testing.T) usage {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return usage{runtime.NumGoroutine(), descriptors(t), int(memory.HeapAlloc)}
}

// descriptors leaves out one for each file that exists, since a store has more files as it grows.
func descriptors(t *testing.T) (count int) {
	open, err := os.ReadDir("/dev/fd")
	must(t, err)
	files := map[uint64]bool{}
	for _, entry := range open {
		var stat syscall.Stat_t
		if fd, _ := strconv.Atoi(entry.Name()); syscall.Fstat(fd, &stat) != nil {
			continue // it was the listing's own
		}
		if stat.Mode&syscall.S_IFMT != syscall.S_IFREG || stat.Nlink == 0 || files[stat.Ino] {
			count++
		} else {
			files[stat.Ino] = true
		}
	}
	return count
}

func TestNothingLeaksWhileConnectionsAndChannelsComeAndGo(t *testing.T) {
	home := t.TempDir()
	a, b := newMember(t, home, "A"), newMember(t, home, "B")
	a.run("ALTER QMGR REPOS(C)", a.channel("CLUSRCVR"), "DEFINE QLOCAL(NEAR)", "DEFINE QLOCAL(IDLE)",
		fmt.Sprintf("DEFINE CHANNEL(APP) CHLTYPE(AMQP) PORT(%d)", a.amqpPort), "START CHANNEL(APP)")
	b.run(b.channel("CLUSRCVR"), a.channel("CLUSSDR"), "DEFINE QLOCAL(FAR) CLUSTER(C)")
	_, err := a.folder.Users(t.Context(), &qmgr.UserChange{Action: qmgr.AddUser, Name: "app", Password: "secret", Admin: true})
	must(t, err)
	a.await("DISPLAY QCLUSTER(FAR)", "FAR")

	// The first rounds make what is made once: lanes, caches, pools.
	for i := range 2 {
		round(a, b, i == 0)
	}
	a.rest()
	before := measure(t)
	// Badger keeps megabytes of buffers for up to four seconds, which would hide a leak. So the least seen counts.
	for range 20 {
		time.Sleep(250 * time.Millisecond)
		now := measure(t)
		before = usage{now.goroutines, now.descriptors, min(now.heapBytes, before.heapBytes)}
	}
	writeHeap(t, "before")

	for i := 1; i <= *soakRounds; i++ {
		round(a, b, i%restartEvery == 0)
	}
	a.rest()
	var after usage
	defer func() {
		t.Logf("after %d rounds: %+v, from %+v", *soakRounds, after, before)
		if writeHeap(t, "after"); t.Failed() {
			must(t, pprof.Lookup("goroutine").WriteTo(t.Output(), 1))
		}
	}()
	eventually(t, "a return to what was held before", func() bool {
		after = measure(t)
		return after.goroutines <= before.goroutines && after.descriptors <= before.descriptors && after.heapBytes <= before.heapBytes+heapSlack
	})
}

// round has clients of each kind come, work and go, politely or not, and then ends and starts the channels.
func round(a, b *member, restart bool) {
	var clients sync.WaitGroup
	for range clientsEach {
		for _, visit := range []func() error{a.visitAMQP, a.abandonAMQP, a.visitREST, a.abandonREST, a.abandonMQSC, a.babble} {
			clients.Go(func() {
				if err := visit(); err != nil {
					a.t.Error(err)
				}
			})
		}
	}
	if clients.Wait(); a.t.Failed() {
		a.t.FailNow()
	}
	b.await("DISPLAY QLOCAL(FAR) CURDEPTH", fmt.Sprintf("CURDEPTH(%d)", clientsEach))
	b.run("CLEAR QLOCAL(FAR)")
	a.await("CLEAR QLOCAL(NEAR)", "AMQ8022I")
	a.run("STOP CHANNEL(APP)", "START CHANNEL(APP)", "PING CHANNEL(TO.B)", "STOP CHANNEL(TO.B) MODE(FORCE) STATUS(INACTIVE)")
	b.run("STOP CHANNEL(TO.A) STATUS(INACTIVE)")
	if restart {
		b.stop()
		b.start()
	}
	a.await("DISPLAY CHSTATUS(TO.B)", "STATUS(RUNNING)")
	b.await("DISPLAY CHSTATUS(TO.A)", "STATUS(RUNNING)")
}

// rest waits until the member has no client but the one that asks.
func (m *member) rest() {
	eventually(m.t, "the last client's leaving", func() bool { return strings.Count(m.reply("DISPLAY CONN(*)"), "AMQ8276I") == 1 })
}

func (m *member) dialAMQP() (net.Conn, *amqp.Conn, error) {
	socket, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", m.amqpPort))
	if err != nil {
		return nil, nil, err
	}
	conn, err := amqp.NewConn(m.t.Context(), socket, &amqp.ConnOptions{SASLType: amqp.SASLTypePlain("app", "secret")})
	return socket, conn, err
}

// work puts a message, and opens a temporary queue and a consumer with a selector that is new each time.
func (m *member) work(conn *amqp.Conn, address string) error {
	ctx := m.t.Context()
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		return err
	}
	if _, err := session.NewReceiver(ctx, "", &amqp.ReceiverOptions{DynamicAddress: true}); err != nil {
		return err
	}
	mine := amqp.NewSelectorFilter(fmt.Sprintf("JMSCorrelationID = '%d'", time.Now().UnixNano()))
	if _, err := session.NewReceiver(ctx, "IDLE", &amqp.ReceiverOptions{Filters: []amqp.LinkFilter{mine}}); err != nil {
		return err
	}
	sender, err := session.NewSender(ctx, address, nil)
	if err != nil {
		return err
	}
	return sender.Send(ctx, &amqp.Message{Header: &amqp.MessageHeader{Durable: true}, Data: [][]byte{make([]byte, 4096)}}, nil)
}

func (m *member) visitAMQP() error {
	_, conn, err := m.dialAMQP()
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return m.work(conn, "FAR")
}

func (m *member) abandonAMQP() error {
	socket, conn, err := m.dialAMQP()
	if err != nil {
		return err
	}
	defer func() { _, _ = socket.Close(), conn.Close() }()
	return m.work(conn, "NEAR")
}

func (m *member) request(method, path string) (net.Conn, error) {
	socket, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", m.options.HTTP))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequest(method, "http://127.0.0.1/ibmmq/rest/v3/messaging/qmgr/A/queue/"+path, strings.NewReader("{}"))
	if err != nil {
		return nil, err
	}
	request.Header, request.Close = http.Header{"Content-Type": {"text/plain"}, "Ibm-Mq-Rest-Csrf-Token": {"x"}}, true
	request.SetBasicAuth("app", "secret")
	return socket, request.Write(socket)
}

func (m *member) visitREST() error {
	socket, err := m.request(http.MethodPost, "NEAR/message")
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	if answer, err := io.ReadAll(socket); !bytes.HasPrefix(answer, []byte("HTTP/1.1 201")) {
		return fmt.Errorf("a put over HTTP gave %q, %v", answer, err)
	}
	return nil
}

// abandonREST hangs up on a get that would wait for five minutes, about when another request has been answered.
func (m *member) abandonREST() error {
	socket, err := m.request(http.MethodDelete, "IDLE/message?wait=300000")
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	return m.visitREST()
}

// abandonMQSC hangs up without reading a long answer.
func (m *member) abandonMQSC() error {
	socket, err := m.folder.DialAdmin()
	if err != nil {
		return err
	}
	admin.NewClient(socket).Start([]string{"DISPLAY QUEUE(*) ALL", "DISPLAY CHANNEL(*) ALL"})
	return socket.Close()
}

// babble starts no protocol properly, at each port.
func (m *member) babble() error {
	for port, network := range map[int]string{m.amqpPort: "tcp", m.options.HTTP: "tcp", m.options.Port: "udp"} {
		socket, err := net.Dial(network, fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			return err
		}
		_, _ = socket.Write([]byte("AMQ")) // whether it arrives makes no difference
		_ = socket.Close()
	}
	return nil
}

func writeHeap(t *testing.T, name string) {
	if *soakProfile != "" {
		var profile bytes.Buffer
		must(t, pprof.WriteHeapProfile(&profile))
		must(t, os.WriteFile(filepath.Join(*soakProfile, name), profile.Bytes(), 0o600))
	}
}
