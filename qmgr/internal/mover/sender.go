package mover

import (
	"errors"
	"slices"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/member"
)

// sender is the sending end of a channel: defined by hand, made from a member's receiver, or both.
type sender struct {
	mover *Mover
	name  string

	defined  *catalog.Channel
	record   *cluster.Record
	receiver *cluster.Receiver
	// clusters are those that it is known to be in.
	clusters []string
	// informs means that one of its ends is a repository for one of them.
	informs bool

	run     *run          // nil while inactive
	link    *channel.Link // nil unless connected
	records *member.Peer  // what has come over link
	// failure is the last one since it last ran. Without a Next, the retries are used up.
	failure  *channel.Failure
	failedAt time.Time
	held     string // why the receiver takes no messages
	lastUse  time.Time
	streams  int
	traffic  Traffic

	shown State
	// causes are those logged since it took that state, and ended is why it is disconnecting.
	causes []string
	ended  error
	// changed is closed and replaced at each change of state.
	changed chan struct{}
}

// syncSenders makes one sender for each hand-defined one and each other member's receiver.
func (m *Mover) syncSenders() {
	type source struct {
		defined  *catalog.Channel
		record   *cluster.Record
		receiver *cluster.Receiver
		clusters []string
		informs  bool
	}
	sources := map[string]source{}
	for name, c := range m.Catalog.Senders {
		sources[name] = source{defined: c, clusters: slices.Clone(c.Clusters)}
	}
	for _, record := range m.Directory.Sorted() {
		for i, r := range record.Receivers {
			if known := sources[r.Name]; record.Member != m.self && (known.defined == nil || known.defined.Clustered()) {
				informs := known.informs || record.Repository || m.Directory.IsRepository(record.Cluster)
				sources[r.Name] = source{known.defined, record, &record.Receivers[i], append(known.clusters, record.Cluster), informs}
			}
		}
	}
	for name := range sources {
		if m.senders[name] == nil {
			m.senders[name] = &sender{mover: m, name: name, shown: Inactive, changed: make(chan struct{})}
		}
	}
	for name, s := range m.senders {
		next := sources[name]
		news := next.defined != s.defined || next.receiver != nil && (s.receiver == nil || *next.receiver != *s.receiver)
		s.defined, s.record, s.receiver, s.clusters, s.informs = next.defined, next.record, next.receiver, next.clusters, next.informs
		if news {
			s.hurry()
		}
		if s.link != nil && s.record != nil && s.link.Peer.QMID != string(s.record.Member) {
			s.link.Close(errors.New("the channel leads to another queue manager now"))
		}
	}
	m.tendSenders(time.Now())
}

// tendSenders starts those that should run, and ends those that should not.
func (m *Mover) tendSenders(now time.Time) {
	for name, s := range m.senders {
		gone := s.defined == nil && s.record == nil
		switch {
		case !gone && s.wanted(now):
			s.start()
		case s.streams > 0:
			// Its lanes are settling, or have yet to be found idle.
			if !gone && s.idle(now) {
				s.endStreams(false)
			}
		case gone:
			s.disconnect(errors.New("the channel no longer exists"))
			delete(m.senders, name)
			if _, defined := m.Catalog.Object(mqsc.FamilyChannel, name); !defined {
				m.setStopped(name, false)
			}
		case s.run != nil && m.stopped[name]:
			s.disconnect(errors.New("an operator stopped the channel"))
		case s.run != nil:
			s.disconnect(errors.New("the channel has been idle for its DISCINT"))
		}
		s.show()
	}
}

// settings are the receiver's once it is known, and until then the hand-defined ones.
func (s *sender) settings() *cluster.Receiver {
	switch {
	case s.receiver != nil:
		return s.receiver
	case s.defined != nil:
		return &s.defined.Receiver
	}
	return &cluster.Receiver{}
}

// wanted reports whether the channel should be connected. One that carries records always should.
func (s *sender) wanted(now time.Time) bool {
	m := s.mover
	if s.direct() {
		return !m.stopped[s.name] && !s.idle(now)
	}
	if s.defined != nil || s.informs || m.Directory.MustDial(s.record) {
		return true
	}
	return !m.stopped[s.name] && (m.subscribed[s.record.Member] || !s.idle(now))
}

func (s *sender) idle(now time.Time) bool {
	limit := s.settings().Disconnect
	return s.lastUse.IsZero() || limit > 0 && now.Sub(s.lastUse) > limit
}

// use notes that the channel is needed, and starts it.
func (s *sender) use() {
	s.lastUse = time.Now()
	if s.run == nil && !s.mover.stopped[s.name] {
		s.start()
		s.show()
	}
}

func (s *sender) start() {
	if s.run == nil && s.mover.online && !s.exhausted() {
		s.run = &run{sender: s}
		s.traffic = Traffic{Started: time.Now()}
		s.run.connection = s.mover.network.Connect(s.run)
	}
}

func (s *sender) disconnect(cause error) {
	if s.run != nil {
		s.run.connection.Stop(cause)
	}
	s.run, s.link, s.failure, s.held, s.ended = nil, nil, nil, "", cause
	s.show()
	s.ended = nil
}

// endStreams ends its lanes' streams: all of them, or only those with nothing in doubt.
func (s *sender) endStreams(force bool) {
	for _, l := range s.mover.lanes {
		if l.outbox != nil && l.outbox.sender == s && (force || l.InDoubt() == 0) {
			l.outbox.end()
		}
	}
}

// hurry has a sender that waits to retry do so now.
func (s *sender) hurry() {
	if s.run != nil {
		s.run.connection.RetryNow()
	}
}

func (s *sender) exhausted() bool { return s.failure != nil && s.failure.Next.IsZero() }

// carries reports whether a lane's messages can flow now.
func (s *sender) carries(l *lane) bool {
	return s.mover.online && s.state() == Running && !l.getDisabled() && (l.Via != "" || !s.direct() && s.link.Peer.QMID == string(l.Member))
}

func (s *sender) state() State {
	switch {
	case s.mover.stopped[s.name] || s.exhausted():
		return Stopped
	case s.held != "" || s.failure != nil:
		return Retrying
	case s.link != nil:
		return Running
	case s.run != nil:
		return Binding
	}
	return Inactive
}

func (s *sender) tier() cluster.Tier { return s.state().tier() }

func (s *sender) problem() string {
	if s.failure != nil {
		return s.failure.Cause.Error()
	}
	return s.held
}

// show logs a change of state, once, and has routing and the lanes follow it.
func (s *sender) show() {
	m, state := s.mover, s.state()
	if state == s.shown {
		s.logCause()
		return
	}
	s.logState(state)
	m.routingChanged()
	s.shown = state
	close(s.changed)
	s.changed = make(chan struct{})
}
