package doctor

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

const checkUnreachable Check = "unreachable"

func (e *examination) outages() {
	for _, o := range e.Channels.Outages() {
		e.unreachable(o)
	}
}

// Unreachable returns a finding for each channel that a survey could not get through.
func Unreachable(p Patient, outages []peer.Outage) []Finding {
	return p.run(func(e *examination) {
		for _, o := range outages {
			e.unreachable(o)
		}
	})
}

func (e *examination) unreachable(o peer.Outage) {
	f := e.find(checkUnreachable, Problem, "%s cannot reach %s over %s at CONNAME('%s'): %s.", e.name, cmp.Or(o.Member, "the other end"), o.Channel, o.Conname, o.Cause)
	f.Key = o.Channel + " of " + e.name
	if o.Member != "" {
		f.Key, f.Members = o.Channel, append(f.Members, o.Member)
	}
	f.Facts = f.Key // the cause's words change from one attempt to the next
	switch {
	case o.Blocked:
		f.Advice = "If it is to stay blocked, release what waits for it and remove it with RESET CLUSTER, or stop the SDR or SVR. Otherwise remove the rule, or give it a new certificate."
		f.Run(e.name, "DISPLAY CHLAUTH(*) ALL")
	case o.Refused:
		f.Advice = "The address is answered, so put right what that refusal names. PING CHANNEL tries again."
	case o.Member == "":
		f.Advice = fmt.Sprintf("Start that queue manager, or correct the address, which DISPLAY LSSTATUS(*) ALL shows there, with ALTER CHANNEL('%s') CHLTYPE(%s) CONNAME('host(port)') on %s.", o.Channel, o.Kind, e.name)
	case o.Heard == "":
		var removals []string
		for _, name := range o.Clusters {
			removals = append(removals, fmt.Sprintf("RESET CLUSTER('%s') ACTION(FORCEREMOVE) QMNAME('%s')", name, o.Member))
		}
		f.Advice = fmt.Sprintf("Start %s: siding run %[1]s. If it is running, open that port, for UDP or TCP. If it has gone for good, RELEASE CLUSQMGR('%[1]s') wherever bound messages wait for it, then remove it on a full repository with %s.",
			o.Member, explain.Few(removals))
	case !strings.Contains(o.Heard, "("):
		f.Explanation += fmt.Sprintf(" %s is running, but does not listen.", o.Member)
		f.Advice = "Start its listener, or run it with --port."
	case slices.Contains(strings.Split(o.Conname, ","), o.Heard):
		f.Explanation += fmt.Sprintf(" %s is running, and listens on that port.", o.Member)
		f.Advice = "If nothing answers, open the port in the firewall, for UDP or TCP, and check that the listener's address (--bind or IPADDR) is not 127.0.0.1."
	default:
		f.Explanation += fmt.Sprintf(" %s is running, and is at %s.", o.Member, o.Heard)
		f.Advice = "Open that port for UDP or TCP or, if the CONNAME is wrong, correct it."
		f.Run(o.Member, "ALTER CHANNEL('%s') CHLTYPE(CLUSRCVR) CONNAME('%s')", o.Channel, o.Heard)
	}
	if o.Exhausted {
		f.Run(e.name, "START CHANNEL('%s')", o.Channel)
	}
}

// ports finds the receivers that advertise a port which nothing listens on. Behind address translation that may be right.
func (e *examination) ports() {
	for _, problem := range e.Channels.TCPProblems() {
		f := e.find("port", Warning, "Channels can come in to %s by UDP only: %s.", e.name, problem)
		f.Advice = "If a firewall may block UDP, free that port, then start the listener again or restart the queue manager."
	}
	open := e.Channels.Ports()
	for _, member := range e.Members() {
		addresses, _ := mqsc.ParseConname(member.Receiver.Conname)
		if member.Definition != explain.OwnReceiver || len(addresses) == 0 || e.Channels.Isolated() || slices.ContainsFunc(addresses, func(address string) bool {
			_, digits, _ := net.SplitHostPort(address)
			port, _ := strconv.Atoi(digits)
			return slices.Contains(open, port)
		}) {
			continue
		}
		r := member.Receiver
		f := e.find("port", Warning, "%s advertises CONNAME('%s') on %s, but does not listen on that port.", e.name, r.Conname, r.Name)
		f.Key, f.Advice = "port of "+r.Name, "Start a listener on it."
		if host, _, _ := net.SplitHostPort(addresses[0]); len(open) > 0 {
			f.Advice = fmt.Sprintf("Unless that port is forwarded, advertise %d, which it listens on.", open[0])
			f.Run(e.name, "ALTER CHANNEL('%s') CHLTYPE(CLUSRCVR) CONNAME('%s(%d)')", r.Name, host, open[0])
		}
	}
}

// PortClosed is the finding for a port that could not be opened.
func PortClosed(p Patient, cause error) []Finding {
	return p.run(func(e *examination) {
		e.find("port", Problem, "No channel can come in to %s: %v.", e.name, cause).Advice = "Free the port, then start the listener again or restart the queue manager."
	})
}
