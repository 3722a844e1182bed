package transmit

import (
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// plan decides which of a message's copies are put, before any is. It adds those for STREAMQs,
// and deals with each that cannot be put as its duty says. It changes nothing until it is carried out.
type plan struct {
	lanes   *Lanes
	name    string
	message *route.Message
	// arrived means that the message has been accepted from its publisher, so that a copy for a full queue can only wait.
	arrived bool

	copies []route.Copy
	missed []discard.Reason
	// remote counts the copies for lanes. local counts those for each local queue, once there are several.
	remote int
	local  map[string]int
	// streaming has the queues whose copies are being planned, and streams counts all that have been.
	streaming []*queue.Queue
	streams   int
}

// newPlan borrows the buffer of the last plan, if that is done with it.
func (ls *Lanes) newPlan(name string, message *route.Message) plan {
	p := plan{lanes: ls, name: name, message: message, copies: ls.spareCopies}
	ls.spareCopies = nil
	return p
}

// done counts what the plan has left out, if it has been carried out, and gives back its buffer.
func (p *plan) done(carriedOut bool) {
	if carriedOut {
		for _, why := range p.missed {
			p.lanes.config.Queues.Discards.Add(why, 1)
		}
		for i := range p.copies {
			if s := p.copies[i].Subscription; s != nil {
				s.Copies, s.LastCopy = s.Copies+1, time.Now()
			}
		}
	}
	clear(p.copies)
	p.lanes.spareCopies = p.copies[:0]
}

// admitAll plans the copies, or says why the put must be refused. It may change the slice.
func (p *plan) admitAll(copies []route.Copy) *reason.Error {
	copies = p.lanes.share(copies)
	// Only branches can lead to one queue twice.
	if p.local == nil && len(copies) > 1 && slices.ContainsFunc(copies, func(c route.Copy) bool { return c.Topic == "" }) {
		p.countLocally()
	}
	for i := range copies {
		if refusal := p.admit(&copies[i]); refusal != nil {
			return refusal
		}
	}
	return nil
}

func (p *plan) countLocally() {
	p.local = map[string]int{}
	for i := range p.copies {
		p.count(&p.copies[i], 1)
	}
}

func (p *plan) count(c *route.Copy, n int) {
	if p.local != nil && c.To.Member == p.lanes.config.Self {
		p.local[c.To.Queue] += n
	}
}

func (p *plan) add(c route.Copy) {
	p.copies = append(p.copies, c)
	p.count(&c, 1)
	if c.To.Member != p.lanes.config.Self {
		p.remote++
	}
}

func (p *plan) admit(c *route.Copy) *reason.Error {
	if c.Refusal != nil {
		return p.fail(c, c.Refusal)
	}
	if c.To.Member != p.lanes.config.Self {
		return p.addOrFail(c, p.checkRemote(c))
	}
	q := p.lanes.config.Queues.Get(c.To.Queue)
	refusal := p.checkLocal(q)
	if p.mustWait(c, refusal) {
		held := *c
		held.To = p.lanes.config.Routes.HeldFor(c.To.Queue)
		return p.addOrFail(&held, p.checkRemote(&held))
	}
	if refusal != nil || q.Definition.Stream == "" {
		return p.addOrFail(c, refusal)
	}
	mark, missed := len(p.copies), len(p.missed)
	p.add(*c)
	if refusal := p.stream(q, c.Ref); refusal != nil {
		for i := mark; i < len(p.copies); i++ {
			p.count(&p.copies[i], -1)
		}
		p.copies, p.missed = p.copies[:mark], p.missed[:missed]
		return p.fail(c, refusal)
	}
	return nil
}

func (p *plan) addOrFail(c *route.Copy, refusal *reason.Error) *reason.Error {
	if refusal != nil {
		return p.fail(c, refusal)
	}
	p.add(*c)
	return nil
}

// mustWait reports whether a subscriber's copy is to wait on the transmission queue for its local queue: because that is
// full, or behind earlier ones. So one full subscription holds up no other, and a backlog that is released does not spill.
func (p *plan) mustWait(c *route.Copy, refusal *reason.Error) bool {
	if !p.arrived || len(p.streaming) > 0 || c.Duty.Optional && !c.Duty.Durable {
		return false
	}
	if refusal != nil {
		return refusal.Code == reason.QueueFull
	}
	return p.lanes.holdsCopiesFor(c.To.Queue)
}

// holdsCopiesFor reports whether subscribers' copies have arrived for a local queue, and wait for room on it.
func (ls *Lanes) holdsCopiesFor(name string) bool {
	return ls.held > 0 && ls.hasMessagesFor(route.HeldAt(name))
}

// stream plans the copies for a queue's STREAMQ.
func (p *plan) stream(q *queue.Queue, ref xmitq.Ref) *reason.Error {
	if p.local == nil {
		p.countLocally()
	}
	p.streams++
	if slices.Contains(p.streaming, q) || p.streams > store.UnitMessages {
		// The queue keeps its message, and the circle ends here.
		lost := route.Copy{To: route.Destination{Instance: route.Instance{Queue: q.Definition.Stream}}, Ref: ref, Refusal: route.GoesInCircles(q.Definition.Stream)}
		lost.Duty = route.Duty{Optional: !q.Definition.MustStream, Missed: discard.StreamMissed}
		return p.fail(&lost, lost.Refusal)
	}
	p.streaming = append(p.streaming, q)
	defer func() { p.streaming = p.streaming[:len(p.streaming)-1] }()
	refusal := p.admitAll(p.lanes.config.Routes.Stream(q.Definition, p.message, ref).Copies)
	if refusal == nil {
		return nil
	}
	return &reason.Error{Code: refusal.Code, Text: refusal.Text + "; " + q.Definition.Name + " is STRMQOS(MUSTDUP), so it needs that copy"}
}

func (p *plan) checkLocal(q *queue.Queue) *reason.Error {
	size := route.Size(p.message)
	if len(p.copies) >= 2*store.UnitMessages {
		return reason.ResourceProblem.Refuse("put to "+p.name, "one message may have at most %d copies in all", 2*store.UnitMessages)
	}
	refusal := q.CheckPut(size, p.message.OnCredit)
	if planned := p.local[q.Definition.Name]; refusal == nil && planned > 0 {
		return queue.CheckLimits(q.Definition, q.Depth()+planned, size)
	}
	return refusal
}

func (p *plan) checkRemote(c *route.Copy) *reason.Error {
	ls := p.lanes
	switch to := &c.To; {
	case to.Flags.Has(xmitq.Bound) && to.Defaults.PutDisabled:
		return reason.PutInhibited.Refuse("put to "+p.name, "the instance that this put is bound to is PUT(DISABLED)")
	case ls.loaded >= maxLanes && !ls.hasMessagesFor(to.Instance):
		return reason.ResourceProblem.Refuse("put to "+p.name, "%s already has messages waiting for %d remote queues; DISPLAY XMITSTAT(*) says why they wait", ls.config.Name, maxLanes)
	}
	transmitQueue := ls.transmitQueueTo(c.To.Instance)
	refusal := queue.CheckLimits(ls.config.Catalog.Queues[transmitQueue], ls.depths[transmitQueue]+p.remote, route.Size(p.message))
	if refusal != nil {
		ls.config.Queues.Get(transmitQueue).NoteRefusal(refusal, ls.depths[transmitQueue])
	}
	return refusal
}

// fail deals with a copy that cannot be put, and returns the refusal of the whole put if it must be refused.
func (p *plan) fail(c *route.Copy, refusal *reason.Error) *reason.Error {
	// Nobody can be told of a refusal once the message has arrived, so the alternative would be to hold up its lane.
	lastResort := refusal.Code == reason.TooManyHops || p.arrived && len(p.streaming) == 0 && !c.Duty.Optional
	switch {
	case (c.Duty.DeadLetters || lastResort) && p.deadLetter(c, refusal.Code):
	case c.Duty.Optional:
		p.missed = append(p.missed, c.Duty.Missed)
	case c.Subscription != nil:
		return reason.PublicationFailed.Refuse("put to "+p.name, "so none has it: for SUB(%s), %s", c.Subscription.Object, refusal.Text)
	case c.Duty.ByTopic:
		return reason.PublicationFailed.Refuse("put to "+p.name, "so none has it: %s", refusal.Text)
	default:
		return refusal
	}
	return nil
}

// deadLetter plans a copy as a dead letter, and reports whether there is room for one.
func (p *plan) deadLetter(c *route.Copy, why reason.Code) bool {
	config, to := &p.lanes.config, route.ParseName(c.To.Queue)
	if c.Ref.Flags.Has(xmitq.Noted) || c.To.Held() && c.Refusal == nil {
		return false
	}
	note := queue.DeadLetter{Reason: why, Queue: to.Queue, QueueManager: to.Manager, Address: to.Queue}
	if c.To.Defaults != nil {
		note.Address = c.To.Defaults.BoundTo()
	}
	if c.To.Member != "" && to.Manager == "" {
		note.QueueManager = config.Directory.NameOf(c.To.Member)
	}
	if c.To.Member == config.Self || note.QueueManager == "" {
		note.QueueManager = config.Name
	}
	ref := c.Ref
	ref.Size = uint32(route.Size(p.message))
	refuge, err := config.Queues.DeadQueues(queue.Letter{DeadLetter: note, Ref: ref, Data: p.message.Data})
	if err != nil {
		return false
	}
	if p.local == nil {
		p.countLocally()
	}
	queues, dead, noted := refuge.Plan(ref)
	if slices.ContainsFunc(queues, func(q *queue.Queue) bool { return p.checkLocal(q) != nil }) {
		return false
	}
	for _, q := range queues {
		p.add(route.Copy{To: route.Destination{Instance: route.Instance{Member: config.Self, Queue: q.Definition.Name}}, Ref: dead, Note: noted})
	}
	return true
}

// carryOut stores the body and places the copies. The caller makes that one unit.
func (p *plan) carryOut(body *store.Body) {
	ls := p.lanes
	body.Persistent = p.isPersistent()
	firstID := ls.config.Store.SaveCopies(body, len(p.copies))
	for i := range p.copies {
		c := &p.copies[i]
		ls.place(c.To, ls.newCopy(firstID+uint64(i), c.Ref, body, c.Note))
	}
}

func (p *plan) isPersistent() bool {
	for i := range p.copies {
		if p.copies[i].Ref.Flags.Has(xmitq.Persistent) {
			return true
		}
	}
	return false
}
