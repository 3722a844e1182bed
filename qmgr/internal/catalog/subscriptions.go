package catalog

import (
	"cmp"
	"iter"
	"maps"
	"strconv"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

// MaxSubscriptions bounds a queue manager's SUB objects.
const MaxSubscriptions = 200_000

// The values of Subscription.Priority that are not priorities.
const (
	AsPublished = -1
	AsQueue     = -2
)

// Subscription is a SUB. To other members it is a multicast queue that only this one has, the embedded cluster.Queue.
type Subscription struct {
	cluster.Queue
	// Object is the SUB's name, and TopicObject its TOPICOBJ.
	Object, TopicObject string
	// Flaw says why it gets nothing, or is "". It may then have no Address.
	Flaw string
	// Destination and Manager are DEST and DESTQMGR, or the managed queue.
	Destination, Manager string
	Managed              bool
	// Local is SUBSCOPE(QMGR).
	Local    bool
	Priority int
	Selector *selector.Selector

	// Copies counts what it has been given since it was defined or loaded. Unlike the rest, these change.
	Copies   uint64
	LastCopy time.Time
	// IsNew is set by the definition that begins it, until it has been given the retained publications.
	IsNew bool
}

type subscriptions struct {
	manager  string
	byObject map[string]*Subscription
	// byName has those with no flaw by the name that they are advertised under, and byTopic by their topic string.
	byName  map[string]*Subscription
	byTopic topic.Index[*Subscription]
	// byTopicObject has the SUBs that name each TOPICOBJ.
	byTopicObject map[string]map[string]struct{}
}

func newSubscriptions(manager string) subscriptions {
	return subscriptions{manager: manager, byObject: map[string]*Subscription{}, byName: map[string]*Subscription{}, byTopicObject: map[string]map[string]struct{}{}}
}

// ManagedQueue names the queue that a SUB has if it is DESTCLAS(MANAGED).
func ManagedQueue(object string) string { return FitName(ManagedPrefix + EscapeName(object)) }

// SubscriptionOf returns what a SUB comes to as things stand, whether or not it has been defined.
func (c *Catalog) SubscriptionOf(o mqsc.Object) *Subscription {
	s := &Subscription{
		// Those of one name on two members are two subscriptions, so the name has the member's.
		Queue: cluster.Queue{
			Name: FitName(DefinedPrefix + EscapeName(c.subscriptions.manager) + "." + EscapeName(o.Name)), Kind: cluster.Subscription,
			Multicast: true, DiscardsExpired: true, Binding: cluster.BindNotFixed, Filter: o.Text("SELECTOR"),
		},
		Object: o.Name, TopicObject: o.Text("TOPICOBJ"), Destination: o.Text("DEST"), Manager: o.Text("DESTQMGR"),
		Managed: o.Text("DESTCLAS") == "MANAGED", Local: o.Text("SUBSCOPE") == "QMGR", Priority: AsPublished,
	}
	if s.Managed {
		s.Destination, s.Manager = ManagedQueue(o.Name), ""
	}
	if priority, err := strconv.Atoi(o.Text("PUBPRTY")); err == nil {
		s.Priority = priority
	} else if o.Text("PUBPRTY") == "ASQDEF" {
		s.Priority = AsQueue
	}
	root, found := c.Topics.String(cmp.Or(s.TopicObject, BaseTopic))
	s.Address = root + o.Text("TOPICSTR")
	if root != "" && o.Text("TOPICSTR") != "" {
		s.Address = root + "/" + o.Text("TOPICSTR")
	}
	var badSelector error
	s.Selector, badSelector = selector.Compile(s.Filter)
	switch flaw := cmp.Or(mqsc.CheckTopicString(s.Address), badSelector); {
	case o.Dormant("TOPICSTR"):
		s.Flaw = "an earlier release stored it, and it has not been defined or altered since"
	case !found:
		s.Flaw = "its TOPICOBJ, " + s.TopicObject + ", is not a TOPIC with a string, here or in a cluster"
	case flaw != nil:
		s.Flaw = flaw.Error()
	case s.Destination == "":
		s.Flaw = "it has no DEST"
	}
	s.Key = KeyOf(&s.Queue, 0)
	return s
}

func (c *Catalog) addSubscription(o mqsc.Object) {
	all, s := &c.subscriptions, c.SubscriptionOf(o)
	all.byObject[o.Name] = s
	if s.TopicObject != "" {
		if all.byTopicObject[s.TopicObject] == nil {
			all.byTopicObject[s.TopicObject] = map[string]struct{}{}
		}
		all.byTopicObject[s.TopicObject][o.Name] = struct{}{}
	}
	if s.Flaw == "" {
		all.byName[s.Name] = s
		all.byTopic.Add(topic.Parse(s.Address), s)
	}
}

func (c *Catalog) removeSubscription(name string) {
	all := &c.subscriptions
	s := all.byObject[name]
	if s == nil {
		return
	}
	delete(all.byObject, name)
	delete(all.byName, s.Name)
	all.byTopic.Remove(topic.Parse(s.Address), s)
	delete(all.byTopicObject[s.TopicObject], name)
	if len(all.byTopicObject[s.TopicObject]) == 0 {
		delete(all.byTopicObject, s.TopicObject)
	}
}

// followTopic works out again the subscriptions whose TOPICOBJ is a topic that has changed.
func (c *Catalog) followTopic(name string) {
	for object := range maps.Clone(c.subscriptions.byTopicObject[name]) {
		o, _ := c.Object(mqsc.FamilySub, object)
		before := c.subscriptions.byObject[object]
		c.removeSubscription(object)
		c.addSubscription(o)
		c.subscriptions.byObject[object].succeed(before)
	}
}

// succeed carries on from the SUB's earlier definition, which may be nil.
func (s *Subscription) succeed(before *Subscription) {
	if before != nil && before.Flaw == "" && before.Key == s.Key {
		s.Copies, s.LastCopy, s.IsNew = before.Copies, before.LastCopy, before.IsNew
	} else {
		s.IsNew = s.Flaw == ""
	}
}

// Subscription returns the SUB of that name, or nil.
func (c *Catalog) Subscription(object string) *Subscription { return c.subscriptions.byObject[object] }

// SubscriptionAdvertisedAs returns the SUB that other members know by that name, or nil.
func (c *Catalog) SubscriptionAdvertisedAs(name string) *Subscription {
	return c.subscriptions.byName[name]
}

// Subscriptions yields every SUB, in no order.
func (c *Catalog) Subscriptions() iter.Seq[*Subscription] {
	return maps.Values(c.subscriptions.byObject)
}

// SubscriptionCount counts them.
func (c *Catalog) SubscriptionCount() int { return len(c.subscriptions.byObject) }

// SubscriptionsTo returns the SUBs whose topic string matches one, in no order.
func (c *Catalog) SubscriptionsTo(text string) []*Subscription {
	return c.subscriptions.byTopic.Match(text)
}

// NamesTopic reports whether a TOPIC other than the base covers a string, or a SUB has that very one.
func (c *Catalog) NamesTopic(text string) bool {
	return len(c.subscriptions.byTopic.Exact(text)) > 0 || c.Topics.Rules(text).Covered
}

// SubscriptionsSharedWith yields the SUBs that may match a topic of a cluster, and whose scope lets them.
func (c *Catalog) SubscriptionsSharedWith(clusterName string) iter.Seq[*Subscription] {
	return func(yield func(*Subscription) bool) {
		roots := c.Topics.clusteredRoots(clusterName)
		if len(roots) == 0 {
			return
		}
		for _, s := range c.subscriptions.byName {
			root := topic.Parse(s.Address).Root()
			rules := c.Topics.Rules(root)
			reaches := rules.Cluster == clusterName || root != s.Address && hasPrefixed(roots, root)
			if reaches && !s.Local && !rules.SubscribesLocally && !yield(s) {
				return
			}
		}
	}
}
