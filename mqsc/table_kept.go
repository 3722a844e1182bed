package mqsc

import "slices"

// The kinds that are only kept, so that scripts which define them load.
const (
	KindProcess  Kind = "PROCESS"
	KindService  Kind = "SERVICE"
	KindCommInfo Kind = "COMMINFO"
)

const noPrograms = "Siding never runs a program that MQSC names"

var (
	process     = on(KindProcess)
	service     = on(KindService)
	multicast   = on(KindCommInfo)
	keptObjects = slices.Concat(process, service, multicast)
)

func keptKind(kind Kind, nameType valueType, template, help, why string) kindRow {
	nameType.live = []source{{"DISPLAY " + string(kind) + "(*)", Attr(kind)}}
	return kindRow{kind: kind, family: Family(kind), nameAttr: Attr(kind), nameType: nameType, template: template, help: help, inert: why}
}

var keptKinds = []kindRow{
	keptKind(KindProcess, objectName, "SYSTEM.DEFAULT.PROCESS", "The program that a trigger starts", noPrograms),
	keptKind(KindService, objectName, "SYSTEM.DEFAULT.SERVICE", "A program that runs beside the queue manager", noPrograms),
	keptKind(KindCommInfo, objectName, "SYSTEM.DEFAULT.COMMINFO.MULTICAST", "Settings for IP multicast", "Siding sends no IP multicast"),
}

var keptAttributes = []attribute{
	{"APPLTYPE", process, number(0, most, "UNIX", "DEF", "CICS", "DOS", "IMS", "MVS", "NOTESAGENT", "NSK", "OS2", "OS400", "VMS", "WINDOWS", "WINDOWSNT", "WLM"),
		"UNIX", kept, "The type of program"},
	{"APPLICID", process, text(256), "", kept, "The program"},
	{"ENVRDATA", process, text(128), "", kept, "Its environment"},
	{"USERDATA", process, text(128), "", kept, "Data for it"},

	{"CONTROL", service, choice("MANUAL", "QMGR", "STARTONLY"), "MANUAL", kept, "When it starts and stops"},
	{"SERVTYPE", service, choice("COMMAND", "SERVER"), "COMMAND", kept, "Whether one copy runs, or many"},
	{"STARTCMD", service, text(256), "", kept, "The program that starts it"},
	{"STARTARG", service, text(256), "", kept, "That program's arguments"},
	{"STOPCMD", service, text(256), "", kept, "The program that stops it"},
	{"STOPARG", service, text(256), "", kept, "That program's arguments"},
	{"STDOUT", service, text(256), "", kept, "The file for its output"},
	{"STDERR", service, text(256), "", kept, "The file for its errors"},

	{"TYPE", multicast, choice("MULTICAST"), "MULTICAST", kept, "The type"},
	{"BRIDGE", multicast, enabled, "DISABLED", kept, "Whether other publications are multicast too"},
	{"CCSID", multicast, number(1, 65535, "ASPUB"), "ASPUB", kept, "Character set"},
	{"COMMEV", multicast, choice("DISABLED", "ENABLED", "EXCEPTION"), "DISABLED", kept, "Events"},
	{"ENCODING", multicast, choice("ASPUB", "NORMAL", "REVERSED", "S390", "TNS"), "ASPUB", kept, "Encoding of numbers"},
	{"GRPADDR", multicast, text(264), "", kept, "The group's address"},
	{"MCHBINT", multicast, count, "2000", kept, "Milliseconds between heartbeats"},
	{"MCPROP", multicast, choice("ALL", "REPLY", "USER", none, "COMPAT"), "ALL", kept, "Which properties are sent"},
	{"MONINT", multicast, count, "60", kept, "Seconds between monitoring events"},
	{"MSGHIST", multicast, count, "100", kept, "Kilobytes kept for sending again"},
	{"NSUBHIST", multicast, choice(none, "ALL"), none, kept, "What a new subscriber gets of the past"},
	{"PORT", multicast, number(0, 65535), "1414", kept, "The port"},

	{"DESCR", keptObjects, text(64), "", kept, "A description"},
	{"ALTDATE", keptObjects, date, "", shown, "Date of the last change"},
	{"ALTTIME", keptObjects, clock, "", shown, "Time of the last change"},
}

// keptLifecycle returns DEFINE, ALTER, DELETE and DISPLAY, whose messages have the given identifiers.
func keptLifecycle(kind Kind, what string, ids [4]string) []form {
	base := form{noun: Noun(kind), kinds: on(kind)}
	forms := lifecycle(base, "a "+what+", which is only kept",
		say(ids[0], "Siding "+what+" created."), say(ids[1], "Siding "+what+" changed."), say(ids[2], "Siding "+what+" deleted."), dropGrants)
	base.verb, base.naming = Display, generic
	base.done, base.help = say(ids[3], "Display "+what+" details."), "Show each "+what
	return append(forms, base)
}

var keptForms = slices.Concat(
	keptLifecycle(KindProcess, "process", [4]string{"AMQ8010I", "AMQ8012I", "AMQ8011I", "AMQ8407I"}),
	keptLifecycle(KindService, "service", [4]string{"AMQ8625I", "AMQ8624I", "AMQ8627I", "AMQ8629I"}),
	keptLifecycle(KindCommInfo, "comminfo object", [4]string{"AMQ8858I", "AMQ8859I", "AMQ8860I", "AMQ8861I"}),
	[]form{
		{verb: "START", noun: "SERVICE", naming: exact, kinds: service, options: []attribute{ignoreState}, inert: noPrograms,
			done: say("AMQ8733I", "Request to start Service accepted.")},
		{verb: "STOP", noun: "SERVICE", naming: exact, kinds: service, options: []attribute{ignoreState}, inert: noPrograms,
			done: say("AMQ8732I", "Request to stop Service accepted.")},
		{verb: "START", noun: "CHINIT", options: []attribute{option("INITQ", queueName, "", "The initiation queue")},
			inert: "channels always start with the queue manager", done: say("AMQ8024I", "Siding channel initiator started.")},
		{verb: "PURGE", noun: "CHANNEL", naming: exact, kinds: channels, options: []attribute{option("CLIENTID", text(256), "", "The client")},
			inert: "a channel keeps no state for a client", done: say("AMQ8501I", "Purge Siding channel accepted.")},
		{verb: "RESET", noun: "QMGR", needs: [][]Attr{{"TYPE"}}, options: []attribute{
			option("TYPE", choice("STATISTICS", "ADVANCELOG", "REDUCELOG", "ARCHLOG", "PUBSUB"), "", "What to reset"),
			option("ARCHIVED", text(48), "", "A log extent"), option("CHILD", objectName, "", "A child in a hierarchy"), option("PARENT", objectName, "", "The parent"),
		}, inert: "Siding has no statistics messages, log extents or publish/subscribe hierarchy", done: say("AMQ8649I", "Reset Siding Queue Manager accepted.")},
	},
)
