package catalog

import (
	"cmp"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// CheckCopying refuses a definition that passes a limit, takes another topic's string, or would copy messages in a circle.
func (c *Catalog) CheckCopying(o mqsc.Object) error {
	action, text := "the change to "+o.Name, o.Text("TOPICSTR")
	before, exists := c.Object(o.Kind.Family(), o.Name)
	if flaw := mqsc.CheckTopicString(text); text != "" && flaw != nil {
		return reason.BadTopicString.Refuse(action, "%v", flaw)
	}
	switch all, shared := c.Topics.Len(); {
	case o.IsTemplate():
	case o.Kind == mqsc.KindSub && !exists && c.SubscriptionCount() >= MaxSubscriptions:
		return reason.ResourceProblem.Refuse(action, "a queue manager may have %d SUBs", MaxSubscriptions)
	case o.Kind != mqsc.KindTopic:
	case o.Name == BaseTopic && text != "":
		return reason.BadValue.Refuse(action, "it is the root of the tree, and has no TOPICSTR")
	case text != "" && cmp.Or(c.Topics.Local(text), o.Name) != o.Name:
		return reason.InUse.Refuse(action, "TOPIC(%s) has that TOPICSTR", c.Topics.Local(text))
	case !exists && all >= MaxTopics:
		return reason.ResourceProblem.Refuse(action, "a queue manager may have %d TOPICs", MaxTopics)
	case o.Text("CLUSTER") != "" && before.Text("CLUSTER") == "" && shared >= MaxClusterTopics:
		return reason.ResourceProblem.Refuse(action, "a queue manager may share %d TOPICs; those below a shared one need no CLUSTER of their own", MaxClusterTopics)
	}
	if loop := c.Loop(o); loop != nil {
		return reason.BadValue.Refuse(action, "each message would be copied for ever, by way of %s", strings.Join(loop, ", then "))
	}
	return nil
}

// CheckTogether returns the first refusal of CheckCopying, were a queue manager of that name given just these definitions.
func CheckTogether(manager string, definitions mqsc.Records) error {
	c := newCatalog(manager, nil)
	for _, family := range mqsc.Families() {
		for _, o := range definitions.Objects(family) {
			if err := c.CheckCopying(o); err != nil {
				return err
			}
			c.index(o)
		}
	}
	return nil
}
