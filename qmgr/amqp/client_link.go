package amqp

import (
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// A client's links have fixed handles, and the queue manager answers with the same ones.
const (
	senderLink uint32 = iota
	receiverLink
	coordinatorLink
	clientLinks
)

var clientLinkNames = [clientLinks]string{senderLink: "put", receiverLink: "get", coordinatorLink: "transactions"}

// clientLink is the client's end of a link.
type clientLink struct {
	attached bool
	// deliveries counts those so far. On a link that sends, credit is how many more may follow.
	deliveries, credit uint32
}

// attach opens a link to the queue manager's terminus, which is the source of the receiver and the target of the others.
func (c *Client) attach(handle uint32, terminus codec.Value) error {
	receives := handle == receiverLink
	attach := c.compose(codec.Attach).String(clientLinkNames[handle]).Uint(handle).Bool(receives).Ubyte(sendUnsettled).Ubyte(receiveFirst)
	if receives {
		c.send(attach.Value(terminus).Value(codec.Composite(nil, codec.Target).Done()))
	} else {
		const initialDeliveryCount = 0
		c.send(attach.Value(codec.Composite(nil, codec.Source).Done()).Value(terminus).Null().Null().Uint(initialDeliveryCount))
	}
	return c.readUntil(func() bool { return c.links[handle].attached })
}

func (c *Client) readUntil(done func() bool) error {
	for !done() {
		if err := c.readFrame(); err != nil {
			return err
		}
	}
	return nil
}

// readFrame waits for one frame, and acts on it.
func (c *Client) readFrame() error {
	f, err := c.next()
	if err != nil {
		return err
	}
	switch f.performative {
	case codec.Attach:
		c.readAttach(&f)
	case codec.Flow:
		c.readFlow(&f)
	case codec.Transfer:
		c.nextIncomingID++
		return c.readDelivery(&f)
	case codec.Disposition:
		if fromReceiver := f.fields.Bool(); fromReceiver { // so it is about puts
			return c.readOutcome(&f)
		}
		c.gets.answers++
	}
	return malformed("frame", &f.fields)
}

func (c *Client) readAttach(f *frame) {
	f.fields.Skip(1) // name
	handle := f.fields.RequiredUint()
	f.fields.Skip(3) // role and the settle modes
	if handle != receiverLink {
		f.fields.Skip(1) // source
	}
	// A refusal has no terminus, and a detach follows with the reason.
	if handle < clientLinks {
		c.links[handle].attached = !f.fields.Next().IsNull()
	}
}

func (c *Client) readFlow(f *frame) {
	seen, window := f.fields.Uint(0), f.fields.RequiredUint()
	c.serverWindow = remaining(window, seen, c.nextOutgoingID)
	f.fields.Skip(2) // next-outgoing-id, outgoing-window
	if handle, forLink := f.fields.OptionalUint(); forLink && handle < clientLinks {
		l := &c.links[handle]
		count, credit := f.fields.Uint(0), f.fields.Uint(0)
		l.credit = remaining(credit, count, l.deliveries)
	}
}
