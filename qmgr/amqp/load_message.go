package amqp

import (
	"encoding/binary"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// A Load's message is a header and one data section, whose bytes start with a stamp.
const (
	stampMark  = "PERF"
	stampBytes = 32
	binary32   = 0xb0 // AMQP's code for binary with a four-byte length
)

// source is one producer of one Load.
type source struct {
	run      uint64
	producer uint32
}

type loadStamp struct {
	source
	number uint32
	sent   time.Duration // since its run began
}

// loadHead appends all that comes before the stamp.
func loadHead(dst []byte, l *Load) []byte {
	dst = codec.Composite(dst, codec.Header).Bool(!l.NonPersistent).Done()
	return binary.BigEndian.AppendUint32(append(codec.Describe(dst, codec.Data), binary32), uint32(l.Bytes))
}

func (s loadStamp) append(dst []byte, bodyBytes int) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, stampMark...), uint32(bodyBytes))
	dst = binary.BigEndian.AppendUint64(dst, s.run)
	dst = binary.BigEndian.AppendUint32(dst, s.producer)
	dst = binary.BigEndian.AppendUint32(dst, s.number)
	return binary.BigEndian.AppendUint64(dst, uint64(s.sent))
}

// readLoadStamp reports whether a message is, whole, one that a Load put.
func readLoadStamp(message []byte) (loadStamp, bool) {
	for len(message) > 0 {
		section, rest, err := codec.Split(message)
		if err != nil {
			break
		}
		if kind, value, _ := section.Described(); kind == codec.Data {
			b, _ := value.Binary()
			if len(b) < stampBytes || string(b[:4]) != stampMark || int(binary.BigEndian.Uint32(b[4:])) != len(b) {
				break
			}
			return loadStamp{
				source{binary.BigEndian.Uint64(b[8:]), binary.BigEndian.Uint32(b[16:])},
				binary.BigEndian.Uint32(b[20:]), time.Duration(binary.BigEndian.Uint64(b[24:])),
			}, true
		}
		message = rest
	}
	return loadStamp{}, false
}
