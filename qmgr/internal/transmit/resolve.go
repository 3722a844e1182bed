package transmit

import (
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/store"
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
