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
	properties            codec.Value
}

func (a *attach) asksFor(property string) bool {
	set, _ := a.properties.Lookup(property).Bool()
	return set
}

// terminus is the queue manager's end of a link, as the client describes it.
type terminus struct {
	address        string
	browse         bool
	defaultOutcome codec.Value
	selector       string
	filters        codec.Value // those that are honoured, for the reply
}

func (s *session) attach(f *frame) error {
	a := attach{
		name: f.fields.Text(), handle: f.fields.RequiredUint(), clientSends: !f.fields.Bool(),
		sendMode: f.fields.Uint(sendMixed), receiveMode: f.fields.Uint(receiveFirst),
		source: f.fields.Next(), target: f.fields.Next(),
	}
	f.fields.Skip(2) // unsettled, incomplete-unsettled: links are not resumed
	a.deliveryCount, a.maxMessageBytes = f.fields.Uint(0), f.fields.Ulong()
	f.fields.Skip(2) // capabilities
	a.properties = f.fields.Map()
	if err := malformed("attach", &f.fields); err != nil {
		return err
	}
	if _, used := s.links[a.handle]; used {
		return failf(handleInUse, "handle %d is in use", a.handle)
	}
	const aroundEchoed = 128 // the reply repeats the name and, at most, both termini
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
		refused = s.attachIncoming(&a)
	default:
		refused = s.attachOutgoing(&a)
	}
	if refused != nil {
		s.answerAttach(&a, nil)
		s.dismiss(a.handle, refused)
		return nil
	}
	s.conn.links++
	return nil
}

// answerAttach repeats the client's terminus and states ours, which is null for a refusal.
func (s *session) answerAttach(a *attach, ours codec.Value) {
	reply := s.conn.compose(codec.Attach).String(a.name).Uint(a.handle).Bool(a.clientSends).Ubyte(uint8(a.sendMode))
	if a.clientSends {
		s.send(reply.Ubyte(receiveFirst).Value(a.source).Value(ours).Null().Null().Null().Ulong(uint64(s.conn.limits.messageBytes)))
	} else {
		s.send(reply.Ubyte(uint8(a.receiveMode)).Value(ours).Value(a.target).Null().Null().Uint(0))
	}
}

// readTerminus reads a source or a target, and refuses what it could only pretend to honour.
func readTerminus(v codec.Value, want codec.Descriptor) (terminus, *failure) {
	kind, list, _ := v.Described()
	if kind == codec.Coordinator {
		return terminus{}, failf(notImplemented, "transactions are not supported")
	}
	if kind != want {
		return terminus{}, failf(invalidField, "the link names no queue: give it a source or target with an address")
	}
	f := list.Fields()
	t := terminus{address: f.Text()}
	f.Skip(3) // durable, expiry-policy, timeout
	dynamic := f.Bool()
	f.Skip(1) // dynamic-node-properties
	var filters codec.Value
	if kind == codec.Source {
		t.browse = f.Text() == "copy"
		filters, t.defaultOutcome = f.Map(), f.Next()
		f.Skip(1) // outcomes
	}
	capabilities := f.Next()

	switch {
	case f.Err() != nil:
		return t, failf(decodeError, "malformed source or target: %v", f.Err())
	case dynamic:
		return t, failf(notImplemented, "temporary queues are not supported; define a queue and name it")
	case t.address == "":
		return t, failf(notImplemented, "a link with no address is not supported; name a queue")
	case capabilities.HasSymbol("topic"):
		return t, failf(notImplemented, "%.255q is asked for as a topic, and only queues are supported", t.address)
	}
	refused := t.readFilters(filters)
	return t, refused
}

// readFilters knows a selector by its descriptor, since clients disagree about its key.
func (t *terminus) readFilters(filters codec.Value) *failure {
	for key, filter := range filters.Entries() {
		kind, content, _ := filter.Described()
		text, isText := content.Text()
		switch {
		case filter.IsNull():
			continue
		case kind != codec.SelectorFilter:
			name, _ := key.Text()
			return failf(notImplemented, "the filter %.80q is not a selector, and only selectors are supported; attach to %.255q without it", name, t.address)
		case !isText && !content.IsNull():
			return failf(invalidField, "a selector must be a string")
		case t.filters != nil:
			return failf(invalidField, "the link has two selectors; join them with AND")
		}
		t.selector, t.filters = string(text), codec.Map(nil).Value(key).Value(filter).Done()
	}
	return nil
}
