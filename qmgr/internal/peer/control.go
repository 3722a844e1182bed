package peer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

const stoppedTable store.Table[bool] = "stopped"

var errStoppedByOperator = errors.New("an operator stopped the channel")

// StopOptions are those of STOP CHANNEL.
type StopOptions struct {
	// Force does not wait for messages in doubt to be confirmed.
	Force bool
	// Inactive ends the connection but lets the channel start again when it is needed.
	Inactive bool
}

func (c *Channels) setStopped(name string, stopped bool) {
	switch {
	case stopped == c.stopped[name]:
		return
	case stopped:
		c.stopped[name] = true
		stoppedTable.Save(c.config.Store, name, true)
	default:
		delete(c.stopped, name)
		stoppedTable.Delete(c.config.Store, name)
	}
	c.config.Store.Commit()
	c.updatePauses()
	c.logUnconnected(name)
}

// ChannelDeleted forgets what an operator did to a channel. A cluster sender may live on as an automatic one.
func (c *Channels) ChannelDeleted(name string) {
	c.forgetStart(name)
	if c.senders[name] == nil {
		c.setStopped(name, false)
	}
}

// CheckChannel refuses a command that names no channel.
func (c *Channels) CheckChannel(action, name string) error {
	if _, defined := c.config.Catalog.Object(mqsc.FamilyChannel, name); !defined && c.senders[name] == nil {
		return reason.UnknownChannel.Refuse(action+" "+name, "DISPLAY CHANNEL(*) and DISPLAY CLUSQMGR(*) list them")
	}
	return nil
}

// StartChannel lifts a stop, and starts a sender or has it retry now. For a requester it releases the lock.
func (c *Channels) StartChannel(name string) error {
	if err := c.CheckChannel("START CHANNEL", name); err != nil {
		return err
	}
	s := c.senders[name]
	if s != nil && s.State() == Running {
		return reason.ChannelActive.Refuse("START CHANNEL "+name, "it is running already")
	}
	if s != nil && s.Addressless() && !c.stopped[name] {
		return reason.Failed.Refuse("START CHANNEL "+name, "it has no CONNAME; set one, or start the requester at the other end")
	}
	if s != nil && s.Direct() {
		if q := c.config.Catalog.Queues[s.defined.TransmitQueue]; q == nil || !q.Transmission {
			c.config.Log.Warn("the channel has nothing to send from: its XMITQ is not a local queue with USAGE(XMITQ)", "channel", name, "xmitq", s.defined.TransmitQueue)
		}
	}
	c.setStopped(name, false)
	if definition := c.config.Catalog.Receivers[name]; definition != nil && definition.Kind == mqsc.KindRqstr {
		return c.request(definition)
	}
	if s != nil && !s.Addressless() {
		if s.Direct() {
			c.rememberStart(name, c.started[name])
		}
		s.restart()
	}
	return nil
}

// StopChannel keeps a channel's messages from flowing. Cluster records still flow.
func (c *Channels) StopChannel(name string, o StopOptions) error {
	if err := c.CheckChannel("STOP CHANNEL", name); err != nil {
		return err
	}
	if c.stopped[name] && !o.Inactive && !o.Force {
		return reason.ChannelInactive.Refuse("STOP CHANNEL "+name, "it is stopped already")
	}
	c.setStopped(name, !o.Inactive)
	for _, r := range c.receivers {
		if r.name == name && o.Inactive {
			r.link.Close(errStoppedByOperator)
		}
	}
	s := c.senders[name]
	if s == nil {
		return nil
	}
	if o.Force || o.Inactive {
		s.endStreams()
	} else {
		s.endSettledStreams()
	}
	s.lastUse = time.Time{}
	if o.Inactive {
		c.forgetStart(name)
		s.disconnect(errStoppedByOperator)
	}
	s.announce()
	return nil
}

// ResetChannel ends a sender's streams, so that each lane settles with the receiver again and takes a new epoch.
func (c *Channels) ResetChannel(name string) error {
	if s := c.senders[name]; s != nil {
		s.endStreams()
	}
	return c.CheckChannel("RESET CHANNEL", name)
}

// StopReceivers stops the receivers in a cluster, or starts them again.
func (c *Channels) StopReceivers(clusterName string, stopped bool) {
	for name, definition := range c.config.Catalog.Receivers {
		if slices.Contains(definition.Clusters, clusterName) {
			c.setStopped(name, stopped)
		}
	}
}

// PingChannel checks that a sender's peer answers and admits it. It releases the lock meanwhile.
func (c *Channels) PingChannel(ctx context.Context, name string) error {
	action := "PING CHANNEL " + name
	s := c.senders[name]
	switch err := c.CheckChannel("PING CHANNEL", name); {
	case err != nil:
		return err
	case s == nil:
		return reason.Failed.Refuse(action, "it is a receiver; ping it from the sending end")
	case !c.online:
		return reason.Failed.Refuse(action, "%s is isolated or not yet started, and dials nobody", c.config.Self.Name)
	case s.blocked() != nil:
		return reason.Failed.Refuse(action, "%v", s.blocked())
	}
	target := s.target(cmp.Or(s.Settings().Conname, c.started[name]))
	target.Hello.Purpose = channel.Ping
	expected := ""
	if s.record != nil {
		expected = s.record.Name
	}
	return c.call(ctx, action, target, expected)
}

// call exchanges hellos with a queue manager, which must be the one expected, if any. It releases the lock meanwhile.
func (c *Channels) call(ctx context.Context, action string, target channel.Target, expected string) error {
	c.config.Lock.Unlock()
	defer c.config.Lock.Lock()
	switch answer, err := c.network.Call(ctx, target); {
	case err != nil:
		return reason.Failed.Refuse(action, "%v", err)
	case answer.Refusal != "":
		return reason.Failed.Refuse(action, "%s says: %s", answer.From.Name, answer.Refusal)
	case expected != "" && answer.From.Name != expected:
		return reason.Failed.Refuse(action, "the address of %s is answered by %s", expected, answer.From.Name)
	}
	return nil
}
