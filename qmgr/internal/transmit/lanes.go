// Package transmit keeps both ends of the lanes. Lanes is the sending side: it takes
// puts, keeps the transmission queues, and feeds each lane to its channel. Arrivals is
// the receiving side: it puts what comes in on its queue. Package xmitq does the numbering.
//
// A message on a lane is waiting, in doubt or unresolved, and counts on exactly one
// transmission queue. Only a waiting one may be taken off it.
//
// It follows state, not events: Tend brings the lanes into line with what is true
// now, a step at a time, so nothing is left half done by a crash or a missed notice.
// Callers hold the queue manager's lock, unless a method says otherwise.
package transmit

import (
	"container/list"
	"errors"
	"iter"
	"log/slog"
	"maps"
	"time"

	"github.com/tidwall/btree"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/budget"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/retained"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// Channels is what the lanes need to know of the channels.
type Channels interface {
	// Sender returns a sender by its name, and SenderFrom the SDR or SVR that serves a transmission queue. Either may be nil.
	Sender(name string) *peer.Sender
	SenderFrom(transmitQueue string) *peer.Sender
	// HearsFrom reports whether a member has a channel connected to this queue manager.
	HearsFrom(cluster.QMID) bool
	// ReceiverFrom returns one that it is connected to, with a cluster sender or with another kind. It may be nil.
	ReceiverFrom(member cluster.QMID, clustered bool) *peer.Receiver
}

// Reallocator is the part that moves waiting messages to where routing sends them now.
type Reallocator interface {
	// FirstUnchecked returns the order from which a lane's messages may belong elsewhere. It sends only those before it.
	FirstUnchecked(*Lane) xmitq.Order
	// Restored and Added follow a message's joining a lane: from the store, or from routing.
	Restored(*Lane, xmitq.Ref)
	Added(*Lane, route.Destination, xmitq.Ref)
	// Recheck says that messages wait on a lane which routing has not just sent there, such as those that were taken back.
	Recheck(*Lane)
	// Retired says that a lane has been deleted.
	Retired(*Lane)
}

// Config is what the lanes are made from.
type Config struct {
	// Name and Self are this queue manager's.
	Name      string
	Self      cluster.QMID
	Lock      pace.Locker
	Store     *store.Store
	Catalog   *catalog.Catalog
	Queues    *queue.Set
	Directory *member.Directory
	Routes    *route.Table
	Channels  Channels
	Selectors *selector.Cache
	Retained  *retained.Set
	Budget    budget.Sizes
	Log       *slog.Logger
}

// Lanes is the sending ends of one queue manager's lanes.
type Lanes struct {
	// Reallocator must be set before Restore.
	Reallocator Reallocator

	config     Config
	limits     limits
	memory     *memory
	byInstance map[route.Instance]*Lane
	// byID is for Restore, and nil afterwards.
	byID      map[uint64]*Lane
	targets   targets
	rollbacks rollbacks
	// bySubscription has the lanes that have had messages for a subscription, by the name of its queue.
	bySubscription map[string]map[*Lane]struct{}
	// remotes has the lanes by their way, and replaced those of the remotes whose member has been rebuilt.
	remotes  map[route.Instance]*remote
	replaced map[*remote]struct{}
	carriers map[*peer.Sender]*carrier
	// idle has the lanes that are kept with nothing on them, from the one that has been so longest.
	idle list.List

	// agenda has the lanes that have asked for a visit from Tend, and visits counts those made.
	agenda   *btree.BTreeG[visit]
	loadedAt time.Time
	visits   int
	// channelsChanged means that the channels may not be as Tend last saw them.
	channelsChanged bool

	// total counts all messages on lanes, held those that wait for a consumer, and loaded the lanes that have any.
	total, held, loaded int
	// depths counts the messages of each transmission queue, staged ones included.
	depths map[string]int
	// staged counts, for each lane, the messages that open units of work have for it.
	staged map[route.Instance]int
	// spareCopies is the buffer for the next plan.
	spareCopies []route.Copy
	// sendingStreams counts those that lanes have, and carrying the channels that those are on.
	sendingStreams, carrying int
	// streams counts those at both ends that have yet to close, and quiet is signalled when the last one does.
	streams int
	quiet   chan struct{}
}

// Load reads the stored lanes. Give it the stored messages next, then call Restored.
func Load(c Config) (*Lanes, error) {
	ls := &Lanes{
		config: c, limits: limitsFor(c.Budget), memory: newMemory(c.Budget.LanesSending, sendingChannelBytes),
		byInstance: map[route.Instance]*Lane{}, byID: map[uint64]*Lane{}, bySubscription: map[string]map[*Lane]struct{}{},
		remotes: map[route.Instance]*remote{}, replaced: map[*remote]struct{}{}, carriers: map[*peer.Sender]*carrier{},
		agenda: btree.NewBTreeGOptions(visit.before, btree.Options{NoLocks: true}), loadedAt: time.Now(),
		depths: map[string]int{}, staged: map[route.Instance]int{}, quiet: make(chan struct{}, 1),
	}
	load := func(r record, p xmitq.Progress) {
		r.Queue = member.FromWire(r.Queue) // an older release knew a name with blanks only as it is on the wire
		ls.byID[r.ID] = ls.newLane(r, p)
	}
	return ls, errors.Join(ls.targets.load(c.Store), ls.rollbacks.load(c.Store), loadRecords(c.Store, sendingTable, load))
}

// Restore takes a stored message, and reports whether it belongs to a lane.
func (ls *Lanes) Restore(stored store.Message) bool {
	l, id := ls.byID[stored.Place], stored.Ref.Target
	if l == nil || id != 0 && !ls.targets.has(id) {
		return false
	}
	l.numbering.Restore(queue.Restored(stored.Ref), stored.At)
	l.count(1)
	ls.targets.addLane(id, l)
	ls.Reallocator.Restored(l, stored.Ref)
	return true
}

// Restored follows the last Restore.
func (ls *Lanes) Restored() {
	ls.byID = nil
	ls.targets.forgetUnused()
	for _, l := range ls.byInstance {
		// The first put must find each lane counted on its own transmission queue.
		l.chooseTransmitQueue()
		l.restoreSubscription()
	}
	for _, r := range ls.remotes {
		r.reviewAll()
	}
}

// All yields the lanes.
func (ls *Lanes) All() iter.Seq[*Lane] { return maps.Values(ls.byInstance) }

// AllInSteps is as All, but lets others have the lock after every few hundred. A lane that comes or goes meanwhile may be left out.
func (ls *Lanes) AllInSteps() iter.Seq[*Lane] {
	return pace.InSteps(ls.config.Lock, ls.All())
}

// Len counts the lanes.
func (ls *Lanes) Len() int { return len(ls.byInstance) }

// Messages counts the messages on all lanes.
func (ls *Lanes) Messages() int { return ls.total }

// Find returns the lane to an instance, or nil.
func (ls *Lanes) Find(to route.Instance) *Lane { return ls.byInstance[to] }

// To returns the lane to an instance, which it makes if there is none.
func (ls *Lanes) To(to route.Instance) *Lane {
	if l := ls.byInstance[to]; l != nil {
		return l
	}
	l := ls.predecessor(to)
	if l != nil {
		// It is handed over now, so that no new message gets there first.
		l.followMember()
	} else {
		l = ls.newLane(record{Instance: to, ID: ls.config.Store.NextID()}, xmitq.Progress{})
		l.save()
	}
	l.chooseChannel()
	l.visitIn(0)
	return l
}

// ChannelsChanged says that the senders or their states have changed. Call Tend soon.
func (ls *Lanes) ChannelsChanged() { ls.channelsChanged = true }

// QueueChanged follows a change to a queue's definition, which matters if it is or was a transmission queue.
func (ls *Lanes) QueueChanged(name string) {
	depth, counted := ls.depths[name]
	q := ls.config.Catalog.Queues[name]
	if !counted && (q == nil || !q.Transmission) && ls.remotes[route.Instance{Via: name}] == nil {
		return
	}
	if q == nil && depth == 0 {
		delete(ls.depths, name)
	}
	for _, r := range ls.remotes {
		r.reviewAll()
	}
	ls.Serve()
}

// Quiet returns a channel that is signalled once no stream is open at either end.
func (ls *Lanes) Quiet() <-chan struct{} {
	ls.quiet = make(chan struct{}, 1)
	if ls.streams == 0 {
		queue.Signal(ls.quiet)
	}
	return ls.quiet
}

func (ls *Lanes) streamClosed() {
	ls.streams--
	if ls.streams == 0 {
		queue.Signal(ls.quiet)
	}
}
