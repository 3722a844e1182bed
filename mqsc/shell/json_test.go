package shell

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/siding-mq/siding/mqsc"
)

type executorFunc func(emit func(mqsc.Message) error) (mqsc.Outcome, error)

func (f executorFunc) Execute(_ context.Context, _ string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	return f(emit)
}

func TestJSONIsOneObjectForEachCommand(t *testing.T) {
	var out strings.Builder
	session := Session{Executor: manager{}, Report: &out, JSON: true, Echo: true, Prompt: "> "}
	err := session.Batch(t.Context(), strings.NewReader("* note\nDISPLAY QUEUE(*)\n\nDEF QL(A) TRIGGER\nCLEAR QL(MISSING)\nPING\x1b QMGR\nCLEAR QL(GONE)\n"))
	lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
	want := []string{
		`{"line":2,"command":"DISPLAY QUEUE(*)","records":[{"queue":"ORDERS"}],"ok":true}`,
		`"ok":true,"messages":[{"id":"RAN","text":"DEF QL(A) TRIGGER"}],"notices":["kept \u001b"]}`,
		`"ok":false,"reason":2085,`,
		`"ok":false,"errors":[{"line":6,"column":1,"problem":"at PING\\x1b: `,
		`"ok":false,"unknown":"the command on line 7 may or may not have run`,
	}
	if err == nil || len(lines) != len(want) {
		t.Fatalf("got %v and\n%s", err, &out)
	}
	for i, line := range lines {
		if !json.Valid([]byte(line)) || !strings.Contains(line, want[i]) {
			t.Errorf("got  %s\nwant %s", line, want[i])
		}
	}
}

func TestLongDisplayIsWrittenAsItArrives(t *testing.T) {
	for _, asJSON := range []bool{false, true} {
		var out strings.Builder
		written := 0
		session := Session{Report: &out, JSON: asJSON, Executor: executorFunc(func(emit func(mqsc.Message) error) (_ mqsc.Outcome, err error) {
			for i := 0; i < 10000 && err == nil; i++ {
				err = emit(mqsc.Message{ID: "AMQ8409I", Record: []mqsc.Field{{Name: "QUEUE", Value: "ORDERS"}}})
			}
			written = out.Len()
			return mqsc.Outcome{}, err
		})}
		if err := session.Batch(t.Context(), strings.NewReader("DIS QL(*)")); err != nil || written < out.Len()*9/10 {
			t.Errorf("JSON %t: %v, and %d of %d bytes were written before the reply ended", asJSON, err, written, out.Len())
		}
	}
}
