package transmit

import (
	"container/list"
	"math/bits"
	"time"
	"weak"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/xmitq"
)

// Tend goes round the receiving ends. One call looks at quietLooks of them, or up to busyLooks while it finds some to forget.
const (
	quietLooks = 64
	busyLooks  = 1024
)

// Rights says what the user of a channel may do.
type Rights interface {
	// MayPut says why it may not put to QUEUE, or to QUEUE@QM if manager is not blank.
	MayPut(user, queue, manager string) *reason.Error
	// MayDeliver says why it may not give a topic's publication to a subscription.
	MayDeliver(user, topic, subscription string) *reason.Error
}

// Arrivals is the receiving ends of one queue manager's lanes.
type Arrivals struct {
	// NotAuthorized, if it is set, hears of each message that its channel has no right to put.
	NotAuthorized func(over *peer.Receiver, queue string, refusal *reason.Error)

	// lanes takes what is sent on, and counts the streams.
	lanes  *Lanes
	config *Config
	rights Rights
	memory *memory
	ends   map[route.Instance]*receivingEnd
	// round has the ends in the order in which Tend will look at them.
	round list.List
	// grants has the channels that have streams, and granted is the sum of their limits.
	grants  map[*peer.Receiver]*streamGrant
	granted int
}

// streamGrant is the streams that a channel has open, and how many its sender has been told that it may.
type streamGrant struct{ open, limit int }

// receivingEnd is the receiving end of one lane. It outlives its streams.
type receivingEnd struct {
	record    record
	numbering *xmitq.Inlet
	inRound   *list.Element
	// fullSince is when the first message in line was first refused by a full queue.
	fullSince time.Time
	// noCreditUntil follows the finding that a queue beyond an alias is full.
	noCreditUntil time.Time
	// turnedAwayBytes is the memory that its last stream could not get for a batch, or zero.
	turnedAwayBytes int
	// spareNews is a closed stream's channel. The next one takes it, or a full queue would collect one from each.
	spareNews chan struct{}
	// toldGone is the connection over which the sender has been told, since the last stream opened, that the queue is gone.
	toldGone weak.Pointer[peer.Receiver]
}

// LoadArrivals reads the stored receiving ends.
func LoadArrivals(lanes *Lanes, rights Rights) (*Arrivals, error) {
	bytes := lanes.config.Budget.LanesReceiving
	a := &Arrivals{
		lanes: lanes, config: &lanes.config, rights: rights, memory: newMemory(bytes, bytes),
		ends: map[route.Instance]*receivingEnd{}, grants: map[*peer.Receiver]*streamGrant{},
	}
	return a, loadRecords(a.config.Store, receivingTable, func(r record, progress xmitq.Progress) {
		a.add(r, xmitq.LoadInlet(r.ID, a.config.Store, progress))
	})
}

// Len counts the receiving ends.
func (a *Arrivals) Len() int { return len(a.ends) }

func (a *Arrivals) add(r record, numbering *xmitq.Inlet) {
	end := &receivingEnd{record: r, numbering: numbering}
	a.ends[r.Instance], end.inRound = end, a.round.PushBack(end)
}

// end returns a lane's receiving end, which it makes if there is none.
func (a *Arrivals) end(from cluster.QMID, lane string) *receivingEnd {
	key, s := route.Instance{Member: from, Queue: lane}, a.config.Store
	if a.ends[key] == nil {
		r := record{Instance: key, ID: s.NextID()}
		receivingTable.Save(s, r.storedName(), r)
		a.add(r, xmitq.NewInlet(r.ID, s, newEpoch()))
	}
	return a.ends[key]
}

// Retired forgets the receiving end of a lane, unless the sender has begun it again meanwhile, and answers once that is on disk.
func (a *Arrivals) Retired(over *peer.Receiver, lane string, last xmitq.Position) {
	var kept xmitq.Position
	switch end := a.ends[route.Instance{Member: over.Member(), Queue: lane}]; {
	case end == nil:
	case !end.numbering.Busy() && end.numbering.Position() == last:
		a.forget(end)
	default:
		kept = end.numbering.Position()
	}
	a.config.Store.After(func() { over.Link().AnswerRetire(lane, kept) })
	a.config.Store.CommitLazily()
}

// Tend takes back the streams that channels have no use for, and looks at the next few ends for those that are done with.
func (a *Arrivals) Tend() {
	for over, grant := range a.grants {
		a.setLimit(over, grant, a.fittingLimit(grant))
		if grant.open == 0 {
			a.granted -= grant.limit
			delete(a.grants, over)
		}
	}
	quiet := 0
	for range min(a.round.Len(), busyLooks) {
		end := a.round.Front().Value.(*receivingEnd)
		a.round.MoveToBack(end.inRound)
		quiet++
		if a.review(end) {
			quiet = 0
		}
		if quiet == quietLooks {
			return
		}
	}
}

// review forgets an end whose member has gone, and tells the sender of one whose queue has. It reports whether it did either.
func (a *Arrivals) review(end *receivingEnd) bool {
	c, from := a.config, end.record.Member
	successor, removed := c.Directory.Current(from)
	to, direct := parseWireName(end.record.Queue)
	// An SDR goes on sending after its queue manager has left the cluster.
	gone := removed && !direct || successor != from
	if gone && !end.numbering.Busy() && !c.Channels.HearsFrom(from) {
		a.forget(end)
		return true
	}
	if a.leadsSomewhere(to, !direct) {
		return false
	}
	over := c.Channels.ReceiverFrom(from, !direct)
	if over == nil || over == end.toldGone.Value() {
		return false
	}
	end.toldGone = weak.Make(over)
	over.Link().QueueGone(end.record.Queue, end.numbering.Position())
	return true
}

// namesLocalQueue reports whether a lane's name is that of a local queue, defined or not.
func (a *Arrivals) namesLocalQueue(to route.Name, clustered bool) bool {
	// A cluster sender has chosen this instance. Any other must name this queue manager, or its message is routed again.
	forHere := to.Manager == a.config.Name || to.Manager == "" && clustered
	return forHere && a.config.Catalog.Aliases[to.Queue] == nil
}

func (a *Arrivals) leadsSomewhere(to route.Name, clustered bool) bool {
	if to.Queue == PublicationsLane || a.config.Catalog.SubscriptionAdvertisedAs(to.Queue) != nil {
		return true
	}
	if a.namesLocalQueue(to, clustered) {
		return a.config.Queues.Get(to.Queue) != nil
	}
	_, refusal := a.config.Routes.Resolve(to)
	return refusal == nil || refusal.Code == reason.PutInhibited
}

func (a *Arrivals) forget(end *receivingEnd) {
	delete(a.ends, end.record.Instance)
	a.round.Remove(end.inRound)
	deleteRecord(a.config.Store, receivingTable, end.record)
	a.config.Store.CommitLazily()
}

// streamOpened counts a stream, and lets its channel have more if it is using up its limit.
func (a *Arrivals) streamOpened(over *peer.Receiver) {
	if a.grants[over] == nil {
		a.grants[over] = &streamGrant{}
	}
	grant := a.grants[over]
	grant.open++
	a.setLimit(over, grant, max(grant.limit, a.fittingLimit(grant)))
	a.lanes.streams++
}

func (a *Arrivals) streamClosed(over *peer.Receiver) {
	a.grants[over].open--
	a.lanes.streamClosed()
}

// fittingLimit is the power of two above twice what a channel has open, within its share.
func (a *Arrivals) fittingLimit(grant *streamGrant) int {
	limit := a.lanes.limits.receiving
	wanted := max(limit.leastPerChannel, 1<<bits.Len(uint(2*grant.open)))
	return min(wanted, limit.share(len(a.grants), a.granted-grant.limit))
}

func (a *Arrivals) setLimit(over *peer.Receiver, grant *streamGrant, limit int) {
	if limit != grant.limit {
		a.granted += limit - grant.limit
		grant.limit = limit
		over.Link().LimitLanes(limit)
	}
}
