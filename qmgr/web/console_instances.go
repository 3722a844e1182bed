package web

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

// otherConsole is where another instance of a replicated queue manager serves the console while it is active.
type otherConsole struct {
	Instance string `json:"instance"`
	URL      string `json:"url"`
}

func (c *call) scheme() string {
	if c.request.TLS != nil {
		return "https"
	}
	return "http"
}

// otherConsoles leaves out an instance that has no HTTP port, or has never been met.
func (c *call) otherConsoles(group *qmgr.GroupStatus) []otherConsole {
	all := []otherConsole{}
	if group == nil {
		return all
	}
	for _, i := range group.Instances {
		if i.Name != group.Self && i.Listeners.HTTPPort != 0 {
			at := url.URL{Scheme: c.scheme(), Host: net.JoinHostPort(c.hostOf(i), strconv.Itoa(i.Listeners.HTTPPort)), Path: consolePath}
			all = append(all, otherConsole{i.Name, at.String()})
		}
	}
	return all
}

// hostOf returns the address that an instance listens on, or else the host by which the others know
// it: if it listens on every address, or if that host is a name, which a certificate is likelier to hold.
func (c *call) hostOf(i replica.InstanceStatus) string {
	bind, _ := netip.ParseAddr(i.Listeners.Bind)
	known, _ := netip.ParseAddr(i.Host())
	if !bind.IsValid() || bind.IsUnspecified() || c.request.TLS != nil && !known.IsValid() {
		return i.Host()
	}
	return i.Listeners.Bind
}

// isActive answers the console of another instance, and so any origin. It tells no more than /readyz does.
func (c *call) isActive() error {
	c.header().Set("Access-Control-Allow-Origin", "*")
	return c.writeJSON(http.StatusOK, c.backend != nil)
}

func (c *call) greetingOnStandby() error {
	return c.writeJSON(http.StatusOK, greeting{Manager: c.standby.Name, Replica: c.standby.PublicRefusal().Text})
}

func (c *call) consolesOnStandby() error {
	if err := c.admitOnStandby(); err != nil {
		return err
	}
	return c.writeJSON(http.StatusOK, c.otherConsoles(new(c.standby.Status())))
}
