package main

import (
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/siding-mq/siding/qmgr/daemon"
)

// startConfined starts a queue manager with 1,024 file descriptors, and the heap that a container of that much memory gives it.
func (r rig) startConfined(name string, port, containerBytes int) *daemonProcess {
	cmd := exec.Command("sh", "-c", `ulimit -n 1024 && exec "$0" "$@"`, r.binary, "run", name, "--port", strconv.Itoa(port))
	cmd.Env = append(r.command().Env, fmt.Sprint("GOMEMLIMIT=", int(heapShare*float64(containerBytes))))
	return r.startAs(name, cmd)
}

func (r rig) openAMQPPort() (port string) {
	port = reserveTCPPort(r)
	r.mqsc("QM1", "DEFINE CHANNEL(APP) CHLTYPE(AMQP) REPLACE PORT("+port+")\nSTART CHANNEL(APP)")
	return port
}

func (r rig) dialPort(port string) net.Conn {
	return r.dial(func(daemon.Folder) (net.Conn, error) { return net.Dial("tcp", "127.0.0.1:"+port) })
}

// floodPort opens more connections than a confined queue manager has descriptors, and sends nothing on them.
func (r rig) floodPort(port string) {
	for range 1100 {
		r.dialPort(port)
	}
}

// putAtOnce puts so many messages to Q, each on a connection of its own.
func (r rig) putAtOnce(count, size int) {
	var producers sync.WaitGroup
	for range count {
		producers.Go(func() {
			if err := sendMessage(trial{rig: r}, size); err != nil {
				r.Error(err)
			}
		})
	}
	producers.Wait()
}

func TestAFloodOfConnectionsLeavesTheStoreItsDescriptors(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	d := r.startConfined("QM1", reservePort(t), 512*mib)
	r.mqsc("QM1", "DEFINE QLOCAL(Q) DEFPSIST(YES)")
	r.floodPort(r.openAMQPPort())
	r.putAtOnce(6, 4*mib) // which takes new segments of the log
	r.mqsc("QM1", "PING QMGR")
	if err := holdAMQPConnections(trial{rig: r}, 300); err == nil || !strings.Contains(err.Error(), "its 1024 file descriptors allow") {
		t.Errorf("a surplus client was told %v", err)
	}
	if log := d.log(); strings.Contains(log, "too many open files") {
		t.Error(log)
	}
}

func TestLargePutsAtOnceFitTheSmallestContainer(t *testing.T) {
	if raceEnabled() {
		t.Skip("the race detector's own memory would be measured")
	}
	t.Parallel()
	const container = 256 * mib
	r := newRig(t)
	d := r.startConfined("QM1", reservePort(t), container)
	r.mqsc("QM1", "DEFINE QLOCAL(Q) REPLACE DEFPSIST(YES)\n"+largestMessages)
	r.putAtOnce(12, 20*mib)
	peak, err := peakMemory(d.cmd.Process.Pid)
	r.check(err)
	t.Logf("%d MiB at the peak", peak/mib)
	if peak > container {
		t.Error("that is too much")
	}
}
