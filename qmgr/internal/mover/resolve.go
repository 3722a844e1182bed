package mover

import (
	"cmp"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

type pathKey struct{ name, manager string }

// Path is what a name comes to once local aliases are followed. Ask for it afresh after releasing the lock.
type Path struct {
	// Routes has one for each group that is to get a copy. With none, the destination is fixed.
	Routes []*Route
	// Locals are the local queues that a put may reach, subscriptions apart.
	Locals []*queue.Queue

	fixed Destination
	// alias is the first on the way, whose DEFBIND, DEFPRTY and DEFPSIST count.
	alias *cluster.Queue
}

// resolution is a name on its way through the aliases.
type resolution struct {
	pathKey
	transmit string
	// passed are the aliases followed so far. One that names itself means the thing of that name beyond it.
	passed []*catalog.Alias
	action string
}

// Resolve follows a queue name, and a queue manager's if there is one, to where messages go.
func (m *Mover) Resolve(name, manager string) (*Path, *reason.Error) {
	key := pathKey{name, manager}
	if p := m.plans[key]; p != nil {
		return p, nil
	}
	r := &resolution{pathKey: key, action: "put to " + Target{Queue: name, Manager: manager}.String()}
	for a := m.nextAlias(r); a != nil; a = m.nextAlias(r) {
		if refusal := m.follow(r, a); refusal != nil {
			return nil, refusal
		}
	}
	p := &Path{fixed: Destination{Flags: xmitq.Bound, Defaults: &cluster.Queue{Name: r.name, DefaultPersistent: true}}}
	if len(r.passed) > 0 && r.passed[0].Kind != cluster.ManagerAlias {
		p.alias = &r.passed[0].Queue
	}
	var refusal *reason.Error
	if r.transmit == "" && m.isHere(r.manager) {
		refusal = m.resolveHere(r, p)
	} else {
		refusal = m.resolveElsewhere(r, p)
	}
	if refusal != nil {
		return nil, refusal
	}
	if len(m.plans) >= maxLanes {
		clear(m.plans)
	}
	m.plans[key] = p
	return p, nil
}

func (m *Mover) isHere(manager string) bool { return manager == "" || manager == m.Self.Name }

// nextAlias returns the local alias that applies next, or nil. The queue manager's name is resolved before the queue's.
func (m *Mover) nextAlias(r *resolution) *catalog.Alias {
	here := m.isHere(r.manager)
	a := m.Catalog.Aliases[r.manager]
	if here {
		a = m.Catalog.Aliases[r.name]
	}
	if a == nil || r.transmit != "" || here == (a.Kind == cluster.ManagerAlias) || len(r.passed) > 0 && r.passed[len(r.passed)-1] == a {
		return nil
	}
	return a
}

func (m *Mover) follow(r *resolution, a *catalog.Alias) *reason.Error {
	base, _ := m.Catalog.Object(mqsc.FamilyQueue, a.Target)
	switch {
	case len(r.passed) == maxHops:
		return reason.TooManyHops.Refuse(r.action, "the limit is %d, and %s would be one more; look for aliases that lead to each other", maxHops, a.Name)
	case a.PutDisabled:
		return reason.PutInhibited.Refuse(r.action, "%s is PUT(DISABLED)", a.Name)
	case a.Kind != cluster.AliasQueue:
		r.name, r.manager = cmp.Or(a.Target, r.name), a.Manager
		if a.TransmitQueue != catalog.TransmitQueue {
			r.transmit = a.TransmitQueue
		}
	case a.Topic || base.Kind == mqsc.KindQModel || base.Kind == mqsc.KindQAlias && a.Target != a.Name:
		return reason.AliasBaseType.Refuse(r.action, "the TARGET of %s, %s, must be a local, remote or cluster queue", a.Name, a.Target)
	default:
		r.name, r.manager = a.Target, ""
	}
	r.passed = append(r.passed, a)
	return nil
}

func (m *Mover) resolveHere(r *resolution, p *Path) *reason.Error {
	if q := m.Queues.Get(r.name); r.manager != "" && q != nil {
		p.fixed.Instance, p.fixed.Defaults, p.Locals = Instance{Member: m.self, Queue: r.name}, &q.Definition.Queue, []*queue.Queue{q}
		return nil
	}
	if r.manager == "" && r.name != "" {
		p.Routes = m.RoutesOf(r.name)
	}
	for _, route := range p.Routes {
		// A publisher must not keep a subscription from being deleted.
		if !route.Defaults.Multicast {
			p.Locals = append(p.Locals, route.Locals...)
		}
	}
	switch last := len(r.passed) - 1; {
	case len(p.Routes) > store.UnitMessages:
		return reason.ResourceProblem.Refuse(r.action, "one message may go to at most %d multicast queues", store.UnitMessages)
	case len(p.Routes) > 0:
		return nil
	case last >= 0 && r.passed[last].Kind == cluster.AliasQueue:
		return reason.UnknownAliasBase.Refuse(r.action, "%s knows no queue %q, the TARGET of %s", m.Self.Name, r.name, r.passed[last].Name)
	case r.manager != "" || last >= 0:
		return reason.UnknownObject.Refuse(r.action, "%s has no queue %s", m.Self.Name, r.name)
	}
	return reason.UnknownObject.Refuse(r.action,
		"%s has no queue or address of that name and knows of none in a cluster; names are case-sensitive, and MQSC folds unquoted ones to upper case", m.Self.Name)
}

// resolveElsewhere tries, in order: the XMITQ named, a transmission queue with the
// queue manager's name, a member, an advertised alias, and DEFXMITQ.
func (m *Mover) resolveElsewhere(r *resolution, p *Path) *reason.Error {
	if q := m.Catalog.Queues[r.manager]; r.transmit == "" && q != nil && q.Transmission {
		r.transmit = r.manager
	}
	if r.transmit == "" {
		if record := m.Directory.Named(r.manager); record != nil {
			p.fixed.Instance = Instance{Member: record.Member, Queue: r.name}
			// Where the queue is not advertised its DEFPSIST is not known, and the default above loses nothing.
			for _, record := range m.Directory.Of(record.Member) {
				if q, advertised := record.Queues[r.name]; advertised {
					p.fixed.Defaults = &q
				}
			}
			return nil
		}
		if route := m.route(Target{Queue: r.name, Manager: r.manager}); len(route.instances) > 0 {
			p.Routes = []*Route{route}
			return nil
		}
		r.transmit = m.Catalog.Manager.DefaultTransmit
	}
	_, defined := m.Catalog.Object(mqsc.FamilyQueue, r.transmit)
	switch q := m.Catalog.Queues[r.transmit]; {
	case r.transmit == "":
		return reason.UnknownManager.Refuse(r.action,
			"%s has no cluster member, alias or transmission queue named %s, and no DEFXMITQ; DISPLAY CLUSQMGR(*) lists the members", m.Self.Name, r.manager)
	case q == nil && defined:
		return reason.TransmitType.Refuse(r.action, "%s must be a QLOCAL with USAGE(XMITQ)", r.transmit)
	case q == nil:
		return reason.UnknownTransmit.Refuse(r.action, "define %s as a QLOCAL with USAGE(XMITQ)", r.transmit)
	case !q.Transmission || q.Name == catalog.TransmitQueue:
		return reason.TransmitUsage.Refuse(r.action, "%s must have USAGE(XMITQ), and not be the cluster's", r.transmit)
	}
	p.fixed.Instance = Instance{Queue: r.name + "@" + r.manager, Via: r.transmit}
	return nil
}
