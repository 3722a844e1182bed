package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

// TopicStatus describes a topic string.
type TopicStatus struct {
	String string
	// Object is the TOPIC that has this very string, if any. Settings has what it inherits, as MQSC spells it.
	Object   string
	Settings map[mqsc.Attr]string
	Retained bool
	// Subscriptions are those that get its publications, on any member.
	Subscriptions []SubscriptionStatus
	Publishers    []PublisherStatus
}

// PublisherStatus describes an open producer that publishes.
type PublisherStatus struct {
	Topic, Connection string
	Count             uint64
	Last              time.Time
}

// Maker says who made a subscription.
type Maker string

// The makers. Another member's subscription is a Proxy here, whoever made it there.
const (
	Operator Maker = "ADMIN"
	Client   Maker = "API"
	Proxy    Maker = "PROXY"
)

// SubscriptionStatus describes a SUB or a multicast queue, here or on another member.
type SubscriptionStatus struct {
	Name, ID, Topic, Selector, User string
	// IsDefined means that it is a SUB of this queue manager.
	IsDefined bool
	Maker     Maker
	Durable   bool
	// Queue gets its copies. Manager is blank unless that is on another queue manager, and Local is nil unless it is a local queue.
	Queue, Manager string
	Local          *queue.Status
	// Copies counts those since the start.
	Copies   uint64
	LastCopy time.Time
}

func idOf(key uint64) string { return fmt.Sprintf("%016X", key) }

func (v *View) definedStatus(s *catalog.Subscription) SubscriptionStatus {
	status := SubscriptionStatus{
		Name: s.Object, ID: idOf(s.Key), Topic: s.Address, Selector: s.Filter, IsDefined: true, Maker: Operator, Durable: true,
		Queue: s.Destination, Manager: s.Manager, Copies: s.Copies, LastCopy: s.LastCopy,
	}
	if q := v.Queues.Get(s.Destination); q != nil && cmp.Or(s.Manager, v.Name) == v.Name {
		status.Local = new(q.Status())
	}
	return status
}

func (v *View) queueSubscription(q *queue.Queue) SubscriptionStatus {
	d, state := q.Definition, q.Status()
	o, _ := v.Catalog.Object(mqsc.FamilyQueue, d.Name)
	status := SubscriptionStatus{
		Name: d.Name, ID: idOf(v.Routes.KeyOf(q)), Topic: d.BoundTo(), Selector: d.Filter, User: o.Text("SUBUSER"), Maker: Operator, Durable: !d.Temporary,
		Queue: d.Name, Local: &state, Copies: state.Puts, LastCopy: state.LastPut,
	}
	if catalog.EndsWithItsMessages(&d.Queue) {
		status.Maker = Client
	}
	return status
}

func proxyStatus(q *cluster.Queue, manager string) SubscriptionStatus {
	return SubscriptionStatus{Name: q.Name, ID: idOf(q.Key), Topic: q.BoundTo(), Selector: q.Filter, User: q.Reader, Maker: Proxy, Durable: !q.Temporary, Queue: q.Name, Manager: manager}
}

// Subscriptions describes those of every member, in no order. It may release the lock.
func (v *View) Subscriptions() (all []SubscriptionStatus) {
	for s := range pace.InSteps(v.Lock, v.Catalog.Subscriptions()) {
		all = append(all, v.definedStatus(s))
	}
	for q := range v.Queues.AllInSteps() {
		if q.Definition.Multicast {
			all = append(all, v.queueSubscription(q))
		}
	}
	listed := map[[2]string]bool{}
	for _, r := range v.Directory.Sorted() {
		for q := range pace.InSteps(v.Lock, maps.Values(r.Queues)) {
			if which := [2]string{r.Name, q.Name}; q.Multicast && r.Member != v.Self && !listed[which] {
				listed[which], all = true, append(all, proxyStatus(&q, r.Name))
			}
		}
	}
	return all
}

// Topics describes the topic strings in use that match a pattern, in order. It may release the lock.
func (v *View) Topics(text string) (all []TopicStatus) {
	publishers := map[string][]PublisherStatus{}
	for p := range pace.InSteps(v.Lock, maps.Keys(v.Publishers)) {
		publishers[p.Topic] = append(publishers[p.Topic], *p)
	}
	texts := []string{text}
	if topic.IsWild(text) {
		texts = slices.AppendSeq(v.topicStrings(), maps.Keys(publishers))
		v.Lock.Unlock()
		matches := topic.Parse(text).Matcher()
		texts = slices.DeleteFunc(texts, func(each string) bool { return each == "" || !matches(each) })
		slices.Sort(texts)
		v.Lock.Lock()
	}
	for text := range pace.InSteps(v.Lock, slices.Values(slices.Compact(texts))) {
		status := v.topicStatus(text)
		status.Publishers = publishers[text]
		all = append(all, status)
	}
	return all
}

// topicStrings returns those of the TOPICs, the retained publications and the subscriptions with no wildcard.
func (v *View) topicStrings() []string {
	const step = 256
	texts := v.Catalog.Topics.Strings()
	for _, s := range v.Subscriptions() {
		if !topic.IsWild(s.Topic) {
			texts = append(texts, s.Topic)
		}
	}
	for walk := v.Retained.Walk(""); !walk.Done; pace.LetOthersIn(v.Lock) {
		for p := range walk.Step(step) {
			texts = append(texts, p.Topic)
		}
	}
	return texts
}

func (v *View) topicStatus(text string) TopicStatus {
	o, defined := v.Catalog.Topics.At(text)
	status := TopicStatus{String: text, Settings: v.Catalog.Topics.Rules(text).Settings, Retained: v.Retained.Has(text)}
	if defined {
		status.Object = o.Name
	}
	path, refusal := v.Routes.Publish(text)
	if refusal != nil {
		return status
	}
	for _, s := range path.Publication.Subscriptions {
		status.Subscriptions = append(status.Subscriptions, v.definedStatus(s))
	}
	for _, r := range path.Routes {
		if len(r.Locals) > 0 {
			status.Subscriptions = append(status.Subscriptions, v.queueSubscription(r.Locals[0]))
		} else {
			status.Subscriptions = append(status.Subscriptions, proxyStatus(&r.Profiles[0].Queue, v.nameOf(r.Group.Candidates[0].Member)))
		}
	}
	return status
}

// SharedTopics returns the TOPICs that the members share, with the CLUSQMGR, QMID and CLSTATE of each.
func (v *View) SharedTopics() (objects []mqsc.Object) {
	for _, shared := range v.Catalog.Topics.Shared() {
		o, state := shared.Object(), "INVALID"
		if counts, found := v.Catalog.Topics.At(o.Text("TOPICSTR")); found && counts.Name == o.Name {
			state = "ACTIVE"
		}
		objects = append(objects, o.With(map[mqsc.Attr]string{"TYPE": "CLUSTER", "CLUSQMGR": shared.Manager, "QMID": string(shared.Member), "CLSTATE": state}))
	}
	slices.SortStableFunc(objects, func(a, b mqsc.Object) int { return strings.Compare(a.Name, b.Name) })
	return objects
}
