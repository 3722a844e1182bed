// Bench measures Siding against Artemis, RabbitMQ and NATS JetStream, on loopback, on Linux.
// It is a module of its own, so that the product does not depend on a peer's client.
//
//	go run -C cmd/bench . [flags] [WORKLOAD...]
//
// Each workload starts fresh servers and gives its contenders turns in alternation,
// so that a ratio compares figures taken seconds apart. A run fails unless every
// message arrives exactly once.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
)

// bench is one run of the program.
type bench struct {
	ctx     context.Context
	rounds  int
	turn    time.Duration
	backlog int
	// endurance is how long the elections workload lasts.
	endurance time.Duration
	// baseline is nil unless a second binary is to be compared.
	siding, baseline *build
	// The peers' programs. One that takes no part is empty.
	artemis, rabbit, nats string
	null                  bool
	journals              []journal

	dir     string // the workload's own
	running []*process
	opened  []io.Closer // sockets that last as long as the servers
	results []result
}

func main() {
	// The clients share the processors with the servers. With so small a heap they would spend much of that on collecting it.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(512 << 20)
	run := measure
	if os.Getenv(nullAddress) != "" {
		run = runNullServer
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func measure() error {
	b := new(bench)
	b.siding = &build{b: b, label: "Siding"}
	flag.IntVar(&b.rounds, "rounds", 3, "give each contender `N` turns")
	flag.DurationVar(&b.turn, "turn", 2*time.Second, "the length of a timed turn")
	flag.IntVar(&b.backlog, "backlog", 1_000_000, "the number of messages in a backlog")
	flag.DurationVar(&b.endurance, "endurance", 10*time.Minute, "how long to watch for needless elections")
	flag.StringVar(&b.siding.path, "siding", "", "measure this `binary` instead of building the checkout")
	flag.Func("baseline", "give this `binary` of Siding's turns too, and compare the two", func(path string) (err error) {
		b.baseline = &build{b: b, label: "Baseline"}
		b.baseline.path, err = exec.LookPath(path)
		return err
	})
	peers := flag.String("peers", "artemis,rabbitmq,nats,null", "compare with the peers in this `list`, or with none; null is a server that stores nothing")
	flag.Func("artemis-journal", "run an Artemis for each journal type and buffer timeout in this `list`, such as ASYNCIO:100us,NIO:10us, and compare with the best", func(list string) (err error) {
		b.journals, err = parseJournals(list)
		return err
	})
	parent := flag.String("dir", os.TempDir(), "keep the servers' data under this `folder`, which must be on a real disk")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run -C cmd/bench . [flags] [WORKLOAD...]")
		listWorkloads("All workloads run if none is named. \"core\" names these:", coreWorkloads)
		listWorkloads("\"replication\" names these:", replicationWorkloads)
		listWorkloads("Further workloads:", furtherWorkloads)
		fmt.Fprintln(os.Stderr, "\nFlags:")
		flag.PrintDefaults()
	}
	flag.Parse()
	if b.rounds < 1 || b.turn <= 0 || b.endurance <= 0 || b.backlog < 100 {
		return errors.New("-rounds, -turn and -endurance must be above zero, and -backlog at least 100")
	}
	workloads, err := chooseWorkloads(flag.Args())
	if err != nil {
		return err
	}
	if err := b.findPeers(*peers); err != nil {
		return err
	}
	// A closed output must not leave the servers running. SIGPIPE cannot end the run, since a closed socket raises it too.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	b.ctx = ctx
	return b.run(*parent, workloads)
}

func (b *bench) run(parent string, workloads []workload) (err error) {
	root, err := os.MkdirTemp(parent, "bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	if root, err = filepath.Abs(root); err != nil {
		return err
	}
	if b.siding.path == "" {
		b.siding.path = filepath.Join(root, "siding")
		if out, err := exec.CommandContext(b.ctx, "go", "build", "-C", "../..", "-o", b.siding.path, "./cmd/siding").CombinedOutput(); err != nil {
			return fmt.Errorf("build siding: %w\n%s", err, out)
		}
	}
	// A workload that fails does not cost the results of the others.
	for _, w := range workloads {
		b.dir = filepath.Join(root, w.name)
		began := time.Now()
		failure := errors.Join(os.Mkdir(b.dir, 0o700), w.run(b))
		b.stopAll()
		if failure = errors.Join(failure, os.RemoveAll(b.dir)); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", w.name, failure))
			fmt.Printf("(%s failed)\n", w.name)
		} else {
			fmt.Printf("(%s took %s)\n", w.name, time.Since(began).Round(time.Second))
		}
		if b.ctx.Err() != nil {
			break
		}
	}
	return errors.Join(err, b.ctx.Err(), printResults(os.Stdout, b.results))
}

func (b *bench) findPeers(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		switch name {
		case "artemis":
			b.artemis = findPeer("Artemis", "artemis", "java")
		case "rabbitmq":
			b.rabbit = findPeer("RabbitMQ", "rabbitmq-server", "epmd")
		case "nats":
			b.nats = findPeer("NATS", "nats-server")
		case "null":
			b.null = true
		case "none":
		default:
			return fmt.Errorf("there is no peer %q; -h lists them", name)
		}
	}
	return nil
}

// findPeer gives the path of the first program, if all are installed.
func findPeer(name string, programs ...string) (first string) {
	for _, program := range programs {
		path, err := exec.LookPath(program)
		if err != nil {
			fmt.Printf("%s is skipped: %s is not on PATH; docs/performance.md says how to install it\n", name, program)
			return ""
		}
		first = cmp.Or(first, path)
	}
	return first
}
