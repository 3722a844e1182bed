package qmgr

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/event"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// Dynamic is a queue that an application has made. A temporary one lasts until
// Close, or until the queue manager stops.
type Dynamic struct {
	m      *QueueManager
	name   string
	queue  *queue.Queue
	closed bool
	// owner, if it is set, needs no grant to use the queue.
	owner *access.Connection
}

// CreateDynamic makes a queue from a model, or with "" from the default one.
func (m *QueueManager) CreateDynamic(model string) (d *Dynamic, err error) {
	model = cmp.Or(model, mqsc.KindQModel.Template())
	err = m.change(func() error {
		d = m.fromModel(model, "")
		if d == nil {
			return reason.UnknownObject.Refuse("making a dynamic queue", "%s has no QMODEL %.300q", m.Name(), model)
		}
		return nil
	})
	return d, err
}

// CreateDynamic is as QueueManager.CreateDynamic, for a user with GET on the model.
func (c *Connection) CreateDynamic(model string) (*Dynamic, error) {
	model = cmp.Or(model, mqsc.KindQModel.Template())
	if err := c.Allow(auth.Get, auth.Queue, model); err != nil {
		return nil, c.Refused(access.Getting, model, err)
	}
	d, err := c.m.CreateDynamic(model)
	if err != nil {
		return nil, err
	}
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	d.owner = c.client
	d.owner.Own(d.name)
	return d, nil
}

// DefineTemporary makes a temporary local queue from a definition whose values must be valid.
func (m *QueueManager) DefineTemporary(o mqsc.Object) (d *Dynamic, err error) {
	if _, err := m.selectors.Compile(o.Text("FILTER")); err != nil {
		return nil, reason.BadSelector.Refuse("the FILTER of "+o.Name, "%v", err)
	}
	err = m.change(func() error {
		if _, taken := m.catalog.Object(mqsc.FamilyQueue, o.Name); taken {
			return reason.InUse.Refuse("making temporary queue "+o.Name, "a queue of that name exists")
		}
		d = m.create(o.With(map[mqsc.Attr]string{"DEFTYPE": "TEMPDYN"}))
		return nil
	})
	return d, err
}

// fromModel makes a dynamic queue if a name is that of a model queue here, and otherwise returns nil.
func (m *QueueManager) fromModel(name, manager string) *Dynamic {
	model, _ := m.catalog.Object(mqsc.FamilyQueue, name)
	if model.Kind != mqsc.KindQModel || manager != "" && manager != m.Name() {
		return nil
	}
	// The random part keeps a late reply from reaching a queue made after a restore.
	unique := fmt.Sprintf("%s%08X%08X", catalog.DynamicPrefix, m.store.NextID(), rand.Uint32())
	return m.create(m.catalog.Copy(name, unique, map[mqsc.Attr]string{"DEFTYPE": model.Text("DEFTYPE")}))
}

// create defines a local queue. The definition is on disk before any message for it.
func (m *QueueManager) create(o mqsc.Object) *Dynamic {
	m.events.Record(event.Signature{}, func() {
		m.queues.Create(o)
		m.queueCameOrWent(m.queues.Get(o.Name).Definition)
	})
	m.store.Commit()
	return &Dynamic{m: m, name: o.Name, queue: m.queues.Get(o.Name)}
}

// Name returns the queue's name.
func (d *Dynamic) Name() string { return d.name }

// Address returns a name that reaches the queue from any member of the cluster.
func (d *Dynamic) Address() string { return d.name + "@" + d.m.Name() }

// Close deletes a temporary queue with its messages, and ends its consumers.
func (d *Dynamic) Close() error { return d.m.change(d.close) }

func (d *Dynamic) close() error {
	if d == nil || d.closed {
		return nil
	}
	d.closed = true
	if d.owner != nil {
		d.owner.Disown(d.name)
	}
	m, q := d.m, d.queue
	// An operator may have deleted it, and its name may be another queue's by now.
	if m.queues.Get(d.name) != q || !q.Definition.Temporary {
		return nil
	}
	q.BeginDelete()
	for !q.Clear(discard.TemporaryEnded) {
		if err := m.store.Wait(); err != nil {
			return err
		}
	}
	if m.queues.Get(d.name) == q {
		m.catalog.Delete(mqsc.FamilyQueue, d.name)
		m.queues.Redefine(d.name)
		m.queueCameOrWent(q.Definition)
		m.store.Commit()
	}
	return nil
}

// deleteTemporary deletes the temporary queues that the last run left.
func (m *QueueManager) deleteTemporary() error {
	for name, q := range m.catalog.Queues {
		if q.Temporary {
			if err := (&Dynamic{m: m, name: name, queue: m.queues.Get(name)}).close(); err != nil {
				return err
			}
		}
	}
	return nil
}
