package route

import (
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// Routed is where a message goes.
type Routed struct {
	Copies []Copy
	// Disabled counts the multicast targets that get no copy because they are PUT(DISABLED).
	Disabled int
	// Unrouted means that NOROUTE(DISCARD) has spared the put a refusal.
	Unrouted bool
	// Published is the topic string that the message itself is put to, if any, and Ref what its defaults there make of it.
	Published string
	Ref       xmitq.Ref

	// branches counts those that have been followed.
	branches int
	// createQueue, unless it is nil, defines a queue that a divert needs. The message must then be routed again.
	createQueue func()
}

// Copy is one copy of a message with its destination. It has no id yet.
type Copy struct {
	To   Destination
	Ref  xmitq.Ref
	Note []byte
	Duty Duty
	// Refusal is set if it has no destination. To then has only the name that it was for.
	Refusal *reason.Error

	// Topic and Crossing are set for a subscriber's copy, and Subscription for one that a SUB passes on.
	Topic        string
	Crossing     Crossing
	Subscription *catalog.Subscription
}

// Duty says what becomes of a copy that cannot be put. With the zero value, the whole put is refused.
type Duty struct {
	// DeadLetters makes it a dead letter, if that can be done. Failing that, an Optional one is counted as Missed.
	DeadLetters, Optional bool
	Missed                discard.Reason
	// ByTopic means that a topic's rules say so, and Durable that it is for a subscription that outlives its consumers.
	ByTopic, Durable bool
}

// within returns the duty of a copy that is made from another.
func (d Duty) within(outer Duty) Duty {
	if outer.Optional {
		d.Optional, d.Missed = true, outer.Missed
	}
	d.DeadLetters, d.ByTopic, d.Durable = d.DeadLetters || outer.DeadLetters, d.ByTopic || outer.ByTopic, d.Durable || outer.Durable
	return d
}

func dutyUnder(rules *catalog.TopicRules, ref xmitq.Ref, durable bool) Duty {
	return Duty{
		DeadLetters: rules.UsesDeadQueue, Optional: !rules.Requires(ref.Flags.Has(xmitq.Persistent), durable),
		Missed: discard.SubscriberMissed, ByTopic: true, Durable: durable,
	}
}

// queueDuty is that of a multicast queue's copy.
func queueDuty(rules *catalog.TopicRules, ref xmitq.Ref, temporary bool) Duty {
	if !rules.Governed {
		return Duty{Durable: !temporary}
	}
	return dutyUnder(rules, ref, !temporary)
}

// Crossing says whether a subscriber's copy goes to another member as one message with the other subscribers' there.
// A shared message is bound to that member.
type Crossing int

// The crossings. But for AlwaysShared, a copy goes alone if earlier ones that went alone are still on their way.
const (
	Alone Crossing = iota
	// SharedIfUnderWay is for a topic's only subscriber there, which shares only so as not to overtake.
	SharedIfUnderWay
	Shared
	// AlwaysShared is for a subscription with wildcards, whose member must be told the topic.
	AlwaysShared
)
