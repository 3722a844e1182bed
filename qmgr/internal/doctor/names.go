package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/explain"
)

const (
	checkClusterName Check = "cluster-name"
	checkDeadQueue   Check = "deadq"
)

// mention is a definition that names a cluster.
type mention struct {
	object mqsc.Object
	attr   mqsc.Attr
}

func (m mention) String() string {
	if m.object.Kind == mqsc.KindQMgr {
		return "the queue manager's " + string(m.attr)
	}
	return fmt.Sprintf("%s %s", m.object.Kind, m.object.Name)
}

// alter returns the command that gives the attribute another value.
func (m mention) alter(value string) string {
	switch o := m.object; {
	case o.Kind == mqsc.KindQMgr:
		return fmt.Sprintf("ALTER QMGR %s('%s')", m.attr, value)
	case o.Kind.Family() == mqsc.FamilyChannel:
		return fmt.Sprintf("ALTER CHANNEL('%s') CHLTYPE(%s) %s('%s')", o.Name, o.Kind, m.attr, value)
	}
	return fmt.Sprintf("ALTER %s('%s') %s('%s')", m.object.Kind, m.object.Name, m.attr, value)
}

// mentions returns the definitions of some families by the value that they give an attribute.
func (e *examination) mentions(into map[string][]mention, attr mqsc.Attr, families ...mqsc.Family) map[string][]mention {
	for _, family := range families {
		for o := range e.definitions(family) {
			if name := o.Text(attr); name != "" && !o.IsTemplate() {
				into[name] = append(into[name], mention{o, attr})
			}
		}
	}
	return into
}

// mistyped adds a finding whose fix is the nearest of some names, if one is near.
func (e *examination) mistyped(check Check, by []mention, name string, known []string, fault, otherwise string) {
	var holders []string
	for _, m := range by {
		holders = append(holders, m.String())
	}
	f := e.find(check, Problem, "On %s, %s is named by %s, but %s.", e.name, name, explain.Few(holders), fault)
	f.Advice = otherwise
	if nearest := mqsc.Nearest(name, known, nil); len(nearest) > 0 {
		f.Advice = "Did you mean " + nearest[0] + "? If not: " + strings.ToLower(otherwise[:1]) + otherwise[1:]
		for _, m := range by {
			f.Commands = append(f.Commands, explain.Command{Manager: e.name, Text: m.alter(nearest[0])})
		}
	}
}

// clusterNames finds the clusters that definitions name, and that this queue manager cannot be a member of.
func (e *examination) clusterNames() {
	named := e.mentions(e.mentions(map[string][]mention{}, "REPOS", mqsc.FamilyQMgr), "CLUSTER", mqsc.FamilyChannel, mqsc.FamilyQueue, mqsc.FamilyTopic)
	received, joined := map[string]bool{}, map[string]bool{}
	for _, c := range e.Catalog.Receivers {
		for _, name := range c.Clusters {
			received[name] = true
		}
	}
	for _, c := range e.Catalog.Senders {
		for _, name := range c.Clusters {
			joined[name] = true
		}
	}
	for r := range e.Directory.Live() {
		joined[r.Cluster] = joined[r.Cluster] || r.Repository
	}
	// If two cluster names are nearly alike, the one that only a receiver uses is the likelier typing mistake.
	blamed := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(received)) {
		if joined[name] {
			continue
		}
		others := slices.DeleteFunc(slices.Collect(maps.Keys(named)), func(other string) bool { return !joined[other] && !e.Directory.IsRepository(other) })
		if nearest := mqsc.Nearest(name, others, nil); len(nearest) > 0 {
			blamed[nearest[0]] = true
		}
		if by := named[name]; len(by) > 0 {
			e.mistyped(checkClusterName, by, name, others, "nothing leads to a full repository of that cluster", "Define a CLUSSDR to one, or make this one with ALTER QMGR REPOS.")
		}
		delete(received, name)
		blamed[name] = true
	}
	for name, by := range named {
		if !received[name] && !blamed[name] {
			e.mistyped(checkClusterName, by, name, slices.Collect(maps.Keys(received)), e.name+" has no CLUSRCVR in that cluster, so it is no member of it", "Define a CLUSRCVR in it.")
		}
	}
	var lists []string
	for _, o := range e.Catalog.Objects(mqsc.FamilyNamelist) {
		lists = append(lists, o.Name)
	}
	for name, by := range e.mentions(e.mentions(map[string][]mention{}, "REPOSNL", mqsc.FamilyQMgr), "CLUSNL", mqsc.FamilyChannel, mqsc.FamilyQueue) {
		if !slices.Contains(lists, name) {
			e.mistyped(checkClusterName, by, name, lists, "there is no such NAMELIST", "Define it.")
		}
	}
}

// deadQueues finds a missing DEADQ, and the queues for dead, expired and rejected messages that do not exist.
func (e *examination) deadQueues() {
	if settings, _ := e.Catalog.Object(mqsc.FamilyQMgr, ""); settings.Text("DEADQ") == "" {
		f := e.find(checkDeadQueue, Warning, "%s has no DEADQ, so a message that it cannot deliver holds up those behind it.", e.name)
		f.Advice = "Give it one."
		f.Run(e.name, "ALTER QMGR DEADQ(SYSTEM.DEAD.LETTER.QUEUE)")
	}
	for name, by := range e.mentions(e.mentions(map[string][]mention{}, "DEADADDR", mqsc.FamilyAddrSet), "EXPADDR", mqsc.FamilyAddrSet) {
		if len(e.Catalog.BoundTo(name)) == 0 {
			e.mistyped(checkDeadQueue, by, name, slices.Collect(maps.Keys(e.Catalog.Queues)), "that address has no local queue", "Define one with DEFINE QLOCAL('"+name+"').")
		}
	}
	named := map[string][]mention{}
	e.mentions(named, "DEADQ", mqsc.FamilyQMgr, mqsc.FamilyAddrSet)
	e.mentions(named, "EXPIRYQ", mqsc.FamilyQMgr, mqsc.FamilyAddrSet)
	e.mentions(named, "BOQNAME", mqsc.FamilyQueue)
	for name, by := range named {
		base := name
		if a := e.Catalog.Aliases[name]; a != nil && a.Kind == cluster.AliasQueue {
			base = a.Target
		}
		if e.Catalog.Queues[base] == nil {
			e.mistyped(checkDeadQueue, by, name, slices.Collect(maps.Keys(e.Catalog.Queues)), "it is not a local queue or an alias of one", "Define it with DEFINE QLOCAL('"+name+"').")
		}
	}
}
