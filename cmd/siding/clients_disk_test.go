package main

import (
	"os/exec"
	"strconv"
)

// breakDisk has the system refuse a queue manager's write calls. Its store appends through a
// memory map and syncs, and only then writes HIGHWATER, so the next commit fails when it is already safe.
func (*clientStory) breakDisk(s *story, args []string) {
	d := s.daemon(args[0])
	s.Check(exec.Command("prlimit", "--fsize=0", "--pid", strconv.Itoa(d.cmd.Process.Pid)).Run())
	d.killed = true // that commit ends it with an error
}
