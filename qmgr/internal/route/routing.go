package route

import (
	"slices"

	"github.com/siding-mq/siding/mqsc"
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

// OnlyQueue reports whether a name is known, but not as an address with multicast queues.
func (t *Table) OnlyQueue(name string) bool {
	_, defined := t.config.Catalog.Object(mqsc.FamilyQueue, name)
	routes := t.RoutesOf(name)
	return (defined || len(routes) > 0) && !slices.ContainsFunc(routes, func(r *Route) bool { return r.subscribes(name) })
}

// Resolve returns the part of the name's path that the handle's routing allows.
func (h *Handle) Resolve() (*Path, *reason.Error) {
	path, refusal := h.table.Resolve(h.name)
	if h.routing == AnyRouting {
		return path, refusal
	}
	if refusal != nil {
		if h.routing == Multicast && refusal.Code == reason.UnknownObject && !h.table.OnlyQueue(h.name.Queue) {
			return &Path{}, nil // a topic with no subscriber
		}
		return nil, refusal
	}
	unwanted := func(r *Route) bool { return r.subscribes(h.name.Queue) != (h.routing == Multicast) }
	if !slices.ContainsFunc(path.Routes, unwanted) && (len(path.Routes) > 0 || h.routing == Anycast) {
		return path, nil
	}
	part := *path
	part.Routes = slices.DeleteFunc(slices.Clone(path.Routes), unwanted)
	switch {
	case len(part.Routes) > 0:
		return &part, nil
	case h.routing == Anycast:
		return nil, reason.UnknownObject.Refuse("put to "+h.name.Queue, "it is a topic, a multicast address, and the client asks for a queue")
	}
	return nil, reason.UnknownObject.Refuse("put to "+h.name.Queue, "it is a queue, and the client asks for a topic")
}
