package member

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
)

// A blank parts the words of a lane's name, and an older release drops a member whose record has one in a name.
// So between queue managers, and in stored records, each blank of a queue's name or an address is written as WireBlank.
// An older member relays such a name, and sends to it, as it does any other.

// WireBlank stands for a blank. No queue's name has it.
const WireBlank = "+"

// ToWire spells a name as it goes between queue managers.
func ToWire(name string) string { return strings.ReplaceAll(name, " ", WireBlank) }

// FromWire undoes ToWire.
func FromWire(name string) string { return strings.ReplaceAll(name, WireBlank, " ") }

// plainName admits whatever MQSC does, once ToWire has spelt it, and nothing that could split a stored key or a log line.
var plainName = regexp.MustCompile(`^[!-~]{1,255}$`)

// PlainName reports whether a peer's name for something is fit to store and show.
func PlainName(name string) bool { return plainName.MatchString(name) }

// PlainQueueName is as PlainName, for a queue or an address, which may have blanks.
func PlainQueueName(name string) bool { return PlainName(ToWire(name)) }

// spelling leads to the wire or from it. Its methods return copies, and leave what they are given as it is.
type spelling struct {
	name  func(string) string
	queue func(cluster.Queue) cluster.Queue
}

var (
	toWire   = spelling{ToWire, queueToWire}
	fromWire = spelling{FromWire, queueFromWire}
)

// queueToWire hides a topic string from an older release, unless that would take it for the plain address that it is.
func queueToWire(q cluster.Queue) cluster.Queue {
	if q.Address != "" && !mqsc.ValidQueueName(q.Address) {
		q.Topic, q.Address = q.Address, ""
	}
	q.Name, q.Address = ToWire(q.Name), ToWire(q.Address)
	return q
}

func queueFromWire(q cluster.Queue) cluster.Queue {
	q.Name, q.Address, q.Topic = FromWire(q.Name), cmp.Or(q.Topic, FromWire(q.Address)), ""
	return q
}

func (spell spelling) change(c cluster.Change) cluster.Change {
	spelt := c
	spelt.Queues, spelt.Withdrawn = make([]cluster.Queue, len(c.Queues)), make([]string, len(c.Withdrawn))
	for i, q := range c.Queues {
		spelt.Queues[i] = spell.queue(q)
	}
	for i, name := range c.Withdrawn {
		spelt.Withdrawn[i] = spell.name(name)
	}
	return spelt
}

func (spell spelling) news(n News) News {
	spelt := n
	spelt.Changes = make([]cluster.Change, len(n.Changes))
	for i, c := range n.Changes {
		spelt.Changes[i] = spell.change(c)
	}
	if n.Demand != nil {
		spelt.Demand = make(map[string]cluster.Demand, len(n.Demand))
		for name, demand := range n.Demand {
			spelt.Demand[spell.name(name)] = demand
		}
	}
	return spelt
}
