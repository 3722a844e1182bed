package amqp

import (
	"cmp"
	"crypto/tls"
	"net/netip"
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

// failoverServerList is the property of an open that says where else the client may find the queue manager.
const failoverServerList = "failover-server-list"

// caller is what decides which addresses are of use to a client.
type caller struct {
	onLoopback bool
	// verifiesName means that it came over TLS and asked for a host by name. It will check the next certificate against what it is told.
	verifiesName bool
}

// otherInstances returns the failover-server-list, or nil if there is none to give.
func (c *connection) otherInstances() codec.Value {
	group := c.manager.Group()
	if group == nil || c.login.Channel == "" {
		return nil
	}
	address, _ := netip.ParseAddrPort(c.login.Address) // a login from anything else has failed
	from, scheme := caller{onLoopback: address.Addr().Unmap().IsLoopback()}, "amqp"
	if secure, ok := c.socket.(*tls.Conn); ok {
		from.verifiesName, scheme = secure.ConnectionState().ServerName != "", "amqps"
	}
	channel, _ := c.manager.Object(mqsc.FamilyChannel, c.login.Channel)
	hosts := otherHosts(group, channel.Text("LOCLADDR"), from)
	if len(hosts) == 0 {
		return nil
	}
	list := codec.List(nil)
	for _, host := range hosts {
		list = list.Value(codec.Map(nil).Symbol("network-host").String(host).Symbol("port").Int(int32(channel.Int("PORT"))).Symbol("scheme").String(scheme).Done())
	}
	return list.Done()
}

// otherHosts returns where the other instances will open a channel with that LOCLADDR. Qpid JMS replaces
// its own list with these, so none at all is better than some that the client could not use.
func otherHosts(group *qmgr.GroupStatus, localAddress string, from caller) (hosts []string) {
	var own string
	for _, instance := range group.Instances {
		host := hostOf(instance, localAddress, from)
		ip, err := netip.ParseAddr(host)
		switch {
		case instance.Name == group.Self:
			own = host
		case err == nil && from.verifiesName, (ip.IsLoopback() || host == "localhost") && !from.onLoopback:
			return nil
		case !slices.Contains(hosts, host):
			hosts = append(hosts, host)
		}
	}
	return slices.DeleteFunc(hosts, func(host string) bool { return host == own })
}

// hostOf returns the host that an instance listens on, or the one by which the other instances know it if that is of more use.
func hostOf(instance replica.InstanceStatus, localAddress string, from caller) string {
	host := cmp.Or(localAddress, instance.Listeners.Bind)
	ip, err := netip.ParseAddr(host)
	if host == "" || ip.IsUnspecified() || err == nil && localAddress == "" && from.verifiesName {
		return instance.Host()
	}
	return host
}
