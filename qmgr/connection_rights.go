package qmgr

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

type (
	// Right is a word of an AUTHREC's list, such as DSP.
	Right = auth.Right
	// ObjectType is an AUTHREC's OBJTYPE, such as QUEUE.
	ObjectType = auth.ObjectType
)

// Allow refuses unless the connection's user has a right on an object. The queue manager has no name.
func (c *Connection) Allow(right Right, of ObjectType, name string) error {
	return read(c.m, func() error { return orNil(c.need(right, of, name)) })
}

// AllowAdmin refuses unless the connection is the owner's or an admin's.
func (c *Connection) AllowAdmin() error {
	return read(c.m, func() error {
		if c.ended != nil || c.isAdmin() {
			return orNil(c.ended)
		}
		return reason.NotAuthorized.Refuse("the request was", "it is only for an admin, and %s is not one", c.user)
	})
}

// AllowSubscription refuses unless the user may subscribe to an address: ask before making the subscription's queue.
func (c *Connection) AllowSubscription(address string) error {
	return read(c.m, func() error { return orNil(c.maySubscribe(address)) })
}

// The rest of this file runs under the lock.

func (c *Connection) isAdmin() bool {
	return c.door == DoorOwner || c.m.policy().User(c.user).Admin
}

func (c *Connection) has(right Right, of ObjectType, name string) bool {
	return c.ended == nil && (c.door == DoorOwner || c.m.policy().Allows(c.user, right, of, name))
}

// need gives the same refusal whether or not the object exists.
func (c *Connection) need(right Right, of ObjectType, name string) *Refusal {
	if c.ended != nil || c.has(right, of, name) {
		return c.ended
	}
	object, profile := "the queue manager", ""
	if of != auth.Manager {
		object, profile = name, " PROFILE('"+doubleQuotes(name)+"')"
	}
	if of != auth.Manager && strings.HasPrefix(name, catalog.DynamicPrefix) {
		profile = " PROFILE('" + catalog.DynamicPrefix + "**')" // the name is used once only
	}
	return reason.NotAuthorized.Refuse(string(right)+" on "+object,
		"an admin can grant it with SET AUTHREC%s OBJTYPE(%s) PRINCIPAL('%s') AUTHADD(%s)", profile, of, doubleQuotes(c.user), right)
}

// doubleQuotes keeps a client's text within the quotes of a command that an admin may copy.
func doubleQuotes(text string) string { return strings.ReplaceAll(text, "'", "''") }

func (c *Connection) needOnQueue(right Right, name string) *Refusal {
	if _, own := c.dynamic[name]; own {
		return c.ended
	}
	return c.need(right, auth.Queue, name)
}

func (c *Connection) maySubscribe(address string) *Refusal {
	if c.has(auth.Get, auth.Queue, address) {
		return nil
	}
	return c.need(auth.Subscribe, auth.Topic, address)
}

// mayGet needs both halves of ADDRESS::QUEUE, since opening that can bind a new queue to the address.
func (c *Connection) mayGet(source string, right Right) *Refusal {
	name, _, _ := strings.Cut(source, "@") // a dynamic queue's address
	address, queueName, qualified := strings.Cut(name, "::")
	if !qualified {
		return c.needOnQueue(right, name)
	}
	if refusal := c.needOnQueue(right, queueName); refusal != nil || c.has(auth.Subscribe, auth.Topic, address) {
		return refusal
	}
	return c.needOnQueue(right, address)
}

// mayPut also says whether the answer lasts until the policy changes. One that
// depends on where the name leads does not, and is asked for again at each put.
func (c *Connection) mayPut(target string) (refusal *Refusal, lasting bool) {
	name, manager, named := strings.Cut(target, "@")
	address, queueName, qualified := strings.Cut(name, "::")
	if !qualified {
		queueName = name
	}
	if queueName == catalog.TransmitQueue && c.door != DoorOwner {
		return reason.NotAuthorized.Refuse("put to "+queueName, "name the cluster queue instead"), true
	}
	if refusal = c.needOnQueue(auth.Put, queueName); refusal == nil && qualified {
		refusal = c.needOnQueue(auth.Put, address)
	}
	if named && manager != c.m.Name() {
		return c.mayPutThrough(manager, refusal)
	}
	if refusal == nil || named {
		return refusal, true
	}
	publisher, remote := c.has(auth.Publish, auth.Topic, address), c.has(auth.Put, auth.Queue, catalog.TransmitQueue)
	if _, local := c.m.catalog.Object(mqsc.FamilyQueue, queueName); local || !publisher && !remote {
		return refusal, false
	}
	routes := c.m.routes.RoutesOf(name)
	all := func(holds func(*route.Route) bool) bool {
		return len(routes) > 0 && !slices.ContainsFunc(routes, func(r *route.Route) bool { return !holds(r) })
	}
	if publisher && all(func(r *route.Route) bool { return r.Defaults.Multicast && r.Defaults.BoundTo() == address }) ||
		remote && all(func(r *route.Route) bool { return len(r.Locals) == 0 }) {
		return nil, false
	}
	return refusal, false
}

// mayPutThrough decides on QUEUE@QM for another queue manager's name, given the answer for QUEUE.
func (c *Connection) mayPutThrough(manager string, onQueue *Refusal) (refusal *Refusal, lasting bool) {
	if refusal = c.need(auth.Put, auth.RemoteManager, manager); refusal == nil {
		return nil, true
	}
	// A local definition of that name is an alias or a transmission queue, and may lead anywhere.
	if _, local := c.m.catalog.Object(mqsc.FamilyQueue, manager); local {
		return c.need(auth.Put, auth.Queue, manager), false
	}
	if c.m.directory.Named(manager) == nil {
		return refusal, false
	}
	if c.has(auth.Put, auth.Queue, catalog.TransmitQueue) {
		return nil, false
	}
	return onQueue, false
}
