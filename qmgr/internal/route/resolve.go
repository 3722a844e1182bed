package route

import (
	"cmp"
	"strings"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// MaxHops is how many aliases may send a message on before it is taken to be going round in circles.
const MaxHops = 16

// Name is what a put names: an address or a queue, and a queue manager unless that is blank.
type Name struct{ Queue, Manager string }

// ParseName splits QUEUE@QM, and takes anything else for a queue or an address.
func ParseName(text string) Name {
	queueName, manager, _ := strings.Cut(text, "@")
	return Name{queueName, manager}
}

// Path is what a name comes to once local aliases are followed.
type Path struct {
	// Routes has one for each target that is to get a copy. With none, the destination is Fixed, unless the path LeadsNowhere.
	Routes []*Route
	Fixed  Destination
	// Locals are the local queues that a put may reach, subscriptions apart.
	Locals []*queue.Queue

	// Publication is set if the name is that of a topic, or of its alias.
	Publication *Publication
	// LongestLife is the lowest CAPEXPRY of the aliases and the topic on the way, or zero.
	LongestLife time.Duration

	// alias is the first on the way to a queue, whose DEFBIND counts. defaults, if it is set, has the DEFPRTY and DEFPSIST that do.
	alias, defaults *cluster.Queue
	// duplicates is nil until it has been asked for.
	duplicates *Duplicates
}

// LeadsNowhere reports whether it is the path of a topic that no multicast queue subscribes to.
func (p *Path) LeadsNowhere() bool { return len(p.Routes) == 0 && p.Fixed.Defaults == nil }

// BindsBy says whether one of the path's routes chooses for each handle, group or message.
func (p *Path) BindsBy(r *Route) cluster.Binding { return r.bindsBy(p.alias) }

// Subject returns a message as the filters and selectors on one of the path's routes see it.
func (p *Path) Subject(r *Route, message *Message) *selector.Subject {
	return queue.Subject(message.ref(cmp.Or(p.defaults, &r.Defaults)), message.Data, p.addressOf(r))
}

// SubjectOfPublication returns a message as the selectors of the path's SUBs see it.
func (p *Path) SubjectOfPublication(message *Message) *selector.Subject {
	return message.subject(message.ref(cmp.Or(p.defaults, &p.Publication.Rules.Defaults)), p.Publication.Topic)
}

func (p *Path) addressOf(r *Route) string {
	if p.Publication != nil {
		return p.Publication.Topic
	}
	return r.Defaults.BoundTo()
}

// subjectIfNeeded spares the reading of a message whose route does not depend on it.
func (p *Path) subjectIfNeeded(r *Route, message *Message) *selector.Subject {
	if !r.Selective() {
		return nil
	}
	return p.Subject(r, message)
}

// resolution is a name on its way through the aliases.
type resolution struct {
	name, manager string
	transmit      string
	// topic is set once an alias has led to one.
	topic string
	// passed are the aliases followed so far. One that names itself means the thing of that name beyond it.
	passed []*catalog.Alias
	action string
}

// Resolve follows a name to where messages go.
func (t *Table) Resolve(name Name) (*Path, *reason.Error) {
	if p := t.paths[name]; p != nil {
		return p, nil
	}
	r := &resolution{name: name.Queue, manager: name.Manager, action: "put to " + Target{Queue: name.Queue, Manager: name.Manager}.String()}
	for a := t.nextAlias(r); a != nil; a = t.nextAlias(r) {
		if refusal := t.followAlias(r, a); refusal != nil {
			return nil, refusal
		}
	}
	p, refusal := t.pathAfter(r)
	if refusal != nil {
		return nil, refusal
	}
	if len(r.passed) > 0 && r.passed[0].Kind != cluster.ManagerAlias {
		p.defaults = &r.passed[0].Queue
		if p.Publication == nil {
			p.alias = p.defaults
		}
	}
	for _, a := range r.passed {
		if a.LongestLife > 0 {
			p.LongestLife = min(a.LongestLife, cmp.Or(p.LongestLife, a.LongestLife))
		}
	}
	if len(t.paths) >= maxCached {
		clear(t.paths)
	}
	if len(name.Queue) <= catalog.LongestCachedName {
		t.paths[name] = p
	}
	return p, nil
}

// pathAfter returns the path of a name whose aliases have been followed.
func (t *Table) pathAfter(r *resolution) (*Path, *reason.Error) {
	if r.topic != "" {
		return t.Publish(r.topic)
	}
	p := &Path{Fixed: Destination{Flags: xmitq.Bound, Defaults: &cluster.Queue{Name: r.name, DefaultPersistent: true}}}
	if r.transmit == "" && t.isHere(r.manager) {
		return p, t.resolveHere(r, p)
	}
	return p, t.resolveElsewhere(r, p)
}

func (t *Table) isHere(manager string) bool { return manager == "" || manager == t.config.Name }

// nextAlias returns the local alias that applies next, or nil. The queue manager's name is resolved before the queue's.
func (t *Table) nextAlias(r *resolution) *catalog.Alias {
	here := t.isHere(r.manager)
	a := t.config.Catalog.Aliases[r.manager]
	if here {
		a = t.config.Catalog.Aliases[r.name]
	}
	if a == nil || r.transmit != "" || r.topic != "" || here == (a.Kind == cluster.ManagerAlias) || len(r.passed) > 0 && r.passed[len(r.passed)-1] == a {
		return nil
	}
	return a
}

func (t *Table) followAlias(r *resolution, a *catalog.Alias) *reason.Error {
	base, _ := t.config.Catalog.Object(mqsc.FamilyQueue, a.Target)
	switch {
	case len(r.passed) == MaxHops:
		return reason.TooManyHops.Refuse(r.action, "the limit is %d, and %s would be one more; look for aliases that lead to each other", MaxHops, a.Name)
	case a.PutDisabled:
		return reason.PutInhibited.Refuse(r.action, "%s is PUT(DISABLED)", a.Name)
	case a.Kind != cluster.AliasQueue:
		r.name, r.manager = cmp.Or(a.Target, r.name), a.Manager
		if a.TransmitQueue != catalog.TransmitQueue {
			r.transmit = a.TransmitQueue
		}
	case a.Topic && !a.Dormant:
		if r.topic, _ = t.config.Catalog.Topics.String(a.Target); r.topic == "" {
			return reason.UnknownAliasBase.Refuse(r.action, "%s knows no TOPIC %q with a string, the TARGET of %s", t.config.Name, a.Target, a.Name)
		}
	case a.Topic:
		return reason.AliasBaseType.Refuse(r.action, "an earlier release stored %s as the alias of a topic; to have it act, run ALTER QALIAS on it", a.Name)
	case base.Kind == mqsc.KindQModel || base.Kind == mqsc.KindQAlias && a.Target != a.Name:
		return reason.AliasBaseType.Refuse(r.action, "the TARGET of %s, %s, must be a local, remote or cluster queue", a.Name, a.Target)
	default:
		r.name, r.manager = a.Target, ""
	}
	r.passed = append(r.passed, a)
	return nil
}

func (t *Table) resolveHere(r *resolution, p *Path) *reason.Error {
	if q := t.config.Queues.Get(r.name); r.manager != "" && q != nil {
		p.Fixed.Instance, p.Fixed.Defaults, p.Locals = Instance{Member: t.config.Self, Queue: r.name}, &q.Definition.Queue, []*queue.Queue{q}
		return nil
	}
	if r.manager == "" && r.name != "" {
		p.Routes = t.RoutesOf(r.name)
	}
	for _, route := range p.Routes {
		// A publisher must not keep a subscription from being deleted.
		if !route.Defaults.Multicast {
			p.Locals = append(p.Locals, route.Locals...)
		}
	}
	switch last := len(r.passed) - 1; {
	case len(p.Routes) > store.UnitMessages:
		return tooManyCopies(r.name)
	case len(p.Routes) > 0:
		return nil
	case last >= 0 && r.passed[last].Kind == cluster.AliasQueue:
		return reason.UnknownAliasBase.Refuse(r.action, "%s knows no queue %q, the TARGET of %s", t.config.Name, r.name, r.passed[last].Name)
	case r.manager != "" || last >= 0:
		return reason.UnknownObject.Refuse(r.action, "%s has no queue %s", t.config.Name, r.name)
	}
	return reason.UnknownObject.Refuse(r.action,
		"%s has no queue or address of that name and knows of none in a cluster; names are case-sensitive, and MQSC folds unquoted ones to upper case", t.config.Name)
}

// resolveElsewhere tries, in order: the XMITQ named, a transmission queue with the
// queue manager's name, a member, an advertised alias, and DEFXMITQ.
func (t *Table) resolveElsewhere(r *resolution, p *Path) *reason.Error {
	if strings.Contains(r.name+r.manager, member.WireBlank) { // it would arrive as another name
		return reason.UnknownObject.Refuse(r.action, "no queue or queue manager has a %s in its name", member.WireBlank)
	}
	if q := t.config.Catalog.Queues[r.manager]; r.transmit == "" && q != nil && q.Transmission {
		r.transmit = r.manager
	}
	if r.transmit == "" {
		if record := t.config.Directory.Named(r.manager); record != nil {
			p.Fixed.Instance = Instance{Member: record.Member, Queue: r.name}
			// Where the queue is not advertised its DEFPSIST is not known, and the default above loses nothing.
			for _, record := range t.config.Directory.Of(record.Member) {
				if q, advertised := record.Queues[r.name]; advertised {
					p.Fixed.Defaults = &q
				}
			}
			return nil
		}
		if route := t.Route(Target{Queue: r.name, Manager: r.manager}); len(route.Profiles) > 0 {
			p.Routes = []*Route{route}
			return nil
		}
		r.transmit = t.config.Catalog.Manager.DefaultTransmit
	}
	_, defined := t.config.Catalog.Object(mqsc.FamilyQueue, r.transmit)
	switch q := t.config.Catalog.Queues[r.transmit]; {
	case r.transmit == "":
		return reason.UnknownManager.Refuse(r.action,
			"%s has no cluster member, alias or transmission queue named %s, and no DEFXMITQ; DISPLAY CLUSQMGR(*) lists the members", t.config.Name, r.manager)
	case q == nil && defined:
		return reason.TransmitType.Refuse(r.action, "%s must be a QLOCAL with USAGE(XMITQ)", r.transmit)
	case q == nil:
		return reason.UnknownTransmit.Refuse(r.action, "define %s as a QLOCAL with USAGE(XMITQ)", r.transmit)
	case !q.Transmission || q.Name == catalog.TransmitQueue:
		return reason.TransmitUsage.Refuse(r.action, "%s must have USAGE(XMITQ), and not be the cluster's", r.transmit)
	}
	p.Fixed.Instance = Instance{Queue: r.name + "@" + r.manager, Via: r.transmit}
	return nil
}
