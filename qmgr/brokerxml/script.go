package brokerxml

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

const (
	// Artemis's clusters have no name, so all members use this one.
	clusterName = "ARTEMIS"
	// origin marks the channels and settings that a later version of the file may retire.
	origin = "From broker.xml"

	anyLength = "MAXMSGL(104857600)"
	// An Artemis queue has no bounds, and is chosen for each message.
	likeArtemis = "DEFBIND(NOTFIXED) DEFPRTY(4) MAXDEPTH(999999999) " + anyLength
	// Artemis tries a peer for ever, at most two seconds apart.
	keepTrying = "SHORTRTY(999999999) SHORTTMR(2)"
	template   = "QLOCAL(SYSTEM.DEFAULT.LOCAL.QUEUE)"
	inCluster  = "CLUSTER(" + clusterName + ")"
	noCluster  = "CLUSTER(' ')"
)

// A broker is all that was read from a file.
type broker struct {
	acceptors   []acceptor
	cluster     cluster
	queues      queues
	settings    []*setting
	mode, delay string // if they stand outside any other element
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

func quote(text string) string { return "'" + strings.ReplaceAll(cmp.Or(text, " "), "'", "''") + "'" }

func when(condition bool, part string) string {
	if condition {
		return part
	}
	return ""
}

// word and named write an attribute, or nothing if its value is blank.
func word(attr mqsc.Attr, value string) string {
	return when(value != "", fmt.Sprintf("%s(%s)", attr, value))
}

func named(attr mqsc.Attr, value string) string { return when(value != "", word(attr, quote(value))) }

func (b broker) script(whole bool) *script {
	s := &script{defined: map[definition]bool{}}
	joined, mode := b.cluster.joined(), b.mode
	if len(b.cluster.connections) > 0 {
		mode = cmp.Or(b.cluster.connections[0].mode, mode)
	}
	if whole {
		mode = cmp.Or(mode, "ON_DEMAND")
	}
	if whole || joined || mode != "" || b.delay != "" {
		s.add("ALTER QMGR", word("CLWLMODE", mode), word("REDISTDL", b.delay), when(whole || joined || mode == "STRICT", "CLWLUSEQ(ANY)"),
			when(whole || joined, anyLength), when(joined, "REPOS("+clusterName+")"))
	}
	if whole || joined {
		s.add("ALTER", template, when(joined, inCluster), likeArtemis)
	}
	if joined {
		s.channel(b.cluster.receiver, mqsc.KindClusRcvr, *b.cluster.own, anyLength)
		for _, contact := range b.cluster.contacts {
			s.channel(channelName("AT.", contact.host, contact.port), mqsc.KindClusSdr, contact, "CONTACT(YES)")
		}
	}
	for _, q := range b.queues.list {
		s.queue(q, b.cluster.sharing(q.address, mode, whole), whole)
	}
	for _, setting := range b.settings {
		s.setting(setting, whole)
	}
	for _, a := range b.acceptors {
		s.acceptor(a)
	}
	return s
}

func (s *script) channel(name string, kind mqsc.Kind, at endpoint, extra string) {
	s.defined[definition{mqsc.FamilyChannel, name}] = true
	s.add("DEFINE", word("CHANNEL", name), word("CHLTYPE", string(kind)), inCluster,
		named("CONNAME", at.conname()), extra, keepTrying, named("DESCR", origin), "REPLACE")
}

// sharing returns the attributes that put an address's queues in the cluster, or keep them out.
func (c cluster) sharing(address, managerMode string, whole bool) string {
	if !c.joined() {
		return ""
	}
	for i, n := range c.connections {
		if n.covers(address) {
			if mode := cmp.Or(n.mode, when(whole, "ON_DEMAND")); i > 0 && mode != "" && mode != managerMode {
				return inCluster + " " + word("CLWLMODE", mode)
			}
			return inCluster
		}
	}
	return noCluster
}

// A whole file replaces its objects. A fragment creates those that are missing, and alters the others.
func (s *script) queue(q queue, sharing string, whole bool) {
	object, routing := named("QLOCAL", q.name), "ROUTING(ANYCAST)"
	if q.multicast {
		routing = "ROUTING(MULTICAST)"
	}
	address := when(q.address != q.name, q.address)
	define := []string{"DEFINE", object, named("ADDRESS", address), routing, named("FILTER", q.filter), when(q.exclusive, "NOSHARE"), sharing, likeArtemis}
	if whole {
		s.add(append(define, "REPLACE")...)
		return
	}
	s.add(append(define, "IGNSTATE(YES)")...)
	s.add("ALTER", object, word("ADDRESS", quote(address)), routing, named("FILTER", q.filter), when(q.exclusive, "NOSHARE FORCE"), sharing)
}

func (s *script) setting(a *setting, whole bool) {
	object := named("ADDRSET", a.pattern)
	values := []string{
		word("CLWLMODE", a.mode), word("REDISTDL", a.delay), named("DEADQ", a.dead), named("EXPIRYQ", a.expiry),
		word("BOTHRESH", a.attempts), word("AUTOCRT", a.createQueues), word("AUTOADDR", a.createAddresses),
	}
	switch {
	case strings.Join(values, "") == "":
	case whole:
		s.defined[definition{mqsc.FamilyAddrSet, a.pattern}] = true
		s.add(slices.Concat([]string{"DEFINE", object}, values, []string{named("DESCR", origin), "REPLACE"})...)
	default:
		s.add("DEFINE", object, "IGNSTATE(YES)")
		s.add(append([]string{"ALTER", object}, values...)...)
	}
}

// Retire returns the commands that remove those of the given channels and
// ADDRSETs that an earlier version of a whole file defined and this one does
// not. They go before Script. Queues are never removed, since they hold messages.
func (t *Translation) Retire(existing []mqsc.Object) []byte {
	var s script
	for _, o := range existing {
		family := o.Kind.Family()
		if !t.whole || o.Text("DESCR") != origin || t.defined[definition{family, o.Name}] {
			continue
		}
		if o.Kind == mqsc.KindAMQP {
			s.add("STOP", named("CHANNEL", o.Name), "IGNSTATE(YES)")
		}
		if family == mqsc.FamilyChannel || family == mqsc.FamilyAddrSet {
			s.add("DELETE", named(mqsc.Attr(family), o.Name))
		}
		if o.Kind == mqsc.KindClusRcvr && !t.broker.cluster.joined() {
			s.add("ALTER QMGR REPOS(' ')")
			s.add("ALTER", template, noCluster)
		}
	}
	return s.text.Bytes()
}
