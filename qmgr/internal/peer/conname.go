package peer

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
)

// completeConname fills in what a CONNAME leaves out from the listener.
func (c *Channels) completeConname(conname string) string {
	host, number := c.config.Bind, cmp.Or(c.config.Port, catalog.DefaultPort)
	if started := c.Listeners(); c.config.Port == 0 && len(started) > 0 {
		host, number = started[0].Address, started[0].Port
	}
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsUnspecified() {
		if name, err := os.Hostname(); err == nil {
			host = name
		}
	}
	if conname == "" {
		return fmt.Sprintf("%s(%d)", host, number)
	}
	parts := strings.Split(conname, ",")
	for i, part := range parts {
		part = strings.TrimSpace(part)
		if strings.HasPrefix(part, "(") {
			parts[i] = host + part
		}
	}
	return strings.Join(parts, ",")
}

// splitAddress takes apart an address that ParseConname made, so it cannot fail.
func splitAddress(address string) (string, int) {
	host, digits, _ := net.SplitHostPort(address)
	number, _ := strconv.Atoi(digits)
	return host, number
}
