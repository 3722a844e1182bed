package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
)

var exampleHost = regexp.MustCompile(`mq(\d)\.example\.com`)

// invoicer runs the MQSC of docs/failover.md on A, and starts the library's program there. That runs until the story ends.
func (c *clientStory) invoicer(s *story, _ []string) {
	block := func(language string) string {
		return exampleHost.ReplaceAllString(exampleBlock(s, "failover", "", language), "127.0.0.$1")
	}
	s.report(s.siding(block("mqsc"), "mqsc", "A"))
	file := s.MkAbs("invoicer" + c.suffix)
	s.Check(os.WriteFile(file, []byte(block(c.language)), 0o600))
	cmd := exec.Command(c.runner[0], append(c.runner[1:], file)...)
	var said strings.Builder
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "PASSWORD="+s.Getenv("SIDING_PASSWORD")), &said, &said
	s.Check(cmd.Start())
	s.Defer(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
		s.Logf("the invoicer said:\n%s", &said)
	})
	// Java compiles it first.
	s.await([]string{"-within=" + (4 * patience).String(), `IPPROCS\(1\)`, "mqsc", "A", "DISPLAY QSTATUS(ORDERS) IPPROCS"})
}
