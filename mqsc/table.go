package mqsc

import "slices"

// use says what Siding does with an attribute.
type use int

const (
	acts   use = iota
	kept       // stored and shown; nobody relies on its effect
	missed     // kept, with a notice when it is not the default, because its effect would be missed
	closes     // kept; a restriction that cannot be enforced, so the object admits nobody while it is set
	shown      // read-only
	always     // read-only, and in every DISPLAY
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
	help  string
}

var kindTable = []kindRow{
	{kind: KindQMgr, family: FamilyQMgr, nameAttr: "QMNAME", nameType: objectName,
		help: "The queue manager's own settings"},
	{kind: KindQLocal, family: FamilyQueue, nameAttr: "QUEUE", typeAttr: "TYPE", nameType: queueName,
		template: "SYSTEM.DEFAULT.LOCAL.QUEUE", help: "A queue that holds messages on this queue manager"},
	{kind: KindClusSdr, family: FamilyChannel, nameAttr: "CHANNEL", typeAttr: "CHLTYPE", nameType: channelName,
		template: "SYSTEM.DEF.CLUSSDR", required: []Attr{"CONNAME"},
		help: "A cluster-sender channel: the first contact with a full repository, named after that repository's receiver"},
	{kind: KindClusRcvr, family: FamilyChannel, nameAttr: "CHANNEL", typeAttr: "CHLTYPE", nameType: channelName,
		template: "SYSTEM.DEF.CLUSRCVR", help: "A cluster-receiver channel: how other members reach this one, and how they weigh it"},
	{kind: KindListener, family: FamilyListener, nameAttr: "LISTENER", nameType: listenerName,
		template: "SYSTEM.DEFAULT.LISTENER.TCP", help: "A UDP port on which channels arrive"},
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

var attributeTable = slices.Concat(managerAttributes, queueAttributes, channelAttributes, listenerAttributes, addressSetAttributes, statusAttributes, connectionAttributes)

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
