// Package transmit keeps both ends of the lanes. Lanes is the sending side: it takes
// puts, keeps the transmission queues, and feeds each lane to its channel. Arrivals is
// the receiving side: it puts what comes in on its queue. Package xmitq does the numbering.
//
// A message on a lane is waiting, in doubt or unresolved, and counts on exactly one
// transmission queue. Only a waiting one may be taken off it.
//
// It follows state, not events: Serve brings every lane into line with what is true
// now, so nothing is left half done by a crash or a missed notice.
// Callers hold the queue manager's lock, unless a method says otherwise.
package transmit

import (
	"errors"
	"iter"
	"log/slog"
	"maps"
	"sync"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// maxLanes bounds the destinations that a queue manager has ever sent to and still knows.
const maxLanes = 1 << 16

// Channels is what the lanes need to know of the channels.
type Channels interface {
	// Sender returns a sender by its name, and SenderFrom the SDR or SVR that serves a transmission queue. Either may be nil.
	Sender(name string) *peer.Sender
	SenderFrom(transmitQueue string) *peer.Sender
	// HearsFrom reports whether a member has a channel connected to this queue manager.
	HearsFrom(cluster.QMID) bool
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
	Lock      sync.Locker
	Store     *store.Store
	Catalog   *catalog.Catalog
	Queues    *queue.Set
	Directory *member.Directory
	Routes    *route.Table
	Channels  Channels
	Log       *slog.Logger
}

// Lanes is the sending ends of one queue manager's lanes.
type Lanes struct {
	// Reallocator must be set before Restore.
	Reallocator Reallocator

	config     Config
	byInstance map[route.Instance]*Lane
	byID       map[uint64]*Lane
	targets    targets
	// total counts all messages on lanes, and depths those of each transmission queue, staged ones included.
	total  int
	depths map[string]int
	// channelsChanged means that lanes may belong on other channels now.
	channelsChanged bool
	// streams counts the open ones at both ends, and quiet is signalled when the last one closes.
	streams int
	quiet   chan struct{}
}

// Load reads the stored lanes. Give it the stored messages next, then call Restored.
func Load(c Config) (*Lanes, error) {
	ls := &Lanes{config: c, byInstance: map[route.Instance]*Lane{}, byID: map[uint64]*Lane{}, depths: map[string]int{}, quiet: make(chan struct{}, 1)}
	return ls, errors.Join(ls.targets.load(c.Store), loadRecords(c.Store, sendingTable, func(r record, p xmitq.Progress) { ls.newLane(r, p) }))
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
func (ls *Lanes) Restored() { ls.targets.forgetUnused() }

// All yields the lanes.
func (ls *Lanes) All() iter.Seq[*Lane] { return maps.Values(ls.byInstance) }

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
	l := ls.newLane(record{Instance: to, ID: ls.config.Store.NextID()}, xmitq.Progress{})
	l.save()
	l.chooseChannel()
	return l
}

// ChannelsChanged has the next Serve choose each lane's channel again.
func (ls *Lanes) ChannelsChanged() { ls.channelsChanged = true }

// QueueChanged follows a change to a queue's definition, which matters if it is or was a transmission queue.
func (ls *Lanes) QueueChanged(name string) {
	_, counted := ls.depths[name]
	if q := ls.config.Catalog.Queues[name]; counted || q != nil && q.Transmission {
		ls.ChannelsChanged()
		ls.Serve()
	}
}

// Serve gives each lane the channel and the stream that it should have, and retires those that are done with.
func (ls *Lanes) Serve() {
	for _, l := range ls.byInstance {
		if ls.channelsChanged {
			l.chooseChannel()
		}
		l.Serve()
		l.retire()
	}
	ls.channelsChanged = false
	ls.config.Store.CommitLazily()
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
