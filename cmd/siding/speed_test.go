package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr/daemon"
)

// A rig is a home in which benchmarks and tests run real queue managers. It is under
// $TMPDIR, which must be on a disk for the figures to include its syncs.
type rig struct {
	testing.TB
	binary, home string
}

func newRig(tb testing.TB) rig { return rig{tb, sidingBinary(tb), tb.TempDir()} }

func (r rig) check(err error) {
	if err != nil {
		r.Helper()
		r.Fatal(err)
	}
}

func (r rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command(r.binary, args...)
	cmd.Env = append(os.Environ(), "SIDING_HOME="+r.home)
	return cmd
}

func (r rig) start(name string, port int) *daemonProcess {
	return r.startAs(name, r.command("run", name, "--port", strconv.Itoa(port)))
}

func (r rig) startAs(name string, cmd *exec.Cmd) *daemonProcess {
	d, err := launch(name, cmd)
	r.check(err)
	r.Cleanup(func() { r.check(d.terminate()) })
	r.check(d.awaitServing())
	return d
}

// mqsc repeats a script until all of it succeeds.
func (r rig) mqsc(name, script string) {
	r.check(eventually(patience, func() error {
		cmd := r.command("mqsc", name)
		cmd.Stdin = strings.NewReader(script)
		if report, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, report)
		}
		return nil
	}))
}

func (r rig) session(name string) *amqp.Session {
	folder, err := daemon.LocateIn(r.home, name)
	r.check(err)
	socket, err := folder.DialAMQP()
	r.check(err)
	conn, err := amqp.NewConn(r.Context(), socket, &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	r.check(err)
	r.Cleanup(func() { _ = conn.Close() })
	session, err := conn.NewSession(r.Context(), nil)
	r.check(err)
	return session
}

func kibibyte() *amqp.Message { return durable(1024) }

func durable(size int) *amqp.Message {
	return &amqp.Message{Header: &amqp.MessageHeader{Durable: true, Priority: 4}, Data: [][]byte{make([]byte, size)}}
}

// pump times b.N messages. send starts one; finish waits for the oldest.
func (r rig) pump(inFlight int, send, finish func()) {
	b := r.TB.(*testing.B)
	b.ResetTimer()
	for i := range b.N + inFlight {
		if i >= inFlight {
			finish()
		}
		if i < b.N {
			send()
		}
	}
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "msg/s")
}

// producer returns functions that send one message to Q on QM1, and wait until
// the oldest has been accepted.
func (r rig) producer(inFlight int) (send, confirm func()) {
	sender, err := r.session("QM1").NewSender(r.Context(), "Q", nil)
	r.check(err)
	message, receipts := kibibyte(), make(chan amqp.SendReceipt, inFlight)
	send = func() {
		receipt, err := sender.SendWithReceipt(r.Context(), message, nil)
		r.check(err)
		receipts <- receipt
	}
	confirm = func() {
		receipt := <-receipts
		state, err := receipt.Wait(r.Context())
		r.check(err)
		if _, ok := state.(*amqp.StateAccepted); !ok {
			r.Fatalf("a put ended as %+v", state)
		}
	}
	return send, confirm
}

func eachWindow(b *testing.B, run func(r rig, inFlight int)) {
	for _, inFlight := range []int{1, 256} {
		b.Run(fmt.Sprint("inflight=", inFlight), func(b *testing.B) { run(newRig(b), inFlight) })
	}
}

// A message is in flight until its put is confirmed.
func BenchmarkLocalQueue(b *testing.B) {
	eachWindow(b, func(r rig, inFlight int) {
		r.start("QM1", 0)
		r.mqsc("QM1", "DEFINE QLOCAL(Q) MAXDEPTH(999999999)")
		send, confirm := r.producer(inFlight)
		r.pump(inFlight, send, confirm)
	})
}

// A message is in flight from its put on QM1 until a consumer on QM2 has it.
func BenchmarkAcrossChannel(b *testing.B) {
	eachWindow(b, func(r rig, inFlight int) {
		first, second := reservePort(r), reservePort(r)
		r.start("QM1", first)
		r.start("QM2", second)
		channel := func(name, kind string, port int) string {
			return fmt.Sprintf("DEFINE CHANNEL(%s) CHLTYPE(%s) CLUSTER(C) CONNAME('127.0.0.1(%d)')\n", name, kind, port)
		}
		r.mqsc("QM1", channel("TO.QM1", "CLUSRCVR", first)+"ALTER QMGR REPOS(C)")
		r.mqsc("QM2", channel("TO.QM2", "CLUSRCVR", second)+channel("TO.QM1", "CLUSSDR", first)+"DEFINE QLOCAL(Q) CLUSTER(C)")
		r.mqsc("QM1", "DISPLAY QCLUSTER(Q)")

		receiver, err := r.session("QM2").NewReceiver(r.Context(), "Q", &amqp.ReceiverOptions{Credit: 1024})
		r.check(err)
		send, confirm := r.producer(inFlight)
		receive := func() {
			confirm()
			ctx, cancel := context.WithTimeout(r.Context(), patience)
			defer cancel()
			message, err := receiver.Receive(ctx, nil)
			r.check(err)
			r.check(receiver.AcceptMessage(ctx, message))
		}
		send() // the first message also opens the lane
		receive()
		r.pump(inFlight, send, receive)
	})
}

// The time is from exec until clients are served.
func BenchmarkStart(b *testing.B) {
	r, port := newRig(b), reservePort(b)
	r.check(r.start("QM1", port).terminate())
	for b.Loop() {
		d := r.start("QM1", port)
		b.StopTimer()
		r.check(d.terminate())
		b.StartTimer()
	}
}

// Each round is a second of idleness; the figure is the highest reading.
func BenchmarkIdleMemory(b *testing.B) {
	r := newRig(b)
	d := r.start("QM1", reservePort(b))
	r.mqsc("QM1", "DEFINE QLOCAL(Q)")
	peakKiB := 0
	for b.Loop() {
		time.Sleep(time.Second)
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.cmd.Process.Pid))
		match := regexp.MustCompile(`RssAnon:\s*(\d+) kB`).FindSubmatch(status)
		if match == nil {
			b.Skip("needs Linux's /proc")
		}
		kiB, err := strconv.Atoi(string(match[1]))
		r.check(err)
		peakKiB = max(peakKiB, kiB)
	}
	b.ReportMetric(float64(peakKiB)/1024, "MiB-anonymous")
	b.ReportMetric(0, "ns/op")
}
