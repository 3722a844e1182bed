package mover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/member"
)

var errSuperseded = errors.New("the channel was stopped")

// run is a sender from one start to its end, retries included. The channel calls
// it without the lock. Once it is no longer its sender's run, it does nothing.
type run struct {
	sender     *sender
	connection *channel.Sender
	failures   int
	// byHand means that the attempt under way uses the hand-defined CONNAME, not the advertised one.
	byHand bool
}

// Plan says where to dial. When the two CONNAMEs differ they take turns, so that
// an operator can point at a repository that has moved.
func (r *run) Plan() (channel.Target, channel.Retry) {
	s := r.sender
	s.mover.Lock.Lock()
	defer s.mover.Lock.Unlock()
	settings := s.settings()
	conname := settings.Conname
	if r.byHand = s.defined != nil && r.failures%2 == 1 && s.defined.Conname != conname; r.byHand {
		conname = s.defined.Conname
	}
	return s.target(cmp.Or(conname, s.mover.armed[s.name])), channel.Retry{
		ShortCount: settings.ShortRetries, ShortDelay: settings.ShortTimer,
		LongCount: settings.LongRetries, LongDelay: settings.LongTimer,
	}
}

func (s *sender) target(conname string) channel.Target {
	// A CONNAME that does not parse has no address, which is the failure shown.
	var addresses []string
	if conname != "" {
		addresses, _ = mqsc.ParseConname(s.mover.advertise(conname))
	}
	hello := channel.Hello{Channel: s.name, Clusters: s.clusters}
	if ports := s.mover.Ports(); len(ports) > 0 {
		hello.Port = ports[0]
	}
	if s.record == nil && s.defined != nil && s.defined.Contact {
		hello.Channel = ""
	}
	for name, c := range s.mover.Catalog.Receivers {
		if len(c.Clusters) > 0 {
			hello.Receivers = append(hello.Receivers, name)
		}
	}
	return channel.Target{Addresses: addresses, Hello: hello, Heartbeat: s.settings().Heartbeat}
}

// Answered checks who answered, and makes the channel run.
func (r *run) Answered(link *channel.Link, answer channel.Answer) (channel.Session, error) {
	s, m := r.sender, r.sender.mover
	m.Lock.Lock()
	defer m.Lock.Unlock()
	if s.run != r {
		return nil, errSuperseded
	}
	if !s.direct() && (s.record == nil || s.record.Name == link.Peer.Name) && m.Directory.Answered(callerOf(link, s.name)) {
		m.reviewChannels()
	}
	if err := s.vet(link); err != nil {
		return nil, err
	}
	if err := s.identify(answer, r.byHand); err != nil {
		return nil, err
	}
	if s.run != r {
		return nil, errSuperseded
	}
	session := &outgoing{m.newExchange(link, !s.direct()), r}
	s.link, s.records, s.failure, s.held, r.failures = link, session.records, nil, answer.Hold, 0
	s.show()
	return session, nil
}

// identify compares an answer with the member that the channel is for. Another
// QMID at that member's own address, with its name or its receiver, replaces it.
func (s *sender) identify(answer channel.Answer, byHand bool) error {
	m, from := s.mover, cluster.QMID(answer.From.QMID)
	if !member.PlainName(answer.From.Name) || !member.PlainName(answer.From.QMID) {
		return errors.New("the answer has a malformed name")
	}
	if old := s.record; old != nil && old.Member != from {
		wrong := fmt.Errorf("the address of %s is answered by %s (%s)", old.Name, answer.From.Name, from)
		switch {
		case byHand || from == m.self || m.hears(old.Member) && answer.From.Name != old.Name:
			return wrong
		case answer.From.Name == old.Name || answer.Refusal == "":
			m.Directory.Replace(old.Member, from)
		case m.Directory.IsRepository(old.Cluster) && m.advertises(from, s.receiver.Conname):
			m.Directory.Replace(old.Member, "")
			return wrong
		default:
			return wrong
		}
	}
	if answer.Refusal != "" {
		return turnedAway(answer)
	}
	return nil
}

func (m *Mover) advertises(member cluster.QMID, conname string) bool {
	return slices.ContainsFunc(m.Directory.Of(member), func(r *cluster.Record) bool {
		return slices.ContainsFunc(r.Receivers, func(r cluster.Receiver) bool { return r.Conname == conname })
	})
}

// Failed notes why the channel is not running.
func (r *run) Failed(f channel.Failure) {
	s := r.sender
	s.mover.Lock.Lock()
	defer s.mover.Lock.Unlock()
	if s.run != r {
		return
	}
	r.failures++
	s.link, s.failure, s.held = nil, &f, ""
	s.failedAt = time.Now()
	if s.exhausted() {
		s.run = nil
		s.failure.Cause = fmt.Errorf("its retries are used up; start it with START CHANNEL. The last failure: %w", f.Cause)
	}
	s.show()
}

// outgoing is a sender's connection.
type outgoing struct {
	exchange
	run *run
}

// Held follows the receiver's word on whether it takes messages.
func (o *outgoing) Held(why string) {
	o.mover.Lock.Lock()
	defer o.mover.Lock.Unlock()
	if s := o.run.sender; s.link == o.link {
		s.held = why
		s.show()
	}
}

// Closed ends the exchange of records. Failed follows, unless the sender was stopped.
func (o *outgoing) Closed(error) {
	o.mover.Lock.Lock()
	defer o.mover.Lock.Unlock()
	o.close()
}

// Challenged has a member's address dialled, to learn who answers there.
func (m *Mover) Challenged(holder cluster.QMID) {
	for _, s := range m.senders {
		if s.record == nil || s.record.Member != holder || !m.online {
			continue
		}
		s.use()
		s.hurry()
		if link := s.link; link != nil {
			// A rebuilt peer resets the old connection when a ping reaches it, and the sender then dials again.
			m.workers.Go(func() { _ = link.Ping(m.ctx) })
		}
	}
}

// greet tells the known members that this queue manager is up, so that they retry at once.
func (m *Mover) greet() {
	for _, s := range m.senders {
		if m.online && s.record != nil {
			target := s.target(s.receiver.Conname)
			target.Hello.Purpose = channel.Greet
			// A member that is down will greet this one in its turn.
			m.workers.Go(func() { _, _ = m.network.Call(m.ctx, target) })
		}
	}
}

// test returns once a channel has answered or failed. It releases the lock meanwhile.
func (m *Mover) test(ctx context.Context, name string) error {
	for answered := false; !answered && ctx.Err() == nil; {
		s := m.senders[name]
		if s == nil || !m.online {
			break
		}
		if s.use(); s.tier() != cluster.Available {
			break
		}
		link, changed := s.link, s.changed
		m.Lock.Unlock()
		if answered = link != nil && link.Ping(ctx) == nil; !answered {
			select {
			case <-changed:
			case <-ctx.Done():
			case <-m.ctx.Done():
			}
		}
		m.Lock.Lock()
	}
	return ctx.Err()
}
