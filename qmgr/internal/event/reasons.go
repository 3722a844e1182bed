package event

import "github.com/siding-mq/siding/qmgr/internal/catalog"

// Class is a type of event. Each has a queue.
type Class int

// The classes.
const (
	Configuration Class = iota
	Manager
	Performance
	Channel
	Command

	classes
)

// named is a number of IBM MQ's, with the words that amqsevt prints for it.
type named struct {
	Name  string `json:"name"`
	Value int    `json:"value"`
}

var classTable = [classes]struct {
	word string
	named
}{
	Configuration: {"CONFIG", named{"Config Event", 43}},
	Manager:       {"QMGR", named{"Queue Mgr Event", 44}},
	Performance:   {"PERFM", named{"Perfm Event", 45}},
	Channel:       {"CHANNEL", named{"Channel Event", 46}},
	Command:       {"COMMAND", named{"Command Event", 99}},
}

func (c Class) String() string { return classTable[c].word }

// Queue names the queue that events of the class are put to.
func (c Class) Queue() string { return "SYSTEM.ADMIN." + c.String() + ".EVENT" }

func (c Class) isOn(s *catalog.EventSwitches) bool {
	return [classes]bool{
		Configuration: s.Configuration, Manager: s.Authority, Performance: s.Performance || s.ParkedAfter > 0, Channel: s.ChannelFaults, Command: s.Commands,
	}[c]
}

// Reason says what has happened.
type Reason struct {
	Class Class
	Name  string
	Code  int
}

var (
	objectCreated   = Reason{Configuration, "Config Create Object", 2367}
	objectChanged   = Reason{Configuration, "Config Change Object", 2368}
	objectDeleted   = Reason{Configuration, "Config Delete Object", 2369}
	objectRefreshed = Reason{Configuration, "Config Refresh Object", 2370}

	notAuthorized = Reason{Manager, "Not Authorized", 2035}

	queueFull = Reason{Performance, "Queue Full", 2053}
	depthHigh = Reason{Performance, "Queue Depth High", 2224}
	depthLow  = Reason{Performance, "Queue Depth Low", 2225}
	// IBM MQ has no such event, and uses no reason code near this one.
	messagesParked = Reason{Performance, "Messages Parked", 9001}

	channelStoppedByUser = Reason{Channel, "Channel Stopped By User", 2279}
	channelStarted       = Reason{Channel, "Channel Started", 2282}
	channelStopped       = Reason{Channel, "Channel Stopped", 2283}
	channelBlocked       = Reason{Channel, "Channel Blocked", 2577}

	commandRan = Reason{Command, "Command MQSC", 2412}
)
