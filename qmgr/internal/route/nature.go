package route

import (
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
)

// Nature says whether a name is a queue, a topic or both: by the queues that the members have, and by its ADDRSETs.
type Nature struct {
	// HasQueue and HasSubscription say that the address has an anycast queue, or a multicast one, on some member.
	HasQueue, HasSubscription bool
	// Reserved means that the name stands for something that no topic may share it with:
	// an alias, a model, a transmission or system queue, or a queue that is bound to another address.
	Reserved bool
	// Named means that a TOPIC covers the name, or that a SUB here has it for its string.
	Named bool
	catalog.Addressing
}

// NatureOf returns the nature of a name that has no "::" or "@".
func (t *Table) NatureOf(name string) Nature { return t.natureOf(name, t.RoutesOf(name)) }

func (t *Table) natureOf(name string, routes []*Route) Nature {
	n := Nature{Addressing: t.config.Catalog.Policy(name).Addressing, Named: t.config.Catalog.NamesTopic(name)}
	if n.Declared == catalog.AnycastOnly && strings.HasPrefix(name, catalog.TemporaryTopicPrefix) {
		n.Declared = "" // a pattern such as # is not meant for these
	}
	if _, defined := t.config.Catalog.Object(mqsc.FamilyQueue, name); defined {
		q := t.config.Catalog.Queues[name]
		n.Reserved = q == nil || q.BoundTo() != name || q.Transmission || strings.HasPrefix(name, "SYSTEM.")
	}
	for _, r := range routes {
		switch {
		case r.subscribes(name):
			n.HasSubscription = true
		case r.Target.Address == name && r.Defaults.Kind == cluster.LocalQueue:
			n.HasQueue = true
		default:
			n.Reserved = true
		}
	}
	return n
}

// OnlyTopic reports whether a client that does not say what it means by the name must mean a topic.
func (n Nature) OnlyTopic() bool {
	return !n.Reserved && !n.HasQueue && !n.Declared.HasAnycast() && (n.HasSubscription || n.Named || n.SaysTopic())
}

// MayBeTopic reports whether a client that asks for a topic may have one. Any name that is not in use may be a topic.
// A queue's may only where an ADDRSET, a TOPIC or a SUB allows it, since a client that mistakes the queue for a topic would lose its messages.
func (n Nature) MayBeTopic() bool {
	return n.HasSubscription || n.Named || !n.Reserved && (n.SaysTopic() || n.Declared == "" && (!n.HasQueue || n.DiscardsUnrouted))
}

// isBoth reports whether the name is a queue and a topic at once.
func (n Nature) isBoth() bool {
	return !n.Reserved && (n.HasQueue || n.Declared.HasAnycast()) && (n.HasSubscription || n.Declared.HasMulticast())
}
