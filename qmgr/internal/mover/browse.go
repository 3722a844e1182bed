package mover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/xmitq"
)

// Outbound returns up to limit of a transmission queue's messages, in any state, in their order from a place in it.
func (m *Mover) Outbound(transmit string, from xmitq.Order, limit int) (found []queue.Outbound) {
	for _, l := range m.lanes {
		if l.transmit != transmit || l.Len() == 0 {
			continue
		}
		queueName, manager := l.destination()
		to := strings.TrimSuffix(queueName+"@"+manager, "@")
		for ref := range l.Sent() {
			if ref.Order >= from {
				found = append(found, queue.Outbound{Ref: ref, Destination: to})
			}
		}
		enough := len(found) + limit
		for ref := range l.Waiting.From(from) {
			if found = append(found, queue.Outbound{Ref: ref, Destination: to}); len(found) == enough {
				break
			}
		}
		slices.SortFunc(found, func(a, b queue.Outbound) int { return cmp.Compare(a.Order, b.Order) })
		found = found[:min(limit, len(found))]
	}
	return found
}
