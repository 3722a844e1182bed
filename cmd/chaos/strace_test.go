//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const syncCalls = "fsync,fdatasync,msync"

// underStrace returns a command line for siding that writes its syncs to a file, and tampers with them as the options say.
func underStrace(t *testing.T, trace string, options ...string) []string {
	// With -D the queue manager stays our own child, and takes our signals.
	strace := slices.Concat([]string{"-D", "-f", "--seccomp-bpf", "-o", trace, "-e", "signal=none", "-e", "trace=" + syncCalls}, options)
	if out, err := exec.Command("strace", append(strace, "true")...).CombinedOutput(); err != nil {
		if os.Getenv("SIDING_TEST_STRACE") == "required" {
			t.Fatalf("strace does not work: %v\n%s", err, out)
		}
		t.Skipf("needs strace (apt-get install strace): %v\n%s", err, out)
	}
	return slices.Concat([]string{"strace"}, strace, []string{sidingBinary(t)})
}

// alone starts a queue manager that hosts a queue of its own name.
func alone(t *testing.T, program []string) *member {
	m, err := newMember("QM", t.TempDir(), program, func(error) {})
	must(t, err)
	t.Cleanup(func() {
		m.kill()
		_ = m.portGuard.Close()
	})
	must(t, m.start(t.Context()))
	_, err = m.run(t.Context(), "DEFINE QLOCAL(QM)")
	must(t, err)
	return m
}

func readFile(t *testing.T, name string) string {
	content, err := os.ReadFile(name)
	must(t, err)
	return string(content)
}

// A kill between a write and its sync leaves the write in the page cache. The next
// run reads it back and acts on it, as by telling a sender that its messages are safe.
func TestWhatAKillLeftIsSyncedBeforeItIsServed(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "trace")
	traced := underStrace(t, trace, "--decode-fds=path")
	m := alone(t, []string{sidingBinary(t)})
	m.kill()
	logs, err := filepath.Glob(filepath.Join(m.folder.Dir(), "store", "*.mem"))
	must(t, err)
	if len(logs) == 0 {
		t.Fatal("the kill left no write-ahead log")
	}
	m.program = traced
	must(t, m.start(t.Context()))
	// The high-water mark is the first thing to rest on them.
	syncs, _, _ := strings.Cut(readFile(t, trace), "HIGHWATER")
	for _, log := range append(logs, "MANIFEST") {
		if !strings.Contains(syncs, filepath.Base(log)+">") {
			t.Errorf("it went on, and had not synced %s:\n%s", log, syncs)
		}
	}
}

// A commit syncs the value log and then the write-ahead log, and Badger reports a failure of the second only.
// strace counts each thread's calls apart, so it may take several tries to fail each.
func TestAPutWhoseSyncFailsIsNotConfirmed(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "trace")
	injected := regexp.MustCompile(`msync\(\w+, (\d+),.*INJECTED`)
	sizesOfLogs := map[string]bool{}
	for nth := 11; len(sizesOfLogs) < 2; nth++ {
		if nth > 50 {
			t.Fatalf("the failures fell only on logs of the sizes %v", sizesOfLogs)
		}
		traced := underStrace(t, trace, "-e", fmt.Sprint("inject=msync:error=EIO:when=", nth))
		m := alone(t, traced)
		s := clients{T: t, size: 20 << 10}
		var err error
		s.producer, err = m.connect()
		must(t, err)
		must(t, s.producer.OpenSender(m.name))
		for s.producer.Confirmed(s.put(true, nil)) == nil {
			if strings.Contains(readFile(t, trace), "INJECTED") {
				t.Fatalf("the put was confirmed; the log has:\n%s", readFile(t, m.logFile()))
			}
		}
		s.producer.Drop()
		if m.stop() == nil || !strings.Contains(readFile(t, m.logFile()), "input/output error") {
			t.Fatalf("the queue manager did not fail with the cause:\n%s", readFile(t, m.logFile()))
		}
		if match := injected.FindStringSubmatch(readFile(t, trace)); match != nil {
			sizesOfLogs[match[1]] = true
		}
	}
}
