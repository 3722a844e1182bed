package admin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/explain"
)

// topics returns the TOPICs that are defined here, those that the members share, or both.
func (a *Admin) topics(command *mqsc.Command) (objects []mqsc.Object) {
	which := command.Option("TYPE")
	if command.Noun == "TCLUSTER" {
		which = "CLUSTER"
	} else if command.Flag("CLUSINFO") {
		which = "ALL"
	}
	if which != "CLUSTER" {
		objects = a.definitions(command, mqsc.KindTopic)
	}
	if which != "LOCAL" {
		objects = append(objects, a.manager.SharedTopics()...)
	}
	return objects
}

func subscriptionValues(s qmgr.SubscriptionStatus) values {
	v := values{"SUBID": s.ID, "SUBTYPE": string(s.Maker), "SUBUSER": s.User, "DURABLE": pick(s.Durable, "YES", "NO"), "DEST": s.Queue, "DESTQMGR": s.Manager}
	if s.Maker != explain.Proxy {
		v.at("LMSGDATE", "LMSGTIME", s.LastCopy)["NUMMSGS"] = number(s.Copies)
	}
	if s.Local != nil {
		v["CURDEPTH"], v["IPPROCS"] = number(s.Local.Depth), number(s.Local.Consumers)
	}
	return v
}

func (a *Admin) subscriptionStatuses(command *mqsc.Command) (records []mqsc.Object) {
	which := command.Option("SUBTYPE")
	for _, s := range a.manager.Subscriptions() {
		if which == "ALL" || which == string(s.Maker) || which == "USER" && s.Maker != explain.Proxy {
			v := subscriptionValues(s)
			v["TOPICSTR"] = s.Topic
			records = append(records, mqsc.Object{Kind: mqsc.KindSbStatus, Name: s.Name, Values: v})
		}
	}
	return records
}

func (a *Admin) topicStatuses(command *mqsc.Command) (records []mqsc.Object) {
	which := command.Option("TYPE")
	for _, t := range a.manager.Topics(cmp.Or(command.Name, "#")) {
		add := func(v values) {
			v["TYPE"] = which
			records = append(records, mqsc.Object{Kind: mqsc.KindTpStatus, Name: t.String, Values: v})
		}
		switch which {
		case "SUB":
			for _, s := range t.Subscriptions {
				v := subscriptionValues(s)
				v["SUB"] = s.Name
				add(v)
			}
		case "PUB":
			for _, p := range t.Publishers {
				add(values{"ACTCONN": p.Connection, "NUMPUBS": number(p.Count)}.at("LPUBDATE", "LPUBTIME", p.Last))
			}
		default:
			counts := values{"ADMIN": t.Object, "RETAINED": pick(t.Retained, "YES", "NO"), "PUBCOUNT": number(len(t.Publishers)), "SUBCOUNT": number(len(t.Subscriptions))}
			add(mqsc.Object{Values: t.Settings}.With(counts).Values)
		}
	}
	return records
}

func (a *Admin) pubSubStatus(command *mqsc.Command) []mqsc.Object {
	if which := command.Option("TYPE"); which != "LOCAL" && which != "ALL" {
		return nil
	}
	v := values{"TYPE": "LOCAL", "STATUS": "ACTIVE", "SUBCOUNT": number(len(a.manager.Subscriptions())), "TPCOUNT": number(len(a.manager.Topics("#")))}
	return []mqsc.Object{{Kind: mqsc.KindPubSub, Name: a.manager.Name(), Values: v}}
}

// doubtsOfCopying says why a TOPIC, SUB or STREAMQ that has been accepted does nothing yet. What it names may be defined later, or on another member.
func (a *Admin) doubtsOfCopying(o mqsc.Object) (notices []string) {
	say := func(format string, args ...any) {
		notices = append(notices, fmt.Sprintf("%s(%s): ", o.Kind, o.Name)+fmt.Sprintf(format, args...))
	}
	isProvided := o.Kind == mqsc.KindSub && o.Text("DESTCLAS") == "PROVIDED"
	switch {
	case strings.HasPrefix(o.Name, "SYSTEM.") && o.Kind != mqsc.KindQLocal: // every dump has these
	case o.Kind == mqsc.KindTopic && o.Text("TOPICSTR") == "":
		say("it has no TOPICSTR, so it has no effect.")
	case o.Kind == mqsc.KindSub && o.Text("TOPICSTR")+o.Text("TOPICOBJ") == "":
		say("it has neither TOPICSTR nor TOPICOBJ, so it gets nothing.")
	case o.Kind == mqsc.KindSub && o.Text("TOPICOBJ") != "" && !a.knowsTopic(o.Text("TOPICOBJ")):
		say("it gets nothing until TOPIC(%s) is defined, here or in a cluster.", o.Text("TOPICOBJ"))
	case isProvided && o.Text("DEST") == "":
		say("it has no DEST, so it gets nothing; give it one, or DESTCLAS(MANAGED).")
	case isProvided && o.Text("DESTQMGR") == "" && !a.knowsQueue(o.Text("DEST")):
		say("its DEST, %s, is not known yet. Until it is, each copy fails.", o.Text("DEST"))
	case o.Text("STREAMQ") != "" && !a.knowsQueue(o.Text("STREAMQ")):
		say("its STREAMQ, %s, is not known yet. Until it is, each copy fails.", o.Text("STREAMQ"))
	}
	return notices
}

func (a *Admin) knowsTopic(name string) bool {
	_, defined := a.manager.Object(mqsc.FamilyTopic, name)
	return defined || slices.ContainsFunc(a.manager.SharedTopics(), func(o mqsc.Object) bool { return o.Name == name })
}

func (a *Admin) knowsQueue(name string) bool {
	_, defined := a.manager.Object(mqsc.FamilyQueue, name)
	return defined || slices.ContainsFunc(a.manager.ClusterQueues(), func(q qmgr.ClusterQueue) bool { return q.Queue.Name == name })
}
