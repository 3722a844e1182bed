package catalog

import "github.com/siding-mq/siding/mqsc"

// TemporaryTopicPrefix starts the names that the AMQP door gives to temporary topics.
const TemporaryTopicPrefix = DynamicPrefix + "TOPIC."

// AddressType is an ADDRSET's ROUTING. It is blank if no pattern says.
type AddressType string

// The types that an address may be declared to have.
const (
	AnycastOnly   AddressType = "ANYCAST"
	MulticastOnly AddressType = "MULTICAST"
	BothTypes     AddressType = "BOTH"
)

// HasAnycast reports whether the address is declared to be a queue, whatever else it is.
func (t AddressType) HasAnycast() bool { return t == AnycastOnly || t == BothTypes }

// HasMulticast reports whether the address is declared to be a topic, whatever else it is.
func (t AddressType) HasMulticast() bool { return t == MulticastOnly || t == BothTypes }

// Addressing is the part of a policy that says whether an address is a queue or a topic, and what a put that reaches no queue meets.
type Addressing struct {
	Declared AddressType
	// DefaultsToTopic is DEFROUTE(MULTICAST), and DiscardsUnrouted is NOROUTE(DISCARD).
	DefaultsToTopic, DiscardsUnrouted bool
}

// SaysTopic reports whether the address is a topic even while it has no subscriber.
func (a Addressing) SaysTopic() bool {
	return a.Declared.HasMulticast() || a.Declared == "" && a.DefaultsToTopic
}

func addressingOverrides(o mqsc.Object) (edits overrides) {
	if o.Kind != mqsc.KindAddrSet { // a queue's ROUTING is another matter
		return nil
	}
	if declared := AddressType(o.Text("ROUTING")); declared.HasAnycast() || declared.HasMulticast() {
		edits = append(edits, func(p *Policy) { p.Declared = declared })
	}
	if value := o.Text("DEFROUTE"); value == "ANYCAST" || value == "MULTICAST" {
		edits = append(edits, func(p *Policy) { p.DefaultsToTopic = value == "MULTICAST" })
	}
	if value := o.Text("NOROUTE"); value == "REFUSE" || value == "DISCARD" {
		edits = append(edits, func(p *Policy) { p.DiscardsUnrouted = value == "DISCARD" })
	}
	return edits
}
