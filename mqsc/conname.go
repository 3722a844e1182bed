package mqsc

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

const defaultPort = "1414"

var (
	addressPattern = regexp.MustCompile(`^\s*([^\s()]*)\s*(?:\(\s*(\d+)\s*\))?\s*$`)
	hostPattern    = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
)

// ParseConname turns a CONNAME such as "h1(1414),h2" into host:port addresses.
// A blank one has none. An address that gives only its port has a blank host.
func ParseConname(conname string) ([]string, error) {
	if strings.TrimSpace(conname) == "" {
		return nil, nil
	}
	var addresses []string
	for part := range strings.SplitSeq(conname, ",") {
		match := addressPattern.FindStringSubmatch(part)
		if match == nil || !isHost(match[1]) && (match[1] != "" || match[2] == "") {
			return nil, fmt.Errorf("%q is not an address; write it as host(port)", part)
		}
		port, err := strconv.ParseUint(cmp.Or(match[2], defaultPort), 10, 16)
		if err != nil || port == 0 {
			return nil, fmt.Errorf("the port in %q must be from 1 to 65535", part)
		}
		host := strings.Trim(match[1], "[]")
		addresses = append(addresses, net.JoinHostPort(host, strconv.FormatUint(port, 10)))
	}
	return addresses, nil
}

func isHost(host string) bool {
	_, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil || hostPattern.MatchString(host)
}
