package mqsc

import "strings"

// The kinds of record that maintenance reports.
const (
	KindDrainStat Kind = "DRAINSTAT"
	KindDeadMsg   Kind = "DEADMSG"
)

var (
	drainStatus = on(KindDrainStat)
	deadLetters = on(KindDeadMsg)

	// clientPorts has no default port, since that of a CONNAME is not an AMQP channel's.
	clientPorts = valueType{max: connection.max, about: connection.about, valid: func(s string) bool {
		addresses, err := ParseConname(s)
		return err == nil && len(addresses) == strings.Count(s, "(")
	}}
)

var maintenanceKinds = []kindRow{
	{kind: KindDrainStat, nameAttr: "QUEUE", nameType: queueName, help: "Messages that a drain has yet to move, by queue and cause"},
	{kind: KindDeadMsg, nameAttr: "QUEUE", nameType: queueName, help: "A queue's dead letters that have one reason and one destination"},
}

var maintenanceAttributes = []attribute{
	{"DRAINING", on(KindQMStatus, KindClusQMgr), yesNo, "", shown, "Whether DRAIN QMGR is in force there"},
	{"CLIENTS", managerStatus, choice("STAY", "MOVE"), "", shown, "MOVE while a drain sends the applications to other members"},
	{"CONNAME", managerStatus, clientPorts, "", shown, "Where it sends them, if it was told"},

	{"MSGS", on(KindDrainStat, KindDeadMsg), count, "", always, "How many messages"},
	{"STATUS", drainStatus, choice("MOVING", "WAITING", "STUCK", "RANK"), "", always, "WAITING ones need another member or an application, and STUCK ones an operator; RANK is shown only with RANKS"},
	{"WHY", drainStatus, text(1024), "", always, "Where they are going, or why they are not, and what to do"},

	{"REASON", deadLetters, count, "", always, "The reason code"},
	{"REASONNM", deadLetters, text(64), "", always, "Its name"},
	{"DESTQ", deadLetters, destination, "", always, "The queue that they were for"},
	{"DESTQMGR", deadLetters, memberName, "", always, "Its queue manager"},
	{"EXPLAIN", deadLetters, sentence4K, "", shown, "What the note says besides, if anything: the right that was missing, or a consumer's words"},
	{"FIRSTDA", deadLetters, date, "", shown, "Date when the first became a dead letter"},
	{"FIRSTTI", deadLetters, clock, "", shown, "Time when the first did"},
	{"LASTDA", deadLetters, date, "", shown, "Date when the last did"},
	{"LASTTI", deadLetters, clock, "", shown, "Time when the last did"},
}

// Of these IBM MQ has only MOVE, on z/OS, so the numbers are Siding's own.
var maintenanceForms = []form{
	{verb: "DRAIN", noun: "QMGR", options: []attribute{
		option("CLIENTS", choice("STAY", "MOVE"), "", "MOVE closes each connection to an AMQP channel between transactions, and takes no new ones; at first they STAY"),
		option("CONNAME", clientPorts, "", "As CLIENTS(MOVE), and redirects Qpid JMS clients to these AMQP channels in turn; only for an admin"),
	}, done: say("AMQ8950I", "DRAIN QUEUE MANAGER accepted."), help: "Have members send elsewhere, and move the unbound backlog to other instances, until RESUME QMGR"},
	{verb: Display, noun: "DRAINSTAT", naming: generic, kinds: drainStatus,
		options: []attribute{option("RANKS", bare, no, "Show instead the queues whose messages a drain sends past a rank; it works before a drain too")},
		done:    say("AMQ8951I", "Display drain status details."), help: "Show what a drain has yet to move, and why"},
	{verb: "RELEASE", noun: "CLUSQMGR", naming: exact, nameType: memberName,
		done: say("AMQ8952I", "Bound messages released."), help: "Unbind the messages that wait here for a member that will not return, so that they are routed again"},
	{verb: "MOVE", noun: "QLOCAL", naming: exact, kinds: local, needs: [][]Attr{{"TOQLOCAL"}}, options: []attribute{
		option("TOQLOCAL", queueName, "", "The local queue to move them to"),
		option("TYPE", choice("MOVE", "ADD"), "MOVE", "MOVE needs that queue to be empty; ADD puts them behind its own"),
	}, done: say("AMQ8953I", "Siding messages moved."), help: "Move the messages of a queue that nobody has open to another"},
	{verb: Display, noun: "DEADMSG", naming: generic, kinds: deadLetters,
		done: say("AMQ8954I", "Display dead letter details."), help: "Count dead letters by reason and destination; it reads the note of each"},
	{verb: "REPLAY", noun: "QLOCAL", naming: exact, kinds: local, options: []attribute{
		option("REASON", number(1, most), "", "Only those with this reason code; expired ones (258) are replayed only so"),
		option("DESTQ", destination, "", "Only those that were for this queue, or 'QUEUE@QM'"),
		option("TO", destination, "", "Put them to this address instead of where they were going"),
	}, done: say("AMQ8955I", "Siding dead letters replayed."), help: "Put a queue's dead letters again"},
}
