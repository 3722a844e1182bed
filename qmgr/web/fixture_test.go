package web

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	v3       = "/ibmmq/rest/v3"
	queueURL = v3 + "/messaging/qmgr/QM1/queue/Q/message"
	mqscURL  = v3 + "/admin/action/qmgr/QM1/mqsc"
	password = "correct horse"
)

var loopback = netip.MustParseAddrPort("127.0.0.1:0")

// fixture is a queue manager with the queue Q and the admin "root", and a client.
type fixture struct {
	testing.TB
	dir     string
	manager *qmgr.QueueManager
	admin   *admin.Admin
	server  *Server
	client  *http.Client
	stop    func()
	// user is who requests log in as, unless it is blank.
	user string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func open(t testing.TB) *fixture { return openWith(t, qmgr.Open) }

func openWith(t testing.TB, open func(qmgr.Config) (*qmgr.QueueManager, error)) *fixture {
	f := &fixture{TB: t, dir: t.TempDir(), user: "root", client: &http.Client{Transport: &http.Transport{}}}
	log := slog.New(slog.DiscardHandler)
	f.manager = must(open(qmgr.Config{Name: "QM1", Dir: f.dir, KeyFile: filepath.Join(f.dir, "key"), Isolated: true, Log: log}))
	t.Cleanup(func() {
		if err := f.manager.Close(); !errors.Is(err, replica.ErrDeposed) {
			f.check(err)
		}
	})
	f.check(f.manager.Start())
	f.admin = admin.New(f.manager, log)
	f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "root", Password: password, Admin: true}))
	f.mqsc("DEFINE QLOCAL(Q)")
	return f
}

func (f *fixture) listen(config Config) (*Server, error) {
	return Listen(config, f.manager, f.admin, slog.New(slog.DiscardHandler))
}

func (f *fixture) serve(l limits) *fixture {
	server := must(f.listen(Config{Address: loopback}))
	server.limits = l
	return f.serveOn(server)
}

func (f *fixture) serveOn(server *Server) *fixture {
	f.server = server
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := f.server.Serve(ctx); err != nil {
			f.Error(err)
		}
	}()
	f.stop = func() {
		f.client.CloseIdleConnections()
		cancel()
		<-ended
	}
	f.Cleanup(f.stop)
	return f
}

func start(t testing.TB) *fixture { return open(t).serve(standardLimits) }

func (f *fixture) mqsc(command string) {
	f.Helper()
	var report string
	if must(f.admin.Execute(f.Context(), command, func(m mqsc.Message) error { report += m.String(); return nil })).Reason != 0 {
		f.Fatalf("%s: %s", command, report)
	}
}

// request takes headers as "Name: value", and "Name:" to leave out one of the usual.
func (f *fixture) request(method, path, body string, headers ...string) *http.Request {
	r := must(http.NewRequest(method, f.server.URL()+path, strings.NewReader(body)))
	r.Header.Set(csrfHeader, "")
	r.Header.Set("Content-Type", "text/plain")
	if !strings.Contains(path, "/messaging/") {
		r.Header.Set("Content-Type", jsonType)
	}
	if f.user != "" {
		r.SetBasicAuth(f.user, password)
	}
	for _, header := range headers {
		if name, value, ok := strings.Cut(header, ": "); ok {
			r.Header.Set(name, value)
		} else {
			r.Header.Del(strings.TrimSuffix(header, ":"))
		}
	}
	return r
}

type answer struct {
	*http.Response
	body string
}

func (f *fixture) send(r *http.Request) answer {
	response := must(f.client.Do(r))
	defer func() { _ = response.Body.Close() }()
	return answer{response, string(must(io.ReadAll(response.Body)))}
}

// expect makes a request and demands a status, which the OpenAPI description must list.
func (f *fixture) expect(status int, method, path, body string, headers ...string) answer {
	f.Helper()
	a := f.send(f.request(method, path, body, headers...))
	if a.StatusCode != status {
		f.Fatalf("%s %s %.200q gave %s, want %d: %.500s", method, path, headers, a.Status, status, a.body)
	}
	if !described(a.Request, status) {
		f.Errorf("openapi.json does not list %d for %s %s", status, method, path)
	}
	if status >= 400 && a.problem().Message == "" {
		f.Errorf("%s %s has no error body: %s", method, path, a.body)
	}
	return a
}

func (a answer) problem() errorEntry {
	var body errorBody
	if json.Unmarshal([]byte(a.body), &body) != nil || len(body.Error) != 1 {
		return errorEntry{}
	}
	return body.Error[0]
}

// later makes a request in the background.
func (f *fixture) later(method, path string) <-chan answer {
	answers := make(chan answer, 1)
	go func() { answers <- f.send(f.request(method, path, "")) }()
	return answers
}

func (f *fixture) dial() net.Conn {
	conn := must(net.Dial("tcp", f.server.listener.Addr().String()))
	f.Cleanup(func() { _ = conn.Close() })
	f.check(conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn
}

func (f *fixture) until(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("never saw that %s", what)
		}
	}
}

func (f *fixture) awaitQueue(depth, consumers int) {
	f.Helper()
	f.until("the queue has the expected depth and consumers", func() bool {
		status, _ := f.manager.QueueStatus("Q")
		return status.Depth == depth && status.Consumers == consumers
	})
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func contains(t testing.TB, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%.600q does not hold %q", text, part)
	}
}
