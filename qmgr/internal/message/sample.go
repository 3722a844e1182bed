package message

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// Sample returns a message with no body, to try selectors on. Each property is
// NAME=TEXT, or NAME:TYPE=VALUE with a type of int, float or bool.
func Sample(properties []string, group string) ([]byte, error) {
	fields := codec.Composite(nil, codec.Properties)
	if group != "" {
		for range GroupID {
			fields = fields.Null()
		}
		fields = fields.String(group)
	}
	entries := codec.Map(codec.Describe(fields.Done(), codec.ApplicationProperties))
	for _, property := range properties {
		key, text, ok := strings.Cut(property, "=")
		name, kind, _ := strings.Cut(key, ":")
		var err error
		entries = entries.String(strings.TrimSpace(name))
		switch kind {
		case "":
			entries = entries.String(text)
		case "int":
			var n int64
			n, err = strconv.ParseInt(text, 10, 64)
			entries = entries.Value(binary.BigEndian.AppendUint64([]byte{formatLong}, uint64(n)))
		case "float":
			var n float64
			n, err = strconv.ParseFloat(text, 64)
			entries = entries.Value(binary.BigEndian.AppendUint64([]byte{formatDouble}, math.Float64bits(n)))
		case "bool":
			var b bool
			b, err = strconv.ParseBool(text)
			entries = entries.Bool(b)
		default:
			ok = false
		}
		if !ok || name == "" || err != nil {
			return nil, fmt.Errorf("%.80q must be NAME=TEXT, NAME:int=5, NAME:float=0.5 or NAME:bool=true", property)
		}
	}
	return entries.Done(), nil
}

// The AMQP format codes of the numbers that only a sample is written with.
const (
	formatLong   = 0x81
	formatDouble = 0x82
)
