package main

import "fmt"

const trioSize = 3

// node is one of three servers that each keep a copy of Q.
type node interface {
	server() *process
	// restart starts it again after a kill, and need not wait for it.
	restart() error
	connect(traffic) (client, error)
	// leader gives the number of the node that leads Q, or an error unless this one sees a whole and healthy trio.
	leader() (int, error)
}

// trio is a broker with three copies of Q. A nil one takes no part.
type trio struct {
	name  string
	nodes []node
	// wires is nil if the nodes reach each other directly.
	wires *wires
}

func (t *trio) servers() (all []*process) {
	for _, n := range t.nodes {
		all = append(all, n.server())
	}
	return all
}

// agreedLeader works if every node names the same leader.
func (t *trio) agreedLeader() (leader int, err error) {
	for i, n := range t.nodes {
		named, err := n.leader()
		if err != nil {
			return 0, err
		}
		if i > 0 && named != leader {
			return 0, fmt.Errorf("nodes 0 and %d of %s name different leaders", i, t.name)
		}
		leader = named
	}
	return leader, nil
}

func (b *bench) awaitLeader(t *trio) (leader int, err error) {
	err = b.await(t.nodes[0].server(), func() (err error) {
		leader, err = t.agreedLeader()
		return err
	})
	return leader, err
}

// trios has three nodes of each broker that can replicate.
type trios struct {
	siding, baseline *group
	rabbit, nats     *trio
}

// startTrios starts all that take part. Their nodes talk through relays if one is to be cut off.
func (b *bench) startTrios(relayed bool) (all trios, err error) {
	wiring := func() *wires {
		if !relayed {
			return nil
		}
		return newWires()
	}
	all.siding, err = b.siding.startGroup("QM", wiring())
	if err == nil && b.baseline != nil {
		all.baseline, err = b.baseline.startGroup("QM", wiring())
	}
	if err == nil && b.rabbit != "" {
		all.rabbit, err = b.startRabbitTrio(wiring())
	}
	if err == nil && b.nats != "" {
		all.nats, err = b.startNATSTrio(wiring())
	}
	return all, err
}

// drivingLeader connects the producer and the consumer to the leader, which is the best case for a peer.
func (b *bench) drivingLeader(t *trio, work traffic) *contender {
	if t == nil {
		return nil
	}
	var leader int
	return &contender{
		name: t.name, servers: t.servers(),
		prepare: func() (err error) {
			leader, err = b.awaitLeader(t)
			return err
		},
		run: func() (sample, error) { return b.drive(work, t.nodes[leader].connect) },
	}
}
