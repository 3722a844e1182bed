package mover

import (
	"fmt"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// A direct channel joins two queue managers that need share no cluster: an SDR or
// SVR at one end, and an RCVR or RQSTR at the other.

const armedTable store.Table[string] = "started"

func (s *sender) direct() bool { return s.defined != nil && !s.defined.Clustered() }

// addressless reports whether it is an SVR that only a requester can tell where to send.
func (s *sender) addressless() bool {
	return s.direct() && s.defined.Conname == "" && s.mover.armed[s.name] == ""
}

// mayStart reports whether a waiting message starts the channel. It does for a
// direct one that has been started, also after DISCINT or a restart, or that is triggered.
func (s *sender) mayStart() bool {
	if _, armed := s.mover.armed[s.name]; armed || !s.direct() {
		return true
	}
	q := s.mover.Catalog.Queues[s.defined.TransmitQueue]
	return q != nil && !s.addressless() && q.Triggered && (q.TriggerData == "" || q.TriggerData == s.name)
}

func (m *Mover) arm(name, conname string) {
	m.armed[name] = conname
	armedTable.Save(m.Store, name, conname)
	m.Store.Commit()
	m.routingChanged()
}

func (m *Mover) disarm(name string) {
	if _, armed := m.armed[name]; armed {
		delete(m.armed, name)
		armedTable.Delete(m.Store, name)
	}
}

// resume starts the direct channels that had been started when the queue manager last ran.
func (m *Mover) resume() {
	for name := range m.armed {
		if s := m.senders[name]; s != nil {
			s.use()
		}
	}
}

// request asks the other end of a requester to start sending. It releases the lock meanwhile.
func (m *Mover) request(c *catalog.Channel) error {
	if !m.online {
		return nil
	}
	action := "START CHANNEL " + c.Name
	ports := m.Ports()
	if len(ports) == 0 {
		return reason.Failed.Refuse(action, "the other end calls back, so %s needs a listener; start one, or run it with --port", m.Self.Name)
	}
	addresses, err := mqsc.ParseConname(c.Conname)
	if err != nil {
		return reason.BadValue.Refuse(action, "%v", err)
	}
	return m.call(m.ctx, action, channel.Target{Addresses: addresses, Hello: channel.Hello{Purpose: channel.Request, Channel: c.Name, Port: ports[0]}}, "")
}

// callBack starts a sender for a requester: to its own CONNAME, or, if it has none, to where the request came from.
func (m *Mover) callBack(hello channel.Hello, link *channel.Link) error {
	s := m.senders[hello.Channel]
	switch {
	case s == nil || !s.direct():
		return fmt.Errorf("%s has no SDR or SVR named %q", m.Self.Name, hello.Channel)
	case m.stopped[s.name]:
		return fmt.Errorf("%s is stopped on %s", s.name, m.Self.Name)
	}
	host, _ := splitAddress(link.Address())
	m.arm(s.name, fmt.Sprintf("%s(%d)", host, hello.Port))
	s.restart()
	return nil
}
