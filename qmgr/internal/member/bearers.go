package member

import (
	"cmp"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/auth"
)

// Bearer is whoever holds a certificate that a member has shown to this queue manager.
type Bearer struct {
	auth.Caller
	// Removed is when an operator removed the member. It is zero for one that is still in a cluster.
	Removed time.Time
	// Former means that the member has shown another certificate since.
	Former bool
}

// Bearers returns those of the members, and of those that an operator has removed: the latest removal first.
func (d *Directory) Bearers() (all []Bearer) {
	live, removed := map[string]bool{}, map[string]time.Time{}
	for k, r := range d.records {
		if !r.Removed {
			live[r.Name] = true
		} else if r.Evicted && d.updated[k].After(removed[r.Name]) {
			removed[r.Name] = d.updated[k]
		}
	}
	for name, seen := range d.sightings {
		if live[name] {
			delete(removed, name)
		} else if removed[name].IsZero() {
			continue
		}
		caller := auth.Caller{Manager: name, Address: cmp.Or(seen.CallsFrom, seen.AnswersAt), Certificate: seen.Certificate}
		all = append(all, Bearer{Caller: caller, Removed: removed[name]})
		if seen.Former != nil {
			caller.Certificate = seen.Former
			all = append(all, Bearer{Caller: caller, Former: true})
		}
	}
	slices.SortStableFunc(all, func(a, b Bearer) int { return cmp.Or(b.Removed.Compare(a.Removed), cmp.Compare(a.Manager, b.Manager)) })
	return all
}
