package route

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

const (
	groupTable store.Table[groupBinding] = "group"

	// groupIdle is how long a group's binding outlives its last message, at least.
	groupIdle = 24 * time.Hour
	// groupGrain is how stale the stored time of a group's last use may be. That spares a write for each message.
	groupGrain = time.Hour
	maxGroups  = 1_000_000
	// groupSample is how many groups each tick looks at.
	groupSample = 256
)

// GroupKey names a message group of one target. It is short whatever the application chose as its group id.
type GroupKey string

// GroupKey returns the key for a group id.
func (r *Route) GroupKey(id string) GroupKey {
	sum := sha256.Sum256([]byte(r.Target.key() + " " + id))
	return GroupKey(hex.EncodeToString(sum[:16]))
}

// groupBinding is the instance that a message group is bound to.
type groupBinding struct {
	Instance
	Used time.Time
	// Movable is the group's number while it may move from its local instance, and otherwise zero.
	// ByName then means that its producers name the queue and not the address.
	Movable uint32 `json:",omitempty"`
	ByName  bool   `json:",omitempty"`
}

func (t *Table) loadGroups() error {
	return groupTable.Load(t.config.Store, func(key string, g groupBinding) { t.rememberGroup(GroupKey(key), &g) })
}

// HasGroup reports whether a message group has chosen an instance, whether or not that still exists.
func (t *Table) HasGroup(group GroupKey) bool { return t.groups[group] != nil }

// LookUpGroup returns where a message of a group goes, if that is bound. It changes nothing.
func (t *Table) LookUpGroup(r *Route, group GroupKey, subject *selector.Subject) (Destination, Binding) {
	g := t.groups[group]
	if g == nil {
		return Destination{}, Unbound
	}
	to, binding := t.follow(r, g.Instance, subject)
	to.Flags |= xmitq.Grouped
	to.followed = group
	return to, binding
}

// BehindItsGroup returns the lane of held messages if earlier messages of the destination's group
// wait there, since going straight to the group's instance would overtake them. Otherwise it returns to.
func (t *Table) BehindItsGroup(to Destination) Destination {
	if to.followed == "" {
		return to
	}
	held := to.Route.heldDestination()
	if !t.Waiting.HoldsGroup(held.Instance, to.followed) {
		return to
	}
	return held.withGroup(to.followed)
}

// FollowGroup is as LookUpGroup, and notes that the group is in use. The caller commits.
func (t *Table) FollowGroup(r *Route, group GroupKey, subject *selector.Subject) (Destination, Binding) {
	to, binding := t.LookUpGroup(r, group, subject)
	if g := t.groups[group]; binding == Bound && time.Since(g.Used) > groupGrain {
		t.saveGroup(group, *g)
	}
	return to, binding
}

// bindGroup stores a group's choice. The caller commits.
func (t *Table) bindGroup(r *Route, id string, at Instance) *reason.Error {
	group := r.GroupKey(id)
	if !t.HasGroup(group) && len(t.groups) >= maxGroups {
		return reason.ResourceProblem.Refuse("put to "+r.Target.String(), "%d message groups are bound already; each is forgotten after a day without use", maxGroups)
	}
	t.saveGroup(group, t.newBinding(at, message.GroupNumber(id), r.Target.Queue != ""))
	return nil
}

func (t *Table) saveGroup(group GroupKey, g groupBinding) {
	g.Used = time.Now()
	t.rememberGroup(group, &g)
	groupTable.Save(t.config.Store, string(group), g)
}

func (t *Table) forgetGroup(group GroupKey) {
	t.rememberGroup(group, nil)
	groupTable.Delete(t.config.Store, string(group))
}

// rememberGroup replaces a group's binding in memory, with none if g is nil.
func (t *Table) rememberGroup(group GroupKey, g *groupBinding) {
	if old := t.groups[group]; old != nil {
		delete(t.movable, localGroup{old.Queue, old.Movable})
		delete(t.groups, group)
	}
	if g == nil {
		return
	}
	t.groups[group] = g
	if g.Movable != 0 {
		t.movable[localGroup{g.Queue, g.Movable}] = group
	}
}

// forgetIdleGroups looks at a few groups each time. A map is walked from a random place, so all get their turn.
func (t *Table) forgetIdleGroups(now time.Time) {
	seen := 0
	for key, g := range t.groups {
		if now.Sub(g.Used) > groupIdle+groupGrain {
			t.forgetGroup(key)
		}
		seen++
		if seen == groupSample {
			break
		}
	}
	t.config.Store.CommitLazily()
}
