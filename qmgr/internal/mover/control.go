package mover

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

const stoppedTable store.Table[bool] = "stopped"

// StopOptions are those of STOP CHANNEL.
type StopOptions struct {
	// Force does not wait for messages in doubt to be confirmed.
	Force bool
	// Inactive ends the connection but lets the channel start again when it is needed.
	Inactive bool
}

func (m *Mover) setStopped(name string, stopped bool) {
	switch {
	case stopped == m.stopped[name]:
		return
	case stopped:
		m.stopped[name] = true
		stoppedTable.Save(m.Store, name, true)
	default:
		delete(m.stopped, name)
		stoppedTable.Delete(m.Store, name)
	}
	m.Store.Commit()
	m.updateHolds()
	m.logUnconnected(name)
}

// ChannelDeleted forgets what an operator did to a channel. A cluster sender may live on as an automatic one.
func (m *Mover) ChannelDeleted(name string) {
	m.disarm(name)
	if m.senders[name] == nil {
		m.setStopped(name, false)
	}
}

func (m *Mover) checkChannel(action, name string) error {
	if _, defined := m.Catalog.Object(mqsc.FamilyChannel, name); !defined && m.senders[name] == nil {
		return reason.UnknownChannel.Refuse(action+" "+name, "DISPLAY CHANNEL(*) and DISPLAY CLUSQMGR(*) list them")
	}
	return nil
}

// StartChannel lifts a stop, and starts a sender or has it retry now. For a requester it releases the lock.
func (m *Mover) StartChannel(name string) error {
	if err := m.checkChannel("START CHANNEL", name); err != nil {
		return err
	}
	s := m.senders[name]
	if s != nil && s.state() == Running {
		return reason.ChannelActive.Refuse("START CHANNEL "+name, "it is running already")
	}
	if s != nil && s.addressless() && !m.stopped[name] {
		return reason.Failed.Refuse("START CHANNEL "+name, "it has no CONNAME; set one, or start the requester at the other end")
	}
	if s != nil && s.direct() {
		if q := m.Catalog.Queues[s.defined.TransmitQueue]; q == nil || !q.Transmission {
			m.Log.Warn("the channel has nothing to send from: its XMITQ is not a local queue with USAGE(XMITQ)", "channel", name, "xmitq", s.defined.TransmitQueue)
		}
	}
	m.setStopped(name, false)
	if c := m.Catalog.Receivers[name]; c != nil && c.Kind == mqsc.KindRqstr {
		return m.request(c)
	}
	if s != nil && !s.addressless() {
		if s.direct() {
			m.arm(name, m.armed[name])
		}
		s.restart()
	}
	return nil
}

// restart has a sender try now, with its retries afresh.
func (s *sender) restart() {
	if s.exhausted() {
		s.failure = nil
	}
	s.hurry()
	s.use()
	s.show()
}

// StopChannel holds a channel's messages. Cluster records still flow.
func (m *Mover) StopChannel(name string, o StopOptions) error {
	if err := m.checkChannel("STOP CHANNEL", name); err != nil {
		return err
	}
	if m.stopped[name] && !o.Inactive && !o.Force {
		return reason.ChannelInactive.Refuse("STOP CHANNEL "+name, "it is stopped already")
	}
	m.setStopped(name, !o.Inactive)
	stopped := errors.New("an operator stopped the channel")
	for _, c := range m.incoming {
		if c.name == name && o.Inactive {
			c.link.Close(stopped)
		}
	}
	if s := m.senders[name]; s != nil {
		s.endStreams(o.Force || o.Inactive)
		if s.lastUse = (time.Time{}); o.Inactive {
			m.disarm(name)
			s.disconnect(stopped)
		}
		s.show()
	}
	return nil
}

// StopReceivers stops the receivers in a cluster, or starts them again.
func (m *Mover) StopReceivers(clusterName string, stopped bool) {
	for name, c := range m.Catalog.Receivers {
		if slices.Contains(c.Clusters, clusterName) {
			m.setStopped(name, stopped)
		}
	}
}

// PingChannel checks that a sender's peer answers and admits it. It releases the lock meanwhile.
func (m *Mover) PingChannel(ctx context.Context, name string) error {
	action := "PING CHANNEL " + name
	s := m.senders[name]
	switch err := m.checkChannel("PING CHANNEL", name); {
	case err != nil:
		return err
	case s == nil:
		return reason.Failed.Refuse(action, "it is a receiver; ping it from the sending end")
	case !m.online:
		return reason.Failed.Refuse(action, "%s is isolated or not yet started, and dials nobody", m.Self.Name)
	case s.blocked() != nil:
		return reason.Failed.Refuse(action, "%v", s.blocked())
	}
	target := s.target(cmp.Or(s.settings().Conname, m.armed[name]))
	target.Hello.Purpose = channel.Ping
	expected := ""
	if s.record != nil {
		expected = s.record.Name
	}
	return m.call(ctx, action, target, expected)
}

// call exchanges hellos with a queue manager, which must be the one expected, if any. It releases the lock meanwhile.
func (m *Mover) call(ctx context.Context, action string, target channel.Target, expected string) error {
	m.Lock.Unlock()
	defer m.Lock.Lock()
	switch answer, err := m.network.Call(ctx, target); {
	case err != nil:
		return reason.Failed.Refuse(action, "%v", err)
	case answer.Refusal != "":
		return reason.Failed.Refuse(action, "%s says: %s", answer.From.Name, answer.Refusal)
	case expected != "" && answer.From.Name != expected:
		return reason.Failed.Refuse(action, "the address of %s is answered by %s", expected, answer.From.Name)
	}
	return nil
}

// ResetChannel has each of a sender's lanes settle with the receiver again and take a new epoch.
func (m *Mover) ResetChannel(name string) error {
	if s := m.senders[name]; s != nil {
		s.endStreams(true)
		m.serveLanes()
	}
	return m.checkChannel("RESET CHANNEL", name)
}

// ResolveChannel settles, on an operator's word, the messages whose fate the
// channel cannot learn, and returns how many. It releases the lock meanwhile.
func (m *Mover) ResolveChannel(name string, arrived bool) (int, error) {
	var lanes []*lane
	for _, l := range m.lanes {
		if l.Channel == name {
			lanes = append(lanes, l)
		}
	}
	if len(lanes) == 0 {
		return 0, m.checkChannel("RESOLVE CHANNEL", name)
	}
	total := 0
	for _, l := range lanes {
		// A lane whose channel runs will learn the truth about what is in doubt by itself.
		if l.outbox == nil && (l.sender == nil || !l.sender.carries(l)) {
			l.settle(l.GiveUp)
		}
		for l.Unresolved() > 0 {
			count := 0
			l.settle(func() { count = l.Resolve(arrived, store.UnitMessages) })
			total += count
			if arrived {
				m.Queues.Discards.Add(discard.Resolved, count)
			}
			if err := m.Store.Wait(); err != nil {
				return total, err
			}
		}
	}
	if total > 0 {
		m.Log.Warn("an operator resolved messages in doubt", "channel", name, "messages", total, "arrived", arrived)
	}
	m.RecordsChanged()
	return total, nil
}
