package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
)

var (
	soak         = flag.Bool("soak", false, "run TestSoak, which takes minutes and 6 GiB of disk")
	soakExpiring = flag.Int("soak.expiring", 1_000_000, "how many messages expire during a stop in TestSoak")
	soakTime     = flag.Duration("soak.time", 5*time.Minute, "how long the loads of TestSoak may take")
	soakRate     = flag.Int("soak.rate", 2000, "the most puts each second by each producer of TestSoak, which shares the members' processors; 0 for no limit")
	soakWait     = flag.Duration("soak.wait", 100*time.Millisecond, "the longest that a put on a quiet queue may wait in TestSoak; raise it on a busy machine")
	soakProbe    = flag.String("soak.probe", "", "set by TestSoak for a process of its own, which only times quiet puts on this member")
)

const (
	soakContainer = 512 * mib
	clockFormat   = "15:04:05.000"
)

// soakRun is two members of a cluster, neither with a DEADQ.
type soakRun struct {
	rig
	amqpPort string
	// putGap is the least time from one put of a load to the next, on average.
	putGap time.Duration
	// over is closed when the jobs are done, or their time is up.
	over chan struct{}
}

type soakPattern struct {
	name string
	run  func(soakRun)
}

// These come to an end.
var soakJobs = []soakPattern{
	{"replies to queues that have gone", func(s soakRun) {
		s.putTo(20_000, func(i int) string { return fmt.Sprintf("AMQ.%016X@QM2", i) }, &amqp.MessageHeader{}, 100)
	}},
	{"a backlog for a selector", func(s soakRun) { s.receive("QM2", "WANTED", "color = 'red'", 95_000) }},
	{"parked messages for many queues", func(s soakRun) {
		s.mqsc("QM1", "START CHANNEL(TO.QM2)")
		s.awaitDepth("QM2", "LARGE199", 1)
		s.awaitDepth("QM2", "SMALL999", 1)
	}},
	{"random delays", func(s soakRun) {
		s.putAll("DELAYED", 100_000, func(int) *amqp.Message {
			m := durable(100)
			m.Annotations = amqp.Annotations{"x-opt-delivery-delay": rand.Int64N(60_000)}
			return m
		})
	}},
	// One after the other, since together they need a larger container. See docs/limits.md.
	{"expiry after a stop, then twelve large messages", func(s soakRun) {
		s.receive("QM1", "EXPIRING", "", 0)
		s.awaitDepth("QM1", "EXPIRING", 0)
		s.Log("all have expired at", time.Now().Format(clockFormat))
		s.putAtOnce(12, 100_000_000)
	}},
	{"idle selectors", func(s soakRun) {
		session := s.session("QM1")
		for i := range 1000 {
			s.receiver(session, "REPLIES", fmt.Sprintf("JMSCorrelationID = 'r%d'", i))
		}
		s.putAll("REPLIES", 20_000, func(int) *amqp.Message { return durable(100) })
	}},
	{"connections that never log in", func(s soakRun) {
		s.floodPort(s.amqpPort)
		s.putAll("DELAYED", 20, func(int) *amqp.Message { return durable(mib) })
	}},
	{"many names", func(s soakRun) {
		const atOnce = 5000
		for first := 1 << 32; first < 1<<32+70_000; first += atOnce {
			s.putTo(atOnce, func(i int) string { return fmt.Sprintf("AMQ.%016X@QM2", first+i) }, &amqp.MessageHeader{}, 10)
			for s.depth("QM1", "SYSTEM.CLUSTER.TRANSMIT.QUEUE") > atOnce {
				time.Sleep(time.Second)
			}
		}
	}},
}

// These go on until the jobs are done.
var soakChurn = []soakPattern{
	{"selectors that come and go", func(s soakRun) { s.comeAndGo("QM2", "WANTED") }},
	{"attaching beside 10,000 queues", func(s soakRun) { s.comeAndGo("QM1", "UNRELATED") }},
	{"subscriptions that end", func(s soakRun) {
		subscriber := s.session("QM2")
		publisher, err := s.session("QM1").NewSender(s.Context(), "NEWS", &amqp.SenderOptions{TargetCapabilities: []string{"topic"}})
		s.check(err)
		s.every(500*time.Millisecond, func(i int) {
			options := &amqp.ReceiverOptions{SourceCapabilities: []string{"topic"}, Filters: []amqp.LinkFilter{amqp.NewSelectorFilter(fmt.Sprintf("%d = %d", i, i))}}
			if i%2 == 0 {
				options.Name, options.SourceDurability, options.SourceExpiryPolicy = "durable", amqp.DurabilityUnsettledState, amqp.ExpiryPolicyNever
			}
			receiver, err := subscriber.NewReceiver(s.Context(), "NEWS", options)
			s.check(err)
			for range 10 {
				s.check(publisher.Send(s.Context(), durable(100), nil))
			}
			s.check(receiver.Close(s.Context()))
		})
	}},
}

// TestSoak runs the loads that could starve the rest, all at once, on members that are sized for a container of 512 MiB.
// Neither may use more, or keep a put on a quiet queue waiting.
func TestSoak(t *testing.T) {
	if *soakProbe != "" {
		beProbe(t, *soakProbe)
		return
	}
	if !*soak {
		t.Skip("needs -soak")
	}
	s := soakRun{rig: newRig(t), over: make(chan struct{})}
	members := s.prepare()
	if *soakRate > 0 {
		s.putGap = time.Second / time.Duration(*soakRate)
	}
	var jobs, background sync.WaitGroup
	start := func(group *sync.WaitGroup, p soakPattern) {
		group.Go(func() {
			t.Run(p.name, func(t *testing.T) { p.run(soakRun{rig{t, s.binary, s.home}, s.amqpPort, s.putGap, s.over}) })
		})
	}
	for _, d := range members {
		start(&background, soakPattern{"quiet puts on " + d.name, func(s soakRun) { s.runProbe(d.name) }})
		start(&background, soakPattern{"memory of " + d.name, func(s soakRun) { s.watchMemory(d) }})
	}
	for _, p := range soakChurn {
		start(&background, p)
	}
	for _, p := range soakJobs {
		start(&jobs, p)
	}
	done := make(chan struct{})
	go func() {
		jobs.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(*soakTime):
		t.Errorf("the loads were not done in %v", *soakTime)
	}
	close(s.over)
	background.Wait()
	if t.Failed() {
		for _, d := range members {
			_ = d.kill() // which ends the loads that are left; it may have died already
		}
	}
	<-done
}

// prepare leaves the backlogs in place, QM1 just started, and its channel stopped.
func (s *soakRun) prepare() []*daemonProcess {
	const lifetime = 60 * time.Second
	ports := map[string]int{"QM1": reservePort(s), "QM2": reservePort(s)}
	channel := func(name, kind string) string {
		return fmt.Sprintf("DEFINE CHANNEL(TO.%s) CHLTYPE(%s) REPLACE CLUSTER(C) CONNAME('127.0.0.1(%d)')\n", name, kind, ports[name])
	}
	queues := func(prefix string, count int, attributes string) string {
		return lines(count, func(i int) string { return fmt.Sprintf("DEFINE QLOCAL(%s%d) REPLACE %s", prefix, i, attributes) })
	}
	const common = `ALTER QMGR DEADQ(' ') CLWLMODE(ON_DEMAND) REDISTDL(0)
		ALTER QLOCAL(SYSTEM.DEFAULT.LOCAL.QUEUE) MAXDEPTH(999999999) DEFPSIST(YES)
		ALTER QLOCAL(SYSTEM.CLUSTER.TRANSMIT.QUEUE) MAXDEPTH(999999999)
		DEFINE QLOCAL(QUIET) REPLACE
		`
	first, second := s.startConfined("QM1", ports["QM1"], soakContainer), s.startConfined("QM2", ports["QM2"], soakContainer)
	s.mqsc("QM1", common+channel("QM1", "CLUSRCVR")+queues("IDLE", 10_000, "CLUSTER(C)")+`ALTER QMGR REPOS(C) EXPIRYQ(EXPIRED)
		DEFINE QLOCAL(EXPIRED) REPLACE
		DEFINE QLOCAL(EXPIRING) REPLACE
		DEFINE QLOCAL(DELAYED) REPLACE
		DEFINE QLOCAL(REPLIES) REPLACE
		DEFINE QLOCAL(UNRELATED) REPLACE CLUSTER(C)
		DEFINE QLOCAL(Q) REPLACE
		`+largestMessages)
	s.mqsc("QM2", common+channel("QM2", "CLUSRCVR")+channel("QM1", "CLUSSDR")+queues("LARGE", 200, "")+queues("SMALL", 1000, "")+"DEFINE QLOCAL(WANTED) REPLACE CLUSTER(C)")
	s.mqsc("QM1", "DISPLAY QCLUSTER(WANTED)")
	s.mqsc("QM1", "STOP CHANNEL(TO.QM2)")
	s.amqpPort = s.openAMQPPort()

	persistent := &amqp.MessageHeader{Durable: true}
	s.putTo(10_000, func(i int) string { return fmt.Sprint("IDLE", i) }, persistent, 100)
	s.putTo(200, func(i int) string { return fmt.Sprintf("LARGE%d@QM2", i) }, persistent, 4_000_000)
	s.putTo(1000, func(i int) string { return fmt.Sprintf("SMALL%d@QM2", i) }, persistent, 6000)
	red, expiring := durable(100), durable(100)
	red.ApplicationProperties, expiring.Header.TTL = map[string]any{"color": "red"}, lifetime
	s.putAll("WANTED", 95_000, func(int) *amqp.Message { return red })
	s.putAll("EXPIRING", *soakExpiring, func(int) *amqp.Message { return expiring })
	allExpired := time.After(lifetime)
	s.Logf("%d messages will expire during the stop", s.depth("QM1", "EXPIRING"))
	s.check(first.terminate())
	<-allExpired
	return []*daemonProcess{s.startConfined("QM1", ports["QM1"], soakContainer), second}
}

func (s soakRun) putAll(address string, count int, message func(int) *amqp.Message) {
	began := time.Now()
	s.check(trial{rig: s.rig}.putEach(address, count, func(i int) *amqp.Message {
		time.Sleep(time.Until(began.Add(time.Duration(i) * s.putGap)))
		return message(i)
	}))
}

func (s soakRun) putTo(count int, address func(int) string, header *amqp.MessageHeader, size int) {
	body := [][]byte{make([]byte, size)}
	s.putAll("", count, func(i int) *amqp.Message {
		return &amqp.Message{Header: header, Properties: &amqp.MessageProperties{To: new(address(i))}, Data: body}
	})
}

func (s soakRun) receiver(session *amqp.Session, queue, selector string) *amqp.Receiver {
	options := &amqp.ReceiverOptions{Credit: 100}
	if selector != "" {
		options.Filters = []amqp.LinkFilter{amqp.NewSelectorFilter(selector)}
	}
	receiver, err := session.NewReceiver(s.Context(), queue, options)
	s.check(err)
	return receiver
}

func (s soakRun) receive(member, queue, selector string, count int) {
	receiver := s.receiver(s.session(member), queue, selector)
	for range count {
		m, err := receiver.Receive(s.Context(), nil)
		s.check(err)
		s.check(receiver.AcceptMessage(s.Context(), m))
	}
}

func (s soakRun) comeAndGo(member, queue string) {
	session := s.session(member)
	last := s.receiver(session, queue, "JMSCorrelationID = 'first'")
	s.every(200*time.Millisecond, func(i int) {
		s.check(last.Close(s.Context()))
		last = s.receiver(session, queue, fmt.Sprintf("JMSCorrelationID = 'r%d'", i))
	})
}

func (s soakRun) every(interval time.Duration, f func(int)) {
	for i := 0; ; i++ {
		f(i)
		select {
		case <-s.over:
			return
		case <-time.After(interval):
		}
	}
}

// numberAfter returns the number that follows a label in a text.
func (s soakRun) numberAfter(text []byte, label string) (n int) {
	_, rest, _ := strings.Cut(string(text), label)
	_, err := fmt.Sscanf(rest, "%d", &n)
	s.check(err)
	return n
}

func (s soakRun) depth(member, queue string) int {
	cmd := s.command("mqsc", member)
	cmd.Stdin = strings.NewReader("DISPLAY QSTATUS(" + queue + ")")
	report, err := cmd.Output()
	s.check(err)
	return s.numberAfter(report, "CURDEPTH(")
}

func (s soakRun) awaitDepth(member, queue string, want int) {
	for s.depth(member, queue) != want {
		time.Sleep(time.Second)
	}
}

// runProbe times quiet puts in a process of its own, as another application would be. In this one they would wait for the loads' goroutines and garbage.
func (s soakRun) runProbe(member string) {
	cmd := exec.Command(os.Args[0], "-test.run=^TestSoak$", "-test.v", "-soak.probe="+member, "-soak.wait="+soakWait.String())
	cmd.Env = s.command().Env
	cmd.Stdout, cmd.Stderr = s.Output(), s.Output()
	goOn, err := cmd.StdinPipe()
	s.check(err)
	s.check(cmd.Start())
	<-s.over
	s.check(errors.Join(goOn.Close(), cmd.Wait()))
}

// beProbe is that process. It ends with its standard input.
func beProbe(t *testing.T, member string) {
	s := soakRun{rig: rig{TB: t, home: os.Getenv("SIDING_HOME")}, over: make(chan struct{})}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(s.over)
	}()
	s.putQuietly(member)
}

func (s soakRun) putQuietly(member string) {
	sender, err := s.session(member).NewSender(s.Context(), "QUIET", nil)
	s.check(err)
	var waits []time.Duration
	slow := 0
	s.every(10*time.Millisecond, func(int) {
		began := time.Now()
		s.check(sender.Send(s.Context(), kibibyte(), nil))
		waits = append(waits, time.Since(began))
		if wait := waits[len(waits)-1]; wait > *soakWait && slow < 20 {
			slow++
			s.Logf("a put on %s at %s waited %v", member, began.Format(clockFormat), wait)
		}
	})
	slices.Sort(waits)
	prompt, _ := slices.BinarySearch(waits, *soakWait)
	s.Logf("of %d puts, half waited up to %v, 99%% up to %v, and the longest %v", len(waits), waits[len(waits)/2], waits[len(waits)*99/100], waits[len(waits)-1])
	if prompt < len(waits) {
		s.Errorf("%d waited longer than %v", len(waits)-prompt, *soakWait)
	}
}

// watchMemory follows what a container could not take back: the memory that no file is behind.
func (s soakRun) watchMemory(d *daemonProcess) {
	peak := 0
	s.every(20*time.Millisecond, func(int) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.cmd.Process.Pid))
		if err != nil {
			s.Fatal(err, d.log())
		}
		peak = max(peak, s.numberAfter(status, "RssAnon:")*kib)
	})
	s.Logf("%d MiB at the peak", peak/mib)
	if peak > soakContainer {
		s.Error("that is too much")
	}
}
