package xmitq

// Flags are facts about a message. Their values are stored and sent, so they never change.
type Flags uint16

// The flags.
const (
	// Persistent messages survive a restart.
	Persistent Flags = 1 << iota
	// Bound messages are never rerouted.
	Bound
	// Grouped messages are routed by their group, which binds them wherever they are.
	Grouped
	// DeadLetter messages have a note that says why.
	DeadLetter
	// Unresolved messages may or may not have arrived, and wait for an operator.
	Unresolved
	// MaybeDelivered messages may have reached a consumer before a crash.
	MaybeDelivered
	// Redistributed messages have left one queue for a consumer of another.
	Redistributed
	// Drained messages are redistributed ones that come whether or not there is a consumer.
	Drained
	// Overdue messages expired while they waited on a lane. They are sent all the same, for the receiver to dispose of.
	Overdue
	// ClosesGroup messages free their group from its consumer.
	ClosesGroup
	// Published messages stand for the copies of several subscriptions on one queue manager, and have a note that lists them.
	Published
	// Perishable messages are Published ones that nobody wants once they have expired.
	Perishable

	// Noted has the flags of the messages that have a note.
	Noted = DeadLetter | Published
)

// Has reports whether any of the given flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// Order places a message in a backlog: by priority, highest first, then by arrival.
type Order uint64

const arrivalBits = 60

// NewOrder returns the place of a message with priority 0-9 and a unique, rising arrival number.
func NewOrder(priority uint8, arrival uint64) Order {
	return Order(9-priority)<<arrivalBits | Order(arrival)
}

// Arrival returns the arrival number.
func (o Order) Arrival() uint64 { return uint64(o) & (1<<arrivalBits - 1) }

// Band returns how many priorities come before the message's: 0 for the highest.
func (o Order) Band() int { return int(o >> arrivalBits) }

// Ref is all that is kept in memory of a message. The store has its body under ID.
type Ref struct {
	ID    uint64
	Order Order
	// Expiry is when it is no longer delivered, and Due when it first may be, in Unix milliseconds. Zero means no such time.
	Due    int64
	Expiry int64
	// Since is when it was put on this queue manager, or last joined a local queue, in Unix milliseconds.
	Since int64
	Size  uint32
	// Target stands for what a waiting message is routed by, if it may be routed again. Otherwise it is zero.
	Target uint32
	// Group stands for its group id, and is zero if it has none. Two ids may have the same number.
	Group    uint32
	Attempts uint16
	Flags    Flags
	Priority uint8
	// Hops counts the aliases on other queue managers that have sent it on.
	Hops uint8
	// OriginSize is how many bytes of the body follow the producer's, to say who put it and when. Size leaves them out.
	OriginSize uint8
}

// BodySize is the length of the stored body.
func (r Ref) BodySize() uint32 { return r.Size + uint32(r.OriginSize) }

// Expired reports whether the message's time is up at now, in Unix milliseconds, and it is not already Overdue.
func (r Ref) Expired(now int64) bool { return r.canExpire() && r.Expiry <= now }

func (r Ref) canExpire() bool { return r.Expiry != 0 && !r.Flags.Has(Overdue) }
