package transmit

import (
	"fmt"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// Resolve settles, on an operator's word, the messages whose fate a channel cannot learn, and returns how
// many. Found is false if no lane has used that channel. It releases the lock meanwhile.
func (ls *Lanes) Resolve(channel string, arrived bool) (total int, found bool, err error) {
	lanes := slices.DeleteFunc(slices.Collect(ls.All()), func(l *Lane) bool { return l.Channel() != channel })
	for i, l := range lanes {
		if i%stepLanes == stepLanes-1 {
			if err := ls.config.Store.Wait(); err != nil {
				return total, true, err
			}
		}
		// A lane whose channel runs will learn the truth about what is in doubt by itself.
		if l.InDoubt() > 0 && l.stream == nil && !l.canSend() {
			l.settle(l.numbering.GiveUp)
		}
		for l.Unresolved() > 0 {
			count := 0
			l.settle(func() { count = l.numbering.Resolve(arrived, store.UnitMessages) })
			total += count
			if arrived {
				ls.config.Queues.Discards.Add(discard.Resolved, count)
			}
			if err := ls.config.Store.Wait(); err != nil {
				return total, true, err
			}
		}
	}
	if total > 0 {
		ls.config.Log.Warn("an operator resolved messages in doubt", "channel", channel, "messages", total, "arrived", arrived)
	}
	return total, len(lanes) > 0, nil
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
