package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/siding-mq/siding/mqsc"
)

// manager answers every command with the command itself, and has one queue.
type manager struct{}

func (manager) Execute(ctx context.Context, command string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	var outcome mqsc.Outcome
	message := mqsc.Message{ID: "RAN", Text: command}
	switch {
	case command == "DISPLAY QUEUE(*)":
		message.Record = []mqsc.Field{{Name: "QUEUE", Value: "ORDERS"}}
	case command == "DISPLAY NAMELIST(*)":
		for i := range 3000 {
			message.Record = append(message.Record, mqsc.Field{Name: "NAMELIST", Value: fmt.Sprintf("LIST.%04d", i)})
		}
	case strings.Contains(command, "MISSING"):
		outcome.Reason = 2085
	case strings.Contains(command, "TRIGGER"):
		outcome.Notices = []string{"kept \x1b"}
	case strings.Contains(command, "GONE"):
		return outcome, io.ErrUnexpectedEOF
	case strings.Contains(command, "SLOW"):
		interruptSelf()
		<-ctx.Done()
		return outcome, ctx.Err()
	}
	return outcome, emit(message)
}

func batch(executor Executor, script string) (report, notices string, tally mqsc.Tally, err error) {
	var out, remarks strings.Builder
	session := Session{Executor: executor, Report: &out, Notices: &remarks, Echo: true}
	err = session.Batch(context.Background(), strings.NewReader(script))
	return out.String(), remarks.String(), session.Tally(), err
}

func TestBatchEchoesAndNumbersCommands(t *testing.T) {
	report, notices, tally, err := batch(manager{}, "* note\ndef ql(a) +\n   TRIGGER\n\nping qmgr; clear ql(a)\nend\nping qmgr\n")
	want := `       : * note
     1 : def ql(a) +
       :    TRIGGER
RAN: def ql(a) TRIGGER
       : ` + `
     2 : ping qmgr; clear ql(a)
RAN: ping qmgr
     3 : end
`
	if err != nil || report != want || tally != (mqsc.Tally{Read: 2}) {
		t.Errorf("got %v, %+v and\n%s", err, tally, report)
	}
	if !strings.HasPrefix(notices, "siding: line 2: kept \\x1b\nsiding: line 5: the text after ; is ignored") {
		t.Errorf("notices: %q", notices)
	}
}

func TestBatchGoesOnAfterFailures(t *testing.T) {
	const script = "DEF QL(A) CLWLRANK(10)\nCLEAR QL(MISSING)\n?\nPING QMGR\n"
	report, _, tally, err := batch(manager{}, script)
	if err != nil || tally != (mqsc.Tally{Read: 3, Invalid: 1, Failed: 1}) || strings.Contains(report, "RAN: DEF") ||
		!strings.Contains(report, "Line 1: at CLWLRANK(10)") || !strings.HasSuffix(report, "RAN: PING QMGR\n") {
		t.Errorf("got %v, %+v and\n%s", err, tally, report)
	}
	if _, _, tally, err = batch(nil, script); err != nil || tally != (mqsc.Tally{Read: 3, Invalid: 1}) {
		t.Errorf("checking syntax alone: got %v, %+v", err, tally)
	}
}

func TestBatchStopsWhenTheQueueManagerGoes(t *testing.T) {
	report, _, tally, err := batch(manager{}, "PING QMGR\nCLEAR QL(GONE)\nDELETE QL(A)\n")
	if !errors.Is(err, io.ErrUnexpectedEOF) || !strings.Contains(err.Error(), "line 2") ||
		tally != (mqsc.Tally{Read: 2, Failed: 1}) || strings.Contains(report, "DELETE") {
		t.Errorf("got %v, %+v and\n%s", err, tally, report)
	}
}

func TestBatchAnswersBeforeItReadsOn(t *testing.T) {
	script, typing := io.Pipe()
	replies, report := io.Pipe()
	ended := make(chan error)
	go func() { ended <- (&Session{Executor: manager{}, Report: report}).Batch(t.Context(), script) }()
	lines := bufio.NewReader(replies)
	for i := range 3 {
		command := fmt.Sprintf("CLEAR QL(Q%d)\n", i)
		if _, err := io.WriteString(typing, command); err != nil {
			t.Fatal(err)
		}
		if got, err := lines.ReadString('\n'); err != nil || got != "RAN: "+command {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	if err := errors.Join(typing.Close(), <-ended); err != nil {
		t.Error(err)
	}
}
