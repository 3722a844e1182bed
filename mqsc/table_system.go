package mqsc

import (
	"slices"
	"strings"
)

// keptSystemObjects are IBM MQ's own, which Siding does not use. They exist so that scripts can ALTER them and name them in LIKE.
var keptSystemObjects = []struct {
	kind   Kind
	values map[Attr]string
	names  string
}{
	{KindQLocal, nil, `ADMIN.ACCOUNTING.QUEUE ADMIN.ACTIVITY.QUEUE ADMIN.CHANNEL.EVENT ADMIN.COMMAND.EVENT ADMIN.COMMAND.QUEUE
		ADMIN.CONFIG.EVENT ADMIN.LOGGER.EVENT ADMIN.PERFM.EVENT ADMIN.PUBSUB.EVENT ADMIN.QMGR.EVENT ADMIN.STATISTICS.QUEUE
		ADMIN.TRACE.ACTIVITY.QUEUE ADMIN.TRACE.ROUTE.QUEUE AMQP.COMMAND.QUEUE AUTH.DATA.QUEUE BROKER.ADMIN.STREAM BROKER.CONTROL.QUEUE
		BROKER.DEFAULT.STREAM BROKER.INTER.BROKER.COMMUNICATIONS CHANNEL.INITQ CHANNEL.SYNCQ CHLAUTH.DATA.QUEUE CICS.INITIATION.QUEUE
		CLUSTER.COMMAND.QUEUE CLUSTER.HISTORY.QUEUE CLUSTER.REPOSITORY.QUEUE DDELAY.LOCAL.QUEUE DEFAULT.INITIATION.QUEUE
		DURABLE.SUBSCRIBER.QUEUE HIERARCHY.STATE INTER.QMGR.CONTROL INTER.QMGR.FANREQ INTER.QMGR.PUBS INTERNAL.REPLY.QUEUE
		PENDING.DATA.QUEUE PROTECTION.ERROR.QUEUE PROTECTION.POLICY.QUEUE REST.REPLY.QUEUE RETAINED.PUB.QUEUE
		SELECTION.EVALUATION.QUEUE SELECTION.VALIDATION.QUEUE`},
	{KindQModel, nil, "JMS.TEMPQ.MODEL MQEXPLORER.REPLY.MODEL"},
	{KindQModel, map[Attr]string{"DEFTYPE": "PERMDYN"}, "DURABLE.MODEL.QUEUE MQSC.REPLY.QUEUE NDURABLE.MODEL.QUEUE"},
	{KindSvrConn, nil, "AUTO.SVRCONN"},
	{KindRcvr, nil, "AUTO.RECEIVER"},
	{KindNamelist, nil, "QPUBSUB.QUEUE.NAMELIST QPUBSUB.SUBPOINT.NAMELIST"},
	{KindTopic, nil, "ADMIN.TOPIC BASE.TOPIC BROKER.ADMIN.STREAM BROKER.DEFAULT.STREAM BROKER.DEFAULT.SUBPOINT"},
	{KindService, nil, "AMQP.SERVICE"},
}

// SystemObjects returns the objects that a new queue manager has.
func SystemObjects() []Object {
	objects := []Object{
		{Kind: KindQMgr},
		{KindQLocal, "SYSTEM.DEAD.LETTER.QUEUE", map[Attr]string{
			"DESCR": "Messages that could not be delivered", "MAXDEPTH": "999999999", "MAXMSGL": "104857600",
		}},
		{KindQLocal, "SYSTEM.CLUSTER.TRANSMIT.QUEUE", map[Attr]string{
			"DESCR": "Messages waiting for other cluster members", "USAGE": "XMITQ", "MAXDEPTH": "999999999", "MAXMSGL": "104857600",
		}},
		{KindQModel, "SYSTEM.CLUSTER.TRANSMIT.MODEL.QUEUE", map[Attr]string{
			"DESCR": "Model of one cluster sender's transmission queue", "DEFTYPE": "PERMDYN",
			"USAGE": "XMITQ", "MAXDEPTH": "999999999", "MAXMSGL": "104857600",
		}},
		// IBM MQ's third rule, which blocks every admin, is left out: here an admin may do anything.
		newRule("SYSTEM.*", map[Attr]string{
			"TYPE": "ADDRESSMAP", "ADDRESS": "*", "USERSRC": "NOACCESS", "DESCR": "Nobody connects to a SYSTEM channel",
		}),
		newRule("SYSTEM.ADMIN.SVRCONN", map[Attr]string{
			"TYPE": "ADDRESSMAP", "ADDRESS": "*", "USERSRC": "CHANNEL", "DESCR": "The exception, for administration tools",
		}),
	}
	for _, kind := range kindTable {
		if kind.template != "" {
			objects = append(objects, Object{Kind: kind.kind, Name: kind.template})
		}
	}
	for _, group := range keptSystemObjects {
		for _, name := range strings.Fields(group.names) {
			objects = append(objects, Object{group.kind, "SYSTEM." + name, group.values})
		}
	}
	return objects
}

// isSupplied reports whether a new queue manager has an object of this kind and name.
func isSupplied(o Object) bool {
	return slices.ContainsFunc(SystemObjects(), func(supplied Object) bool { return supplied.Kind == o.Kind && supplied.Name == o.Name })
}

// sameSettings reports whether two objects are of one kind and agree in all that can be set, secrets aside.
func sameSettings(a, b Object) bool {
	return a.Kind == b.Kind && !slices.ContainsFunc(schemas[a.Kind].rows, func(row *attribute) bool {
		return row.use.settable() && !row.typ.secret && a.Text(row.name) != b.Text(row.name)
	})
}

// formerModel is a queue as the first release supplied it. In IBM MQ, and here now, it is a QLOCAL.
var formerModel = Object{Kind: KindQModel, Name: "SYSTEM.REST.REPLY.QUEUE"}

// IsOutdated reports whether the object is as an earlier release supplied it, while SystemObjects now gives it another kind.
func (o Object) IsOutdated() bool { return o.Name == formerModel.Name && sameSettings(o, formerModel) }

// Displaces reports whether an object gives way to this command, which takes it for another kind.
//
// A SYSTEM queue that is as it was supplied gives way to DEFINE with REPLACE, since the
// queue manager that a dump came from may have had an alias or a remote queue of that name.
// The queues that others are made from do not. Scripts may also still treat formerModel as a QMODEL.
func (c *Command) Displaces(o Object) bool {
	if o.Kind.Family() != FamilyQueue || slices.Contains(c.kinds, o.Kind) || o.IsTemplate() || o.Text("USAGE") == "XMITQ" {
		return false
	}
	asSupplied := o.IsOutdated() || slices.ContainsFunc(SystemObjects(), func(supplied Object) bool { return supplied.Name == o.Name && sameSettings(o, supplied) })
	if c.Verb == Define {
		return asSupplied && c.Flag("REPLACE")
	}
	return asSupplied && o.Name == formerModel.Name && slices.Contains(c.kinds, formerModel.Kind)
}
