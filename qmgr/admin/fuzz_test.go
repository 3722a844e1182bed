package admin

import (
	"log/slog"
	"regexp"
	"strings"
	"testing"
)

// definitions are the commands that neither dial nor wait.
var definitions = regexp.MustCompile(`(?i)^(DEF|DEFINE|ALTER|DELETE|DIS|DISPLAY|SET|CLEAR) `)

// Any command has an answer that is safe to print, and leaves the queue manager working.
func FuzzCommand(f *testing.F) {
	for _, seed := range []string{
		"DEFINE QLOCAL(Q) CLUSTER(C) MAXDEPTH(5) ADDRESS('a.b') ROUTING(MULTICAST) FILTER('n > 1') REPLACE",
		"DEFINE QALIAS(A) TARGET(Q) REPLACE", "ALTER QMGR DEADQ(Q) CLWLMODE(ON_DEMAND) REDISTDL(0)", "DELETE QLOCAL(Q) PURGE",
		"DEFINE NAMELIST(N) NAMES(A,B) REPLACE", "DEFINE ADDRSET('a.#') CLWLMODE(OFF) REPLACE",
		"DIS QL(*) WHERE(DESCR LK 'a*') ALL", "DISPLAY QSTATUS(*) TYPE(HANDLE)", "DISPLAY ROUTE(Q)",
		"SET AUTHREC PROFILE('Q.**') OBJTYPE(QUEUE) PRINCIPAL('ann') AUTHADD(PUT,GET)",
		"SET CHLAUTH('TO.*') TYPE(ADDRESSMAP) ADDRESS('127.0.*.1-9') USERSRC(NOACCESS) ACTION(REPLACE)",
	} {
		f.Add(seed)
	}
	manager := startIsolated(f)
	admin := New(manager, slog.New(slog.DiscardHandler))
	f.Fuzz(func(t *testing.T, command string) {
		if !definitions.MatchString(command) {
			return
		}
		report, outcome := fixture{T: t}.reply(admin, command)
		if report == "" || strings.ContainsAny(report, "\x1b\r\x00\u009b") || manager.Err() != nil {
			t.Fatalf("%+v with the report %q, and the queue manager says %v", outcome, report, manager.Err())
		}
	})
}
