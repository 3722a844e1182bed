// Package catalog holds a queue manager's object definitions.
//
// It stores each as the MQSC object that the administrator made, and gives the
// rest of the queue manager typed views of them. A view is never changed: a new
// definition replaces it. The caller holds the queue manager's lock, and commits.
package catalog

import (
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

const (
	objectTable store.Table[mqsc.Object] = "object"
	// suppliedTable lists the system objects that have been made, so that one that
	// an operator deleted stays deleted, and one that a new release adds is made.
	suppliedTable store.Table[bool] = "supplied"
)

type key struct {
	family mqsc.Family
	name   string
}

func keyOf(o mqsc.Object) key { return key{o.Kind.Family(), o.Name} }

func (k key) String() string { return string(k.family) + " " + k.name }

// Catalog is the set of definitions. Its exported fields are for reading.
type Catalog struct {
	Manager   *Manager
	Queues    map[string]*Queue
	Aliases   map[string]*Alias
	Receivers map[string]*Channel
	Senders   map[string]*Channel
	Listeners map[string]*Listener
	Topics    Topics
	// Durable counts the queues of durable subscriptions.
	Durable int
	// PolicyVersion changes whenever the policy of any address may have.
	PolicyVersion uint64
	// Changed, once it is set, is called before each Set and Delete. A zero object is one that does not exist.
	Changed func(before, after mqsc.Object)

	store   *store.Store
	objects map[mqsc.Family]*btree.Map[string, mqsc.Object]
	// queuesByAddress has the names of the queues of each address, sorted.
	queuesByAddress map[string][]string
	// channelPatterns has the CLCHNAME of each transmission queue that has one.
	channelPatterns map[string]string
	// queuePrefixes has the ANYPFX of each AMQP channel that has one.
	queuePrefixes map[string]Prefixes
	// patterns are the ADDRSETs. policies caches the Policy of each address that has been asked about.
	patterns       topic.Index[*pattern]
	patternsByText map[string]*pattern
	policies       map[string]Policy
	// wildcards has the names of the multicast queues whose address has wildcards.
	wildcards     topic.Index[string]
	subscriptions subscriptions
	diverts       diverts
}

func newCatalog(manager string, s *store.Store) *Catalog {
	return &Catalog{
		Queues: map[string]*Queue{}, Receivers: map[string]*Channel{}, Senders: map[string]*Channel{},
		Listeners: map[string]*Listener{}, store: s, objects: map[mqsc.Family]*btree.Map[string, mqsc.Object]{},
		Aliases: map[string]*Alias{}, channelPatterns: map[string]string{}, queuesByAddress: map[string][]string{}, policies: map[string]Policy{},
		queuePrefixes: map[string]Prefixes{}, patternsByText: map[string]*pattern{},
		Topics: newTopics(), subscriptions: newSubscriptions(manager), diverts: diverts{byName: map[string]*Divert{}},
	}
}

// Load reads the stored definitions of the queue manager of that name, adds the system objects that have never been
// made, and renews those that an earlier release made differently and nobody has touched.
func Load(manager string, s *store.Store) (*Catalog, error) {
	c := newCatalog(manager, s)
	supplied := map[string]bool{}
	if err := suppliedTable.Load(s, func(name string, _ bool) { supplied[name] = true }); err != nil {
		return nil, err
	}
	var unchecked []mqsc.Object
	err := objectTable.Load(s, func(_ string, o mqsc.Object) {
		c.index(o)
		if !supplied[dormancyChecked] {
			unchecked = append(unchecked, o)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, o := range unchecked {
		if marked, dormant := markIfDormant(o, unchecked); dormant {
			c.Set(marked)
		}
	}
	if !supplied[dormancyChecked] {
		suppliedTable.Save(s, dormancyChecked, true)
	}
	c.rebuildNamelistViews()
	for _, o := range mqsc.SystemObjects() {
		k := keyOf(o)
		stored, taken := c.Object(k.family, k.name)
		if stored.IsOutdated() && stored.Text("ALTDATE") == "" {
			c.Set(o)
		}
		if supplied[k.String()] {
			continue
		}
		suppliedTable.Save(s, k.String(), true)
		if !taken {
			c.Set(o)
		}
	}
	return c, nil
}

// Object returns a definition.
func (c *Catalog) Object(family mqsc.Family, name string) (mqsc.Object, bool) {
	return c.family(family).Get(name)
}

func (c *Catalog) family(family mqsc.Family) *btree.Map[string, mqsc.Object] {
	objects := c.objects[family]
	if objects == nil {
		objects = &btree.Map[string, mqsc.Object]{}
		c.objects[family] = objects
	}
	return objects
}

// Objects returns a family's definitions, sorted by name.
func (c *Catalog) Objects(family mqsc.Family) []mqsc.Object {
	return slices.Collect(c.Snapshot(family))
}

// Snapshot is as Objects, but costs the same however many there are. What it returns needs no lock, and follows no later change.
func (c *Catalog) Snapshot(family mqsc.Family) iter.Seq[mqsc.Object] {
	objects := c.family(family).Copy()
	return func(yield func(mqsc.Object) bool) {
		objects.Scan(func(_ string, o mqsc.Object) bool { return yield(o) })
	}
}

// BoundTo returns the names of an address's local queues, sorted. The caller must not change them.
func (c *Catalog) BoundTo(address string) []string { return c.queuesByAddress[address] }

// WildcardQueues returns the names of the local multicast queues whose address has wildcards that match a topic string.
func (c *Catalog) WildcardQueues(text string) []string { return c.wildcards.Match(text) }

// Set creates or replaces a definition.
func (c *Catalog) Set(o mqsc.Object) {
	c.announce(keyOf(o), o)
	objectTable.Save(c.store, keyOf(o).String(), o)
	before := c.Subscription(o.Name)
	c.unindex(keyOf(o))
	c.index(o)
	if o.Kind == mqsc.KindSub && !o.IsTemplate() {
		c.Subscription(o.Name).succeed(before)
	}
	if o.Kind == mqsc.KindNamelist {
		c.rebuildNamelistViews()
	}
}

// Delete removes a definition.
func (c *Catalog) Delete(family mqsc.Family, name string) {
	k := key{family, name}
	c.announce(k, mqsc.Object{})
	objectTable.Delete(c.store, k.String())
	c.unindex(k)
	if family == mqsc.FamilyNamelist {
		c.rebuildNamelistViews()
	}
}

// rebuildNamelistViews rebuilds the view of each object that names a namelist.
func (c *Catalog) rebuildNamelistViews() {
	for family := range c.objects {
		for o := range c.Snapshot(family) {
			if o.Text("CLUSNL") != "" || o.Text("REPOSNL") != "" {
				c.unindex(keyOf(o))
				c.index(o)
			}
		}
	}
}

func (c *Catalog) index(o mqsc.Object) {
	c.family(o.Kind.Family()).Set(o.Name, o)
	switch {
	case o.Kind == mqsc.KindQMgr:
		c.Manager = c.managerOf(o)
		c.forgetPolicies()
	case o.Kind == mqsc.KindAddrSet:
		c.addPattern(o)
	case o.Kind == mqsc.KindQLocal:
		if channelPattern := o.Text("CLCHNAME"); channelPattern != "" && o.Text("USAGE") == "XMITQ" {
			c.channelPatterns[o.Name] = channelPattern
		}
		if strings.HasPrefix(o.Name, DurablePrefix) {
			c.Durable++
		}
		q := c.queueOf(o)
		if q.IsWild {
			c.wildcards.Add(topic.Parse(q.Address), q.Name)
		}
		i, _ := slices.BinarySearch(c.queuesByAddress[q.BoundTo()], q.Name)
		c.Queues[q.Name], c.queuesByAddress[q.BoundTo()] = q, slices.Insert(c.queuesByAddress[q.BoundTo()], i, q.Name)
	case o.Kind == mqsc.KindListener:
		c.Listeners[o.Name] = listenerOf(o)
	case o.IsTemplate():
		// A template only gives new objects their defaults, so it gets no view.
	case o.Kind == mqsc.KindTopic:
		c.PlaceTopic(o)
	case o.Kind == mqsc.KindSub:
		c.addSubscription(o)
	case o.Kind == mqsc.KindDivert:
		c.diverts.add(o)
	case o.Kind == mqsc.KindQAlias || o.Kind == mqsc.KindQRemote:
		c.Aliases[o.Name] = c.aliasOf(o)
	case o.Kind == mqsc.KindClusRcvr || o.Kind == mqsc.KindRcvr || o.Kind == mqsc.KindRqstr:
		c.Receivers[o.Name] = c.channelOf(o)
	case o.Kind == mqsc.KindClusSdr || o.Kind == mqsc.KindSdr || o.Kind == mqsc.KindSvr:
		c.Senders[o.Name] = c.channelOf(o)
	case o.Text("ANYPFX") != "":
		c.queuePrefixes[o.Name] = ParsePrefixes(o.Text("ANYPFX"))
	}
}

// PlaceTopic gives a TOPIC its place in the tree, unless another has its string. Set does
// that too, so call it for one that takes the string of another which is set after it.
func (c *Catalog) PlaceTopic(o mqsc.Object) {
	c.Topics.local.add(o)
	c.followTopic(o.Name)
}

func (c *Catalog) unindex(k key) {
	c.family(k.family).Delete(k.name)
	switch k.family {
	case mqsc.FamilyQueue:
		if q := c.Queues[k.name]; q != nil {
			if strings.HasPrefix(q.Name, DurablePrefix) {
				c.Durable--
			}
			if q.IsWild {
				c.wildcards.Remove(topic.Parse(q.Address), q.Name)
			}
			address := q.BoundTo()
			c.queuesByAddress[address] = slices.DeleteFunc(c.queuesByAddress[address], func(name string) bool { return name == q.Name })
			if len(c.queuesByAddress[address]) == 0 {
				delete(c.queuesByAddress, address)
			}
		}
		delete(c.Queues, k.name)
		delete(c.Aliases, k.name)
		delete(c.channelPatterns, k.name)
	case mqsc.FamilyAddrSet:
		c.removePattern(k.name)
	case mqsc.FamilyTopic:
		c.Topics.local.remove(k.name)
		c.followTopic(k.name)
	case mqsc.FamilySub:
		c.removeSubscription(k.name)
	case mqsc.FamilyDivert:
		c.diverts.remove(k.name)
	case mqsc.FamilyChannel:
		delete(c.Receivers, k.name)
		delete(c.Senders, k.name)
		delete(c.queuePrefixes, k.name)
	case mqsc.FamilyListener:
		delete(c.Listeners, k.name)
	}
}
