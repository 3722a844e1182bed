package web

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"
)

const (
	consolePath = "/ibmmq/console/"
	// consoleHeader marks the requests of the console's own script.
	consoleHeader = "Siding-Console"
	// consolePolicy lets the page load only its own files, and bars every way of making markup from a string.
	consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; " +
		"frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'; connect-src 'self'"
)

//go:embed console
var consoleFiles embed.FS

// consoleTypes is used instead of the host's table, since a browser runs no module of the wrong type.
var consoleTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
	".txt":  plainType,
}

// consoleRoutes follow api/. They serve only the script that is built in with them, so they may change with it.
var consoleRoutes = []route{
	{method: "GET", path: "greeting", serve: (*call).greeting, public: true},
	{method: "GET", path: "active", serve: (*call).isActive, public: true},
	{method: "GET", path: "session", serve: (*call).session},
	{method: "GET", path: "cluster", serve: (*call).cluster},
	{method: "GET", path: "survey", serve: (*call).survey, query: []string{"now"}},
	{method: "GET", path: "queues", serve: (*call).queues, query: []string{"filter", "system", "sort", "reverse", "skip"}},
	{method: "POST", path: "queues", serve: (*call).namedQueues},
	{method: "GET", path: "queue", serve: (*call).queue, query: []string{"name"}},
	{method: "GET", path: "messages", serve: (*call).messages, query: []string{"queue", "selector", "skip"}},
	{method: "GET", path: "topics", serve: (*call).topics, query: []string{"filter", "skip"}},
	{method: "GET", path: "subscriptions", serve: (*call).subscriptions, query: []string{"topic", "filter", "skip"}},
	{method: "POST", path: "script", serve: (*call).runScript},
	{method: "POST", path: "complete", serve: (*call).complete},
}

// standbyConsoleRoutes are those of a replica, whose console only leads to the active instance's.
var standbyConsoleRoutes = []route{
	{method: "GET", path: "greeting", serve: (*call).greetingOnStandby, public: true},
	{method: "GET", path: "active", serve: (*call).isActive, public: true},
	{method: "GET", path: "consoles", serve: (*call).consolesOnStandby, public: true}, // it checks the login itself
}

func (s *Server) addConsole(mux *http.ServeMux, routes []route) {
	for _, r := range routes {
		mux.Handle(r.method+" "+consolePath+"api/"+r.path, s.answer(latest, r.run))
	}
	mux.Handle("GET "+consolePath, s.answer(latest, (*call).consoleFile))
	mux.Handle("GET /{$}", http.RedirectHandler(consolePath, http.StatusFound))
}

// consoleFile needs no login: the files are the same for every queue manager.
func (c *call) consoleFile() error {
	name := strings.TrimPrefix(c.request.URL.Path, consolePath)
	if name == "" {
		name = "index.html"
	}
	data, err := fs.ReadFile(consoleFiles, "console/"+name)
	if err != nil {
		return failf(http.StatusNotFound, "the console has no such file; it starts at %s", consolePath)
	}
	c.header().Set("Content-Type", consoleTypes[path.Ext(name)])
	policy := consolePolicy
	if c.standby != nil {
		// The page must ask the other instances which is active, and their hosts are not told to someone who has not logged in.
		policy += " " + c.scheme() + ":"
	}
	c.header().Set("Content-Security-Policy", policy)
	_, err = c.Write(data)
	return err
}
