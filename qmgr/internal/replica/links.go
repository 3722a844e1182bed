package replica

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

const (
	// outboxLength bounds what waits to be sent to one instance. Raft bounds its bytes.
	outboxLength = 2 * inflightMessages
	// The pause between two dials grows from redialFirst to redialMost. A hello from the other end cuts it short.
	redialFirst = 25 * time.Millisecond
	redialMost  = 500 * time.Millisecond
)

// other is another instance. Each of two instances dials the other, and sends on the connection that it made. The node's lock guards it.
type other struct {
	name   string
	redial chan struct{}
	// outbox is nil unless our connection to it is open.
	outbox chan outgoing
	// held is a message that only tells it of a commit. The next entry does that too, so it waits for that or a heartbeat.
	held *raftpb.Message
	// problem is why the last dial was refused, or nil.
	problem error

	// inbound is its connection to us, or nil. Hello and report are the last that came on it.
	inbound *connection
	hello   hello
	report  *report
	heardAt time.Time
	// clashedAt is when it was first found to bring a store as this instance does, or zero.
	clashedAt time.Time
}

// outgoing is a message of Raft's, or else a frame.
type outgoing struct {
	message *raftpb.Message
	frame   frame
}

func newOther(name string) *other { return &other{name: name, redial: make(chan struct{}, 1)} }

// isHeard reports whether it has lately sent anything. It may be called on nil.
func (o *other) isHeard() bool {
	return o != nil && o.inbound != nil && time.Since(o.heardAt) < electionTime
}

func (o *other) isLinked() bool { return o.outbox != nil }

// freshReport returns nil unless it is heard. It may be called on nil.
func (o *other) freshReport() *report {
	if !o.isHeard() {
		return nil
	}
	return o.report
}

// otherWithID goes by what the others say of themselves, so that it also finds one that this instance's membership lacks.
func (n *Node) otherWithID(id raftID) *other {
	for _, o := range n.others {
		if o.report != nil && o.report.ID == id {
			return o
		}
	}
	if m := n.core.log.membership.withID(id); m != nil && n.others[m.Name] != nil && n.others[m.Name].report == nil {
		return n.others[m.Name]
	}
	return nil
}

// send reports whether a message is on its way.
func (o *other) send(m *raftpb.Message) bool {
	held := o.held
	o.held = nil
	switch {
	case m.GetType() == raftpb.MsgApp && len(m.GetEntries()) == 0:
		o.held = m
		return o.isLinked()
	case m.GetType() != raftpb.MsgApp && held != nil:
		o.post(outgoing{message: held})
	}
	return o.post(outgoing{message: m})
}

func (o *other) sendFrame(f frame) bool { return o.post(outgoing{frame: f}) }

func (o *other) post(out outgoing) bool {
	select {
	case o.outbox <- out:
		return true
	default:
		return false
	}
}

// ownHello is this instance's. The caller holds the lock.
func (n *Node) ownHello() hello {
	return hello{
		Protocol: protocolVersion, OldestProtocol: oldestProtocol,
		Name: n.seat.Self, Run: n.run, Instances: n.seat.Instances, Joined: n.joined, About: n.about(),
	}
}

func (n *Node) about() about { return about{n.config.Listeners, n.config.Release, entryFormat} }

// dial opens a connection to another instance, at the address that it has now.
func (n *Node) dial(ctx context.Context, o *other, forRefill bool) (*connection, error) {
	n.mu.Lock()
	to, _ := n.seat.Instances.Find(o.name)
	own := n.ownHello()
	n.mu.Unlock()
	own.Refill = forRefill
	return n.links.dial(ctx, to, own)
}

// dialUntilStopped keeps a link open to another instance.
func (n *Node) dialUntilStopped(o *other) {
	for pause := redialFirst; ; pause = min(2*pause, redialMost) {
		c, err := n.dial(n.running, o, false)
		n.noteProblem(o, err)
		if err == nil {
			n.sendUntilBroken(o, c)
			pause = redialFirst
		}
		select {
		case <-time.After(pause):
		case <-o.redial:
		case <-n.running.Done():
			return
		}
	}
}

func (n *Node) noteProblem(o *other, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !errors.As(err, new(disagreement)) {
		o.problem = nil
		return
	}
	if o.problem == nil || o.problem.Error() != err.Error() {
		n.log.Error("cannot work with another instance", "instance", o.name, "cause", err)
	}
	o.problem = err
}

func (n *Node) sendUntilBroken(o *other, c *connection) {
	outbox, broken := make(chan outgoing, outboxLength), make(chan struct{})
	go func() {
		// The acks only show that the other end still reads.
		defer close(broken)
		defer c.close()
		for err := error(nil); err == nil; {
			_, err = c.read(0)
		}
	}()
	n.setOutbox(o, outbox)
	defer func() {
		n.setOutbox(o, nil)
		c.close()
		<-broken
	}()
	var buffer []byte
	for {
		select {
		case out := <-outbox:
			if out.message != nil {
				buffer, _ = proto.MarshalOptions{}.MarshalAppend(buffer[:0], out.message) // it has no field that could fail
				out.frame = frame{raftFrame, buffer}
			}
			c.add(out.frame)
			if cap(buffer) > 2*entryBytes {
				buffer = nil
			}
			if len(outbox) == 0 && c.writer.Flush() != nil {
				return
			}
		case <-broken:
			return
		}
	}
}

func (n *Node) setOutbox(o *other, outbox chan outgoing) {
	n.mu.Lock()
	defer n.mu.Unlock()
	o.outbox, o.held = outbox, nil
	if outbox != nil {
		o.sendFrame(jsonFrame(reportFrame, n.ownReport()))
		n.core.hurry()
	}
}

// acceptUntilStopped serves the connections of the other instances.
func (n *Node) acceptUntilStopped() {
	handshakes := make(chan struct{}, maxHandshakes)
	for {
		raw, err := n.links.listener.Accept()
		if n.running.Err() != nil || errors.Is(err, net.ErrClosed) {
			if err == nil {
				_ = raw.Close() // it has not been used
			}
			return
		} else if err != nil {
			// It has no descriptor to spare, most likely.
			time.Sleep(tickTime)
			continue
		}
		handshakes <- struct{}{}
		n.workers.Go(func() {
			c, err := n.links.greet(n.running, raw)
			<-handshakes
			if err == nil {
				defer c.close()
				n.serve(c)
			}
		})
	}
}

// serve answers a hello, and takes what follows.
func (n *Node) serve(c *connection) {
	n.mu.Lock()
	answer := n.ownHello()
	o, refusal := n.admit(c)
	n.mu.Unlock()
	if refusal != nil {
		answer.Refusal, answer.Passing = refusal.Error(), !errors.As(refusal, new(disagreement))
	}
	err := c.send(jsonFrame(helloFrame, answer))
	switch {
	case refusal != nil:
	case c.hello.Refill && err == nil:
		n.receiveRefill(c)
	case !c.hello.Refill:
		for err == nil {
			err = n.receiveFrame(o, c)
		}
		n.lostInbound(o, c)
	}
}

// admit decides on a connection, and makes it the instance's link unless it is for a refill. The caller holds the lock.
func (n *Node) admit(c *connection) (*other, error) {
	theirs, ours := c.hello, n.seat.Instances
	o := n.others[theirs.Name]
	claimed, _ := theirs.Instances.Find(theirs.Name)
	switch {
	case theirs.OldestProtocol > protocolVersion || theirs.Protocol < oldestProtocol:
		return nil, disagree("releases %s and %.60s cannot run side by side", n.config.Release, theirs.About.Release)
	case o == nil, !slices.Equal(theirs.Instances.Names(), ours.Names()), !theirs.Joined && !n.joined && !slices.Equal(theirs.Instances, ours):
		return nil, disagree("the lists of instances disagree: %s has %s, and %.60s has %.600s", n.seat.Self, ours, theirs.Name, theirs.Instances)
	case o.isHeard() && o.hello.Run != theirs.Run:
		return nil, fmt.Errorf("another process is running as instance %s", o.name)
	case theirs.Refill:
		return o, nil
	}
	if o.inbound != nil {
		o.inbound.close()
	} else {
		n.log.Info("in touch with another instance", "instance", o.name)
	}
	if core := n.core; o.hello.Run != theirs.Run && core.isAlive() && core.lead != nil {
		core.lead.abandonRefill(o.name)
	}
	o.inbound, o.hello, o.report, o.heardAt = c, theirs, nil, time.Now()
	// Each instance has the last word on its own address.
	if i := slices.Index(ours.Names(), o.name); ours[i] != claimed {
		n.log.Info("another instance has moved", "instance", o.name, "address", claimed.Address)
		n.seat.Instances = slices.Clone(ours)
		n.seat.Instances[i] = claimed
		n.seatIsStale = n.joined
		signal(n.wakeWriter)
		n.announceMove()
	}
	signal(o.redial)
	return o, nil
}

func (n *Node) receiveFrame(o *other, c *connection) error {
	f, err := c.read(maxFrameBytes)
	if err != nil {
		return err
	}
	var handle func()
	switch f.kind {
	case raftFrame:
		m := &raftpb.Message{}
		err, handle = proto.Unmarshal(f.content, m), func() { n.core.receive(m) }
	case reportFrame:
		var r report
		if r, err = decodeFrame[report](f, reportFrame); err == nil {
			err = c.send(frame{kind: ackFrame})
		}
		handle = func() { n.takeReport(o, &r) }
	case handoverFrame:
		var request handoverRequest
		request, err = decodeFrame[handoverRequest](f, handoverFrame)
		handle = func() { n.core.takeHandoverRequest(request) }
	default:
		return nil // a later release may send what this one can do without
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if err == nil && o.inbound == c {
		o.heardAt = time.Now()
		handle()
	}
	return err
}

func (n *Node) lostInbound(o *other, c *connection) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if o.inbound != c || n.running.Err() != nil {
		return
	}
	n.log.Warn("out of touch with another instance", "instance", o.name)
	last := o.report
	o.inbound, o.report = nil, nil
	if last != nil {
		n.core.lostLink(last.ID)
	}
}
