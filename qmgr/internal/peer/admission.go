package peer

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/auth"
)

// Guard is the queue manager's access control. It is called under the lock.
type Guard interface {
	Policy() *auth.Policy
	// Report returns what a member that has this user, or none, is told of this one's health: its findings, and perhaps an overview.
	Report(user string, overview bool) string
}

// callerOf describes a peer whose certificate the handshake has verified.
func callerOf(link *channel.Link, channelName string) auth.Caller {
	address, _ := netip.ParseAddrPort(link.Address()) // it comes from a socket
	chain := link.Certificates()
	certificate := auth.Describe(chain[0])
	for _, c := range chain {
		certificate.Chain = append(certificate.Chain, c.Raw...)
	}
	return auth.Caller{Channel: channelName, Manager: link.Peer.Name, Address: address.Addr().Unmap(), Certificate: certificate}
}

// admit decides whether a peer may use the channel that its hello names, and returns the user that limits its puts, if any.
func (c *Channels) admit(hello channel.Hello, link *channel.Link) (user string, err error) {
	caller, policy := callerOf(link, hello.Channel), c.config.Guard.Policy()
	known := c.config.Directory.Of(cluster.QMID(hello.From.QMID))
	var verdict auth.Verdict
	// The authorities may have changed since the handshake.
	err = c.config.Trust.Verify(link.Certificates())
	switch {
	case err != nil:
	case slices.ContainsFunc(known, func(r *cluster.Record) bool { return r.Name != hello.From.Name }):
		err = errors.New("it gave another member's QMID")
	case hello.Purpose == channel.Greet:
		// A greeting names no channel, and affects only the channels of whoever has its QMID.
		err = policy.ScreenPeer(caller)
	default:
		verdict, err = policy.AdmitPeer(caller, c.config.Trust.Operator())
	}
	if err == nil && len(hello.Clusters) > 0 {
		blockedOrUnblocked := c.config.Directory.Called(caller)
		if blockedOrUnblocked {
			c.reviewChannels()
		}
		err = c.config.Directory.Blocked(caller.Manager)
	}
	about := []any{"channel", hello.Channel, "from", hello.From.Name, "address", link.Address()}
	for _, rule := range verdict.Warnings {
		c.config.Log.Warn("channel would be blocked but for WARN(YES)", append(about, "rule", rule)...)
	}
	if err != nil {
		c.config.Log.Warn("channel refused", append(about, "cause", err)...)
		c.tell(Transition{Blocked, hello.Channel, hello.From.Name, link.Address(), err.Error()})
		return "", fmt.Errorf("%s is not admitted: %w", hello.From.Name, err)
	}
	return verdict.User, nil
}

// checkPeer decides whether a sender may use the queue manager that has answered it.
func (s *Sender) checkPeer(link *channel.Link) error {
	c := s.channels
	// An operator's CA may vouch for anyone, so taking over a member's address must not be enough to replace it.
	if c.config.Trust.Operator() && s.record != nil && s.record.Name != link.Peer.Name {
		return fmt.Errorf("the address of %s is answered by %s", s.record.Name, link.Peer.Name)
	}
	caller, policy := callerOf(link, s.name), c.config.Guard.Policy()
	if !s.Direct() {
		if err := cmp.Or(c.config.Directory.Blocked(caller.Manager), policy.CheckMember(caller)); err != nil {
			return err
		}
	}
	if s.defined == nil {
		return nil
	}
	if err := policy.CheckRestrictions(caller); err != nil {
		return fmt.Errorf("the receiver is not trusted: %w", err)
	}
	if !s.Direct() {
		return nil
	}
	// The address came from a request, so whoever answers there must still be one who may ask.
	if s.defined.Conname == "" {
		if _, err := policy.AdmitPeer(caller, c.config.Trust.Operator()); err != nil {
			return fmt.Errorf("the requester %s is not admitted: %w", link.Peer.Name, err)
		}
	}
	if err := policy.CheckDestination(caller); err != nil {
		return fmt.Errorf("nothing is sent to %s: %w", link.Peer.Name, err)
	}
	return nil
}

// blocked returns the sender's last failure, if that was a rule here against its peer.
func (s *Sender) blocked() error {
	if s.failure != nil && errors.As(s.failure.Cause, new(auth.Blocked)) {
		return s.failure.Cause
	}
	return nil
}

// AccessChanged applies the policy now in force to the members and the running channels. Call Tend soon afterwards.
func (c *Channels) AccessChanged() {
	c.config.Directory.RulesChanged()
	c.reviewChannels()
	for _, s := range c.senders {
		if s.blocked() != nil {
			s.retryNow()
		}
	}
}

// reviewChannels ends the running channels whose peers would not be accepted now.
func (c *Channels) reviewChannels() {
	for _, r := range c.receivers {
		verdict, err := c.config.Guard.Policy().AdmitPeer(callerOf(r.link, r.name), c.config.Trust.Operator())
		if err == nil && r.Clustered() {
			err = c.config.Directory.Blocked(r.link.Peer.Name)
		}
		if err != nil {
			r.shutOut(fmt.Errorf("%s is no longer admitted: %w", r.link.Peer.Name, err))
		} else {
			r.user = verdict.User
		}
	}
	for _, s := range c.senders {
		if s.link == nil {
			continue
		}
		if err := s.checkPeer(s.link); err != nil {
			s.shutOut(err)
		}
	}
}

// TrustChanged ends the channels whose peers' certificates no longer pass.
func (c *Channels) TrustChanged() {
	for _, r := range c.receivers {
		if err := c.config.Trust.Verify(r.link.Certificates()); err != nil {
			r.shutOut(err)
		} else if r.Clustered() && !c.config.Trust.Operator() {
			// It may have shown certificates from more keys since its hello.
			c.config.Directory.Called(callerOf(r.link, r.name))
		}
	}
	for _, s := range c.senders {
		if s.link == nil {
			s.retryNow()
		} else if err := c.config.Trust.Verify(s.link.Certificates()); err != nil {
			s.shutOut(err)
		}
	}
	// The members judge this one by the certificate that they last saw.
	c.greet()
}

// shutOut ends a channel, and refuses the batches that are already on their way in.
func (r *Receiver) shutOut(cause error) {
	r.expelled, r.pause = cause, cause.Error()
	r.link.Close(cause)
}

// shutOut ends a running sender's connection. The link takes a moment to close, and nothing is sent meanwhile.
func (s *Sender) shutOut(cause error) {
	s.pause = cause.Error()
	s.link.Close(cause)
	s.endStreams()
	s.announce()
}
