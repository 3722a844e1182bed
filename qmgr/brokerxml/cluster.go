package brokerxml

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A cluster is the one cluster that all of a file's cluster connections are merged into.
type cluster struct {
	connections []connection
	own         *endpoint // nil if this member cannot join
	receiver    string
	contacts    []endpoint
}

func (c cluster) joined() bool { return c.own != nil }

type connection struct {
	*element
	own      *endpoint
	contacts []endpoint
	mode     string // "" if it names none
	// prefixes choose the addresses to share. One that starts with ! excludes.
	prefixes []string
}

func (c connection) covers(address string) bool {
	included, restricted := false, false
	for _, prefix := range c.prefixes {
		if excluded, ok := strings.CutPrefix(prefix, "!"); !ok {
			included, restricted = included || strings.HasPrefix(address, prefix), true
		} else if strings.HasPrefix(address, excluded) {
			return false
		}
	}
	return included || !restricted
}

// connectors are read when something refers to them, so that one which only
// serves a bridge cannot fail the file.
type connectors struct {
	byName map[string]*element
	used   map[string]bool
}

func (r *reader) cluster(top *element, acceptorPorts []uint64) cluster {
	known := connectors{map[string]*element{}, map[string]bool{}}
	for _, e := range top.entries("connectors", "connector") {
		if name, ok := r.required(e, "name"); ok && known.byName[name] != nil {
			r.fail(e, "connector %q was already given on line %d: expected each name only once", shorten(name), known.byName[name].line)
		} else if ok {
			known.byName[name] = e
		}
	}
	var c cluster
	for _, e := range top.entries("cluster-connections", "cluster-connection") {
		c.connections = append(c.connections, r.connection(e, known))
	}
	for _, e := range top.entries("cluster-connections", "cluster-connection-uri") {
		c.connections = append(c.connections, r.connectionURI(e, known))
	}
	for name, e := range known.byName {
		if !known.used[name] {
			e.skipped = true
			r.addHarmless(e, "connector %q is not acted on: no cluster connection refers to it", shorten(name))
		}
	}
	r.chooseEndpoints(&c, acceptorPorts)
	return c
}

// chooseEndpoints settles this member's own address and those that it first calls.
func (r *reader) chooseEndpoints(c *cluster, acceptorPorts []uint64) {
	seen := map[endpoint]bool{}
	for _, n := range c.connections {
		switch {
		case n.own == nil:
			r.addNotice(n.element, "<%s> has no tcp:// connector of its own, so it defines no channel; add <connector-ref> and the <connector> that it names", n.name)
			continue
		case c.joined():
			r.addNotice(n.element, "this <%s> joins the same cluster as the first, through the first one's connector; to keep two clusters apart, define the second in MQSC", n.name)
		default:
			c.own, c.receiver = n.own, channelName("TO.", n.own.host, n.own.port)
			if n.own.host == "" {
				c.receiver = channelName("TO.", r.Member, n.own.port)
			}
			if len(acceptorPorts) > 0 && !slices.Contains(acceptorPorts, n.own.port) {
				r.addNotice(n.element, "no acceptor has the port of this member's connector, %d; if that port is forwarded to another, give the other as siding run --port", n.own.port)
			}
		}
		seen[n.own.canonical()] = true
		if len(n.prefixes) > 0 {
			r.addNotice(n.element, "the prefixes in <address> choose among the queues of this file; a queue that is created automatically is always clustered, so declare those that must stay local")
		}
	}
	for _, n := range c.connections {
		for _, contact := range n.contacts {
			contact = contact.canonical()
			if !seen[contact] {
				seen[contact], c.contacts = true, append(c.contacts, contact)
			}
		}
	}
}

func (r *reader) connection(e *element, known connectors) connection {
	e.rawAttribute("name") // the members of one cluster need not agree on it
	c := connection{element: e, mode: r.mode(e)}
	if name, ref := r.text(e, "connector-ref"); ref != nil {
		c.own = r.connector(ref, name, known)
	}
	for _, ref := range e.listEntries("static-connectors", "connector-ref") {
		if name, ok := r.expandOrFail(ref, ref.rawText()); ok {
			if contact := r.connector(ref, name, known); contact != nil {
				c.contacts = append(c.contacts, *contact)
			}
		}
	}
	if group := r.onlyChild(e, "discovery-group-ref"); group != nil {
		r.skipWithNotice(group, "<discovery-group-ref> is not acted on: %s", noDiscovery)
	}
	prefixes, _ := r.text(e, "address")
	c.prefixes = splitList(prefixes)
	if hops, at := r.number(e, "max-hops", 0, "a whole number, 0 or more"); at != nil {
		r.limitHops(&c, at, "<max-hops>", hops)
	}
	return c
}

const noDiscovery = "Siding does not discover members. Add a <connector> for any other member, and write instead " +
	"<static-connectors><connector-ref>its name</connector-ref></static-connectors>"

func (r *reader) limitHops(c *connection, e *element, label string, hops int64) {
	switch {
	case hops == 0 && c.mode != "OFF":
		c.mode = "OFF"
		r.addNotice(e, "%s is 0, with which Artemis forwards nothing, so the mode is OFF; write 1 to balance messages", label)
	case hops > 1:
		r.addNotice(e, "%s is not acted on: every member connects directly to every other, so see that each can reach all the others", label)
	}
}

// connectionURI reads static://(tcp://a:1,tcp://b:2)?connectorName=own;... and multicast://group?....
func (r *reader) connectionURI(e *element, known connectors) connection {
	e.rawAttribute("name")
	c := connection{element: e}
	uri, ok := r.required(e, "address")
	if !ok {
		return c
	}
	_, query, _ := strings.Cut(uri[strings.LastIndex(uri, ")")+1:], "?")
	if members, static := strings.CutPrefix(uri, "static://("); static {
		members, _, _ = strings.Cut(members, ")")
		for _, member := range splitList(members) {
			if contact := r.endpoint(e, "<"+e.name+">", member); contact != nil {
				c.contacts = append(c.contacts, *contact)
			}
		}
	} else {
		r.addNotice(e, "the discovery group of <%s> is not acted on: Siding does not discover members. Write instead static://(tcp://host:port) with any other member", e.name)
	}
	var ignored []option
	noHops := false
	for _, o := range splitOptions(query) {
		switch {
		case o.name == "connectorName":
			c.own = r.connector(e, o.value, known)
		case o.name == "messageLoadBalancingType":
			c.mode = r.checkedMode(e, o.name+" in <"+e.name+">", o.value)
		case o.name == "address":
			c.prefixes = splitList(o.value)
		case o.name == "maxHops" && (o.value == "0" || o.value == "1"):
			noHops = o.value == "0"
		default:
			ignored = append(ignored, o)
		}
	}
	if noHops {
		r.limitHops(&c, e, "maxHops", 0)
	}
	r.noteOptions(e, "<"+e.name+">", ignored)
	return c
}

// connector follows a reference. A fragment may well leave out all the
// connectors, but a name that is not among those given is a mistake.
func (r *reader) connector(ref *element, name string, known connectors) *endpoint {
	e := known.byName[name]
	switch {
	case len(known.byName) == 0:
		r.addNotice(ref, "the reference to connector %q is not acted on: the file has no <connectors>; add them", shorten(name))
		return nil
	case e == nil:
		r.fail(ref, "<%s> names the connector %q: expected the name of one of the <connectors>", ref.name, shorten(name))
		return nil
	}
	known.used[name] = true
	return r.endpoint(e, fmt.Sprintf("connector %q", shorten(name)), r.expand(e.rawText()))
}

func (r *reader) endpoint(e *element, label, url string) *endpoint {
	at, options, err := parseEndpoint(url)
	switch {
	case errors.Is(err, errNotTCP):
		r.addNotice(e, "%s is not acted on: %v", label, err)
		return nil
	case err != nil:
		r.fail(e, "%s: %v", label, err)
		return nil
	case len(options) > 0:
		r.addNotice(e, "not acted on in %s: %s. Channels always use QUIC with mutual TLS, so copy cluster.key to each member", label, strings.Join(options, ", "))
	}
	return &at
}

func splitList(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}
