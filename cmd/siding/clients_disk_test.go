package main

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// breakDisk has each sync of a queue manager's log report a failure. The write before it stays in
// the page cache, so the next commit fails, and the next start finds it all the same.
func (*clientStory) breakDisk(s *story, args []string) {
	d := s.daemon(args[0])
	segments, err := filepath.Glob(s.MkAbs(filepath.Join("home", args[0], "store", "log", "*.log")))
	s.Check(err)
	strace := exec.Command("strace", "-f", "-o", "/dev/null", "-P", segments[len(segments)-1], "-p", strconv.Itoa(d.cmd.Process.Pid),
		"-e", "trace=fdatasync", "-e", "inject=fdatasync:error=EIO")
	said, err := strace.StderrPipe()
	s.Check(err)
	s.Check(strace.Start())
	// It ends with the queue manager.
	s.Defer(func() { _ = strace.Process.Kill(); _ = strace.Wait() })
	if line, _ := bufio.NewReader(said).ReadString('\n'); !strings.Contains(line, "attached") {
		s.Fatalf("strace said: %s", line)
	}
	d.killed = true // that commit ends it with an error
}
