package qmgr

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

const (
	// maxDurable bounds what clients can leave behind them.
	maxDurable = 10_000
)

// Subscription asks for a copy of what is sent to an address. It is kept as a
// multicast queue, which is advertised so that other members' publishers reach it.
type Subscription struct {
	// Address is a topic string, and may have wildcards.
	Address, Selector string
	// Client and Name together identify one that is durable or shared. A blank Client is everyone's.
	Client, Name string
	// A Durable one outlives its consumers, and a Shared one may have several.
	Durable, Shared bool
	// NoLocal leaves out what the subscriber's own client publishes: see SetClientID. A Shared one cannot have it.
	NoLocal bool
	// Prefetches and Priority are those of the subscriber, as in ConsumerOptions.
	Prefetches bool
	Priority   int
}

// Subscriber is a consumer of a subscription. Close it, and then call Leave.
type Subscriber struct {
	*Consumer
	m       *QueueManager
	queue   string
	durable bool
}

func (s Subscription) queueName() string {
	prefix := catalog.TemporaryPrefix
	if s.Durable {
		prefix = catalog.DurablePrefix
	} else if !s.Shared {
		return prefix + rand.Text()
	}
	return catalog.FitName(prefix + catalog.EscapeName(s.Client) + "." + catalog.EscapeName(s.Name))
}

// oneLine makes a selector fit to be a FILTER, which MQSC must be able to show and to read back.
func oneLine(selector string) (string, bool) {
	quoted := false
	line := strings.Map(func(r rune) rune {
		if r == '\'' {
			quoted = !quoted
		}
		if !quoted && unicode.IsSpace(r) {
			return ' '
		}
		return r
	}, selector)
	return strings.TrimSpace(line), !strings.ContainsFunc(line, unicode.IsControl)
}

// DurableSubscription finds one by its names.
func (m *QueueManager) DurableSubscription(client, name string) (Subscription, bool) {
	s := Subscription{Client: client, Name: name, Durable: true}
	o, exists := m.Object(mqsc.FamilyQueue, s.queueName())
	if !exists || o.Kind != mqsc.KindQLocal {
		return s, false
	}
	s.Address, s.Selector, s.Shared = o.Text("ADDRESS"), o.Text("FILTER"), o.Text("SHARE") == "YES"
	s.NoLocal = o.Text("NOLOCAL") != ""
	return s, true
}

// Subscribe makes or joins a subscription. One that exists with another address,
// selector or NoLocal is replaced, and its messages dropped, unless it has a consumer.
// A durable one is never replaced by one that differs in being shared.
// One that has wildcards, or is durable and not shared, belongs to the user who made it, and is refused to others but admins.
func (c *Connection) Subscribe(s Subscription) (*Subscriber, error) {
	m, action := c.m, fmt.Sprintf("subscribing to %.300q", s.Address)
	if err := mqsc.CheckTopicString(s.Address); err != nil {
		return nil, reason.UnknownObject.Refuse(action, "%v", err)
	}
	if s.Shared && s.NoLocal {
		return nil, reason.BadValue.Refuse(action, "a shared subscription has no one client whose messages it could leave out; attach without no-local")
	}
	if err := c.AllowSubscription(s.Address); err != nil {
		return nil, err
	}
	var printable bool
	if s.Selector, printable = oneLine(s.Selector); !printable {
		return nil, reason.BadSelector.Refuse(action, "a subscription's selector may not hold control characters")
	}
	if _, err := m.selectors.Compile(s.Selector); err != nil {
		return nil, reason.BadSelector.Refuse(action, "%v", err)
	}
	subscriber := &Subscriber{m: m, queue: s.queueName(), durable: s.Durable}
	m.subscribing.Lock()
	defer m.subscribing.Unlock()
	err := m.change(func() error { return c.ensureSubscriptionQueue(action, subscriber.queue, s) })
	if err != nil {
		return nil, c.Refused(access.Subscribing, s.Address, err)
	}
	if subscriber.Consumer, err = c.OpenSubscription(s.Address, subscriber.queue, ConsumerOptions{Prefetches: s.Prefetches, Priority: s.Priority}); err != nil {
		return nil, errors.Join(err, subscriber.leave(false))
	}
	return subscriber, nil
}

// ensureSubscriptionQueue creates or replaces the queue of a subscription, unless it
// is there already. The caller holds m.subscribing and m.mu.
func (c *Connection) ensureSubscriptionQueue(action, name string, s Subscription) error {
	m := c.m
	rules := m.catalog.Topics.Rules(topic.Parse(s.Address).Root())
	if rules.SubscribeDisabled {
		return reason.SubscribeInhibited.Refuse(action, "its TOPIC is SUB(DISABLED); DISPLAY TPSTATUS shows what it inherits")
	}
	var noLocal string
	if s.NoLocal {
		noLocal = c.noLocalName()
	}
	existing, taken := m.catalog.Object(mqsc.FamilyQueue, name)
	if taken && existing.Kind == mqsc.KindQLocal {
		if user := existing.Text("SUBUSER"); user != "" && user != c.User() && !c.client.IsAdmin() {
			return reason.NotAuthorized.Refuse(action, "subscription %s belongs to another user; choose another container id or link name", name)
		}
	}
	if q := m.queues.Get(name); q != nil {
		d := q.Definition
		switch {
		case s.Durable && s.Shared != (existing.Text("SHARE") == "YES"):
			return reason.InUse.Refuse(action, "subscription %s %s; attach to it as it is, unsubscribe first, or choose another name", name, sharing(!s.Shared))
		case d.Multicast && d.BoundTo() == s.Address && d.Filter == s.Selector && d.NoLocal == noLocal && d.Exclusive != s.Shared:
			return nil
		case q.InUse():
			return reason.InUse.Refuse(action, "subscription %s has a consumer, and another address, selector, no-local or sharing", name)
		}
		if refusal := c.client.MaySubscribe(d.BoundTo()); refusal != nil {
			return refusal
		}
	}
	nature := m.routes.NatureOf(s.Address)
	// The first subscription beside a queue also gets the puts that do not say which they are for.
	if nature.HasQueue && !nature.HasSubscription && !nature.Declared.HasMulticast() && m.takesSubscriptions(s.Address, nature) {
		if refusal := c.client.Need(auth.Get, auth.Queue, s.Address); refusal != nil {
			return refusal
		}
	}
	switch {
	case s.Durable && rules.DurableDisabled:
		return reason.NotDurable.Refuse(action, "its TOPIC is DURSUB(NO); DISPLAY TPSTATUS shows what it inherits")
	case !topic.IsWild(s.Address) && !m.takesSubscriptions(s.Address, nature):
		return reason.UnknownObject.Refuse(action, "it is a queue and not a topic; attach without the topic capability")
	case !topic.IsWild(s.Address) && m.routes.Undeclared(s.Address):
		return route.RefuseUndeclared(action, s.Address)
	case len(m.routes.RoutesOf(s.Address)) >= store.UnitMessages:
		return reason.ResourceProblem.Refuse(action, "an address may have at most %d subscriptions", store.UnitMessages)
	case s.Durable && m.queues.Get(name) == nil && m.catalog.Durable >= maxDurable:
		return reason.ResourceProblem.Refuse(action, "%s has its limit of %d durable subscriptions; DISPLAY QLOCAL(%s*) lists them", m.Name(), maxDurable, catalog.DurablePrefix)
	}
	model, err := m.subscriptionModel(action, s, rules)
	if err != nil {
		return err
	}
	if err := m.unsubscribe(action, name); err != nil {
		return err
	}
	if _, taken := m.catalog.Object(mqsc.FamilyQueue, name); taken {
		return reason.InUse.Refuse(action, "%s exists, and is not a local queue", name)
	}
	values := m.subscriptionValues(s, c.User(), noLocal)
	if rules.SubscribesLocally {
		values["CLUSTER"], values["CLUSNL"] = "", ""
	}
	made := m.create(m.catalog.Copy(model, name, values))
	m.offerRetained(m.routes.KeyOf(made.queue), s.Address)
	return nil
}

// subscriptionModel names the queue whose attributes a new subscription's takes.
func (m *QueueManager) subscriptionModel(action string, s Subscription, rules *catalog.TopicRules) (string, error) {
	name := rules.TemporaryModel
	if s.Durable {
		name = rules.DurableModel
	}
	if o, _ := m.catalog.Object(mqsc.FamilyQueue, name); name != "" && o.Kind != mqsc.KindQModel {
		return "", reason.UnknownObject.Refuse(action, "its TOPIC names %s as the model for its queue, and that is not a QMODEL", name)
	}
	return cmp.Or(name, mqsc.KindQLocal.Template()), nil
}

func sharing(shared bool) string {
	if shared {
		return "is shared"
	}
	return "is not shared"
}

func (m *QueueManager) subscriptionValues(s Subscription, user, noLocal string) map[mqsc.Attr]string {
	values := map[mqsc.Attr]string{
		"DESCR": "A subscription", "ADDRESS": s.Address, "ROUTING": "MULTICAST", "FILTER": s.Selector,
		"DEFBIND": "NOTFIXED", "SHARE": "NO", "DEFSOPT": "SHARED", "DEFTYPE": "TEMPDYN", "SUBUSER": "", "NOLOCAL": noLocal,
	}
	if s.Shared {
		values["SHARE"] = "YES"
	}
	if s.Durable {
		values["DEFTYPE"] = "PERMDYN"
	}
	if s.Durable && !s.Shared || topic.IsWild(s.Address) {
		values["SUBUSER"] = user
	}
	m.advertiseSubscription(values)
	return values
}

// advertiseSubscription puts a new multicast queue in the clusters of the first cluster-receiver, unless the default queue names its own.
func (m *QueueManager) advertiseSubscription(values map[mqsc.Attr]string) {
	if template, _ := m.catalog.Object(mqsc.FamilyQueue, mqsc.KindQLocal.Template()); template.Text("CLUSTER")+template.Text("CLUSNL") != "" {
		return
	}
	for _, channel := range m.catalog.Objects(mqsc.FamilyChannel) {
		if channel.Kind == mqsc.KindClusRcvr && !channel.IsTemplate() && channel.Text("CLUSTER")+channel.Text("CLUSNL") != "" {
			values["CLUSTER"], values["CLUSNL"] = channel.Text("CLUSTER"), channel.Text("CLUSNL")
			return
		}
	}
}

// unsubscribe deletes a subscription's queue, if there is one, with its messages. The caller holds m.subscribing and m.mu.
func (m *QueueManager) unsubscribe(action, name string) error {
	if m.queues.Get(name) == nil {
		return nil
	}
	return m.deleteQueue(action, name, discard.Unsubscribed)
}

// Leave ends a temporary subscription that has no other consumer. It ends a
// durable one only if asked to unsubscribe, which is refused while it has one.
func (s *Subscriber) Leave(unsubscribe bool) error {
	s.m.subscribing.Lock()
	defer s.m.subscribing.Unlock()
	return s.leave(unsubscribe)
}

func (s *Subscriber) leave(unsubscribe bool) error {
	return s.m.change(func() error {
		switch q := s.m.queues.Get(s.queue); {
		case !s.durable && q != nil && q.Status().Consumers == 0:
			return (&Dynamic{m: s.m, name: s.queue, queue: q}).close()
		case s.durable && unsubscribe:
			return s.m.unsubscribe("ending subscription "+s.queue, s.queue)
		}
		return nil
	})
}
