package qmgr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

type (
	// TransmitStatus describes the messages that wait for one destination.
	TransmitStatus = explain.TransmitStatus
	// Diagnosis says why messages wait, and what an operator can do about it.
	Diagnosis = explain.Diagnosis
	// Command is an MQSC command, with the queue manager to run it on.
	Command = explain.Command
	// Why says in a word why messages are where they are. DISPLAY XMITSTAT and QSTATUS show it as WHY.
	Why = explain.Why
	// RouteGroup explains where one copy of a message would go.
	RouteGroup = explain.RouteGroup
	// RouteCandidate is a queue instance with a channel to it, and how it fared.
	RouteCandidate = explain.RouteCandidate
	// Fate is DELIVERED, SENT, PARKED, HELD, REFUSED or SKIPPED.
	Fate = explain.Fate
)

// Transmissions describes each destination that messages wait for, by channel and queue.
func (m *QueueManager) Transmissions() []TransmitStatus {
	all := locked(m, m.explain.Transmissions)
	slices.SortFunc(all, func(a, b TransmitStatus) int {
		return cmp.Or(cmp.Compare(a.Channel, b.Channel), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Manager, b.Manager))
	})
	return all
}

// Backlog says why a local queue's messages are still there. Its Why is blank if none waits.
func (m *QueueManager) Backlog(name string) (d Diagnosis) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if q := m.queues.Get(name); q != nil {
		d = m.explain.Backlog(q)
	}
	return d
}

// RouteQuery describes a put that is not made.
type RouteQuery struct {
	// Address is as for OpenProducer.
	Address string
	// Properties are each NAME=TEXT, or NAME:TYPE=VALUE with a type of int, float or bool.
	Properties []string
	// Priority is 0-9, or PriorityAsQueue.
	Priority int
	Group    string
	// Routing is what the producer takes the name for.
	Routing Routing
	// Down names members and channels to suppose down.
	Down []string
}

// ExplainRoute runs the workload algorithm for each group that would get a copy of a message. It changes nothing.
func (m *QueueManager) ExplainRoute(query RouteQuery) ([]RouteGroup, error) {
	name, manager, named := strings.Cut(query.Address, "@")
	if !plainAddress(name) || named && !plainAddress(manager) {
		return nil, reason.UnknownObject.Refuse("put", "%.600q is not of the form ADDRESS, ADDRESS::QUEUE or QUEUE@QM", query.Address)
	}
	if named {
		name = queueOf(name)
	}
	data, err := message.Sample(query.Properties, query.Group)
	if err != nil {
		return nil, reason.BadValue.Refuse("the properties were", "%v", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if model, _ := m.catalog.Object(mqsc.FamilyQueue, name); model.Kind == mqsc.KindQModel && (!named || manager == m.Name()) {
		return []RouteGroup{{Target: name, Outcome: explain.Delivered, Explanation: "It is a QMODEL, so it would go to a new dynamic queue here."}}, nil
	}
	if _, _, creates := m.wouldCreate(name, query.Routing, ForPut); creates && !named {
		return []RouteGroup{{Target: name, Outcome: explain.Delivered, Explanation: "AUTOCRT is YES, so a put would first create a queue here. Ask again once it exists."}}, nil
	}
	to := route.Name{Queue: name, Manager: manager}
	groups, refusal := m.explain.Route(to, query.Routing, &Message{Data: data, Priority: query.Priority, Group: query.Group}, query.Down)
	return groups, orNil(refusal)
}
