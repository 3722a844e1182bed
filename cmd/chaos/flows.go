//go:build linux

package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/siding-mq/siding/qmgr"
)

// members names the queue managers, one letter each.
const members = "ABCD"

// twoReceivers are the members to which a lane can move from one channel to another.
const twoReceivers = "BD"

const (
	deadQueue    = "DEAD"
	expiredQueue = "EXPIRED"
)

const (
	backedOut    qmgr.Reason = 2003
	queueFull    qmgr.Reason = 2053
	notAvailable qmgr.Reason = 2059
	// outcomeUnknown answers a command whose commit failed, and may yet have taken effect.
	outcomeUnknown qmgr.Reason = 2009
)

// A flow is the traffic to one address. Its sets of members are strings of their names.
type flow struct {
	address string
	// queues each get a copy. With none, the queue is named as the address.
	queues []string
	// attributes are for every instance, and special for those on one member.
	attributes string
	special    map[string]string
	// placed has the queues that do not follow hosts and attributes.
	placed map[string]placement
	// definitions are what else some members need for it.
	definitions []definition

	producers, hosts string
	// intermittent are the hosts whose consumers are away while the cluster settles, so what they leave must be redistributed.
	intermittent string
	// selectors has those of the consumers on some hosts. They test the property n, which is 0, 1 or 2.
	selectors map[string]string
	// aliasedOn are the members where the address is an alias of the one queue, and so a further hop.
	aliasedOn string
	// forwardTo makes each consumer put what it gets to another flow's address, in the same transaction.
	forwardTo string
	// weight is its share of the load.
	weight int

	// ordered means that nothing is rerouted, so each consumer sees each producer's messages in the order of their puts.
	ordered bool
	// top is the host that outranks the others.
	top string
	// local means that each message stays where it was put.
	local bool
	// together says which of its messages must reach one host.
	together binding
	// mayRefuse is the reason code with which a put may be refused.
	mayRefuse qmgr.Reason
	// deadLetters means that some messages expire, are rejected, or find their queue disabled.
	deadLetters bool
}

// A placement is the members that have a queue, and its attributes there.
type placement struct{ hosts, attributes string }

// A definition is a command for some members.
type definition struct{ on, command string }

// binding says which messages must all reach one host.
type binding uint8

const (
	unbound binding = iota
	byHandle
	byGroup
)

const (
	clustered = "CLUSTER(" + clusterName + ") "
	anywhere  = clustered + "CLWLUSEQ(ANY) "
	balanced  = anywhere + "DEFBIND(NOTFIXED) "
	multicast = balanced + "ROUTING(MULTICAST) "
)

var flows = []flow{
	{address: "RANKED", attributes: balanced, special: map[string]string{"C": "CLWLRANK(9)"}, producers: "AD", hosts: "CD", weight: 3, ordered: true, top: "C"},
	{address: "STANDBY", attributes: balanced, special: map[string]string{"D": "CLWLPRTY(9)"}, producers: "AB", hosts: "BCD", weight: 2},
	{address: "SHARED", attributes: balanced, producers: "AC", hosts: "BCD", weight: 3},
	{address: "BOUND", attributes: anywhere + "DEFBIND(OPEN)", producers: "AB", hosts: "BCD", weight: 2, ordered: true, together: byHandle},
	{address: "GROUPED", attributes: anywhere + "DEFBIND(GROUP)", producers: "D", hosts: "ABD", weight: 2, ordered: true, together: byGroup},
	{address: "NARROW", attributes: clustered, special: map[string]string{"B": "MAXDEPTH(40)"}, producers: "BC", hosts: "B", weight: 1, ordered: true, mayRefuse: queueFull},
	{address: "EXPIRING", attributes: balanced, producers: "BD", hosts: "ACD", weight: 2, deadLetters: true},
	{address: "DEMAND", attributes: clustered + "CLWLMODE(ON_DEMAND) REDISTDL(0)", producers: "AB", hosts: "BCD", intermittent: "BD", weight: 4},
	{address: "SELECTIVE", attributes: clustered + "CLWLMODE(ON_DEMAND) REDISTDL(10)", producers: "AD", hosts: "BCD", intermittent: "D", weight: 3,
		selectors: map[string]string{"B": "n = 0", "C": "n > 0", "D": "n < 2"}},
	{address: "GATE", aliasedOn: "BD", queues: []string{"BEYOND"}, attributes: balanced, producers: "AC", hosts: "AC", weight: 2},
	{address: "LOCAL", attributes: clustered + "CLWLMODE(OFF)", producers: "AC", hosts: "AC", weight: 1, ordered: true, local: true},
	{address: "SPILL", attributes: clustered + "CLWLMODE(OFF_WITH_REDISTRIBUTION) REDISTDL(20)", producers: "CD", hosts: "ACD", intermittent: "CD", weight: 3},
	{address: "STAGE", attributes: balanced, producers: "C", hosts: "AD", forwardTo: "SHARED", weight: 3},
	{address: "NEWS", queues: []string{"NEWS.1", "NEWS.2"}, attributes: multicast + "ADDRESS(NEWS)", producers: "B", hosts: "AC", weight: 1},
	{address: "DIRECT", producers: "C", hosts: "A", weight: 2, ordered: true}, // by the SDR channel that script defines
	// Three subscribers on A share each crossing, and one of them is often full. C's only one shares while the next flow's are on their way.
	{address: "price/fruit", queues: []string{"FRUIT.EXACT", "FRUIT.WILD", "FRUIT.SUB", "FRUIT.ALONE"}, producers: "BD", weight: 1, ordered: true,
		placed: map[string]placement{
			"FRUIT.EXACT": {"A", multicast + "ADDRESS('price/fruit')"},
			"FRUIT.WILD":  {"A", multicast + "ADDRESS('+/fruit') MAXDEPTH(200)"},
			"FRUIT.SUB":   {"A", "CLUSTER(' ')"},
			"FRUIT.ALONE": {"C", multicast + "ADDRESS('price/fruit')"},
		},
		definitions: []definition{
			{members, "DEFINE TOPIC(PRICE) TOPICSTR('price') " + clustered},
			{"A", "DEFINE SUB(FRUIT) TOPICSTR('price/fruit/#') DEST(FRUIT.SUB)"},
		}},
	{address: "price/veg", queues: []string{"VEG.ANY", "VEG.WILD"}, producers: "BC", weight: 1,
		placed:      map[string]placement{"VEG.ANY": {"ABD", balanced}, "VEG.WILD": {"D", multicast + "ADDRESS('+/veg')"}},
		definitions: []definition{{"C", "DEFINE SUB(VEG) TOPICSTR('price/veg') DEST(VEG.ANY)"}}},
	{address: "ORDERS", queues: []string{"ORDERS", "ORDERS.STREAM", "ORDERS.DIVERT"}, producers: "AB", weight: 1, ordered: true,
		placed: map[string]placement{
			"ORDERS":        {"B", balanced + "STREAMQ(ORDERS.STREAM) STRMQOS(MUSTDUP)"},
			"ORDERS.STREAM": {"D", balanced},
			"ORDERS.DIVERT": {"A", balanced},
		},
		definitions: []definition{{"AB", "DEFINE DIVERT(ORDERS) ADDRESS(ORDERS) FWDADDR(ORDERS.DIVERT) EXCLUSIV(NO)"}}},
}

func (f *flow) placementOf(queue string) placement {
	return cmp.Or(f.placed[queue], placement{f.hosts, f.attributes})
}

func (f *flow) queueNames() []string {
	if f.queues == nil {
		return []string{f.address}
	}
	return f.queues
}

// script returns the commands that set a member up for the flows.
func (c *cluster) script(m *member) []string {
	commands := []string{
		"ALTER QLOCAL(SYSTEM.DEFAULT.LOCAL.QUEUE)" + greatestDepth + longMessages,
		"ALTER QLOCAL(SYSTEM.CLUSTER.TRANSMIT.QUEUE)" + longMessages,
		"DEFINE QLOCAL(" + deadQueue + ")",
		"DEFINE QLOCAL(" + expiredQueue + ")",
		"ALTER QMGR PEERTMO(1) DEADQ(" + deadQueue + ") EXPIRYQ(" + expiredQueue + ")" + longMessages,
	}
	if strings.Contains(twoReceivers, m.name) {
		commands = append(commands, c.defineChannel("CLUSRCVR", m, ".2")+" BATCHSZ(7) DISCINT(1)", "ALTER QMGR DEFCLXQ(CHANNEL)")
	}
	for _, f := range flows {
		if strings.Contains(f.aliasedOn, m.name) {
			commands = append(commands, fmt.Sprintf("DEFINE QALIAS(%s) TARGET(%s) %s DEFBIND(NOTFIXED)", f.address, f.queues[0], clustered))
		}
		for _, d := range f.definitions {
			if strings.Contains(d.on, m.name) {
				commands = append(commands, d.command)
			}
		}
		for _, queue := range f.queueNames() {
			if p := f.placementOf(queue); strings.Contains(p.hosts, m.name) {
				commands = append(commands, fmt.Sprintf("DEFINE QLOCAL(%s) %s %s", queue, p.attributes, f.special[m.name]))
			}
		}
	}
	switch m.name {
	case "A":
		commands = append(commands, "DEFINE CHANNEL(C.A) CHLTYPE(RCVR)"+longMessages)
	case "C":
		commands = append(commands,
			"DEFINE QLOCAL(FOR.A) USAGE(XMITQ)",
			"DEFINE QREMOTE(DIRECT) RNAME(DIRECT) RQMNAME(A) XMITQ(FOR.A)",
			"DEFINE CHANNEL(C.A) CHLTYPE(SDR) XMITQ(FOR.A) "+c.addresses["A"]+quickRetries+longMessages,
			"START CHANNEL(C.A)")
	}
	return commands
}
