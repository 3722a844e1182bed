package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

const (
	// highestMaxDepth is the highest MAXDEPTH.
	highestMaxDepth = 999999999
	// mostParkedAlike is how many lanes that wait for one reason get a finding each.
	mostParkedAlike = 20
)

func (f *Finding) setDiagnosis(d explain.Diagnosis) {
	f.Why, f.Advice, f.Commands = d.Why, d.Advice, d.Commands
	f.Members, f.Explanation = append(f.Members, d.Members...), f.Explanation+" "+d.Explanation
}

// aboutMessages says that the finding is about the messages of a queue, and stays the same one while only their number and age change.
func (f *Finding) aboutMessages(queue string, facts ...string) *Finding {
	f.queue, f.Facts = queue, strings.Join(append([]string{f.Manager, queue}, facts...), " ")
	return f
}

func age(since time.Time) time.Duration { return max(0, time.Since(since)).Truncate(time.Second) }

// parked finds the messages that are stuck on transmission queues.
func (e *examination) parked() {
	type cause struct {
		channel, manager string
		why              explain.Why
	}
	alike := map[cause][]*explain.TransmitStatus{}
	all := e.Transmissions()
	for i := range all {
		if s := &all[i]; s.Parked() {
			c := cause{s.Channel, s.Manager, s.Why}
			alike[c] = append(alike[c], s)
		}
	}
	for _, lanes := range alike {
		if len(lanes) > mostParkedAlike {
			e.parkedTogether(lanes)
			continue
		}
		for i := range lanes {
			e.parkedTogether(lanes[i : i+1])
		}
	}
}

// parkedTogether makes one finding of lanes that wait for the same reason. It explains the one that has waited longest.
func (e *examination) parkedTogether(lanes []*explain.TransmitStatus) {
	s := slices.MinFunc(lanes, func(a, b *explain.TransmitStatus) int { return a.Oldest.Compare(b.Oldest) })
	severity := Problem
	if s.Why == explain.WhyNoConsumer {
		severity = Warning // waiting for one is what ON_DEMAND is for
	}
	to, total := strings.TrimSuffix(s.Queue+"@"+s.Manager, "@"), 0
	for _, l := range lanes {
		total += l.Total()
	}
	if len(lanes) > 1 {
		to += fmt.Sprintf(" and %d other destinations that DISPLAY XMITSTAT(*) lists", len(lanes)-1)
	}
	e.find("parked", severity, "%s has %s waiting for %s, the oldest for %v.", e.name, messages(total), to, age(s.Oldest)).
		aboutMessages(s.TransmitQueue, to, string(s.Why)).setDiagnosis(s.Diagnosis)
}

// backlogs finds the local queues that are full, and those whose messages the consumers that exist cannot get.
func (e *examination) backlogs() {
	for q := range e.Queues.AllInSteps() {
		name := q.Definition.Name
		if depth := q.Depth() + e.Lanes.Depth(name); depth > 0 && depth >= q.Definition.MaxDepth {
			f := e.find("full", Problem, "%s on %s is full, at MAXDEPTH(%d).", name, e.name, q.Definition.MaxDepth).aboutMessages(name)
			f.Advice = "Get messages from it, or make room: for those parked on their way to it, too."
			f.Run(e.name, "ALTER QLOCAL('%s') MAXDEPTH(%d)", name, min(2*depth, highestMaxDepth))
		}
		if full := q.AddressFull(); full != "" {
			f := e.find("full", Problem, "Address %s on %s is full, with %s on %s, and is ADDRFULL(%s).", q.Definition.BoundTo(), e.name, messages(q.Depth()), name, full).
				aboutMessages(name, string(full))
			f.Advice = "Get messages from it, or raise MAXADDRM or MAXADDRB; DISPLAY ADDRSET(*) shows which pattern sets them."
		}
		if q.Ready() == 0 {
			continue
		}
		if policy := e.Catalog.PolicyOf(q.Definition); name == policy.DeadQueue || q.Definition.BoundTo() == policy.DeadAddress {
			f := e.find("dead-letters", Warning, "%s on %s holds %s.", name, e.name, messages(q.Ready()))
			f.queue, f.Advice = name, "List them by reason with: siding dlq "+e.name+" "+explain.ShellWord(name)
			continue
		}
		e.backlog(q)
	}
}

func (e *examination) backlog(q *queue.Queue) {
	d, severity := e.Backlog(q), Problem
	switch {
	case d.Why == explain.WhyDisabled:
		severity = Warning
	case d.Why != explain.WhySelector && len(d.Commands) == 0:
		return
	}
	e.find("backlog", severity, "%s on %s holds %s, the oldest for %v.", q.Definition.Name, e.name, messages(q.Ready()), age(q.Status().Oldest)).
		aboutMessages(q.Definition.Name, string(d.Why)).setDiagnosis(d)
}
