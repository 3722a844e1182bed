package qmgr

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

// temporaryTopicPrefix starts the names that the AMQP door gives to temporary topics.
const temporaryTopicPrefix = "AMQ.TOPIC."

// undeclared reports whether an address is AUTOADDR(NO), and has no queue on any member.
// A temporary topic is declared by the client that asked for it.
func (m *QueueManager) undeclared(address string) bool {
	return m.catalog.Policy(address).MustExist && len(m.routes.RoutesOf(address)) == 0 && !strings.HasPrefix(address, temporaryTopicPrefix)
}

func refuseUndeclared(action, address string) *Refusal {
	return reason.UnknownObject.Refuse(action, "the address has no queue and is AUTOADDR(NO); if the name is right, declare it with DEFINE ADDRSET('%s') AUTOADDR(YES)", address)
}

// autoCreate defines the queue that a client has named, if there is none here and
// its address is AUTOCRT(YES). The definition is on disk before any message for it.
func (m *QueueManager) autoCreate(name string) {
	if queueName, values, creates := m.wouldCreate(name); creates {
		m.create(m.catalog.Copy(mqsc.KindQLocal.Template(), queueName, values))
	}
}

// wouldCreate returns the name and the attributes of the queue that autoCreate would define, if any.
func (m *QueueManager) wouldCreate(name string) (string, map[mqsc.Attr]string, bool) {
	address, queueName, qualified := strings.Cut(name, "::")
	if !qualified {
		queueName = address
	}
	_, taken := m.catalog.Object(mqsc.FamilyQueue, queueName)
	if taken || !qualified && len(m.catalog.BoundTo(address)) > 0 || strings.HasPrefix(queueName, "SYSTEM.") ||
		!mqsc.ValidQueueName(address) || !mqsc.ValidQueueName(queueName) || !m.catalog.Policy(address).AutoCreate {
		return "", nil, false
	}
	if m.undeclared(address) {
		return "", nil, false
	}
	values := map[mqsc.Attr]string{"DESCR": "Created on first use", "AUTODEL": "INHERIT"}
	if qualified {
		values["ADDRESS"] = address
	}
	// If another member has a queue of this name, the new one takes its address, filter and routing, so that it
	// becomes one more instance of that queue. If the name is an address there, nothing is created.
	routes := m.routes.RoutesOf(name)
	if i := slices.IndexFunc(routes, func(r *route.Route) bool { return r.Target.Queue != "" }); i >= 0 {
		known := routes[i].Defaults
		if routes[i].Target.Address == name {
			return "", nil, false
		}
		values["ADDRESS"], values["FILTER"] = known.Address, known.Filter
		if known.Multicast {
			values["ROUTING"] = "MULTICAST"
		}
	}
	return queueName, values, true
}
