package amqp

import (
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// How a link's sender settles, and when its receiver does.
const (
	sendUnsettled = 0
	sendSettled   = 1
	sendMixed     = 2

	receiveFirst  = 0
	receiveSecond = 1
)

// attach is a client's request for a link. Its values refer to the frame.
type attach struct {
	name                  string
	handle                uint32
	clientSends           bool // the role field is true for a receiver
	sendMode, receiveMode uint32
	source, target        codec.Value
	deliveryCount         uint32
	maxMessageBytes       uint64
	desired, properties   codec.Value
}

func (a *attach) asksFor(property string) bool {
	set, _ := a.properties.Lookup(property).Bool()
	return set
}

func (s *session) attach(f *frame) error {
	a := attach{
		name: f.fields.Text(), handle: f.fields.RequiredUint(), clientSends: !f.fields.Bool(),
		sendMode: f.fields.Uint(sendMixed), receiveMode: f.fields.Uint(receiveFirst),
		source: f.fields.Next(), target: f.fields.Next(),
	}
	f.fields.Skip(2) // unsettled, incomplete-unsettled: links are not resumed
	a.deliveryCount, a.maxMessageBytes = f.fields.Uint(0), f.fields.Ulong()
	f.fields.Skip(1) // offered-capabilities
	a.desired, a.properties = f.fields.Next(), f.fields.Map()
	if err := malformed("attach", &f.fields); err != nil {
		return err
	}
	if _, used := s.links[a.handle]; used {
		return failf(handleInUse, "handle %d is in use", a.handle)
	}
	// The reply repeats the name and both termini, and may add an address or capabilities.
	aroundEchoed := 224
	if !a.clientSends && a.source.IsNull() || a.asksFor(ReportWindow) {
		aroundEchoed += 256
	}
	switch {
	case a.handle > s.handleMax:
		return failf(framingError, "handle %d is over the limit of %d", a.handle, s.handleMax)
	case a.sendMode > sendMixed || a.receiveMode > receiveSecond:
		return failf(invalidField, "an attach has an unknown settle mode")
	case len(a.name)+len(a.source)+len(a.target)+aroundEchoed > s.conn.frameBytes:
		return failf(frameTooSmall, "the answer to an attach does not fit in a frame of %d bytes", s.conn.frameBytes)
	}

	var refused *failure
	switch {
	case s.conn.links >= s.conn.limits.links:
		refused = failf(resourceLimit, "this connection already has its limit of %d links; close one", s.conn.limits.links)
	case a.clientSends:
		refused = s.attachProducer(&a)
	default:
		refused = s.attachConsumer(&a)
	}
	if s.conn.withholds(refused) {
		return nil
	}
	if refused != nil {
		s.answerAttach(&a, nil, nil)
		s.forceDetach(a.handle, refused)
		return nil
	}
	s.conn.links++
	return nil
}

// answerAttach repeats the client's terminus and states ours, which is null for a refusal. Only a producer's link has properties.
func (s *session) answerAttach(a *attach, ours, properties codec.Value) {
	reply := s.conn.compose(codec.Attach).String(a.name).Uint(a.handle).Bool(a.clientSends).Ubyte(uint8(a.sendMode))
	if a.clientSends {
		reply = reply.Ubyte(uint8(a.receiveMode)).Value(a.source).Value(ours).Null().Null().Null().Ulong(uint64(min(s.conn.limits.messageBytes, s.conn.limits.channelBytes)))
		if properties != nil {
			reply = reply.Null().Null().Value(properties)
		}
		s.send(reply)
	} else {
		s.send(reply.Ubyte(uint8(a.receiveMode)).Value(ours).Value(a.target).Null().Null().Uint(0))
	}
}
