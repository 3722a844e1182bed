package route

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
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
	return r.Defaults.Multicast && r.Defaults.BoundTo() == address
}

// isAddress reports whether the name is a bare one, which may stand for several queues.
func (n Name) isAddress() bool { return n.Manager == "" && !strings.Contains(n.Queue, "::") }

// resolved is what a handle's name came to for one routing. It is good while the table's version is the same.
type resolved struct {
	version uint64
	routing Routing
	path    *Path
	refusal *reason.Error
	diverts []*catalog.Divert
}

// Resolve returns the part of the name's path that the handle's routing allows. It is empty if only a divert takes the name's messages.
func (h *Handle) Resolve() (*Path, *reason.Error) {
	path, refusal := h.resolve(h.routing)
	if refusal != nil && refusal.Code == reason.UnknownObject && len(h.cache.diverts) > 0 {
		return &Path{}, nil
	}
	return path, refusal
}

func (h *Handle) resolve(routing Routing) (*Path, *reason.Error) {
	if t := h.table; h.cache.version != t.version || h.cache.routing != routing {
		h.cache = resolved{version: t.version, routing: routing}
		h.cache.path, h.cache.refusal = h.findPath(routing)
		if h.diverts {
			h.cache.diverts = t.Diverts(h.name)
		}
	}
	return h.cache.path, h.cache.refusal
}

// findPath adds to the name's own queues the subscribers that only a publication reaches.
func (h *Handle) findPath(routing Routing) (*Path, *reason.Error) {
	t, address := h.table, h.name.Queue
	path, refusal := h.findQueues(routing)
	if refusal != nil || path.Publication != nil || routing == Anycast || !h.name.isAddress() {
		return path, refusal
	}
	if path.LeadsNowhere() {
		return t.publication(address, nil, true)
	}
	if len(path.Routes) == 0 || slices.ContainsFunc(path.Routes, func(r *Route) bool { return !r.subscribes(address) }) {
		return path, nil
	}
	return t.publication(address, path.Routes, routing == Multicast || !h.forwards && t.config.Catalog.NamesTopic(address))
}

func (h *Handle) findQueues(routing Routing) (*Path, *reason.Error) {
	path, refusal := h.table.Resolve(h.name)
	if refusal != nil {
		if refusal.Code == reason.UnknownObject && h.needsNoSubscriber(routing) {
			return &Path{}, nil
		}
		return nil, refusal
	}
	// The alias of a topic is a queue to its producers.
	if routing == AnyRouting || path.Publication != nil && (routing == Anycast || path.Publication.Topic == h.name.Queue) {
		return path, nil
	}
	if path.Publication != nil {
		path = &Path{}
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
	return n.MayBeTopic() && (routing == Multicast || n.SaysTopic() || n.Named && !n.HasQueue && !n.Reserved)
}

// publishes reports whether a route is that of a subscription which is free not to want a message.
func (h *Handle) publishes(path *Path, r *Route) bool {
	return path.Publication != nil && (path.Publication.needsNobody || r.isWild) || !h.forwards && r.subscribes(h.name.Queue) && r.Policy.SaysTopic()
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
