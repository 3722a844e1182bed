package admin

import (
	"fmt"
	"strings"
	"testing"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/mqsc/shell"
)

func TestGroupedDefinesGiveTheSameReport(t *testing.T) {
	var script strings.Builder
	for i := range 100 {
		fmt.Fprintf(&script, "DEF QL(A%d) +\n MAXDEPTH(%[1]d)\n* note\n\nDEF QL(B%[1]d) LIKE(A%[1]d)\nDEF QL(A%[1]d)\n", i)
		switch i % 30 {
		case 7:
			fmt.Fprintf(&script, "DEF QL(C) NONSENSE\nDEF QL(C%d) TRIGGER\n", i)
		case 9:
			script.WriteString("DIS QL(B*) MAXDEPTH\n")
		}
	}
	script.WriteString("END\nDEF QL(LATE)\n")
	run := func(executor shell.Executor) (string, mqsc.Tally) {
		var report strings.Builder
		session := shell.Session{Executor: executor, Report: &report, Notices: &report, Echo: true, Prompt: ">"}
		if err := session.Batch(t.Context(), strings.NewReader(script.String())); err != nil {
			t.Fatal(err)
		}
		return report.String(), session.Tally()
	}
	want, _ := run(start(t).Admin)
	f := start(t)
	dial, _ := f.serve()
	if got, tally := run(NewClient(dial())); got != want || tally != (mqsc.Tally{Read: 312, Invalid: 4, Failed: 100}) {
		t.Errorf("got %+v and\n%s\nwant\n%s", tally, got, want)
	}
	f.expect("DIS QL(LATE)", 2085)
}
