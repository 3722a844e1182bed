package qmgr

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// autoCreate defines the queue that a client has named, if there is none here and
// its address is AUTOCRT(YES). The definition is on disk before any message for it.
func (m *QueueManager) autoCreate(name string, asked Routing, use HandleUse) {
	if queueName, values, creates := m.wouldCreate(name, asked, use); creates {
		m.create(m.catalog.Copy(mqsc.KindQLocal.Template(), queueName, values))
	}
}

// queueCreation returns autoCreate for a producer's address, or nil if that would define nothing.
func (m *QueueManager) queueCreation(address string, asked Routing) func() {
	if _, _, creates := m.wouldCreate(address, asked, ForPut); !creates {
		return nil
	}
	return func() { m.autoCreate(address, asked, ForPut) }
}

// wouldCreate returns the name and the attributes of the queue that autoCreate would define, if any.
func (m *QueueManager) wouldCreate(name string, asked Routing, use HandleUse) (string, map[mqsc.Attr]string, bool) {
	address, queueName, qualified := strings.Cut(name, "::")
	if !qualified {
		queueName = address
	}
	_, taken := m.catalog.Object(mqsc.FamilyQueue, queueName)
	if taken || strings.HasPrefix(queueName, "SYSTEM.") || !mqsc.ValidQueueName(address) || !mqsc.ValidQueueName(queueName) ||
		!m.catalog.Policy(address).AutoCreate || m.routes.Undeclared(address) {
		return "", nil, false
	}
	// A browser takes nothing from a queue, so it makes one only if it asks for a queue, as JMS's does.
	if use == ForBrowse && asked != Anycast {
		return "", nil, false
	}
	values := map[mqsc.Attr]string{"DESCR": catalog.AutoCreated, "AUTODEL": "INHERIT"}
	// If another member has a queue of this name, the new one takes its address, filter and routing, so that it
	// becomes one more instance of that queue.
	routes := m.routes.RoutesOf(name)
	if i := slices.IndexFunc(routes, func(r *route.Route) bool { return r.Target.Queue != "" && r.Target.Address != name }); i >= 0 {
		known := routes[i].Defaults
		values["ADDRESS"], values["FILTER"] = known.Address, known.Filter
		if known.Multicast {
			values["ROUTING"] = "MULTICAST"
			m.advertiseSubscription(values)
		}
		return queueName, values, true
	}
	nature := m.routes.NatureOf(address)
	if !qualified {
		return queueName, values, len(m.routes.Locals(route.Target{Address: address})) == 0 && needsQueue(nature, asked, use)
	}
	values["ADDRESS"] = address
	if asked == Anycast || asked == AnyRouting && !nature.OnlyTopic() {
		return queueName, values, nature.Declared != catalog.MulticastOnly
	}
	values["ROUTING"] = "MULTICAST"
	m.advertiseSubscription(values)
	return queueName, values, m.takesSubscriptions(address, nature) && len(m.routes.RoutesOf(address)) < store.UnitMessages
}

// needsQueue reports whether opening an address that has no anycast queue here calls for one.
func needsQueue(n route.Nature, asked Routing, use HandleUse) bool {
	switch {
	case asked == Multicast || n.Declared == catalog.MulticastOnly:
		return false
	case !n.HasSubscription:
		return asked == Anycast || !n.OnlyTopic()
	case use == ForPut:
		return asked == Anycast && !n.HasQueue
	}
	// A consumer that mistakes a topic for a queue must not leave one behind, to fill with what is published.
	return n.HasQueue || n.Declared.HasAnycast()
}

// takesSubscriptions reports whether a client may add a multicast queue to an address. Where clients
// make their own queues, they may also make a topic of a queue's name, unless it is declared to be a queue alone.
func (m *QueueManager) takesSubscriptions(address string, n route.Nature) bool {
	return n.MayBeTopic() || !n.Reserved && n.Declared == "" && m.catalog.Policy(address).AutoCreate
}
