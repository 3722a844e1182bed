package route

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// Routing says which of an address's queues a handle reaches.
type Routing int

// The routings: all of them, the anycast ones, or the multicast ones.
const (
	AnyRouting Routing = iota
	Anycast
	Multicast
)

// subscribes reports whether the route leads to a multicast queue of that address.
func (r *Route) subscribes(address string) bool {
	return r.Defaults.Multicast && r.Target.Address == address
}

// isAddress reports whether the name is a bare one, which may stand for several queues.
func (n Name) isAddress() bool { return n.Manager == "" && !strings.Contains(n.Queue, "::") }

// Resolve returns the part of the name's path that the handle's routing allows.
func (h *Handle) Resolve() (*Path, *reason.Error) { return h.resolve(h.routing) }

func (h *Handle) resolve(routing Routing) (*Path, *reason.Error) {
	path, refusal := h.table.Resolve(h.name)
	if refusal != nil {
		if refusal.Code == reason.UnknownObject && h.needsNoSubscriber(routing) {
			return &Path{}, nil
		}
		return nil, refusal
	}
	if routing == AnyRouting {
		return path, nil
	}
	unwanted := func(r *Route) bool { return r.subscribes(h.name.Queue) != (routing == Multicast) }
	if !slices.ContainsFunc(path.Routes, unwanted) && (len(path.Routes) > 0 || routing == Anycast) {
		return path, nil
	}
	part := *path
	part.Routes = slices.DeleteFunc(slices.Clone(path.Routes), unwanted)
	switch {
	case len(part.Routes) > 0:
		return &part, nil
	case routing == Anycast:
		return nil, reason.UnknownObject.Refuse("put to "+h.name.Queue, "it is a topic, a multicast address, and the client asks for a queue")
	case h.needsNoSubscriber(routing):
		return &Path{}, nil
	}
	return nil, reason.UnknownObject.Refuse("put to "+h.name.Queue, "it is a queue, and the client asks for a topic")
}

// needsNoSubscriber reports whether a put that finds no queue at all is published to nobody, and not refused.
func (h *Handle) needsNoSubscriber(routing Routing) bool {
	if routing == Anycast || h.forwards || !h.name.isAddress() {
		return false
	}
	n := h.table.NatureOf(h.name.Queue)
	return n.MayBeTopic() && (routing == Multicast || n.SaysTopic())
}

// publishes reports whether a route is that of a subscription which is free not to want a message.
func (h *Handle) publishes(routing Routing, r *Route) bool {
	return routing == Multicast || !h.forwards && r.subscribes(h.name.Queue) && r.Policy.SaysTopic()
}

// routingOf returns the routing for one message. What the message says counts only where the
// handle leaves a choice, so one that an application has got from a topic can be put to a queue as it is.
func (h *Handle) routingOf(message *Message) Routing {
	if h.routing != AnyRouting || message.Routing == AnyRouting || !h.name.isAddress() {
		return h.routing
	}
	if path, refusal := h.table.Resolve(h.name); refusal == nil && h.table.natureOf(h.name.Queue, path.Routes).isBoth() {
		return message.Routing
	}
	return AnyRouting
}
