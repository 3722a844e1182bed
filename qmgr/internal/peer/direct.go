package peer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// A direct channel joins two queue managers that need share no cluster: an SDR or
// SVR at one end, and an RCVR or RQSTR at the other.

const startedTable store.Table[string] = "started"

// Direct reports whether it is an SDR or SVR.
func (s *Sender) Direct() bool { return s.defined != nil && !s.defined.Clustered() }

// Addressless reports whether it is an SVR that only a requester can tell where to send.
func (s *Sender) Addressless() bool {
	return s.Direct() && s.defined.Conname == "" && s.channels.started[s.name] == ""
}

// MayStart reports whether a waiting message starts the channel. It does for a
// direct one that has been started, also after DISCINT or a restart, or that is triggered.
func (s *Sender) MayStart() bool {
	if _, started := s.channels.started[s.name]; started || !s.Direct() {
		return true
	}
	q := s.channels.config.Catalog.Queues[s.defined.TransmitQueue]
	return q != nil && !s.Addressless() && q.Triggered && (q.TriggerData == "" || q.TriggerData == s.name)
}

// SenderFrom returns the SDR or SVR that serves a transmission queue: of several, the one in the best state. It may be nil.
func (c *Channels) SenderFrom(transmitQueue string) *Sender {
	all := slices.DeleteFunc(slices.Collect(c.Senders()), func(s *Sender) bool { return !s.Direct() || s.defined.TransmitQueue != transmitQueue })
	if len(all) == 0 {
		return nil
	}
	readiness := func(s *Sender) int {
		if !s.MayStart() {
			return -1
		}
		return int(s.Tier())
	}
	return slices.MaxFunc(all, func(a, b *Sender) int { return cmp.Or(readiness(a)-readiness(b), cmp.Compare(b.name, a.name)) })
}

func (c *Channels) rememberStart(name, conname string) {
	c.started[name] = conname
	startedTable.Save(c.config.Store, name, conname)
	c.config.Store.Commit()
	c.config.Changed()
}

func (c *Channels) forgetStart(name string) {
	if _, started := c.started[name]; started {
		delete(c.started, name)
		startedTable.Delete(c.config.Store, name)
	}
}

// resumeDirect starts the direct channels that had been started when the queue manager last ran.
func (c *Channels) resumeDirect() {
	for name := range c.started {
		if s := c.senders[name]; s != nil {
			s.Use()
		}
	}
}

// request asks the other end of a requester to start sending. It releases the lock meanwhile.
func (c *Channels) request(requester *catalog.Channel) error {
	if !c.online {
		return nil
	}
	action := "START CHANNEL " + requester.Name
	ports := c.Ports()
	if len(ports) == 0 {
		return reason.Failed.Refuse(action, "the other end calls back, so %s needs a listener; start one, or run it with --port", c.config.Self.Name)
	}
	addresses, err := mqsc.ParseConname(requester.Conname)
	if err != nil {
		return reason.BadValue.Refuse(action, "%v", err)
	}
	return c.call(c.ctx, action, channel.Target{Addresses: addresses, Hello: channel.Hello{Purpose: channel.Request, Channel: requester.Name, Port: ports[0]}}, "")
}

// callBack starts a sender for a requester: to its own CONNAME, or, if it has none, to where the request came from.
func (c *Channels) callBack(hello channel.Hello, link *channel.Link) error {
	s := c.senders[hello.Channel]
	switch {
	case s == nil || !s.Direct():
		return fmt.Errorf("%s has no SDR or SVR named %q", c.config.Self.Name, hello.Channel)
	case c.stopped[s.name]:
		return fmt.Errorf("%s is stopped on %s", s.name, c.config.Self.Name)
	}
	host, _ := splitAddress(link.Address())
	c.rememberStart(s.name, fmt.Sprintf("%s(%d)", host, hello.Port))
	s.restart()
	return nil
}
