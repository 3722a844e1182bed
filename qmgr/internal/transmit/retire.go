package transmit

import (
	"strings"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/xmitq"
)

// An empty lane's numbering is of one use only: it shows when either end has been restored from an old copy. So a lane
// is kept for that while its queue is there, unless the queue is transient or too many lanes are idle.
//
// The receiver forgets a lane only on the sender's word, which is given once no crash can put a message in doubt again.
// The sender keeps its end, and opens no stream, until the receiver answers. So a lost word is said again.
const (
	// streamIdle is how long a lane keeps a stream that it has no use for, and transientIdle how long one that is to be retired does.
	streamIdle    = 30 * time.Second
	transientIdle = 2 * time.Second
	// streamEndWait gives the receiver time to see a stream end, since it does not forget a lane that has one.
	streamEndWait = 250 * time.Millisecond
)

// Transient reports whether the lane leads to a queue that an application made.
// There is no end to those, so their lanes must not be kept for good.
func (l *Lane) Transient() bool { return l.record.Temporary || isDynamic(l.record.Queue) }

func isDynamic(queue string) bool { return strings.HasPrefix(queue, catalog.DynamicPrefix) }

// toBeRetired reports whether the lane is to go as soon as it is empty.
func (l *Lane) toBeRetired() bool { return l.unwanted || l.record.Retiring || l.Transient() }

func (l *Lane) idleLimit() time.Duration {
	if l.toBeRetired() {
		return transientIdle
	}
	return streamIdle
}

// retire takes the next step in forgetting a lane that has nothing on it.
func (l *Lane) retire() {
	if l.Len() > 0 || l.stream != nil {
		return
	}
	via := l.record.Via
	switch wait := streamEndWait - time.Since(l.streamEndedAt); {
	case l.Removed() || l.To().Held() || via != "" && l.lanes.config.Catalog.Queues[via] == nil:
		l.delete()
	case l.room.pending():
	case l.numbering.Settled() == xmitq.Position{}:
		l.delete()
	case !l.toBeRetired():
		l.keepIdle()
	case l.sender == nil:
		l.delete()
	case !l.canSend() || l.awaitsRetireAnswer():
	case wait > 0:
		l.visitIn(wait)
	default:
		l.askToForget()
	}
}

// keepIdle counts the lane among the idle ones. If that makes too many, the one that has been idle longest is retired.
func (l *Lane) keepIdle() {
	idle := &l.lanes.idle
	if l.idle == nil {
		l.idle = idle.PushBack(l)
	}
	if idle.Len() > l.lanes.limits.idleLanes {
		idle.Front().Value.(*Lane).unwant()
	}
}

func (l *Lane) leaveIdle() {
	if l.idle != nil {
		l.lanes.idle.Remove(l.idle)
		l.idle = nil
	}
}

func (l *Lane) unwant() {
	l.leaveIdle()
	l.unwanted = true
	l.visitIn(0)
}

func (l *Lane) askToForget() {
	link, name, last := l.sender.Link(), wireName(l.To()), l.numbering.Settled()
	switch {
	case l.record.Via != "" && l.record.Peer != link.Peer.QMID:
		l.delete()
		return
	case link.AnswersRetire():
		l.record.Retiring, l.retiringOver = true, link
		l.save()
	default:
		l.delete()
	}
	// The receiver may forget only once no crash can put this end in doubt again.
	l.lanes.config.Store.After(func() { link.Retire(name, last) })
}

func (l *Lane) awaitsRetireAnswer() bool {
	return l.retiringOver != nil && l.sender != nil && l.retiringOver == l.sender.Link()
}

// RetireAnswered takes the receiver's word that it has forgotten a lane or, if kept is not zero, that it has not.
func (ls *Lanes) RetireAnswered(over *channel.Link, lane string, kept xmitq.Position) {
	l := ls.byInstance[instanceOver(over, lane)]
	if l == nil || l.retiringOver != over {
		return
	}
	l.retiringOver = nil
	if kept == (xmitq.Position{}) {
		l.settle(l.numbering.Abandon)
		l.unwanted = false
		l.stopRetiring()
	} else {
		l.settleAgainst(kept, over, func() {})
		l.settle(l.numbering.Break)
		l.streamEndedAt, l.unwanted = time.Now(), true
	}
	l.Serve()
}

func (l *Lane) stopRetiring() {
	if l.record.Retiring {
		l.record.Retiring = false
		l.save()
		l.lanes.config.Store.CommitLazily()
	}
}

// QueueGone has a lane retired, once it is empty, because its receiver has no such queue.
func (ls *Lanes) QueueGone(over *channel.Link, lane string, at xmitq.Position) {
	to := instanceOver(over, lane)
	l := ls.byInstance[to]
	if l == nil {
		// An earlier release could forget its end without the receiver's hearing of it.
		l = ls.To(to)
		if to.Via != "" {
			l.record.Peer = over.Peer.QMID
			l.save()
		}
		l.settle(func() { l.numbering.Open(at, newEpoch(), func() {}) })
		l.settle(l.numbering.Break)
	}
	l.unwant()
}

// instanceOver returns where a lane leads, given its name on a link.
func instanceOver(link *channel.Link, lane string) route.Instance {
	queue, via := cutWireName(lane)
	if via != "" {
		return route.Instance{Queue: queue, Via: via}
	}
	return route.Instance{Member: cluster.QMID(link.Peer.QMID), Queue: queue}
}

func (l *Lane) delete() {
	ls := l.lanes
	if l.Removed() {
		ls.config.Routes.StopAvoiding(l.To())
	}
	l.useSender(nil)
	l.leaveIdle()
	l.cancelVisit()
	l.forgetSubscription()
	l.leave()
	l.deleted = true
	deleteRecord(ls.config.Store, sendingTable, l.record)
	ls.targets.removeLane(l)
	ls.Reallocator.Retired(l)
	l.room.answer()
}
