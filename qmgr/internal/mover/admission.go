package mover

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// Guard is the queue manager's access control. It is called under the lock.
type Guard interface {
	Policy() *auth.Policy
	// MayPut says why a user may not put to QUEUE, or to QUEUE@QM if manager is not blank.
	MayPut(user, queue, manager string) *reason.Error
	// Report returns what a member that has this user, or none, is told of this one's health.
	Report(user string) string
}

// callerOf describes a peer whose certificate the handshake has verified.
func callerOf(link *channel.Link, channelName string) auth.Caller {
	address, _ := netip.ParseAddrPort(link.Address()) // it comes from a UDP socket
	return auth.Caller{
		Channel: channelName, Manager: link.Peer.Name,
		Address: address.Addr().Unmap(), Certificate: auth.Describe(link.Certificates()[0]),
	}
}

// admit decides whether a peer may use the channel that its hello names, and returns the user that limits its puts, if any.
func (m *Mover) admit(hello channel.Hello, link *channel.Link) (user string, err error) {
	caller, policy := callerOf(link, hello.Channel), m.Guard.Policy()
	known := m.Directory.Of(cluster.QMID(hello.From.QMID))
	var verdict auth.Verdict
	switch {
	case slices.ContainsFunc(known, func(r *cluster.Record) bool { return r.Name != hello.From.Name }):
		err = errors.New("it gave another member's QMID")
	case hello.Purpose == channel.Greet:
		// A greeting names no channel, and affects only the channels of whoever has its QMID.
		err = policy.ScreenPeer(caller)
	default:
		verdict, err = policy.AdmitPeer(caller, m.Trust.Operator())
	}
	if err == nil && len(hello.Clusters) > 0 {
		if m.Directory.Called(caller) {
			m.reviewChannels()
		}
		err = m.Directory.Blocked(caller.Manager)
	}
	about := []any{"channel", hello.Channel, "from", hello.From.Name, "address", link.Address()}
	for _, rule := range verdict.Warnings {
		m.Log.Warn("channel would be blocked but for WARN(YES)", append(about, "rule", rule)...)
	}
	if err != nil {
		m.Log.Warn("channel refused", append(about, "cause", err)...)
		return "", fmt.Errorf("%s is not admitted: %w", hello.From.Name, err)
	}
	return verdict.User, nil
}

// vet decides whether a sender may use the queue manager that has answered it.
func (s *sender) vet(link *channel.Link) error {
	m := s.mover
	// An operator's CA may vouch for anyone, so taking over a member's address must not be enough to replace it.
	if m.Trust.Operator() && s.record != nil && s.record.Name != link.Peer.Name {
		return fmt.Errorf("the address of %s is answered by %s", s.record.Name, link.Peer.Name)
	}
	caller, policy := callerOf(link, s.name), m.Guard.Policy()
	if !s.direct() {
		if err := cmp.Or(m.Directory.Blocked(caller.Manager), policy.CheckMember(caller)); err != nil {
			return err
		}
	}
	if s.defined == nil {
		return nil
	}
	if err := policy.CheckGate(caller); err != nil {
		return fmt.Errorf("the receiver is not trusted: %w", err)
	}
	if !s.direct() {
		return nil
	}
	// The address came from a request, so whoever answers there must still be one who may ask.
	if s.defined.Conname == "" {
		if _, err := policy.AdmitPeer(caller, m.Trust.Operator()); err != nil {
			return fmt.Errorf("the requester %s is not admitted: %w", link.Peer.Name, err)
		}
	}
	if err := policy.CheckDestination(caller); err != nil {
		return fmt.Errorf("nothing is sent to %s: %w", link.Peer.Name, err)
	}
	return nil
}

// blocked returns the sender's last failure, if that was a rule here against its peer.
func (s *sender) blocked() error {
	if s.failure != nil && errors.As(s.failure.Cause, new(auth.Blocked)) {
		return s.failure.Cause
	}
	return nil
}

// AccessChanged holds the members and the running channels to the policy now in force.
func (m *Mover) AccessChanged() {
	m.Directory.RulesChanged()
	m.reviewChannels()
	for _, s := range m.senders {
		if s.blocked() != nil {
			s.hurry()
		}
	}
	queue.Signal(m.tending)
}

// reviewChannels ends the running channels whose peers would not be accepted now.
func (m *Mover) reviewChannels() {
	for _, c := range m.incoming {
		verdict, err := m.Guard.Policy().AdmitPeer(callerOf(c.link, c.name), m.Trust.Operator())
		if err == nil && len(c.clusters) > 0 {
			err = m.Directory.Blocked(c.link.Peer.Name)
		}
		if err != nil {
			c.shutOut(fmt.Errorf("%s is no longer admitted: %w", c.link.Peer.Name, err))
		} else {
			c.user = verdict.User
		}
	}
	for _, s := range m.senders {
		if s.link == nil {
			continue
		}
		if err := s.vet(s.link); err != nil {
			s.shutOut(err)
		}
	}
}

// TrustChanged ends the channels whose peers' certificates no longer pass.
func (m *Mover) TrustChanged() {
	for _, c := range m.incoming {
		if err := m.Trust.Verify(c.link.Certificates()); err != nil {
			c.shutOut(err)
		}
	}
	for _, s := range m.senders {
		if s.link == nil {
			s.hurry()
		} else if err := m.Trust.Verify(s.link.Certificates()); err != nil {
			s.shutOut(err)
		}
	}
	// The members judge this one by the certificate that they last saw.
	m.greet()
}

// shutOut ends a channel, and refuses the batches that are already on their way in.
func (c *incoming) shutOut(cause error) {
	c.refused, c.hold = cause, cause.Error()
	c.link.Close(cause)
}

// shutOut ends a running sender's connection. The link takes a moment to close, and nothing is sent meanwhile.
func (s *sender) shutOut(cause error) {
	s.held = cause.Error()
	s.link.Close(cause)
	s.endStreams(true)
	s.show()
}
