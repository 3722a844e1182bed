package main

type workload struct {
	name, about string
	run         func(*bench) error
}

var workloads = []workload{
	{"steady", "one server, 256 in flight, against the peers", steady},
	{"single", "one in flight, against the peers and a bare sync", single},
	{"waiting", "one producer that waits for each confirmation against 100", waiting},
	{"large", "64 KiB and 1 MiB messages, against RabbitMQ", large},
	{"hop", "across one channel, against RabbitMQ's shovel", hop},
	{"release", "a parked and a redistributed backlog, against live forwarding", release},
	{"backlog", "memory, rate and cost behind a backlog", backlog},
	{"restart", "serving a backlog again after a kill, against RabbitMQ", restart},
	{"stalled", "a busy queue beside a stalled one on the same channel", stalled},
	{"queues", "1,000 queues against 10,000", queues},
	{"consumers", "100 consumers against 1,000", consumers},
	{"members", "5 members against 50", members},
	{"distance", "a channel with a round trip of 50 ms", distance},
}
