package mqsc

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// errorsIn returns every error of a script, as line:column: problem.
func errorsIn(t *testing.T, script string) []string {
	t.Helper()
	var found []string
	for _, statement := range readAll(t, script) {
		_, err := statement.Parse()
		if fault, ok := errors.AsType[*SyntaxError](err); ok {
			for _, each := range fault.All() {
				found = append(found, fmt.Sprintf("%d:%d: %s", each.Line, each.Column, each.Problem))
			}
		}
	}
	return found
}

func TestMisspeltWordsGetASuggestion(t *testing.T) {
	for text, want := range map[string]string{
		"DEFNIE QL(A)":                   "DEFINE",
		"del ql(a)":                      "DELETE",
		"DEFINE QLOCL(A)":                "QLOCAL",
		"DEF QL(A) maxdpeth(1)":          "MAXDEPTH",
		"DEF QL(A) DESCRIPTION('x')":     "DESCR",
		"DEF QL(A) NOSHAR":               "NOSHARE",
		"DEF QL(A) REPLCE":               "REPLACE",
		"DEF QL(A) PUT(DISABLE)":         "DISABLED",
		"DEF CHL(A) CHLTYPE(CLUSRCV)":    "CLUSRCVR",
		"DIS QL(*) WHERE(CURDEPT GT 0)":  "CURDEPTH",
		"DIS QL(*) WHER(CURDEPTH GT 0)":  "WHERE",
		"DEF QL(A) COLOUR(RED)":          "",
		"DEF QL(A) DEFBIND(SOMETIMES)":   "",
		"DEF QL(A) MAXDEPTH(1234567890)": "",
	} {
		found := errorsIn(t, text)
		if len(found) != 1 {
			t.Fatalf("%s: got %q", text, found)
		}
		if _, got, _ := strings.Cut(found[0], "; did you mean "); strings.TrimSuffix(got, "?") != want {
			t.Errorf("%s: got %s, want %q", text, found[0], want)
		}
	}
}

func TestEveryErrorHasItsLineAndColumn(t *testing.T) {
	var places []string
	for _, found := range errorsIn(t, "  DEF QL(A) DESCR('é') CLWLRANK(10) +\n* note\n\t MAXDEPT(1) -\n   PUT(NO))\nDIS QL(*) WHERE(X GT 0) Y\n") {
		place, _, _ := strings.Cut(found, ": ")
		places = append(places, place)
	}
	if want := []string{"1:24", "3:3", "4:4", "4:11", "5:17", "5:25"}; !slices.Equal(places, want) {
		t.Errorf("got %q, want %q", places, want)
	}
	if found := errorsIn(t, "DEF QL(A)"+strings.Repeat(" X", 100)); len(found) != maxErrors {
		t.Errorf("got %d errors in one command", len(found))
	}
}

func TestPastedTextGetsOneErrorThatNamesItsCause(t *testing.T) {
	for _, c := range []struct{ script, place, cause string }{
		{"DEF QL(A) +\n DESCR(‘two words’)", "2:2", "curly quotes"},
		{"DEF QL(“a”)", "1:5", "curly quotes"},
		{"DEF QL(A) DESCR('half’)", "1:17", "curly quotes"},
		{"DEF QL(A)\u00a0REPLACE", "1:10", "non-breaking space"},
		{"DEF QL(A) +\n\u00a0\u00a0 REPLACE", "2:1", "non-breaking space"},
		{"DEF QL(A\u200b)", "1:5", "invisible character"},
		{"# it's a ruler ----\nDEF QL(A)", "1:1", "a comment is a line of its own"},
		{"DEF QL(A) +\n  # it's big\n MAXDEPTH(9)", "2:3", "a comment is a line of its own"},
		{"DEF QL(A) # it's for orders", "1:11", "a comment is a line of its own"},
		{"DEF QL(A) +\n MAXDEPTH(${DEPTH})", "2:2", "placeholder"},
		{"DEF QL('${APP}.IN')", "1:5", "placeholder"},
		{"DEF QL({{ name }})", "1:5", "placeholder"},
		{"DEF CHL(A) CHLTYPE(CLUSSDR) CONNAME('${HOST}(1414)')", "1:29", "placeholder"},
		{"DEF QL(A) DESCR('open) +\n CLUSTER('C') +\n BOQNAME('B')", "1:17", "quote is not closed"},
		{"DEF QL(A) DESCR('open) +\n CLUSTER(' ')", "1:17", "quote is not closed"},
		{"DEF CHL(A) CHLTYPE(CLUSSDR) DESCR('open) +\n CONNAME('h(1)')", "1:35", "quote is not closed"},
		{"DEF QL(A) DESCR('shut') +\n CLUSTER('C)", "2:10", "quote is not closed"},
		{"DEF QL(A) DESCR('it's')", "1:17", "'' for a quote"},
		{"DEF QL(A)\n MAXDEPTH(1)", "2:2", "end that one with +"},
		{"DEF QL(A)      00000100", "1:16", "sequence numbers"},
		{"D\x00E\x00F\x00", "1:1", "UTF-16 without a byte order mark"},
	} {
		if found := errorsIn(t, c.script); len(found) != 1 || !strings.HasPrefix(found[0], c.place+": ") || !strings.Contains(found[0], c.cause) {
			t.Errorf("%q: got %q, want %s and %q", c.script, found, c.place, c.cause)
		}
	}
}

func TestHashCommentSwallowsNoCommand(t *testing.T) {
	if statements := readAll(t, "# -----\nPING QMGR\n\uFEFFPING QMGR"); len(statements) != 3 || statements[1].Text != "PING QMGR" || statements[2].Text != "PING QMGR" {
		t.Errorf("got %+v", statements)
	}
}

func TestQuotedPlaceholderGetsARemark(t *testing.T) {
	statement := readAll(t, "DEF QL(A) DESCR('for ${APP}')")[0]
	if _, err := statement.Parse(); err != nil || len(statement.Remarks()) != 1 || !strings.HasPrefix(statement.Remarks()[0], "${APP} looks like a placeholder") {
		t.Errorf("got %v, %q", err, statement.Remarks())
	}
}

var tinyWords = "DEFINE QLOCAL(A)" + strings.Repeat(" a", MaxCommandBytes/2-8)

func TestTooManyWordsAreRefused(t *testing.T) {
	if found := errorsIn(t, tinyWords); len(found) != 1 || !strings.Contains(found[0], "limit of 4096 words") {
		t.Errorf("got %q", found)
	}
}

func BenchmarkRejectTinyWords(b *testing.B) {
	for b.Loop() {
		if _, err := (Statement{Text: tinyWords}).Parse(); err == nil {
			b.Fatal("it was accepted")
		}
	}
}
