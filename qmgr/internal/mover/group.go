package mover

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

const (
	groupTable store.Table[groupChoice] = "group"

	// groupIdle is how long a group's choice outlives its last message, at least.
	groupIdle = 24 * time.Hour
	// groupGrain is how stale the stored time of last use may be, which spares a write for each message.
	groupGrain = time.Hour
	maxGroups  = 1_000_000
	// groupSample is how many groups each tick looks at.
	groupSample = 256
)

// groupChoice is the instance that a message group is bound to.
type groupChoice struct {
	Member cluster.QMID
	Used   time.Time
}

// groupKey is short whatever the application chose as its group id.
func groupKey(queue, group string) string {
	sum := sha256.Sum256([]byte(queue + " " + group))
	return hex.EncodeToString(sum[:16])
}

func (m *Mover) loadGroups() error {
	return groupTable.Load(m.Store, func(key string, g groupChoice) { m.groups[key] = &g })
}

// GroupDestination returns the instance that a group is bound to, unless it has none or that one is gone.
func (m *Mover) GroupDestination(r *Route, group string) (Destination, bool) {
	key := groupKey(r.group.Name, group)
	g := m.groups[key]
	if g == nil {
		return Destination{}, false
	}
	member, _ := m.Directory.Fate(g.Member)
	to, ok := r.Instance(member)
	if ok && time.Since(g.Used) > groupGrain {
		g.Used = time.Now()
		groupTable.Save(m.Store, key, *g)
	}
	return to, ok
}

// BindGroup stores a group's choice. The caller commits.
func (m *Mover) BindGroup(to Destination, group string) *reason.Error {
	key := groupKey(to.Queue.Name, group)
	if m.groups[key] == nil && len(m.groups) >= maxGroups {
		return reason.ResourceProblem.Refuse("put to "+to.Queue.Name, "%d message groups are bound already; each is forgotten after a day without use", maxGroups)
	}
	m.groups[key] = &groupChoice{to.Member, time.Now()}
	groupTable.Save(m.Store, key, *m.groups[key])
	return nil
}

// forgetIdleGroups looks at a few groups each time. A map is walked from a random place, so all get their turn.
func (m *Mover) forgetIdleGroups(now time.Time) {
	seen := 0
	for key, g := range m.groups {
		if now.Sub(g.Used) > groupIdle+groupGrain {
			delete(m.groups, key)
			groupTable.Delete(m.Store, key)
		}
		if seen++; seen == groupSample {
			break
		}
	}
	m.Store.CommitLazily()
}
