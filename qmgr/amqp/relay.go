package amqp

import (
	"cmp"
	"slices"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message"
)

// relayHandles is how many addresses a link with none of its own keeps open.
const relayHandles = 16

// relay has the producers of an anonymous link, the most recently used first.
type relay []relayed

type relayed struct {
	address  string
	routing  qmgr.Routing
	producer *qmgr.Producer
}

// open returns a producer for the address that a message names.
func (r *relay) open(c *connection, m *message.Message, routing qmgr.Routing) (*qmgr.Producer, *failure) {
	to, _ := m.Field(message.To).Text()
	if len(to) == 0 {
		return nil, failf(invalidField, `put refused: the link has no address, so each message must give one in its "to" property`)
	}
	found, address := c.prefixes.cut(string(to))
	routing = cmp.Or(found.routing, routingOf(m), routing)
	i := slices.IndexFunc(*r, func(h relayed) bool { return h.address == address && h.routing == routing })
	if i < 0 {
		producer, err := c.client.OpenProducerTo(address, routing)
		if err != nil {
			return nil, failureOf(err)
		}
		if len(*r) == relayHandles {
			r.drop(relayHandles - 1)
		}
		i, *r = len(*r), append(*r, relayed{address, routing, producer})
	}
	used := (*r)[i]
	copy((*r)[1:i+1], *r)
	(*r)[0] = used
	return used.producer, nil
}

func (r *relay) drop(i int) {
	(*r)[i].producer.Close()
	*r = slices.Delete(*r, i, i+1)
}

func (r *relay) close() {
	for len(*r) > 0 {
		r.drop(0)
	}
}
