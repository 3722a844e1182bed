//go:build linux

package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A call is a system call that succeeded, with the paths of its first descriptor and those that it names.
type call struct {
	name, line string
	file       string
	named      []string
}

// callOptions make strace write what parseCalls reads: one line for each call, when it ends.
var callOptions = []string{"--successful-only", "--decode-fds=path", "--string-limit=0"}

var (
	callStart = regexp.MustCompile(`^\d+ +(\w+)\((?:\d+<([^>]*)>)?`)
	namedPath = regexp.MustCompile(`"(/[^"]*)"`)
)

func parseCalls(trace string) (calls []call) {
	for line := range strings.Lines(trace) {
		if match := callStart.FindStringSubmatch(line); match != nil {
			c := call{name: match[1], line: line, file: match[2]}
			for _, path := range namedPath.FindAllStringSubmatch(line, -1) {
				c.named = append(c.named, path[1])
			}
			calls = append(calls, c)
		}
	}
	return calls
}

func isSegment(path string) bool {
	return filepath.Base(filepath.Dir(path)) == "log" && filepath.Ext(path) == ".log"
}

func TestACommitIsOneWriteAndOneSyncOfTheLog(t *testing.T) {
	const commits = 100
	m := alone(t, []string{sidingBinary(t)})
	s := producerTo(t, m, 1<<10)
	s.confirmedPut()
	detach := attachStrace(t, m, append(callOptions, "-e", "trace=/write|sync|truncate|fallocate")...)
	for range commits {
		s.confirmedPut()
	}
	var onTheLog, otherSyncs []string
	for _, c := range parseCalls(detach()) {
		if isSegment(c.file) {
			onTheLog = append(onTheLog, c.name)
		} else if strings.Contains(c.name, "sync") {
			otherSyncs = append(otherSyncs, c.line)
		}
	}
	if !slices.Equal(onTheLog, slices.Repeat([]string{"pwritev", "fdatasync"}, commits)) {
		t.Errorf("%d commits made these calls on the log: %v", commits, onTheLog)
	}
	// The high-water mark is synced once a second.
	if len(otherSyncs) > commits/2 {
		t.Errorf("%d commits made these other syncs: %v", commits, otherSyncs)
	}
}

// Ext4 keeps changes of names in order, and any sync that needs its journal saves them all. So
// a power cut seldom shows that a folder was not synced, though on another file system it would.
func TestNamesAreSyncedBeforeAnythingRestsOnThem(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "trace")
	m := alone(t, underStrace(t, trace, append(callOptions, "-e", "trace=/^(pwritev|f(data)?sync|msync|mkdirat|openat|renameat2?|linkat|unlinkat)$")...))
	s := connectClients(t, m, m)
	s.size = 1 << 20
	// A checkpoint is due after 64 MiB, and commits cannot get twice as far ahead.
	for range 170 {
		s.confirmedPut()
		s.consume()
	}

	store := filepath.Join(m.folder.Dir(), "store")
	// Besides a segment and the folders above it, a commit rests on these. Badger's files matter only once a segment is dropped.
	vital := []string{filepath.Join(m.home, "cluster.key"), filepath.Join(m.folder.Dir(), "lock"), filepath.Join(store, "FORMAT"), filepath.Join(store, "log", "HIGHWATER")}
	var (
		// unsynced has the names that were made since their folder was last synced.
		unsynced         []string
		written, renamed = map[string]bool{}, map[string]bool{}
		badgerIsAhead    bool
		reused           int
	)
	for _, c := range parseCalls(readFile(t, trace)) {
		switch c.name {
		case "msync":
			badgerIsAhead = true
		case "fsync":
			unsynced = slices.DeleteFunc(unsynced, func(path string) bool { return filepath.Dir(path) == c.file })
			badgerIsAhead = badgerIsAhead && c.file != store
		case "pwritev":
			for _, path := range unsynced {
				if strings.HasPrefix(c.file+"/", path+"/") || slices.Contains(vital, path) {
					t.Fatalf("a commit came before the folder of %s was synced", strings.TrimPrefix(path, m.home+"/"))
				}
			}
			if renamed[c.file] && !written[c.file] {
				reused++
			}
			written[c.file] = true
		case "renameat", "renameat2", "unlinkat":
			if len(c.named) > 0 && written[c.named[0]] && badgerIsAhead {
				t.Fatalf("a segment was dropped before Badger's folder was synced: %s", c.line)
			}
			if len(c.named) == 2 {
				unsynced, renamed[c.named[1]] = append(unsynced, c.named[1]), true
			}
		case "mkdirat", "linkat", "openat":
			if len(c.named) > 0 && (c.name != "openat" || strings.Contains(c.line, "O_CREAT")) {
				unsynced = append(unsynced, c.named[len(c.named)-1])
			}
		}
	}
	if reused == 0 {
		t.Errorf("%d segments were written and none was used again, so this shows little", len(written))
	}
}
