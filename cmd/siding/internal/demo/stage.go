package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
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
	members       map[string]*member
	// consoles gives each member one, on the TCP port of the same number as its UDP port.
	consoles bool
	err      error
}

type member struct {
	port int
	// These are nil while it is down. log may be read once ended is closed.
	process *os.Process
	ended   chan struct{}
	log     *strings.Builder
}

func newStage(ctx context.Context, out io.Writer, consoles bool) (*stage, error) {
	s := &stage{ctx: ctx, out: out, consoles: consoles, members: map[string]*member{}}
	for _, name := range []string{"QM1", "QM2", "QM3", "QM4"} {
		socket, err := FreePort()
		if err != nil {
			return nil, err
		}
		defer func() { _ = socket.Close() }() // kept open until all are chosen, so that they differ
		s.members[name] = &member{port: socket.LocalAddr().(*net.UDPAddr).Port}
	}
	var err error
	if s.program, err = os.Executable(); err != nil {
		return nil, err
	}
	if s.home, err = os.MkdirTemp("", "siding-demo-"); err != nil {
		return nil, err
	}
	return s, nil
}

// FreePort binds a loopback port that is free for both UDP and TCP. It looks below the range that the kernel
// hands out, so that no other program is given the port by chance while its queue manager is down.
func FreePort() (socket *net.UDPConn, err error) {
	for range 100 {
		if socket, err = net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 14000 + rand.IntN(6000)}); err != nil {
			continue
		}
		var tcp net.Listener
		if tcp, err = net.Listen("tcp", socket.LocalAddr().String()); err == nil {
			return socket, tcp.Close()
		}
		_ = socket.Close()
	}
	return nil, fmt.Errorf("the demo found no free port on loopback: %w", err)
}

// close kills the members, since their data is about to be deleted.
func (s *stage) close() error {
	for _, m := range s.members {
		m.kill()
	}
	return os.RemoveAll(s.home)
}

func (m *member) kill() {
	if m.process != nil {
		_ = m.process.Kill() // fails only if it has ended
		<-m.ended
		m.process = nil
	}
}

func (s *stage) say(format string, args ...any) {
	if s.err == nil {
		_, s.err = fmt.Fprintf(s.out, format+"\n", args...)
	}
}

func (s *stage) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.program, args...)
	cmd.Env = append(os.Environ(), "SIDING_HOME="+s.home)
	return cmd
}

func (s *stage) siding(input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(s.ctx, waitLimit)
	defer cancel()
	cmd := s.command(ctx, args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("siding %s failed: %w\n%s", strings.Join(args, " "), err, output)
	}
	return string(output), err
}

// until polls a queue manager until check returns nil.
func (s *stage) until(name string, check func() error) {
	m, deadline := s.members[name], time.Now().Add(waitLimit)
	for s.err == nil {
		if err := check(); err == nil || time.Now().After(deadline) {
			s.err = err
			return
		}
		select {
		case <-s.ctx.Done():
			s.err = s.ctx.Err()
		case <-m.ended:
			s.err = fmt.Errorf("%s ended unexpectedly:\n%s", name, m.log)
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func (s *stage) start(name string) {
	m := s.members[name]
	args := []string{"run", name, "--port", strconv.Itoa(m.port)}
	if s.consoles {
		args = append(args, "--http", strconv.Itoa(m.port))
	}
	s.say("$ siding %s &", strings.Join(args, " "))
	if s.err != nil {
		return
	}
	cmd := s.command(s.ctx, args...)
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
	s.until(name, func() error {
		folder, err := daemon.LocateIn(s.home, name)
		if err != nil {
			return err
		}
		if status, err := folder.Status(); err != nil || status != daemon.Running {
			return errors.Join(fmt.Errorf("%s did not start", name), err)
		}
		return nil
	})
}

func (s *stage) kill(name string) {
	if m := s.members[name]; s.err == nil {
		s.say("$ kill -9 %d   # %s", m.process.Pid, name)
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
			_, s.err = s.siding(command, "mqsc", "-e", name)
		}
	}
}

// await repeats a DISPLAY command until its report holds each wanted item.
func (s *stage) await(name, display string, wanted ...string) {
	s.until(name, func() error {
		report, err := s.siding(display, "mqsc", "-e", name)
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
		_, s.err = s.siding(seq(n), "put", name, queue)
	}
}

func (s *stage) get(name, queue string, n int, flags ...string) {
	if s.err != nil {
		return
	}
	args := append([]string{"get", name, queue}, flags...)
	var got string
	if got, s.err = s.siding("", args...); s.err == nil && got != seq(n) {
		s.err = fmt.Errorf("%s on %s should hold 1 to %d in order, but held:\n%s", queue, name, n, got)
	}
	s.say("$ %-58s -> 1 to %d, once and in order", "siding "+strings.Join(args, " "), n)
}

func seq(n int) string {
	var lines strings.Builder
	for i := 1; i <= n; i++ {
		lines.WriteString(strconv.Itoa(i) + "\n")
	}
	return lines.String()
}
