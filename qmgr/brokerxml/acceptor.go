package brokerxml

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// maxLocalAddress is the length of LOCLADDR.
const maxLocalAddress = 48

// An acceptor is a TCP port that takes AMQP clients.
type acceptor struct {
	endpoint
	secure, needsCertificate bool
	// values are the channel's attributes that other options stand for.
	values attributes
}

// acceptors returns those that take AMQP, and the ports of all.
func (r *reader) acceptors(top *element) (opened []acceptor, ports []uint64) {
	for _, e := range top.entries("acceptors", "acceptor") {
		name, _ := e.rawAttribute("name")
		label := fmt.Sprintf("acceptor %q", shorten(r.expand(name)))
		text := r.expand(e.rawText())
		base, query, _ := strings.Cut(text, "?")
		at, _, err := parseEndpoint(text)
		switch {
		case errors.Is(err, errNotTCP) || missingProperty(base) != "":
			r.skipWithNotice(e, "%s is not acted on: %v", label, err)
			continue
		case err != nil:
			r.fail(e, "%s: %v", label, err)
			continue
		}
		ports = append(ports, at.port)
		a, others, problem := readAcceptor(at, query)
		switch {
		case problem != "":
		case len(at.host) > maxLocalAddress:
			problem = fmt.Sprintf("its host has over %d characters; give its IP address", maxLocalAddress)
		case slices.ContainsFunc(opened, func(other acceptor) bool { return other.port == at.port }):
			problem = "an earlier acceptor has that port; give it another"
		}
		if problem != "" {
			r.addNotice(e, "%s (TCP port %d) is not opened: %s", label, at.port, problem)
			continue
		}
		opened = append(opened, a)
		r.addNotice(e, "%s is channel %s, for AMQP alone, so clients of other protocols must change to that; add its users with siding user add%s",
			label, a.channel(), onlyIf(a.secure, ", and put its certificate in the queue manager's tls folder"))
		r.noteOptions(e, label, others)
		if !a.secure && !a.loopback() {
			r.addNotice(e, "%s has no TLS, so its port will not open beyond loopback, as with --bind 0.0.0.0; add sslEnabled=true to it, "+
				"or give siding run --amqp-plaintext to send passwords and messages in the clear", label)
		}
	}
	return opened, ports
}

// readAcceptor also returns the options that it does not act on, and why the port stays shut, if it does.
func readAcceptor(at endpoint, query string) (a acceptor, others []option, problem string) {
	a.endpoint, a.values = at, attributes{}
	for _, o := range splitOptions(query) {
		switch o.name {
		case "protocols":
			if !slices.Contains(strings.Split(strings.ToUpper(strings.ReplaceAll(o.value, " ", "")), ","), "AMQP") {
				problem = "its protocols leave out AMQP, the only one that Siding speaks; change its clients to AMQP"
			}
		// What is not plainly false, such as a property with no value, keeps the restriction.
		case "sslEnabled":
			a.secure = !strings.EqualFold(o.value, "false")
		case "needClientAuth":
			a.needsCertificate = !strings.EqualFold(o.value, "false")
		default:
			if !a.take(o) {
				others = append(others, o)
			}
		}
	}
	return a, others, problem
}

// take sets the attribute that an option stands for. It reports false if there is none, or the attribute cannot have that value.
func (a acceptor) take(o option) bool {
	var attr mqsc.Attr
	value := o.value
	switch o.name {
	case "anycastPrefix":
		attr, value = "ANYPFX", quote(value)
	case "multicastPrefix":
		attr, value = "MULTIPFX", quote(value)
	case "connectionsAllowed":
		attr = "MAXINST"
	case "amqpIdleTimeout":
		attr = "AMQPKA"
	default:
		return false
	}
	n, _ := strconv.Atoi(o.value)
	if value == o.value && n <= 0 || missingProperty(value) != "" || !isCommand("ALTER CHANNEL(C) CHLTYPE(AMQP) "+bareAttribute(attr, value)) {
		return false
	}
	a.values[attr] = value
	return true
}

func (a acceptor) channel() string { return fmt.Sprintf("AMQP.%d", a.port) }

func (s *script) acceptor(a acceptor) {
	name, certificate := bareAttribute("CHANNEL", a.channel()), "SSLCAUTH(OPTIONAL)"
	if a.needsCertificate {
		certificate = "SSLCAUTH(REQUIRED)"
	}
	s.defined[definition{mqsc.FamilyChannel, a.channel()}] = true
	s.add("DEFINE", name, "CHLTYPE(AMQP)", fmt.Sprintf("PORT(%d)", a.port), quotedAttribute("LOCLADDR", a.host),
		onlyIf(a.secure, "SSLCIPH(ANY) "+certificate), largestMessages, a.values.String(), quotedAttribute("DESCR", importedDescription), "REPLACE")
	s.add("START", name, "IGNSTATE(YES)")
}
