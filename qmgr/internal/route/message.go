package route

import (
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/xmitq"
)

// Persistence says whether a message survives a restart.
type Persistence int

// The persistences. AsQueue takes the queue's DEFPSIST.
const (
	AsQueue Persistence = iota
	Persistent
	NonPersistent
)

// Message is a message to put.
type Message struct {
	// Data is stored as it is, and belongs to the queue manager after the put.
	Data []byte
	// Spare gives the queue manager the capacity beyond Data too, which may save it a copy.
	Spare       bool
	Persistence Persistence
	// Priority is 0-9. A negative one takes the queue's DEFPRTY.
	Priority int
	// TTL is how long it may wait. Zero means for ever.
	TTL time.Duration
	// Due, if it is set, is when a consumer may first have it.
	Due time.Time
	// Group is the group id that Data holds, if any.
	Group string
	// DuplicateID, unless it is empty, makes a put do nothing if a recent one to the same address had it too.
	// Without one, MessageID does the same where DUPMSGID asks. Neither is read from Data, nor kept after the put.
	DuplicateID, MessageID []byte
	// Routing chooses between the queue and the topic of an address that is both, unless the producer has chosen.
	Routing Routing

	// Retain keeps a publication for the subscriptions that are made later, in place of its topic's last. It means nothing to a queue.
	Retain bool

	// OnCredit says that the producer was given leave to send it while Producer.Blocked allowed that, so ADDRFULL(BLOCK) does not refuse it.
	OnCredit bool

	// originSize is how many bytes at the end of Data are not the producer's.
	originSize uint8
	// A message that is put again keeps these from before.
	kept *xmitq.Ref
	note []byte
}

// Again returns a message that has been put before, such as one that came over a channel.
// It takes nothing from its new queue's defaults. Only a dead letter has a note.
func Again(ref xmitq.Ref, data, note []byte) *Message {
	return &Message{Data: data, Group: queue.Subject(ref, data, "").Message.Group, kept: &ref, note: note, originSize: ref.OriginSize}
}

// SetOrigin adds to a new message who puts it and when.
func SetOrigin(m *Message, origin message.Origin) {
	size, room := len(m.Data), message.OriginBytes(origin.User)
	if !m.Spare || cap(m.Data) < size+room {
		m.Data = append(make([]byte, 0, size+room), m.Data...)
	}
	m.Data, m.originSize = origin.Append(m.Data), uint8(room)
}

// Size is the length of a message as its producer sent it.
func Size(m *Message) int { return len(m.Data) - int(m.originSize) }

// ref fills in what the message leaves to its queue.
func (m *Message) ref(defaults *cluster.Queue) xmitq.Ref {
	if m.Group == "" {
		return m.ungroupedRef(defaults)
	}
	return queue.InGroup(m.ungroupedRef(defaults), m.Group, m.Data)
}

func (m *Message) ungroupedRef(defaults *cluster.Queue) xmitq.Ref {
	if m.kept != nil {
		return *m.kept
	}
	ref := xmitq.Ref{Priority: defaults.DefaultPriority, OriginSize: m.originSize}
	if m.Priority >= 0 {
		ref.Priority = uint8(min(m.Priority, 9))
	}
	if m.Persistence == Persistent || m.Persistence == AsQueue && defaults.DefaultPersistent {
		ref.Flags = xmitq.Persistent
	}
	if m.TTL != 0 {
		ref.Expiry = max(1, time.Now().Add(m.TTL).UnixMilli())
	}
	if !m.Due.IsZero() {
		ref.Due = max(1, m.Due.UnixMilli())
	}
	return ref
}
