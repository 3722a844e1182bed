package mover

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/auth"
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
		return "", policy.Screen(caller.Address)
	default:
		verdict, err = policy.AdmitPeer(caller, m.Trust.Operator())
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
	if s.defined == nil {
		return nil
	}
	if err := m.Guard.Policy().CheckGate(callerOf(link, s.name)); err != nil {
		return fmt.Errorf("the receiver is not trusted: %w", err)
	}
	// The address came from a request, so whoever answers there must still be one who may ask.
	if s.direct() && s.defined.Conname == "" {
		if _, err := m.Guard.Policy().AdmitPeer(callerOf(link, s.name), m.Trust.Operator()); err != nil {
			return fmt.Errorf("the requester %s is not admitted: %w", link.Peer.Name, err)
		}
	}
	return nil
}

// AccessChanged holds the running channels to the policy now in force.
func (m *Mover) AccessChanged() {
	for _, c := range m.incoming {
		verdict, err := m.Guard.Policy().AdmitPeer(callerOf(c.link, c.name), m.Trust.Operator())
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
			s.link.Close(err)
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
			s.link.Close(err)
		}
	}
}

// shutOut ends a channel, and refuses the batches that are already on their way in.
func (c *incoming) shutOut(cause error) {
	c.refused, c.hold = cause, cause.Error()
	c.link.Close(cause)
}
