package client

import (
	"encoding/binary"
	"errors"
	"slices"
)

// descriptor is the code of one of AMQP's composite types.
type descriptor uint8

const (
	open               descriptor = 0x10
	begin              descriptor = 0x11
	attach             descriptor = 0x12
	flow               descriptor = 0x13
	transfer           descriptor = 0x14
	disposition        descriptor = 0x15
	detach             descriptor = 0x16
	end                descriptor = 0x17
	closing            descriptor = 0x18
	accepted           descriptor = 0x24
	rejected           descriptor = 0x25
	source             descriptor = 0x28
	target             descriptor = 0x29
	coordinator        descriptor = 0x30
	declare            descriptor = 0x31
	discharge          descriptor = 0x32
	declared           descriptor = 0x33
	transactionalState descriptor = 0x34
	amqpValue          descriptor = 0x77
)

var (
	order = binary.BigEndian

	null, yes, no = []byte{0x40}, []byte{0x41}, []byte{0x42}

	errCut = errors.New("a frame ends in the middle of a value")
)

func number(n uint32) []byte { return order.AppendUint32([]byte{0x70}, n) }

func octets(b []byte) []byte { return append(order.AppendUint32([]byte{0xb0}, uint32(len(b))), b...) }

func text(s string) []byte { return append(order.AppendUint32([]byte{0xb1}, uint32(len(s))), s...) }

func symbol(s string) []byte { return append([]byte{0xa3, byte(len(s))}, s...) }

func boolean(b bool) []byte {
	if b {
		return yes
	}
	return no
}

func described(d descriptor, v []byte) []byte { return append([]byte{0, 0x53, byte(d)}, v...) }

func composite(d descriptor, fields ...[]byte) []byte { return described(d, compound(0xd0, fields...)) }

// compound is a list or a map, as its constructor says.
func compound(constructor byte, items ...[]byte) []byte {
	body := slices.Concat(items...)
	head := order.AppendUint32([]byte{constructor}, uint32(len(body)+4))
	return append(order.AppendUint32(head, uint32(len(items))), body...)
}

// value is a decoded value: a number or boolean, some bytes, or a list.
type value struct {
	kind   descriptor
	null   bool
	number uint32
	bytes  []byte
	items  []value
}

// field returns an item of a list. Those left off its end are null.
func (v value) field(i int) value {
	if i < len(v.items) {
		return v.items[i]
	}
	return value{null: true}
}

// widths has, for the high half of each constructor, the bytes of the value or of its size.
var widths = [16]int{0x5: 1, 0x6: 2, 0x7: 4, 0x8: 8, 0x9: 16, 0xa: 1, 0xb: 4, 0xc: 1, 0xd: 4, 0xe: 1, 0xf: 4}

func decode(b []byte) (v value, rest []byte, err error) {
	if len(b) == 0 || len(b) <= widths[b[0]>>4] {
		return v, nil, errCut
	}
	code, width := b[0], widths[b[0]>>4]
	if code == 0 {
		kind, rest, err := decode(b[1:])
		if err == nil {
			v, rest, err = decode(rest)
		}
		v.kind = descriptor(kind.number)
		return v, rest, err
	}
	for _, digit := range b[1 : 1+width] {
		v.number = v.number<<8 | uint32(digit)
	}
	rest, v.null = b[1+width:], code == null[0]
	if code == yes[0] {
		v.number = 1
	}
	if code < 0xa0 {
		return v, rest, nil
	}
	if int(v.number) > len(rest) {
		return v, nil, errCut
	}
	v.bytes, rest = rest[:v.number], rest[v.number:]
	if isList := code == 0xc0 || code == 0xd0; isList {
		for items := v.bytes[min(width, len(v.bytes)):]; len(items) > 0 && err == nil; {
			var item value
			item, items, err = decode(items)
			v.items = append(v.items, item)
		}
	}
	return v, rest, err
}
