//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/amqp"
	"github.com/siding-mq/siding/qmgr/daemon"
	"github.com/siding-mq/siding/qmgr/simulation/disk"
)

// waitLimit bounds each wait for what should happen promptly, on a machine however busy.
const waitLimit = 90 * time.Second

// A member is one queue manager, and the `siding run` that serves it for now.
type member struct {
	name, home string
	folder     daemon.Folder
	// disk has the folder, unless it is nil.
	disk *disk.Disk
	// program is the command line up to "run".
	program []string
	port    int
	// portGuard is a TCP listener on the same port number, which keeps other runs and tests from choosing it.
	portGuard net.Listener
	// died is told if the process ends when it was not asked to.
	died func(error)

	// faultLock lets only one fault at a time act on the process, or rely on its running.
	faultLock sync.Mutex
	process   atomic.Pointer[process]
}

type process struct {
	*os.Process
	// toldToEnd means that it has been sent a signal that should end it.
	toldToEnd atomic.Bool
	ended     chan struct{}
	exit      error // set before ended closes
}

func newMember(name, home string, program []string, died func(error)) (m *member, err error) {
	m = &member{name: name, home: home, program: program, died: died}
	if m.folder, err = daemon.LocateIn(home, name); err != nil {
		return nil, err
	}
	// The port lies below those that the kernel hands out, so that it stays free while
	// the member is down.
	for range 1000 {
		m.port = 20000 + rand.IntN(12000)
		address := "127.0.0.1:" + strconv.Itoa(m.port)
		if m.portGuard, err = net.Listen("tcp", address); err != nil {
			continue
		}
		if probe, err := net.ListenPacket("udp", address); err == nil {
			return m, probe.Close()
		}
		_ = m.portGuard.Close()
	}
	return nil, errors.New("no loopback port from 20000 to 32000 is free")
}

func (m *member) logFile() string { return filepath.Join(m.home, m.name+".log") }

func (m *member) lastLogLine() []byte {
	log, _ := os.ReadFile(m.logFile()) // the report says so if it cannot be read
	log = bytes.TrimSpace(log)
	return log[bytes.LastIndexByte(log, '\n')+1:]
}

// launch starts the process, and does not wait for it to serve.
func (m *member) launch() error {
	log, err := os.OpenFile(m.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(m.program[0], slices.Concat(m.program[1:], []string{"run", m.name, "--port", strconv.Itoa(m.port)})...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "SIDING_HOME="+m.home), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot start %s: %w", m.name, err)
	}
	p := &process{Process: cmd.Process, ended: make(chan struct{})}
	m.process.Store(p)
	go func() {
		defer close(p.ended)
		p.exit = cmd.Wait()
		if !p.toldToEnd.Load() {
			m.died(fmt.Errorf("%s ended by itself (%v); %s ends with: %s", m.name, p.exit, m.logFile(), m.lastLogLine()))
		}
	}()
	return nil
}

func (m *member) start(ctx context.Context) error {
	if err := m.launch(); err != nil {
		return err
	}
	return eventually(ctx, func() error {
		if status, err := m.folder.Status(); status != daemon.Running {
			return errors.Join(fmt.Errorf("%s has not started", m.name), err)
		}
		return nil
	})
}

func (m *member) signal(s syscall.Signal) error { return m.process.Load().Signal(s) }

// end sends a signal and returns how the process ended. If it does not end in time, SIGQUIT makes it write its goroutines to its log.
func (m *member) end(s syscall.Signal) error {
	p := m.process.Load()
	if p == nil {
		return nil
	}
	p.toldToEnd.Store(true)
	_ = p.Signal(s) // fails only if it has ended
	select {
	case <-p.ended:
	case <-time.After(waitLimit):
		_ = p.Signal(syscall.SIGQUIT)
		<-p.ended
	}
	return p.exit
}

func (m *member) kill() { _ = m.end(syscall.SIGKILL) }

func (m *member) stop() error {
	if err := m.end(syscall.SIGTERM); err != nil {
		return fmt.Errorf("%s did not end cleanly at SIGTERM (%w); see %s", m.name, err, m.logFile())
	}
	return nil
}

func (m *member) connect() (*amqp.Client, error) {
	door := amqp.Door{Dial: func(context.Context) (net.Conn, error) { return m.folder.DialAMQP() }}
	return door.Connect(context.Background(), waitLimit)
}

// record is one object in the reply to a DISPLAY.
type record map[mqsc.Attr]string

func (r record) number(name mqsc.Attr) int {
	n, _ := strconv.Atoi(r[name]) // blank counts as none
	return n
}

// run executes commands until one fails, and returns what they displayed.
func (m *member) run(ctx context.Context, commands ...string) (records []record, err error) {
	socket, err := m.folder.DialAdmin()
	if err != nil {
		return nil, err
	}
	defer func() { _ = socket.Close() }()
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	shell := admin.NewClient(socket)
	for _, command := range commands {
		var last mqsc.Message
		outcome, err := shell.Execute(ctx, command, func(reply mqsc.Message) error {
			last = reply
			if reply.Record != nil {
				r := record{}
				for _, field := range reply.Record {
					r[field.Name] = field.Value
				}
				records = append(records, r)
			}
			return nil
		})
		if err == nil && outcome.Reason != 0 {
			err = errors.New(last.String())
		}
		if err != nil {
			return nil, fmt.Errorf("%s on %s: %w", command, m.name, err)
		}
	}
	return records, nil
}

// eventually polls until check returns nil, and returns its last error if waitLimit runs out.
func eventually(ctx context.Context, check func() error) error {
	deadline := time.Now().Add(waitLimit)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
		if !sleep(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}

// sleep reports whether ctx outlasted the pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err() == nil
}
