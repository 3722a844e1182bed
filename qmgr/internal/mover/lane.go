package mover

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

const (
	laneTable store.Table[laneRecord] = "lane"
)

// laneKey names a lane by its other end and its queue.
type laneKey struct {
	Member cluster.QMID `json:",omitempty"`
	// Queue is what the other end is to deliver to: a name, or QUEUE@QM to be resolved there.
	Queue string
	// Via, in place of a member, is the transmission queue of an SDR or SVR channel.
	Via string `json:",omitempty"`
}

// held reports whether the lane leads nowhere: it holds the messages of one target until a consumer wants them.
func (k laneKey) held() bool { return k.Member == "" && k.Via == "" }

// advertisedName is the name in its member's record that the lane leads to.
func (k laneKey) advertisedName() string { return k.Queue[strings.LastIndex(k.Queue, "@")+1:] }

// stream is the lane's name on the wire. Lanes to one queue by different ways are numbered apart.
func (k laneKey) stream() string { return strings.TrimSuffix(k.Queue+" "+k.Via, " ") }

// laneRecord is what is stored of a lane, at either end, besides its numbering.
type laneRecord struct {
	laneKey
	ID uint64
	// Channel is the one last used, under which the lane is shown when its member is gone.
	Channel string `json:",omitempty"`
	// Temporary means that its queue was advertised as such.
	Temporary bool `json:",omitempty"`
	// Peer is who last answered for a lane with Via.
	Peer string `json:",omitempty"`
}

func (r laneRecord) name() string { return strconv.FormatUint(r.ID, 10) }

// lane is the sending end of a lane, with its place among the channels.
type lane struct {
	laneRecord
	*xmitq.Lane
	mover *Mover
	// transmit is the transmission queue that its messages count on.
	transmit string

	sender *sender // the channel that it should use; nil if its member has none
	outbox *outbox // its stream, which may be on another channel until it has settled
	// removed means that its member has left the cluster.
	removed bool

	retryAt    time.Time // no stream before then
	endedAt    time.Time // when its last stream ended, which the receiver learns a little later
	avoidUntil time.Time
	problem    string      // what the receiver last said against it
	refusal    reason.Code // and its code
	logged     int         // the last reason for a refusal that was logged

	// For a route that depends on the message, checked has the fingerprint under
	// which all its messages here belong here, and checking that of the pass under way.
	checked, checking map[uint32]uint64
	cursor            xmitq.Order
	stuck             string // why the pass cannot finish
	groups            heldGroups

	// suitors are the redistributors that wait to hear of room, since askedAt.
	suitors      []chan<- struct{}
	askedAt      time.Time
	backOffUntil time.Time
}

func (m *Mover) loadLanes() error {
	var failed error
	err := laneTable.Load(m.Store, func(_ string, r laneRecord) {
		progress, err := m.Store.Progress(r.ID)
		failed = errors.Join(failed, err)
		m.newLane(r, progress)
	})
	return errors.Join(err, failed)
}

// Restore takes a stored message, and reports whether it belongs to a lane.
func (m *Mover) Restore(stored store.Message) bool {
	l := m.byPlace[stored.Place]
	if _, known := m.targets.byID[stored.Ref.Target]; l == nil || stored.Ref.Target != 0 && !known {
		return false
	}
	l.Restore(queue.Restored(stored.Ref), stored.At)
	l.hold(stored.Ref.Target)
	l.groups.unread = l.groups.unread || l.held() && stored.Ref.Flags.Has(xmitq.Grouped)
	l.count(1)
	return true
}

func (m *Mover) newLane(r laneRecord, progress xmitq.Progress) *lane {
	l := &lane{laneRecord: r, Lane: xmitq.NewLane(r.ID, m.Store, progress), mover: m, checked: map[uint32]uint64{}, checking: map[uint32]uint64{}}
	l.transmit = cmp.Or(r.Via, catalog.TransmitQueue)
	_, l.removed = m.Directory.Fate(r.Member)
	m.lanes[l.laneKey], m.byPlace[l.ID] = l, l
	return l
}

// lane returns a lane, which it makes if there is none.
func (m *Mover) lane(key laneKey) *lane {
	if l := m.lanes[key]; l != nil {
		return l
	}
	l := m.newLane(laneRecord{laneKey: key, ID: m.Store.NextID()}, xmitq.Progress{})
	l.save()
	l.chooseChannel()
	return l
}

func (l *lane) save() { laneTable.Save(l.mover.Store, l.name(), l.laneRecord) }

func (l *lane) hold(target uint32) {
	holding := l.mover.holding
	if _, known := holding[target][l]; known || target == 0 {
		return
	}
	if holding[target] == nil {
		holding[target] = map[*lane]struct{}{}
	}
	holding[target][l] = struct{}{}
}

// add stores a message on the lane and sees that it will be sent.
func (l *lane) add(ref xmitq.Ref, heard bool) {
	l.Add(ref, heard)
	l.hold(ref.Target)
	switch {
	case l.outbox == nil:
		l.serve()
	case l.Waiting.Len() > 0:
		l.outbox.wake()
	}
}

// settle calls a method of the lane that may delete messages, and keeps the depth and the store up to date.
func (l *lane) settle(f func()) {
	before, waiting := l.Len(), l.Waiting.Len()
	if f(); l.Waiting.Len() > waiting {
		// What has been taken back has yet to be checked against the routes.
		clear(l.checked)
		clear(l.checking)
		queue.Signal(l.mover.moving)
	}
	l.count(l.Len() - before)
	l.mover.Store.CommitLazily()
}

func (l *lane) count(n int) {
	l.mover.depth += n
	l.mover.depths[l.transmit] += n
}

func (m *Mover) serveLanes() {
	now := time.Now()
	for _, l := range m.lanes {
		if !l.avoidUntil.IsZero() && !now.Before(l.avoidUntil) {
			l.avoidUntil = time.Time{}
			m.dropRoutes()
		}
		if m.rechoose {
			l.chooseChannel()
		}
		l.serve()
		l.forgetGone()
		l.retire()
	}
	m.rechoose = false
	m.Store.CommitLazily()
}

// serve gives the lane a stream if it needs one and can have one, and takes away one that it should not have.
func (l *lane) serve() {
	busy := l.Waiting.Len() > 0 || l.InDoubt() > 0 || !l.askedAt.IsZero()
	if busy && l.sender != nil && l.sender.mayStart() {
		l.sender.use()
	}
	switch o := l.outbox; {
	case o == nil:
		if busy && l.sender != nil && l.sender.carries(l) && !time.Now().Before(l.retryAt) {
			l.openStream()
		}
	case !o.wanted() && l.InDoubt() == 0, !busy && time.Since(o.lastUse) > l.idleLimit():
		o.end()
	case busy:
		o.wake()
	}
}

// followSuccessors hands each lane of a rebuilt member to its successor, at once,
// so that no new message gets there first.
func (m *Mover) followSuccessors() {
	for _, l := range slices.Collect(maps.Values(m.lanes)) {
		var heir cluster.QMID
		if heir, l.removed = m.Directory.Fate(l.Member); heir == l.Member {
			continue
		}
		if heir == m.self {
			l.removed = true
			continue
		}
		if l.outbox != nil {
			l.outbox.end()
		}
		l.settle(l.Abandon)
		if l.Unresolved() > 0 {
			m.Log.Warn("a rebuilt member's predecessor may or may not have had some messages; they wait for RESOLVE CHANNEL",
				"channel", l.Channel, "queue", l.Queue, "messages", l.Unresolved())
		}
		m.passOn(l, laneKey{Member: heir, Queue: l.Queue})
	}
}

func (m *Mover) passOn(l *lane, key laneKey) {
	heir := m.lanes[key]
	if heir == nil {
		delete(m.lanes, l.laneKey)
		l.laneKey, l.problem, l.retryAt, l.avoidUntil = key, "", time.Time{}, time.Time{}
		m.lanes[key] = l
		l.save()
		m.Store.Commit()
		return
	}
	// The successor has a lane already. The old one stays only for what is unresolved.
	for ref, ok := l.Waiting.First(0); ok; ref, ok = l.Waiting.First(0) {
		l.Waiting.Remove(ref.Order)
		l.count(-1)
		heir.count(1)
		heir.add(ref, false)
		m.Store.Commit()
	}
	l.removed = true
}
