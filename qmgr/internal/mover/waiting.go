package mover

import (
	"time"

	"github.com/siding-mq/siding/xmitq"
)

// Oldest returns when the oldest message on a transmission queue was put, or zero if it has none.
func (m *Mover) Oldest(transmit string) (since time.Time) {
	for _, l := range m.lanes {
		if l.transmit == transmit {
			since = xmitq.Earlier(since, l.Oldest())
		}
	}
	return since
}
