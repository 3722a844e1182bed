package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
)

const (
	// BaseTopic is the TOPIC at the root of the tree.
	BaseTopic = "SYSTEM.BASE.TOPIC"
	// MaxTopics bounds a queue manager's TOPIC objects, and MaxClusterTopics those of them that it shares.
	MaxTopics        = 100_000
	MaxClusterTopics = 1000
)

// Topics is the tree of TOPIC objects: this queue manager's own, and behind them those that other members share.
type Topics struct {
	local, others topicSet
	// shared is what others was made from.
	shared []SharedTopic
}

// topicSet is the topics that count, by name and by string. The base has the empty string.
type topicSet struct {
	byName, byString map[string]mqsc.Object
	// clustered has those that name a CLUSTER.
	clustered map[string]mqsc.Object
}

// SharedTopic is a topic in a member's record.
type SharedTopic struct {
	cluster.Topic
	Manager string
	Member  cluster.QMID
	IsOwn   bool
}

// Object returns it as a definition.
func (t SharedTopic) Object() mqsc.Object {
	o := mqsc.Object{Kind: mqsc.KindTopic, Name: t.Name, Values: map[mqsc.Attr]string{}}
	for attr, value := range t.Settings {
		o.Values[mqsc.Attr(attr)] = value
	}
	return o
}

func newTopics() Topics { return Topics{local: newTopicSet(), others: newTopicSet()} }

func newTopicSet() topicSet {
	return topicSet{map[string]mqsc.Object{}, map[string]mqsc.Object{}, map[string]mqsc.Object{}}
}

// stringOf returns a topic's place in the tree, if it has one.
func stringOf(o mqsc.Object) (string, bool) {
	switch text := o.Text("TOPICSTR"); {
	case o.Dormant("TOPICSTR"):
		return "", false
	case o.Name == BaseTopic:
		return "", true
	default:
		return text, mqsc.CheckTopicString(text) == nil
	}
}

// add leaves out a topic whose name or string is taken.
func (s topicSet) add(o mqsc.Object) {
	text, hasPlace := stringOf(o)
	_, nameTaken := s.byName[o.Name]
	if _, taken := s.byString[text]; !hasPlace || taken || nameTaken {
		return
	}
	s.byName[o.Name], s.byString[text] = o, o
	if o.Text("CLUSTER") != "" {
		s.clustered[o.Name] = o
	}
}

func (s topicSet) remove(name string) {
	if o, isThere := s.byName[name]; isThere {
		text, _ := stringOf(o)
		delete(s.byName, name)
		delete(s.byString, text)
		delete(s.clustered, name)
	}
}

// Len counts the local topics that have a place in the tree, and those of them that are shared.
func (t *Topics) Len() (all, shared int) { return len(t.local.byName), len(t.local.clustered) }

// String returns the topic string of a TOPIC, which is blank for the base, and whether it has a place in the tree.
func (t *Topics) String(name string) (string, bool) {
	o, isLocal := t.local.byName[name]
	if !isLocal {
		o = t.others.byName[name]
	}
	if o.Name == "" {
		return "", name == BaseTopic
	}
	return stringOf(o)
}

// Local returns the name of the TOPIC that is defined here for a string, or "".
func (t *Topics) Local(text string) string { return t.local.byString[text].Name }

// At returns the TOPIC that has that very string.
func (t *Topics) At(text string) (mqsc.Object, bool) {
	if o, isLocal := t.local.byString[text]; isLocal {
		return o, true
	}
	o, isShared := t.others.byString[text]
	_, hidden := t.local.byName[o.Name]
	return o, isShared && !hidden
}

// Strings returns that of each topic but the base, in no order and perhaps twice.
func (t *Topics) Strings() []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(t.local.byString)), maps.Keys(t.others.byString))
	return slices.DeleteFunc(all, func(text string) bool { return text == "" })
}

// above returns the topics at and above a string, the base first.
func (t *Topics) above(text string) (objects []mqsc.Object) {
	for end := 0; end <= len(text); end++ {
		if end > 0 && end < len(text) && text[end] != '/' {
			continue
		}
		if o, found := t.At(text[:end]); found {
			objects = append(objects, o)
		}
	}
	return objects
}

// NamesAbove returns the names of the topics at and above a string, on any of which a right to it may be granted.
func (t *Topics) NamesAbove(text string) (names []string) {
	for _, o := range t.above(text) {
		names = append(names, o.Name)
	}
	return names
}

// SharedWith returns the local topics that are in a cluster, by name.
func (t *Topics) SharedWith(clusterName string) (topics []cluster.Topic) {
	for _, o := range t.local.clustered {
		if o.Text("CLUSTER") != clusterName {
			continue
		}
		shared := cluster.Topic{Name: o.Name, Settings: map[string]string{}}
		for attr, value := range o.Values {
			shared.Settings[string(attr)] = value
		}
		topics = append(topics, shared)
	}
	slices.SortFunc(topics, func(a, b cluster.Topic) int { return cmp.Compare(a.Name, b.Name) })
	return topics
}

// Shared returns the topics in the members' records. The caller must not change them.
func (t *Topics) Shared() []SharedTopic { return t.shared }

// clusteredRoots returns the strings of the topics that are in a cluster, sorted.
func (t *Topics) clusteredRoots(clusterName string) (roots []string) {
	for _, set := range []topicSet{t.local, t.others} {
		for _, o := range set.clustered {
			if text, _ := stringOf(o); o.Text("CLUSTER") == clusterName {
				roots = append(roots, text)
			}
		}
	}
	slices.Sort(roots)
	return roots
}

// hasPrefixed reports whether any of some sorted strings begins with a prefix.
func hasPrefixed(sorted []string, prefix string) bool {
	i, _ := slices.BinarySearch(sorted, prefix)
	return i < len(sorted) && strings.HasPrefix(sorted[i], prefix)
}

// SetSharedTopics takes the topics in the members' records, and reports whether they have changed. Of two that clash, the first counts.
func (c *Catalog) SetSharedTopics(shared []SharedTopic) bool {
	t := &c.Topics
	if slices.EqualFunc(shared, t.shared, func(a, b SharedTopic) bool { return a.Member == b.Member && a.Equal(b.Topic) }) {
		return false
	}
	before := t.others
	t.shared, t.others = shared, newTopicSet()
	for _, s := range shared {
		if !s.IsOwn {
			t.others.add(s.Object())
		}
	}
	for _, set := range []topicSet{before, t.others} {
		for name := range set.byName {
			c.followTopic(name)
		}
	}
	return true
}
