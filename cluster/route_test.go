package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// A trait changes one thing about a candidate.
type trait func(*Candidate)

func channelRank(n uint8) trait     { return func(c *Candidate) { c.ChannelRank = n } }
func queueRank(n uint8) trait       { return func(c *Candidate) { c.QueueRank = n } }
func netPriority(n uint8) trait     { return func(c *Candidate) { c.NetPriority = n } }
func channelPriority(n uint8) trait { return func(c *Candidate) { c.ChannelPriority = n } }
func queuePriority(n uint8) trait   { return func(c *Candidate) { c.QueuePriority = n } }
func weight(n uint8) trait          { return func(c *Candidate) { c.Weight = n } }

func local(c *Candidate)       { c.Local = true }
func putDisabled(c *Candidate) { c.PutDisabled = true }
func avoided(c *Candidate)     { c.Avoided = true }
func suspended(c *Candidate)   { c.Suspended = true }
func retrying(c *Candidate)    { c.State = Retrying }
func stopped(c *Candidate)     { c.State = Stopped }

// via returns an available candidate with default values. The channels A.1 and
// A.2 both lead to the member A.
func via(channel string, traits ...trait) Candidate {
	member, _, _ := strings.Cut(channel, ".")
	c := Candidate{Member: QMID(member), Queue: "Q", Channel: channel, State: Available, Weight: 50}
	for _, apply := range traits {
		apply(&c)
	}
	return c
}

func among(candidates ...Candidate) *Group { return &Group{Name: "Q", Candidates: candidates} }

func useLocal(g *Group) *Group { g.UseLocal = true; return g }

func atMost(channels int, g *Group) *Group { g.MaxChannels = channels; return g }

// A split counts messages by channel. Refused ones count under "".
type split map[string]int

func sequence(r *Router, g *Group, puts int) []string {
	channels := make([]string, puts)
	for i := range channels {
		if choice := r.Route(g).Choice; choice >= 0 {
			channels[i] = g.Candidates[choice].Channel
		}
	}
	return channels
}

func count(channels []string) split {
	s := split{}
	for _, channel := range channels {
		s[channel]++
	}
	return s
}

func demandSplit(t *testing.T, r *Router, g *Group, want split) {
	t.Helper()
	puts := 0
	for _, n := range want {
		puts += n
	}
	if got := count(sequence(r, g, puts)); !maps.Equal(got, want) {
		t.Errorf("%d puts split %v, want %v", puts, got, want)
	}
}

type splitCase struct {
	name  string
	group *Group
	want  split
}

func runSplits(t *testing.T, cases []splitCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { demandSplit(t, &Router{}, c.group, c.want) })
	}
}

// These are the set-ups with which IBM MQ's algorithm is usually explained.
func TestClassicSetUps(t *testing.T) {
	runSplits(t, []splitCase{
		{"weights are percentages",
			among(via("A", weight(20)), via("B", weight(50)), via("C", weight(20)), via("D", weight(10))),
			split{"A": 20, "B": 50, "C": 20, "D": 10}},
		{"the top channel rank shares",
			among(via("S1"), via("S2", channelRank(7)), via("S3", channelRank(7)), via("S4", channelRank(3))),
			split{"S2": 10, "S3": 10}},
		{"queue rank settles a tie of channel rank",
			among(via("S1", queueRank(6)), via("S2", channelRank(7), queueRank(1)), via("S3", channelRank(7)), via("S4", channelRank(3))),
			split{"S2": 20}},
		{"an unreachable top rank has no fallback", among(via("A", channelRank(9), retrying), via("B")), split{"A": 20}},
		{"one site takes twice the load", among(via("LA", weight(2)), via("NY", weight(1))), split{"LA": 20, "NY": 10}},
		{"the better network is used", among(via("TOKYO.1", netPriority(2)), via("TOKYO.2", netPriority(1))), split{"TOKYO.1": 20}},
		{"the spare network stands in", among(via("TOKYO.1", netPriority(2), retrying), via("TOKYO.2", netPriority(1))), split{"TOKYO.2": 20}},
		{"the preferred site is used while any of it is up",
			among(via("PARIS1", channelPriority(5), retrying), via("PARIS2", channelPriority(5)), via("PARIS3", channelPriority(5), stopped),
				via("ATLANTA1"), via("ATLANTA2"), via("ATLANTA3")),
			split{"PARIS2": 20}},
		{"the other site takes over",
			among(via("PARIS1", channelPriority(5), retrying), via("ATLANTA1"), via("ATLANTA2")),
			split{"ATLANTA1": 10, "ATLANTA2": 10}},
		{"two receivers earn two shares", among(via("A.1"), via("A.2"), via("B")), split{"A.1": 10, "A.2": 10, "B": 10}},
		{"weights that divide 1000 alike still differ", among(via("A", weight(99)), via("B", weight(91))), split{"A": 990, "B": 910}},
	})
}

func TestEachStepKeepsTheBest(t *testing.T) {
	runSplits(t, []splitCase{
		{"no instance", among(), split{"": 1}},
		{"every instance is put-disabled", among(via("A", putDisabled, local), via("B", putDisabled)), split{"": 3}},
		{"an avoided instance is the last resort", among(via("A", avoided), via("B", putDisabled)), split{"A": 3}},
		{"an avoided instance gives way", among(via("A", avoided), via("B")), split{"B": 3}},
		{"LOCAL without a local instance", useLocal(among(via("A"), via("B"))), split{"A": 2, "B": 2}},
		{"ANY makes the local instance ordinary", among(via("A", local), via("B")), split{"A": 2, "B": 2}},
		{"ANY lets the local instance be outranked", among(via("A", local), via("B", queueRank(1), stopped)), split{"B": 4}},
		{"a stopped top rank still fences", among(via("A", queueRank(1), stopped, suspended), via("B")), split{"A": 4}},
		{"all are suspended", among(via("A", suspended), via("B", suspended)), split{"A": 2, "B": 2}},
		{"retrying beats stopped", among(via("A", stopped), via("B", retrying)), split{"B": 4}},
		{"all are stopped", among(via("A", stopped), via("B", stopped)), split{"A": 2, "B": 2}},
		{"the local instance is always available", among(via("A", local, stopped), via("B")), split{"A": 2, "B": 2}},
		{"NETPRTY never chooses between members", among(via("A", netPriority(9)), via("B")), split{"A": 2, "B": 2}},
		{"NETPRTY chooses within each member",
			among(via("A.1", netPriority(9)), via("A.2", netPriority(5)), via("B.1"), via("B.2", netPriority(1))),
			split{"A.1": 2, "B.2": 2}},
		{"CLWLMRUC keeps the heaviest",
			atMost(2, among(via("A", weight(1)), via("B", weight(3)), via("C", weight(1)), via("D", weight(2)))),
			split{"B": 6, "D": 4}},
		{"CLWLMRUC above the count", atMost(3, among(via("A"), via("B"))), split{"A": 2, "B": 2}},
	})
}

// For each pair of steps, a candidate that is better only at the earlier step
// meets one that is better only at the later. Both lead to one member, so that
// NETPRTY can take part.
func TestAnEarlierStepBeatsEveryLaterOne(t *testing.T) {
	plain := func(*Candidate) {}
	steps := []struct {
		step          Step
		better, worse trait
	}{
		{StepEligible, plain, putDisabled},
		{StepUseQueue, local, plain},
		{StepChannelRank, channelRank(1), plain},
		{StepQueueRank, queueRank(1), plain},
		{StepSuspension, plain, suspended},
		{StepChannelState, plain, retrying},
		{StepNetPriority, netPriority(1), plain},
		{StepChannelPriority, channelPriority(1), plain},
		{StepQueuePriority, queuePriority(1), plain},
		{StepRecentlyUsed, weight(99), plain},
	}
	for i, early := range steps {
		for _, late := range steps[i:] {
			if late.step == early.step {
				late.better, late.worse = plain, plain
			}
			t.Run(fmt.Sprint(early.step, " then ", late.step), func(t *testing.T) {
				g := useLocal(atMost(1, among(via("A.1", early.worse, late.better), via("A.2", early.better, late.worse))))
				var drops []Drop
				r := Router{Trace: func(d Drop) { drops = append(drops, d) }}
				demandSplit(t, &r, g, split{"A.2": 1})
				if len(drops) != 1 || drops[0].Step != early.step || drops[0].Candidate != 0 {
					t.Errorf("trace is %+v, want A.1 dropped by %s alone", drops, early.step)
				}
			})
		}
	}
}

func TestEqualMembersTakeTurns(t *testing.T) {
	got := strings.Join(sequence(&Router{}, among(via("A", local), via("B"), via("C"), via("D")), 20), "")
	if want := strings.Repeat("ABCD", 5); got != want {
		t.Errorf("order is %s, want %s", got, want)
	}
}

func TestWeightsInterleave(t *testing.T) {
	g := among(via("A", weight(20)), via("B", weight(50)), via("C", weight(20)), via("D", weight(10)))
	var r Router
	for range 10 {
		demandSplit(t, &r, g, split{"A": 2, "B": 5, "C": 2, "D": 1})
	}
}

func TestRecentlyUsedChannelsAreKept(t *testing.T) {
	g := atMost(2, among(via("A"), via("B"), via("C"), via("D")))
	var r Router
	demandSplit(t, &r, g, split{"A": 5, "B": 5})
	g.Candidates[0].State = Retrying
	demandSplit(t, &r, g, split{"B": 5, "C": 5})
	g.Candidates[0].State = Available
	demandSplit(t, &r, g, split{"B": 5, "C": 5})
}

func TestOneQueueDoesNotSkewAnother(t *testing.T) {
	first, second := among(via("A"), via("B")), among(via("A"), via("B"))
	second.Name = "OTHER"
	var r Router
	var got []string
	for range 10 {
		r.Route(second)
		got = append(got, sequence(&r, first, 1)...)
	}
	if want := (split{"A": 5, "B": 5}); !maps.Equal(count(got), want) {
		t.Errorf("split is %v, want %v", count(got), want)
	}
}

func TestAReturningMemberDoesNotCatchUp(t *testing.T) {
	g := among(via("A", retrying), via("B"), via("C"))
	var r Router
	demandSplit(t, &r, g, split{"B": 50, "C": 50})
	g.Candidates[0].State = Available
	demandSplit(t, &r, g, split{"A": 1, "B": 1, "C": 1})
}

func TestTraceSaysWhatWasDroppedAndWhy(t *testing.T) {
	var got []Drop
	r := Router{Trace: func(d Drop) { got = append(got, d) }}
	r.Route(among(via("A", channelRank(2)), via("B", channelRank(7), queuePriority(3)),
		via("C", channelRank(7), queuePriority(4), weight(10)), via("D", channelRank(7), queuePriority(4), weight(30))))
	want := []Drop{{StepChannelRank, 0, 2, 7}, {StepQueuePriority, 1, 3, 4}, {StepWeight, 2, 10, 30}}
	if !slices.Equal(got, want) {
		t.Errorf("trace is %+v, want %+v", got, want)
	}
}

func TestAChoiceIsContestedOnlyByAMemberInsideTheFence(t *testing.T) {
	for _, c := range []struct {
		name  string
		group *Group
		want  bool
	}{
		{"alone", among(via("A")), false},
		{"two channels to one member", among(via("A.1"), via("A.2")), false},
		{"the other is outranked", among(via("A", queueRank(1)), via("B")), false},
		{"the other has a lower priority", among(via("A", queuePriority(1)), via("B")), true},
	} {
		if got := new(Router).Route(c.group).Contested; got != c.want {
			t.Errorf("%s: Contested is %v, want %v", c.name, got, c.want)
		}
	}
}

func TestRotationsAreBoundedAndKeepWhatIsInUse(t *testing.T) {
	busy, passing := among(via("A", weight(2)), via("B", weight(1))), among(via("A"), via("B"))
	var r Router
	var got []string
	for i := range 3 * maxCacheEntries {
		passing.Name = fmt.Sprint(i)
		r.Route(passing)
		if i%(maxCacheEntries/4) == 0 {
			got = append(got, sequence(&r, busy, 1)...)
		}
	}
	if n := len(r.rotations.current) + len(r.rotations.previous); n > 2*maxCacheEntries {
		t.Errorf("%d rotations are remembered, want at most %d", n, 2*maxCacheEntries)
	}
	if got, want := strings.Join(got, ""), strings.Repeat("ABA", 4); got != want {
		t.Errorf("the busy group's order is %s, want %s", got, want)
	}
}
