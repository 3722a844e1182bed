package peer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/xmitq"
)

var errStopped = errors.New("the channel was stopped")

// dialer keeps a sender connected from one start to its end, retries included. Package
// channel calls it without the lock. Once it is no longer its sender's dialer, it does nothing.
type dialer struct {
	sender   *Sender
	loop     *channel.Sender
	failures int
	// byHand means that the attempt under way uses the hand-defined CONNAME, not the advertised one.
	byHand bool
}

// Plan says where to dial and how to retry. When the two CONNAMEs differ they take
// turns, so that an operator can point at a repository that has moved.
func (d *dialer) Plan() (channel.Target, channel.Retry) {
	s, c := d.sender, d.sender.channels
	c.config.Lock.Lock()
	defer c.config.Lock.Unlock()
	settings := s.Settings()
	conname := settings.Conname
	d.byHand = s.defined != nil && d.failures%2 == 1 && s.defined.Conname != conname
	if d.byHand {
		conname = s.defined.Conname
	}
	return s.target(cmp.Or(conname, c.started[s.name])), channel.Retry{
		ShortCount: settings.ShortRetries, ShortDelay: settings.ShortTimer,
		LongCount: settings.LongRetries, LongDelay: settings.LongTimer,
	}
}

func (s *Sender) target(conname string) channel.Target {
	c := s.channels
	// A CONNAME that does not parse has no address, which is the failure shown.
	var addresses []string
	if conname != "" {
		addresses, _ = mqsc.ParseConname(c.dialledConname(conname))
	}
	hello := channel.Hello{Channel: s.name, Clusters: s.clusters}
	if ports := c.Ports(); len(ports) > 0 {
		hello.Port = ports[0]
	}
	if s.record == nil && s.defined != nil && s.defined.Contact {
		hello.Channel = ""
	}
	for name, definition := range c.config.Catalog.Receivers {
		if len(definition.Clusters) > 0 {
			hello.Receivers = append(hello.Receivers, name)
		}
	}
	target := channel.Target{Addresses: addresses, Hello: hello, Heartbeat: s.Settings().Heartbeat}
	s.aim(&target)
	return target
}

// Answered checks who answered, and makes the channel run.
func (d *dialer) Answered(link *channel.Link, answer channel.Answer) (channel.Session, error) {
	s, c := d.sender, d.sender.channels
	c.config.Lock.Lock()
	defer c.config.Lock.Unlock()
	if s.dialer != d {
		return nil, errStopped
	}
	// The authorities may have changed since the handshake.
	if err := c.config.Trust.Verify(link.Certificates()); err != nil {
		return nil, err
	}
	if !s.Direct() && (s.record == nil || s.record.Name == link.Peer.Name) {
		blockedOrUnblocked := c.config.Directory.Answered(callerOf(link, s.name))
		if blockedOrUnblocked {
			c.reviewChannels()
		}
	}
	if err := s.checkPeer(link); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.checkAnswer(answer), c.stopIfSuperseded(answer.Superseded, answer.From.Name)); err != nil {
		return nil, err
	}
	if err := s.identify(answer, d.byHand); err != nil {
		return nil, err
	}
	// Replacing a member may have ended this very sender.
	if s.dialer != d {
		return nil, errStopped
	}
	c.config.Directory.Met(cluster.QMID(answer.From.QMID), answer.Group)
	s.noteActive(answer.From, answer.Group)
	if answer.Group != nil {
		c.followCopy(link)
	}
	s.superseded = 0
	session := &senderSession{c.newConnection(link, !s.Direct()), s}
	s.link, s.records, s.failure, s.pause = link, session.records, nil, answer.Hold
	s.linkStatus = session.linkStatus
	d.failures = 0
	s.announce()
	return session, nil
}

// identify compares an answer with the member that the channel is for. Another
// QMID at that member's own address, with its name or its receiver, replaces it.
func (s *Sender) identify(answer channel.Answer, byHand bool) error {
	c, from := s.channels, cluster.QMID(answer.From.QMID)
	if !member.PlainName(answer.From.Name) || !member.PlainName(answer.From.QMID) {
		return errors.New("the answer has a malformed name")
	}
	if old := s.record; old != nil && old.Member != from {
		wrong := fmt.Errorf("the address of %s is answered by %s (%s)", old.Name, answer.From.Name, from)
		switch {
		case byHand || from == c.self || c.HearsFrom(old.Member) && answer.From.Name != old.Name:
			return wrong
		case answer.From.Name == old.Name || answer.Refusal == "":
			c.config.Directory.Replace(old.Member, from)
		case c.config.Directory.IsRepository(old.Cluster) && c.advertises(from, s.receiver.Conname):
			c.config.Directory.Replace(old.Member, "")
			return wrong
		default:
			return wrong
		}
	}
	if answer.Refusal != "" {
		return refusedError(answer)
	}
	return nil
}

func (c *Channels) advertises(member cluster.QMID, conname string) bool {
	return slices.ContainsFunc(c.config.Directory.Of(member), func(r *cluster.Record) bool {
		return slices.ContainsFunc(r.Receivers, func(r cluster.Receiver) bool { return r.Conname == conname })
	})
}

// refusedError is the failure of a sender whose peer has answered, with a refusal.
type refusedError channel.Answer

func (e refusedError) Error() string { return "refused by " + e.From.Name + ": " + e.Refusal }

// Failed notes why the channel is not running.
func (d *dialer) Failed(f channel.Failure) {
	s, c := d.sender, d.sender.channels
	c.config.Lock.Lock()
	defer c.config.Lock.Unlock()
	if s.dialer != d {
		return
	}
	d.failures++
	s.link, s.failure, s.pause = nil, &f, ""
	s.failedAt = time.Now()
	if s.exhausted() {
		s.dialer = nil
		s.failure.Cause = fmt.Errorf("its retries are used up; start it with START CHANNEL. The last failure: %w", f.Cause)
	}
	s.announce()
}

// senderSession is a sender's side of one connection. Package channel calls it without the lock.
type senderSession struct {
	connection
	sender *Sender
}

// Held, as package channel calls a pause, is the receiver saying why it takes no messages, or with "" that it does again.
func (session *senderSession) Held(why string) {
	session.channels.config.Lock.Lock()
	defer session.channels.config.Lock.Unlock()
	if s := session.sender; s.link == session.link {
		s.pause = why
		s.announce()
	}
}

// RetireAnswered passes on whether the receiver has forgotten a lane.
func (session *senderSession) RetireAnswered(lane string, kept xmitq.Position) {
	session.channels.config.Lock.Lock()
	defer session.channels.config.Lock.Unlock()
	session.channels.Lanes.RetireAnswered(session.link, lane, kept)
}

// QueueGone passes on that the receiver has no use for a lane.
func (session *senderSession) QueueGone(lane string, at xmitq.Position) {
	session.channels.config.Lock.Lock()
	defer session.channels.config.Lock.Unlock()
	session.channels.Lanes.QueueGone(session.link, lane, at)
}

// Closed ends the exchange of records. Failed follows, unless the sender was stopped.
func (session *senderSession) Closed(error) {
	session.channels.config.Lock.Lock()
	defer session.channels.config.Lock.Unlock()
	session.closeRecords()
}
