package brokerxml

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// maxLocalAddress is the length of LOCLADDR.
const maxLocalAddress = 48

// An acceptor is a TCP port that takes AMQP clients.
type acceptor struct {
	endpoint
	secure, needsCertificate bool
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
			problem = "an earlier acceptor has that port"
		}
		if problem != "" {
			r.addNotice(e, "%s (TCP port %d) is not opened: %s", label, at.port, problem)
			continue
		}
		opened = append(opened, a)
		r.addNotice(e, "%s is channel %s, for AMQP alone; its clients need siding user add and SET AUTHREC%s%s", label, a.channel(),
			onlyIf(a.secure, ", and its certificate goes in the queue manager's tls folder"), listAfter("; not acted on: ", others))
		if !a.secure && !a.loopback() {
			r.addNotice(e, "%s has no TLS, so its port will not open beyond loopback, as with --bind 0.0.0.0; add sslEnabled=true to it, "+
				"or give siding run --amqp-plaintext to send passwords and messages in the clear", label)
		}
	}
	return opened, ports
}

// readAcceptor also returns the names of the options that it does not act on, and why the port stays shut, if it does.
func readAcceptor(at endpoint, query string) (a acceptor, others []string, problem string) {
	a.endpoint = at
	for _, o := range splitOptions(query) {
		switch o.name {
		case "protocols":
			if !slices.Contains(strings.Split(strings.ToUpper(strings.ReplaceAll(o.value, " ", "")), ","), "AMQP") {
				problem = "its protocols leave out AMQP, the only one that Siding speaks"
			}
		// What is not plainly false, such as a property with no value, keeps the restriction.
		case "sslEnabled":
			a.secure = !strings.EqualFold(o.value, "false")
		case "needClientAuth":
			a.needsCertificate = !strings.EqualFold(o.value, "false")
		default:
			others = append(others, shorten(o.name))
		}
	}
	return a, others, problem
}

func (a acceptor) channel() string { return fmt.Sprintf("AMQP.%d", a.port) }

func (s *script) acceptor(a acceptor) {
	name, certificate := bareAttribute("CHANNEL", a.channel()), "SSLCAUTH(OPTIONAL)"
	if a.needsCertificate {
		certificate = "SSLCAUTH(REQUIRED)"
	}
	s.defined[definition{mqsc.FamilyChannel, a.channel()}] = true
	s.add("DEFINE", name, "CHLTYPE(AMQP)", fmt.Sprintf("PORT(%d)", a.port), quotedAttribute("LOCLADDR", a.host),
		onlyIf(a.secure, "SSLCIPH(ANY) "+certificate), largestMessages, quotedAttribute("DESCR", importedDescription), "REPLACE")
	s.add("START", name, "IGNSTATE(YES)")
}
