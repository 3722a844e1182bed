package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// build is a binary of Siding's. Its queue managers have a home of their own, and are driven by its own commands.
type build struct {
	b           *bench
	label, path string
}

// manager is a queue manager with Siding's defaults, but for room in its queues.
type manager struct {
	*process
	*build
	flags []string // for siding run
	amqp  string   // its TCP address, if it has one
	port  string   // of its cluster receiver

	commands io.Writer // to a batch runner that stays connected
	replies  *json.Decoder
}

const deep = "MAXDEPTH(999999999)"

func (s *build) home() string { return filepath.Join(s.b.dir, s.label) }

func (s *build) env() []string {
	return []string{"SIDING_HOME=" + s.home(), "SIDING_PASSWORD=" + password}
}

func (s *build) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.b.ctx, s.path, args...)
	cmd.Env = append(os.Environ(), s.env()...)
	return cmd
}

// output runs a command of Siding's, and adds what it said to any error.
func (s *build) output(stdin string, args ...string) ([]byte, error) {
	cmd := s.command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("siding %s: %w: %s%s", args[0], err, failed.Stderr, out[max(0, len(out)-500):])
	}
	return out, err
}

func (s *build) startManager(name string, flags ...string) (*manager, error) {
	m := &manager{build: s, flags: flags}
	_, m.port = freeAddress()
	if err := m.run(name); err != nil {
		return nil, err
	}
	return m, m.connect()
}

func (m *manager) run(name string) error {
	p, err := m.b.start(name, m.env(), m.path, append([]string{"run", name, "--port", m.port}, m.flags...)...)
	if err == nil {
		m.process = p
	}
	return err
}

// connect waits until the queue manager serves, and starts the batch runner that ask uses.
func (m *manager) connect() (err error) {
	if err := m.b.await(m.process, func() error { return m.define("PING QMGR") }); err != nil {
		return err
	}
	runner := m.command("mqsc", "--json", m.name)
	if m.commands, err = runner.StdinPipe(); err != nil {
		return err
	}
	replies, err := runner.StdoutPipe()
	if err != nil {
		return err
	}
	m.replies = json.NewDecoder(replies)
	if err := runner.Start(); err != nil {
		return err
	}
	go func(ended <-chan struct{}) {
		<-ended
		_, _ = runner.Process.Kill(), runner.Wait()
	}(m.ended)
	return nil
}

// define runs a script.
func (m *manager) define(commands ...string) error {
	_, err := m.output(strings.Join(commands, "\n"), "mqsc", m.name)
	return err
}

// ask runs one command without the cost of starting a program, and counts its records.
func (m *manager) ask(command string) (int, error) {
	var reply struct {
		OK       bool
		Records  []struct{}
		Messages []struct{ Text string }
	}
	_, err := fmt.Fprintln(m.commands, command)
	if err == nil {
		err = m.replies.Decode(&reply)
	}
	if err == nil && !reply.OK {
		err = fmt.Errorf("%s on %s: %v", command, m.name, reply.Messages)
	}
	return len(reply.Records), err
}

// awaitRecords waits until a command shows at least so many.
func (m *manager) awaitRecords(want int, command string) error {
	return m.b.await(m.process, func() error {
		n, err := m.ask(command)
		if err == nil && n < want {
			err = fmt.Errorf("%s shows %d of %d", command, n, want)
		}
		return err
	})
}

// openPort lets the benchmark's user in over TCP, as the peers do.
func (m *manager) openPort() error {
	address, port := freeAddress()
	m.amqp = address
	_, err := m.output(password+"\n", "user", "add", m.name, user, "--admin")
	return errors.Join(err, m.define("DEFINE CHANNEL(APP) CHLTYPE(AMQP) PORT("+port+")", "START CHANNEL(APP)"))
}

func (m *manager) queue(name string) amqpQueue { return amqpQueue{m.amqp, name} }

// target is how siding perf reaches it.
func (m *manager) target() string {
	if m.amqp == "" {
		return m.name
	}
	return "amqp://" + user + "@" + m.amqp
}

// startCluster starts the members of a cluster of that name, the first of them its repository.
func (s *build) startCluster(cluster string, size int) (members []*manager, err error) {
	for i := range size {
		m, err := s.startManager(fmt.Sprintf("%s%d", cluster, i+1))
		if err != nil {
			return nil, err
		}
		members = append(members, m)
		channel := func(to *manager, kind string) string {
			return fmt.Sprintf("DEFINE CHANNEL(TO.%s) CHLTYPE(%s) CLUSTER(%s) CONNAME('%s(%s)')", to.name, kind, cluster, loopback, to.port)
		}
		join := channel(members[0], "CLUSSDR")
		if i == 0 {
			join = "ALTER QMGR REPOS(" + cluster + ")"
		}
		if err := m.define(join, channel(m, "CLUSRCVR"), "ALTER QLOCAL(SYSTEM.CLUSTER.TRANSMIT.QUEUE) "+deep); err != nil {
			return nil, err
		}
	}
	return members, nil
}

// startPair starts a cluster of two, in which the far member hosts Q.
func (s *build) startPair(cluster string) (near, far *manager, err error) {
	pair, err := s.startCluster(cluster, 2)
	if err != nil {
		return nil, nil, err
	}
	near, far = pair[0], pair[1]
	return near, far, errors.Join(near.openPort(), far.openPort(), share(cluster, "Q", deep, near, far))
}

// share defines a cluster queue on each host, and waits until the sender knows them all.
func share(cluster, queue, attributes string, sender *manager, hosts ...*manager) error {
	for _, host := range hosts {
		if err := host.define(fmt.Sprintf("DEFINE QLOCAL(%s) CLUSTER(%s) DEFBIND(NOTFIXED) %s", queue, cluster, attributes)); err != nil {
			return err
		}
	}
	return sender.awaitRecords(len(hosts), "DISPLAY QCLUSTER("+queue+")")
}

// perf runs siding perf, which fails unless every message arrives once. Without a --count or a --time it takes one turn.
func (m *manager) perf(queue string, flags ...string) (sample, error) {
	args := append([]string{"perf", m.target(), queue, "--json", "--wait", "1m"}, flags...)
	if given := strings.Join(flags, " "); !strings.Contains(given, "--count") && !strings.Contains(given, "--time") {
		args = append(args, "--time", m.b.turn.String())
	}
	out, err := m.output("", args...)
	if err != nil {
		return sample{}, err
	}
	var r struct {
		Seconds                   float64
		Size, Confirmed, Received int
		Confirmation, Delivery    struct{ P50Ms, P99Ms float64 }
	}
	err = json.Unmarshal(out, &r)
	in := func(n float64, unit time.Duration) time.Duration { return time.Duration(n * float64(unit)) }
	return sample{
		messages: max(r.Confirmed, r.Received), elapsed: in(r.Seconds, time.Second),
		p50: in(r.Confirmation.P50Ms, time.Millisecond), p99: in(r.Confirmation.P99Ms, time.Millisecond),
		delivery: in(r.Delivery.P50Ms, time.Millisecond), put: r.Confirmed * r.Size,
	}, err
}

func (m *manager) putBacklog(queue string, count int) (sample, error) {
	return m.perf(queue, "--consumers=0", "--in-flight=1024", fmt.Sprint("--count=", count))
}

// fill puts a backlog that is not itself measured.
func (m *manager) fill(queue string, count int) error {
	_, err := m.putBacklog(queue, count)
	return err
}

// drain gets that many, however they came.
func (m *manager) drain(queue string, count int) (sample, error) {
	return m.perf(queue, "--producers=0", fmt.Sprint("--count=", count))
}

// perfing is a contender that is one run of siding perf.
func (m *manager) perfing(name string, servers []*manager, queue string, flags ...string) *contender {
	return &contender{name: name, servers: processes(servers...), run: func() (sample, error) { return m.perf(queue, flags...) }}
}

func from(hosts ...*manager) (flags []string) {
	for _, host := range hosts {
		flags = append(flags, "--from="+host.target())
	}
	return flags
}

func processes(managers ...*manager) (all []*process) {
	for _, m := range managers {
		all = append(all, m.process)
	}
	return all
}
