package mover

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

// How long a lane keeps a stream that it has no use for.
const (
	streamIdle    = 30 * time.Second
	transientIdle = 2 * time.Second
)

// transient reports whether the lane leads to a queue that an application made.
// There is no end to those, so their lanes must not be kept for good.
func (l *lane) transient() bool {
	return l.Temporary || strings.HasPrefix(l.Queue, catalog.DynamicPrefix)
}

func (l *lane) idleLimit() time.Duration {
	if l.transient() {
		return transientIdle
	}
	return streamIdle
}

// Lanes counts the sending and receiving ends of lanes.
func (m *Mover) Lanes() int { return len(m.lanes) + len(m.inlets) }

// retire deletes the lane if nothing is left on it and its numbering is of no more use.
func (l *lane) retire() {
	m := l.mover
	if l.Temporary && l.Waiting.Len() > 0 && l.orphaned() {
		l.clear(store.UnitMessages, discard.TemporaryEnded)
	}
	if l.Len() > 0 || l.outbox != nil {
		return
	}
	switch last := l.Settled(); {
	case l.removed || l.held() || l.transient() && last == xmitq.Position{}:
	case l.transient() && l.sender != nil && l.sender.carries(l) && time.Since(l.endedAt) > tick:
		// The receiver may forget only once no crash can put this end in doubt again.
		link := l.sender.link
		defer m.Store.After(func() { link.Retire(l.stream(), last) })
	default:
		return
	}
	delete(m.lanes, l.laneKey)
	delete(m.byPlace, l.ID)
	laneTable.Delete(m.Store, l.name())
	m.Store.DeleteProgress(l.ID)
	for id, lanes := range m.holding {
		if delete(lanes, l); len(lanes) == 0 {
			m.forgetTarget(id)
		}
	}
	l.tellSuitors()
}

// orphaned reports whether the lane's queue is no longer advertised, and nothing else could take its messages.
func (l *lane) orphaned() bool {
	m := l.mover
	for id := range l.Waiting.Targets() {
		if t := m.targets.byID[id]; t.Home != "" || t.Queue == "" || len(m.route(t).instances) > 0 {
			return false
		}
	}
	return !slices.ContainsFunc(m.Directory.Of(l.Member), func(r *cluster.Record) bool { return r.Queues[l.Queue].Name != "" })
}

// clear deletes up to limit waiting messages, and returns how many.
func (l *lane) clear(limit int, why discard.Reason) (count int) {
	for ; count < limit && l.Waiting.Len() > 0; count++ {
		ref, _ := l.Waiting.First(0)
		l.remove(ref)
		l.mover.Queues.Discard(ref, why)
	}
	return count
}

// Retired forgets the receiving end of a lane, unless the sender has begun it again meanwhile.
func (c *incoming) Retired(queueName string, last xmitq.Position) {
	m := c.mover
	m.Lock.Lock()
	defer m.Lock.Unlock()
	if in := m.inlets[laneKey{Member: c.member, Queue: queueName}]; in != nil && !in.Busy() && in.Position() == last {
		m.deleteInlet(in)
	}
}

// pruneInlets forgets the lanes from members that are gone.
func (m *Mover) pruneInlets() {
	for key, in := range m.inlets {
		heir, removed := m.Directory.Fate(key.Member)
		// An SDR goes on sending after its queue manager has left the cluster.
		direct := strings.Contains(key.Queue, " ")
		if !in.Busy() && (removed && !direct || heir != key.Member) && !m.hears(key.Member) {
			m.deleteInlet(in)
		}
	}
}

func (m *Mover) deleteInlet(in *inlet) {
	delete(m.inlets, in.laneKey)
	inletTable.Delete(m.Store, in.name())
	m.Store.DeleteProgress(in.ID)
	m.Store.CommitLazily()
}
