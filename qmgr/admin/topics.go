package admin

import (
	"cmp"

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

func asksFor(command *mqsc.Command, maker explain.Maker) bool {
	which := command.Option("SUBTYPE")
	return which == "ALL" || which == string(maker) || which == "USER" && maker != explain.Proxy
}

// subscriptions returns the SUBs, and the other subscriptions as if they were SUBs.
func (a *Admin) subscriptions(command *mqsc.Command) (records []mqsc.Object) {
	live := map[string]qmgr.SubscriptionStatus{}
	for _, s := range a.manager.Subscriptions() {
		if s.IsDefined {
			live[s.Name] = s
		} else if asksFor(command, s.Maker) {
			records = append(records, mqsc.Object{Kind: mqsc.KindSub, Name: s.Name, Values: values{
				"SUBID": s.ID, "SUBTYPE": string(s.Maker), "DURABLE": pick(s.Durable, "YES", "NO"), "SUBUSER": s.User,
				"TOPICSTR": s.Topic, "DEST": s.Queue, "DESTQMGR": s.Manager, "SELECTOR": s.Selector,
			}})
		}
	}
	if !asksFor(command, explain.Operator) {
		return records
	}
	for _, o := range a.definitions(command, mqsc.KindSub) {
		s, isLive := live[o.Name]
		v := values{"SUBID": s.ID, "SUBTYPE": string(explain.Operator), "DURABLE": "YES"}
		if isLive && command.Option("DISTYPE") == "RESOLVED" {
			v["TOPICSTR"], v["DEST"] = s.Topic, s.Queue
		}
		records = append(records, o.With(v))
	}
	return records
}

func (a *Admin) subscriptionStatuses(command *mqsc.Command) (records []mqsc.Object) {
	for _, s := range a.manager.Subscriptions() {
		if asksFor(command, s.Maker) {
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
