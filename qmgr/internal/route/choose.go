package route

import (
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// Destination is where one copy of a message goes.
type Destination struct {
	Instance
	// Defaults has its DEFPRTY, DEFPSIST and PUT.
	Defaults *cluster.Queue
	// Flags say how the message is bound.
	Flags xmitq.Flags
	// Route is what it was chosen from. It is nil if the put named the queue manager.
	Route *Route
	// Provisional means that it was not chosen for this message as things stand, so reallocation must look at it.
	Provisional bool
	// Group is set for a held message that is to go where its group does.
	Group GroupKey

	// followed is the message group whose binding it follows, if any.
	followed GroupKey
	// contested is the channel that the choice rests on, if another instance would have had the message with that channel down.
	contested string
}

// heldDestination is where the route's messages wait until a consumer wants them.
func (r *Route) heldDestination() Destination {
	return Destination{Instance: Instance{Queue: r.Target.key()}, Defaults: &r.Defaults, Route: r}
}

func (r *Route) destination(candidate int) Destination {
	return Destination{Instance: InstanceOf(&r.Group.Candidates[candidate]), Defaults: &r.Profiles[candidate].Queue, Route: r}
}

// choose runs the workload algorithm for one message, handle or group. Only a selective route needs the subject.
func (t *Table) choose(r *Route, subject *selector.Subject) (Destination, *reason.Error) {
	if r.Selective() {
		r.Consider(subject)
	}
	decision := t.Workload.Route(&r.Group)
	switch {
	case decision.Held:
		return r.heldDestination(), nil
	case decision.Choice < 0:
		return Destination{}, t.Ineligible(r)
	}
	to := r.destination(decision.Choice)
	if c := &r.Group.Candidates[decision.Choice]; decision.Contested && !c.Local {
		to.contested = c.Channel
	}
	return to, nil
}

// ChooseAgain finds a new destination for a waiting message. If it was held with its group, the first
// of them to find a consumer binds the group. The subject is needed for that, and for a selective route.
func (t *Table) ChooseAgain(r *Route, ref xmitq.Ref, subject *selector.Subject) (Destination, *reason.Error) {
	if !ref.Flags.Has(xmitq.Grouped) || subject.Message.Group == "" {
		return t.choose(r, subject)
	}
	group := r.GroupKey(subject.Message.Group)
	to, binding := t.FollowGroup(r, group, subject)
	if binding == Bound {
		return to, nil
	}
	to, refusal := t.choose(r, subject)
	if binding == Unbound && refusal == nil && !to.Held() {
		to.Flags, refusal = xmitq.Bound, t.bindGroup(r, subject.Message.Group, to.Instance)
	}
	return to, refusal
}

// Ineligible says why routing left no candidate for the message last considered.
func (t *Table) Ineligible(r *Route) *reason.Error {
	action := "put to " + r.Target.String()
	switch {
	case !r.forwards() && len(r.Locals) == 0:
		return reason.UnknownObject.Refuse(action, "%s has no instance, and its CLWLMODE does not forward", t.config.Name)
	case r.FiltersOut():
		return reason.UnknownObject.Refuse(action, "no queue has a FILTER that the message passes")
	case len(r.Locals) == 0 && r.bindsBy(nil) == cluster.BindOpen:
		return reason.ClusterPutInhibited.Refuse(action, "enable them with ALTER QLOCAL PUT(ENABLED)")
	}
	return reason.PutInhibited.Refuse(action, "enable them with ALTER QLOCAL PUT(ENABLED)")
}

// forwards reports whether the route's mode lets a put go to another member.
func (r *Route) forwards() bool {
	return r.Group.Mode != cluster.Off && r.Group.Mode != cluster.OffWithRedistribution
}

// FiltersOut reports whether the message last considered fails the filter of every instance that it could go to.
func (r *Route) FiltersOut() bool {
	passes := func(c cluster.Candidate) bool { return !c.Unfit && (c.Local || r.forwards()) }
	return (r.forwards() || len(r.Locals) > 0) && !slices.ContainsFunc(r.Group.Candidates, passes)
}

// DiscardsUnrouted reports whether the message last considered, for which no candidate is left, is accepted all the same.
func (r *Route) DiscardsUnrouted() bool { return r.Policy.DiscardsUnrouted && r.FiltersOut() }

// Outcome is what routing would do with a message, short of picking one of the survivors.
type Outcome struct {
	route     *Route
	survivors []int
	held      bool
}

// Outcome disturbs no rotation, and is valid until the next call. Only a selective route needs the subject.
func (t *Table) Outcome(r *Route, subject *selector.Subject) Outcome {
	if !r.Selective() {
		return r.outcome
	}
	r.Consider(subject)
	t.survivors = t.Workload.Survivors(t.survivors[:0], &r.Group)
	return Outcome{r, t.survivors, len(t.survivors) == 0 && t.Workload.Holds(&r.Group)}
}

// eligible reports whether the message could be put at all.
func (o Outcome) eligible() bool { return o.held || len(o.survivors) > 0 }

func (o Outcome) includes(at Instance) bool {
	return slices.ContainsFunc(o.survivors, func(i int) bool { return o.route.Is(i, at) })
}

// Displaces reports whether a message that waits for an instance belongs elsewhere. With nothing eligible, it stays.
func (o Outcome) Displaces(at Instance) bool {
	if o.held {
		return !at.Held()
	}
	return len(o.survivors) > 0 && !o.includes(at)
}

// Takers returns the candidates that a message on a local queue may be redistributed to, and whether
// a consumer of that queue wants it instead. The subject is needed only if the takers are selective.
func (t *Table) Takers(r *Route, from *queue.Queue, subject *selector.Subject, size int) (takers cluster.TakerSet, wantedHere bool) {
	r.Consider(subject)
	defer r.Consider(nil)
	return t.Workload.ChooseTakers(&r.Group, cluster.Move{From: from.Definition.Name, Size: size, Limits: r.limits})
}
