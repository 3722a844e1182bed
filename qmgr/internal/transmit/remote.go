package transmit

import (
	"slices"

	"github.com/tidwall/btree"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

// remote is the lanes that lead one way: to one member, or through one transmission queue of an SDR or SVR.
// Most changes in a cluster leave that way as it was, and then cost its lanes nothing.
type remote struct {
	owner *Lanes
	// at has no Queue.
	at    route.Instance
	lanes btree.Map[uint64, *Lane]
	// successor stands for the member now, and removed means that it has left the cluster.
	successor cluster.QMID
	removed   bool

	// paths and stamps are all that the lanes' choice of channel and stream rested on when last compared.
	paths  []path
	stamps []cluster.Stamp
	// passDue means that each lane is to be visited. NextID is where such a pass goes on, or zero between passes.
	passDue bool
	nextID  uint64
}

// path is the state of one channel that lanes could use.
type path struct {
	candidate         cluster.Candidate
	sender            *peer.Sender
	link              *channel.Link
	canSend, mayStart bool
	transmitQueue     string
}

// join puts a lane among those that lead its way.
func (l *Lane) join() {
	ls, at := l.lanes, route.Instance{Member: l.record.Member, Via: l.record.Via}
	if ls.remotes[at] == nil {
		ls.remotes[at] = &remote{owner: ls, at: at, successor: at.Member}
		ls.remotes[at].followMember()
	}
	l.remote = ls.remotes[at]
	l.remote.lanes.Set(l.record.ID, l)
	ls.byInstance[l.To()] = l
}

func (l *Lane) leave() {
	ls, r := l.lanes, l.remote
	delete(ls.byInstance, l.To())
	r.lanes.Delete(l.record.ID)
	if r.lanes.Len() == 0 {
		delete(ls.remotes, r.at)
		delete(ls.replaced, r)
	}
}

// compareWay has the lanes reviewed if any channel that they could use has changed.
func (r *remote) compareWay() {
	c := &r.owner.config
	var paths []path
	add := func(candidate cluster.Candidate, s *peer.Sender) {
		p := path{candidate: candidate, sender: s}
		if s != nil {
			p.link, p.canSend, p.mayStart, p.transmitQueue = s.Link(), s.CanSend(), s.MayStart(), c.Catalog.TransmitQueueFor(s.Name())
		}
		paths = append(paths, p)
	}
	if r.at.Via != "" {
		add(cluster.Candidate{}, c.Channels.SenderFrom(r.at.Via))
	}
	for _, candidate := range c.Routes.ChannelsTo(r.at).Candidates {
		add(candidate, c.Channels.Sender(candidate.Channel))
	}
	// With a member in several clusters, the choice also depends on which of them has each queue.
	var stamps []cluster.Stamp
	if records := c.Directory.Of(r.at.Member); len(records) > 1 {
		for _, record := range records {
			stamps = append(stamps, record.Stamp)
		}
	}
	if !slices.Equal(paths, r.paths) || !slices.Equal(stamps, r.stamps) {
		r.paths, r.stamps = paths, stamps
		r.reviewAll()
	}
}

// reviewAll has each lane visited. A pass that is under way is finished first, so frequent changes starve none.
func (r *remote) reviewAll() { r.passDue = true }

// review visits the next lanes of a pass.
func (r *remote) review(work *step) {
	for !work.spent() && (r.nextID != 0 || r.passDue) {
		if r.nextID == 0 {
			r.passDue = false
		}
		var next *Lane
		r.lanes.Ascend(r.nextID, func(_ uint64, l *Lane) bool {
			next = l
			return false
		})
		r.nextID = 0
		if next != nil {
			r.nextID = next.record.ID + 1
			next.tend(work)
		}
	}
}
