package cluster

// Tier orders channel states for routing. A higher tier is better.
type Tier uint8

// The tiers. Available covers a channel that is running, inactive, or starting
// with no failure since it last ran.
const (
	Stopped Tier = iota
	Retrying
	Available
)

// Mode is a CLWLMODE: the part that consumers play in routing.
type Mode uint8

// The modes.
const (
	// Strict ignores consumers.
	Strict Mode = iota
	// OnDemand forwards only to a matching consumer.
	OnDemand
	// Off never forwards.
	Off
	// OffWithRedistribution puts locally, and may move the message later.
	OffWithRedistribution
	// Moving is not a setting: it chooses a taker for a message that is being
	// redistributed. Its own instance is a candidate, so that its rank counts.
	Moving
)

// Redistributes reports whether messages may leave a queue that nobody consumes them from.
func (m Mode) Redistributes() bool { return m == OnDemand || m == OffWithRedistribution }

// Candidate is a queue instance paired with a cluster-receiver channel of its
// queue manager. A local instance is one candidate, however many receivers its
// queue manager has.
type Candidate struct {
	Member  QMID
	Queue   string
	Channel string
	Local   bool

	PutDisabled bool
	// Unfit means that the message does not pass the queue's filter.
	Unfit bool
	// Wanted means that the instance is reachable and has a consumer whose selector matches.
	Wanted bool
	// Full means that it has no room for a redistributed message.
	Full bool
	// Avoided marks an instance that has just refused a message. It is used only
	// if no other is eligible.
	Avoided bool
	// Draining marks an instance on a member that is being emptied. It comes after even an avoided one.
	Draining  bool
	Suspended bool
	// State is that of the sender to Channel. A local instance ignores it.
	State Tier

	ChannelRank     uint8
	QueueRank       uint8
	NetPriority     uint8
	ChannelPriority uint8
	QueuePriority   uint8
	Weight          uint8
}

// Group is the set of instances among which one message is routed, with the
// routing queue manager's settings for it.
type Group struct {
	// Name keeps this group's rotation apart from that of others.
	Name string
	// Candidates should be in a stable order: ties go to the earliest.
	Candidates []Candidate
	Mode       Mode
	// UseLocal is CLWLUSEQ(LOCAL).
	UseLocal bool
	// MaxChannels is CLWLMRUC. Zero means no limit.
	MaxChannels int
	// Draining means that the routing queue manager is being emptied, so messages may not wait on it for a consumer.
	Draining bool
}

// Decision is the result of routing one message.
type Decision struct {
	// Choice indexes the group's candidates. It is -1 if there is none.
	Choice int
	// Held reports that there is none only for want of a consumer.
	Held bool
	// Contested reports that another instance passed the rank steps, so that the
	// state of a channel could have changed the choice.
	Contested bool
}

// Drop records that a step removed a candidate.
type Drop struct {
	Step      Step
	Candidate int
	// Value is what the candidate had, and Best what the step kept.
	Value, Best int
}
