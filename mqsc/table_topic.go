package mqsc

import "slices"

// The kinds that copy messages, and the records of their state.
const (
	KindTopic    Kind = "TOPIC"
	KindSub      Kind = "SUB"
	KindDivert   Kind = "DIVERT"
	KindTpStatus Kind = "TPSTATUS"
	KindSbStatus Kind = "SBSTATUS"
	KindPubSub   Kind = "PUBSUB"
)

// Their families.
const (
	FamilyTopic  Family = "TOPIC"
	FamilySub    Family = "SUB"
	FamilyDivert Family = "DIVERT"
)

const asParent = "ASPARENT"

var (
	topic        = on(KindTopic)
	subscription = on(KindSub)
	divert       = on(KindDivert)
	topicStatus  = on(KindTpStatus)
	subStatus    = on(KindSbStatus)
	pubSubStatus = on(KindPubSub)
	// subscribed are the records of a subscription's state. TPSTATUS has them with TYPE(SUB).
	subscribed = on(KindSbStatus, KindTpStatus)

	inheritedSwitch = choice(asParent, "ENABLED", "DISABLED")
	inheritedYesNo  = choice(asParent, yes, no)
	inheritedScope  = choice(asParent, "QMGR", "ALL")
	delivery        = choice(asParent, "ALL", "ALLDUR", "ALLAVAIL")

	topicName  = name(48, source{"DISPLAY TOPIC(*)", "TOPIC"})
	subName    = valueType{max: maxTopicText, live: []source{{"DISPLAY SUB(*)", "SUB"}}}
	divertName = valueType{shape: shapeName, max: 48, long: true, live: []source{{"DISPLAY DIVERT(*)", "DIVERT"}}}
	// topicPattern is the name in a command that takes wildcards.
	topicPattern = valueType{max: maxTopicText, wild: true}
)

var topicKinds = []kindRow{
	{kind: KindTopic, family: FamilyTopic, nameAttr: "TOPIC", nameType: topicName, template: "SYSTEM.DEFAULT.TOPIC",
		help: "Settings and rights for a topic string and those below it; ASPARENT takes a value from the nearest TOPIC above"},
	{kind: KindSub, family: FamilySub, nameAttr: "SUB", nameType: subName, template: "SYSTEM.DEFAULT.SUB",
		help: "A durable subscription that puts a topic's publications to a queue"},
	{kind: KindDivert, family: FamilyDivert, nameAttr: "DIVERT", nameType: divertName, required: []Attr{"ADDRESS", "FWDADDR"},
		help: "Copies what applications put to an address to others, or sends it there instead"},
	{kind: KindTpStatus, nameAttr: "TOPICSTR", nameType: topicPattern, help: "The state of a topic string, or one of its subscriptions or publishers"},
	{kind: KindSbStatus, nameAttr: "SUB", nameType: subName, help: "The state of a subscription, whoever made it"},
	{kind: KindPubSub, nameAttr: "QMNAME", nameType: objectName, help: "The state of publish and subscribe"},
}

// inheritedAttributes are a TOPIC's settings. TPSTATUS shows what they come to.
var inheritedAttributes = []attribute{
	{"CAPEXPRY", topic, number(1, most, asParent, "NOLIMIT"), asParent, acts, "The longest life of a publication, in tenths of a second"},
	{"CLUSTER", topic, clusterName, "", acts, "The cluster whose members share this definition, and send its publications to each other's SUBs"},
	{"DEFPRTY", topic, number(0, 9, asParent), asParent, acts, "Priority of a publication that states none"},
	{"DEFPSIST", topic, inheritedYesNo, asParent, acts, "Persistence of a publication that states none"},
	{"DURSUB", topic, inheritedYesNo, asParent, acts, "Whether clients may make durable subscriptions"},
	{"MDURMDL", topic, queueName, "", acts, "The model for the queues of durable subscriptions"},
	{"MNDURMDL", topic, queueName, "", acts, "The model for the queues of other subscriptions"},
	{"NPMSGDLV", topic, delivery, asParent, acts, "Whose failed copy fails a non-persistent publication: anyone's (ALL), a durable subscriber's (ALLDUR) or nobody's (ALLAVAIL)"},
	{"PMSGDLV", topic, delivery, asParent, acts, "The same for a persistent publication"},
	{"PUB", topic, inheritedSwitch, asParent, acts, "Whether applications may publish"},
	{"PUBSCOPE", topic, inheritedScope, asParent, acts, "QMGR keeps publications from other members"},
	{"SUB", topic, inheritedSwitch, asParent, acts, "Whether applications may subscribe"},
	{"SUBSCOPE", topic, inheritedScope, asParent, acts, "QMGR keeps new subscriptions from other members"},
	{"USEDLQ", topic, inheritedYesNo, asParent, acts, "Whether a failed copy becomes a dead letter, which counts as delivered"},
}

var topicAttributes = slices.Concat([]attribute{
	{"TYPE", topic, choice("LOCAL", "CLUSTER", "ALL"), "LOCAL", kept, "LOCAL is a definition here, and CLUSTER one that a member shares"},
	{"TOPICSTR", with(topic, KindSub), text(maxTopicText), "", acts, "The topic string; on a SUB it may have wildcards, and follows that of TOPICOBJ"},
	{"TYPE", topicStatus, choice("TOPIC", "SUB", "PUB"), "", shown, "What the record is about"},
	{"ADMIN", topicStatus, topicName, "", shown, "The TOPIC that has this very string"},
}, inheritedAttributes, resolved(inheritedAttributes), []attribute{
	{"WILDCARD", topic, choice("PASSTHRU", "BLOCK"), "PASSTHRU", acts, "BLOCK hides it, and all below it, from subscriptions with a wildcard above it"},
	{"CLROUTE", topic, choice("DIRECT", "TOPICHOST"), "DIRECT", kept, "How publications cross the cluster; they always go directly"},
	{"COMMINFO", topic, objectName, "", kept, "Its multicast settings"},
	{"CUSTOM", topic, text(128), "", kept, "Settings that have no attribute of their own; Siding reads none"},
	{"DEFPRESP", topic, choice(asParent, "SYNC", "ASYNC"), asParent, kept, "Whether a put waits for its answer; the client decides"},
	{"MCAST", topic, choice(asParent, "ENABLED", "DISABLED", "ONLY"), asParent, kept, "Use of IP multicast; Siding sends none"},
	{"PROXYSUB", topic, choice("FIRSTUSE", "FORCE"), "FIRSTUSE", kept, "When other members subscribe; they do as soon as they have a subscription"},
	{"CLUSQMGR", topic, rare(memberName), "", shown, "With TYPE(CLUSTER), the member that defines it"},
	{"QMID", topic, rare(memberID), "", shown, "That member's identifier"},
	{"CLSTATE", topic, rare(choice("ACTIVE", "INVALID")), "", shown, "With TYPE(CLUSTER), INVALID means that another definition of its name or string counts here"},

	{"TOPICOBJ", subscription, topicName, "", acts, "The TOPIC whose string comes first"},
	{"DEST", subscription, anyQueueName, "", acts, "The local, alias, remote or cluster queue for its publications"},
	{"DESTQMGR", subscription, memberName, "", acts, "That queue's queue manager, if it is to be named"},
	{"DESTCLAS", subscription, choice("PROVIDED", "MANAGED"), "PROVIDED", acts, "MANAGED makes a queue from MDURMDL in place of DEST, and deletes it with the subscription"},
	{"PUBPRTY", subscription, number(0, 9, "ASPUB", "ASQDEF"), "ASPUB", acts, "The priority of its copies: the publisher's, the queue's DEFPRTY, or a number"},
	{"SELECTOR", subscription, text(maxTopicText), "", acts, "A selector: it takes only the publications that match"},
	{"SUBSCOPE", subscription, choice("ALL", "QMGR"), "ALL", acts, "QMGR takes only what is published on this queue manager"},
	{"DESTCORL", subscription, text(48), "", kept, "A correlation identifier for its copies; they keep the publisher's"},
	{"EXPIRY", subscription, number(0, most, "UNLIMITED"), "UNLIMITED", kept, "Its life, in tenths of a second; it lasts until DELETE SUB"},
	{"PSPROP", subscription, choice("MSGPROP", none, "COMPAT", "RFH2"), "MSGPROP", kept, "How properties are added; none is"},
	{"PUBACCT", subscription, text(64), "", kept, "Accounting token of its publications"},
	{"PUBAPPID", subscription, text(32), "", kept, "Application identity of its publications"},
	{"REQONLY", subscription, yesNo, no, kept, "Whether publications come only on request; they all come"},
	{"SUBLEVEL", subscription, digit, "1", kept, "Its level of interception; every subscription gets its copy at once"},
	{"SUBUSER", subscription, entityName, "", kept, "The user whose rights it has; it has those of the admin who defined it"},
	{"USERDATA", subscription, text(maxTopicText), "", kept, "Data added to its publications; none is"},
	{"VARUSER", subscription, choice("ANY", "FIXED"), "ANY", kept, "Whether another user may take it over; no client can"},
	{"WSCHEMA", subscription, choice("TOPIC", "CHAR"), "TOPIC", kept, "How wildcards are read; each always stands for whole levels"},

	{"ADDRESS", divert, addressName, "", acts, "The address whose messages it takes, which may have wildcards"},
	{"FWDADDR", divert, listOfEach(addressName), "", acts, "The addresses that get them"},
	{"FILTER", divert, text(maxFilter), "", acts, "A selector: it takes only the messages that match"},
	{"EXCLUSIV", divert, yesNo, no, acts, "YES keeps its messages from the address itself, and from the diverts that are not exclusive"},
	{"ROUTING", divert, choice("STRIP", "PASS", "ANYCAST", "MULTICAST"), "STRIP", acts, "Which queues of FWDADDR get them: all (STRIP), those of the type that the producer chose (PASS), or one type"},

	{"RETAINED", topicStatus, yesNo, "", shown, "Whether it has a retained publication"},
	{"PUBCOUNT", topicStatus, count, "", shown, "Its open publishers"},
	{"SUBCOUNT", with(topicStatus, KindPubSub), count, "", shown, "Subscriptions; for a topic string, those that match it, on any member"},
	{"NUMPUBS", topicStatus, count, "", shown, "A publisher's publications"},
	{"LPUBDATE", topicStatus, date, "", shown, "Date of its last"},
	{"LPUBTIME", topicStatus, clock, "", shown, "Time of its last"},
	{"SUB", topicStatus, subName, "", shown, "Whether applications may subscribe; with TYPE(SUB), the subscription's name"},
	{"SUBID", subscribed, text(48), "", always, "The subscription's identifier"},
	{"SUBID", subscription, text(48), "", shown, "The subscription's identifier"},
	{"SUBTYPE", with(subscribed, KindSub), choice("ADMIN", "API", "PROXY"), "", shown, "Who made it: an operator, a client, or another member"},
	{"TOPICSTR", subStatus, text(maxTopicText), "", shown, "Its whole topic string"},
	{"SUBUSER", subscribed, entityName, "", shown, "The user whom it belongs to"},
	{"DURABLE", with(subscribed, KindSub), yesNo, "", shown, "Whether it outlives its consumers"},
	{"DEST", subscribed, anyQueueName, "", shown, "Its queue"},
	{"DESTQMGR", subscribed, memberName, "", shown, "That queue's queue manager, if it is another"},
	{"CURDEPTH", subscribed, count, "", shown, "Messages on that queue, if it is local"},
	{"IPPROCS", subscribed, count, "", shown, "Consumers of that queue, if it is local"},
	{"ACTCONN", subscribed, text(16), "", shown, "The connection of a publisher"},
	{"NUMMSGS", subscribed, count, "", shown, "Its copies since the queue manager started"},
	{"LMSGDATE", subscribed, date, "", shown, "Date of the last"},
	{"LMSGTIME", subscribed, clock, "", shown, "Time of the last"},

	{"TYPE", pubSubStatus, choice("LOCAL", "PARENT", "CHILD", "ALL"), "", always, "Always LOCAL, since Siding has clusters and no hierarchies"},
	{"STATUS", pubSubStatus, choice("ACTIVE"), "", shown, "Always ACTIVE"},
	{"TPCOUNT", pubSubStatus, count, "", shown, "The topic strings that DISPLAY TPSTATUS('#') shows"},

	{"DESCR", with(topic, KindDivert), text(64), "", acts, "A description"},
	{"CRDATE", subscription, date, "", shown, "Date of creation"},
	{"CRTIME", subscription, clock, "", shown, "Time of creation"},
	{"ALTDATE", with(topic, KindSub, KindDivert), date, "", shown, "Date of the last change"},
	{"ALTTIME", with(topic, KindSub, KindDivert), clock, "", shown, "Time of the last change"},
})

// resolved returns a TOPIC's settings as TPSTATUS has them. There SUB may also name a subscription, so it has a row of its own.
func resolved(settings []attribute) (rows []attribute) {
	for _, row := range settings {
		if row.name != "SUB" {
			rows = append(rows, attribute{row.name, topicStatus, row.typ, "", shown, "As it is inherited"})
		}
	}
	return rows
}

var (
	topicShown         = say("AMQ8633I", "Display topic details.")
	whoseSubscriptions = option("SUBTYPE", choice("USER", "ADMIN", "API", "PROXY", "ALL"), "USER", "Whose to show; USER is ADMIN and API")
)

var topicForms = slices.Concat(
	lifecycle(form{noun: "TOPIC", kinds: topic}, "the settings of a topic",
		say("AMQ8690I", "Siding topic created."), say("AMQ8691I", "Siding topic changed."), say("AMQ8692I", "Siding topic deleted."), dropGrants),
	lifecycle(form{noun: "SUB", kinds: subscription}, "a subscription",
		say("AMQ8094I", "Siding subscription created."), say("AMQ8098I", "Siding subscription changed."), say("AMQ8095I", "Siding subscription deleted."), dropGrants),
	// IBM MQ has no DIVERT. These are the numbers of its nearest relative, the subscription.
	lifecycle(form{noun: "DIVERT", kinds: divert}, "a divert",
		say("AMQ8094I", "Siding divert created."), say("AMQ8098I", "Siding divert changed."), say("AMQ8095I", "Siding divert deleted.")),
	[]form{
		{verb: Display, noun: "TOPIC", naming: generic, kinds: topic, selectors: []Attr{"CLUSTER"}, done: topicShown, help: "Show topics",
			options: []attribute{
				option("TYPE", choice("LOCAL", "CLUSTER", "ALL"), "LOCAL", "Those defined here, those that the members share, or both"),
				option("CLUSINFO", bare, no, "The same as TYPE(ALL)"),
			}},
		{verb: Display, noun: "TCLUSTER", naming: generic, kinds: topic, selectors: []Attr{"CLUSTER"}, done: topicShown, help: "Show the topics that the members share"},
		{verb: Display, noun: "SUB", naming: generic, kinds: subscription, groups: subscriptionGroups, selectors: []Attr{"DURABLE"}, options: []attribute{
			whoseSubscriptions,
			option("DISTYPE", choice("RESOLVED", "DEFINED"), "RESOLVED", "Whether TOPICSTR and DEST are what they come to, or as they were given"),
		}, done: say("AMQ8096I", "Display subscription details."), help: "Show subscriptions, clients' too"},
		{verb: Display, noun: "DIVERT", naming: generic, kinds: divert, done: say("AMQ8096I", "Display divert details."), help: "Show diverts"},
		{verb: Display, noun: "SBSTATUS", naming: generic, kinds: subStatus, selectors: []Attr{"DURABLE"},
			options: []attribute{whoseSubscriptions},
			done:    say("AMQ8099I", "Display subscription status details."), help: "Show the state of subscriptions, clients' too"},
		{verb: Display, noun: "TPSTATUS", naming: exact, kinds: topicStatus,
			options: []attribute{option("TYPE", choice("TOPIC", "SUB", "PUB"), "TOPIC", "Show the topic strings, their subscriptions or their publishers")},
			done:    say("AMQ8754I", "Display topic status details."), help: "Show the topic strings in use that match one with wildcards"},
		{verb: Display, noun: "PUBSUB", kinds: pubSubStatus,
			options: []attribute{option("TYPE", choice("LOCAL", "PARENT", "CHILD", "ALL"), "ALL", "Siding has no parent or child")},
			done:    say("AMQ8723I", "Display pub/sub status details."), help: "Count the topic strings and subscriptions"},
		{verb: "CLEAR", noun: "TOPICSTR", naming: exact, nameType: topicPattern, aliases: map[Attr]Attr{"CLRTYPE": "CLTRTYPE"}, options: []attribute{
			option("CLTRTYPE", choice("RETAINED"), "RETAINED", "What to clear"),
			keptOption("SCOPE", choice("LOCAL", "GLOBAL"), "LOCAL", "A publication is retained only where it was published, so give the command there"),
		}, done: say("AMQ8694I", "Clear topic string accepted."), help: "Discard the retained publications of the topic strings that match"},
	},
)
