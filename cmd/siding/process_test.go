package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience is how long a test waits for what should happen promptly.
const patience = 45 * time.Second

var binDir string

func TestMain(m *testing.M) {
	// Stories mostly wait for other processes, so two at a time would leave a small machine idle. -parallel overrides this.
	err := flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0))))
	if err == nil {
		binDir, err = os.MkdirTemp("", "siding-bin-")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	m.Run()
}

func raceEnabled() bool {
	build, _ := debug.ReadBuildInfo()
	return slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

var buildOnce = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-buildvcs=false", "-race="+strconv.FormatBool(raceEnabled()), "-o", binDir, ".").CombinedOutput()
})

// sidingBinary returns the real program, built with the race detector if the
// tests were.
func sidingBinary(tb testing.TB) string {
	tb.Helper()
	if out, err := buildOnce(); err != nil {
		tb.Fatalf("go build: %v\n%s", err, out)
	}
	return filepath.Join(binDir, "siding")
}

// reservePort returns a loopback UDP port that stays this test's even while
// nothing listens on it. It lies below the range that the kernel hands out, and
// holding its TCP twin keeps other tests off it, in this process or another.
func reservePort(tb testing.TB) int {
	tb.Helper()
	for range 1000 {
		port := 20000 + rand.IntN(12000)
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		twin, err := net.Listen("tcp", address)
		if err != nil {
			continue
		}
		tb.Cleanup(func() { _ = twin.Close() })
		if isFreeForUDP(address) {
			return port
		}
	}
	tb.Fatal("no free loopback port")
	return 0
}

func isFreeForUDP(address string) bool {
	// A process that another test forks meanwhile would keep the probe's port until it had executed its program.
	// On other systems package net takes this lock itself.
	if runtime.GOOS == "linux" {
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	probe, err := net.ListenPacket("udp", address)
	return err == nil && probe.Close() == nil
}

// eventually polls until check returns nil, and returns its last error if that
// takes longer than limit.
func eventually(limit time.Duration, check func() error) error {
	deadline := time.Now().Add(limit)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 80*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %v: %w", limit, err)
		}
		time.Sleep(pause)
	}
}

// A daemonProcess is one `siding run`. It collects its own log.
type daemonProcess struct {
	name    string
	cmd     *exec.Cmd
	serving chan struct{}
	ended   chan struct{}
	exit    error // set before ended closes
	killed  bool
	frozen  bool

	mu       sync.Mutex
	output   bytes.Buffer
	announce sync.Once
}

func launch(name string, cmd *exec.Cmd) (*daemonProcess, error) {
	d := &daemonProcess{name: name, cmd: cmd, serving: make(chan struct{}), ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = d, d
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		d.exit = cmd.Wait()
		close(d.ended)
	}()
	return d, nil
}

func (d *daemonProcess) Write(p []byte) (int, error) {
	const sign = `"queue manager running"`
	const instanceSign = `"instance running"`
	d.mu.Lock()
	defer d.mu.Unlock()
	from := max(0, d.output.Len()-len(sign))
	d.output.Write(p)
	if fresh := d.output.Bytes()[from:]; bytes.Contains(fresh, []byte(sign)) || bytes.Contains(fresh, []byte(instanceSign)) {
		d.announce.Do(func() { close(d.serving) })
	}
	return len(p), nil
}

func (d *daemonProcess) log() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.output.String()
}

func (d *daemonProcess) awaitServing() error {
	select {
	case <-d.serving:
		return nil
	case <-d.ended:
		return fmt.Errorf("%s ended while starting: %v\n%s", d.name, d.exit, d.log())
	case <-time.After(patience):
		return fmt.Errorf("%s did not start in %v\n%s", d.name, patience, d.log())
	}
}

func (d *daemonProcess) awaitFailure() error {
	select {
	case <-d.ended:
	case <-time.After(patience):
		return fmt.Errorf("%s still runs after %v", d.name, patience)
	}
	if d.cmd.ProcessState.ExitCode() != 1 {
		return fmt.Errorf("%s ended with %v, want exit status 1", d.name, d.cmd.ProcessState)
	}
	d.killed = true // its failure has been accounted for
	return nil
}

func (d *daemonProcess) running() bool {
	select {
	case <-d.ended:
		return false
	default:
		return true
	}
}

func (d *daemonProcess) freeze() error {
	d.frozen = true
	return d.cmd.Process.Signal(syscall.SIGSTOP)
}

func (d *daemonProcess) thaw() error {
	d.frozen = false
	return d.cmd.Process.Signal(syscall.SIGCONT)
}

func (d *daemonProcess) kill() error {
	if err := d.cmd.Process.Kill(); err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	d.killed = true
	<-d.ended
	return nil
}

// terminate ends the process if it still runs, and fails unless its end was
// clean or came from kill.
func (d *daemonProcess) terminate() error {
	_ = d.cmd.Process.Signal(syscall.SIGCONT) // both fail if it has ended
	_ = d.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-d.ended:
	case <-time.After(patience):
		_ = d.cmd.Process.Signal(syscall.SIGQUIT) // puts its goroutines in the log
		<-d.ended
		return errors.New(d.name + " ignored SIGTERM")
	}
	if d.exit != nil && !d.killed {
		return fmt.Errorf("%s ended badly: %w", d.name, d.exit)
	}
	return nil
}
