package route

import (
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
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

// Undeclared reports whether an address is AUTOADDR(NO), and has no queue on any member.
// A temporary topic is declared by the client that asked for it.
func (t *Table) Undeclared(address string) bool {
	c := t.config.Catalog
	return c.Policy(address).MustExist && len(t.RoutesOf(address)) == 0 && !strings.HasPrefix(address, catalog.TemporaryTopicPrefix) &&
		!c.NamesTopic(address) && len(c.Diverts(address)) == 0
}

// CheckDeclared refuses a put to a name whose path, if it has one, leads to a topic that is Undeclared.
func (t *Table) CheckDeclared(name string, path *Path) *reason.Error {
	if path == nil || path.Publication == nil || !t.Undeclared(path.Publication.Topic) {
		return nil
	}
	return RefuseUndeclared("put to "+name, name)
}

// RefuseUndeclared is the refusal of an address that is Undeclared.
func RefuseUndeclared(action, address string) *reason.Error {
	return reason.UnknownObject.Refuse(action, "the address has no queue and is AUTOADDR(NO); if the name is right, declare it with DEFINE ADDRSET('%s') AUTOADDR(YES)", address)
}
