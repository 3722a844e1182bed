package mover

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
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
	Instance
	Used time.Time
}

// groupKey is short whatever the application chose as its group id.
func groupKey(t Target, group string) string {
	sum := sha256.Sum256([]byte(t.key() + " " + group))
	return hex.EncodeToString(sum[:16])
}

func (m *Mover) loadGroups() error {
	return groupTable.Load(m.Store, func(key string, g groupChoice) { m.groups[key] = &g })
}

// groupDestination is as boundTo, for a group. One that has no binding does not exist.
func (m *Mover) groupDestination(r *Route, group string, subject *selector.Subject) (to Destination, exists, fits bool) {
	key := groupKey(r.Target, group)
	g := m.groups[key]
	if g == nil {
		return to, false, false
	}
	to, exists, fits = m.boundTo(r, g.Instance, subject)
	if to.Flags |= xmitq.Grouped; fits && time.Since(g.Used) > groupGrain {
		g.Used = time.Now()
		groupTable.Save(m.Store, key, *g)
	}
	return to, exists, fits
}

// bindGroup stores a group's choice. The caller commits.
func (m *Mover) bindGroup(r *Route, at Instance, group string) *reason.Error {
	key := groupKey(r.Target, group)
	if m.groups[key] == nil && len(m.groups) >= maxGroups {
		return reason.ResourceProblem.Refuse("put to "+r.Target.String(), "%d message groups are bound already; each is forgotten after a day without use", maxGroups)
	}
	m.groups[key] = &groupChoice{at, time.Now()}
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
