package throttle

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFloodIsCountedAndNotWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		l := New(slog.New(slog.NewTextHandler(&out, nil)), slog.LevelWarn, "refusals", Limits{time.Minute, 2})
		expect := func(want ...string) {
			t.Helper()
			if got := out.String(); strings.Count(got, "\n") != len(want) {
				t.Errorf("want %d lines:\n%s", len(want), got)
			}
			for _, text := range want {
				if !strings.Contains(out.String(), text+"\n") {
					t.Errorf("no %q in:\n%s", text, &out)
				}
			}
			out.Reset()
		}
		for i := range 1000 {
			user := fmt.Sprint("u", i%4)
			if written := l.Write(user, "refused", "user", user); written != (i < 2) {
				t.Fatalf("line %d: written is %v", i, written)
			}
		}
		time.Sleep(time.Minute - time.Second)
		l.Tend(time.Now())
		expect("user=u0", "user=u1")

		time.Sleep(time.Second)
		l.Tend(time.Now())
		expect("user=u0 repeats=249", "user=u1 repeats=249", "what=refusals count=500")

		l.Write("u3", "refused", "user", "u3")
		l.Write("u3", "refused", "user", "u3")
		l.Flush()
		expect("user=u3", "user=u3 repeats=1")
	})
}
