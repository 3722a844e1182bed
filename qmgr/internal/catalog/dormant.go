package catalog

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// dormancyChecked is among the supplied names once a store has been searched for what the first release left inert.
const dormancyChecked = "dormant settings"

// markIfDormant marks an object of the first release, if it has settings that did nothing then.
func markIfDormant(o mqsc.Object, all []mqsc.Object) (mqsc.Object, bool) {
	marked := o.MarkDormant()
	if o.Kind == mqsc.KindTopic && o.Name == BaseTopic && slices.ContainsFunc(all, mayGrantBaseTopic) {
		return marked, true
	}
	return marked, len(marked.DormantSettings()) > 0
}

// mayGrantBaseTopic reports whether a record gave nothing in the first release, and would now give a right on every topic.
func mayGrantBaseTopic(o mqsc.Object) bool {
	if o.Kind != mqsc.KindAuthRec || o.Text("OBJTYPE") != "TOPIC" {
		return false
	}
	profile := o.Text("PROFILE")
	return profile == BaseTopic || strings.HasPrefix(profile, "SYSTEM.") && strings.Contains(profile, "*")
}

// acting returns an attribute, or "" if it is dormant.
func acting(o mqsc.Object, attr mqsc.Attr) string {
	if o.Dormant(attr) {
		return ""
	}
	return o.Text(attr)
}
