package admin

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/mqsc"
)

// serve returns a way to connect, and one to stop the server and wait for it.
func (f fixture) serve() (dial func() net.Conn, stop func()) {
	// A test's own folder may have too long a name for a socket.
	dir, err := os.MkdirTemp("", "admin")
	if err != nil {
		f.Fatal(err)
	}
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	if err != nil {
		f.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		ended <- f.Serve(ctx, listener)
		close(ended)
	}()
	stop = func() {
		cancel()
		if err := errors.Join(<-ended, os.RemoveAll(dir)); err != nil {
			f.Error(err)
		}
	}
	f.Cleanup(stop)
	return func() net.Conn {
		conn, err := net.Dial("unix", listener.Addr().String())
		if err != nil {
			f.Fatal(err)
		}
		f.Cleanup(func() { _ = conn.Close() })
		return conn
	}, stop
}

func (f fixture) ping(client *Client) {
	f.Helper()
	if report, _ := f.reply(client, "PING QMGR"); !strings.HasPrefix(report, "AMQ8415I") || strings.Count(report, "\n") != 1 {
		f.Errorf("PING QMGR gave %q", report)
	}
}

func ignore(mqsc.Message) error { return nil }

func TestSocketCarriesTheSameReplies(t *testing.T) {
	f := start(t)
	dial, _ := f.serve()
	client := NewClient(dial())
	if _, outcome := f.reply(client, "DEF QL(A) DESCR('<é> \"x\"') TRIGGER"); outcome.Reason != 0 || len(outcome.Notices) != 1 {
		t.Errorf("got %+v", outcome)
	}
	for _, command := range []string{"DIS QL(*) ALL", "DIS QL(NONE)", "nonsense", strings.Repeat("\x01", mqsc.MaxCommandBytes+1)} {
		direct, want := f.reply(f.Admin, command)
		if carried, got := f.reply(client, command); carried != direct || got.Reason != want.Reason {
			t.Errorf("%.20q: got %d and\n%s", command, got.Reason, carried)
		}
	}
}

func TestRubbishClosesThatConnectionOnly(t *testing.T) {
	f := start(t)
	dial, _ := f.serve()
	bystander := NewClient(dial())
	for _, rubbish := range []string{"\x00\xff\x01", "DIS QL(*)\n", "{}", `{"command":7}`, `{"command":"` + strings.Repeat("x", maxRequestBytes)} {
		conn := dial()
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, _ = io.WriteString(conn, rubbish) // the server may close before it has read everything
		if answer, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) || !strings.Contains(string(answer), "refusal") {
			t.Errorf("%.20q: got %q, %v", rubbish, answer, err)
		}
		f.ping(bystander)
	}
}

func TestClientCanGiveUpAndGoOn(t *testing.T) {
	f := start(t)
	dial, _ := f.serve()
	client := NewClient(dial())

	enough := errors.New("enough")
	if _, err := client.Execute(t.Context(), "DIS QL(*) ALL", func(mqsc.Message) error { return enough }); !errors.Is(err, enough) {
		t.Errorf("got %v", err)
	}
	f.ping(client)

	f.defining.Lock()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := client.Execute(ctx, "DEF QL(A)", ignore)
	f.defining.Unlock()
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	f.ping(client)
}

func TestSessionsAreBounded(t *testing.T) {
	f := start(t)
	dial, _ := f.serve()
	for range maxSessions {
		f.ping(NewClient(dial()))
	}
	if _, err := NewClient(dial()).Execute(t.Context(), "PING QMGR", ignore); err == nil || !strings.Contains(err.Error(), "limit of 256") {
		t.Errorf("got %v", err)
	}
}

func TestStoppingEndsIdleSessions(t *testing.T) {
	f := start(t)
	dial, stop := f.serve()
	client := NewClient(dial())
	f.ping(client)
	stop()
	if _, err := client.Execute(t.Context(), "PING QMGR", ignore); err == nil || !strings.Contains(err.Error(), "lost the connection") {
		t.Errorf("got %v", err)
	}
}
