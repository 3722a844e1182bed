package transmit

import (
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/xmitq"
)

// Rights says why a channel's user may not put to QUEUE, or to QUEUE@QM if manager is not blank.
type Rights func(user, queue, manager string) *reason.Error

// Arrivals is the receiving ends of one queue manager's lanes.
type Arrivals struct {
	// lanes takes what is sent on, and counts the streams.
	lanes  *Lanes
	config *Config
	mayPut Rights
	ends   map[route.Instance]*receivingEnd
}

// receivingEnd is the receiving end of one lane. It outlives its streams.
type receivingEnd struct {
	record    record
	numbering *xmitq.Inlet
	// fullSince is when the first message in line was first refused by a full queue.
	fullSince time.Time
	// noCreditUntil follows the finding that a queue beyond an alias is full.
	noCreditUntil time.Time
}

// LoadArrivals reads the stored receiving ends.
func LoadArrivals(lanes *Lanes, mayPut Rights) (*Arrivals, error) {
	a := &Arrivals{lanes: lanes, config: &lanes.config, mayPut: mayPut, ends: map[route.Instance]*receivingEnd{}}
	return a, loadRecords(a.config.Store, receivingTable, func(r record, progress xmitq.Progress) {
		a.ends[r.Instance] = &receivingEnd{record: r, numbering: xmitq.LoadInlet(r.ID, a.config.Store, progress)}
	})
}

// Len counts the receiving ends.
func (a *Arrivals) Len() int { return len(a.ends) }

// end returns a lane's receiving end, which it makes if there is none.
func (a *Arrivals) end(from cluster.QMID, lane string) *receivingEnd {
	key, s := route.Instance{Member: from, Queue: lane}, a.config.Store
	if a.ends[key] == nil {
		r := record{Instance: key, ID: s.NextID()}
		receivingTable.Save(s, r.storedName(), r)
		a.ends[key] = &receivingEnd{record: r, numbering: xmitq.NewInlet(r.ID, s, newEpoch())}
	}
	return a.ends[key]
}

// Retired forgets the receiving end of a lane, unless the sender has begun it again meanwhile.
func (a *Arrivals) Retired(from cluster.QMID, lane string, last xmitq.Position) {
	if end := a.ends[route.Instance{Member: from, Queue: lane}]; end != nil && !end.numbering.Busy() && end.numbering.Position() == last {
		a.forget(end)
	}
}

// Tend forgets the lanes from members that are gone.
func (a *Arrivals) Tend() {
	for key, end := range a.ends {
		successor, removed := a.config.Directory.Current(key.Member)
		// An SDR goes on sending after its queue manager has left the cluster.
		_, direct := parseWireName(key.Queue)
		gone := removed && !direct || successor != key.Member
		if gone && !end.numbering.Busy() && !a.config.Channels.HearsFrom(key.Member) {
			a.forget(end)
		}
	}
}

func (a *Arrivals) forget(end *receivingEnd) {
	delete(a.ends, end.record.Instance)
	deleteRecord(a.config.Store, receivingTable, end.record)
	a.config.Store.CommitLazily()
}
