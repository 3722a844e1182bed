package mover

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/member"
)

// incomingKey names an instance of a receiver channel: each sender has one.
type incomingKey struct {
	name    string
	member  cluster.QMID
	contact bool
}

// exchange is what both ends of a cluster channel do: swap records.
type exchange struct {
	mover   *Mover
	link    *channel.Link
	records *member.Peer
}

func (m *Mover) newExchange(link *channel.Link, clustered bool) exchange {
	if !clustered {
		return exchange{mover: m, link: link}
	}
	return exchange{m, link, m.Directory.Connect(link.Peer.Name, cluster.QMID(link.Peer.QMID), link.Send)}
}

func (e *exchange) close() {
	if e.records != nil {
		e.records.Close()
	}
}

// Control takes the peer's records.
func (e *exchange) Control(payload []byte) error {
	if e.records == nil {
		return errors.New("cluster records came over a channel that is in no cluster")
	}
	news, err := member.Decode(payload)
	if err != nil {
		return err
	}
	for _, text := range news.Selectors() {
		_, _ = e.mover.Compile(text) // only to have it cached: routing deals with one that is not valid
	}
	e.mover.Lock.Lock()
	defer e.mover.Lock.Unlock()
	return e.records.Receive(news)
}

// incoming is a connected receiver channel. The channel calls it without the lock.
type incoming struct {
	incomingKey
	exchange
	clusters []string
	port     int // where its sender listens, if it does
	hold     string
	shown    State // as last logged
	told     map[string]cluster.Demand
	traffic  Traffic
	// user, unless it is blank, limits where the peer may put. Refused says why it is no longer admitted.
	user    string
	refused error
}

// Admit decides on a hello.
func (m *Mover) Admit(hello channel.Hello, link *channel.Link) (channel.ReceiverSession, string, error) {
	m.Lock.Lock()
	defer m.Lock.Unlock()
	from := cluster.QMID(hello.From.QMID)
	switch {
	case !member.PlainName(hello.From.Name) || !member.PlainName(hello.From.QMID):
		return nil, "", errors.New("the hello has a malformed name")
	case from == m.self:
		return nil, "", fmt.Errorf("the CONNAME leads back to %s itself", m.Self.Name)
	}
	// A first contact is shown under a receiver of its cluster, beside any sender to that receiver.
	contact := hello.Channel == ""
	for name, c := range m.Catalog.Receivers {
		if contact && shareOne(c.Clusters, hello.Clusters) && (hello.Channel == "" || name < hello.Channel) {
			hello.Channel = name
		}
	}
	user, err := m.admit(hello, link)
	if err != nil {
		return nil, "", err
	}
	clustered := len(hello.Clusters) > 0
	if clustered {
		if err := m.Directory.Clash(hello.From.Name, from, hello.Receivers); err != nil {
			return nil, "", err
		}
	}
	m.heardFrom(hello.From)
	if hello.Purpose == channel.Greet {
		return nil, "", nil
	}
	if hello.Purpose == channel.Request {
		return nil, "", m.callBack(hello, link)
	}
	if hello.Channel == "" {
		return nil, "", fmt.Errorf("%s has no CLUSRCVR in cluster %q", m.Self.Name, hello.Clusters)
	}
	switch err := m.barred(hello.Channel, hello.Clusters); {
	case err == nil && hello.Purpose == channel.Survey && clustered:
		return nil, m.Guard.Report(user), nil
	case err != nil || hello.Purpose != channel.Run:
		return nil, "", err
	}
	key := incomingKey{hello.Channel, from, contact}
	if old := m.incoming[key]; old != nil {
		// Logged now, since its end may be reported after the new one's start.
		again := errors.New("the sender has connected again")
		old.logState(Inactive, again.Error())
		old.link.Close(again)
	}
	c := &incoming{incomingKey: key, exchange: m.newExchange(link, clustered), clusters: hello.Clusters, port: hello.Port, user: user, traffic: Traffic{Started: time.Now()}}
	c.hold = m.holdFor(c)
	link.SetHeartbeat(m.Catalog.Receivers[c.name].Heartbeat)
	m.incoming[key] = c
	c.advertise(m.Queues.Demand())
	c.logHold()
	return c, c.hold, nil
}

// barred says why a receiver channel cannot run, if it cannot.
func (m *Mover) barred(name string, clusters []string) error {
	switch c := m.Catalog.Receivers[name]; {
	case c == nil:
		return fmt.Errorf("%s has no receiver channel named %q; a sender must have its receiver's name, and a CONNAME that leads to that receiver's queue manager", m.Self.Name, name)
	case !c.Clustered() && len(clusters) > 0:
		return fmt.Errorf("%s of %s is a %s, which a cluster sender cannot use", name, m.Self.Name, c.Kind)
	case c.Clustered() && !shareOne(c.Clusters, clusters):
		return fmt.Errorf("receiver %s of %s has CLUSTER(%s), and its sender CLUSTER(%s); they must name the same cluster", name, m.Self.Name, strings.Join(c.Clusters, ","), strings.Join(clusters, ","))
	}
	return nil
}

// holdFor says why a connected channel may not carry messages. The connection
// stays, because records, which tell the sender what has changed, still flow.
func (m *Mover) holdFor(c *incoming) string {
	switch err := m.barred(c.name, c.clusters); {
	case c.refused != nil:
		return c.refused.Error()
	case err != nil:
		return err.Error()
	case m.closing:
		return channel.ErrStopping.Error()
	case m.stopped[c.name]:
		return fmt.Sprintf("receiver %s is stopped on %s; start it there with START CHANNEL", c.name, m.Self.Name)
	}
	return ""
}

func (m *Mover) updateHolds() {
	for _, c := range m.incoming {
		if hold := m.holdFor(c); hold != c.hold {
			c.hold = hold
			c.link.Hold(hold)
			c.logHold()
		}
	}
}

// heardFrom notes that a queue manager is up: connections to an earlier run of it
// are dead, and senders that wait to retry it need wait no longer.
func (m *Mover) heardFrom(peer channel.Identity) {
	restarted := func(link *channel.Link) {
		if link != nil && link.Peer.QMID == peer.QMID && link.Peer.Run != peer.Run {
			link.Close(errors.New(peer.Name + " has restarted"))
		}
	}
	for _, c := range m.incoming {
		restarted(c.link)
	}
	for _, s := range m.senders {
		restarted(s.link)
		// A sender that has yet to learn who is at its address may be for this one.
		if s.record == nil && s.defined != nil && (s.defined.Contact || s.direct()) || s.record != nil && s.record.Member == cluster.QMID(peer.QMID) {
			s.hurry()
		}
	}
}

// hears reports whether a member has a channel connected to this queue manager.
func (m *Mover) hears(member cluster.QMID) bool {
	for key := range m.incoming {
		if key.member == member {
			return true
		}
	}
	return false
}

// Held is never said to a receiver.
func (c *incoming) Held(string) {}

// Closed notes the end of the connection.
func (c *incoming) Closed(cause error) {
	m := c.mover
	m.Lock.Lock()
	defer m.Lock.Unlock()
	c.close()
	if m.incoming[c.incomingKey] == c {
		delete(m.incoming, c.incomingKey)
	}
	c.logState(Inactive, fmt.Sprint(cause))
}
