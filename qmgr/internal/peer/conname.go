package peer

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

// listenerAddress is where others reach a listener.
type listenerAddress struct {
	host string
	port int
}

// listenerAddresses returns that of this instance, and then those that the other instances will have when they are active.
// The active one comes first for senders of an earlier release, which wait for each address to fail.
func (c *Channels) listenerAddresses() []listenerAddress {
	own := c.listenerOf(replica.Listeners{Bind: c.config.Bind, ChannelPort: c.config.Port})
	if c.config.Group == nil {
		if isWildcard(own.host) {
			name, _ := os.Hostname() // blank after an error
			own.host = cmp.Or(name, own.host)
		}
		return []listenerAddress{own}
	}
	status, all := c.config.Group.Status(), []listenerAddress{own}
	for _, instance := range status.Instances {
		address := &all[0]
		if instance.Name != status.Self {
			all = append(all, c.listenerOf(instance.Listeners))
			address = &all[len(all)-1]
		}
		if isWildcard(address.host) {
			address.host = instance.Host()
		}
	}
	return all
}

// listenerOf returns where an instance with such a command line would listen.
func (c *Channels) listenerOf(flags replica.Listeners) listenerAddress {
	address := listenerAddress{flags.Bind, cmp.Or(flags.ChannelPort, catalog.DefaultPort)}
	if started := c.Listeners(); flags.ChannelPort == 0 && len(started) > 0 {
		address.port = started[0].Port
		if c.listeners.namesAddress[started[0].Name] {
			address.host = started[0].Address
		}
	}
	return address
}

func isWildcard(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "" || err == nil && ip.IsUnspecified()
}

// advertisedConname fills in what a receiver's CONNAME leaves out, once for each instance.
func (c *Channels) advertisedConname(conname string) string {
	return completeConname(conname, c.listenerAddresses())
}

// dialledConname fills in the hosts that a sender's CONNAME leaves out, with this one.
func (c *Channels) dialledConname(conname string) string {
	return completeConname(conname, c.listenerAddresses()[:1])
}

// completeConname may return more than MQSC lets an operator write. Every release reads a record's CONNAME at any length.
func completeConname(conname string, listeners []listenerAddress) string {
	var entries []string
	for part := range strings.SplitSeq(conname, ",") {
		port := strings.TrimSpace(part)
		if conname != "" && !strings.HasPrefix(port, "(") {
			entries = append(entries, part)
			continue
		}
		for _, l := range listeners {
			if entry := l.host + cmp.Or(port, fmt.Sprintf("(%d)", l.port)); !slices.Contains(entries, entry) {
				entries = append(entries, entry)
			}
		}
	}
	return strings.Join(entries, ",")
}

// splitAddress takes apart an address that ParseConname made, so it cannot fail.
func splitAddress(address string) (string, int) {
	host, digits, _ := net.SplitHostPort(address)
	number, _ := strconv.Atoi(digits)
	return host, number
}
