package mqsc

// KindConn reports a client's connection, or one of its handles.
const KindConn Kind = "CONN"

var (
	clientStatus = on(KindConn)
	// handleStatus attributes are in DISPLAY QSTATUS only with TYPE(HANDLE).
	handleStatus = on(KindQStatus)
	holderStatus = on(KindConn, KindQStatus)
)

var connectionAttributes = []attribute{
	{"TYPE", clientStatus, choice("CONN", "HANDLE"), "", always, "Whether the record is of the connection or of one of its handles"},
	{"CONN", handleStatus, text(16), "", always, "The connection that has the handle"},
	{"APPLTAG", holderStatus, text(64), "", always, "What the application calls itself"},
	{"CHANNEL", holderStatus, channelName, "", always, "Its AMQP channel, if it came through one"},
	{"CONNAME", holderStatus, text(264), "", always, "Its address; blank on the owner's sockets"},
	{"USERID", holderStatus, text(64), "", always, "The user whose rights count; (owner) on the owner's sockets"},
	{"CONNDA", clientStatus, date, "", shown, "Date when it connected"},
	{"CONNTI", clientStatus, clock, "", shown, "Time when it connected"},
	{"DOOR", clientStatus, choice("OWNER", "AMQP", "HTTP"), "", shown, "How it came"},
	{"HANDLES", clientStatus, count, "", shown, "Its open producers and consumers"},
	{"SSLPEER", clientStatus, text(1024), "", shown, "The subject of its certificate, if it gave one"},
	{"OBJNAME", clientStatus, text(600), "", always, "The name that the handle opened"},
	{"OPENOPTS", clientStatus, choice("MQOO_OUTPUT", "MQOO_INPUT_AS_Q_DEF", "MQOO_BROWSE"), "", always, "Whether the handle puts, gets or browses"},
	{"BROWSE", handleStatus, yesNo, "", always, "Whether the handle browses"},
	{"INPUT", handleStatus, choice("SHARED", "EXCL", no), "", always, "Whether the handle gets, and whether others may"},
	{"OUTPUT", handleStatus, yesNo, "", always, "Whether the handle puts"},
}

var connectionForms = []form{
	{verb: Display, noun: "CONN", naming: generic, kinds: clientStatus,
		options: []attribute{option("TYPE", choice("CONN", "HANDLE", "ALL", "*"), "CONN", "Show connections, their handles or both")},
		done:    say("AMQ8276I", "Display Connection details."), help: "Show who is connected"},
	{verb: "STOP", noun: "CONN", naming: exact, kinds: clientStatus,
		done: say("AMQ8457I", "Siding connection stopped."), help: "End a client's connection; what it has not settled returns to its queue"},
}
