package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"
)

const (
	loopback = "127.0.0.1"
	// patience bounds every wait for a server.
	patience = 5 * time.Minute
	// clockTick is the unit of the CPU times in /proc.
	clockTick = 10 * time.Millisecond
)

// process is a server that this program started, in a process group of its own.
type process struct {
	name string
	cmd  *exec.Cmd
	// pid is the process to measure, which a start script may have forked.
	pid   int
	log   string
	ended chan struct{}
}

func (b *bench) start(name string, env []string, program string, args ...string) (*process, error) {
	p := &process{name: name, cmd: exec.Command(program, args...), ended: make(chan struct{})}
	log, err := os.CreateTemp(b.dir, name+"-*.log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	p.log = log.Name()
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(os.Environ(), env...), log, log
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.pid, b.running = p.cmd.Process.Pid, append(b.running, p)
	go func() {
		_ = p.cmd.Wait()
		close(p.ended)
	}()
	return p, nil
}

func (p *process) signal(s syscall.Signal) { _ = syscall.Kill(-p.cmd.Process.Pid, s) }

func (b *bench) kill(p *process) {
	p.signal(syscall.SIGKILL)
	<-p.ended
	b.running = slices.DeleteFunc(b.running, func(other *process) bool { return other == p })
}

func (b *bench) stopAll() {
	for len(b.running) > 0 {
		b.kill(b.running[len(b.running)-1])
	}
	for _, socket := range b.opened {
		_ = socket.Close()
	}
	b.opened = nil
}

// await tries something until it works, or the process has ended.
func (b *bench) await(p *process, try func() error) error {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(5 * time.Millisecond):
			continue
		case <-ctx.Done():
		case <-p.ended:
		}
		log, _ := os.ReadFile(p.log)
		return fmt.Errorf("waiting for %s: %w\n%s", p.name, err, log[max(0, len(log)-2000):])
	}
}

// settle waits, within reason, for the servers to finish what the last turn left them to do.
func (b *bench) settle() {
	const glance = 200 * time.Millisecond
	for range 50 {
		before := cpuTime(b.running)
		time.Sleep(glance)
		// Even an idle server uses a little.
		if cpuTime(b.running)-before <= glance/10+time.Duration(len(b.running))*glance/100 || b.ctx.Err() != nil {
			return
		}
	}
}

// cpuTime adds up user and system time.
func cpuTime(processes []*process) (total time.Duration) {
	for _, p := range processes {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.pid))
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 12 {
			total += clockTick * time.Duration(number(fields[11])+number(fields[12]))
		}
	}
	return total
}

// anonymousMiB adds up resident memory that no file backs.
func anonymousMiB(processes []*process) (total float64) {
	for _, p := range processes {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
		if _, after, ok := bytes.Cut(status, []byte("RssAnon:")); ok {
			total += float64(number(bytes.Fields(after)[0])) / 1024
		}
	}
	return total
}

// watchMemory looks at the processes until peak is called, which gives the most anonymous MiB that any one had.
func watchMemory(processes []*process) (peak func() float64) {
	stop, most := make(chan struct{}), make(chan float64)
	go func() {
		for seen := 0.0; ; {
			for i := range processes {
				seen = max(seen, anonymousMiB(processes[i:i+1]))
			}
			select {
			case <-time.After(20 * time.Millisecond):
			case <-stop:
				most <- seen
				return
			}
		}
	}()
	return func() float64 {
		close(stop)
		return <-most
	}
}

// bytesDirtied adds up the page cache that the processes have changed. The kernel counts it in whole units of
// up to megabytes, so it can be several times what reaches the disk, but no other program adds to it.
func bytesDirtied(processes []*process) (total int) {
	for _, p := range processes {
		counts, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", p.pid))
		if _, after, ok := bytes.Cut(counts, []byte("\nwrite_bytes:")); ok {
			total += number(bytes.Fields(after)[0])
		}
	}
	return total
}

func number(text []byte) int {
	n, _ := strconv.Atoi(string(bytes.TrimSpace(text)))
	return n
}

// lastPort is below the kernel's range for outgoing connections, so none of those can take a port before its server does.
var lastPort = 20000 + os.Getpid()%100*100

// freeAddress returns a loopback address whose port is free for both TCP and UDP.
func freeAddress() (address, port string) {
	for {
		lastPort++
		port = strconv.Itoa(lastPort)
		address = net.JoinHostPort(loopback, port)
		tcp, err := net.Listen("tcp", address)
		if err != nil {
			continue
		}
		udp, err := net.ListenPacket("udp", address)
		if _ = tcp.Close(); err == nil {
			_ = udp.Close()
			return address, port
		}
	}
}
