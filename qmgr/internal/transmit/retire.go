package transmit

import (
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

const (
	// streamIdle is how long a lane keeps a stream that it has no use for, and transientIdle how long a transient one does.
	streamIdle    = 30 * time.Second
	transientIdle = 2 * time.Second
	// streamEndWait gives the receiver time to see a stream end, since it does not forget a lane that has one.
	streamEndWait = 250 * time.Millisecond
)

// Transient reports whether the lane leads to a queue that an application made.
// There is no end to those, so their lanes must not be kept for good.
func (l *Lane) Transient() bool {
	return l.record.Temporary || strings.HasPrefix(l.record.Queue, catalog.DynamicPrefix)
}

func (l *Lane) idleLimit() time.Duration {
	if l.Transient() {
		return transientIdle
	}
	return streamIdle
}

// retire deletes the lane if nothing is left on it and its numbering is of no more use.
func (l *Lane) retire() {
	if l.record.Temporary && l.Waiting().Len() > 0 && l.orphaned() {
		l.discardWaiting(store.UnitMessages, discard.TemporaryEnded)
	}
	if l.Len() > 0 || l.stream != nil {
		return
	}
	switch last := l.numbering.Settled(); {
	case l.removed || l.To().Held() || l.Transient() && last == xmitq.Position{}:
		l.delete()
	case l.Transient() && l.canSend() && time.Since(l.streamEndedAt) > streamEndWait:
		link := l.sender.Link()
		l.delete()
		// The receiver may forget only once no crash can put this end in doubt again.
		l.lanes.config.Store.After(func() { link.Retire(wireName(l.To()), last) })
	}
}

func (l *Lane) delete() {
	ls := l.lanes
	delete(ls.byInstance, l.To())
	delete(ls.byID, l.record.ID)
	deleteRecord(ls.config.Store, sendingTable, l.record)
	ls.targets.removeLane(l)
	ls.config.Routes.StopAvoiding(l.To())
	ls.Reallocator.Retired(l)
	l.room.answer()
}

// orphaned reports whether the lane's queue is no longer advertised, and nothing else could take its messages.
func (l *Lane) orphaned() bool {
	ls, to := l.lanes, l.To()
	for id := range l.Waiting().Targets() {
		if t := ls.Target(id); t.Home != "" || t.Queue == "" || len(ls.Route(id).Profiles) > 0 {
			return false
		}
	}
	return !slices.ContainsFunc(ls.config.Directory.Of(to.Member), func(r *cluster.Record) bool { return r.Queues[to.Queue].Name != "" })
}
