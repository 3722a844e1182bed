package brokerxml

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

const (
	// Artemis's clusters have no name, so all members use this one.
	clusterName = "ARTEMIS"
	// importedDescription marks the channels, settings and diverts that a later version of the file may retire.
	importedDescription = "From broker.xml"

	largestMessages = "MAXMSGL(104857600)"
	// An Artemis queue has no bounds, and is chosen for each message.
	artemisQueueAttributes = "DEFBIND(NOTFIXED) DEFPRTY(4) MAXDEPTH(999999999) " + largestMessages
	// Artemis tries a peer for ever, at most two seconds apart.
	artemisRetries = "SHORTRTY(999999999) SHORTTMR(2)"
	defaultQueue   = "QLOCAL(SYSTEM.DEFAULT.LOCAL.QUEUE)"
	inCluster      = "CLUSTER(" + clusterName + ")"
	noCluster      = "CLUSTER(' ')"
)

// A broker is all that was read from a file.
type broker struct {
	acceptors []acceptor
	cluster   cluster
	queues    *queues
	settings  []*setting
	diverts   []divert
	security  security
	// mode, delay and window are blank unless they are given at the top level.
	mode, delay, window string
}

type definition struct {
	family mqsc.Family
	name   string
}

type script struct {
	text    bytes.Buffer
	defined map[definition]bool
}

// add writes a command, without its blank parts.
func (s *script) add(parts ...string) {
	s.text.WriteString(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ") + "\n")
}

func (b broker) script(whole bool) *script {
	s := &script{defined: map[definition]bool{}}
	joined, mode := b.cluster.joined(), b.mode
	if len(b.cluster.connections) > 0 {
		mode = cmp.Or(b.cluster.connections[0].mode, mode)
	}
	if whole {
		mode = cmp.Or(mode, "ON_DEMAND")
	}
	if whole || joined || mode != "" || b.delay != "" || b.window != "" {
		s.add("ALTER QMGR", bareAttribute("CLWLMODE", mode), bareAttribute("REDISTDL", b.delay), onlyIf(whole || joined || mode == "STRICT", "CLWLUSEQ(ANY)"),
			onlyIf(whole || joined, largestMessages), onlyIf(joined, "REPOS("+clusterName+")"), bareAttribute("DUPWIN", b.window))
	}
	if whole || joined {
		s.add("ALTER", defaultQueue, onlyIf(joined, inCluster), artemisQueueAttributes)
	}
	if joined {
		s.channel(b.cluster.receiver, mqsc.KindClusRcvr, *b.cluster.own, largestMessages)
		for _, contact := range b.cluster.contacts {
			s.channel(channelName("AT.", contact.host, contact.port), mqsc.KindClusSdr, contact, "CONTACT(YES)")
		}
	}
	for _, q := range b.queues.list {
		s.queue(q, b.cluster.membershipAttributes(q.address, mode, whole), whole)
	}
	for _, setting := range b.settings {
		s.setting(setting, whole)
	}
	for _, d := range b.diverts {
		s.divert(d)
	}
	for _, g := range b.security.grants {
		s.grant(g)
	}
	for _, a := range b.acceptors {
		s.acceptor(a)
	}
	return s
}

func (s *script) channel(name string, kind mqsc.Kind, at endpoint, extra string) {
	s.defined[definition{mqsc.FamilyChannel, name}] = true
	s.add("DEFINE", bareAttribute("CHANNEL", name), bareAttribute("CHLTYPE", string(kind)), inCluster,
		quotedAttribute("CONNAME", at.conname()), extra, artemisRetries, quotedAttribute("DESCR", importedDescription), "REPLACE")
}

// membershipAttributes returns the attributes that put an address's queues in the cluster, or keep them out.
func (c cluster) membershipAttributes(address, managerMode string, whole bool) string {
	if !c.joined() {
		return ""
	}
	for i, n := range c.connections {
		if n.covers(address) {
			if mode := cmp.Or(n.mode, onlyIf(whole, "ON_DEMAND")); i > 0 && mode != "" && mode != managerMode {
				return inCluster + " " + bareAttribute("CLWLMODE", mode)
			}
			return inCluster
		}
	}
	return noCluster
}

// queue defines a queue. A whole file replaces its objects. A fragment creates those that are missing, and alters the others.
func (s *script) queue(q queue, membership string, whole bool) {
	object, routing := quotedAttribute("QLOCAL", q.name), "ROUTING(ANYCAST)"
	if q.multicast {
		routing = "ROUTING(MULTICAST)"
	}
	address := onlyIf(q.address != q.name, q.address)
	define := []string{"DEFINE", object, quotedAttribute("ADDRESS", address), routing, quotedAttribute("FILTER", q.filter), onlyIf(q.oneConsumer, "NOSHARE"), q.delivery.String(), membership, artemisQueueAttributes}
	if whole {
		s.add(append(define, "REPLACE")...)
		return
	}
	s.add(append(define, "IGNSTATE(YES)")...)
	s.add("ALTER", object, bareAttribute("ADDRESS", quote(address)), routing, quotedAttribute("FILTER", q.filter), onlyIf(q.oneConsumer, "NOSHARE FORCE"), q.delivery.String(), membership)
}

func (s *script) setting(a *setting, whole bool) {
	object, values := quotedAttribute("ADDRSET", a.name), a.values.String()
	switch {
	case values == "":
	case whole:
		s.defined[definition{mqsc.FamilyAddrSet, a.name}] = true
		s.add("DEFINE", object, values, quotedAttribute("DESCR", importedDescription), "REPLACE")
	default:
		s.add("DEFINE", object, "IGNSTATE(YES)")
		s.add("ALTER", object, values)
	}
}

// Retire returns the commands that remove those of the given channels, ADDRSETs and
// DIVERTs that an earlier version of a whole file defined and this one does
// not. They go before Script. Queues are never removed, since they hold messages.
func (t *Translation) Retire(existing []mqsc.Object) []byte {
	var s script
	for _, o := range existing {
		family := o.Kind.Family()
		if !t.whole || o.Text("DESCR") != importedDescription || t.defined[definition{family, o.Name}] {
			continue
		}
		if o.Kind == mqsc.KindAMQP {
			s.add("STOP", quotedAttribute("CHANNEL", o.Name), "IGNSTATE(YES)")
		}
		if family == mqsc.FamilyChannel || family == mqsc.FamilyAddrSet || family == mqsc.FamilyDivert {
			s.add("DELETE", quotedAttribute(mqsc.Attr(family), o.Name))
		}
		if o.Kind == mqsc.KindClusRcvr && !t.broker.cluster.joined() {
			s.add("ALTER QMGR REPOS(' ')")
			s.add("ALTER", defaultQueue, noCluster)
		}
	}
	return s.text.Bytes()
}
