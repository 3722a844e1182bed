package web

import (
	"maps"

	"github.com/siding-mq/siding/mqsc"
)

var (
	queueTypes   = spellings{"QLOCAL": "local", "QALIAS": "alias", "QREMOTE": "remote", "QMODEL": "model", "QCLUSTER": "cluster"}
	dynamicTypes = spellings{"TEMPDYN": "temporaryDynamic", "PERMDYN": "permanentDynamic"}
)

var queueResource = listResource{name: "queue", types: queueTypes, attributes: resourceFields{
	alwaysShown(textField("name", "QUEUE")),
	alwaysShown(wordField("type", "TYPE", queueTypes)),
	alwaysShown(textField("alias.targetName", "TARGET")),
	wordField("alias.targetType", "TARGTYPE", nil),
	alwaysShown(textField("remote.qmgrName", "RQMNAME")),
	alwaysShown(textField("remote.queueName", "RNAME")),
	textField("remote.transmissionQueueName", "XMITQ"),
	alwaysShown(wordField("model.type", "DEFTYPE", dynamicTypes).onlyWhere("TYPE", "QMODEL")),
	alwaysShown(wordField("dynamic.type", "DEFTYPE", dynamicTypes).onlyWhere("TYPE", "QLOCAL").onlyWhere("DEFTYPE", "TEMPDYN", "PERMDYN")),

	textField("general.description", "DESCR"),
	switchField("general.inhibitGet", "GET", "DISABLED"),
	switchField("general.inhibitPut", "PUT", "DISABLED"),
	switchField("general.isTransmissionQueue", "USAGE", "XMITQ"),

	textField("cluster.name", "CLUSTER"),
	textField("cluster.namelist", "CLUSNL"),
	alwaysShown(textField("cluster.qmgrName", "CLUSQMGR")),
	textField("cluster.qmgrId", "QMID"),
	alwaysShown(wordField("cluster.queueType", "CLUSQT", spellings{"QLOCAL": "local", "QALIAS": "alias", "QREMOTE": "remote", "QMGR": "qmgrAlias"})),
	textField("cluster.transmissionQueueForChannelName", "CLCHNAME"),
	numberField("cluster.workloadPriority", "CLWLPRTY"),
	wordField("cluster.workloadQueueUse", "CLWLUSEQ", asManager),
	numberField("cluster.workloadRank", "CLWLRANK"),

	numberField("storage.maximumDepth", "MAXDEPTH"),
	numberField("storage.maximumMessageLength", "MAXMSGL"),
	wordField("storage.messageDeliverySequence", "MSGDLVSQ", nil),
	wordField("storage.nonPersistentMessageClass", "NPMCLASS", nil),

	wordField("applicationDefaults.clusterBind", "DEFBIND", spellings{"OPEN": "onOpen", "NOTFIXED": "notFixed", "GROUP": "onGroup"}),
	wordField("applicationDefaults.messagePersistence", "DEFPSIST", spellings{"YES": "persistent", "NO": "nonPersistent"}),
	numberField("applicationDefaults.messagePriority", "DEFPRTY"),
	wordField("applicationDefaults.messagePropertyControl", "PROPCTL", spellings{"COMPAT": "compatible", "V6COMPAT": "version6Compatible"}),
	wordField("applicationDefaults.putResponse", "DEFPRESP", spellings{"SYNC": "synchronous", "ASYNC": "asynchronous"}),
	wordField("applicationDefaults.readAhead", "DEFREADA", nil),
	switchField("applicationDefaults.sharedInput", "DEFSOPT", "SHARED"),

	textField("trigger.data", "TRIGDATA"),
	numberField("trigger.depth", "TRIGDPTH"),
	switchField("trigger.enabled", "TRIGGER", "YES"),
	textField("trigger.initiationQueueName", "INITQ"),
	numberField("trigger.messagePriority", "TRIGMPRI"),
	textField("trigger.processName", "PROCESS"),
	wordField("trigger.type", "TRIGTYPE", nil),

	switchField("events.depth.fullEnabled", "QDPMAXEV", "ENABLED"),
	switchField("events.depth.highEnabled", "QDPHIEV", "ENABLED"),
	numberField("events.depth.highPercentage", "QDEPTHHI"),
	switchField("events.depth.lowEnabled", "QDPLOEV", "ENABLED"),
	numberField("events.depth.lowPercentage", "QDEPTHLO"),
	numberField("events.serviceInterval.duration", "QSVCINT"),
	switchField("events.serviceInterval.highEnabled", "QSVCIEV", "HIGH"),
	switchField("events.serviceInterval.okEnabled", "QSVCIEV", "OK"),

	wordField("dataCollection.accounting", "ACCTQ", asManager),
	wordField("dataCollection.monitoring", "MONQ", asManager),
	wordField("dataCollection.statistics", "STATQ", asManager),

	switchField("extended.allowSharedInput", "SHARE", "YES"),
	textField("extended.backoutRequeueQueueName", "BOQNAME"),
	numberField("extended.backoutThreshold", "BOTHRESH"),
	textField("extended.custom", "CUSTOM"),
	wordField("extended.enableMediaImageOperations", "IMGRCOVQ", asManager),
	switchField("extended.supportDistributionLists", "DISTL", "YES"),

	timeField("timestamps.altered", "ALTDATE", "ALTTIME"),
	timeField("timestamps.clustered", "CLUSDATE", "CLUSTIME"),
	timeField("timestamps.created", "CRDATE", "CRTIME"),
}, status: resourceFields{
	numberField("status.currentDepth", "CURDEPTH"),
	timeField("status.lastGet", "LGETDATE", "LGETTIME"),
	timeField("status.lastPut", "LPUTDATE", "LPUTTIME"),
	wordField("status.monitoringRate", "MONQ", nil),
	numberField("status.oldestMessageAge", "MSGAGE"),
	numberField("status.openInputCount", "IPPROCS"),
	numberField("status.openOutputCount", "OPPROCS"),
	numberField("status.uncommittedMessages", "UNCOM"),
}}

func (c *call) listQueues() error {
	q, err := c.readListQuery(queueResource)
	if err != nil {
		return err
	}
	statuses := map[string]jsonObject{}
	if q.status != nil {
		err := c.eachRecord(q.command("QSTATUS"), q.status, func(r displayed) error {
			passes, err := q.statusFilter.passes(r)
			if passes {
				statuses[r["QUEUE"]] = q.status.of(r)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	// The other members' queues are listed only when type asks for them.
	command := q.command("QUEUE")
	if c.query.Has("type") {
		command.Parameters = []mqsc.Part{{Keyword: "CLUSINFO", Values: []string{"YES"}}}
	}
	list := resourceList{call: c, name: queueResource.name}
	err = c.eachRecord(command, q.attributes, func(r displayed) error {
		var status jsonObject
		if r["TYPE"] == string(mqsc.KindQLocal) {
			status = statuses[r["QUEUE"]]
		}
		passes, err := q.definitionFilter.passes(r)
		if !passes || !q.wants(r["QUEUE"], r["TYPE"]) || q.statusFilter != nil && status == nil {
			return err
		}
		entry := q.attributes.of(r)
		maps.Copy(entry, status)
		return list.add(entry)
	})
	if err != nil {
		return err
	}
	return list.end()
}
