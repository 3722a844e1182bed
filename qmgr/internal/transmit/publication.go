package transmit

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/xmitq"
)

// The copies of a publication for one member's subscribers cross as one message, on that member's lane of publications.
// The sender chooses the subscribers, as it does for any put, and the message's note lists their keys.
// Only a member that advertises keys is sent such a message.

// PublicationsLane is the queue that such a lane names, as in IBM MQ. Nothing is put on it.
const PublicationsLane = "SYSTEM.INTER.QMGR.PUBS"

var publicationsQueue = cluster.Queue{Name: PublicationsLane}

// A note is the length of the topic string in two bytes, that string, and then the keys.
const (
	topicLengthBytes = 2
	keyBytes         = 8
)

func newNote(topic string) []byte {
	return append(binary.BigEndian.AppendUint16(nil, uint16(len(topic))), topic...)
}

func parseNote(note []byte) (topic string, keys []uint64, ok bool) {
	if len(note) < topicLengthBytes {
		return "", nil, false
	}
	end := topicLengthBytes + int(binary.BigEndian.Uint16(note))
	if end > len(note) || (len(note)-end)%keyBytes != 0 {
		return "", nil, false
	}
	for key := range slices.Chunk(note[end:], keyBytes) {
		keys = append(keys, binary.BigEndian.Uint64(key))
	}
	return string(note[topicLengthBytes:end]), keys, true
}

// mostNoteBytes is what a channel can carry.
const mostNoteBytes = 1<<16 - 1

// share replaces the copies that may cross together by one for each member. It may change the slice.
func (ls *Lanes) share(copies []route.Copy) []route.Copy {
	var shared []route.Copy
	alone := copies[:0]
	for i := range copies {
		c := &copies[i]
		if c.Crossing == route.Alone || !ls.shares(c) {
			alone = append(alone, *c)
			continue
		}
		ref := c.Ref
		ref.Flags |= xmitq.Published | xmitq.Perishable | c.To.Flags&xmitq.Grouped
		at := slices.IndexFunc(shared, func(s route.Copy) bool {
			s.Ref.Flags |= xmitq.Perishable
			return s.To.Member == c.To.Member && s.Topic == c.Topic && isAlike(s.Ref, ref) && len(s.Note)+keyBytes <= mostNoteBytes
		})
		if at < 0 {
			to := route.Destination{Instance: route.Instance{Member: c.To.Member, Queue: PublicationsLane}, Defaults: &publicationsQueue, Flags: xmitq.Bound}
			at, shared = len(shared), append(shared, route.Copy{To: to, Ref: ref, Note: newNote(c.Topic), Topic: c.Topic, Duty: c.Duty})
		}
		s := &shared[at]
		s.Note = binary.BigEndian.AppendUint64(s.Note, c.To.Defaults.Key)
		s.Duty.Optional = s.Duty.Optional && c.Duty.Optional
		if !c.To.Defaults.DiscardsExpired {
			s.Ref.Flags &^= xmitq.Perishable
		}
	}
	return append(alone, shared...)
}

// isAlike reports whether two copies of one publication may be one message. They can differ by their queues' defaults.
func isAlike(a, b xmitq.Ref) bool {
	return a.Flags == b.Flags && a.Priority == b.Priority && a.Hops == b.Hops
}

// shares keeps a subscriber's copies in order, by changing lanes only when none is on its way.
func (ls *Lanes) shares(c *route.Copy) bool {
	switch {
	case c.Ref.Flags.Has(xmitq.DeadLetter) || c.To.Flags.Has(xmitq.Bound) && c.To.Defaults.PutDisabled:
		return false
	case c.Crossing == route.AlwaysShared:
		return true
	case ls.isUnderWay(c.To.Instance):
		return false
	}
	return c.Crossing == route.Shared || ls.isUnderWay(route.Instance{Member: c.To.Member, Queue: PublicationsLane})
}

func (ls *Lanes) isUnderWay(to route.Instance) bool {
	return ls.hasMessagesFor(to) || ls.staged[to] > 0
}

// publishedTo returns the topic string of a message on a lane, or "" if it is no publication, and whether all its subscriptions end with their member.
func (ls *Lanes) publishedTo(ref xmitq.Ref) (topic string, isForTemporaries bool) {
	if !ref.Flags.Has(xmitq.Published) {
		return "", false
	}
	note, err := ls.config.Store.Note(ref)
	topic, keys, ok := parseNote(note)
	return topic, err == nil && ok && !slices.ContainsFunc(keys, func(key uint64) bool { return catalog.LifeOf(key) != catalog.Temporary })
}

// audienceOf returns the topic and the subscribers of an arriving message, and whether it is for subscribers at all.
func (s *receivingStream) audienceOf(message *arrival) (topic string, keys []uint64, ok bool) {
	if message.Flags.Has(xmitq.Published) && s.to.Queue == PublicationsLane {
		return parseNote(message.Note)
	}
	// An older release takes a SUB for an alias, and sends each its own copy.
	if sub := s.config.Catalog.SubscriptionAdvertisedAs(s.to.Queue); sub != nil {
		return sub.Address, []uint64{sub.Key}, true
	}
	return "", nil, false
}

// publish gives an arriving publication to its subscribers, or says why the sender must take it back.
func (s *receivingStream) publish(message *arrival, topic string, keys []uint64, now time.Time) *reason.Error {
	ls, ref := s.arrivals.lanes, arrivedRef(message.Message, now)
	ref.Flags &= xmitq.Persistent | xmitq.Grouped
	again := route.Again(ref, message.Data, nil)
	p := ls.newPlan(topic, again)
	p.arrived = true
	audience, shared := s.config.Routes.Audience(topic), s.checkSize(s.receiver.Definition(), message)
	if shared != nil && shared.Code == reason.NoSpace {
		p.done(false)
		return shared
	}
	var routed route.Routed
	for _, key := range keys {
		subscriber, exists := audience.Subscriber(key)
		refusal := shared
		switch {
		case !exists && catalog.LifeOf(key) == catalog.Temporary:
			p.missed = append(p.missed, discard.TemporaryEnded)
			continue
		case !exists && catalog.LifeOf(key) == catalog.Durable:
			p.missed = append(p.missed, discard.Unsubscribed)
			continue
		case !exists:
			subscriber.Name = PublicationsLane
			refusal = reason.UnknownObject.Refuse("put to "+topic, "a multicast queue that it was for has gone from %s", s.config.Name)
		case refusal == nil && s.receiver.User() != "":
			refusal = s.arrivals.rights.MayDeliver(s.receiver.User(), topic, subscriber.Name)
			if refusal != nil && s.arrivals.NotAuthorized != nil {
				s.arrivals.NotAuthorized(s.receiver, topic, refusal)
			}
		}
		if refusal == nil {
			audience.AddCopies(&routed, subscriber, again)
		} else {
			routed.Copies = append(routed.Copies, route.Copy{To: route.Destination{Instance: route.Instance{Queue: subscriber.Name}}, Ref: ref, Refusal: refusal})
		}
	}
	if len(routed.Copies)+len(p.missed) == 0 {
		p.missed = append(p.missed, discard.NoSubscriber)
	}
	refusal := p.admitAll(routed.Copies)
	if refusal == nil {
		p.carryOut(&message.body)
	}
	p.done(refusal == nil)
	return refusal
}

// addBehindHeld has a subscriber's copy that crossed alone wait behind those that crossed with others', and found its queue full.
func (s *receivingStream) addBehindHeld(q *queue.Queue, message *arrival, now time.Time) *reason.Error {
	if refusal := q.CheckPut(message.Size(), false); refusal != nil {
		return refusal
	}
	name, ref := q.Definition.Name, queue.InGroup(arrivedRef(message.Message, now), "", message.Data)
	ref.Flags &^= xmitq.Bound | xmitq.Grouped
	held := route.Copy{To: s.config.Routes.HeldFor(name), Ref: ref, Note: message.Note}
	p := s.arrivals.lanes.newPlan(name, route.Again(ref, message.Data, message.Note))
	return s.conclude(&p, message, p.addOrFail(&held, p.checkRemote(&held)), now)
}

// Offer gives a retained publication to one subscriber, if its selector passes that. A copy that cannot be put is counted. The caller commits.
func (ls *Lanes) Offer(key uint64, topic string, ref xmitq.Ref, data []byte) {
	audience, message := ls.config.Routes.Audience(topic), route.Again(ref, data, nil)
	subscriber, matches := audience.Subscriber(key)
	if !matches || !audience.Selects(subscriber, message) {
		return
	}
	var routed route.Routed
	audience.AddCopies(&routed, subscriber, message)
	if ls.putCopies(topic, message, routed.Copies) != nil {
		ls.config.Queues.Discards.Add(discard.SubscriberMissed, 1)
	}
}
