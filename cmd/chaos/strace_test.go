//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const syncCalls = "fsync,fdatasync,msync"

func withoutStrace(t *testing.T, why string) {
	if os.Getenv("SIDING_TEST_STRACE") == "required" {
		t.Fatal("strace does not work:", why)
	}
	t.Skip("needs strace (apt-get install strace):", why)
}

// underStrace returns a command line for siding that writes its syncs to a file, and tampers with them as the options say.
func underStrace(t *testing.T, trace string, options ...string) []string {
	// With -D the queue manager stays our own child, and takes our signals.
	strace := slices.Concat([]string{"-D", "-f", "--seccomp-bpf", "-o", trace, "-e", "signal=none", "-e", "trace=" + syncCalls}, options)
	if out, err := exec.Command("strace", append(strace, "true")...).CombinedOutput(); err != nil {
		withoutStrace(t, fmt.Sprint(err, "\n", string(out)))
	}
	return slices.Concat([]string{"strace"}, strace, []string{sidingBinary(t)})
}

// attachStrace is as underStrace for a member that is running, so that its start is left alone. Detach ends it, and returns the trace.
func attachStrace(t *testing.T, m *instance, options ...string) (detach func() string) {
	trace, pid := filepath.Join(t.TempDir(), "trace"), strconv.Itoa(m.process.Load().Pid)
	strace := exec.Command("strace", append([]string{"-f", "-p", pid, "-o", trace, "--decode-fds=path", "-e", "signal=none", "-e", "trace=" + syncCalls}, options...)...)
	stderr, err := strace.StderrPipe()
	if err = errors.Join(err, strace.Start()); err != nil {
		withoutStrace(t, err.Error())
	}
	lines := bufio.NewReader(stderr)
	end := func() {
		_ = strace.Process.Signal(syscall.SIGINT) // it ends by itself when the member does
		_, _ = io.Copy(io.Discard, lines)
		_ = strace.Wait()
	}
	t.Cleanup(end)
	if line, _ := lines.ReadString('\n'); !strings.Contains(line, "attached") {
		withoutStrace(t, line)
	}
	return func() string {
		end()
		return readFile(t, trace)
	}
}

// alone starts a queue manager that hosts a queue of its own name.
func alone(t *testing.T, program []string) *instance {
	m, err := newInstance("QM", "", t.TempDir(), program, func(error) {})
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

// producerTo returns clients that can only put, to a member's own queue.
func producerTo(t *testing.T, m *instance, size int) clients {
	producer, err := m.connect()
	must(t, err)
	t.Cleanup(producer.Drop)
	must(t, producer.OpenSender(m.name))
	return clients{T: t, producer: producer, size: size}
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
	aheadLogs, err := filepath.Glob(filepath.Join(m.folder.Dir(), "store", "*.mem"))
	must(t, err)
	segments := m.segments()
	if len(aheadLogs) == 0 || len(segments) == 0 {
		t.Fatalf("the kill left only %v and %v", aheadLogs, segments)
	}
	m.program = traced
	must(t, m.start(t.Context()))
	// A high-water mark is the first thing to rest on them.
	for mark, files := range map[string][]string{"store/HIGHWATER": append(aheadLogs, "MANIFEST"), "log/HIGHWATER": segments} {
		syncs, _, _ := strings.Cut(readFile(t, trace), mark)
		for _, file := range files {
			if !strings.Contains(syncs, filepath.Base(file)+">") {
				t.Errorf("it went on to %s, and had not synced %s:\n%s", mark, file, syncs)
			}
		}
	}
}

func hasEnded(m *instance, within time.Duration) bool {
	select {
	case <-m.process.Load().ended:
		return true
	case <-time.After(within):
		return false
	}
}

// expectFailure demands that a member stops by itself and says why, and then starts with all its confirmed puts.
func expectFailure(t *testing.T, m *instance, confirmed int) {
	t.Helper()
	if !hasEnded(m, waitLimit) || m.process.Load().exit == nil || !strings.Contains(readFile(t, m.logFile()), "input/output error") {
		t.Fatalf("the queue manager did not fail with the cause:\n%s", readFile(t, m.logFile()))
	}
	if err := m.start(t.Context()); err != nil {
		t.Fatalf("%v; its log has:\n%s", err, readFile(t, m.logFile()))
	}
	records, err := m.run(t.Context(), "DISPLAY QLOCAL(QM) CURDEPTH")
	must(t, err)
	// The last put may have been stored and not answered.
	if depth := records[0].number("CURDEPTH"); depth != confirmed && depth != confirmed+1 {
		t.Fatalf("it has %d messages, and confirmed %d", depth, confirmed)
	}
	s := connectClients(t, m, m)
	for range confirmed {
		s.consume()
	}
}

func TestAPutWhoseSyncFailsIsNotConfirmed(t *testing.T) {
	m := alone(t, []string{sidingBinary(t)})
	s := producerTo(t, m, 100)
	s.confirmedPut()
	attachStrace(t, m, "-P", m.segments()[0], "-e", "inject=fdatasync:error=EIO")
	if s.producer.Confirmed(s.put(true, nil)) == nil {
		t.Fatal("the put was confirmed")
	}
	expectFailure(t, m, 1)
}

// A transaction syncs Badger's value log and then its write-ahead log, and Badger reports a failure of the second only.
func TestACheckpointWhoseSyncFailsStopsTheQueueManagerAndLosesNothing(t *testing.T) {
	for name, c := range map[string]struct{ inject, file string }{
		"the value log":       {inject: "msync:when=1"},
		"the write-ahead log": {inject: "msync:when=2"},
		"Badger's folder":     {"fsync", "store"},
		"Badger's mark":       {"fdatasync", "store/HIGHWATER"},
		"the log's mark":      {"fdatasync", "store/log/HIGHWATER"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := alone(t, []string{sidingBinary(t)})
			s := producerTo(t, m, 20<<10)
			options := []string{"-e", "inject=" + c.inject + ":error=EIO"}
			if c.file != "" {
				options = append(options, "-P", filepath.Join(m.folder.Dir(), c.file))
			}
			detach := attachStrace(t, m, options...)
			// A checkpoint follows two idle seconds. Strace counts each thread's calls apart, so it may take several to reach a second call.
			confirmed := 0
			for confirmed < 20 && s.producer.Confirmed(s.put(true, nil)) == nil {
				confirmed++
				if hasEnded(m, 3*time.Second) {
					break
				}
			}
			if trace := detach(); !strings.Contains(trace, "INJECTED") {
				t.Fatalf("no sync failed:\n%s", trace)
			}
			expectFailure(t, m, confirmed)
		})
	}
}
