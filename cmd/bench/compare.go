package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

// sample is what one turn measured. A figure that it did not measure is zero.
type sample struct {
	messages int
	elapsed  time.Duration
	// p50 and p99 run from a put to its confirmation, unless the workload says otherwise.
	p50, p99 time.Duration
	// delivery is the median from a put to its get, where siding perf measured it.
	delivery time.Duration
	cpu      time.Duration
	memory   float64
	// put is the bytes of all the bodies. Meanwhile the disk took written, and the servers dirtied so much of the page cache.
	put, written, dirtied int
}

// percentiles is a sample of latencies alone. It sorts them.
func percentiles(latencies []time.Duration) sample {
	n := len(latencies)
	if n == 0 {
		return sample{}
	}
	slices.Sort(latencies)
	return sample{p50: latencies[n/2], p99: latencies[n*99/100]}
}

// figure is one number of a sample.
type figure func(sample) float64

func rate(s sample) float64 {
	if s.messages == 0 {
		return 0
	}
	return float64(s.messages) / s.elapsed.Seconds()
}

func cpuEach(s sample) float64 {
	if s.messages == 0 {
		return 0
	}
	return s.cpu.Seconds() * 1e6 / float64(s.messages)
}

func (s sample) forEachBytePut(bytes int) float64 {
	if s.put == 0 {
		return 0
	}
	return float64(bytes) / float64(s.put)
}

func writtenEach(s sample) float64 { return s.forEachBytePut(s.written) }
func dirtiedEach(s sample) float64 { return s.forEachBytePut(s.dirtied) }

func p50(s sample) float64    { return s.p50.Seconds() * 1e3 }
func p99(s sample) float64    { return s.p99.Seconds() * 1e3 }
func memory(s sample) float64 { return s.memory }

// contender is one way to do a workload. A nil one is a peer that takes no part.
type contender struct {
	name string
	// servers are those whose CPU time and memory count.
	servers []*process
	// prepare, if set, is the part of a turn that is not measured.
	prepare func() error
	run     func() (sample, error)
	samples []sample
}

func (c *contender) figures(of figure) (all []float64) {
	for _, s := range c.samples {
		all = append(all, of(s))
	}
	return all
}

// compare gives the contenders their turns, and prints a table of the medians.
func (b *bench) compare(title string, rounds int, contenders ...*contender) error {
	contenders = slices.DeleteFunc(contenders, func(c *contender) bool { return c == nil })
	fmt.Printf("\n%s\n", title)
	for range rounds {
		for _, c := range contenders {
			if err := b.takeTurn(c); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "\tmessages/s\tp50 ms\tp99 ms\tCPU µs each\tmemory MiB\twritten/put\tdirtied/put")
	for _, c := range contenders {
		_, _ = fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", c.name, spread("%.0f", c.figures(rate)), spread("%.2f", c.figures(p50)),
			middle("%.2f", c.figures(p99)), spread("%.1f", c.figures(cpuEach)), middle("%.0f", c.figures(memory)),
			middle("%.2f", c.figures(writtenEach)), middle("%.2f", c.figures(dirtiedEach)))
	}
	return table.Flush()
}

func (b *bench) takeTurn(c *contender) error {
	if c.prepare != nil {
		if err := c.prepare(); err != nil {
			return err
		}
	}
	b.settle()
	writtenBefore, err := diskWritten(b.dir)
	if err != nil {
		return err
	}
	cpuBefore, dirtiedBefore := cpuTime(c.servers), bytesDirtied(c.servers)
	s, err := c.run()
	if err != nil {
		return err
	}
	s.memory = cmp.Or(s.memory, anonymousMiB(c.servers))
	// Work that a server has put off is still work for these messages.
	b.settle()
	s.cpu, s.dirtied = cpuTime(c.servers)-cpuBefore, bytesDirtied(c.servers)-dirtiedBefore
	writtenAfter, err := diskWritten(b.dir)
	s.written = writtenAfter - writtenBefore
	c.samples = append(c.samples, s)
	return err
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func middle(format string, values []float64) string {
	if len(values) == 0 || slices.Max(values) == 0 {
		return "-"
	}
	return fmt.Sprintf(format, median(values))
}

// spread shows the median, and then the least and the most.
func spread(format string, values []float64) string {
	if len(values) == 0 || slices.Min(values) == slices.Max(values) {
		return middle(format, values)
	}
	return fmt.Sprintf("%s ("+format+"-"+format+")", middle(format, values), slices.Min(values), slices.Max(values))
}
