package daemon_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/daemon"
)

// member is a queue manager that runs in this process, with all its doors.
type member struct {
	t        *testing.T
	folder   daemon.Folder
	options  daemon.Options
	amqpPort int
	stop     func()
}

func newMember(t *testing.T, home, name string) *member {
	folder, err := daemon.LocateIn(home, name)
	must(t, err)
	m := &member{t: t, folder: folder, amqpPort: freePort(t), options: daemon.Options{Port: freePort(t), HTTP: freePort(t), Log: slog.New(slog.DiscardHandler)}}
	m.start()
	t.Cleanup(func() { m.stop() })
	return m
}

var lastPort atomic.Int32

func init() { lastPort.Store(rand.Int32N(2000)) }

// freePort keeps below the ports that the system hands out, and apart from those of the demo and of other packages' tests.
func freePort(t *testing.T) (port int) {
	eventually(t, "a free port", func() bool {
		port = 18000 + int(lastPort.Add(1))%2000
		probe, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && probe.Close() == nil
	})
	return port
}

func (m *member) start() {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := m.folder.Run(ctx, m.options); err != nil {
			m.t.Error(err)
		}
	}()
	m.stop = func() { cancel(); <-ended }
	m.await("PING QMGR", "AMQ8415I")
}

func (m *member) channel(kind string) string {
	return fmt.Sprintf("DEFINE CHANNEL(TO.%s) CHLTYPE(%s) CLUSTER(C) CONNAME('127.0.0.1(%d)') SHORTTMR(1) SHORTRTY(999)", m.folder.Name(), kind, m.options.Port)
}

// reply runs a command in a session of its own. A failure is marked in the text.
func (m *member) reply(command string) (text string) {
	socket, err := m.folder.DialAdmin()
	if err != nil {
		return "failed: " + err.Error()
	}
	defer func() { _ = socket.Close() }()
	outcome, err := admin.NewClient(socket).Execute(m.t.Context(), command, func(message mqsc.Message) error {
		text += message.String()
		return nil
	})
	if err != nil || outcome.Reason != 0 {
		return fmt.Sprint("failed: ", err, " ", text)
	}
	return text
}

func (m *member) run(commands ...string) {
	m.t.Helper()
	for _, command := range commands {
		if text := m.reply(command); strings.HasPrefix(text, "failed") {
			m.t.Fatalf("%s %s", command, text)
		}
	}
}

func (m *member) await(command, want string) {
	m.t.Helper()
	eventually(m.t, want+" from "+command, func() bool {
		text := m.reply(command)
		return !strings.HasPrefix(text, "failed") && strings.Contains(text, want)
	})
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
