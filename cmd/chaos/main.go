//go:build linux

// Chaos runs a cluster of real queue managers under load, injects faults, and
// audits every message. It needs Linux, and uses only loopback. As root it also cuts the power of
// instances, each of which then has its store in a disk image of its own, NAME.ext4.
//
//	go run ./cmd/chaos -faults 1000 -messages 1000000
//	go run ./cmd/chaos -instances 3,1,3,5
//
// Each line gives the time, the messages confirmed so far, and a fault. The exit
// status is 1 if a promise was broken, and the members' logs and stores are then kept.
// A seed repeats the faults, but not the instant at which each strikes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
)

func main() {
	var opts options
	flag.Uint64Var(&opts.seed, "seed", uint64(rand.Uint32()), "the seed that decides the faults")
	flag.IntVar(&opts.faults, "faults", 50, "how many faults to inject")
	flag.IntVar(&opts.messages, "messages", 50_000, "how many persistent messages must be confirmed meanwhile, at least")
	flag.IntVar(&opts.round, "round", 20, "how many faults pass before the cluster must settle and is audited")
	flag.IntVar(&opts.large, "large", 300, "one message in `N` has up to 7 MiB; 20 keeps the stores reclaiming space")
	flag.Func("instances", "how many instances each of the four members has, as a `list` such as 3,1,3,5 (default 1,1,1,1)", opts.setInstances)
	flag.StringVar(&opts.program, "siding", "", "the `binary` to run (default: built from this checkout)")
	flag.Parse()
	if flag.NArg() > 0 || min(opts.faults, opts.messages, opts.round, opts.large) < 1 {
		fmt.Fprintln(os.Stderr, "chaos takes only flags, and each count must be at least 1")
		flag.Usage()
		os.Exit(2)
	}
	if err := inScratch(opts); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func (o *options) setInstances(list string) error {
	if !regexp.MustCompile(`^[135](,[135]){3}$`).MatchString(list) {
		return errors.New("give four numbers with commas between them, each 1, 3 or 5")
	}
	for i := range o.instances {
		o.instances[i] = int(list[2*i] - '0')
	}
	return nil
}

func inScratch(opts options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if opts.home, err = os.MkdirTemp("", "siding-chaos-"); err != nil {
		return err
	}
	if opts.program == "" {
		if opts.program, err = build(opts.home); err != nil {
			return errors.Join(err, os.RemoveAll(opts.home))
		}
	}
	fmt.Printf("seed %d, in %s\n", opts.seed, opts.home)
	if err := execute(ctx, opts, os.Stdout); err != nil {
		return fmt.Errorf("%w\nthe logs and stores are in %s", err, opts.home)
	}
	return os.RemoveAll(opts.home)
}

func build(dir string) (string, error) {
	program := filepath.Join(dir, "siding")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", program, "github.com/siding-mq/siding/cmd/siding").CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build siding; run this in its checkout, or give -siding: %w\n%s", err, out)
	}
	return program, nil
}
