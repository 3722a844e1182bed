package peer

import (
	"errors"
	"maps"
	"slices"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/member"
)

// connection is what both ends of a channel have: a link, and on a cluster channel an exchange of records.
type connection struct {
	channels *Channels
	link     *channel.Link
	records  *member.Peer // nil outside a cluster
	// linkStatus is worked out once, since routing asks for a sender's status often.
	linkStatus LinkStatus
}

func (c *Channels) newConnection(link *channel.Link, clustered bool) connection {
	conn := connection{channels: c, link: link, linkStatus: c.describe(link)}
	if clustered {
		conn.records = c.config.Directory.Connect(link.Peer.Name, cluster.QMID(link.Peer.QMID), link.Send)
	}
	return conn
}

func (c *connection) closeRecords() {
	if c.records != nil {
		c.records.Close()
	}
}

// Control takes the peer's records and demand. Package channel calls it, without the lock.
func (c *connection) Control(payload []byte) error {
	if c.records == nil {
		return errors.New("cluster records came over a channel that is in no cluster")
	}
	news, err := member.Decode(payload)
	if err != nil {
		return err
	}
	config := &c.channels.config
	for _, text := range news.Selectors() {
		_, _ = config.Selectors.Compile(text) // only to have it cached: routing deals with one that is not valid
	}
	config.Lock.Lock()
	defer config.Lock.Unlock()
	return c.records.Receive(news)
}

// Publish brings this queue manager's own records up to date.
func (c *Channels) Publish() {
	receivers := map[string][]cluster.Receiver{}
	for _, definition := range c.config.Catalog.Receivers {
		for _, name := range definition.Clusters {
			advertised := definition.Receiver
			advertised.Conname = c.advertisedConname(definition.Conname)
			receivers[name] = append(receivers[name], advertised)
		}
	}
	c.config.Directory.Publish(receivers)
}

// Demand returns the consumers that a sender's peer has told of, by queue, or nil unless the channel is running.
func (c *Channels) Demand(name string) map[string]cluster.Demand {
	if s := c.senders[name]; s != nil && s.State() == Running && s.records != nil {
		return s.records.Demand
	}
	return nil
}

// NeedDemandOf says which members' demand is needed. Keeping a sender running to each is all that it takes to get it.
func (c *Channels) NeedDemandOf(members map[cluster.QMID]bool) { c.demandSources = members }

// AdvertiseDemand tells every queue manager with a channel to this one of the consumers here, if they have changed.
func (c *Channels) AdvertiseDemand() {
	if len(c.receivers) == 0 {
		return
	}
	demand := c.config.LocalDemand()
	for _, r := range c.receivers {
		r.advertise(demand)
	}
}

func (r *Receiver) advertise(demand map[string]cluster.Demand) {
	same := func(a, b cluster.Demand) bool {
		return a.Consumers == b.Consumers && a.All == b.All && a.MaxMessage == b.MaxMessage && slices.Equal(a.Selectors, b.Selectors)
	}
	if r.records == nil {
		return
	}
	if r.advertised == nil || !maps.EqualFunc(r.advertised, demand, same) {
		r.advertised = demand
		r.records.Advertise(demand)
	}
}
