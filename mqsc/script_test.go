package mqsc

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func readAll(t *testing.T, script string) []Statement {
	t.Helper()
	var statements []Statement
	for reader := NewReader(strings.NewReader(script)); ; {
		statement, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return statements
		} else if err != nil {
			t.Fatal(err)
		}
		if !statement.IsEmpty() {
			statements = append(statements, statement)
		}
	}
}

func TestLinesBecomeCommands(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("A +\r\n 'é'\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		script string
		want   []string
	}{
		"one to a line":              {"A\n\n  \nB", []string{"A", "B"}},
		"plus skips the indent":      {"A 'x+\n   y' +  \n\tB\n", []string{"A 'xy' B"}},
		"minus keeps the indent":     {"A 'x-\n   y'\n", []string{"A 'x   y'"}},
		"comments inside":            {"A +\n*  ALTDATE(x) +\n\n B\n", []string{"A B"}},
		"a comment never continues":  {"* it's ----\nA\n  * indented +\nB\n", []string{"A", "B"}},
		"an indented generic name":   {"DIS Q( +\n *)\n", []string{"DIS Q( *)"}},
		"plus inside a value":        {"A X(+QMNAME+)\nB\n", []string{"A X(+QMNAME+)", "B"}},
		"semicolon":                  {"A; * why +\nB +;\nC +\n;\nD", []string{"A", "B", "C", "D"}},
		"semicolon in quotes":        {"A 'x;+\n''y;' ;\n", []string{"A 'x;''y;'"}},
		"an open quote ends with it": {"A 'x\nB;\n", []string{"A 'x", "B"}},
		"CRLF, tabs and a BOM":       {"\uFEFF* c\r\nA +\t\r\nB\t\r\n", []string{"A B"}},
		"UTF-16":                     {utf16, []string{"A 'é'"}},
	} {
		var got []string
		for _, statement := range readAll(t, c.script) {
			got = append(got, statement.Text)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestErrorNamesTheLineOfTheWord(t *testing.T) {
	statement := readAll(t, "* one\n\nDEFINE QLOCAL(A) +\n* four\n  MAXDEPTH(1) +\n  CLWLRANK(10) +\n  SHARE\n")[0]
	if _, err := statement.Parse(); statement.Line != 3 || err == nil || !strings.HasPrefix(err.Error(), "line 6: at CLWLRANK(10)") {
		t.Errorf("starts on line %d, error %v", statement.Line, err)
	}
}

func TestCommandCutShortIsRefused(t *testing.T) {
	_, err := readAll(t, "DEFINE QLOCAL(A) +\n")[0].Parse()
	if err == nil || !strings.Contains(err.Error(), "line 1: the input ends after +") {
		t.Errorf("got %v", err)
	}
}

func TestCarriageReturnsAloneAreRefused(t *testing.T) {
	_, err := readAll(t, "* comment\rDEFINE QLOCAL(A)\r")[0].Parse()
	if err == nil || !strings.Contains(err.Error(), "line 1: a carriage return stands alone") {
		t.Errorf("got %v", err)
	}
}

func TestOversizedCommandIsRefusedWhole(t *testing.T) {
	huge := strings.Repeat("x", 3*MaxCommandBytes)
	for name, command := range map[string]string{
		"one line":           huge + "\n",
		"just over":          huge[:MaxCommandBytes+1] + "\n",
		"long and continued": "A +\n" + huge + " +\nDELETE QLOCAL(A)\n",
		"many lines":         strings.Repeat("0123456789012345678901234567890123456789 +\n", MaxCommandBytes/20) + "DELETE QLOCAL(A)\n",
	} {
		statements := readAll(t, "\n"+command+"PING QMGR\n")
		if len(statements) != 2 || statements[1].Text != "PING QMGR" || statements[1].Line != strings.Count(command, "\n")+2 {
			t.Fatalf("%s: got %d statements, or the wrong last one", name, len(statements))
		}
		if _, err := statements[0].Parse(); err == nil || err.Error() != "line 2: the command is longer than the limit of 1 MiB" {
			t.Errorf("%s: got %v", name, err)
		}
	}
	padded := "PING" + strings.Repeat(" ", MaxCommandBytes-8) + "QMGR\n"
	if _, err := readAll(t, padded)[0].Parse(); err != nil {
		t.Errorf("a command at the limit: %v", err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("x", len(p))), nil }

func TestEndlessLineIsRefusedWithoutWaitingForItsEnd(t *testing.T) {
	if statement, err := NewReader(endless{}).Next(); err != nil || statement.fault != tooLong {
		t.Errorf("got %q, %v", statement.fault, err)
	}
}
