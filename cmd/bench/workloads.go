package main

import (
	"fmt"
	"os"
	"slices"
)

type workload struct {
	name, about string
	run         func(*bench) error
}

// coreWorkloads measure the commit path against the peers and the baseline.
var coreWorkloads = []workload{
	{"steady", "1 KiB, 256 in flight, against the peers", steady},
	{"single", "1 KiB, one in flight, against the peers and a bare sync", single},
	{"medium", "64 KiB, against Artemis and RabbitMQ", medium},
	{"large", "1 MiB, against Artemis and RabbitMQ", large},
	{"hop", "across one channel, against Artemis's bridge and RabbitMQ's shovel", hop},
	{"parking", "parking a backlog and serving it again after a kill, against the baseline", parking},
	{"checkpoint", "puts while a checkpoint runs, against those without one", checkpoint},
}

var replicationWorkloads = []workload{
	{"replicated", "three copies, with 256 in flight and with one, against RabbitMQ and JetStream", replicated},
	{"kill", "from a kill of the leader to the next confirmed put, against the same", kill.against(atMost(1))},
	{"freeze", "the same from a freeze", freeze.against(atMost(0.5))},
	{"partition", "the same from a partition", partition.against(atMost(0.5))},
	{"takeover", "what a backlog adds to a failover, against a plain restart", takeover},
	{"refill", "traffic and memory while a wiped replica is refilled with a backlog", refill},
	{"elections", "elections at full load with no fault", elections},
}

// workloadSets has the names that stand for several.
var workloadSets = map[string][]workload{"core": coreWorkloads, "replication": replicationWorkloads}

var furtherWorkloads = []workload{
	{"waiting", "one producer that waits for each confirmation against 100", waiting},
	{"release", "a parked and a redistributed backlog, against live forwarding", release},
	{"backlog", "memory, rate and cost behind a backlog", backlog},
	{"restart", "serving a backlog again after a kill, against RabbitMQ", restart},
	{"stalled", "a busy queue beside a stalled one on the same channel", stalled},
	{"queues", "1,000 queues against 10,000", queues},
	{"consumers", "100 consumers against 1,000", consumers},
	{"members", "5 members against 50", members},
	{"fanout", "one publisher to 100 durable subscribers, against Artemis", fanout},
	{"matching", "a publication among 10,000 subscriptions that do not match against 100,000", matching},
	{"distance", "a channel with a round trip of 50 ms", distance},
}

func chooseWorkloads(names []string) (chosen []workload, err error) {
	all := slices.Concat(coreWorkloads, replicationWorkloads, furtherWorkloads)
	if len(names) == 0 {
		return all, nil
	}
	for _, name := range names {
		if set := workloadSets[name]; set != nil {
			chosen = append(chosen, set...)
			continue
		}
		i := slices.IndexFunc(all, func(w workload) bool { return w.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no workload %q; -h lists them", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func listWorkloads(heading string, workloads []workload) {
	fmt.Fprintln(os.Stderr, "\n"+heading)
	for _, w := range workloads {
		fmt.Fprintf(os.Stderr, "  %-10s %s\n", w.name, w.about)
	}
}
