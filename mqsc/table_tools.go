package mqsc

import "slices"

// These rows are for the programs that were written to administer IBM MQ.

var toolAttributes = slices.Concat([]attribute{
	{"RESTJSON", manager, rare(choice("SIDING", "STRICT")), "SIDING", acts, "STRICT gives every runCommandJSON reply IBM MQ's shape: lists as arrays, and none of Siding's own attributes"},

	{"MCAUSER", channelStatus, text(64), "", shown, "The user whose rights limit what a receiver takes; for an AMQP channel, its MCAUSER"},

	{"CHINIT", managerStatus, choice("RUNNING"), "", shown, "The channel initiator, which is part of the queue manager"},
	{"CMDSERV", managerStatus, choice("RUNNING"), "", shown, "The command server, which is too"},
	{"LOGFSSZ", managerStatus, count, "", shown, "MiB in the file system that has the commit log"},
	{"LOGFSUSE", managerStatus, number(0, 100), "", shown, "The percentage of that which is not free"},
	{"LOGTYPE", managerStatus, choice("CIRCULAR", "REPLICATED"), "", shown, "Whether other instances hold the commit log too"},
},
	unmeasured(queueStatus, "INQUIRE SET"),
	unmeasured(channelStatus, "AMQPKA KAINT MAXMSGL PORT SSLCERTU TPROOT"),
	unmeasured(managerStatus, `ARCHSZ AUTOCLUS CHKPTCNT CHKPTOPS CHKPTSZ DATFSSZ DATFSUSE DATPATH DISKLSN HOSTNAME LOGEXTSZ LOGPRIM LOGSEC LOGSTRDA LOGSTRL
		LOGSTRTI MEDIASZ QMFSENC QMFSSZ QMFSUSE RECSZ REUSESZ UNICLUS`),
)

var toolForms = []form{
	{verb: Display, noun: "CMDSERV",
		done: say("AMQ8027I", "Siding Command Server Status . . : Running"), help: "Say that the command server runs, as it does whenever the queue manager does"},
	{verb: Delete, noun: "QUEUE", naming: exact, kinds: queues,
		options: []attribute{option("PURGE", flag, no, "Delete a local queue's messages too"), dropGrants, ignoreState},
		done:    say("AMQ8007I", "Siding queue deleted."), help: "Delete a queue of any type"},
}
