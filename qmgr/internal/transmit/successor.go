package transmit

import (
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/route"
)

// FollowMembers marks the lanes whose members have left. It hands each lane of a
// rebuilt member to its successor at once, so that no new message gets there first.
func (ls *Lanes) FollowMembers() {
	for _, l := range slices.Collect(ls.All()) {
		successor, removed := ls.config.Directory.Current(l.record.Member)
		l.removed = removed
		switch successor {
		case l.record.Member:
		case ls.config.Self:
			l.removed = true
		default:
			l.abandon()
			l.passOn(route.Instance{Member: successor, Queue: l.record.Queue})
		}
	}
}

// abandon gives up on a receiver that has been replaced, and so cannot say what it had.
func (l *Lane) abandon() {
	if l.stream != nil {
		l.stream.End()
	}
	l.settle(l.numbering.Abandon)
	if l.Unresolved() > 0 {
		l.lanes.config.Log.Warn("a rebuilt member's predecessor may or may not have had some messages; they wait for RESOLVE CHANNEL",
			"channel", l.record.Channel, "queue", l.record.Queue, "messages", l.Unresolved())
	}
}

func (l *Lane) passOn(to route.Instance) {
	ls := l.lanes
	successor := ls.byInstance[to]
	if successor == nil {
		ls.config.Routes.StopAvoiding(l.To())
		delete(ls.byInstance, l.To())
		l.record.Instance, l.refusal.Text, l.retryAt = to, "", time.Time{}
		ls.byInstance[to] = l
		l.save()
		ls.config.Store.Commit()
		return
	}
	// The successor has a lane already. The old one stays only for what is unresolved.
	for l.numbering.Waiting.Len() > 0 {
		ref, _ := l.numbering.Waiting.First(0)
		l.Remove(ref)
		successor.add(ref, false)
		ls.config.Store.Commit()
	}
	l.removed = true
}
