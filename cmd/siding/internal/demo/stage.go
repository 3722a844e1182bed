package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/daemon"
)

// waitLimit bounds each of the demo's waits.
const waitLimit = 20 * time.Second

// A stage runs the demo's commands as child processes, as a user would, and
// narrates them. After the first failure, which stays in err, each method does
// nothing, so that a scene reads as a plain script.
type stage struct {
	ctx           context.Context
	out           io.Writer
	program, home string
	ports         *portBlock
	// members has the process of each queue manager, and for the replicated one the instance that was last seen active.
	members map[string]*member
	// instances are those of the replicated one, which is the first of them until it is converted.
	instances []*member
	// consoles gives each member one, on the TCP port of the same number as its UDP port.
	consoles bool
	err      error
}

// A member is one siding run.
type member struct {
	manager, home string
	port          int
	// instance is its name in a replicated queue manager, and instancePort where the other instances reach it.
	instance     string
	instancePort int
	// These are nil while it is down. log may be read once ended is closed.
	process *os.Process
	ended   chan struct{}
	log     *strings.Builder
}

func newStage(ctx context.Context, out io.Writer, consoles bool) (_ *stage, err error) {
	s := &stage{ctx: ctx, out: out, consoles: consoles, members: map[string]*member{}}
	for _, name := range []string{"QM1", "QM2", "QM3", "QM4"} {
		s.members[name] = &member{manager: name}
	}
	s.instances = []*member{s.members[replicated], {manager: replicated}, {manager: replicated}}
	if s.program, err = os.Executable(); err != nil {
		return nil, err
	}
	if s.home, err = os.MkdirTemp("", "siding-demo-"); err != nil {
		return nil, err
	}
	for _, m := range s.members {
		m.home = s.home
	}
	if s.ports, err = claimPorts(); err != nil {
		return nil, errors.Join(err, os.Remove(s.home))
	}
	for _, m := range s.processes() {
		m.port, m.instancePort = s.ports.take(), s.ports.take()
	}
	return s, nil
}

// processes returns each member and instance once, whether it runs or not.
func (s *stage) processes() []*member {
	return slices.Concat([]*member{s.members["QM1"]}, s.instances, []*member{s.members["QM3"], s.members["QM4"]})
}

// close kills the members, since their data is about to be deleted.
func (s *stage) close() error {
	for _, m := range s.processes() {
		m.kill()
	}
	return errors.Join(s.ports.release(), os.RemoveAll(s.home))
}

func (m *member) kill() {
	if m.process != nil {
		_ = m.process.Kill() // fails only if it has ended
		<-m.ended
		m.process = nil
	}
}

func (m *member) String() string {
	if m.instance == "" {
		return m.manager
	}
	return m.manager + ", instance " + m.instance
}

// is returns an error unless the process has one of the statuses.
func (m *member) is(wanted ...daemon.Status) error {
	folder, err := daemon.LocateIn(m.home, m.manager)
	if err != nil {
		return err
	}
	status, err := folder.Status()
	if err == nil && !slices.Contains(wanted, status) {
		err = fmt.Errorf("the status of %s is %s, and should be %s", m, status, wanted[0])
	}
	return err
}

func (s *stage) say(format string, args ...any) {
	if s.err == nil {
		_, s.err = fmt.Fprintf(s.out, format+"\n", args...)
	}
}

func (s *stage) command(ctx context.Context, m *member, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.program, args...)
	cmd.Env = append(os.Environ(), "SIDING_HOME="+m.home)
	return cmd
}

// siding runs a command on the host of a queue manager.
func (s *stage) siding(name, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(s.ctx, waitLimit)
	defer cancel()
	cmd := s.command(ctx, s.locate(name), args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("siding %s failed: %w\n%s", strings.Join(args, " "), err, output)
	}
	return string(output), err
}

// until polls a process until check returns nil.
func (s *stage) until(m *member, check func() error) {
	deadline := time.Now().Add(waitLimit)
	for s.err == nil {
		if err := check(); err == nil || time.Now().After(deadline) {
			s.err = err
			return
		}
		select {
		case <-s.ctx.Done():
			s.err = s.ctx.Err()
		case <-m.ended:
			s.err = fmt.Errorf("%s ended unexpectedly:\n%s", m, m.log)
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func (s *stage) start(name string) { s.run(s.members[name]) }

func (s *stage) run(m *member, flags ...string) {
	args := append([]string{"run", m.manager, "--port", strconv.Itoa(m.port)}, flags...)
	if s.consoles {
		args = append(args, "--http", strconv.Itoa(m.port))
	}
	s.say("$ %ssiding %s &", s.homeSetting(m), strings.Join(args, " "))
	if s.err != nil {
		return
	}
	cmd := s.command(s.ctx, m, args...)
	m.log, m.ended = &strings.Builder{}, make(chan struct{})
	cmd.Stderr = m.log
	if s.err = cmd.Start(); s.err != nil {
		return
	}
	m.process = cmd.Process
	go func() {
		_ = cmd.Wait() // its log says why it ended
		close(m.ended)
	}()
	s.until(m, func() error { return m.is(daemon.Running, daemon.Replica) })
}

// homeSetting is what a command on a member's host begins with, if the member has a home of its own.
func (s *stage) homeSetting(m *member) string {
	if m.home == s.home {
		return ""
	}
	return "SIDING_HOME=" + filepath.Base(m.home) + " "
}

func (s *stage) kill(name string) {
	if m := s.members[name]; s.err == nil {
		s.say("$ kill -9 %d   # %s", m.process.Pid, m)
		m.kill()
	}
}

// channel returns the definition of a channel to a member.
func (s *stage) channel(kind, to string) string {
	return fmt.Sprintf("DEFINE CHANNEL(TO.%s) CHLTYPE(%s) CLUSTER(DEMO) CONNAME('127.0.0.1(%d)')", to, kind, s.members[to].port)
}

func (s *stage) mqsc(name string, commands ...string) {
	for _, command := range commands {
		s.say("%s> %s", name, command)
		if s.err == nil {
			_, s.err = s.siding(name, command, "mqsc", "-e", name)
		}
	}
}

// await repeats a DISPLAY command until its report holds each wanted item.
func (s *stage) await(name, display string, wanted ...string) {
	s.until(s.members[name], func() error {
		report, err := s.siding(name, display, "mqsc", "-e", name)
		for _, item := range wanted {
			if err == nil && !slices.Contains(strings.Fields(report), item) {
				err = fmt.Errorf("%s on %s should show %s, but shows:\n%s", display, name, item, report)
			}
		}
		return err
	})
	s.say("%s> %-55s -> %s", name, display, strings.Join(wanted, " "))
}

func (s *stage) depth(name, queue string, want int) {
	s.await(name, "DISPLAY QLOCAL("+queue+") CURDEPTH", fmt.Sprintf("CURDEPTH(%d)", want))
}

func (s *stage) put(name, queue string, n int) {
	s.say("$ seq %d | siding put %s %s", n, name, queue)
	if s.err == nil {
		_, s.err = s.siding(name, seq(n), "put", name, queue)
	}
}

func (s *stage) get(name, queue string, n int, flags ...string) {
	if s.err != nil {
		return
	}
	args := append([]string{"get", name, queue}, flags...)
	var got string
	if got, s.err = s.siding(name, "", args...); s.err == nil && got != seq(n) {
		s.err = fmt.Errorf("%s on %s should hold 1 to %d in order, but held:\n%s", queue, name, n, got)
	}
	s.say("$ %-58s -> 1 to %d, once and in order", s.homeSetting(s.members[name])+"siding "+strings.Join(args, " "), n)
}

func seq(n int) string {
	var lines strings.Builder
	for i := 1; i <= n; i++ {
		lines.WriteString(strconv.Itoa(i) + "\n")
	}
	return lines.String()
}
