package qmgr

import (
	"context"
	"errors"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/mover"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// errRouteAgain follows an attempt to bind, during which the lock may have been released.
var errRouteAgain = errors.New("route the message again")

// route finds the destination of each copy of a message, in p.copies.
func (p *Producer) route(ctx context.Context, message *Message) error {
	if err := p.handle.checkPut(); err != nil {
		return err
	}
	if p.manager != "" {
		to, refusal := p.m.mover.Named(p.name, p.manager)
		p.copies = append(p.copies[:0], to)
		return orNil(refusal)
	}
	err := errRouteAgain
	for errors.Is(err, errRouteAgain) {
		err = p.routeGroups(ctx, message)
	}
	return err
}

func (p *Producer) routeGroups(ctx context.Context, message *Message) error {
	routes, refusal := p.m.mover.Resolve(p.name)
	p.copies = p.copies[:0]
	for _, route := range routes {
		to, err := p.destination(ctx, route, message)
		if err == nil {
			p.copies = append(p.copies, to)
			continue
		}
		// A multicast group with no candidate is skipped, unless all are.
		skipped, refused := errors.AsType[*Refusal](err)
		if !refused || !route.Defaults.Multicast || skipped.Code == reason.ResourceProblem {
			return err
		}
		refusal = skipped
	}
	if len(p.copies) == 0 {
		return refusal
	}
	return nil
}

// destination picks one instance of a group: the one that the handle or the message's group is bound to, if any.
func (p *Producer) destination(ctx context.Context, route *mover.Route, message *Message) (mover.Destination, error) {
	moving, ref := p.m.mover, message.ref(&route.Defaults)
	var subject *selector.Subject
	if route.Selective() {
		subject = queue.Subject(ref, message.Data, route.Defaults.BoundTo())
	}
	byHandle := route.Binding() == cluster.BindOpen
	byGroup := route.Binding() == cluster.BindGroup && message.Group != ""
	if at, bound := p.bound[route.Target]; bound && byHandle {
		to, exists, fits := moving.Bound(route, at, subject)
		if !exists {
			return to, reason.UnknownObject.Refuse("put to "+p.name, "the instance that this handle is bound to has gone; open the queue again")
		}
		if fits {
			return to, nil
		}
		// A message that the instance's filter keeps out is routed on its own.
		byHandle = false
	}
	if to, behind := moving.Behind(route, ref.Priority, subject); behind && !byHandle && (!byGroup || to.Held()) {
		return grouped(to, byGroup), nil
	}
	if byGroup {
		to, exists, fits := moving.GroupDestination(route, message.Group, subject)
		if fits {
			return to, nil
		}
		byGroup = !exists
	}
	to, refusal := moving.Choose(route, subject)
	if refusal != nil || to.Held() || !byHandle && !byGroup {
		return grouped(to, byGroup), orNil(refusal)
	}
	if to.Rivalled != "" {
		if err := moving.Test(ctx, to.Rivalled); err != nil {
			return to, err
		}
	}
	return to, p.bind(route.Target, to.Instance, byGroup, message)
}

// grouped marks a held message whose group is to be bound when it finds a consumer.
func grouped(to mover.Destination, byGroup bool) mover.Destination {
	if byGroup {
		to.Flags |= xmitq.Grouped
	}
	return to
}

// bind ties the handle or the message's group to an instance, unless testing its
// channel has shown that it is the wrong one. Either way the message is routed again.
func (p *Producer) bind(target mover.Target, at mover.Instance, byGroup bool, message *Message) error {
	moving := p.m.mover
	route := moving.Route(target)
	subject := queue.Subject(message.ref(&route.Defaults), message.Data, route.Defaults.BoundTo())
	if !moving.Survives(route, at, subject) {
		return errRouteAgain
	}
	if !byGroup {
		p.bound[target] = at
	} else if _, taken, _ := moving.GroupDestination(route, message.Group, subject); !taken {
		if refusal := moving.BindGroup(route, at, message.Group); refusal != nil {
			return refusal
		}
	}
	return errRouteAgain
}
