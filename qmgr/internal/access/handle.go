package access

import (
	"maps"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// HandleUse says what a handle was opened for.
type HandleUse string

// The uses.
const (
	ForPut    HandleUse = "PUT"
	ForGet    HandleUse = "GET"
	ForBrowse HandleUse = "BROWSE"
)

// Request is what a client asks to open.
type Request struct {
	Name string
	Use  HandleUse
	// Subscription is the address whose rights count in place of the queue's, if any.
	Subscription string
	// Publishes marks a producer that reaches only multicast queues.
	Publishes bool
}

// Opened is the producer or consumer that a request came to.
type Opened struct {
	// Address is the request's Name, unless that is a model queue's: then it is that of the dynamic queue made from it.
	Address string
	// Queues names the local queues that it keeps open.
	Queues []string
	// Revoke, unless it is nil, is called under the lock when the handle may no longer be used.
	Revoke func(error)
}

// Handle ties an open producer or consumer to its connection, so that its right can be revoked.
// A nil Handle stands for one that was opened without a connection, and may do anything.
type Handle struct {
	connection *Connection
	request    Request
	opened     Opened
	// cacheable means that the right need not be checked again until the policy changes.
	cacheable bool
	revoked   *reason.Error
}

// MayOpen refuses a request that the user has no right to. Ask before
// opening, so that a refusal creates nothing and does not say what exists.
func (c *Connection) MayOpen(r Request) *reason.Error {
	refusal, _ := c.mayOpen(r)
	return refusal
}

func (c *Connection) mayOpen(r Request) (refusal *reason.Error, cacheable bool) {
	switch {
	case r.Publishes && c.has(auth.Publish, auth.Topic, r.Name):
		return nil, true
	case r.Use == ForPut:
		refusal, cacheable = c.mayPut(r.Name)
		if refusal != nil && r.Publishes {
			return c.Need(auth.Publish, auth.Topic, r.Name), false
		}
		return refusal, cacheable
	case r.Subscription != "":
		return c.MaySubscribe(r.Subscription), false
	default:
		return c.mayGet(r.Name, auth.Right(r.Use)), false
	}
}

// Attach records what a request has opened. It checks the right again, since
// the policy may have changed since MayOpen, and if so the handle is revoked at once.
func (c *Connection) Attach(r Request, opened Opened) *Handle {
	if opened.Address != r.Name {
		// Nothing calls Disown for a queue that was made by opening its model, so forget those that have gone.
		maps.DeleteFunc(c.dynamic, func(name string, _ struct{}) bool { return !c.clients.config.Destinations.HasLocalQueue(name) })
		name, _, _ := strings.Cut(opened.Address, "@")
		c.Own(name)
	}
	if c.handles == nil {
		c.handles = map[*Handle]struct{}{}
	}
	h := &Handle{connection: c, request: r, opened: opened}
	c.handles[h] = struct{}{}
	h.recheck()
	return h
}

// Own lets the connection use a dynamic queue that it made, with no grant.
func (c *Connection) Own(queue string) {
	if c.dynamic == nil {
		c.dynamic = map[string]struct{}{}
	}
	c.dynamic[queue] = struct{}{}
}

// Disown undoes Own.
func (c *Connection) Disown(queue string) { delete(c.dynamic, queue) }

func (h *Handle) authorize() (refusal *reason.Error) {
	refusal, h.cacheable = h.connection.mayOpen(h.request)
	return refusal
}

// recheck revokes a handle that could not be opened now.
func (h *Handle) recheck() {
	refusal := h.authorize()
	if refusal == nil || h.revoked != nil {
		return
	}
	c := h.connection
	c.clients.config.Log.Warn("right revoked", "conn", c.ID(), "user", c.user, "right", h.request.Use, "name", h.request.Name)
	h.revoke(refusal)
}

func (h *Handle) revoke(refusal *reason.Error) {
	h.revoked = refusal
	if h.opened.Revoke != nil {
		h.opened.Revoke(refusal)
	}
}

// CheckPut refuses if a producer may no longer put.
func (h *Handle) CheckPut() *reason.Error {
	switch {
	case h == nil:
		return nil
	case h.revoked != nil || h.cacheable:
		return h.revoked
	}
	return h.authorize()
}

// Close takes the handle off its connection.
func (h *Handle) Close() {
	if h != nil {
		delete(h.connection.handles, h)
	}
}
