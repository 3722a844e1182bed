package sim

import (
	"slices"

	"github.com/siding-mq/siding/cluster"
)

const (
	// peerTimeout is the silence that fails a channel, and freshFor how recently a peer must have been heard to be given numbers.
	peerTimeout millis = 600
	freshFor    millis = 100
)

// end is one member's side of a connection. Each end gives up by itself.
type end struct {
	*member
	heard  millis
	closed bool
}

func (e *end) gone() bool { return e.closed || e.dead }

// pipe is one direction of a stream. Like QUIC's, it delivers in order or not at all,
// and independently of every other stream.
type pipe struct {
	from, to *end
	frames   []func()
	last     millis
	severed  bool
}

// send has the other end run frame, and reports whether that will be late.
func (p *pipe) send(frame func()) (late bool) {
	w := p.from.world
	delay := w.between(1, 6)
	if late = w.oneIn(w.weather.lateFrame); late {
		delay = w.between(freshFor, 2*peerTimeout)
	}
	p.frames, p.last = append(p.frames, frame), max(p.last, w.now+delay)
	w.after(p.last-w.now, p.to.member, p.deliver)
	return late
}

func (p *pipe) deliver() {
	w := p.from.world
	cut := w.cut[p.from.index][p.to.index] > 0
	// What a dead end had sent may still arrive, but nobody sends it again.
	if p.severed = p.severed || p.to.closed || p.from.gone() && (cut || w.oneIn(4)); p.severed {
		return
	}
	if cut {
		w.after(w.between(50, 250), p.to.member, p.deliver)
		return
	}
	frame := p.frames[0]
	p.frames, p.to.heard = p.frames[1:], w.now
	frame()
}

// connection is a channel. Forth and back are its control stream.
type connection struct {
	sender, receiver end
	forth, back      pipe
	// told is the version of the receiver's record that the sender has been sent.
	told *cluster.Record
}

// peer is what a member knows of its channel to another.
type peer struct {
	connection      *connection
	running, failed bool
	demand          [len(queueNames)]bool
}

func (p *peer) fresh() bool { return p.connection.sender.now-p.connection.sender.heard < freshFor }

func (m *member) dial(to *site) {
	if to.running == nil {
		m.after(m.between(1, tick), m, func() { m.fail(to) })
		return
	}
	c := &connection{sender: end{member: m, heard: m.now}, receiver: end{member: to.running}}
	c.forth, c.back = c.pipes()
	m.peers[to.index].connection = c
	c.forth.send(func() {
		c.receiver.incoming = append(c.receiver.incoming, c)
		c.tell()
	})
}

func (c *connection) pipes() (forth, back pipe) {
	return pipe{from: &c.sender, to: &c.receiver}, pipe{from: &c.receiver, to: &c.sender}
}

// advertise tells each sender of the member's record and its demand.
func (m *member) advertise() {
	for _, c := range m.incoming {
		c.tell()
	}
}

// tell sends the receiver's record, as a difference, and its demand. The first answers the hello.
func (c *connection) tell() {
	m, from := c.sender.member, c.receiver.member
	own := from.view[from.index]
	change := own.Since(c.told)
	c.told = own
	var demand [len(queueNames)]bool
	for i, q := range from.queues {
		demand[i] = q != nil && q.consumed
	}
	c.back.send(func() {
		m.learn(from.site, change)
		m.peers[from.index] = peer{connection: c, running: true, demand: demand}
		m.routesChanged()
	})
}

// fail ends the channel to a site, and dials again a little later.
func (m *member) fail(to *site) {
	p := &m.peers[to.index]
	if p.connection != nil {
		m.logf("gives up its channel to %s", to.name)
		p.connection.sender.closed = true
	}
	if !p.failed {
		m.routesChanged()
	}
	*p = peer{failed: true}
	for q := range queueNames {
		m.lane(to.index, q).hangUp()
	}
	m.after(m.between(20, 300), m, func() { m.dial(to) })
}

// watchConnections stands for the heartbeats.
func (m *member) watchConnections() {
	silent := func(here, there *end) bool {
		if !there.gone() && m.cut[there.index][here.index] == 0 {
			here.heard = m.now
		}
		// A peer that has restarted resets the connection when a ping reaches it.
		return m.now-here.heard > peerTimeout || there.dead && there.running != nil && m.oneIn(2)
	}
	for _, p := range m.peers {
		if c := p.connection; c != nil && (silent(&c.sender, &c.receiver) || c.forth.severed) {
			m.fail(c.receiver.site)
		}
	}
	m.incoming = slices.DeleteFunc(m.incoming, func(c *connection) bool {
		c.receiver.closed = silent(&c.receiver, &c.sender)
		return c.receiver.closed
	})
	m.intakes = slices.DeleteFunc(m.intakes, func(s *stream) bool {
		if s.forth.to.closed {
			s.intake.Close()
		}
		return !s.intake.Current()
	})
}
