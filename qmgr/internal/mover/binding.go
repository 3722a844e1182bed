package mover

import (
	"cmp"
	"context"
	"errors"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// errRouteAgain follows an attempt to bind, during which the lock may have been released.
var errRouteAgain = errors.New("route the message again")

// route finds the destination of each copy of a message.
func (h *Handle) route(ctx context.Context, message *Message) error {
	err := errRouteAgain
	for errors.Is(err, errRouteAgain) {
		err = h.routeGroups(ctx, message)
	}
	return err
}

func (h *Handle) routeGroups(ctx context.Context, message *Message) error {
	h.followReleases()
	var refusal *reason.Error
	if h.path, refusal = h.Resolve(); refusal != nil {
		return refusal
	}
	h.copies, h.disabled = h.copies[:0], 0
	if len(h.path.Routes) == 0 && h.Routing != Multicast {
		h.copies = append(h.copies, h.path.fixed)
	}
	for _, route := range h.path.Routes {
		to, err := h.destination(ctx, route, message)
		if err == nil {
			h.copies = append(h.copies, to)
			continue
		}
		// A multicast group with no candidate is skipped, unless all are.
		skipped, refused := errors.AsType[*reason.Error](err)
		if !refused || !route.Defaults.Multicast || skipped.Code == reason.ResourceProblem {
			return err
		}
		if skipped.Code == reason.PutInhibited || skipped.Code == reason.ClusterPutInhibited {
			h.disabled++
		}
		// A topic's message that no subscription wants is no fault.
		if h.Routing != Multicast || skipped.Code != reason.UnknownObject {
			refusal = skipped
		}
	}
	if len(h.copies) == 0 && refusal != nil {
		return refusal
	}
	return nil
}

func (h *Handle) subject(route *Route, message *Message) *selector.Subject {
	if !route.Selective() {
		return nil
	}
	return queue.Subject(message.ref(cmp.Or(h.path.alias, &route.Defaults)), message.Data, route.Defaults.BoundTo())
}

// destination picks one instance of a group: the one that the handle or the message's group is bound to, if any.
func (h *Handle) destination(ctx context.Context, route *Route, message *Message) (Destination, error) {
	m, subject := h.mover, h.subject(route, message)
	binding := route.binding(h.path.alias)
	byHandle, byGroup := binding == cluster.BindOpen, binding == cluster.BindGroup && message.Group != ""
	if at, bound := h.bound[route.Target]; bound && byHandle {
		to, exists, fits := m.boundTo(route, at, subject)
		switch {
		case exists && h.arrived && to.Defaults.PutDisabled:
			// A channel cannot open the queue again, as an application would, so it chooses again.
			delete(h.bound, route.Target)
		case fits:
			return to, nil
		case exists:
			// A message that the instance's filter keeps out is routed on its own.
			byHandle = false
		case !h.arrived:
			return to, reason.UnknownObject.Refuse("put to "+h.name, "the instance that this handle is bound to has gone; open the queue again")
		}
	}
	if byGroup {
		to, exists, fits := m.groupDestination(route, message.Group, subject)
		if fits && m.holdsGroup(route, message.Group) {
			return grouped(route.holding(), true, message), nil
		} else if fits {
			return to, nil
		}
		byGroup = !exists
	}
	priority := message.ref(cmp.Or(h.path.alias, &route.Defaults)).Priority
	if to, behind := m.behind(route, priority, subject); behind && !byHandle && (!byGroup || to.held()) {
		return grouped(to, byGroup, message), nil
	}
	to, refusal := m.choose(route, subject)
	switch {
	case refusal != nil:
		return to, refusal
	case to.held() || !byHandle && !byGroup:
		return grouped(to, byGroup, message), nil
	case to.Rivalled != "" && !h.arrived:
		if err := m.test(ctx, to.Rivalled); err != nil {
			return to, err
		}
	}
	return to, h.bind(m.route(route.Target), to.Instance, byGroup, message)
}

// grouped marks a held message that is to go where its group does.
func grouped(to Destination, byGroup bool, message *Message) Destination {
	if byGroup {
		to.Flags, to.group = to.Flags|xmitq.Grouped, groupKey(to.route.Target, message.Group)
	}
	return to
}

// bind ties the handle or the message's group to an instance, unless testing its
// channel has shown that it is the wrong one. Either way the message is routed again.
func (h *Handle) bind(route *Route, at Instance, byGroup bool, message *Message) error {
	m, subject := h.mover, h.subject(route, message)
	if !m.survives(route, at, subject) {
		return errRouteAgain
	}
	if !byGroup {
		h.bound[route.Target] = at
	} else if _, taken, _ := m.groupDestination(route, message.Group, subject); !taken {
		if refusal := m.bindGroup(route, at, message.Group); refusal != nil {
			return refusal
		}
	}
	return errRouteAgain
}
