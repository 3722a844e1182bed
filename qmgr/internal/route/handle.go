package route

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

// errUnrouted means that no instance of a target has a filter that a message passes, and that its address is NOROUTE(DISCARD).
var errUnrouted = errors.New("no filter passes the message")

// Handle routes the puts to one name, and remembers what DEFBIND(OPEN) chose for them.
type Handle struct {
	// Client, unless it is blank, keeps the handle's messages from the multicast queues that have it as their NOLOCAL.
	Client string

	table   *Table
	name    Name
	routing Routing
	// forwards marks a handle of the queue manager's own, as opposed to an application's.
	forwards bool
	// bound has the instance that was chosen for each target, from the first put on.
	bound        map[Target]Instance
	releasesSeen int
	routed       Routed // scratch
	cache        resolved
	// diverts says that those of its address apply.
	diverts bool
	// from is the handle that a branch is of, and duty is that of its copies.
	from *Handle
	duty Duty
}

// NewHandle returns a handle for an application.
func (t *Table) NewHandle(name Name, routing Routing) *Handle {
	return &Handle{table: t, name: name, routing: routing, bound: map[Target]Instance{}, diverts: true}
}

// NewForwarder returns a handle for messages that the queue manager puts again. It never releases the lock,
// so it binds without probing the channel. It cannot be opened again as an application's can, so it chooses
// again when its instance goes or is disabled.
func (t *Table) NewForwarder(name Name, routing Routing) *Handle {
	h := t.NewHandle(name, routing)
	h.forwards, h.diverts = true, false
	return h
}

// Name returns what the handle puts to.
func (h *Handle) Name() Name { return h.name }

// Route finds the destination of each copy of a message. The copies are valid until the next call.
// Before it binds, it may release the lock to probe a channel. The caller commits, also after an error.
func (h *Handle) Route(ctx context.Context, message *Message) (Routed, error) {
	err := errRouteAgain
	for errors.Is(err, errRouteAgain) {
		err = h.findCopies(ctx, message)
	}
	return h.routed, err
}

func (h *Handle) findCopies(ctx context.Context, message *Message) error {
	h.followReleases()
	h.routed = Routed{Copies: h.routed.Copies[:0]}
	err := h.addCopies(ctx, &h.routed, message)
	if err != nil || h.routed.createQueue == nil {
		return err
	}
	h.routed.createQueue()
	return errRouteAgain
}

func (h *Handle) addCopies(ctx context.Context, out *Routed, message *Message) error {
	routing := h.routingOf(message)
	path, refusal := h.resolve(routing)
	diverted, exclusive := h.divert(out, message, routing, refusal == nil)
	if isForwarded := h.from != nil && h.diverts; isForwarded && !exclusive {
		refusal = cmp.Or(refusal, h.openForwarded(out, routing, path))
	}
	switch {
	case exclusive, diverted && refusal != nil && refusal.Code == reason.UnknownObject:
		return nil
	case refusal != nil:
		return refusal
	case path.Publication != nil:
		return h.publish(ctx, out, path, message)
	case len(path.Routes) == 0:
		out.Copies = append(out.Copies, h.copyFor(path, path.Fixed, message))
		return nil
	}
	return h.addRouted(ctx, out, path, message, len(out.Copies))
}

func (h *Handle) copyFor(path *Path, to Destination, message *Message) Copy {
	c := Copy{To: to, Ref: queue.Capped(message.ref(cmp.Or(path.defaults, to.Defaults)), path.LongestLife), Note: message.note, Duty: h.duty}
	if pub := path.Publication; pub != nil {
		c.Topic, c.Crossing, c.Duty = pub.Topic, pub.crossing(&c.To), queueDuty(pub.Rules, c.Ref, to.Defaults.Temporary).within(h.duty)
	}
	return c
}

// publish adds the copies for a topic's SUBs and multicast queues.
func (h *Handle) publish(ctx context.Context, out *Routed, path *Path, message *Message) error {
	pub, first := path.Publication, len(out.Copies)
	if pub.Rules.PublishDisabled {
		return reason.PutInhibited.Refuse("put to "+pub.Topic, "its TOPIC is PUB(DISABLED); DISPLAY TPSTATUS shows what it inherits")
	}
	ref := queue.Capped(message.ref(cmp.Or(path.defaults, &pub.Rules.Defaults)), path.LongestLife)
	if h.from == nil {
		out.Published, out.Ref = pub.Topic, ref
	}
	var subject *selector.Subject
	for _, s := range pub.Subscriptions {
		if s.Selector != nil && subject == nil {
			subject = path.SubjectOfPublication(message)
		}
		if s.Selector.Matches(subject) {
			h.passOn(out, s, pub.Rules, message, ref)
		}
	}
	return h.addRouted(ctx, out, path, message, first)
}

// addRouted adds a copy for each of the path's routes. Those from first on are the path's.
func (h *Handle) addRouted(ctx context.Context, out *Routed, path *Path, message *Message, first int) error {
	var refusal *reason.Error
	for _, r := range path.Routes {
		if r.Defaults.Multicast && h.Client != "" && r.Defaults.NoLocal == h.Client {
			continue
		}
		to, err := h.destination(ctx, path, r, message)
		if err == nil {
			out.Copies = append(out.Copies, h.copyFor(path, to, message))
			continue
		}
		if errors.Is(err, errUnrouted) {
			out.Unrouted = out.Unrouted || !h.publishes(path, r)
			continue
		}
		// A multicast target with no candidate is skipped, unless all are.
		skipped, refused := errors.AsType[*reason.Error](err)
		if !refused || !r.Defaults.Multicast || skipped.Code == reason.ResourceProblem {
			return err
		}
		if skipped.Code == reason.PutInhibited || skipped.Code == reason.ClusterPutInhibited {
			out.Disabled++
		}
		// A topic's message that no subscription wants is no fault.
		if !h.publishes(path, r) || skipped.Code != reason.UnknownObject {
			refusal = skipped
		}
	}
	if len(out.Copies) == first && refusal != nil {
		return refusal
	}
	return nil
}

// destination picks one instance of a target: the one that the handle or the message's group is bound to, if any.
func (h *Handle) destination(ctx context.Context, path *Path, r *Route, message *Message) (Destination, error) {
	t, subject := h.table, path.subjectIfNeeded(r, message)
	bindsBy := path.BindsBy(r)
	byHandle := bindsBy == cluster.BindOpen && h.from == nil
	if at, bound := h.bound[r.Target]; bound && byHandle {
		to, binding := t.follow(r, at, subject)
		switch {
		case binding != Unbound && h.forwards && to.Defaults.PutDisabled:
			delete(h.bound, r.Target)
		case binding == Bound:
			return to, nil
		case binding == FilteredOut:
			byHandle = false
		case !h.forwards:
			return to, reason.UnknownObject.Refuse("put to "+h.name.Queue, "the instance that this handle is bound to has gone; open the queue again")
		}
	}

	var group GroupKey // blank unless the message's group is to be bound
	if bindsBy == cluster.BindGroup && message.Group != "" {
		group = r.GroupKey(message.Group)
		to, binding := t.FollowGroup(r, group, subject)
		switch binding {
		case Bound:
			return t.BehindItsGroup(to), nil
		case FilteredOut:
			group = ""
		}
	}

	if !byHandle {
		priority := message.ref(cmp.Or(path.defaults, &r.Defaults)).Priority
		if to, behind := t.behindEarlier(r, priority, subject); behind && (group == "" || to.Held()) {
			return to.withGroup(group), nil
		}
	}
	to, refusal := t.choose(r, subject)
	switch {
	case refusal != nil && !h.forwards && r.DiscardsUnrouted():
		return to, errUnrouted
	case refusal != nil:
		return to, refusal
	case to.Held() || !byHandle && group == "":
		return to.withGroup(group), nil
	case to.contested != "" && !h.forwards && h.from == nil:
		if err := t.config.Channels.Probe(ctx, to.contested); err != nil {
			return to, err
		}
	}
	r = t.Route(r.Target)
	return to, h.bind(r, to.Instance, group, message.Group, path.subjectIfNeeded(r, message))
}

// behindEarlier returns the lane that a new unbound message must join, if reallocation
// is still to reach earlier ones there. Going straight to its own would overtake them.
func (t *Table) behindEarlier(r *Route, priority uint8, subject *selector.Subject) (Destination, bool) {
	at, found := t.Waiting.Ahead(r.Target, priority)
	if !found || !t.Outcome(r, subject).eligible() {
		return Destination{}, false
	}
	return Destination{Instance: at, Defaults: &r.Defaults, Route: r, Provisional: true}, true
}

// withGroup marks a held message that is to go where its group does, unless the key is blank.
func (to Destination) withGroup(group GroupKey) Destination {
	if group != "" {
		to.Flags |= xmitq.Grouped
		to.Group = group
	}
	return to
}

// bind ties a group, or with no key the handle, to an instance, unless probing its
// channel has shown that it is the wrong one. Either way the message is routed again.
func (h *Handle) bind(r *Route, at Instance, group GroupKey, groupID string, subject *selector.Subject) error {
	t := h.table
	if !t.Outcome(r, subject).includes(at) {
		return errRouteAgain
	}
	if group == "" {
		h.bound[r.Target] = at
		return errRouteAgain
	}
	// Another handle may have bound the group during the probe.
	if _, binding := t.FollowGroup(r, group, subject); binding == Unbound {
		if refusal := t.bindGroup(r, groupID, at); refusal != nil {
			return refusal
		}
	}
	return errRouteAgain
}
