// Package doctor looks for what is wrong with a queue manager and its clusters.
//
// It changes nothing, and reads definitions and counters, never messages. Its
// callers hold the queue manager's lock, unless a function says otherwise.
package doctor

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/event"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

// Severity says whether a finding needs action.
type Severity string

// The severities.
const (
	// Problem means that messages cannot move or are refused, that a definition cannot work, or that a protection is missing.
	Problem Severity = "PROBLEM"
	// Warning is for what may be intended, or will hurt only later.
	Warning Severity = "WARNING"
)

// Check names a kind of finding.
type Check string

// Finding is one thing that is wrong.
type Finding struct {
	Check    Check
	Severity Severity
	// Manager found it.
	Manager string
	// Key, unless it is blank, is the same wherever the same thing is found.
	Key string `json:",omitempty"`
	// Facts, unless it is blank, is what makes it this finding, without the counts and ages that change while it lasts.
	Facts string `json:",omitempty"`
	// Acknowledged means that an operator has said that it is intended, and Reason is why.
	Acknowledged bool   `json:",omitempty"`
	Reason       string `json:",omitempty"`
	explain.Diagnosis
	// queue is the one whose messages it is about, if any.
	queue string
}

// Patient is the queue manager that is examined, as the checks see it.
type Patient struct {
	*explain.View
	Policy       *auth.Policy
	Certificates []auth.Expiry
	Revocations  auth.Revocations
	// SpareBytes is the disk space that puts may still use.
	SpareBytes int64
	// MovingClients is true while a drain sends the applications away.
	MovingClients bool
	// Group is nil unless it is replicated.
	Group *replica.Status
	// StartupFailures are those of the files that it was started with.
	StartupFailures []StartupFailure
	EventLosses     []event.Loss
}

// examination collects the findings of the checks.
type examination struct {
	Patient
	name     string
	findings []*Finding
}

// Examine runs the checks that need a queue manager's own definitions and state. It may release the lock.
func Examine(p Patient) []Finding {
	return p.run((*examination).parked, (*examination).backlogs, (*examination).outages, (*examination).ports, (*examination).maintenance,
		(*examination).clusterNames, (*examination).senderValues, (*examination).deadQueues, (*examination).certificates, (*examination).patterns, (*examination).disk,
		(*examination).subscriptions, (*examination).copies, (*examination).unread, (*examination).dormant,
		(*examination).revocations, (*examination).keys,
		(*examination).protections, (*examination).logins, (*examination).events, (*examination).rollbacks, (*examination).instances, (*examination).startupFiles)
}

// ExamineClusters runs the checks on what the members advertise, which come out the same on each.
// It needs no lock: a record is replaced, never changed.
func ExamineClusters(p Patient, records []*cluster.Record) []Finding {
	return p.run(func(e *examination) {
		e.repositories(records)
		e.groups(records)
	})
}

func (p Patient) run(checks ...func(*examination)) (findings []Finding) {
	e := &examination{Patient: p, name: p.Name}
	for _, check := range checks {
		check(e)
	}
	for _, f := range e.findings {
		findings = append(findings, *f)
	}
	return findings
}

// definitions yields a family's, by name. It releases the lock now and then.
func (e *examination) definitions(family mqsc.Family) iter.Seq[mqsc.Object] {
	return pace.InSteps(e.Lock, e.Catalog.Snapshot(family))
}

// find adds a finding about this queue manager, for the caller to complete.
func (e *examination) find(check Check, severity Severity, format string, args ...any) *Finding {
	f := &Finding{Check: check, Severity: severity, Manager: e.name}
	f.Members, f.Explanation = []string{e.name}, fmt.Sprintf(format, args...)
	e.findings = append(e.findings, f)
	return f
}

// Collate puts problems first and acknowledged findings last, and makes one finding of those that have the same key.
func Collate(findings []Finding) (all []Finding) {
	first := map[string]int{}
	for _, f := range findings {
		if i, seen := first[f.Key]; seen && f.Key != "" {
			all[i].Members = append(all[i].Members, f.Members...)
			continue
		}
		first[f.Key], all = len(all), append(all, f)
	}
	for i := range all {
		all[i].Members = slices.Compact(slices.Sorted(slices.Values(all[i].Members)))
	}
	slices.SortStableFunc(all, func(a, b Finding) int {
		switch {
		case a.Acknowledged && !b.Acknowledged:
			return 1
		case b.Acknowledged && !a.Acknowledged:
			return -1
		}
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Check, b.Check), cmp.Compare(a.Manager, b.Manager), cmp.Compare(a.Explanation, b.Explanation))
	})
	return all
}

func messages(n int) string {
	if n == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", n)
}
