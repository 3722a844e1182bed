package transmit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// rollbackTable has a record for each receiving queue manager, by name, until an operator clears it.
const rollbackTable store.Table[Rollback] = "rollback"

// maxRollbackQueues bounds the queues that a Rollback names. The log has them all.
const maxRollbackQueues = 5

// Rollback says that a receiver has gone back to before messages that it had confirmed, so that they may be lost.
type Rollback struct {
	Peer string
	// Found is when the first lane showed it.
	Found time.Time
	// Lanes counts those that have shown it, and Lost their messages: as many as the numbers tell of.
	Lanes  int
	Lost   uint64
	Queues []string
	// Cause is the first lane's.
	Cause string
}

// rollbacks are those that have not been cleared. found counts each lane's, with or without a loss, since the start.
type rollbacks struct {
	byPeer map[string]Rollback
	found  uint64
}

func (r *rollbacks) load(s *store.Store) error {
	r.byPeer = map[string]Rollback{}
	return rollbackTable.Load(s, func(peer string, stored Rollback) { r.byPeer[peer] = stored })
}

// noteRollback logs that the lane's ends disagree. Unless it is this end that went back, which can only repeat messages, it keeps that for the doctor.
func (l *Lane) noteRollback(peer string, stated xmitq.Position, found xmitq.Finding) {
	c, all := &l.lanes.config, &l.lanes.rollbacks
	cause := rollbackCause(c.Name, peer, stated, found)
	c.Log.Warn("rollback found; new messages flow under a new epoch", "channel", l.record.Channel, "queue", l.record.Queue, "cause", cause, "unresolved", found.Unresolved)
	all.found++
	if found.Forgotten > 0 {
		return
	}
	r, known := all.byPeer[peer]
	if !known {
		r = Rollback{Peer: peer, Found: time.Now(), Cause: cause}
	}
	r.Lanes, r.Lost = r.Lanes+1, r.Lost+found.Lost
	if len(r.Queues) < maxRollbackQueues && !slices.Contains(r.Queues, l.record.Queue) {
		r.Queues = append(slices.Clip(r.Queues), l.record.Queue)
	}
	all.byPeer[peer] = r
	rollbackTable.Save(c.Store, peer, r)
}

// Rollbacks returns those that have not been cleared, by peer, and how many times a lane has shown one since the start.
func (ls *Lanes) Rollbacks() (uncleared []Rollback, found uint64) {
	return slices.SortedFunc(maps.Values(ls.rollbacks.byPeer), func(a, b Rollback) int { return strings.Compare(a.Peer, b.Peer) }), ls.rollbacks.found
}

// ClearRollback forgets a peer's rollback, or with "*" all, and reports whether there was one. The caller commits.
func (ls *Lanes) ClearRollback(name string) (cleared bool) {
	for peer := range ls.rollbacks.byPeer {
		if name == peer || name == "*" {
			delete(ls.rollbacks.byPeer, peer)
			rollbackTable.Delete(ls.config.Store, peer)
			cleared = true
		}
	}
	return cleared
}

// rollbackCause says why a lane's ends disagree. A restore is not the only way: an
// end forgets its lanes with a member that is removed or replaced, and an operator
// can overrule one. The numbers cannot tell these apart, so each is named.
func rollbackCause(sender, receiver string, stated xmitq.Position, found xmitq.Finding) string {
	switch {
	case found.Lost > 0 && stated.Number == 0:
		return fmt.Sprintf("%s has no record of the lane. If it was restored from an older copy, up to %d messages that it had confirmed may have been lost; if %s was out of the cluster for a time, none was",
			receiver, found.Lost, sender)
	case found.Lost > 0:
		return fmt.Sprintf("%s was restored from an older copy: up to %d messages that it had confirmed may have been lost", receiver, found.Lost)
	case found.Forgotten > 0:
		return fmt.Sprintf("%s has had %d messages that %s has no record of. If %[3]s was restored from an older copy, or RESOLVE CHANNEL backed them out, some may be repeated; if %[1]s was out of the cluster for a time, none is",
			receiver, found.Forgotten, sender)
	}
	return fmt.Sprintf("%s or %s was restored from an older copy", sender, receiver)
}
