// Package discard counts the messages that a queue manager gives up, by reason.
//
// Whoever deletes a message that no consumer has accepted, and that has not
// moved elsewhere, adds it to the queue manager's one Tally.
package discard

import "sync/atomic"

// Reason says why a message was discarded.
type Reason int

// The reasons.
const (
	// Expired messages ran out of time, and had no EXPIRYQ, or neither it nor the DEADQ could take them.
	Expired Reason = iota
	// Cleared messages were deleted by CLEAR, or by DELETE with PURGE.
	Cleared
	// Unsubscribed messages were on a durable subscription that its client ended or replaced.
	Unsubscribed
	// TemporaryEnded messages were on, or on their way to, a temporary queue or subscription that ended.
	TemporaryEnded
	// NoSubscriber messages were published to a topic where no subscription took them.
	NoSubscriber
	// PutDisabled counts the copies that a multicast queue missed because it is PUT(DISABLED).
	PutDisabled
	// PresettledRefused messages were refused after their producer had given up its claim to an answer.
	PresettledRefused
	// ChannelBroke messages were non-persistent, and had been sent but not confirmed when their stream ended. They may have arrived.
	ChannelBroke
	// Resolved messages were in doubt, and an operator declared that they had arrived.
	Resolved
	// Duplicate messages were put with an id that an earlier put had.
	Duplicate
	// Superseded messages were on a LASTVAL queue when a later one with the same key was.
	Superseded
	// AddressFull messages were put to an address that was full and ADDRFULL(DROP).
	AddressFull
	// AutoDeleted messages were on a queue that AUTODEL deleted.
	AutoDeleted
	// NoRoute messages passed no queue's filter, at an address that is NOROUTE(DISCARD).
	NoRoute
	// EventRefused messages were events that their queue could not take.
	EventRefused
	// SubscriberMissed counts the copies of publications that a subscription could not take, where its topic allows that.
	SubscriberMissed
	// StreamMissed counts the copies that a STREAMQ could not take, with STRMQOS(BESTEF).
	StreamMissed

	reasons = iota
)

// names are shown to operators and used as metric labels, so they never change.
var names = [reasons]string{
	Expired:           "expired",
	Cleared:           "cleared",
	Unsubscribed:      "unsubscribed",
	TemporaryEnded:    "temporary_ended",
	NoSubscriber:      "no_subscriber",
	PutDisabled:       "put_disabled",
	PresettledRefused: "presettled_refused",
	ChannelBroke:      "channel_broke",
	Resolved:          "resolved",
	Duplicate:         "duplicate",
	Superseded:        "superseded",
	AddressFull:       "address_full",
	AutoDeleted:       "auto_deleted",
	NoRoute:           "no_route",
	EventRefused:      "event_refused",
	SubscriberMissed:  "subscriber_missed",
	StreamMissed:      "stream_missed",
}

func (r Reason) String() string { return names[r] }

// Count is how many messages have been discarded for one reason.
type Count struct {
	Reason   Reason
	Messages uint64
}

// Tally counts since the queue manager started. Its zero value is ready, and it needs no lock.
type Tally struct {
	messages [reasons]atomic.Uint64
}

// Add counts so many messages.
func (t *Tally) Add(why Reason, messages int) { t.messages[why].Add(uint64(messages)) }

// Counts returns a count for every reason, zeros too, always in the same order.
func (t *Tally) Counts() []Count {
	counts := make([]Count, reasons)
	for why := range Reason(reasons) {
		counts[why] = Count{why, t.messages[why].Load()}
	}
	return counts
}
