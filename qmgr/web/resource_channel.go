package web

import (
	"cmp"
	"maps"
	"slices"
)

// channelTypes are those that the resource has in IBM MQ. The others, AMQP among them, are reached by MQSC.
var channelTypes = spellings{
	"SDR": "sender", "SVR": "server", "RCVR": "receiver", "RQSTR": "requester", "CLUSSDR": "clusterSender", "CLUSRCVR": "clusterReceiver",
}

// channelTypeFields returns those that stand in an object named after the channel's type.
func channelTypeFields() (fields resourceFields) {
	for _, kind := range slices.Sorted(maps.Keys(channelTypes)) {
		in := channelTypes[kind] + "."
		for _, f := range (resourceFields{
			connectionField(in + "connection"), textField(in+"transmissionQueueName", "XMITQ"),
			textField(in+"clusterName", "CLUSTER"), textField(in+"clusterNamelist", "CLUSNL"),
		}) {
			fields = append(fields, alwaysShown(f.onlyWhere("CHLTYPE", kind)))
		}
	}
	return fields
}

var channelResource = listResource{name: "channel", types: channelTypes, attributes: append(channelTypeFields(),
	alwaysShown(textField("name", "CHANNEL")),
	alwaysShown(wordField("type", "CHLTYPE", channelTypes)),

	textField("general.description", "DESCR"),
	numberField("general.maximumMessageLength", "MAXMSGL"),

	numberField("clusterRouting.networkPriority", "NETPRTY"),
	numberField("clusterRouting.workloadPriority", "CLWLPRTY"),
	numberField("clusterRouting.workloadRank", "CLWLRANK"),
	numberField("clusterRouting.workloadWeight", "CLWLWGHT"),

	numberField("connectionManagement.disconnectInterval", "DISCINT"),
	numberField("connectionManagement.heartbeatInterval", "HBINT"),
	numberField("connectionManagement.keepAliveInterval", "KAINT"),
	numberField("connectionManagement.longRetry.count", "LONGRTY"),
	numberField("connectionManagement.longRetry.interval", "LONGTMR"),
	numberField("connectionManagement.shortRetry.count", "SHORTRTY"),
	numberField("connectionManagement.shortRetry.interval", "SHORTTMR"),

	numberField("batch.messageLimit", "BATCHSZ"),
	numberField("failedDelivery.retry.count", "MRRTY"),
	numberField("failedDelivery.retry.interval", "MRTMR"),
	switchField("failedDelivery.useDeadLetterQueue", "USEDLQ", "YES"),

	wordField("dataCollection.monitoring", "MONCHL", asManager),
	wordField("dataCollection.statistics", "STATCHL", asManager),
	textField("transmissionSecurity.certificateLabel", "CERTLABL"),
	textField("transmissionSecurity.certificatePeerName", "SSLPEER"),
	textField("transmissionSecurity.cipherSpecification", "SSLCIPH"),

	timeField("timestamps.altered", "ALTDATE", "ALTTIME"),
), status: resourceFields{
	wordField("currentStatus.state", "STATUS", nil),
	textField("currentStatus.agent.userId", "MCAUSER"),
	numberField("currentStatus.batch.count", "BATCHES"),
	numberField("currentStatus.connectionManagement.remainingRetries.long", "LONGRTS"),
	numberField("currentStatus.connectionManagement.remainingRetries.short", "SHORTRTS"),
	switchField("currentStatus.current.inDoubt", "INDOUBT", "YES"),
	numberField("currentStatus.current.messageCount", "CURMSGS"),
	numberField("currentStatus.extended.bytes.received", "BYTSRCVD"),
	numberField("currentStatus.extended.bytes.sent", "BYTSSENT"),
	numberField("currentStatus.extended.messageCount", "MSGS"),
	connectionField("currentStatus.general.connection"),
	textField("currentStatus.general.transmissionQueueName", "XMITQ"),
	numberField("currentStatus.monitoring.messagesAvailable", "XQMSGSA"),
	textField("currentStatus.partner.qmgrName", "RQMNAME"),
	timeField("currentStatus.timestamps.lastMessage", "LSTMSGDA", "LSTMSGTI"),
	timeField("currentStatus.timestamps.started", "CHSTADA", "CHSTATI"),
	// It can be asked for, and is always empty: the two ends agree on their numbers by themselves, so there is no saved status to compare.
	converted("savedStatus", "CHANNEL", func(string) any { return nil }),
}}

type channelKey struct{ name, kind string }

func keyOfChannel(r displayed) channelKey { return channelKey{r["CHANNEL"], r["CHLTYPE"]} }

func (c *call) listChannels() error {
	q, err := c.readListQuery(channelResource)
	if err != nil {
		return err
	}
	statuses, err := c.channelStatuses(q)
	if err != nil {
		return err
	}
	list := resourceList{call: c, name: channelResource.name}
	add := func(r displayed) error {
		key := keyOfChannel(r)
		current := statuses[key]
		delete(statuses, key)
		passes, err := q.definitionFilter.passes(r)
		if !passes || channelTypes[key.kind] == "" || !q.wants(key.name, key.kind) || q.statusFilter != nil && current == nil {
			return err
		}
		entry := q.attributes.of(r)
		if q.status != nil {
			entry["currentStatus"], entry["savedStatus"] = append([]jsonObject{}, current...), []jsonObject{}
		}
		return list.add(entry)
	}
	if err := c.eachRecord(q.command("CHANNEL"), q.attributes, add); err != nil {
		return err
	}
	// An automatic sender has a status and no definition.
	for _, key := range slices.SortedFunc(maps.Keys(statuses), func(a, b channelKey) int { return cmp.Compare(a.name, b.name) }) {
		if q.definitionFilter != nil {
			break
		}
		if err := add(displayed{"CHANNEL": key.name, "CHLTYPE": key.kind}); err != nil {
			return err
		}
	}
	return list.end()
}

// channelStatuses returns those that the query asks for. A receiver has one for each connection.
func (c *call) channelStatuses(q listQuery) (map[channelKey][]jsonObject, error) {
	if q.status == nil {
		return nil, nil
	}
	statuses := map[channelKey][]jsonObject{}
	return statuses, c.eachRecord(q.command("CHSTATUS"), q.status, func(r displayed) error {
		passes, err := q.statusFilter.passes(r)
		if status, ok := q.status.of(r)["currentStatus"].(jsonObject); ok && passes {
			statuses[keyOfChannel(r)] = append(statuses[keyOfChannel(r)], status)
		}
		return err
	})
}
