package mqsc

import (
	"maps"
	"strings"
	"testing"
)

func mustParse(t testing.TB, text string) *Command {
	t.Helper()
	command, err := Statement{Text: text}.Parse()
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return command
}

func TestValuesAreCanonical(t *testing.T) {
	for _, c := range []struct {
		text, action, name string
		values             map[Attr]string
	}{
		{"def ql(orders) maxdepth(010) put(disabled)", "DEFINE QLOCAL", "ORDERS", map[Attr]string{"MAXDEPTH": "10", "PUT": "DISABLED"}},
		{"DEFINE,QLOCAL ( 'my-q' )\tNOSHARE,,TRIGGER", "DEFINE QLOCAL", "my-q", map[Attr]string{"SHARE": "NO", "TRIGGER": "YES"}},
		{"ALT QL(A)DESCR('it''s (so), é')CLWLRANK(9)", "ALTER QLOCAL", "A", map[Attr]string{"DESCR": "it's (so), é", "CLWLRANK": "9"}},
		{"ALTER QL(A) CLUSTER(' ') DESCR('') BOQNAME( )", "ALTER QLOCAL", "A", map[Attr]string{"CLUSTER": "", "DESCR": "", "BOQNAME": ""}},
		{"DEF CHL(C) CONNAME('h(1),g') CHLTYPE(clusrcvr) COMPMSG(rle, none) KAINT(auto)", "DEFINE CHANNEL", "C",
			map[Attr]string{"CONNAME": "h(1),g", "COMPMSG": "RLE,NONE", "KAINT": "AUTO"}},
		{"RES CHL(C) ACTION(COMMIT)", "RESOLVE CHANNEL", "C", nil},
		{"ref cluster(*)", "REFRESH CLUSTER", "*", nil},
		{"dis chs('to*')", "DISPLAY CHSTATUS", "to*", nil},
	} {
		got := mustParse(t, c.text)
		if got.Action() != c.action || got.Name != c.name || !maps.Equal(got.values, c.values) {
			t.Errorf("%s: got %s %q %q", c.text, got.Action(), got.Name, got.values)
		}
	}
}

func TestOptionsHaveDefaults(t *testing.T) {
	stop := mustParse(t, "STOP CHANNEL(C) IGNSTATE(YES)")
	if stop.Option("MODE") != "QUIESCE" || !stop.Flag("IGNSTATE") || mustParse(t, "DEF QL(A) NOREPLACE").Flag("REPLACE") {
		t.Errorf("got %v", stop.options)
	}
}

func TestErrorsNameTheWordAndWhatWasExpected(t *testing.T) {
	for text, want := range map[string]string{
		"DEFI QL(A)":                  "at DEFI: expected ALTER, CLEAR, DEFINE,",
		"DEL QL(A)":                   "at DEL: expected ALTER,",
		"DEFINE":                      "at the end: expected ADDRSET, ",
		"CLEAR CHANNEL(A)":            "at CHANNEL: expected QLOCAL, ROLLBACK or TOPICSTR after CLEAR",
		"DEFINE QLOCAL":               "at QLOCAL: expected a name in parentheses",
		"DEFINE QL(' ')":              "at QL(' '): expected a name",
		"ALTER QMGR(QM1)":             "at QMGR(QM1): expected no name",
		"DELETE QL(A*)":               "takes no generic name",
		"REFRESH CLUSTER(A*)":         "takes no generic name",
		"DISPLAY QL(A*B)":             "which may end in one *",
		"DEFINE QL(my-q)":             "in quotes, up to 255 and also - and commas",
		"DEFINE QL('a+b')":            "QLOCAL must be a name",
		"DEFINE QL(ſ)":                "QLOCAL must be a name",
		"DEF QL(A) CLWLRANK(10)":      "at CLWLRANK(10): CLWLRANK must be a number from 0 to 9",
		"DEF QL(A) CLWLRANK()":        "at CLWLRANK(): CLWLRANK must be a number from 0 to 9",
		"DEF QL(A) CLWLRANK(-1)":      "CLWLRANK must be a number from 0 to 9",
		"DEF QL(A) CLWLRANK":          "CLWLRANK needs a value in parentheses: expected a number from 0 to 9",
		"DEF QL(A) MAXDEPTH(5,000)":   "MAXDEPTH must be a number",
		"DEF QL(A) MAXDEPTH(0x10)":    "MAXDEPTH must be a number",
		"ALTER CHL(A) CLWLWGHT(0)":    "at CLWLWGHT(0): CLWLWGHT must be a number from 1 to 99",
		"DEF QL(A) DEFBIND(NEVER)":    "DEFBIND must be OPEN, NOTFIXED or GROUP",
		"DEF QL(A) MAXDEPT(1)":        "at MAXDEPT: expected a keyword of DEFINE QLOCAL",
		"DEF QL(A) CURDEPTH(1)":       "CURDEPTH is read-only",
		"DEF QL(A) SHARE(YES)":        "expected SHARE or NOSHARE with no value",
		"DEF QL(A) NOMAXDEPTH":        "at NOMAXDEPTH: expected a keyword",
		"DEF QL(A) REPLACE NOREPLACE": "at NOREPLACE: REPLACE was already given",
		"DEF QL(A) DESCR(two words)":  "in single quotes",
		"DEF QL(A) DESCR(a&b)":        "in single quotes",
		"DEF QL(A) DESCR('open)":      "at 'open): the quote is not closed",
		"DEF QL(A) DESCR('\x1b[2J')":  `at DESCR('\x1b[2J'): DESCR must be text of up to 64 characters, with no control`,
		"DEF QL(A) DESCR('\uFFFD')":   "not UTF-8",
		"DEF QL(A) DESCR(‘x’)":        "curly quotes",
		"DEF QL(${NAME})":             "placeholder",
		"DEF\u00a0QL(A)":              "non-breaking space",
		"# note":                      "a comment is a line of its own",
		"DEF QL(A":                    "at QL(A: expected )",
		"DEF QL(A))":                  "at ): expected a keyword",
		"'DEF'":                       "at 'DEF': expected ALTER,",
		",":                           "at the end: expected ALTER,",
		"PING QMGR NOW":               "at NOW: expected nothing more after PING QMGR",
		"DELETE QL(A) MAXDEPTH(1)":    "expected a keyword of DELETE QLOCAL",
		"SUSPEND QMGR":                "at the end: expected CLUSTER(name)",
		"DEF CHL(A) CLUSTER(C)":       "expected CHLTYPE, which must be CLUSSDR, CLUSRCVR, SDR",
		"DEF CHL(A) CHLTYPE(OTHER)":   "CHLTYPE must be CLUSSDR, CLUSRCVR, SDR",

		"DEF CHL(A23456789012345678901) CHLTYPE(CLUSSDR)":        "a name of up to 20",
		"DEF CHL(A) CHLTYPE(CLUSSDR) NETPRTY(1)":                 "at NETPRTY: expected a keyword of DEFINE CHANNEL with CHLTYPE(CLUSSDR)",
		"DEF CHL(A) CHLTYPE(CLUSSDR) CONNAME(h(1414))":           "at CONNAME(h(: expected ) before another (",
		"DEF CHL(A) CHLTYPE(CLUSSDR) CONNAME('h:1414')":          "CONNAME must be 'host(port)'",
		"DEF CHL(A) CHLTYPE(CLUSSDR) PASSWORD('much too long!')": "at PASSWORD: PASSWORD must be",
		"RESET CLUSTER(C) ACTION(FORCEREMOVE)":                   "expected QMNAME(name) or QMID(text)",
		"RESET CLUSTER(C) ACTION(FORCEREMOVE) QMNAME(A) QMID(B)": "expected only one of",

		"DIS QL(*) MAXDEPTH(5)":                    "write WHERE(MAXDEPTH EQ value)",
		"DIS QL(*) WHERE(CURDEPTH > 0)":            "at >: expected EQ, NE, LT, GT, LE or GE after CURDEPTH",
		"DIS QL(*) WHERE(PUT GT ENABLED)":          "at GT: expected EQ or NE",
		"DIS QL(*) WHERE(CURDEPTH GT MANY)":        "CURDEPTH must be a number",
		"DIS QL(*) WHERE(DEPTH GT 0)":              "at DEPTH: expected an attribute that DISPLAY QLOCAL shows",
		"DIS QL(*) WHERE(CURDEPTH GT 0 AND)":       "expected one attribute, operator and value",
		"DIS QL(*) WHERE(CLUSTER EQ A) CLUSTER(B)": "CLUSTER already selects",
		"DIS CHL(*) WHERE(PASSWORD LK 'a*')":       "expected an attribute",
	} {
		if _, err := (Statement{Text: text}).Parse(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestConnames(t *testing.T) {
	for conname, want := range map[string]string{
		"h1(1414),h2": "h1:1414 h2:1414", " a.b (7) , ::1(8)": "a.b:7 [::1]:8", "[::1]": "[::1]:1414", "(1415)": ":1415", " ": "",
		"h(0)": "error", "h(65536)": "error", "h:1": "error", "h(1": "error", "a,": "error", "a b": "error",
	} {
		addresses, err := ParseConname(conname)
		got := strings.Join(addresses, " ")
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", conname, got, want)
		}
	}
}

// Any text is either a command or an error that is safe to print, and can be completed.
func FuzzAnyText(f *testing.F) {
	for _, seed := range []string{
		"DEF CHL(A) CHLTYPE(CLUSSDR) CONNAME('h(1)') +\n REPLACE;", "dis ql(*) where(curdepth gt 0) all", "help def ql", "((('", "\x1b\xff\x00 (",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		Complete(script, func(string, Attr) []string { return []string{"A", "b"} })
		for _, statement := range readAll(t, script) {
			report := statement.Echo(1)
			if help, ok := statement.Help(); ok {
				report += help.String()
			} else if _, err := statement.Parse(); err != nil {
				for _, message := range err.(*SyntaxError).Messages() {
					report += message.String()
				}
			}
			if strings.ContainsAny(report, "\x1b\r\x00\u009b") {
				t.Errorf("control character in %q", report)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		mustParse(b, "DEFINE QLOCAL(ORDERS) CLUSTER(DEMO) CLWLRANK(3) CLWLPRTY(1) DEFBIND(NOTFIXED) DESCR('Orders') REPLACE")
	}
}
