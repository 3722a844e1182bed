package mqsc

import "strings"

// The kinds of record that explain.
const (
	KindRoute    Kind = "ROUTE"
	KindXmitStat Kind = "XMITSTAT"
	KindHealth   Kind = "HEALTH"
)

var (
	routeRecord   = on(KindRoute)
	transmitState = on(KindXmitStat)
	healthRecord  = on(KindHealth)

	sentence4K  = text(4096)
	destination = valueType{max: maxTopicText, wild: true, live: anyQueueName.live, about: "a queue, an address, a topic string, 'ADDRESS::QUEUE' or 'QUEUE@QM'"}
	peerName    = valueType{shape: shapeName, max: 48, live: append(memberName.live, channelName.live...)}
)

func words(list string) valueType { return choice(strings.Fields(list)...) }

var explainKinds = []kindRow{
	{kind: KindRoute, nameAttr: "ROUTE", nameType: destination, help: "Where a message would go: a group of queue instances, or one candidate of it"},
	{kind: KindXmitStat, nameAttr: "XMITSTAT", nameType: channelName, help: "The messages that wait for one destination, under their channel's name; those held for a consumer have none"},
	{kind: KindHealth, nameAttr: "QMNAME", nameType: objectName, help: "Something wrong that a queue manager has found, or a command to run on one"},
}

var explainAttributes = []attribute{
	{"TYPE", routeRecord, choice("GROUP", "CANDIDATE"), "", always, "Each group gets one copy of the message, and its candidates follow it"},
	{"TARGET", routeRecord, text(600), "", always, "The group's name, once aliases are followed"},
	{"CLUSQMGR", routeRecord, memberName, "", always, "The candidate's queue manager"},
	{"QUEUE", routeRecord, anyQueueName, "", always, "Its queue"},
	{"OUTCOME", routeRecord, words("DELIVERED SENT PARKED HELD REFUSED SKIPPED CHOSEN DROPPED"), "", always, "What would become of the copy; for a candidate, CHOSEN or DROPPED"},
	{"CLWLMODE", routeRecord, words("STRICT ON_DEMAND OFF OFF_WITH_REDISTRIBUTION"), "", shown, "The mode in force here"},
	{"DEFBIND", routeRecord, words("OPEN NOTFIXED GROUP"), "", shown, "The binding in force"},
	{"CHANNEL", routeRecord, channelName, "", shown, "The channel to the candidate"},
	{"STATUS", routeRecord, channelState, "", shown, "The state of that channel"},
	{"STEP", routeRecord, text(32), "", shown, "The step that dropped it"},
	{"VALUE", routeRecord, text(32), "", shown, "What it had at that step"},
	{"BEST", routeRecord, text(32), "", shown, "What the step kept"},
	{"CLWLWGHT", routeRecord, count, "", shown, "A chosen candidate's weight"},
	{"PERCENT", routeRecord, number(0, 100), "", shown, "Its share of the choices, rounded"},
	{"EXPLAIN", routeRecord, sentence4K, "", shown, "The same in words"},

	{"RQMNAME", transmitState, memberName, "", always, "The queue manager that they wait for"},
	{"QUEUE", transmitState, text(600), "", always, "The queue there, or the address that they are held for"},
	{"WHY", transmitState, words("SENDING RANK BOUND NOCONSUMER SELECTOR FULL REFUSED DISABLED STOPPED UNREACHABLE INDOUBT UNRESOLVED REMOVED NOCHANNEL"), "", always, "Why they wait; SENDING means that nothing holds them up"},
	{"STATUS", transmitState, channelState, "", always, "The state of the channel"},
	{"XMITQ", transmitState, queueName, "", always, "The transmission queue that they count on"},
	{"CURDEPTH", transmitState, count, "", always, "WAITING, INDOUBT and UNRESOLV together"},
	{"WAITING", transmitState, count, "", always, "Messages that have not been sent"},
	{"BOUND", transmitState, count, "", always, "Those of them that cannot be routed again"},
	{"INDOUBT", transmitState, count, "", always, "Messages that are sent and not yet confirmed"},
	{"UNRESOLV", transmitState, count, "", always, "Messages that wait for RESOLVE CHANNEL"},
	{"MSGAGE", transmitState, count, "", always, "Seconds since the oldest was put"},
	{"NEXTRTY", transmitState, clock, "", always, "Time of the next attempt, if one is due"},
	{"LASTERR", transmitState, text(1024), "", always, "The channel's last error or the receiver's last refusal, if there is one"},
	{"EXPLAIN", transmitState, sentence4K, "", always, "WHY in words"},
	{"FIX", transmitState, sentence4K, "", always, "What to do, if anything"},

	{"TYPE", healthRecord, choice("FINDING", "COMMAND", "ACKNOWLEDGED", "SUMMARY"), "", always, "Each finding is followed by the commands that fix it, unless it is acknowledged, and the summary comes last"},
	{"SEVERITY", healthRecord, choice("PROBLEM", "WARNING"), "", always, "A warning is for what may be intended, or will hurt only later"},
	{"CHECK", healthRecord, text(32), "", always, "The check that found it"},
	{"WHY", healthRecord, text(16), "", always, "For messages that wait, as in DISPLAY XMITSTAT or QSTATUS"},
	{"MEMBERS", healthRecord, sentence4K, "", always, "The queue managers involved; in the summary, those examined"},
	{"EXPLAIN", healthRecord, sentence4K, "", always, "What is wrong"},
	{"FIX", healthRecord, sentence4K, "", always, "What to do"},
	{"COMMAND", healthRecord, sentence4K, "", always, "A command to run on QMNAME"},
	{"FINDINGS", healthRecord, count, "", always, "How many there are that are not acknowledged"},

	{"WHY", queueStatus, words("CONSUMING MOVING DELAY ALONE MODE REDISTDL NOCONSUMER SELECTOR RANK BOUND FULL REFUSED DISABLED DRAINING SCHEDULED REDELIVERY GROUP EXCLUSIVE"), "", shown, "If messages wait, why they are not consumed or redistributed; CONSUMING, MOVING and DELAY mean that they are"},
	{"EXPLAIN", queueStatus, sentence4K, "", shown, "WHY in words"},
	{"FIX", queueStatus, sentence4K, "", shown, "What to do, if anything"},
}

var explainForms = []form{
	{verb: Display, noun: "ROUTE", naming: exact, kinds: routeRecord, selectors: []Attr{"TYPE"}, options: []attribute{
		option("PROPS", listOfEach(valueType{max: 1024, about: "'name=value' with no comma"}), "", "The message's properties: 'name=text', 'name:int=5', 'name:float=0.5' or 'name:bool=true'"),
		option("PRIORITY", digit, "", "Its priority; by default the queue's"),
		option("GROUPID", text(256), "", "Its group"),
		option("ROUTING", choice("ANYCAST", "MULTICAST"), "", "What its producer takes the name for: a queue or a topic"),
		option("DOWN", listOfEach(peerName), "", "Members and channels to suppose down"),
	}, done: say("AMQ8470I", "Display route details."), help: "Show where a message would go, and why, without putting one"},
	{verb: Display, noun: "XMITSTAT", naming: generic, kinds: transmitState, selectors: []Attr{"RQMNAME", "QUEUE", "XMITQ", "WHY"},
		done: say("AMQ8471I", "Display transmission status details."), help: "Show the messages that wait on transmission queues, and why"},
	{verb: Display, noun: "HEALTH", kinds: healthRecord, selectors: []Attr{"TYPE"},
		options: []attribute{option("SCOPE", choice("CLUSTER", "QMGR"), "CLUSTER", "CLUSTER also dials every member, and shows what each finds")},
		done:    say("AMQ8472I", "Display health details."), help: "Show what siding doctor finds; only for an admin"},
}
