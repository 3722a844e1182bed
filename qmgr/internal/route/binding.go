package route

import (
	"cmp"
	"maps"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// Binding says what a handle's or a group's earlier choice means for one message.
type Binding int

// The bindings.
const (
	// Unbound means that there is no earlier choice, or that its instance has gone.
	Unbound Binding = iota
	// Bound means that the message goes to the instance that was chosen.
	Bound
	// FilteredOut means that the instance's filter keeps the message out, so that it is routed on its own.
	FilteredOut
)

// bindsBy says what is chosen for: under STRICT by DEFBIND, which is an alias's if
// the put came through one, and otherwise each message or group.
func (r *Route) bindsBy(alias *cluster.Queue) cluster.Binding {
	if r.Policy.Mode != cluster.Strict {
		return cluster.BindGroup
	}
	return cmp.Or(alias, &r.Defaults).Binding
}

// follow returns the instance that a handle or group has chosen, or its rebuilt successor.
func (t *Table) follow(r *Route, at Instance, subject *selector.Subject) (Destination, Binding) {
	candidate := r.find(at)
	if candidate < 0 {
		at.Member, _ = t.config.Directory.Current(at.Member)
		candidate = r.find(at)
	}
	if candidate < 0 {
		return Destination{}, Unbound
	}
	to := r.destination(candidate)
	to.Flags = xmitq.Bound
	if !r.Profiles[candidate].Filter.Matches(subject) {
		return to, FilteredOut
	}
	return to, Bound
}

// find returns the first candidate that stands for an instance, or -1.
func (r *Route) find(at Instance) int {
	for i := range r.Profiles {
		if r.Is(i, at) {
			return i
		}
	}
	return -1
}

// Release unbinds the groups and the handles that are tied to some members, and returns how many groups.
// If there are many groups, it releases the lock meanwhile.
func (t *Table) Release(members []cluster.QMID) (groups int, err error) {
	t.releases++
	for _, member := range members {
		t.releasedAt[member] = t.releases
	}
	looked := 0
	for key, g := range t.groups {
		if slices.Contains(members, g.Member) {
			t.forgetGroup(key)
			groups++
		}
		looked++
		if looked%store.UnitMessages == 0 {
			if err := t.config.Store.Wait(); err != nil {
				return groups, err
			}
		}
	}
	t.config.Store.CommitLazily()
	return groups, nil
}

// followReleases has a handle choose again if it is bound to a member that has been released since its last put.
func (h *Handle) followReleases() {
	if t := h.table; h.releasesSeen != t.releases {
		maps.DeleteFunc(h.bound, func(_ Target, at Instance) bool { return t.releasedAt[at.Member] > h.releasesSeen })
		h.releasesSeen = t.releases
	}
}
