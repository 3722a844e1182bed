package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

// This file has what channels do about replicated queue managers, at either end.
//
// An instance that has lost the lead may not know it yet. So it says nothing before a barrier has shown that
// it still leads, and since that word may be long on its way, its peers also compare its term with those of their links.

// instanceGap is the head start that each address of a replicated member has over the next. Only one of them listens.
const instanceGap = 25 * time.Millisecond

// confirmGroup passes a barrier, and returns what a hello or an answer says of the group. The caller does not hold the lock.
func (c *Channels) confirmGroup(ctx context.Context) (*channel.Group, error) {
	group := &channel.Group{Lineage: c.config.Directory.Lineage()}
	if c.config.Group == nil {
		return group, nil
	}
	outcome := make(chan error, 1)
	c.config.Lock.Lock()
	own := c.listenerAddresses()[0]
	group.Term, group.Address = c.term, net.JoinHostPort(own.host, strconv.Itoa(own.port))
	c.config.Store.Confirm(func(err error) { outcome <- err })
	c.config.Lock.Unlock()
	select {
	case err := <-outcome:
		return group, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// followInstances publishes the instances' addresses whenever one has moved, until Close.
func (c *Channels) followInstances() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-c.config.Group.Moved():
		}
		c.config.Lock.Lock()
		c.Publish()
		c.config.Lock.Unlock()
	}
}

// stopIfSuperseded fails the store if the id that an admitted peer calls superseded is that of this queue manager's group.
func (c *Channels) stopIfSuperseded(id uint64, teller string) error {
	if own := c.config.Directory.Lineage(); len(own) == 0 || own[0] != id {
		return nil
	}
	err := fmt.Errorf("%w: %s knows a later copy of %s than group %v, made by a restore or a recovery. Use that one. Do not start this one again: save any messages that only it has by running it with --isolated, and then delete it",
		replica.ErrSuperseded, teller, c.config.Self.Name, replica.GroupID(id))
	c.config.Store.Fail(err)
	return err
}

// links returns those of the receivers and of the connected senders.
func (c *Channels) links() (links []*channel.Link) {
	for _, r := range c.receivers {
		links = append(links, r.link)
	}
	for _, s := range c.senders {
		if s.link != nil {
			links = append(links, s.link)
		}
	}
	return links
}

// checkCopy refuses a copy of a queue manager that another has taken over from.
func (c *Channels) checkCopy(peer channel.Identity, group *channel.Group) error {
	if err := c.config.Directory.CheckGroup(peer, group); err != nil || !group.Replicated() {
		return err
	}
	for _, link := range c.links() {
		if link.Peer.QMID == peer.QMID && link.Group.Outranks(group) {
			return fmt.Errorf("this instance of %s was active in term %d, and one of term %d is connected", peer.Name, group.Term, link.Group.Term)
		}
	}
	return nil
}

// closeSuperseded ends the links to groups that are now known to have successors. They are told when they dial again.
func (c *Channels) closeSuperseded() {
	for _, link := range c.links() {
		if err := c.config.Directory.CheckGroup(link.Peer, link.Group); err != nil && link.Group != nil {
			link.Close(err)
		}
	}
}

// checkAnswer refuses an answer that comes from the wrong copy of a queue manager. The right one may be at another address.
func (s *Sender) checkAnswer(answer channel.Answer) error {
	c := s.channels
	err := c.checkCopy(answer.From, answer.Group)
	if superseded, ok := errors.AsType[channel.SupersededError](err); ok {
		s.superseded = superseded.Group
	}
	if err == nil && s.record != nil {
		err = c.config.Directory.CheckSuccessor(s.record.Member, answer.From, answer.Group)
	}
	return err
}

// activeInstance is the one that a sender's replicated peer was last heard from. It only decides what is dialled first.
type activeInstance struct {
	run     uint64
	address string
}

// aim has a target dial a replicated peer's active instance first, and go on past the wrong copies.
func (s *Sender) aim(target *channel.Target) {
	c := s.channels
	if i := slices.Index(target.Addresses, s.active.address); i > 0 {
		target.Addresses = slices.Insert(slices.Delete(target.Addresses, i, i+1), 0, s.active.address)
	}
	if s.active.address != "" || s.record != nil && c.config.Directory.Replicated(s.record.Member) {
		target.Gap = instanceGap
	}
	target.Hello.Superseded = s.superseded
	target.Check = func(answer channel.Answer) error {
		c.config.Lock.Lock()
		defer c.config.Lock.Unlock()
		return s.checkAnswer(answer)
	}
}

// noteActive reports whether a peer is a replicated one that the sender has not heard from since its last election.
func (s *Sender) noteActive(peer channel.Identity, group *channel.Group) (isNew bool) {
	before := s.active
	s.active = activeInstance{}
	if group.Replicated() {
		s.active = activeInstance{peer.Run, group.Address}
	}
	return group.Replicated() && s.active != before
}

// isFor reports whether the sender is known to lead to a replicated queue manager.
func (s *Sender) isFor(peer channel.Identity, group *channel.Group) bool {
	switch {
	case s.record != nil:
		return s.record.Member == cluster.QMID(peer.QMID)
	case s.link != nil:
		return s.link.Peer.QMID == peer.QMID
	}
	return slices.Contains(s.target(s.Settings().Conname).Addresses, group.Address)
}

// failOver drops the sender's link or attempt, which may be waiting on an instance that has lost the lead, and dials afresh.
// It is no failure of the channel, so routing goes on as it was.
func (s *Sender) failOver() {
	if s.dialer == nil {
		return
	}
	s.endStreams()
	s.dialer.loop.Stop(errors.New("another instance is active now"))
	s.link, s.pause = nil, ""
	s.dial()
	s.announce()
}
