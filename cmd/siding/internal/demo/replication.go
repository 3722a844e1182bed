package demo

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/daemon"
)

// replicated is the member that becomes three instances.
const replicated = "QM2"

func replicaTakesOver(s *stage) {
	s.say("\n== Replication keeps a top-ranked member up. QM2 becomes three instances, each with a home of its own.\n")
	s.mqsc("QM2", "DEFINE QLOCAL(TRADES) CLUSTER(DEMO) CLWLRANK(9)")
	s.mqsc("QM3", "DEFINE QLOCAL(TRADES) CLUSTER(DEMO)")
	s.convert()
	s.await("QM1", "DISPLAY QCLUSTER(TRADES) CLUSQMGR", "CLUSQMGR(QM2)", "CLUSQMGR(QM3)")

	s.say("\nIts active instance is killed under traffic. Nothing stays parked, is lost or is repeated.\n")
	const trades = 2000
	var killed *member
	s.putDuring("QM1", "TRADES", trades, func() {
		s.await("QM2", "DISPLAY QLOCAL(TRADES) WHERE(CURDEPTH GT 200)", "QUEUE(TRADES)")
		killed = s.failOver()
	})
	s.depth("QM1", transmitQueue, 0)
	s.depth("QM3", "TRADES", 0)
	s.get("QM2", "TRADES", trades)

	s.say("\nThe killed instance returns as a replica, and catches up.\n")
	if s.err == nil {
		s.run(killed)
		s.awaitInSync()
	}
}

// convert runs the replicated member as instances. The first brings its store, and the others are filled from that.
func (s *stage) convert() {
	var addresses, connames []string
	for i, m := range s.instances {
		m.instance = string(rune('a' + i))
		addresses = append(addresses, fmt.Sprintf("%s=127.0.0.1:%d", m.instance, m.instancePort))
		connames = append(connames, fmt.Sprintf("127.0.0.1(%d)", m.port))
	}
	s.mqsc(replicated, fmt.Sprintf("ALTER CHANNEL(TO.%s) CHLTYPE(CLUSRCVR) CONNAME('%s')", replicated, strings.Join(connames, ",")))
	s.show(replicated, "stop", replicated)
	s.instances[0].kill() // only waits, since it has stopped
	for _, m := range s.instances {
		if m.home == "" {
			s.makeHome(m)
		}
		s.run(m, "--instance", m.instance, "--instances", strings.Join(addresses, ","))
	}
	s.awaitInSync()
}

func (s *stage) makeHome(m *member) {
	const keyFile = "cluster.key"
	m.home = filepath.Join(s.home, "home."+m.instance)
	s.say("$ mkdir %s; cp %s %[1]s", filepath.Base(m.home), keyFile)
	var key []byte
	if s.err == nil {
		key, s.err = os.ReadFile(filepath.Join(s.home, keyFile))
	}
	if s.err == nil {
		s.err = os.Mkdir(m.home, 0o700)
	}
	if s.err == nil {
		s.err = os.WriteFile(filepath.Join(m.home, keyFile), key, 0o600)
	}
}

// show runs a command on the host of a queue manager, and narrates it with its output.
func (s *stage) show(name string, args ...string) {
	s.say("$ %ssiding %s", s.homeSetting(s.locate(name)), strings.Join(args, " "))
	if s.err != nil {
		return
	}
	var output string
	output, s.err = s.siding(name, "", args...)
	for line := range strings.Lines(output) {
		s.say("%s", strings.TrimRight("  "+line, " \n"))
	}
}

func (s *stage) awaitInSync() {
	if s.err == nil {
		_, s.err = s.siding(replicated, "", "instance", "list", replicated, "--wait")
	}
	s.show(replicated, "instance", "list", replicated)
}

// locate returns the process that serves a queue manager. It waits for the replicated one to have an active instance.
func (s *stage) locate(name string) *member {
	if name != replicated {
		return s.members[name]
	}
	survivor := slices.IndexFunc(s.instances, func(m *member) bool { return m.process != nil })
	s.until(s.instances[max(survivor, 0)], func() error {
		active := slices.IndexFunc(s.instances, func(m *member) bool { return m.process != nil && m.is(daemon.Running) == nil })
		if active < 0 {
			return fmt.Errorf("no instance of %s is active", name)
		}
		s.members[name] = s.instances[active]
		return nil
	})
	return s.members[name]
}

// failOver kills the active instance, and returns it once another has taken over.
func (s *stage) failOver() *member {
	killed, began := s.locate(replicated), time.Now()
	s.kill(replicated)
	successor := s.locate(replicated)
	s.say("Instance %s is active %.2f s later.", successor.instance, time.Since(began).Seconds())
	return killed
}

// role describes an instance, for the list of consoles.
func (s *stage) role(m *member) string {
	switch {
	case m.instance == "":
		return ""
	case m == s.members[replicated]:
		return "  instance " + m.instance + ", active"
	}
	return "  instance " + m.instance + ", a replica"
}

// putDuring puts the numbers up to n at a steady pace, and plays the event meanwhile. What is left then goes at once.
func (s *stage) putDuring(name, queue string, n int, event func()) {
	s.say("$ seq %d | siding put %s %s &   # fed one a millisecond", n, name, queue)
	if s.err != nil {
		return
	}
	put, output := s.command(s.ctx, s.members[name], "put", name, queue), &strings.Builder{}
	put.Stdout, put.Stderr = output, output
	var input io.WriteCloser
	if input, s.err = put.StdinPipe(); s.err == nil {
		s.err = put.Start()
	}
	if s.err != nil {
		return
	}
	slowly, hurry := context.WithCancel(s.ctx)
	var feeding sync.WaitGroup
	feeding.Go(func() {
		for line := range strings.Lines(seq(n)) {
			_, _ = io.WriteString(input, line) // if put has ended, its output says why
			sleep(slowly, time.Millisecond)
		}
		_ = input.Close()
	})
	event()
	hurry()
	feeding.Wait()
	if err := put.Wait(); err != nil && s.err == nil {
		s.err = fmt.Errorf("siding put failed: %w\n%s", err, output)
	}
}
