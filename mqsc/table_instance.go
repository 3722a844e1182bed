package mqsc

import "slices"

// KindNativeHA is the record of one instance of a replicated queue manager.
const KindNativeHA Kind = "NATIVEHA"

var instanceKinds = []kindRow{
	{kind: KindNativeHA, nameAttr: "INSTANCE", nameType: text(48), help: "One instance of a replicated queue manager, in DISPLAY QMSTATUS TYPE(NATIVEHA)"},
}

var instanceStatus = on(KindNativeHA)

var instanceAttributes = slices.Concat([]attribute{
	{"INSTANCE", managerStatus, text(48), "", shown, "If it is replicated, the name of the active instance"},
	{"QUORUM", managerStatus, text(8), "", shown, "If it is replicated, how many instances are in sync, and how many it has, as in 2/3"},

	{"TYPE", instanceStatus, choice("NATIVEHA"), "", always, "The type of status"},
	{"NHATYPE", instanceStatus, choice("INSTANCE"), "", always, "The record is of an instance"},
	{"ROLE", instanceStatus, choice("ACTIVE", "REPLICA", "UNKNOWN"), "", always, "UNKNOWN if it cannot be reached, or knows of no active instance"},
	{"ACKLSN", instanceStatus, text(32), "", shown, "How far it has the log on disk"},
	{"BACKLOG", instanceStatus, count, "", shown, "About how many KiB of the log it lacks"},
	{"CONNACTV", instanceStatus, yesNo, "", shown, "Whether the active instance hears from it"},
	{"CONNINST", instanceStatus, yesNo, "", shown, "Whether the instance that answers hears from it"},
	{"GROUPID", instanceStatus, text(16), "", shown, "The id that the group drew when it was formed, restored or recovered; only in the LOCAL record"},
	{"GRPLSN", with(instanceStatus, KindQMStatus), text(32), "", shown, "If it is replicated, how far a majority has the log; with TYPE(NATIVEHA), only in the LOCAL record"},
	{"HAINITDA", instanceStatus, date, "", shown, "Date when the group drew its id; only in the LOCAL record"},
	{"HAINITL", instanceStatus, text(32), "", shown, "How far the log had got then"},
	{"HAINITTI", instanceStatus, clock, "", shown, "Time when the group drew its id"},
	{"HASTATUS", instanceStatus, text(16), "", shown, "NORMAL, CHECKING, SYNCHRONIZING, REBASING, DISK FULL, DISCONNECTED or PARTITIONED"},
	{"INSYNC", instanceStatus, yesNo, "", shown, "Whether it could take over now"},
	{"LOCAL", instanceStatus, yesNo, "", shown, "Whether it is the instance that answers"},
	{"REFILLED", instanceStatus, count, "", shown, "While it is REBASING, the KiB of messages that it has received"},
	{"REFILLSZ", instanceStatus, count, "", shown, "The KiB of messages that it is to receive in all"},
	{"REPLADDR", instanceStatus, text(264), "", shown, "Where the other instances reach it"},
	{"SYNCTIME", instanceStatus, text(32), "", shown, "When it was last seen to be in sync, in UTC"},
	{"TERM", instanceStatus, count, "", shown, "A number that rises at each election; only in the LOCAL record"},
	{"VERSION", instanceStatus, text(64), "", shown, "The release of Siding that it last ran"},
	{"LASTERR", instanceStatus, text(1024), "", always, "Why it and the instance that answers refuse each other, if they do"},
	{"EXPLAIN", instanceStatus, text(1024), "", always, "In the LOCAL record, why no instance is active, if none is"},
}, unmeasured(instanceStatus, "CONNGRP GRPADDR GRPNAME GRPROLE GRPVER GRSTATUS INITTIME LIVETIME RCOVLSN RCOVTIME"))

var instanceOptions = []attribute{
	option("TYPE", choice("QMGR", "NATIVEHA"), "QMGR", "NATIVEHA shows the instances of a replicated queue manager, and a replica answers it too"),
	option("NHATYPE", choice("INSTANCE", "ALL"), "INSTANCE", "With TYPE(NATIVEHA); both show the instances, since there are no other groups"),
}
