package web

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type openAPI struct {
	Paths map[string]map[string]struct {
		Security   *[]any
		Servers    []any
		Parameters []struct {
			Ref string `json:"$ref"`
		}
		Responses map[string]any
	}
	Components struct {
		Parameters map[string]struct{ Name, In string }
	}
}

var published = func() (api openAPI) { return must(api, json.Unmarshal(description, &api)) }

// described reports whether the description lists a status. A request for no route needs none.
func described(r *http.Request, status int) bool {
	for path, operations := range published().Paths {
		pattern := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.Replace(path, "{topic}", ".+", 1), "[^/]+")
		operation, ok := operations[strings.ToLower(r.Method)]
		if operation.Servers == nil {
			pattern = "(" + basePath + "|" + strictPath + ")[123]" + pattern + "/?"
		}
		if ok && regexp.MustCompile("^"+pattern+"$").MatchString(r.URL.EscapedPath()) {
			return operation.Responses[strconv.Itoa(status)] != nil
		}
	}
	return status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}

func TestDescriptionMatchesRoutes(t *testing.T) {
	api := published()
	for _, r := range slices.Concat(routes, monitorRoutes) {
		operation, ok := api.Paths[r.path][strings.ToLower(r.method)]
		if !ok {
			t.Errorf("%s %s is not described", r.method, r.path)
			continue
		}
		delete(api.Paths[r.path], strings.ToLower(r.method))
		in := map[string][]string{}
		for _, ref := range operation.Parameters {
			p := api.Components.Parameters[strings.TrimPrefix(ref.Ref, "#/components/parameters/")]
			in[p.In] = append(in[p.In], p.Name)
		}
		equal(t, strings.Join(in["query"], " "), strings.Join(r.query, " "))
		equal(t, operation.Security != nil, r.public)
		equal(t, slices.Contains(in["header"], csrfHeader), !r.public && r.method != "GET")
		equal(t, len(in["path"]), strings.Count(r.path, "{"))
		for _, name := range in["path"] {
			contains(t, r.path, "{"+name+"}")
		}
		for _, name := range in["header"] {
			if err := new(draft).set(name, ""); strings.HasPrefix(name, "ibm-mq-md-") && err != nil && strings.Contains(err.Error(), "no header") {
				t.Errorf("%s is described, but a put does not take it", name)
			}
		}
	}
	for path, left := range api.Paths {
		if len(left) > 0 {
			t.Errorf("%v %s is described, but is no route", slices.Collect(maps.Keys(left)), path)
		}
	}
}

func TestDescriptionHasNoDanglingReference(t *testing.T) {
	var api struct{ Components map[string]map[string]any }
	must(0, json.Unmarshal(description, &api))
	for _, ref := range regexp.MustCompile(`"#/components/(\w+)/([^"]+)"`).FindAllStringSubmatch(string(description), -1) {
		if api.Components[ref[1]][ref[2]] == nil {
			t.Errorf("%s leads nowhere", ref[0])
		}
	}
}

func TestPathsAndMethods(t *testing.T) {
	f := start(t)
	equal(t, f.expect(200, "GET", v3+"/openapi.json", "", "Authorization:").body, string(description))
	f.expect(404, "GET", "/ibmmq/rest/v4/login", "")
	equal(t, f.expect(405, "PUT", queueURL, "").Header.Get("Allow"), "POST, GET, DELETE")
	equal(t, f.expect(404, "GET", strings.Replace(queueURL, "QM1", "QM2", 1), "").problem().ReasonCode, 2087)

	f.mqsc("DEFINE QLOCAL('a/b%c')")
	escaped := v3 + "/messaging/qmgr/QM1/queue/a%2Fb%25c/message"
	f.expect(201, "POST", escaped, "hello")
	equal(t, f.expect(200, "GET", escaped, "").body, "hello")
}

func TestEveryRouteIsGuarded(t *testing.T) {
	f := start(t)
	f.expect(201, "POST", queueURL, "stays")
	for _, r := range routes {
		if r.public {
			continue
		}
		path := v3 + strings.NewReplacer("{qmgr}", "QM1", "{queue}", "Q").Replace(r.path)
		contains(t, f.expect(401, r.method, path, "", "Authorization:").Header.Get("WWW-Authenticate"), "Basic")
		f.expect(401, r.method, path, "", "Authorization:", "Cookie: LtpaToken2=stale")
		if r.method != "GET" {
			contains(t, f.expect(403, r.method, path, "", csrfHeader+":").body, csrfHeader)
		}
	}
	f.awaitQueue(1, 0)
}
