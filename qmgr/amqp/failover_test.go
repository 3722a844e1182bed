package amqp

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
)

// groupOf returns a group whose first instance is active. Each is given as HOST=BIND.
func groupOf(instances ...string) replica.Status {
	status := replica.Status{Self: "0", Active: "0"}
	for i, instance := range instances {
		host, bind, _ := strings.Cut(instance, "=")
		status.Instances = append(status.Instances, replica.InstanceStatus{
			Instance: replica.Instance{Name: fmt.Sprint(i), Address: host + ":9414"}, Listeners: replica.Listeners{Bind: bind},
		})
	}
	return status
}

// activeInstance is the engine of a replicated queue manager. Once it is deposed its commits fail, though they are written.
type activeInstance struct {
	store.Engine
	deposed atomic.Bool
}

func (*activeInstance) Term() uint64           { return 1 }
func (*activeInstance) Moved() <-chan struct{} { return nil }
func (*activeInstance) Status() replica.Status {
	return groupOf("a.test=127.0.0.1", "b.test=127.0.0.2", "c.test=0.0.0.0")
}

func (a *activeInstance) Barrier(ctx context.Context) error {
	if err := a.Engine.Barrier(ctx); err != nil || !a.deposed.Load() {
		return err
	}
	return replica.ErrDeposed
}

func startReplicated(t *testing.T) (*rig, *activeInstance) {
	instance := &activeInstance{Engine: memory.Open(memory.NewImage(), nil)}
	return startWith(t, func(c qmgr.Config) (*qmgr.QueueManager, error) { return qmgr.OpenOn(instance, c) }), instance
}

func TestOnlyHostsThatTheClientCanUseAreAnnounced(t *testing.T) {
	for _, c := range []struct {
		instances, localAddress string
		from                    caller
		want                    string
	}{
		{"a=0.0.0.0 b=:: c=", "", caller{}, "b c"},
		{"a=10.0.0.1 b=10.0.0.2 c=c.front", "", caller{}, "10.0.0.2 c.front"},
		{"a=10.0.0.1 b=10.0.0.2 c=c.front", "0.0.0.0", caller{}, "b c"},
		{"a=10.0.0.1 b=10.0.0.2 c=c.front", "10.0.0.9", caller{}, ""},
		{"a=10.0.0.1 b=10.0.0.2 c=c.front", "", caller{verifiesName: true}, "b c.front"},
		{"a=:: 10.0.0.2=:: c=::", "", caller{verifiesName: true}, ""},
		{"a=:: b=127.0.0.1 c=::", "", caller{}, ""},
		{"a=127.0.0.1 b=127.0.0.2 c=127.0.0.2", "", caller{onLoopback: true}, "127.0.0.2"},
		{"a=127.0.0.1 b=127.0.0.1 c=127.0.0.1", "", caller{onLoopback: true}, ""},
	} {
		group := groupOf(strings.Fields(c.instances)...)
		if got := strings.Join(otherHosts(&group, c.localAddress, c.from), " "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestTheOpenAnnouncesTheOtherInstances(t *testing.T) {
	announced := func(r *rig, address string, secure *tls.Config) (all []string) {
		w := r.wireOn(r.dialPort(address, secure))
		f := w.open(performative(codec.Open).String("client"))
		f.fields.Skip(9)
		servers := f.fields.Map().Lookup(failoverServerList).Fields()
		for server := servers.Next(); !server.IsNull(); server = servers.Next() {
			scheme, _ := server.Lookup("scheme").Text()
			host, _ := server.Lookup("network-host").Text()
			port, _ := server.Lookup("port").Int()
			all = append(all, fmt.Sprintf("%s://%s:%d", scheme, host, port))
		}
		return all
	}
	alone := start(t)
	if got := announced(alone, alone.open(attrs{"MCAUSER": "app"}), nil); got != nil {
		t.Errorf("a queue manager that is not replicated announces %q", got)
	}
	r, _ := startReplicated(t)
	secure, _ := r.certify()
	address := r.open(nil)
	for _, c := range []struct {
		channel attrs
		secure  *tls.Config
		want    string
	}{
		{attrs{}, nil, ""}, // its login is refused
		{attrs{"MCAUSER": "app", "PORT": "5672"}, nil, "amqp://127.0.0.2:5672 amqp://c.test:5672"},
		{attrs{"MCAUSER": "app", "PORT": "5671", "SSLCIPH": "ANY"}, secure, "amqps://b.test:5671 amqps://c.test:5671"},
	} {
		r.alterChannel(c.channel)
		if got := strings.Join(announced(r, address, c.secure), " "); got != c.want {
			t.Errorf("%v: got %q", c.channel, got)
		}
	}
}

// Each piece of work is done on an instance that finds out in its commit that it has been deposed, and on one that knew.
func TestADeposedInstanceAnswersNothingButAForcedClose(t *testing.T) {
	attach := func(w *wire, role bool, source, target codec.Value) {
		w.send(performative(codec.Attach).String("other").Uint(5).Bool(role).Null().Null().Value(source).Value(target).Null().Null().Uint(0))
	}
	holding := func(w *wire) {
		w.consumer(100, nil)
		w.send(withLink(sessionFlow(0, 100), linkFlow{credit: 1}))
		w.want(codec.Transfer)
	}
	for name, c := range map[string]struct {
		prepare func(*wire) (work func())
		// knownOnly marks work that needs no commit.
		knownOnly bool
	}{
		"put": {prepare: func(w *wire) func() {
			w.producer(0)
			return func() { w.send(transferOf(0, false), dataSection("two")) }
		}},
		"refused put": {knownOnly: true, prepare: func(w *wire) func() {
			w.producer(0)
			return func() { w.send(transferOf(0, false), dataSection(strings.Repeat("x", 100))) }
		}},
		"commit": {prepare: func(w *wire) func() {
			w.producer(0)
			w.coordinate()
			transaction := w.declare(0)
			w.send(putWithin(1, transaction, false), dataSection("two"))
			w.wantOutcome(1, codec.TransactionalState)
			return func() { w.control(2, commit(transaction)) }
		}},
		"settle": {prepare: func(w *wire) func() {
			holding(w)
			return func() {
				w.send(performative(codec.Disposition).Bool(roleReceiver).Uint(0).Null().Bool(false).Value(stateAccepted))
			}
		}},
		"get": {prepare: func(w *wire) func() {
			w.consumer(100, nil)
			return func() { w.send(withLink(sessionFlow(0, 100), linkFlow{credit: 1})) }
		}},
		"detach": {prepare: func(w *wire) func() {
			holding(w)
			return func() { w.send(performative(codec.Detach).Uint(0).Bool(true)) }
		}},
		"end": {prepare: func(w *wire) func() {
			holding(w)
			return func() { w.send(performative(codec.End)) }
		}},
		"close": {prepare: func(w *wire) func() {
			holding(w)
			return func() { w.send(performative(codec.Close)) }
		}},
		"durable subscription": {prepare: func(w *wire) func() {
			w.begin(100)
			topic := terminus{address: "NEWS", durability: durableDeliveries, capabilities: []string{capabilityTopic}}
			return func() { attach(w, roleReceiver, topic.encode(codec.Source), nil) }
		}},
		"refused attach": {knownOnly: true, prepare: func(w *wire) func() {
			w.begin(100)
			return func() { attach(w, roleSender, nil, performative(codec.Target).String("MISSING").Done()) }
		}},
	} {
		for _, known := range []bool{false, true} {
			if c.knownOnly && !known {
				continue
			}
			t.Run(fmt.Sprint(name, "/known=", known), func(t *testing.T) {
				r, instance := startReplicated(t)
				r.define("Q", attrs{"MAXMSGL": "50", "DEFPSIST": "YES"})
				r.put("Q", "one")
				w := r.wire(maxFrameBytes)
				work := c.prepare(w)
				r.check(r.manager.Sync())
				instance.deposed.Store(true)
				if known && r.manager.Sync() == nil {
					t.Fatal("a commit succeeded")
				}
				work()
				w.wantClose(connectionForced, replica.ErrDeposed.Error())
			})
		}
	}
}

// Before it binds a handle, a put may wait for a channel. A stop ends that wait with the context's error.
func TestAFailureDuringAStopIsWithheld(t *testing.T) {
	r := start(t)
	stopping, stop := context.WithCancel(t.Context())
	c := (&Server{manager: r.manager, log: slog.New(slog.DiscardHandler)}).newConnection(stopping, connectionSettings{})
	s := &session{conn: c}
	s.reject(inboundDelivery{id: 0}, nil, failureOf(context.Canceled))
	told := c.backlogBytes()
	stop()
	s.reject(inboundDelivery{id: 1}, nil, failureOf(context.Canceled))
	if told == 0 || c.backlogBytes() != told || !c.abandoned {
		t.Errorf("it had %d bytes to send, and then %d", told, c.backlogBytes())
	}
}
