// Bench measures Siding against RabbitMQ and NATS JetStream, on loopback, on Linux.
// It is a module of its own, so that the product does not depend on a peer's client.
//
//	go run -C cmd/bench . [flags] [WORKLOAD...]
//
// Each workload starts fresh servers and gives its contenders turns in alternation,
// so that a ratio compares figures taken seconds apart. A run fails unless every
// message arrives exactly once.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"
)

// bench is one run of the program.
type bench struct {
	ctx     context.Context
	rounds  int
	turn    time.Duration
	backlog int
	// The programs' paths. A peer's is empty if it is not installed.
	siding, rabbit, nats string

	dir     string // the workload's own
	running []*process
	results []result
}

func main() {
	b := new(bench)
	flag.IntVar(&b.rounds, "rounds", 5, "give each contender `N` turns")
	flag.DurationVar(&b.turn, "turn", 3*time.Second, "the length of a timed turn")
	flag.IntVar(&b.backlog, "backlog", 1_000_000, "the number of messages in a backlog")
	flag.StringVar(&b.siding, "siding", "", "measure this `binary` instead of building the checkout")
	parent := flag.String("dir", os.TempDir(), "keep the servers' data under this `folder`, which must be on a real disk")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run -C cmd/bench . [flags] [WORKLOAD...]\n\nWorkloads (default: all):")
		for _, w := range workloads {
			fmt.Fprintf(os.Stderr, "  %-10s %s\n", w.name, w.about)
		}
		fmt.Fprintln(os.Stderr, "\nFlags:")
		flag.PrintDefaults()
	}
	flag.Parse()
	// The clients share the processors with the servers. With so small a heap they would spend much of that on collecting it.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(512 << 20)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	b.ctx = ctx
	err := b.run(*parent, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(parent string, names []string) (err error) {
	if b.rounds < 1 || b.turn <= 0 || b.backlog < 100 {
		return errors.New("-rounds and -turn must be above zero, and -backlog at least 100")
	}
	for _, name := range names {
		if !slices.ContainsFunc(workloads, func(w workload) bool { return w.name == name }) {
			return fmt.Errorf("there is no workload %q; -h lists them", name)
		}
	}
	root, err := os.MkdirTemp(parent, "bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	if root, err = filepath.Abs(root); err != nil {
		return err
	}
	if b.siding == "" {
		b.siding = filepath.Join(root, "siding")
		if out, err := exec.CommandContext(b.ctx, "go", "build", "-C", "../..", "-o", b.siding, "./cmd/siding").CombinedOutput(); err != nil {
			return fmt.Errorf("build siding: %w\n%s", err, out)
		}
	}
	b.rabbit, b.nats = findPeer("RabbitMQ", "rabbitmq-server"), findPeer("NATS", "nats-server")

	for _, w := range workloads {
		if len(names) > 0 && !slices.Contains(names, w.name) {
			continue
		}
		b.dir = filepath.Join(root, w.name)
		err := errors.Join(os.Mkdir(b.dir, 0o700), w.run(b))
		b.stopAll()
		if err = errors.Join(err, os.RemoveAll(b.dir)); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return printResults(os.Stdout, b.results)
}

func findPeer(name, program string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		fmt.Printf("%s is skipped: %s is not on PATH\n", name, program)
	}
	return path
}
