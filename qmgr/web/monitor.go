package web

import (
	"io"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// monitorRoutes are at the root, where monitors look by default.
var monitorRoutes = []route{
	{method: "GET", path: "/healthz", serve: func(c *call) error { return c.probe(c.manager.Alive()) }, public: true},
	{method: "GET", path: "/readyz", serve: func(c *call) error { return c.probe(c.manager.Ready()) }, public: true},
	{method: "GET", path: "/metrics", serve: (*call).metrics},
}

func (c *call) probe(problem error) error {
	if problem != nil {
		return failf(http.StatusServiceUnavailable, "%v", problem)
	}
	c.header().Set("Content-Type", "text/plain; charset=utf-8")
	_, err := io.WriteString(c, "ok\n")
	return err
}

func (c *call) metrics() error {
	if err := c.connection.Allow(auth.Display, auth.Manager, ""); err != nil {
		return c.connection.Refused(access.Requesting, "/metrics", err)
	}
	return c.serveReadings(func() (*readings, error) { return takeReadings(c.manager, c.connection) })
}

// serveReadings has a registry for each request, since what it holds depends on the user's rights.
func (c *call) serveReadings(take func() (*readings, error)) error {
	defer c.scrapes.Add(-1)
	if c.scrapes.Add(1) > c.limits.scrapes {
		return reason.ResourceProblem.Refuse("the request was", "/metrics answers %d requests at once", c.limits.scrapes)
	}
	readings, err := take()
	if err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(readings, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorLog: slog.NewLogLogger(c.log.Handler(), slog.LevelWarn)}).ServeHTTP(pacedResponse{c}, c.request)
	return nil
}

// pacedResponse applies the call's write deadlines to another package's handler.
type pacedResponse struct{ *call }

func (p pacedResponse) Header() http.Header  { return p.header() }
func (p pacedResponse) WriteHeader(code int) { p.status(code) }
