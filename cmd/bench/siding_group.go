package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

var instanceNames = [trioSize]string{"a", "b", "c"}

// Each instance has a loopback address of its own, since all use the AMQP port of one definition.
const firstInstanceHost = 11

func instanceHost(i int) string { return fmt.Sprintf("127.0.0.%d", firstInstanceHost+i) }

// callingInstance relies on an instance's dialling from the address at which it listens.
func callingInstance(from net.Addr) int {
	return int(from.(*net.TCPAddr).IP.To4()[3]) - firstInstanceHost
}

// group is a replicated queue manager. A nil one takes no part.
type group struct {
	trio
	instances []instance
}

// instance is a node of a group, with a home of its own.
type instance struct{ *manager }

// startGroup starts three instances that have Q and take clients over TCP.
func (s *build) startGroup(name string, w *wires) (*group, error) {
	g := &group{trio: trio{name: s.label, wires: w}}
	var list []string
	for i, own := range instanceNames {
		_, port := freeAddress()
		bind := net.JoinHostPort(instanceHost(i), port)
		address, err := s.b.route(w, callingInstance, i, bind)
		if err != nil {
			return nil, err
		}
		list = append(list, own+"="+address)
		m := &manager{build: &build{s.b, s.label + "-" + name + "-" + own, s.path}, flags: []string{"--instance", own, "--instance-bind", bind, "--bind", instanceHost(i)}}
		_, m.port = freeAddress()
		g.instances, g.nodes = append(g.instances, instance{m}), append(g.nodes, instance{m})
	}
	for _, in := range g.instances {
		in.flags = append(in.flags, "--instances", strings.Join(list, ","))
		if err := errors.Join(in.takeKey(g.instances[0]), in.run(name)); err != nil {
			return nil, err
		}
	}
	active, err := g.awaitActive()
	if err == nil {
		err = errors.Join(active.openPort(), active.define("DEFINE QLOCAL(Q) "+deep))
	}
	if err != nil {
		return nil, err
	}
	_, port, err := net.SplitHostPort(active.amqp)
	for i, in := range g.instances {
		in.amqp = net.JoinHostPort(instanceHost(i), port)
	}
	return g, err
}

// asTrio may be called on nil.
func (g *group) asTrio() *trio {
	if g == nil {
		return nil
	}
	return &g.trio
}

// awaitActive waits until all three are in sync.
func (g *group) awaitActive() (instance, error) {
	leader, err := g.instances[0].b.awaitLeader(&g.trio)
	return g.instances[leader], err
}

// perfingActive is a contender that is one run of siding perf.
func (g *group) perfingActive(flags ...string) *contender {
	if g == nil {
		return nil
	}
	var active instance
	return &contender{
		name: g.name + ", siding perf", servers: g.servers(),
		prepare: func() (err error) {
			active, err = g.awaitActive()
			return err
		},
		run: func() (sample, error) { return active.perf("Q", flags...) },
	}
}

// fill puts a backlog on a queue of its own.
func (g *group) fill(count int) error {
	active, err := g.awaitActive()
	if err != nil {
		return err
	}
	return errors.Join(active.define("DEFINE QLOCAL(BACKLOG) "+deep), active.fill("BACKLOG", count))
}

// takeKey copies the cluster key that the first instance makes as it starts.
func (in instance) takeKey(first instance) error {
	if in == first {
		return nil
	}
	return in.b.await(first.process, func() error {
		key, err := os.ReadFile(filepath.Join(first.home(), "cluster.key"))
		if err != nil {
			return err
		}
		return errors.Join(os.MkdirAll(in.home(), 0o700), os.WriteFile(filepath.Join(in.home(), "cluster.key"), key, 0o600))
	})
}

func (in instance) server() *process { return in.process }
func (in instance) restart() error   { return in.run(in.name) }

func (in instance) connect(t traffic) (client, error) {
	return in.b.throughAMQP(in.queue("Q"), in.queue("Q"))(t)
}

// instanceStatus is a record of DISPLAY QMSTATUS TYPE(NATIVEHA). Only that of the instance which answers has a term.
type instanceStatus struct {
	Role, InSync string
	Term         int
}

func (in instance) status() ([]instanceStatus, error) {
	out, err := in.output("DISPLAY QMSTATUS TYPE(NATIVEHA)", "mqsc", "--json", in.name)
	if err != nil {
		return nil, err
	}
	var reply struct{ Records []instanceStatus }
	err = json.Unmarshal(out, &reply)
	return reply.Records, err
}

func (in instance) leader() (int, error) {
	records, err := in.status()
	leader := nobody
	for i, r := range records {
		if r.InSync != "YES" {
			return 0, fmt.Errorf("instance %s is not in sync", instanceNames[i])
		}
		if r.Role == "ACTIVE" {
			leader = i
		}
	}
	if err == nil && leader == nobody {
		err = errors.New("no instance is active")
	}
	return leader, err
}

// term rises at each election.
func (in instance) term() (term int, err error) {
	records, err := in.status()
	for _, r := range records {
		term = max(term, r.Term)
	}
	if err == nil && term == 0 {
		err = errors.New("DISPLAY QMSTATUS shows no TERM")
	}
	return term, err
}
