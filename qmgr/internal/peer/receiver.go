package peer

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/xmitq"
)

// receiverKey names an instance of a receiver channel: each sender has one.
type receiverKey struct {
	name   string
	member cluster.QMID
	// contact marks a sender that does not yet know its receiver's name.
	contact bool
}

// Receiver is the receiving end of one connected channel.
type Receiver struct {
	receiverKey
	connection
	clusters []string
	port     int // where its sender listens, if it does
	// pause is why it takes no messages, if it does not.
	pause      string
	logged     State
	advertised map[string]cluster.Demand
	traffic    Traffic
	user       string
	// expelled says why the peer is no longer admitted, if it is not.
	expelled error
}

// Member returns the QMID of the queue manager that sends.
func (r *Receiver) Member() cluster.QMID { return r.member }

// Link returns its connection.
func (r *Receiver) Link() *channel.Link { return r.link }

// Definition returns the channel's, or nil if it has been deleted.
func (r *Receiver) Definition() *catalog.Channel { return r.channels.config.Catalog.Receivers[r.name] }

// Clustered reports whether its sender is a cluster sender.
func (r *Receiver) Clustered() bool { return len(r.clusters) > 0 }

// Pause returns why it takes no messages, or "".
func (r *Receiver) Pause() string { return r.pause }

// User, unless it is blank, limits where the peer may put.
func (r *Receiver) User() string { return r.user }

// HearsFrom reports whether a member has a channel connected to this queue manager.
func (c *Channels) HearsFrom(member cluster.QMID) bool {
	for key := range c.receivers {
		if key.member == member {
			return true
		}
	}
	return false
}

// ReceiverFrom returns one that a queue manager is connected to, with a cluster sender or with another kind. It may be nil.
func (c *Channels) ReceiverFrom(member cluster.QMID, clustered bool) *Receiver {
	for key, r := range c.receivers {
		if key.member == member && r.Clustered() == clustered {
			return r
		}
	}
	return nil
}

// isConnected reports whether any sender is connected to a receiver channel.
func (c *Channels) isConnected(name string) bool {
	for key := range c.receivers {
		if key.name == name {
			return true
		}
	}
	return false
}

// acceptor decides on the hellos that come in. Package channel calls it without the lock.
type acceptor struct{ channels *Channels }

// Admit answers a hello, and makes a receiver if its purpose is to run a channel.
func (a acceptor) Admit(hello channel.Hello, link *channel.Link) (channel.ReceiverSession, string, error) {
	c := a.channels
	c.config.Lock.Lock()
	defer c.config.Lock.Unlock()
	contact := hello.Channel == ""
	if contact {
		hello.Channel = c.firstReceiverIn(hello.Clusters)
	}
	user, err := c.checkCaller(hello, link)
	if err != nil {
		return nil, "", err
	}
	c.heardFrom(link)
	switch {
	case hello.Purpose == channel.Greet:
		return nil, "", nil
	case hello.Purpose == channel.Request:
		return nil, "", c.callBack(hello, link)
	case hello.Channel == "":
		return nil, "", fmt.Errorf("%s has no CLUSRCVR in cluster %q", c.config.Self.Name, hello.Clusters)
	}
	switch err := c.checkReceiver(hello.Channel, hello.Clusters); {
	case err == nil && hello.Purpose == channel.Survey && len(hello.Clusters) > 0 && hello.Question != "":
		return nil, c.answerScreening(hello.Question), nil
	case err == nil && hello.Purpose == channel.Survey && len(hello.Clusters) > 0:
		return nil, c.config.Guard.Report(user, hello.Overview), nil
	case err != nil || hello.Purpose != channel.Run:
		return nil, "", err
	}
	r := c.connect(receiverKey{hello.Channel, cluster.QMID(hello.From.QMID), contact}, hello, link, user)
	return receiverSession{r}, r.pause, nil
}

// firstReceiverIn names the receiver that a first contact is shown under, beside any sender to that receiver.
func (c *Channels) firstReceiverIn(clusters []string) (first string) {
	for name, definition := range c.config.Catalog.Receivers {
		if catalog.ShareCluster(definition.Clusters, clusters) && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

// checkCaller says why the queue manager that says hello is refused, whatever its purpose. Otherwise it returns as admit does.
func (c *Channels) checkCaller(hello channel.Hello, link *channel.Link) (user string, err error) {
	from := cluster.QMID(hello.From.QMID)
	switch {
	case !member.PlainName(hello.From.Name) || !member.PlainName(hello.From.QMID):
		return "", errors.New("the hello has a malformed name")
	case from == c.self:
		return "", fmt.Errorf("the CONNAME leads back to %s itself", c.config.Self.Name)
	}
	user, err = c.admit(hello, link)
	if err == nil && len(hello.Clusters) > 0 {
		err = c.config.Directory.CheckNames(hello.From.Name, from, hello.Receivers)
	}
	if err == nil {
		err = c.checkCopy(hello.From, hello.Group)
	}
	switch {
	case err != nil:
		return "", err
	case hello.Purpose != channel.Greet:
		err = c.stopIfSuperseded(hello.Superseded, hello.From.Name)
	case len(c.config.Directory.Of(from)) == 0:
		// A greeting is let in without the checks of a channel, so that of a stranger leaves nothing behind.
		return user, nil
	}
	c.config.Directory.Met(from, hello.Group)
	return user, err
}

func (c *Channels) connect(key receiverKey, hello channel.Hello, link *channel.Link, user string) *Receiver {
	if old := c.receivers[key]; old != nil {
		// Logged now, since its end may be reported after the new one's start.
		again := errors.New("the sender has connected again")
		old.logState(Inactive, again.Error())
		old.link.Close(again)
	}
	r := &Receiver{
		receiverKey: key, connection: c.newConnection(link, len(hello.Clusters) > 0),
		clusters: hello.Clusters, port: hello.Port, user: user, traffic: Traffic{Started: time.Now()},
	}
	r.pause = r.causeToPause()
	link.SetHeartbeat(r.Definition().Heartbeat)
	c.receivers[key] = r
	r.advertise(c.config.LocalDemand())
	r.logPause()
	return r
}

// checkReceiver says why a receiver channel cannot run for a sender in some clusters, if it cannot.
func (c *Channels) checkReceiver(name string, clusters []string) error {
	self := c.config.Self.Name
	switch definition := c.config.Catalog.Receivers[name]; {
	case definition == nil:
		return fmt.Errorf("%s has no receiver channel named %q; a sender must have its receiver's name, and a CONNAME that leads to that receiver's queue manager", self, name)
	case !definition.Clustered() && len(clusters) > 0:
		return fmt.Errorf("%s of %s is a %s, which a cluster sender cannot use", name, self, definition.Kind)
	case definition.Clustered() && !catalog.ShareCluster(definition.Clusters, clusters):
		return fmt.Errorf("receiver %s of %s has CLUSTER(%s), and its sender CLUSTER(%s); they must name the same cluster",
			name, self, strings.Join(definition.Clusters, ","), strings.Join(clusters, ","))
	}
	return nil
}

// causeToPause says why a connected channel may not carry messages. The connection
// stays, because records, which tell the sender what has changed, still flow.
func (r *Receiver) causeToPause() string {
	c := r.channels
	switch err := c.checkReceiver(r.name, r.clusters); {
	case r.expelled != nil:
		return r.expelled.Error()
	case err != nil:
		return err.Error()
	case c.quiescing:
		return channel.ErrStopping.Error()
	case c.stopped[r.name]:
		return fmt.Sprintf("receiver %s is stopped on %s; start it there with START CHANNEL", r.name, c.config.Self.Name)
	}
	return ""
}

func (c *Channels) updatePauses() {
	for _, r := range c.receivers {
		if pause := r.causeToPause(); pause != r.pause {
			r.pause = pause
			r.link.Hold(pause)
			r.logPause()
		}
	}
}

// receiverSession is a receiver's side of its connection. Package channel calls it without the lock.
type receiverSession struct{ *Receiver }

// Inbox opens a lane.
func (r receiverSession) Inbox(lane string) channel.Inbox {
	r.channels.config.Lock.Lock()
	defer r.channels.config.Lock.Unlock()
	return r.channels.Arrivals.Open(r.Receiver, lane)
}

// Retired passes on that the sender has forgotten a lane.
func (r receiverSession) Retired(lane string, last xmitq.Position) {
	r.channels.config.Lock.Lock()
	defer r.channels.config.Lock.Unlock()
	// On a connection that has been replaced it is out of date: the sender may have begun the lane again.
	if r.channels.receivers[r.receiverKey] == r.Receiver {
		r.channels.Arrivals.Retired(r.Receiver, lane, last)
	}
}

// Held does nothing, since only a receiver pauses a channel.
func (receiverSession) Held(string) {}

// Closed notes the end of the connection.
func (r receiverSession) Closed(cause error) {
	c := r.channels
	c.config.Lock.Lock()
	defer c.config.Lock.Unlock()
	r.closeRecords()
	if c.receivers[r.receiverKey] == r.Receiver {
		delete(c.receivers, r.receiverKey)
	}
	r.logState(Inactive, fmt.Sprint(cause))
}
