// Package event writes event messages: JSON, in the shape that IBM's amqsevt prints, on the SYSTEM.ADMIN.*.EVENT queues.
//
// An event arises in the middle of other work, such as a put, so it waits in a list until it is safe to put
// it. It is then put as any message is, so its queue may be an alias or a remote queue. A configuration event
// is put in the commit of its change. One that is refused stops nothing, and is counted.
//
// No event causes others without end. A performance event never takes a queue high or fills it, and a
// channel gives no event for going idle if that event could start it again.
//
// Callers hold the queue manager's lock, unless a method says otherwise.
package event

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/throttle"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

const (
	// maxWaiting bounds the events that have yet to be put, but for those of a change that is being committed.
	maxWaiting = 10_000
	// stepEvents is how many Run puts in one hold of the lock.
	stepEvents = 64
)

// Config is what Events is made from.
type Config struct {
	// Name is the queue manager's.
	Name    string
	Lock    sync.Locker
	Store   *store.Store
	Catalog *catalog.Catalog
	Queues  *queue.Set
	Routes  *route.Table
	Lanes   *transmit.Lanes
	View    *explain.View
	Log     *slog.Logger
}

// Events is one queue manager's events.
type Events struct {
	config  Config
	outlets [classes]outlet
	waiting []event
	wake    chan struct{}
	losses  *throttle.Log
	// editing is who is changing the definitions, during Record.
	editing *Signature
	putting bool
	raised  uint64
}

// outlet is the way to one class's queue.
type outlet struct {
	handle *route.Handle
	recent []Summary
	// lost counts the events since the last one that was put, and refusal is why the latest of them was not.
	lost    int
	refusal error
}

// event is one that has arisen.
type event struct {
	Summary
	correlation string
	// state tells the two events of a change apart.
	state string
	// data is called only if the event is put.
	data func() fields
}

// New returns the events of a queue manager. Nothing is put unless Run is called, but by Record.
func New(c Config) *Events {
	e := &Events{config: c, wake: make(chan struct{}, 1)}
	e.losses = throttle.New(c.Log, slog.LevelWarn, "lost events", throttle.Limits{Period: time.Minute, Kinds: int(classes)})
	for class := range classes {
		e.outlets[class].handle = c.Routes.NewForwarder(route.Name{Queue: class.Queue()}, route.AnyRouting)
	}
	return e
}

func (e *Events) switches() *catalog.EventSwitches { return &e.config.Catalog.Manager.Events }

// raise has an event put soon.
func (e *Events) raise(ev event) {
	e.raised++
	ev.Number, ev.Time = e.raised, time.Now()
	e.remember(ev.Summary)
	if len(e.waiting) >= maxWaiting && e.editing == nil {
		e.lose(ev.Reason.Class, fmt.Errorf("%d events are waiting to be put already", maxWaiting))
		return
	}
	e.waiting = append(e.waiting, ev)
	queue.Signal(e.wake)
}

// Run puts the events as they arise, until the context ends. The caller does not hold the lock.
func (e *Events) Run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-e.wake:
		case <-ctx.Done():
		}
		e.config.Lock.Lock()
		for len(e.waiting) > 0 {
			e.putWaiting(stepEvents)
			_ = e.config.Store.Rest() // a failure stops the queue manager
		}
		e.config.Lock.Unlock()
	}
	e.losses.Flush()
}

// Tend tells the log of the losses that it has left out, when that is due.
func (e *Events) Tend(now time.Time) { e.losses.Tend(now) }

// putAll puts every event that waits. The caller commits.
func (e *Events) putAll() { e.putWaiting(len(e.waiting)) }

func (e *Events) putWaiting(limit int) {
	if e.putting { // a put may make a queue, which is a change
		return
	}
	e.putting = true
	count := min(limit, len(e.waiting))
	// No room can come while the lock is held, so the rest of a large change need not be encoded to be refused.
	var full [classes]bool
	for _, ev := range e.waiting[:count] {
		class := ev.Reason.Class
		if full[class] {
			e.lose(class, e.outlets[class].refusal)
			continue
		}
		e.put(ev)
		full[class] = reason.Of(e.outlets[class].refusal) == reason.QueueFull
	}
	clear(e.waiting[:count])
	e.waiting, e.putting = e.waiting[count:], false
}

func (e *Events) put(ev event) {
	out := &e.outlets[ev.Reason.Class]
	m := ev.message(e.config.Name, out.lost)
	if err := e.config.Lanes.PutAtOnce(context.Background(), out.handle, m, &store.Body{Data: m.Data}); err != nil {
		e.lose(ev.Reason.Class, err)
		return
	}
	out.lost, out.refusal = 0, nil
}

func (e *Events) lose(class Class, why error) {
	e.outlets[class].lost++
	e.outlets[class].refusal = why
	e.config.Queues.Discards.Add(discard.EventRefused, 1)
	e.losses.Write(class.Queue(), "event lost", "queue", class.Queue(), "cause", why)
}

// Loss is a run of events that their queue has refused, with none put since.
type Loss struct {
	Queue  string
	Events int
	Cause  error
}

// Losses returns one for each event queue that has refused its latest event, unless its switches are now off.
func (e *Events) Losses() (all []Loss) {
	for class := range classes {
		if out := &e.outlets[class]; out.lost > 0 && class.isOn(e.switches()) {
			all = append(all, Loss{class.Queue(), out.lost, out.refusal})
		}
	}
	return all
}
