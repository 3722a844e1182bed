package web

import (
	"embed"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"path"
	"strings"
)

const (
	consolePath = "/ibmmq/console/"
	// consoleHeader marks the requests of the console's own script.
	consoleHeader = "Siding-Console"
	// consolePolicy lets the page load only its own files, and bars every way of making markup from a string.
	consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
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
	{method: "GET", path: "session", serve: (*call).session},
	{method: "GET", path: "cluster", serve: (*call).cluster},
	{method: "GET", path: "queues", serve: (*call).queues, query: []string{"name", "filter", "system", "sort", "skip"}},
	{method: "GET", path: "messages", serve: (*call).messages, query: []string{"queue", "selector", "skip"}},
	{method: "POST", path: "script", serve: (*call).runScript},
	{method: "POST", path: "complete", serve: (*call).complete},
}

func (s *Server) addConsole(mux *http.ServeMux) {
	for _, r := range consoleRoutes {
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
	c.header().Set("Content-Security-Policy", consolePolicy)
	_, err = c.Write(data)
	return err
}

func (c *call) fromConsole() bool { return c.request.Header.Values(consoleHeader) != nil }

// cookie names the login cookie. A browser sends a host's cookies to all of its ports,
// so the consoles of two queue managers there would log each other out if they shared a name.
func (c *call) cookie() string {
	if c.fromConsole() {
		return fmt.Sprintf("%s_%d", cookieName, c.listener.Addr().(*net.TCPAddr).Port)
	}
	return cookieName
}

func (c *call) session() error {
	return c.writeJSON(http.StatusOK, struct {
		Manager string `json:"manager"`
		User    string `json:"user"`
	}{c.manager.Name(), c.connection.User()})
}
