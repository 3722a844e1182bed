package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// target is a bound on a result. The zero one is for a result that only informs.
type target struct {
	bound  float64
	atMost bool
}

func atLeast(bound float64) target { return target{bound: bound} }
func atMost(bound float64) target  { return target{bound, true} }

func (t target) String() string {
	switch {
	case t == target{}:
		return "-"
	case t.atMost:
		return fmt.Sprintf("at most %g", t.bound)
	}
	return fmt.Sprintf("at least %g", t.bound)
}

func (t target) metBy(value float64) bool { return value == t.bound || (value < t.bound) == t.atMost }

// ceilingShare is the part of the null server's rate from which the client, and not the server, is taken to be the limit.
const ceilingShare = 0.8

// result has one value for each round, or none if it was not measured.
type result struct {
	what   string
	target target
	values []float64
	// atCeiling excuses a miss: the client could not have gone much faster with any server.
	atCeiling bool
	// missing says why there are no values, where that is not just an absent peer.
	missing string
}

// shown tells a result of zero from one that was not measured.
func (r result) shown() string {
	if slices.Equal(r.values, []float64{0}) {
		return "0"
	}
	return spread("%.2f", r.values)
}

func (r result) verdict() string {
	switch {
	case r.missing != "":
		return "not measured: " + r.missing
	case len(r.values) == 0:
		return "not measured"
	case r.target == target{}:
		return ""
	case r.target.metBy(median(r.values)):
		return "met"
	case r.atCeiling:
		return "met by the client's ceiling"
	}
	return "missed"
}

// ratios divides our figure by theirs, round by round. It leaves out a round in which either has none.
func ratios(of figure, ours, theirs *contender) (values []float64) {
	if ours == nil || theirs == nil {
		return nil
	}
	for i, s := range ours.samples {
		if dividend, divisor := of(s), of(theirs.samples[i]); dividend > 0 && divisor > 0 {
			values = append(values, dividend/divisor)
		}
	}
	return values
}

func (b *bench) record(what string, values []float64, t target) {
	b.results = append(b.results, result{what: what, target: t, values: values})
}

func (b *bench) recordMissing(what, why string, t target) {
	b.results = append(b.results, result{what: what, target: t, missing: why})
}

func (b *bench) ratio(what string, of figure, ours, theirs *contender, t target) {
	b.record(what, ratios(of, ours, theirs), t)
}

// outpace records a target for Siding's rate over a peer's, which coming close to the null server also meets.
func (b *bench) outpace(what string, l lineup, peer *contender, factor float64) {
	shares := ratios(rate, l.siding, l.null)
	b.results = append(b.results, result{
		what: what, target: atLeast(factor), values: ratios(rate, l.siding, peer),
		atCeiling: len(shares) > 0 && median(shares) >= ceilingShare,
	})
}

func printResults(out io.Writer, results []result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "\nResult\tmedian (least-most)\ttarget\t")
	for _, r := range results {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.what, r.shown(), r.target, r.verdict())
	}
	return table.Flush()
}
