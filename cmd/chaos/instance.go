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
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/amqp"
	"github.com/siding-mq/siding/qmgr/daemon"
	"github.com/siding-mq/siding/qmgr/simulation/disk"
)

// An instance is one copy of a queue manager, and the `siding run` that serves it for now.
type instance struct {
	// name is the queue manager's. Letter is the instance's own, or empty if the queue manager is not replicated.
	name, letter string
	// scratch has the logs and the disk images, and home is SIDING_HOME.
	scratch, home string
	folder        daemon.Folder
	// disk has the folder, unless it is nil.
	disk *disk.Disk
	// program is the command line up to "run", and flags are those that make it one of a group.
	program, flags []string
	port           int
	// portGuard is a TCP listener on the same port number, which keeps other runs and tests from choosing it.
	portGuard net.Listener
	// died is told if the process ends when it was not asked to.
	died    func(error)
	process atomic.Pointer[process]
}

type process struct {
	*os.Process
	// toldToEnd means that it has been sent a signal that should end it.
	toldToEnd atomic.Bool
	ended     chan struct{}
	exit      error // set before ended closes
}

func newInstance(name, letter, scratch string, program []string, died func(error)) (i *instance, err error) {
	i = &instance{name: name, letter: letter, scratch: scratch, home: filepath.Join(scratch, letter), program: program, died: died}
	if i.folder, err = daemon.LocateIn(i.home, name); err != nil {
		return nil, err
	}
	// The port lies below those that the kernel hands out, so that it stays free while
	// the instance is down.
	for range 1000 {
		i.port = 20000 + rand.IntN(12000)
		address := "127.0.0.1:" + strconv.Itoa(i.port)
		if i.portGuard, err = net.Listen("tcp", address); err != nil {
			continue
		}
		if probe, err := net.ListenPacket("udp", address); err == nil {
			return i, probe.Close()
		}
		_ = i.portGuard.Close()
	}
	return nil, errors.New("no loopback port from 20000 to 32000 is free")
}

func (i *instance) String() string { return strings.TrimSuffix(i.name+"."+i.letter, ".") }

func (i *instance) logFile() string { return filepath.Join(i.scratch, i.String()+".log") }

func (i *instance) openLog() (*os.File, error) {
	return os.OpenFile(i.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// command returns a command of siding's, as given on the instance's host.
func (i *instance) command(args ...string) *exec.Cmd {
	cmd := exec.Command(i.program[0], slices.Concat(i.program[1:], args)...)
	cmd.Env = append(os.Environ(), "SIDING_HOME="+i.home)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

// siding gives a command, and waits for it.
func (i *instance) siding(args ...string) error {
	if out, err := i.command(args...).CombinedOutput(); err != nil {
		return fmt.Errorf("siding %s on %v: %w: %s", strings.Join(args, " "), i, err, bytes.TrimSpace(out))
	}
	return nil
}

func (i *instance) lastLogLine() []byte {
	log, _ := os.ReadFile(i.logFile()) // the report says so if it cannot be read
	log = bytes.TrimSpace(log)
	return log[bytes.LastIndexByte(log, '\n')+1:]
}

// launch starts the process, and does not wait for it to serve.
func (i *instance) launch() error {
	log, err := i.openLog()
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := i.command(append([]string{"run", i.name, "--port", strconv.Itoa(i.port)}, i.flags...)...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot start %v: %w", i, err)
	}
	p := &process{Process: cmd.Process, ended: make(chan struct{})}
	i.process.Store(p)
	go func() {
		defer close(p.ended)
		p.exit = cmd.Wait()
		if !p.toldToEnd.Load() {
			i.died(fmt.Errorf("%v ended by itself (%v); %s ends with: %s", i, p.exit, i.logFile(), i.lastLogLine()))
		}
	}()
	return nil
}

func (i *instance) start(ctx context.Context) error {
	if err := i.launch(); err != nil {
		return err
	}
	return i.awaitStart(ctx)
}

func (i *instance) awaitStart(ctx context.Context) error {
	return eventually(ctx, func() error {
		if status, err := i.folder.Status(); status != daemon.Running && status != daemon.Replica {
			return errors.Join(fmt.Errorf("%v has not started", i), err)
		}
		return nil
	})
}

func (i *instance) signal(s syscall.Signal) error { return i.process.Load().Signal(s) }

// end sends a signal and returns how the process ended. If it does not end in time, SIGQUIT makes it write its goroutines to its log.
func (i *instance) end(s syscall.Signal) error {
	p := i.process.Load()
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

func (i *instance) kill() { _ = i.end(syscall.SIGKILL) }

func (i *instance) stop() error {
	if err := i.end(syscall.SIGTERM); err != nil {
		return fmt.Errorf("%v did not end cleanly at SIGTERM (%w); see %s", i, err, i.logFile())
	}
	return nil
}

func (i *instance) connect() (*amqp.Client, error) {
	door := amqp.Door{Dial: func(context.Context) (net.Conn, error) { return i.folder.DialAMQP() }}
	return door.Connect(context.Background(), waitLimit)
}

// record is one object in the reply to a DISPLAY.
type record map[mqsc.Attr]string

func (r record) number(name mqsc.Attr) int {
	n, _ := strconv.Atoi(r[name]) // blank counts as none
	return n
}

// run executes commands until one fails, and returns what they displayed. A *qmgr.Refusal is the queue manager's no.
func (i *instance) run(ctx context.Context, commands ...string) ([]record, error) {
	return i.runThrough(ctx, i.folder.DialAdmin, commands...)
}

func (i *instance) runThrough(ctx context.Context, dial func() (net.Conn, error), commands ...string) (records []record, err error) {
	socket, err := dial()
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
			err = &qmgr.Refusal{Code: qmgr.Reason(outcome.Reason), Text: last.String()}
		}
		if err != nil {
			return nil, fmt.Errorf("%s on %v: %w", command, i, err)
		}
	}
	return records, nil
}
