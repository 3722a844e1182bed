package access

import (
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// NeedAdmin refuses unless the connection is open, and is the owner's or an admin's.
func (c *Connection) NeedAdmin() *reason.Error {
	if c.ended != nil || c.IsAdmin() {
		return c.ended
	}
	return reason.NotAuthorized.Refuse("the request was", "it is only for an admin, and %s is not one", c.user)
}

// IsAdmin reports whether the connection is the owner's or an admin's.
func (c *Connection) IsAdmin() bool {
	return c.door == DoorOwner || c.clients.Policy().User(c.user).Admin
}

func (c *Connection) has(right auth.Right, of auth.ObjectType, name string) bool {
	switch {
	case c.ended != nil || c.door == DoorOwner:
		return c.ended == nil
	case right == auth.Publish || right == auth.Subscribe:
		return c.clients.Policy().AllowsTopic(auth.Entity{Name: c.user}, right, name, c.clients.config.Destinations.TopicsAbove(name))
	}
	return c.clients.Policy().Allows(c.user, right, of, name)
}

// Need refuses unless the user has a right on an object. The refusal is the same whether or not the object exists.
func (c *Connection) Need(right auth.Right, of auth.ObjectType, name string) *reason.Error {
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
	if name == "*" {
		profile = " PROFILE('**')" // in a profile, one * stops at a dot
	}
	if right == auth.Publish || right == auth.Subscribe {
		// The base is first, and a grant there would be for every topic.
		if above := c.clients.config.Destinations.TopicsAbove(name); len(above) > 0 && above[len(above)-1] != catalog.BaseTopic {
			profile = " PROFILE('" + above[len(above)-1] + "')"
		}
	}
	return reason.NotAuthorized.Refuse(string(right)+" on "+object,
		"an admin can grant it with SET AUTHREC%s OBJTYPE(%s) PRINCIPAL('%s') AUTHADD(%s)", profile, of, doubleQuotes(c.user), right)
}

// doubleQuotes keeps a client's text within the quotes of a command that an admin may copy.
func doubleQuotes(text string) string { return strings.ReplaceAll(text, "'", "''") }

func (c *Connection) needOnQueue(right auth.Right, name string) *reason.Error {
	if _, own := c.dynamic[name]; own {
		return c.ended
	}
	return c.Need(right, auth.Queue, name)
}

// MaySubscribe refuses unless the user has SUB or GET on an address.
func (c *Connection) MaySubscribe(address string) *reason.Error {
	if c.has(auth.Get, auth.Queue, address) {
		return nil
	}
	return c.Need(auth.Subscribe, auth.Topic, address)
}

// MayPutToQueue reports whether the user has PUT on a queue of that name, and not just a right that may stand in for it.
func (c *Connection) MayPutToQueue(name string) bool { return c.has(auth.Put, auth.Queue, name) }

// mayGet needs both halves of ADDRESS::QUEUE, since opening that can bind a new queue to the address.
func (c *Connection) mayGet(source string, right auth.Right) *reason.Error {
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
func (c *Connection) mayPut(target string) (refusal *reason.Error, cacheable bool) {
	name, manager, named := strings.Cut(target, "@")
	address, queueName, qualified := strings.Cut(name, "::")
	if !qualified {
		queueName = name
	}
	if queueName == catalog.TransmitQueue && c.door != DoorOwner {
		return reason.NotAuthorized.Refuse("put to "+queueName, "name the cluster queue instead"), true
	}
	refusal = c.needOnQueue(auth.Put, queueName)
	if refusal == nil && qualified {
		refusal = c.needOnQueue(auth.Put, address)
	}
	if named && manager != c.clients.config.Name {
		return c.mayPutThrough(manager, refusal)
	}
	if topic := c.clients.config.Destinations.TopicOf(queueName); refusal == nil && topic != "" {
		return c.Need(auth.Publish, auth.Topic, topic), false
	}
	if refusal == nil || named {
		return refusal, true
	}
	if c.clients.definesQueue(queueName) {
		return refusal, false
	}
	// Two wider rights stand in for PUT on the queue: PUB on a topic, and PUT on the cluster transmission queue.
	destinations := c.clients.config.Destinations
	if c.has(auth.Publish, auth.Topic, address) && destinations.OnlyMulticast(name, address) ||
		c.has(auth.Put, auth.Queue, catalog.TransmitQueue) && destinations.OnlyRemote(name) {
		return nil, false
	}
	return refusal, false
}

// mayPutThrough decides on QUEUE@QM for another queue manager's name, given the answer for QUEUE.
func (c *Connection) mayPutThrough(manager string, onQueue *reason.Error) (refusal *reason.Error, cacheable bool) {
	refusal = c.Need(auth.Put, auth.RemoteManager, manager)
	if refusal == nil {
		return nil, true
	}
	// A local definition of that name is an alias or a transmission queue, and may lead anywhere.
	if c.clients.definesQueue(manager) {
		return c.Need(auth.Put, auth.Queue, manager), false
	}
	if !c.clients.config.Destinations.HasMember(manager) {
		return refusal, false
	}
	if c.has(auth.Put, auth.Queue, catalog.TransmitQueue) {
		return nil, false
	}
	return onQueue, false
}
