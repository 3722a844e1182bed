package mqsc

import "slices"

// use says what Siding does with an attribute.
type use int

const (
	acts   use = iota // apart from the cases in exceptions, which draw a notice
	kept              // stored and shown, with a notice for any value but the default and those in alreadyMet
	closes            // kept; a restriction that cannot be enforced, so the object admits nobody while it is set
	shown             // read-only
	always            // read-only, and in every DISPLAY
)

func (u use) settable() bool { return u < shown }

// attribute is one row of the table. Rows are in the order that DISPLAY shows them.
type attribute struct {
	name    Attr
	on      []Kind
	typ     valueType
	initial string
	use     use
	help    string
}

func on(kinds ...Kind) []Kind { return kinds }

func with(kinds []Kind, more ...Kind) []Kind { return slices.Concat(kinds, more) }

// kindRow describes a kind of object or record.
type kindRow struct {
	kind   Kind
	family Family
	// nameAttr shows the object's name, and typeAttr, where kinds share a namespace, its kind.
	nameAttr, typeAttr Attr
	nameType           valueType
	template           string
	required           []Attr
	// terse kinds show all their attributes only when asked for ALL.
	terse bool
	// sparse objects have only the attributes that they hold.
	sparse bool
	// inert says why an object of this kind, although it is kept, does nothing.
	inert string
	help  string
}

func queueKind(kind Kind, template, help string) kindRow {
	return kindRow{kind: kind, family: FamilyQueue, nameAttr: "QUEUE", typeAttr: "TYPE", nameType: queueName, template: template, help: help}
}

func channelKind(kind Kind, template, help string, required ...Attr) kindRow {
	return kindRow{kind: kind, family: FamilyChannel, nameAttr: "CHANNEL", typeAttr: "CHLTYPE", nameType: channelName,
		template: template, required: required, help: help}
}

func (k kindRow) in(family Family) kindRow {
	k.family = family
	return k
}

func (k kindRow) keptOnly(why string) kindRow {
	k.inert = why
	return k
}

const noIBMClients = "Siding does not speak IBM MQ's client protocol; applications connect to a channel with CHLTYPE(AMQP)"

var kindTable = slices.Concat(coreKinds, instanceKinds, explainKinds, topicKinds, keptKinds, maintenanceKinds, healthKinds, eventKinds, auditKinds, securityKinds)

var coreKinds = []kindRow{
	{kind: KindQMgr, family: FamilyQMgr, nameAttr: "QMNAME", nameType: objectName,
		help: "The queue manager's own settings"},
	queueKind(KindQLocal, "SYSTEM.DEFAULT.LOCAL.QUEUE", "A queue that holds messages on this queue manager"),
	queueKind(KindQAlias, "SYSTEM.DEFAULT.ALIAS.QUEUE", "Another name for a queue"),
	queueKind(KindQRemote, "SYSTEM.DEFAULT.REMOTE.QUEUE", "A local name for a queue on another queue manager, or for a queue manager"),
	queueKind(KindQModel, "SYSTEM.DEFAULT.MODEL.QUEUE", "The attributes of the dynamic queue that is made each time this name is opened"),
	channelKind(KindClusSdr, "SYSTEM.DEF.CLUSSDR",
		"A cluster-sender channel: the first contact with a full repository, named after that repository's receiver", "CONNAME"),
	channelKind(KindClusRcvr, "SYSTEM.DEF.CLUSRCVR", "A cluster-receiver channel: how other members reach this one, and how they weigh it"),
	channelKind(KindSdr, "SYSTEM.DEF.SENDER", "A sender channel: it carries a transmission queue's messages to the receiver of the same name", "CONNAME", "XMITQ"),
	channelKind(KindSvr, "SYSTEM.DEF.SERVER", "A server channel: a sender that a requester can start", "XMITQ"),
	channelKind(KindRcvr, "SYSTEM.DEF.RECEIVER", "A receiver channel: it takes messages from the sender of the same name"),
	channelKind(KindRqstr, "SYSTEM.DEF.REQUESTER", "A requester channel: a receiver that can start its sender", "CONNAME"),
	channelKind(KindAMQP, "SYSTEM.DEF.AMQP", "A TCP port for AMQP 1.0 clients"),
	channelKind(KindSvrConn, "SYSTEM.DEF.SVRCONN", "The queue manager's end of a channel for IBM MQ clients").keptOnly(noIBMClients),
	channelKind(KindClntConn, "SYSTEM.DEF.CLNTCONN", "The client's end of a channel for IBM MQ clients", "CONNAME").in(FamilyClntConn).keptOnly(noIBMClients),
	channelKind(KindMQTT, "SYSTEM.DEF.MQTT", "A TCP port for MQTT clients").keptOnly("Siding does not speak MQTT"),
	{kind: KindNamelist, family: FamilyNamelist, nameAttr: "NAMELIST", nameType: namelistName,
		template: "SYSTEM.DEFAULT.NAMELIST", help: "A list of names, such as the clusters of a CLUSNL or REPOSNL"},
	{kind: KindListener, family: FamilyListener, nameAttr: "LISTENER", nameType: listenerName,
		template: "SYSTEM.DEFAULT.LISTENER.TCP", help: "A port on which channels arrive"},
	{kind: KindAddrSet, family: FamilyAddrSet, nameAttr: "ADDRSET", nameType: addressPatternName,
		help: "Settings for the addresses that fit a pattern; each comes from the most specific pattern that sets it, else from QMGR"},

	{kind: KindQCluster, nameAttr: "QUEUE", typeAttr: "TYPE", nameType: anyQueueName, help: "One instance of a cluster queue, on any member"},
	{kind: KindClusQMgr, nameAttr: "CLUSQMGR", nameType: memberName, help: "A cluster member, once for each of its receivers"},
	{kind: KindQStatus, nameAttr: "QUEUE", nameType: queueName, help: "The state of a local queue"},
	{kind: KindChStatus, nameAttr: "CHANNEL", nameType: channelName, terse: true, help: "The state of a channel that is active or has messages waiting"},
	{kind: KindLsStatus, nameAttr: "LISTENER", nameType: listenerName, help: "The state of a running listener"},
	{kind: KindConn, nameAttr: "CONN", nameType: name(16, source{"DISPLAY CONN(*)", "CONN"}), help: "A client's connection, or one of its handles"},
	{kind: KindQMStatus, nameAttr: "QMNAME", nameType: objectName, terse: true, help: "The state of the queue manager"},
}

// conflicts are the pairs of attributes of which one must be blank.
var conflicts = [][2]Attr{{"CLUSTER", "CLUSNL"}, {"REPOS", "REPOSNL"}}

var attributeTable = slices.Concat(managerAttributes, queueAttributes, channelAttributes, listenerAttributes,
	namelistAttributes, topicAttributes, keptAttributes, securityAttributes, addressSetAttributes, statusAttributes, deliveryAttributes, eventAttributes, auditAttributes, instanceAttributes, maintenanceAttributes, connectionAttributes, toolAttributes, dormantAttributes, explainAttributes, healthAttributes)

// schema is the table as seen from one kind.
type schema struct {
	kindRow
	rows   []*attribute
	byName map[Attr]*attribute
}

var schemas = indexKinds()

func indexKinds() map[Kind]schema {
	index := map[Kind]schema{}
	for _, kind := range kindTable {
		s := schema{kindRow: kind, byName: map[Attr]*attribute{}}
		s.rows = append(s.rows, &attribute{name: kind.nameAttr, typ: kind.nameType, use: always, help: "The name"})
		if kind.typeAttr != "" {
			s.rows = append(s.rows, &attribute{
				name: kind.typeAttr, typ: choice(kindsTypedBy(kind.typeAttr)...), initial: string(kind.kind), use: always, help: "The type",
			})
		}
		for i, row := range attributeTable {
			if slices.Contains(row.on, kind.kind) {
				s.rows = append(s.rows, &attributeTable[i])
			}
		}
		for _, row := range s.rows {
			s.byName[row.name] = row
		}
		index[kind.kind] = s
	}
	return index
}

func kindsTypedBy(attr Attr) []string {
	var kinds []string
	for _, kind := range kindTable {
		if kind.typeAttr == attr {
			kinds = append(kinds, string(kind.kind))
		}
	}
	return kinds
}
