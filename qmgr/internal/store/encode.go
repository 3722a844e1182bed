package store

import (
	"fmt"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/xmitq"
)

// An encoded batch is a head of varints, and parts: the data of its message changes and then the
// values of its records, in order. They stay apart so that a body can be read without the rest.

// Encode appends the batch's head and its parts.
func (b *Batch) Encode(head []byte, parts [][]byte) ([]byte, [][]byte) {
	head = durable.AppendNumbers(head, b.LastID, oneIf(b.DiscardStaged), uint64(len(b.Messages)), uint64(len(b.Lanes)), uint64(len(b.Records)))
	for i := range b.Messages {
		c := &b.Messages[i]
		head = durable.AppendNumbers(head, uint64(c.Action), c.Ref.ID)
		switch {
		case c.Action.HasData():
			parts = append(parts, c.Data)
		case c.Action == SetMessage:
			fields := c.Fields()
			head = durable.AppendNumbers(durable.AppendNumbers(head, c.FirstPiece), fields[:]...)
		default:
			head = durable.AppendNumbers(head, uint64(c.Ref.Size))
		}
	}
	for _, c := range b.Lanes {
		head = durable.AppendNumbers(head, c.Lane, oneIf(c.Delete), c.Progress.Epoch, c.Progress.Settled.Epoch, c.Progress.Settled.Number)
	}
	for _, c := range b.Records {
		head = append(durable.AppendNumbers(head, oneIf(c.Value == nil), uint64(len(c.Name))), c.Name...)
		if c.Value != nil {
			parts = append(parts, c.Value)
		}
	}
	return head, parts
}

func oneIf(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

var errMalformedBatch = fmt.Errorf("%w: a batch is malformed", ErrDamaged)

// Decode sets the batch from the head of one that has so many parts. Its data and values are left empty.
func (b *Batch) Decode(head []byte, parts int) error {
	d := decoder{rest: head, parts: parts}
	var n [5]uint64
	d.cut(n[:])
	*b = Batch{LastID: n[0], DiscardStaged: n[1] != 0, Messages: b.Messages[:0], Lanes: b.Lanes[:0], Records: b.Records[:0]}
	for i := uint64(0); i < n[2] && d.err == nil; i++ {
		b.Messages = append(b.Messages, d.messageChange())
	}
	for i := uint64(0); i < n[3] && d.err == nil; i++ {
		b.Lanes = append(b.Lanes, d.laneChange())
	}
	for i := uint64(0); i < n[4] && d.err == nil; i++ {
		b.Records = append(b.Records, d.recordChange())
	}
	if d.err == nil && (len(d.rest) > 0 || d.parts != 0) {
		return errMalformedBatch
	}
	return d.err
}

// decoder keeps its first error, and gives zeros after it.
type decoder struct {
	rest  []byte
	parts int
	err   error
}

func (d *decoder) cut(numbers []uint64) {
	if d.err == nil {
		d.rest, d.err = durable.CutNumbers(d.rest, numbers)
	}
}

func (d *decoder) number() uint64 {
	var n [1]uint64
	d.cut(n[:])
	return n[0]
}

func (d *decoder) part() []byte {
	d.parts--
	return []byte{}
}

func (d *decoder) messageChange() (c MessageChange) {
	action, id := d.number(), d.number()
	c.Action, c.Ref.ID = Action(action), id
	switch {
	case action > uint64(DeletePiece):
		d.err = errMalformedBatch
	case c.Action.HasData():
		c.Data = d.part()
	case c.Action == SetMessage:
		var fields Fields
		firstPiece := d.number()
		d.cut(fields[:])
		if d.err == nil {
			c.Message, d.err = fields.Message(id, firstPiece)
		}
	default:
		c.Ref.Size = uint32(d.number())
	}
	return c
}

func (d *decoder) laneChange() LaneChange {
	var n [5]uint64
	d.cut(n[:])
	return LaneChange{Lane: n[0], Delete: n[1] != 0, Progress: xmitq.Progress{Epoch: n[2], Settled: xmitq.Position{Epoch: n[3], Number: n[4]}}}
}

func (d *decoder) recordChange() (c RecordChange) {
	deleted, length := d.number() != 0, d.number()
	if length > uint64(len(d.rest)) {
		d.err = errMalformedBatch
		return c
	}
	c.Name, d.rest = string(d.rest[:length]), d.rest[length:]
	if !deleted {
		c.Value = d.part()
	}
	return c
}

// Fields is a message's record as numbers, but for its ids. Their order is stored, so it never changes.
type Fields [14]uint64

// Fields returns the message's.
func (m *Message) Fields() Fields {
	r := &m.Ref
	return Fields{
		m.Place, uint64(r.Order.Band()), r.Order.Arrival(), uint64(r.Expiry), uint64(r.Due), uint64(r.Size),
		uint64(r.Attempts), uint64(r.Priority), uint64(r.Flags), uint64(r.Group)<<32 | uint64(r.Target), uint64(r.OriginSize)<<8 | uint64(r.Hops),
		m.At.Epoch, m.At.Number, uint64(r.Since),
	}
}

// Message returns the record that has these fields.
func (f *Fields) Message(id, firstPiece uint64) (Message, error) {
	m := Message{
		Place: f[0], At: xmitq.Position{Epoch: f[11], Number: f[12]}, FirstPiece: firstPiece,
		Ref: xmitq.Ref{
			ID: id, Order: xmitq.NewOrder(uint8(9-f[1]), f[2]), Expiry: int64(f[3]), Due: int64(f[4]), Size: uint32(f[5]),
			Attempts: uint16(f[6]), Priority: uint8(f[7]), Flags: xmitq.Flags(f[8]), Target: uint32(f[9]), Group: uint32(f[9] >> 32),
			OriginSize: uint8(f[10] >> 8), Hops: uint8(f[10]), Since: int64(f[13]),
		},
	}
	if f[1] > 9 || f[7] > 9 || m.Ref.Order.Arrival() != f[2] {
		return m, fmt.Errorf("%w: message %d has no place in any order", ErrDamaged, id)
	}
	return m, nil
}
