package doctor

import (
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

// highestMaxDepth is the highest MAXDEPTH.
const highestMaxDepth = 999999999

func (f *Finding) setDiagnosis(d explain.Diagnosis) {
	f.Why, f.Advice, f.Commands = d.Why, d.Advice, d.Commands
	f.Members, f.Explanation = append(f.Members, d.Members...), f.Explanation+" "+d.Explanation
}

func age(since time.Time) time.Duration { return max(0, time.Since(since)).Truncate(time.Second) }

// parked finds the messages that are stuck on transmission queues.
func (e *examination) parked() {
	for _, s := range e.Transmissions() {
		if !s.Parked() {
			continue
		}
		severity := Problem
		if s.Why == explain.WhyNoConsumer {
			severity = Warning // waiting for one is what ON_DEMAND is for
		}
		to := strings.TrimSuffix(s.Queue+"@"+s.Manager, "@")
		e.find("parked", severity, "%s has %s waiting for %s, the oldest for %v.", e.name, messages(s.Total()), to, age(s.Oldest)).setDiagnosis(s.Diagnosis)
	}
}

// backlogs finds the local queues that are full, and those whose messages the consumers that exist cannot get.
func (e *examination) backlogs() {
	for q := range e.Queues.All() {
		name := q.Definition.Name
		if depth := q.Depth() + e.Lanes.Depth(name); depth > 0 && depth >= q.Definition.MaxDepth {
			f := e.find("full", Problem, "%s on %s is full, at MAXDEPTH(%d).", name, e.name, q.Definition.MaxDepth)
			f.Advice = "Get messages from it, or make room: for those parked on their way to it, too."
			f.Run(e.name, "ALTER QLOCAL('%s') MAXDEPTH(%d)", name, min(2*depth, highestMaxDepth))
		}
		if q.Ready() == 0 {
			continue
		}
		if name == e.Catalog.PolicyOf(q.Definition).DeadQueue {
			e.find("dead-letters", Warning, "%s on %s holds %s.", name, e.name, messages(q.Ready())).Advice = "List them by reason with: siding dlq " + e.name + " " + name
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
	e.find("backlog", severity, "%s on %s holds %s, the oldest for %v.", q.Definition.Name, e.name, messages(q.Ready()), age(q.Status().Oldest)).setDiagnosis(d)
}
