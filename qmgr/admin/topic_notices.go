package admin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

// doubtsOfCopying says why a TOPIC, SUB, DIVERT or STREAMQ that has been accepted may not do what was meant. What it names may be defined later, or on another member.
func (a *Admin) doubtsOfCopying(old, o mqsc.Object) (notices []string) {
	var doubts []string
	switch {
	case o.Text("STREAMQ") != "" && !a.knowsQueue(o.Text("STREAMQ")):
		doubts = []string{"its STREAMQ, " + o.Text("STREAMQ") + ", is not known yet. Until it is, each copy fails."}
	case strings.HasPrefix(o.Name, "SYSTEM."): // every dump has these
	case o.Kind == mqsc.KindTopic:
		doubts = a.doubtsOfTopic(old, o)
	case o.Kind == mqsc.KindSub:
		doubts = a.doubtsOfSubscription(o)
	}
	for _, doubt := range doubts {
		notices = append(notices, fmt.Sprintf("%s(%s): %s", o.Kind, o.Name, doubt))
	}
	return notices
}

func (a *Admin) doubtsOfTopic(old, o mqsc.Object) (doubts []string) {
	switch text := o.Text("TOPICSTR"); {
	case text == "":
		doubts = append(doubts, "it has no TOPICSTR, so it has no effect.")
	case topic.IsWild(text):
		doubts = append(doubts, "a wildcard in a TOPIC is plain text. A TOPIC covers all below its string, so leave that out.")
	case strings.HasSuffix(text, "/"):
		doubts = append(doubts, "its string ends in an empty level, so it does not cover "+text+"x. To cover that, leave out the last slash.")
	}
	for _, attr := range []mqsc.Attr{"MDURMDL", "MNDURMDL"} {
		if model, _ := a.manager.Object(mqsc.FamilyQueue, o.Text(attr)); o.Text(attr) != "" && model.Kind != mqsc.KindQModel {
			doubts = append(doubts, fmt.Sprintf("its %s, %s, is not a QMODEL. Until it is, clients' subscriptions of that kind are refused.", attr, o.Text(attr)))
		}
	}
	if old.Kind != "" && old.Text("TOPICSTR") != o.Text("TOPICSTR") {
		if users := a.usersOfTopic(o.Name); users != "" {
			doubts = append(doubts, "these follow it to its new string: "+users+".")
		}
	}
	return doubts
}

func (a *Admin) doubtsOfSubscription(o mqsc.Object) (doubts []string) {
	switch text, object := o.Text("TOPICSTR"), o.Text("TOPICOBJ"); {
	case text+object == "":
		doubts = append(doubts, "it has neither TOPICSTR nor TOPICOBJ, so it gets nothing.")
	case object != "" && !a.knowsTopic(object):
		doubts = append(doubts, "it gets nothing until TOPIC("+object+") is defined, here or in a cluster.")
	case strings.ContainsAny(text, "*#") && !topic.IsWild(text):
		doubts = append(doubts, "a wildcard must fill its level, so this TOPICSTR is plain text.")
	}
	switch queue, manager := o.Text("DEST"), o.Text("DESTQMGR"); {
	case o.Text("DESTCLAS") == "MANAGED":
	case queue == "":
		doubts = append(doubts, "it has no DEST, so it gets nothing; give it one, or DESTCLAS(MANAGED).")
	case manager == "" || manager == a.manager.Name():
		if !a.knowsQueue(queue) {
			doubts = append(doubts, "its DEST, "+queue+", is not known yet. Until it is, each copy fails.")
		}
	case !a.knowsManager(manager):
		doubts = append(doubts, "its DESTQMGR, "+manager+", is not known yet. Until it is, each copy fails.")
	}
	return doubts
}

// doubtsOfDeletion names what a TOPIC's deletion has left with no topic.
func (a *Admin) doubtsOfDeletion(c *mqsc.Command) []string {
	if c.Noun != "TOPIC" {
		return nil
	}
	if users := a.usersOfTopic(c.Name); users != "" {
		return []string{fmt.Sprintf("TOPIC(%s): these name it, and do nothing unless it is defined again or another member shares it: %s.", c.Name, users)}
	}
	return nil
}

// usersOfTopic lists the SUBs and the aliases that name a TOPIC, or is "".
func (a *Admin) usersOfTopic(name string) string {
	var users []string
	for _, o := range slices.Concat(a.manager.Objects(mqsc.FamilySub), a.manager.Objects(mqsc.FamilyQueue)) {
		if o.Text("TOPICOBJ") == name || o.Text("TARGTYPE") == "TOPIC" && o.Text("TARGET") == name {
			users = append(users, fmt.Sprintf("%s(%s)", o.Kind, o.Name))
		}
	}
	return explain.Few(users)
}

func (a *Admin) knowsTopic(name string) bool {
	_, defined := a.manager.Object(mqsc.FamilyTopic, name)
	return defined || slices.ContainsFunc(a.manager.SharedTopics(), func(o mqsc.Object) bool { return o.Name == name })
}

func (a *Admin) knowsQueue(name string) bool {
	_, defined := a.manager.Object(mqsc.FamilyQueue, name)
	return defined || slices.ContainsFunc(a.manager.ClusterQueues(), func(q qmgr.ClusterQueue) bool { return q.Queue.Name == name })
}

// knowsManager reports whether a put that names another queue manager has a way to go.
func (a *Admin) knowsManager(name string) bool {
	settings, _ := a.manager.Object(mqsc.FamilyQMgr, "")
	return settings.Text("DEFXMITQ") != "" || a.knowsQueue(name) || slices.ContainsFunc(a.manager.Members(), func(m qmgr.MemberStatus) bool { return m.Name == name })
}
