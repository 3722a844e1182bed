package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/siding-mq/siding/cmd/siding/internal/output"
)

// hostile tries to end a value and a line, forge another, clear the screen in two ways and reverse the text.
const hostile = "x\" }\r\ntime=0 level=ERROR msg=forged\n\x1b[2J\u009b2J\u0085\u2028\u202e\x7f\x00"

func demandOnePrintableLine(t *testing.T, text string) {
	t.Helper()
	line, ended := strings.CutSuffix(text, "\n")
	if !ended || !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
		t.Errorf("not one printable line: %q", text)
	}
}

func TestHostileTextStaysInsideItsLogRecord(t *testing.T) {
	for _, format := range []logFormat{textLog, jsonLog} {
		var out bytes.Buffer
		format.logger(&out).With("qmgr", hostile).Warn(hostile, "cause", errors.New(hostile), "list", []string{hostile}, "bytes", "\x9b\xff")
		demandOnePrintableLine(t, out.String())
		if format == jsonLog {
			var record struct{ Level, Msg, Cause string }
			if err := json.Unmarshal(out.Bytes(), &record); err != nil || record.Level != "WARN" || record.Msg != hostile || record.Cause != hostile {
				t.Errorf("the record reads back as %q, %v", record, err)
			}
		}
	}
}

func TestHostileTextStaysInsideAMessagesJSON(t *testing.T) {
	line := output.AppendJSON([]byte("kept "), hostile)
	demandOnePrintableLine(t, string(line)+"\n")
	var text string
	if err := json.Unmarshal(bytes.TrimPrefix(line, []byte("kept ")), &text); err != nil || text != hostile {
		t.Errorf("it reads back as %q, %v", text, err)
	}
}
