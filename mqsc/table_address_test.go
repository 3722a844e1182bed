package mqsc

import (
	"fmt"
	"strings"
	"testing"
)

func TestAddressSetNamesArePatterns(t *testing.T) {
	for name, valid := range map[string]bool{
		"'#'": true, "*": true, "'a.*'": true, "'*.b-c.#'": true, "ORDERS": true,
		"'a*'": false, "'a.#b'": false, "'a::b'": false, "'a b:c.#'": true, "'a:'": false, "#": false, "'" + strings.Repeat("a", 256) + "'": false,
	} {
		for _, verb := range []string{"DEFINE", "ALTER", "DELETE"} {
			if _, err := (Statement{Text: verb + " ADDRSET(" + name + ")"}).Parse(); (err == nil) != valid {
				t.Errorf("%s %s: got %v", verb, name, err)
			}
		}
	}
}

func TestDisplayShowsEveryPatternWithThatBeginning(t *testing.T) {
	for text, want := range map[string]string{
		"DIS ADDRSET(*)": "# a.* a.# ab ", "DIS ADDRSET('a.*')": "a.* a.# ", "DIS ADDRSET('a*')": "a.* a.# ab ", "DIS ADDRSET('#')": "# ",
	} {
		got := ""
		for _, name := range []string{"#", "a.*", "a.#", "ab"} {
			if record, ok := mustParse(t, text).Select(Object{Kind: KindAddrSet, Name: name}); ok {
				got += name + " "
				if !strings.Contains(fmt.Sprint(record), "CLWLMODE(INHERIT)") {
					t.Errorf("%s: %v is not the whole record", text, record)
				}
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestMinusOneIsNever(t *testing.T) {
	if got, err := mustParse(t, "ALTER QMGR REDISTDL(-1)").Build(Object{Kind: KindQMgr}); err != nil || got.Values["REDISTDL"] != "NEVER" {
		t.Errorf("got %v, %v", got, err)
	}
	for _, text := range []string{"ALTER QMGR REDISTDL(-2)", "ALTER QMGR REDISTDL(INHERIT)", "ALTER QL(A) BOTHRESH(-1)"} {
		if _, err := (Statement{Text: text}).Parse(); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestValidQueueName(t *testing.T) {
	for name, want := range map[string]bool{"order-book.1": true, "eu: late, small": true, " a": false, "a ": false, ":a": false, "a:": false, "a@b": false, "": false, "a::b": false, "a.*": false, strings.Repeat("a", 256): false} {
		if ValidQueueName(name) != want {
			t.Errorf("%q: want %v", name, want)
		}
	}
}
