package message

import (
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// setsExpiry reports whether a properties section has an absolute expiry time that limits the message's life.
func setsExpiry(properties codec.Value) bool {
	if properties == nil {
		return false
	}
	m := Message{properties: properties}
	var given bool
	m.absoluteExpiry, given = m.Field(AbsoluteExpiryTime).Time()
	return given && m.Lifetime(time.Now()) > 0
}
