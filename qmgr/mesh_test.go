// These tests run clusters of real queue managers in one process, on loopback,
// and reach them as an application and an operator would.
package qmgr_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	transmitQueue = "SYSTEM.CLUSTER.TRANSMIT.QUEUE"
	deadQueue     = "SYSTEM.DEAD.LETTER.QUEUE"

	// STRICT is set to rotate over every instance, message by message.
	strict   = "ALTER QMGR CLWLMODE(STRICT) CLWLUSEQ(ANY)"
	onDemand = "ALTER QMGR CLWLMODE(ON_DEMAND)"
	off      = "ALTER QMGR CLWLMODE(OFF)"
	offMoves = "ALTER QMGR CLWLMODE(OFF_WITH_REDISTRIBUTION)"
	atOnce   = "ALTER QMGR REDISTDL(0)"
	queueQ   = "DEFINE QLOCAL(Q)"

	// patience is how long a condition may take on a machine that is very busy.
	patience = 20 * time.Second
)

var modes = map[string]string{"STRICT": strict, "ON_DEMAND": onDemand, "OFF": off, "OFF_WITH_REDISTRIBUTION": offMoves}

// node is one queue manager. Its QueueManager is nil while it is stopped.
type node struct {
	*qmgr.QueueManager
	t         testing.TB
	config    qmgr.Config
	consumers []*consumer
}

// mesh is a cluster, or some of its members.
type mesh []*node

// start returns a settled cluster of N0, N1..., each of which has run the
// commands. N0 is its repository, and every queue defined in it is clustered.
func start(t testing.TB, size int, commands ...string) mesh {
	t.Helper()
	c := make(mesh, size)
	key := filepath.Join(t.TempDir(), "cluster.key")
	for i := range c {
		n := &node{t: t, config: qmgr.Config{Name: fmt.Sprint("N", i), Dir: t.TempDir(), KeyFile: key, Port: freePort(t)}}
		n.config.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})).With("on", n.config.Name)
		c[i] = n
		t.Cleanup(n.stop)
		n.start()
		n.join(c[0], commands...)
	}
	c.settle()
	return c
}

// join makes an empty queue manager a member, which has run the commands.
func (n *node) join(repository *node, commands ...string) {
	n.t.Helper()
	n.run("ALTER QMGR DEADQ("+deadQueue+")", n.channel("CLUSRCVR"),
		"ALTER QLOCAL(SYSTEM.DEFAULT.LOCAL.QUEUE) CLUSTER(C) DEFBIND(NOTFIXED) MAXDEPTH(999999)")
	n.run(commands...)
	if n == repository {
		n.run("ALTER QMGR REPOS(C)")
	} else {
		n.run(repository.channel("CLUSSDR"))
	}
}

var lastPort atomic.Int32

func init() { lastPort.Store(rand.Int32N(10000)) }

// freePort keeps below the ports that the system hands out, so that none is taken during a restart.
// Other packages' tests hold a port's TCP twin while a queue manager of theirs is down, so it leaves those alone.
func freePort(t testing.TB) int {
	for range 100 {
		port := 20000 + int(lastPort.Add(1))%10000
		if twin, err := net.Listen("tcp", loopback(port).String()); err != nil || twin.Close() != nil {
			continue
		}
		if socket, err := net.ListenUDP("udp", loopback(port)); err == nil && socket.Close() == nil {
			return port
		}
	}
	t.Fatal("no free port")
	return 0
}

func loopback(port int) *net.UDPAddr { return &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port} }

func (n *node) channel(kind string) string {
	return fmt.Sprintf("DEFINE CHANNEL(TO.%s) CHLTYPE(%s) CLUSTER(C) CONNAME('127.0.0.1(%d)') SHORTTMR(1) SHORTRTY(999)",
		n.config.Name, kind, n.config.Port)
}

func (n *node) start() {
	n.t.Helper()
	var err error
	n.QueueManager, err = qmgr.Open(n.config)
	must(n.t, err)
	must(n.t, n.Start())
}

// stop closes the queue manager before its consumers, so that its peers never hear them leave.
func (n *node) stop() {
	if n.QueueManager == nil {
		return
	}
	if err := n.Close(); err != nil {
		n.t.Error(err)
	}
	for _, c := range n.consumers {
		_ = c.Close() // it can only report that the queue manager has stopped
	}
	n.QueueManager, n.consumers = nil, nil
}

// execute runs an MQSC command, and returns its reason code and its reply.
func (n *node) execute(command string) (int, string) {
	n.t.Helper()
	var reply strings.Builder
	outcome, err := admin.New(n.QueueManager, n.config.Log).Execute(n.t.Context(), command, func(m mqsc.Message) error {
		reply.WriteString(m.String())
		return nil
	})
	must(n.t, err)
	return outcome.Reason, reply.String()
}

func (n *node) run(commands ...string) {
	n.t.Helper()
	for _, command := range commands {
		if code, reply := n.execute(command); code != 0 {
			n.t.Fatalf("%s on %s:\n%s", command, n.config.Name, reply)
		}
	}
}

func (c mesh) run(commands ...string) {
	c[0].t.Helper()
	for _, n := range c {
		n.run(commands...)
	}
}

func (c mesh) only(members ...int) (some mesh) {
	for _, i := range members {
		some = append(some, c[i])
	}
	return some
}

// settle waits until each member knows all the queues of the others, and their consumers if it follows demand.
func (c mesh) settle() {
	c[0].t.Helper()
	eventually(c[0].t, func() error {
		for _, viewer := range c {
			for _, host := range c {
				if err := viewer.knows(host); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (n *node) knows(host *node) error {
	if err := differs(n.Name()+"'s view of a receiver", n.receiversOf(host), host.receiversOf(host)); err != nil {
		return err
	}
	view, truth := n.instancesOn(host), host.instancesOn(host)
	for name, seen := range view {
		if seen.consumers < 0 && n.setting("CLWLMODE") != "ON_DEMAND" {
			seen.consumers = truth[name].consumers
			view[name] = seen
		}
	}
	if !reflect.DeepEqual(view, truth) {
		return fmt.Errorf("%s sees on %s %v, but it has %v", n.Name(), host.Name(), view, truth)
	}
	return nil
}

func (n *node) setting(attribute mqsc.Attr) string {
	settings, _ := n.Object(mqsc.FamilyQMgr, "")
	return settings.Text(attribute)
}

func (n *node) receiversOf(host *node) (receivers []cluster.Receiver) {
	for _, m := range n.Members() {
		if m.Name == host.Name() {
			receivers = append(receivers, m.Receiver)
		}
	}
	return receivers
}

type instance struct {
	definition string
	consumers  int
}

func (n *node) instancesOn(host *node) map[string]instance {
	instances := map[string]instance{}
	for _, q := range n.ClusterQueues() {
		if q.Manager == host.config.Name {
			instances[q.Queue.Name] = instance{fmt.Sprint(q.Queue), q.Consumers}
		}
	}
	return instances
}

// awaitConsumers waits until n counts so many consumers on a host's queue; -1 is "unknown".
func (n *node) awaitConsumers(host *node, queue string, want int) {
	n.t.Helper()
	eventually(n.t, func() error { return differs("consumers", n.instancesOn(host)[queue].consumers, want) })
}

func eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func differs[T any](what string, got, want T) error {
	if reflect.DeepEqual(got, want) {
		return nil
	}
	return fmt.Errorf("%s: got %.300s, want %.300s", what, fmt.Sprint(got), fmt.Sprint(want))
}
