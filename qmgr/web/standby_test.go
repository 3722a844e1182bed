package web

import (
	"context"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/standby"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
)

// replicaNode is instance a of a group in which b is active and c is being refilled.
type replicaNode struct {
	standby.Node
	copy *memory.Engine
}

func (n replicaNode) Records(prefix string, visit func(string, []byte) error) error {
	return n.copy.Records(prefix, visit)
}

func (replicaNode) Status() replica.Status {
	at := func(name string) replica.Instance {
		return replica.Instance{Name: name, Address: "host-" + name + ":9414"}
	}
	return replica.Status{Self: "a", Active: "b", Term: 4, Instances: []replica.InstanceStatus{
		{Instance: at("a"), Role: replica.Replica, Condition: replica.Normal, InSync: true, Connected: true},
		{Instance: at("b"), Listeners: replica.Listeners{Bind: "0.0.0.0", HTTPPort: 9443}, Role: replica.Active, Condition: replica.Normal, InSync: true, Connected: true},
		{Instance: at("c"), Role: replica.Replica, Condition: replica.Rebasing, Refill: replica.Refill{DoneBytes: 1024, TotalBytes: 4096}},
	}}
}

// onReplica serves as a replica. Its copy of the store is that of the fixture's queue manager, or else empty.
func onReplica(t testing.TB, filled bool) *fixture {
	f := &fixture{TB: t, dir: t.TempDir(), user: "root", client: &http.Client{Transport: &http.Transport{}}}
	log, key, engine := slog.New(slog.DiscardHandler), filepath.Join(f.dir, "key"), memory.Open(memory.NewImage(), nil)
	if filled {
		f.manager = must(qmgr.OpenOn(engine, qmgr.Config{Name: "QM1", Dir: f.dir, KeyFile: key, Isolated: true}))
		t.Cleanup(func() { f.check(f.manager.Close()) })
		f.admin = admin.New(f.manager, log)
		f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "root", Password: password, Admin: true}))
		f.mqsc("ALTER AUTHINFO(SYSTEM.DEFAULT.AUTHINFO.IDPWOS) AUTHTYPE(IDPWOS) FAILDLAY(0)")
		f.mqsc("ALTER QMGR CONNAUTH(SYSTEM.DEFAULT.AUTHINFO.IDPWOS)")
		f.mqsc("DEFINE QLOCAL(Q)")
	}
	instance := must(standby.New(standby.Config{Name: "QM1", Node: replicaNode{copy: engine}, CertificateDir: f.dir, KeyFile: key, Log: log}))
	return f.serveOn(must(ListenStandby(Config{Address: loopback}, instance, log)))
}

func plain(command string) string {
	return `{"type":"runCommand","parameters":{"command":"` + command + `"}}`
}

func TestAReplicaIsAliveAndNotReady(t *testing.T) {
	f := onReplica(t, false)
	f.user = ""
	f.expect(200, "GET", "/healthz", "")
	contains(t, f.expect(503, "GET", "/readyz", "").body, "replica")
}

func TestAReplicaShowsItsGroupAndRefusesTheRest(t *testing.T) {
	f := onReplica(t, true)
	got := f.scrape()
	for name, want := range map[string]float64{
		"ready": 0, "active": 0, "group_active": 1, "group_in_sync_instances": 2, "group_majority_instances": 2, "group_term": 4,
		`instance_in_sync{name="c"}`: 0, `instance_refill_remaining_bytes{name="c"}`: 3072,
	} {
		if value, ok := got[name]; !ok || value != want {
			t.Errorf("%s is %v (present: %t), want %v", name, value, ok, want)
		}
	}
	contains(t, f.expect(200, "POST", mqscURL, plain("DIS QMSTATUS TYPE(NATIVEHA)")).body, "HASTATUS(REBASING)")
	contains(t, f.expect(200, "POST", mqscURL, plain("DIS HEALTH")).body, "is being refilled")
	for _, command := range []string{"PING QMGR", "DIS QMSTATUS", "DELETE QLOCAL(Q)"} {
		contains(t, f.expect(503, "POST", mqscURL, plain(command)).body, "the active instance is b, on host host-b")
	}
	f.user = ""
	refusal := f.expect(503, "POST", queueURL, "hello").body
	contains(t, refusal, "the active instance is b")
	equal(t, strings.Contains(refusal, "host-b") || strings.Contains(refusal, "QM1"), false)
}

func TestAReplicaChecksLoginsAgainstItsCopy(t *testing.T) {
	onReplica(t, false).expect(503, "GET", "/metrics", "")

	f := onReplica(t, true)
	f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "watcher", Password: password}))
	f.mqsc("SET AUTHREC PRINCIPAL('watcher') OBJTYPE(QMGR) AUTHADD(CONNECT)")
	for user, status := range map[string]int{"": 401, "stranger": 401, "watcher": 403, "root": 200} {
		f.user = user
		f.expect(status, "GET", "/metrics", "")
		f.expect(status, "POST", mqscURL, plain("DIS QMSTATUS TYPE(NATIVEHA)"))
		_, err := Dial(t.Context(), Remote{URL: f.server.URL(), User: user, Password: password, OrReplica: true})
		equal(t, err == nil, status == 200)
	}
	f.check(f.manager.ChangeUser(qmgr.UserChange{Action: qmgr.RemoveUser, Name: "root"}))
	f.user = "root"
	f.until("the removed user is refused", func() bool {
		time.Sleep(100 * time.Millisecond) // each login costs a hash
		return f.send(f.request("GET", "/metrics", "")).StatusCode == 401
	})
}

func TestATenureEndsWithItsRequests(t *testing.T) {
	f := onReplica(t, true)
	deactivate := f.server.Activate(f.manager, f.admin)
	f.expect(200, "GET", "/readyz", "")
	waiting := f.later("DELETE", queueURL+"?wait=60000")
	f.awaitQueue(0, 1)
	deactivate()
	equal(t, len(f.manager.Connections()), 0)
	equal(t, (<-waiting).StatusCode, 503)
	f.expect(503, "GET", "/readyz", "")
	_, err := Dial(context.Background(), Remote{URL: f.server.URL(), User: "root", Password: password})
	contains(t, err.Error(), "the active instance is b")
}
