package peer

import (
	"errors"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/member"
)

// origin is what a sender is made from: a definition by hand, a member's receiver, or both.
type origin struct {
	defined  *catalog.Channel
	record   *cluster.Record
	receiver *cluster.Receiver
	// clusters are those that it is known to be in.
	clusters []string
	// toRepository means that one of its ends is a repository for one of them, so that it carries their records.
	toRepository bool
}

// Sender is the sending end of a channel.
type Sender struct {
	channels *Channels
	name     string
	origin

	dialer  *dialer       // nil while inactive
	link    *channel.Link // nil unless connected
	records *member.Peer  // what has come over link
	// linkStatus describes link, if there is one.
	linkStatus LinkStatus
	// failure is the last one since it last ran. Without a Next, the retries are used up.
	failure  *channel.Failure
	failedAt time.Time
	// pause is why the receiver takes no messages, if it does not.
	pause   string
	lastUse time.Time
	streams map[Stream]struct{}
	traffic Traffic
	active  activeInstance
	// superseded is the id of a superseded group that has answered since the channel last ran, or zero.
	superseded uint64

	// announced is the state that the log and routing last heard of, and loggedCauses the causes logged since.
	announced    State
	loggedCauses []string
	// changed is closed and replaced at each change of state.
	changed chan struct{}
}

func newSender(c *Channels, name string) *Sender {
	return &Sender{channels: c, name: name, streams: map[Stream]struct{}{}, announced: Inactive, changed: make(chan struct{})}
}

// follow takes on a changed definition or record.
func (s *Sender) follow(next origin) {
	changed := next.defined != s.defined || next.receiver != nil && (s.receiver == nil || *next.receiver != *s.receiver)
	s.origin = next
	if changed {
		s.retryNow()
	}
	if s.link != nil && s.record != nil && s.link.Peer.QMID != string(s.record.Member) {
		s.link.Close(errors.New("the channel leads to another queue manager now"))
	}
}

// Name returns the channel's name.
func (s *Sender) Name() string { return s.name }

// Definition returns what an administrator defined, or nil for an automatic sender.
func (s *Sender) Definition() *catalog.Channel { return s.defined }

// Member returns the record of the member that it is for, or nil if none is known.
func (s *Sender) Member() *cluster.Record { return s.record }

// Link returns its connection, or nil.
func (s *Sender) Link() *channel.Link { return s.link }

// Settings are the receiver's once it is known, and until then the hand-defined ones.
func (s *Sender) Settings() *cluster.Receiver {
	switch {
	case s.receiver != nil:
		return s.receiver
	case s.defined != nil:
		return &s.defined.Receiver
	}
	return &cluster.Receiver{}
}

// State returns the channel's STATUS.
func (s *Sender) State() State {
	switch {
	case s.StoppedByOperator() || s.exhausted():
		return Stopped
	case s.pause != "" || s.failure != nil:
		return Retrying
	case s.link != nil:
		return Running
	case s.dialer != nil:
		return Binding
	}
	return Inactive
}

// Tier returns the state as the workload algorithm ranks it.
func (s *Sender) Tier() cluster.Tier { return s.State().tier() }

// CanSend reports whether messages can flow now.
func (s *Sender) CanSend() bool { return s.channels.online && s.State() == Running }

// StoppedByOperator reports whether STOP CHANNEL is in force.
func (s *Sender) StoppedByOperator() bool { return s.channels.stopped[s.name] }

// Pause returns why the receiver, though connected, takes no messages, or "".
func (s *Sender) Pause() string { return s.pause }

func (s *Sender) exhausted() bool { return s.failure != nil && s.failure.Next.IsZero() }

func (s *Sender) problem() string {
	if s.failure != nil {
		return s.failure.Cause.Error()
	}
	return s.pause
}

// wanted reports whether the channel should be connected. One that carries records always should.
func (s *Sender) wanted(now time.Time) bool {
	if s.Direct() {
		return !s.StoppedByOperator() && !s.idle(now)
	}
	if s.defined != nil || s.toRepository || s.channels.config.Directory.MustDial(s.record) {
		return true
	}
	return !s.StoppedByOperator() && (s.channels.demandSources[s.record.Member] || !s.idle(now))
}

func (s *Sender) idle(now time.Time) bool {
	limit := s.Settings().Disconnect
	return s.lastUse.IsZero() || limit > 0 && now.Sub(s.lastUse) > limit
}

// Use notes that the channel is needed, and starts it.
func (s *Sender) Use() {
	s.lastUse = time.Now()
	if s.dialer == nil && !s.StoppedByOperator() {
		s.start()
		s.announce()
	}
}

func (s *Sender) start() {
	if s.dialer == nil && s.channels.online && !s.exhausted() {
		s.traffic = Traffic{Started: time.Now()}
		s.dial()
	}
}

func (s *Sender) dial() {
	s.dialer = &dialer{sender: s}
	s.dialer.loop = s.channels.network.Connect(s.dialer)
}

// restart has the sender try now, with its retries afresh.
func (s *Sender) restart() {
	if s.exhausted() {
		s.failure = nil
	}
	s.retryNow()
	s.Use()
	s.announce()
}

// retryNow cuts short the wait for the next attempt, if there is one.
func (s *Sender) retryNow() {
	if s.dialer != nil {
		s.dialer.loop.RetryNow()
	}
}

func (s *Sender) disconnect(cause error) {
	if s.dialer != nil {
		s.dialer.loop.Stop(cause)
	}
	s.dialer, s.link, s.failure, s.pause = nil, nil, nil, ""
	s.announceAfter(cause)
}

// announce logs a change of state, once, and has routing and the lanes follow it.
func (s *Sender) announce() { s.announceAfter(nil) }

// announceAfter is as announce, with the reason for a disconnection.
func (s *Sender) announceAfter(disconnected error) {
	state := s.State()
	if state == s.announced {
		s.logNewCause()
		return
	}
	s.logState(state, disconnected)
	s.channels.config.Changed()
	s.announced = state
	close(s.changed)
	s.changed = make(chan struct{})
}
