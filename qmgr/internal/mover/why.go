package mover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
)

// Why says in a word why messages are where they are.
type Why string

// These mean that nothing is wrong.
const (
	WhySending   Why = "SENDING"
	WhyConsuming Why = "CONSUMING"
	WhyMoving    Why = "MOVING"
	WhyDelay     Why = "DELAY"
)

// These hold messages on a transmission queue or a local one.
const (
	WhyRank       Why = "RANK"
	WhyBound      Why = "BOUND"
	WhyNoConsumer Why = "NOCONSUMER"
	WhySelector   Why = "SELECTOR"
	WhyFull       Why = "FULL"
	WhyRefused    Why = "REFUSED"
	WhyDisabled   Why = "DISABLED"
)

// These hold them on a transmission queue.
const (
	WhyStopped     Why = "STOPPED"
	WhyUnreachable Why = "UNREACHABLE"
	WhyInDoubt     Why = "INDOUBT"
	WhyUnresolved  Why = "UNRESOLVED"
	WhyRemoved     Why = "REMOVED"
	WhyNoChannel   Why = "NOCHANNEL"
)

// These keep a local queue's messages from being redistributed.
const (
	WhyAlone    Why = "ALONE"
	WhyDraining Why = "DRAINING"
	WhyMode     Why = "MODE"
	WhyNoDelay  Why = "REDISTDL"
)

// Diagnosis says why messages wait, and what an operator can do about it.
type Diagnosis struct {
	Why         Why
	Explanation string
	// Members are the other queue managers that it concerns.
	Members []string
	// Advice is in words. Commands, in their order, carry it out where MQSC can.
	Advice   string
	Commands []Command
}

// Command is an MQSC command, with the queue manager to run it on.
type Command struct{ Manager, Text string }

// Run adds a command. A name from a peer cannot end the quotes that it stands in.
func (d *Diagnosis) Run(manager, format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = strings.ReplaceAll(text, "'", "''")
		}
	}
	if c := (Command{manager, fmt.Sprintf(format, args...)}); !slices.Contains(d.Commands, c) {
		d.Commands = append(d.Commands, c)
	}
}

// Few joins words as "A, B and C", and past a few only counts the rest.
func Few(words []string) string {
	const most = 5
	switch n := len(words); {
	case n > most:
		return fmt.Sprintf("%s and %d more", strings.Join(words[:most-1], ", "), n-most+1)
	case n > 1:
		return strings.Join(words[:n-1], ", ") + " and " + words[n-1]
	}
	return strings.Join(words, "")
}

// fewSelectors lists selectors, each once, and cuts long ones short.
func fewSelectors(texts []string) string {
	texts = slices.Compact(slices.Sorted(slices.Values(texts)))
	for i, text := range texts {
		texts[i] = fmt.Sprintf("[%.120s]", text)
	}
	return Few(texts)
}

func (m *Mover) nameOf(member cluster.QMID) string {
	if member == m.self {
		return m.Self.Name
	}
	return m.Directory.NameOf(member)
}

// hosts names the queue managers of some of a route's candidates, each once.
func (m *Mover) hosts(r *Route, candidates []int) (names []string) {
	for _, i := range candidates {
		names = append(names, m.nameOf(r.group.Candidates[i].Member))
	}
	return slices.Compact(names) // candidates are in the order of these names
}

// where returns the indexes of the candidates that pass a test.
func (r *Route) where(passes func(*cluster.Candidate, *instance) bool) (found []int) {
	for i := range r.instances {
		if passes(&r.group.Candidates[i], &r.instances[i]) {
			found = append(found, i)
		}
	}
	return found
}

// selectorsOf returns those of some candidates' consumers.
func (r *Route) selectorsOf(candidates []int) (texts []string) {
	for _, i := range candidates {
		for _, s := range r.instances[i].want.selectors {
			texts = append(texts, s.String())
		}
	}
	return texts
}

// copyFor returns a copy of the route whose candidates may be changed, as they stand for no message in particular.
func (r *Route) copyFor() *Route {
	c := *r
	c.group.Candidates = slices.Clone(r.group.Candidates)
	c.consider(nil)
	return &c
}

// outranked returns those of some candidates that the rank steps drop, and one that the steps keep.
func (m *Mover) outranked(r *Route, among []int) (dropped []int, top *cluster.Candidate) {
	g := r.copyFor().group
	g.Mode, g.UseLocal = cluster.Strict, false
	e := m.router.Explain(&g)
	for _, d := range e.Drops {
		if (d.Step == cluster.StepChannelRank || d.Step == cluster.StepQueueRank) && slices.Contains(among, d.Candidate) {
			dropped = append(dropped, d.Candidate)
		}
	}
	if slices.Sort(dropped); len(dropped) > 0 {
		top = &g.Candidates[e.Survivors[0]]
	}
	return dropped, top
}

// fenced describes a rank fence, with the commands that bring those behind it level with the top.
// The top one may be down, so it is their ranks that change.
func (m *Mover) fenced(r *Route, dropped []int, top *cluster.Candidate) Diagnosis {
	low, name := &r.group.Candidates[dropped[0]], m.nameOf(top.Member)
	step, high, less := cluster.StepChannelRank, top.ChannelRank, low.ChannelRank
	if high == less {
		step, high, less = cluster.StepQueueRank, top.QueueRank, low.QueueRank
	}
	others := m.hosts(r, dropped)
	d := Diagnosis{
		Why: WhyRank, Members: slices.Concat([]string{name}, others),
		Explanation: fmt.Sprintf("%s outranks %s (%s %d against %d)", name, Few(others), step, high, less),
	}
	for _, i := range dropped {
		c, in := &r.group.Candidates[i], &r.instances[i]
		if c.ChannelRank != top.ChannelRank && c.Channel != "" {
			d.Run(m.nameOf(c.Member), "ALTER CHANNEL('%s') CHLTYPE(CLUSRCVR) CLWLRANK(%d)", c.Channel, top.ChannelRank)
		}
		if c.QueueRank != top.QueueRank {
			d.Run(m.nameOf(c.Member), "ALTER %s('%s') CLWLRANK(%d)", NounOf(&in.Queue), in.Name, top.QueueRank)
		}
	}
	return d
}

// NounOf returns the MQSC noun that alters an advertised queue.
func NounOf(q *cluster.Queue) string {
	switch q.Kind {
	case cluster.LocalQueue:
		return "QLOCAL"
	case cluster.AliasQueue:
		return "QALIAS"
	}
	return "QREMOTE"
}
