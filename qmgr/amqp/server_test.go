package amqp

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

const timeout = 30 * time.Second

type attrs = map[mqsc.Attr]string

// rig is a real queue manager, with a queue Q, behind a server on a Unix socket.
type rig struct {
	testing.TB
	ctx         context.Context
	manager     *qmgr.QueueManager
	dir, socket string
	stop        func() // stops the server and waits for it

	mu  sync.Mutex
	log bytes.Buffer
}

func start(t testing.TB, adjust ...func(*limits)) *rig {
	t.Helper()
	return startWith(t, qmgr.Open, adjust...)
}

func startWith(t testing.TB, open func(qmgr.Config) (*qmgr.QueueManager, error), adjust ...func(*limits)) *rig {
	t.Helper()
	// Not t.TempDir: a test's name can make that too long for a socket.
	dir, err := os.MkdirTemp("", "amqp")
	r := &rig{TB: t, dir: dir, socket: filepath.Join(dir, "socket")}
	r.check(err)
	t.Cleanup(func() { r.check(os.RemoveAll(dir)) })
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(context.Background(), 4*timeout)
	t.Cleanup(cancel)

	log := slog.New(slog.NewTextHandler(r, nil))
	r.manager, err = open(qmgr.Config{Name: "QM1", Dir: dir, KeyFile: filepath.Join(dir, "cluster.key"), Log: log})
	r.check(err)
	t.Cleanup(func() {
		if err := r.manager.Close(); !errors.Is(err, replica.ErrDeposed) {
			r.check(err)
		}
	})
	server := NewServer(r.manager, log)
	for _, change := range adjust {
		change(&server.limits)
	}
	r.check(r.manager.Start())
	r.define("Q", attrs{"MAXDEPTH": "999999999"})

	listener, err := net.Listen("unix", r.socket)
	r.check(err)
	serving, stopServing := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- server.Serve(serving, listener) }()
	r.stop = sync.OnceFunc(func() {
		stopServing()
		r.check(<-served)
		if r.manager.Sync() == nil && !r.manager.Intake().Idle() {
			t.Error("a client that has gone still has a part of a budget")
		}
	})
	t.Cleanup(r.stop)
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *rig) await(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(timeout); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("never saw %s", what)
		}
	}
}

func (r *rig) awaitLog(text string) {
	r.Helper()
	r.await(text+" in the log", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return strings.Contains(r.log.String(), text)
	})
}

func (r *rig) define(queue string, values attrs) {
	r.Helper()
	r.check(r.manager.Define(mqsc.Object{Kind: mqsc.KindQLocal, Name: queue, Values: values}))
}

func (r *rig) status(queue string) qmgr.QueueStatus {
	status, _ := r.manager.QueueStatus(queue)
	return status
}

func (r *rig) wantDepth(queue string, want int) {
	r.Helper()
	if got := r.status(queue).Depth; got != want {
		r.Fatalf("%s holds %d, want %d", queue, got, want)
	}
}

func (r *rig) dial() net.Conn {
	r.Helper()
	socket, err := net.Dial("unix", r.socket)
	r.check(err)
	r.Cleanup(func() { _ = socket.Close() })
	return socket
}

func (r *rig) connect(options *goamqp.ConnOptions) *goamqp.Conn {
	r.Helper()
	conn, err := goamqp.NewConn(r.ctx, r.dial(), options)
	r.check(err)
	return conn
}

func (r *rig) sessionOn(conn *goamqp.Conn) *goamqp.Session {
	r.Helper()
	session, err := conn.NewSession(r.ctx, nil)
	r.check(err)
	return session
}

func (r *rig) session() *goamqp.Session { return r.sessionOn(r.connect(nil)) }

func (r *rig) sender(queue string, options *goamqp.SenderOptions) *goamqp.Sender {
	r.Helper()
	sender, err := r.session().NewSender(r.ctx, queue, options)
	r.check(err)
	return sender
}

func (r *rig) receiver(queue string, options *goamqp.ReceiverOptions) *goamqp.Receiver {
	r.Helper()
	receiver, err := r.session().NewReceiver(r.ctx, queue, options)
	r.check(err)
	return receiver
}

func persistent(body string) *goamqp.Message {
	return &goamqp.Message{Header: &goamqp.MessageHeader{Durable: true}, Data: [][]byte{[]byte(body)}}
}

func (r *rig) put(queue string, bodies ...string) {
	r.Helper()
	sender := r.sender(queue, nil)
	for _, body := range bodies {
		_, err := sender.SendWithReceipt(r.ctx, persistent(body), nil)
		r.check(err)
	}
	r.check(sender.Close(r.ctx))
}

// receive demands that the next message has that body and delivery count.
func (r *rig) receive(receiver *goamqp.Receiver, body string, deliveryCount uint32) *goamqp.Message {
	r.Helper()
	m, err := receiver.Receive(r.ctx, nil)
	r.check(err)
	if string(m.GetData()) != body || m.Header.DeliveryCount != deliveryCount {
		r.Fatalf("got %.40q with delivery count %d, want %.40q with %d", m.GetData(), m.Header.DeliveryCount, body, deliveryCount)
	}
	return m
}

// wantError demands an AMQP error, and returns its info.
func (r *rig) wantError(err error, want condition, text string) map[string]any {
	r.Helper()
	remote, ok := errors.AsType[*goamqp.Error](err)
	if !ok || condition(remote.Condition) != want || !strings.Contains(remote.Description, text) {
		r.Fatalf("got %v, want %s with %q", err, want, text)
	}
	return remote.Info
}

func TestSessionsShareAConnectionWithOrWithoutSASL(t *testing.T) {
	r := start(t)
	for _, options := range []*goamqp.ConnOptions{nil, {SASLType: goamqp.SASLTypeAnonymous()}} {
		conn := r.connect(options)
		putting, getting := r.sessionOn(conn), r.sessionOn(conn)
		receiver, err := getting.NewReceiver(r.ctx, "Q", nil)
		r.check(err)
		sender, err := putting.NewSender(r.ctx, "Q", nil)
		r.check(err)
		r.check(sender.Send(r.ctx, persistent("hello"), nil))
		r.check(putting.Close(r.ctx))
		r.check(receiver.AcceptMessage(r.ctx, r.receive(receiver, "hello", 0)))
		r.check(getting.Close(r.ctx))
		if status := r.status("Q"); status.Depth != 0 || status.Consumers != 0 || status.Producers != 0 {
			t.Errorf("after both sessions ended: %+v", status)
		}
	}
}

func TestLimitsOnConnectionsAndLinksAreNamed(t *testing.T) {
	r := start(t, func(l *limits) { l.connections, l.links = 1, 1 })
	session := r.session()
	first, err := session.NewSender(r.ctx, "Q", nil)
	r.check(err)
	_, err = session.NewReceiver(r.ctx, "Q", nil)
	r.wantError(err, resourceLimit, "limit of 1 links")
	r.check(first.Close(r.ctx))
	_, err = session.NewReceiver(r.ctx, "Q", nil)
	r.check(err)

	w := r.wire(maxFrameBytes)
	w.wantClose(resourceLimit, "limit of 1 AMQP connections")
}

func TestStoppingTellsClientsAndReturnsWhatTheyHeld(t *testing.T) {
	r := start(t)
	r.put("Q", "unsettled")
	receiver := r.receiver("Q", nil)
	r.receive(receiver, "unsettled", 0)
	r.dial() // a client that has not even sent a header
	r.stop()
	_, err := receiver.Receive(r.ctx, nil)
	r.wantError(err, connectionForced, "QM1 is stopping")
	if status := r.status("Q"); status.Depth != 1 || status.Unsettled != 0 || status.Consumers != 0 {
		t.Errorf("after the stop: %+v", status)
	}
}
