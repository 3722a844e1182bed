package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

func resolve(t *testing.T, target, scheme string) Endpoints {
	t.Helper()
	all, err := Options{}.Resolve(target, scheme)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestHostsShareTheLoginAndThePath(t *testing.T) {
	var got []string
	for _, e := range resolve(t, "https://ops:a,b@c@one:1,two,[::1]:3/QM1", "http") {
		got = append(got, fmt.Sprint(&e.URL, " ", e.TLS.ServerName, " ", e.User, " ", e.Password, " ", e.manager))
	}
	want := []string{"https://one:1 one ops a,b@c QM1", "https://two:443 two ops a,b@c QM1", "https://[::1]:3 ::1 ops a,b@c QM1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for _, hosts := range []string{"a,", ",a", "a,,b", "a:x,b", "a,http://b", "a/QM1,b", "a,b?x"} {
		if _, err := (Options{}).Resolve("http://ops:secret@"+hosts, "http"); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", hosts, err)
		}
	}
}

func TestASearchEndsAsSoonAsItCan(t *testing.T) {
	refused := &qmgr.Refusal{Code: NotAuthorized, Text: "refused"}
	for hosts, want := range map[string]string{
		"active,frozen,down":   "active <nil> 0s",
		"down,down,active":     "active <nil> 0s",
		"frozen,frozen,active": "active <nil> 200ms",
		"elected,frozen,down":  "elected <nil> 1s",
		"frozen,refuses":       " refused 100ms",
		"frozen,down":          " no host had the active queue manager within 10s (2059): amqp://frozen:5672 did not answer; it is down 10s",
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			search := Search[string]{Connect: func(ctx context.Context, e *Endpoint) (string, error) {
				switch host := e.URL.Hostname(); {
				case host == "active", host == "elected" && time.Since(began) >= time.Second:
					return host, nil
				case host == "refuses":
					return "", refused
				case host == "frozen":
					<-ctx.Done()
					return "", ctx.Err()
				}
				return "", errors.New("it is down")
			}}
			found, _, err := search.Find(t.Context(), resolve(t, "amqp://"+hosts, "amqp"), ConnectTimeout)
			if got := fmt.Sprint(found, " ", err, " ", time.Since(began)); got != want {
				t.Errorf("%s: got %q, want %q", hosts, got, want)
			}
		})
	}
}

func TestACommandIsSentAgainOnlyIfItDidNotRun(t *testing.T) {
	const notActive = `{"error":[{"msgId":"SIDW0503E","message":"SIDW0503E: it is a replica","reasonCode":2059}]}`
	for name, c := range map[string]struct {
		answer   func(http.ResponseWriter)
		repeated bool
	}{
		"refused": {repeated: true, answer: func(w http.ResponseWriter) { http.Error(w, notActive, http.StatusServiceUnavailable) }},
		"cut":     {answer: func(http.ResponseWriter) { panic(http.ErrAbortHandler) }},
		"in doubt": {answer: func(w http.ResponseWriter) {
			_, _ = io.WriteString(w, `{"commandResponse":[{"reasonCode":2009,"detail":{}}]}`)
		}},
	} {
		// The first instance is active until it is sent a command, and then the second is.
		var commands atomic.Int32
		instance := func(first bool) string {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case first != (commands.Load() == 0):
					http.Error(w, notActive, http.StatusServiceUnavailable)
				case r.Method == http.MethodGet:
					_, _ = io.WriteString(w, `{"qmgr":[{"name":"QM1"}]}`)
				case commands.Add(1) == 1:
					c.answer(w)
				default:
					_, _ = io.WriteString(w, `{"commandResponse":[]}`)
				}
			}))
			t.Cleanup(server.Close)
			return server.Listener.Addr().String()
		}
		commander, err := resolve(t, "http://"+instance(false)+","+instance(true), "http").DialREST(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		_, err = commander.Execute(t.Context(), "CLEAR QLOCAL(Q)", func(mqsc.Message) error { return nil })
		if (err == nil) != c.repeated || (commands.Load() == 2) != c.repeated {
			t.Errorf("%s: it was sent %d times, and gave %v", name, commands.Load(), err)
		}
	}
}
