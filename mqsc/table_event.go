package mqsc

// The kinds of record that go with events.
const (
	KindEvent  Kind = "EVENT"
	KindQStats Kind = "QSTATS"
)

var (
	recentEvents    = on(KindEvent)
	queueStatistics = on(KindQStats)
)

var eventKinds = []kindRow{
	{kind: KindEvent, nameAttr: "EVENT", nameType: queueName, help: "A recent event in brief, under the name of its event queue"},
	{kind: KindQStats, nameAttr: "QSTATS", nameType: queueName, help: "A local queue's traffic since RESET QSTATS, its last depth event or the start"},
}

var eventAttributes = []attribute{
	{"PARKEV", manager, rare(enabled), "DISABLED", acts, "Events for messages that have been parked for PARKINT, on SYSTEM.ADMIN.PERFM.EVENT"},
	{"PARKINT", manager, rare(number(1, most)), "300", acts, "Seconds that a parked message has waited before PARKEV tells of it"},

	{"TYPE", recentEvents, words("CONFIG QMGR PERFM CHANNEL COMMAND"), "", always, "The type of event"},
	{"REASON", recentEvents, count, "", always, "Its reason code"},
	{"REASONNM", recentEvents, text(64), "", always, "That in words"},
	{"EVDATE", recentEvents, date, "", always, "Date of the event"},
	{"EVTIME", recentEvents, clock, "", always, "Time of the event"},
	{"EPOCH", recentEvents, count, "", shown, "The same in Unix seconds"},
	{"OBJNAME", recentEvents, text(600), "", always, "What it is about, if anything"},
	{"USERID", recentEvents, entityName, "", always, "Who caused it, if anyone"},
	{"EXPLAIN", recentEvents, sentence4K, "", always, "What happened"},

	{"RESETINT", queueStatistics, count, "", always, "Seconds that the figures cover"},
	{"HIQDEPTH", queueStatistics, count, "", always, "The greatest depth"},
	{"MSGSIN", queueStatistics, count, "", always, "Messages that have arrived"},
	{"MSGSOUT", queueStatistics, count, "", always, "Messages that have left: got, sent, moved, expired or cleared"},
}

// IBM MQ has no DISPLAY EVENT, and RESET QSTATS only on z/OS, so their numbers are Siding's own.
var eventForms = []form{
	{verb: Display, noun: "EVENT", naming: generic, kinds: recentEvents, selectors: []Attr{"TYPE"},
		done: say("AMQ8975I", "Display event details."), help: "Show the latest events of each event queue that you may browse, the newest first; it takes none"},
	{verb: "RESET", noun: "QSTATS", naming: generic, kinds: queueStatistics,
		done: say("AMQ8976I", "Reset queue statistics details."), help: "Show the traffic of local queues, and start counting afresh"},
	{verb: "REFRESH", noun: "QMGR", needs: [][]Attr{{"TYPE"}}, options: []attribute{
		option("TYPE", choice("CONFIGEV", "PROXYSUB"), "", "CONFIGEV gives a configuration event for each object"),
		option("OBJECT", text(16), "ALL", "The type of the objects, such as QUEUE, QLOCAL, CHANNEL or AUTHREC"),
		option("NAME", text(maxLongName), "", "Their name, which may end in *"),
		option("INCLINT", count, "0", "Only those that have not changed for so many minutes"),
	}, done: say("AMQ8739I", "Siding refresh Queue Manager accepted."), help: "Report the definitions as configuration events"},
}

// Fields returns the name and all that can be set of a definition, with its dates, or all that a record of live state holds. Secrets are hidden.
func (o Object) Fields() []Field {
	var fields []Field
	s := schemas[o.Kind]
	for _, row := range s.rows {
		_, given := o.Values[row.name]
		if value, has := s.value(o, row.name); has && (given || row.use != shown) {
			fields = append(fields, row.field(value))
		}
	}
	return fields
}
