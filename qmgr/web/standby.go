package web

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/standby"
)

// replicaHeader asks a replica for the queue manager's name. Without it a client that looks for the
// active instance is sent on at once, and its login is not judged by a copy that may be out of date.
const replicaHeader = "Siding-Or-Replica"

// ListenStandby is Listen for an instance of a replicated queue manager. The server
// answers as a replica's, except during Activate. Only this module can make an instance.
func ListenStandby(config Config, instance *standby.Instance, log *slog.Logger) (*Server, error) {
	s, err := listen(config, instance.ServerTLS, log)
	if err == nil {
		s.standby, s.standbyAdmin = instance, admin.NewStandby(instance, log)
	}
	return s, err
}

// A tenure is the time for which the queue manager is open on this instance.
type tenure struct {
	*backend
	ctx   context.Context
	calls sync.WaitGroup
}

// Activate has a server of ListenStandby answer for an open queue manager. The function that it
// returns ends that: it ends the requests that use the queue manager, and waits for them.
func (s *Server) Activate(manager *qmgr.QueueManager, commands *admin.Admin) (deactivate func()) {
	ctx, cancel := context.WithCancel(context.Background())
	t := &tenure{backend: &backend{manager: manager, admin: commands}, ctx: ctx}
	s.setTenure(t)
	return func() {
		s.setTenure(nil)
		cancel()
		t.calls.Wait()
	}
}

func (s *Server) setTenure(t *tenure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tenure = t
}

// enterTenure returns nil on a replica. Otherwise the caller must tell the tenure's calls when it is done.
func (s *Server) enterTenure() *tenure {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tenure != nil {
		s.tenure.calls.Add(1)
	}
	return s.tenure
}

type backendKey struct{}

// standbyRoutes are all that a replica answers. None waits for a queue manager that is opening, so a monitor is always answered.
var standbyRoutes = []route{
	{method: "GET", path: "/healthz", serve: (*call).aliveOnStandby},
	{method: "GET", path: "/readyz", serve: func(*call) error { return failf(http.StatusServiceUnavailable, "this instance is a replica") }},
	{method: "GET", path: "/metrics", serve: (*call).metricsOnStandby},
}

// byRole passes each request to the active handler while the queue manager is open here.
func (s *Server) byRole(active http.Handler) http.Handler {
	monitors, rest := http.NewServeMux(), http.NewServeMux()
	for _, r := range standbyRoutes {
		monitors.Handle(r.method+" "+r.path, s.answer(latest, r.serve))
	}
	rest.Handle("POST /ibmmq/rest/{version}"+mqscPath, s.answer(latest, (*call).commandOnStandby))
	rest.Handle("GET /ibmmq/rest/{version}"+managersPath, s.answer(latest, (*call).listOnStandby))
	s.addConsole(rest, standbyConsoleRoutes)
	refuse := s.answer(latest, func(*call) error { return s.standby.PublicRefusal() })
	rest.Handle("GET "+consolePath+"api/", refuse)
	rest.Handle("/", refuse)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t, replica := s.enterTenure(), monitors
		if _, pattern := monitors.Handler(r); t == nil && pattern == "" {
			s.standby.AwaitOpen(r.Context())
			t, replica = s.enterTenure(), rest
		}
		if t == nil {
			replica.ServeHTTP(w, r)
			return
		}
		t.serve(active, w, r)
	})
}

// serve ends the request with the tenure, and after shutdownGrace its connection, as a server that ends does.
func (t *tenure) serve(handler http.Handler, w http.ResponseWriter, r *http.Request) {
	defer t.calls.Done()
	ctx, cancel := context.WithCancel(context.WithValue(r.Context(), backendKey{}, t.backend))
	defer cancel()
	answered := make(chan struct{})
	defer close(answered)
	defer context.AfterFunc(t.ctx, func() {
		cancel()
		select {
		case <-answered:
		case <-time.After(shutdownGrace):
			_ = ctx.Value(clientConnKey{}).(clientConn).conn.Close()
		}
	})()
	handler.ServeHTTP(w, r.WithContext(ctx))
}

// aliveOnStandby asks the instance for its status, so that a deadlock shows as no answer.
func (c *call) aliveOnStandby() error {
	c.standby.Status()
	return c.probe(nil)
}

// admitOnStandby takes no cookie, since logins are kept by the active instance.
func (c *call) admitOnStandby() error {
	login := c.caller()
	var given bool
	if login.User, login.Password, given = c.request.BasicAuth(); !given && len(login.Certificates) == 0 {
		return unauthenticated("give a user and password by basic authentication, or a client certificate")
	}
	loggedIn, err := c.standby.Admit(c.ctx, login)
	if !loggedIn && reason.Of(err) == reason.NotAuthorized {
		return unauthenticated(err.Error())
	}
	return err
}

func (c *call) metricsOnStandby() error {
	if err := c.admitOnStandby(); err != nil {
		return err
	}
	return c.serveReadings(func() (*readings, error) {
		r := &readings{name: c.standby.Name, values: map[series]float64{}}
		group := c.standby.Status()
		add(r, readiness, 0)
		r.readGroup(&group)
		return r, nil
	})
}

func (c *call) listOnStandby() error {
	if c.request.Header.Get(replicaHeader) == "" {
		return c.standby.PublicRefusal()
	}
	if err := c.admitOnStandby(); err != nil {
		return err
	}
	return c.writeJSON(http.StatusOK, managerList{[]managerEntry{{c.standby.Name, "replica"}}})
}

func (c *call) commandOnStandby() error {
	if err := c.checkCSRF(); err != nil {
		return err
	}
	if err := c.admitOnStandby(); err != nil {
		return err
	}
	if err := c.checkManager(c.standby.Name); err != nil {
		return err
	}
	if err := c.readQuery(func(name string) bool { return name == "detail" }); err != nil {
		return err
	}
	text, answer, err := c.readCommand()
	if err != nil {
		return err
	}
	if !admin.AnswersOnStandby(text) {
		return c.standby.Refusal()
	}
	return answer.run(func(emit func(mqsc.Message) error) (mqsc.Outcome, error) {
		return c.standbyAdmin.Execute(c.ctx, text, emit)
	})
}
