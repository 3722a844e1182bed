package main

import (
	"errors"
	"fmt"
	"time"
)

// The workloads here compare Siding at two sizes.

func (b *bench) tenfold(what, title string, size int, at func(size int) (*contender, error)) error {
	small, err := at(size / 10)
	if err != nil {
		return err
	}
	big, err := at(size)
	if err != nil {
		return err
	}
	small.name, big.name = fmt.Sprint(size/10, " ", what), fmt.Sprint(size, " ", what)
	if err := b.compare(title, b.rounds, small, big); err != nil {
		return err
	}
	b.ratio("Ten times the "+what+": CPU for each message", cpuEach, big, small, atMost(1.5))
	return nil
}

func queues(b *bench) error {
	return b.tenfold("queues", "Across a channel to one of many cluster queues, by siding perf", 10_000, func(size int) (*contender, error) {
		cluster := fmt.Sprint("OF", size, "N")
		near, far, err := b.siding.startPair(cluster)
		if err != nil {
			return nil, err
		}
		var script []string
		for i := range size - 1 {
			script = append(script, fmt.Sprintf("DEFINE QLOCAL(Q%d) CLUSTER(%s)", i, cluster))
		}
		if err := far.define(script...); err != nil {
			return nil, err
		}
		return near.perfing("", []*manager{near, far}, "Q", from(far)...), near.awaitRecords(size, "DISPLAY QCLUSTER(Q*)")
	})
}

func consumers(b *bench) error {
	return b.tenfold("consumers", "One queue shared by many connections, by siding perf", 1000, func(size int) (*contender, error) {
		m, err := b.siding.startManager(fmt.Sprint("QM", size))
		if err != nil {
			return nil, err
		}
		return m.perfing("", []*manager{m}, "Q", fmt.Sprint("--consumers=", size)), m.define("DEFINE QLOCAL(Q) " + deep)
	})
}

func waiting(b *bench) error {
	m, err := b.siding.startWithQueue()
	if err != nil {
		return err
	}
	putting := func(name string, producers int) *contender {
		return m.perfing(name, []*manager{m}, "Q", fmt.Sprint("--producers=", producers), "--in-flight=1", "--consumers=0")
	}
	one, many := putting("1 producer", 1), putting("100 producers", 100)
	if err := b.compare("Producers that wait for each confirmation, by siding perf", b.rounds, one, many); err != nil {
		return err
	}
	b.ratio("100 waiting producers: rate / one's", rate, many, one, atLeast(10))
	return nil
}

func members(b *bench) error {
	const most = 50
	clusters := map[int][]*manager{}
	name := func(size int) string { return fmt.Sprint("OF", size, "N") }
	err := b.tenfold("members", "One member puts to a queue that all host, and all but one at a lower priority, by siding perf", most, func(size int) (*contender, error) {
		all, err := b.siding.startCluster(name(size), size)
		if err != nil {
			return nil, err
		}
		clusters[size] = all
		sender, hosts := all[0], all[1:]
		err = errors.Join(share(name(size), "Q", deep, sender, hosts...), hosts[0].define("ALTER QLOCAL(Q) CLWLPRTY(9)"))
		if err == nil {
			err = sender.awaitRecords(1, "DISPLAY QCLUSTER(Q) WHERE(CLWLPRTY EQ 9)")
		}
		// The others are idle, which costs by the second and not by the message.
		return sender.perfing("", all[:2], "Q", from(hosts[0])...), err
	})
	if err != nil {
		return err
	}
	err = b.tenfold("members, all busy", "One member spreads its puts over all the others, by siding perf", most, func(size int) (*contender, error) {
		sender, hosts := clusters[size][0], clusters[size][1:]
		return sender.perfing("", clusters[size], "ALL", from(hosts...)...), share(name(size), "ALL", deep, sender, hosts...)
	})
	if err != nil {
		return err
	}

	all, defined := clusters[most], 0
	news := &contender{name: fmt.Sprint(most, " members"), run: func() (sample, error) {
		defined++
		queue, began := fmt.Sprint("NEW", defined), time.Now()
		_, err := all[most-1].ask("DEFINE QLOCAL(" + queue + ") CLUSTER(" + name(most) + ")")
		for _, m := range all {
			if err == nil {
				err = m.awaitRecords(1, "DISPLAY QCLUSTER("+queue+")")
			}
		}
		return sample{p50: time.Since(began)}, err
	}}
	err = b.compare("From a DEFINE until every member shows the queue (as p50)", b.rounds, news)
	b.record("50 members: a new queue is known everywhere, ms", news.figures(p50), atMost(1000))
	return err
}
