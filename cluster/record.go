package cluster

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"
)

// QMID identifies one life of a queue manager. A rebuilt one has its old name
// and a new QMID.
type QMID string

// Binding is a queue's DEFBIND.
type Binding string

// The bindings.
const (
	BindOpen     Binding = "OPEN"
	BindNotFixed Binding = "NOTFIXED"
	BindGroup    Binding = "GROUP"
)

// Receiver is a cluster-receiver channel as its owner advertises it. Automatic
// senders take all their settings from it.
type Receiver struct {
	Name        string
	Conname     string
	Description string `json:",omitempty"`

	Rank        uint8
	Priority    uint8
	NetPriority uint8
	Weight      uint8

	BatchSize      int
	MaxMessage     int
	Heartbeat      time.Duration
	Disconnect     time.Duration
	ShortRetries   int
	ShortTimer     time.Duration
	LongRetries    int
	LongTimer      time.Duration
	MessageRetries int
	MessageTimer   time.Duration
}

// QueueKind says what an advertised name stands for on its queue manager.
type QueueKind string

// The kinds. A message sent to any but a local queue is resolved further when it arrives.
const (
	LocalQueue   QueueKind = ""
	AliasQueue   QueueKind = "QALIAS"
	RemoteQueue  QueueKind = "QREMOTE"
	ManagerAlias QueueKind = "QMGR"
	// Subscription is one that an operator has defined. Its queue manager passes its copies on to its destination.
	Subscription QueueKind = "SUB"
)

// Queue is a queue instance as its owner advertises it.
type Queue struct {
	Name        string
	Kind        QueueKind `json:",omitempty"`
	Description string    `json:",omitempty"`
	Rank        uint8     `json:",omitempty"`
	Priority    uint8     `json:",omitempty"`
	PutDisabled bool      `json:",omitempty"`
	Binding     Binding   `json:",omitempty"`

	// Address is what producers name. Blank means the queue's own name.
	Address   string `json:",omitempty"`
	Multicast bool   `json:",omitempty"`
	Filter    string `json:",omitempty"`
	// NoLocal is the client whose own messages a multicast queue does not get. An older release neither heeds nor relays it.
	NoLocal string `json:",omitempty"`
	// Temporary means that it goes, with its messages, when its creator does.
	Temporary bool `json:",omitempty"`
	// Serial tells a subscription from an earlier one of the same name. An older release neither sets nor relays it.
	Serial uint64 `json:",omitempty"`
	// Key stands for a multicast queue in the list of those that a publication is for. An older release neither sets nor relays it.
	Key uint64 `json:",omitempty"`
	// Reader is the user whose rights decide which topics a subscription with wildcards gets.
	Reader string `json:",omitempty"`
	// Topic takes the place of Address between queue managers, if an older release would misread that. It is blank otherwise.
	Topic string `json:",omitempty"`
	// Mode is its owner's. Members with no instance follow it if it is OnDemand.
	Mode Mode `json:",omitempty"`

	// MaxSize is that of the largest message that a local queue takes.
	MaxSize int `json:",omitempty"`

	// DiscardsExpired means that it is known to have no EXPIRYQ, so that a message that expires on its way
	// need not be sent. An older release neither sets nor relays it, and then such messages are sent.
	DiscardsExpired bool `json:",omitempty"`
	// ChecksMessageID asks the member where a message is put to drop it if its message id has been seen there lately.
	ChecksMessageID bool `json:",omitempty"`

	DefaultPriority   uint8 `json:",omitempty"`
	DefaultPersistent bool  `json:",omitempty"`
}

// BoundTo returns the address that the queue is bound to.
func (q *Queue) BoundTo() string { return cmp.Or(q.Address, q.Name) }

// Demand is the consumers of one queue instance. It lasts only as long as the connection that told of it.
type Demand struct {
	Consumers int
	// MaxMessage is the size of the largest message that the queue takes.
	MaxMessage int
	// All means that one of them has no selector. Otherwise Selectors has theirs, sorted, each once.
	All       bool     `json:",omitempty"`
	Selectors []string `json:",omitempty"`
}

// Stamp orders the versions of one member's record. A removal beats every
// version of the same membership, so only joining again undoes it.
type Stamp struct {
	Joined  int64
	Removed bool `json:",omitempty"`
	Version int64
}

// After reports whether s is newer than t.
func (s Stamp) After(t Stamp) bool {
	return cmp.Or(
		cmp.Compare(s.Joined, t.Joined),
		cmp.Compare(point(s.Removed), point(t.Removed)),
		cmp.Compare(s.Version, t.Version),
	) > 0
}

// Key names a record: each member has one for each of its clusters.
type Key struct {
	Cluster string
	Member  QMID
}

// Header is a record without its queues.
type Header struct {
	Key
	Stamp
	Name       string
	Repository bool       `json:",omitempty"`
	Suspended  bool       `json:",omitempty"`
	Draining   bool       `json:",omitempty"`
	Receivers  []Receiver `json:",omitempty"`
	// Successor is the member that answered in a removed member's place.
	Successor QMID `json:",omitempty"`
	// Evicted marks a removal by an operator, which the member does not undo by itself.
	Evicted bool `json:",omitempty"`
	// Lineage has the id of the member's group of instances and then its predecessors', if it has ever had one.
	// Replicated means that it has several instances now. An older release neither sets nor relays them.
	Lineage    []uint64 `json:",omitempty"`
	Replicated bool     `json:",omitempty"`
	// Release is the version of the member's program. The first release neither sets nor relays it.
	Release string `json:",omitempty"`
	// Topics are those that the member shares, by name. An older release neither sets nor relays them.
	Topics []Topic `json:",omitempty"`
	// Complete is set by the owner. An older release drops it with all else that it does not know, so a copy without it may lack some of that.
	Complete bool `json:",omitempty"`
}

// Topic is a TOPIC object as its owner advertises it.
type Topic struct {
	Name string
	// Settings has its attributes, as MQSC spells them.
	Settings map[string]string
}

// Equal reports whether two say the same.
func (t Topic) Equal(other Topic) bool {
	return t.Name == other.Name && maps.Equal(t.Settings, other.Settings)
}

// Record is all that a member says of itself in one cluster. A newer version
// replaces it whole, so a withdrawn queue cannot return.
type Record struct {
	Header
	Queues map[string]Queue
}

// Change turns one version of a record into another.
type Change struct {
	Header
	// Base is the version that the change applies to. Without one, Queues is the whole set.
	Base      Stamp    `json:",omitzero"`
	Queues    []Queue  `json:",omitempty"`
	Withdrawn []string `json:",omitempty"`
}

// Since returns the change from old, which may be nil, to r.
func (r *Record) Since(old *Record) Change {
	if old == nil {
		old = &Record{}
	}
	change := Change{Header: r.Header, Base: old.Stamp}
	// Versions that differ only in their headers often have the very same map.
	if reflect.ValueOf(r.Queues).UnsafePointer() == reflect.ValueOf(old.Queues).UnsafePointer() {
		return change
	}
	for name, queue := range r.Queues {
		if old.Queues[name] != queue {
			change.Queues = append(change.Queues, queue)
		}
	}
	for name := range old.Queues {
		if _, ok := r.Queues[name]; !ok {
			change.Withdrawn = append(change.Withdrawn, name)
		}
	}
	return change
}

// Apply returns the record that the change makes of old, which may be nil. It
// reports false if the change was made against another version.
func (c Change) Apply(old *Record) (*Record, bool) {
	next := &Record{Header: c.Header, Queues: map[string]Queue{}}
	if c.Base != (Stamp{}) {
		if old == nil || old.Stamp != c.Base {
			return nil, false
		}
		maps.Copy(next.Queues, old.Queues)
		next.Complete = c.Complete && old.Complete
	}
	for _, queue := range c.Queues {
		next.Queues[queue.Name] = queue
	}
	for _, name := range c.Withdrawn {
		delete(next.Queues, name)
	}
	return next, true
}

// Same reports whether two records say the same, whatever their versions.
func (r *Record) Same(other *Record) bool {
	return r.Removed == other.Removed && r.Repository == other.Repository && r.Suspended == other.Suspended && r.Draining == other.Draining &&
		r.Release == other.Release && r.Replicated == other.Replicated && slices.Equal(r.Lineage, other.Lineage) &&
		r.Complete == other.Complete && slices.EqualFunc(r.Topics, other.Topics, Topic.Equal) &&
		slices.Equal(r.Receivers, other.Receivers) && maps.Equal(r.Queues, other.Queues)
}
