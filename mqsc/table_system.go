package mqsc

import "strings"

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
		PENDING.DATA.QUEUE PROTECTION.ERROR.QUEUE PROTECTION.POLICY.QUEUE RETAINED.PUB.QUEUE SELECTION.EVALUATION.QUEUE SELECTION.VALIDATION.QUEUE`},
	{KindQModel, nil, "JMS.TEMPQ.MODEL MQEXPLORER.REPLY.MODEL REST.REPLY.QUEUE"},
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
