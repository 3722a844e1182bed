package web

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/reason"
)

const (
	basePath   = "/ibmmq/rest/v"
	csrfHeader = "ibm-mq-rest-csrf-token"

	managersPath = "/admin/qmgr"
	managerPath  = managersPath + "/{qmgr}"
	mqscPath     = "/admin/action/qmgr/{qmgr}/mqsc"
	messagePath  = "/messaging/qmgr/{qmgr}/queue/{queue}/message"
)

// version is that of the API, from 1 to latest. They differ only in how ids are spelt.
type version int

const latest version = 3

type route struct {
	method, path string
	serve        func(*call) error
	// pattern, if it is set, is what the server matches in place of the path that is described.
	pattern string
	// public routes need no login and no CSRF header.
	public bool
	// needsNoRight routes need the CSRF header, and look at the credentials themselves.
	needsNoRight bool
	// query names the parameters that it takes.
	query []string
	// list routes also answer with a slash at the end.
	list bool
}

var (
	oneObjectQuery = []string{"attributes", "status"}
	objectsQuery   = []string{"attributes", "status", "name", "type", "filter"}
)

var routes = []route{
	{method: "GET", path: "/openapi.json", serve: (*call).describe, public: true},
	{method: "POST", path: "/login", serve: (*call).logIn, public: true},
	{method: "GET", path: "/login", serve: (*call).whoAmI},
	{method: "DELETE", path: "/login", serve: (*call).logOut, needsNoRight: true},
	{method: "GET", path: "/admin/installation", serve: (*call).listInstallations, query: []string{"attributes"}, list: true},
	{method: "GET", path: "/admin/installation/{installation}", serve: (*call).listInstallations, query: []string{"attributes"}},
	{method: "GET", path: managersPath, serve: (*call).listManagers, query: []string{"attributes", "status", "state"}, list: true},
	{method: "GET", path: managerPath, serve: (*call).listManagers, query: oneObjectQuery, list: true},
	{method: "GET", path: managerPath + "/queue", serve: (*call).listQueues, query: objectsQuery, list: true},
	{method: "GET", path: managerPath + "/queue/{queue}", serve: (*call).listQueues, query: oneObjectQuery},
	{method: "GET", path: managerPath + "/channel", serve: (*call).listChannels, query: objectsQuery, list: true},
	{method: "GET", path: managerPath + "/channel/{channel}", serve: (*call).listChannels, query: oneObjectQuery},
	{method: "POST", path: mqscPath, serve: (*call).runCommand, query: []string{"detail"}},
	{method: "POST", path: applyPath, serve: (*call).apply},
	{method: "POST", path: usersPath, serve: (*call).users},
	{method: "POST", path: dumpPath, serve: (*call).dump},
	{method: "POST", path: planPath, serve: (*call).planCommand},
	{method: "POST", path: messagePath, serve: (*call).put},
	{method: "POST", path: topicPath, pattern: topicPattern, serve: (*call).publish, query: []string{"retain"}},
	{method: "GET", path: messagePath, serve: (*call).browse, query: []string{"correlationId", "messageId"}},
	{method: "DELETE", path: messagePath, serve: (*call).get, query: []string{"correlationId", "messageId", "wait"}},
	{method: "GET", path: messagePath + "list", serve: (*call).list, query: []string{"correlationId", "messageId", "limit"}},
}

//go:embed openapi.json
var description []byte

func (c *call) describe() error {
	c.header().Set("Content-Type", jsonType)
	_, err := c.Write(description)
	return err
}

func (s *Server) handler() http.Handler {
	mux, allowed := http.NewServeMux(), map[string][]string{}
	handle := func(v version, path string, r route) {
		allowed[path] = append(allowed[path], r.method)
		mux.Handle(r.method+" "+path, s.answer(v, r.run))
	}
	for v := version(1); v <= latest; v++ {
		for _, r := range routes {
			for _, base := range []string{basePath, strictPath} {
				handle(v, fmt.Sprint(base, v, cmp.Or(r.pattern, r.path)), r)
				if r.list {
					handle(v, fmt.Sprint(base, v, r.path, "/{$}"), r)
				}
			}
		}
	}
	for _, r := range monitorRoutes {
		handle(latest, r.path, r)
	}
	for path, methods := range allowed {
		list := strings.Join(methods, ", ")
		mux.Handle(path, s.answer(latest, func(c *call) error {
			c.header().Set("Allow", list)
			return failf(http.StatusMethodNotAllowed, "this path takes only %s", list)
		}))
	}
	s.addConsole(mux, consoleRoutes)
	mux.Handle("/", s.answer(latest, func(*call) error {
		return failf(http.StatusNotFound, "there is no such path; %s%d/openapi.json lists them", basePath, latest)
	}))
	if s.standby != nil {
		return s.byRole(mux)
	}
	return mux
}

// run makes the checks that all routes share. Only a user learns more of the queue manager than its name.
func (r route) run(c *call) error {
	if r.public {
		return r.serve(c)
	}
	if err := c.checkCSRF(); err != nil {
		return err
	}
	if r.needsNoRight {
		return r.serve(c)
	}
	login, err := c.credentials()
	if err != nil {
		return err
	}
	var cancel context.CancelCauseFunc
	c.ctx, cancel = context.WithCancelCause(c.ctx)
	defer cancel(nil)
	if err := c.connect(login, cancel); err != nil {
		return err
	}
	defer c.connection.Close()

	if err := c.checkManager(c.manager.Name()); err != nil {
		return err
	}
	if err := c.readQuery(func(name string) bool { return slices.Contains(r.query, name) }); err != nil {
		return err
	}
	if r.method != "POST" {
		// net/http watches for a client's going only once the body has been read.
		if _, err := c.readBody(maxLoginBytes); err != nil {
			return err
		}
	}
	return r.serve(c)
}

func (c *call) checkCSRF() error {
	if method := c.request.Method; method != "GET" && method != "HEAD" && c.request.Header.Values(csrfHeader) == nil {
		return failf(http.StatusForbidden, "a %s needs the header %s, with any value", method, csrfHeader)
	}
	return nil
}

// checkManager refuses a path that names another queue manager.
func (c *call) checkManager(own string) error {
	if name := c.request.PathValue("qmgr"); name != "" && name != own {
		return &failure{http.StatusNotFound, reason.UnknownManager, fmt.Sprintf("this is queue manager %s, not %.60q", own, name)}
	}
	return nil
}
