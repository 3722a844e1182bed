package admin

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// wrongNameReasons are the failures that a mistyped name can cause.
var wrongNameReasons = []reason.Code{reason.UnknownObject, reason.UnknownChannel, reason.UnknownManager, reason.NoStatus, reason.BadValue}

// nearest returns a notice for each name in a failed command that is near to one which the caller may
// display. They are notices so that the report stays as programs written for runmqsc expect it.
func (a *Admin) nearest(who caller, c *mqsc.Command) (notices []string) {
	offer := func(name string, nearest []string) {
		for i := range nearest {
			nearest[i] = mqsc.Quoted(nearest[i])
		}
		if len(nearest) > 0 {
			notices = append(notices, mqsc.Quoted(name)+" is not known"+mqsc.DidYouMean(nearest))
		}
	}
	check := func(name string, nouns ...mqsc.Noun) {
		if name == "" || strings.HasSuffix(name, "*") {
			return
		}
		var known []string
		for _, noun := range nouns {
			known = append(known, a.namesOf(noun, c)...)
		}
		offer(name, mqsc.Nearest(name, known, func(name string) bool {
			return !slices.ContainsFunc(nouns, func(noun mqsc.Noun) bool { return allow(who, mqsc.Display, noun, name) != nil })
		}))
	}
	switch {
	case c.Noun == "ROUTE":
		offer(c.Name, a.manager.NearestDestinations(c.Name, func(name string) bool { return allow(who, mqsc.Display, c.Noun, name) == nil }))
	case c.Verb == mqsc.Define:
		check(c.Option("LIKE"), c.Noun)
	default:
		check(c.Name, c.Noun)
	}
	if to := c.Option("TO"); to != "" {
		offer(to, a.manager.NearestDestinations(to, func(name string) bool { return allow(who, mqsc.Display, "ROUTE", name) == nil }))
	}
	check(c.Option("CLUSTER"), "CLUSTER")
	check(c.Option("QMNAME"), "CLUSQMGR")
	check(c.Option("TOQLOCAL"), "QLOCAL")
	for _, name := range listed(c, "DOWN") {
		check(name, "CLUSQMGR", "CHANNEL")
	}
	return notices
}

// namesOf lists the names that could follow a noun in a command.
func (a *Admin) namesOf(noun mqsc.Noun, c *mqsc.Command) (names []string) {
	var family mqsc.Family
	switch of := nounTypes[noun]; {
	case noun == "CLUSQMGR" || noun == "CLUSTER" || of == "CHANNEL":
		for _, member := range a.manager.Members() {
			names = append(names, pick(of == "CHANNEL", member.Receiver.Name, pick(noun == "CLUSTER", member.Cluster, member.Name)))
		}
		if of != "CHANNEL" {
			return names
		}
		family = mqsc.FamilyChannel
	case noun == "QCLUSTER":
		for _, instance := range a.manager.ClusterQueues() {
			names = append(names, instance.Queue.Name)
		}
	case of == "QUEUE":
		family = mqsc.FamilyQueue
	case of == "LISTENER":
		family = mqsc.FamilyListener
	case len(c.Kinds()) > 0:
		family = c.Kinds()[0].Family()
	}
	for _, object := range a.manager.Objects(family) {
		names = append(names, object.Name)
	}
	return names
}
