package mqsc

var (
	local    = on(KindQLocal)
	alias    = on(KindQAlias)
	remote   = on(KindQRemote)
	model    = on(KindQModel)
	instance = on(KindQCluster)

	queues      = on(KindQLocal, KindQAlias, KindQRemote, KindQModel)
	storing     = on(KindQLocal, KindQModel)
	readable    = on(KindQLocal, KindQAlias, KindQModel)
	clusterable = on(KindQLocal, KindQAlias, KindQRemote)
	// advertised attributes of a local queue reach the other members of its cluster.
	advertised = on(KindQLocal, KindQCluster)
)

var queueAttributes = []attribute{
	{"ACCTQ", storing, ownOnOff, "QMGR", kept, "Accounting"},
	{"ADDRESS", advertised, queueName, "", acts, "The address to which the queue is bound; if blank, its own name"},
	{"ALTDATE", queues, date, "", shown, "Date of the last change"},
	{"ALTTIME", queues, clock, "", shown, "Time of the last change"},
	{"BOQNAME", storing, queueName, "", acts, "The queue for messages that are rejected or reach BOTHRESH; if blank, DEADQ"},
	{"BOTHRESH", storing, count, "0", acts, "Failed deliveries after which a message is moved away; 0 is never"},
	{"CAPEXPRY", queues, number(1, most, "NOLIMIT"), "NOLIMIT", kept, "Cap on a message's life, in tenths of a second; only its own expiry applies"},
	{"CLUSDATE", instance, date, "", shown, "Date when its owner's record last changed here"},
	{"CLUSNL", clusterable, namelistName, "", acts, "A namelist of the clusters in which the queue is advertised"},
	{"CLUSTER", with(clusterable, KindQCluster), clusterName, "", acts, "The cluster in which the queue is advertised"},
	{"CLUSQMGR", instance, memberName, "", shown, "The member that hosts it"},
	{"CLUSQT", instance, choice("QLOCAL", "QALIAS", "QREMOTE", "QMGR"), "", shown, "Its type on that member; QMGR is a queue manager alias"},
	{"CLUSTIME", instance, clock, "", shown, "Time when its owner's record last changed here"},
	{"CLCHNAME", local, text(48), "", acts, "The cluster senders that use this transmission queue; * matches any characters"},
	{"CLCHNAME", model, text(48), "", kept, "The cluster senders that use a transmission queue made from this model"},
	{"CLWLMODE", local, ownMode, inherit, acts, "The part that consumers play in routing; INHERIT takes it from an ADDRSET, else from QMGR"},
	{"CLWLPRTY", with(clusterable, KindQCluster), digit, "0", acts, "Preference among instances that can be reached; the highest wins"},
	{"CLWLRANK", with(clusterable, KindQCluster), digit, "0", acts, "Only instances of the highest rank get messages, reachable or not"},
	{"CLWLUSEQ", local, choice("QMGR", "LOCAL", "ANY"), "QMGR", acts, "Whether this instance takes every local put (LOCAL) or competes with remote ones (ANY)"},
	{"CRDATE", storing, date, "", shown, "Date of creation"},
	{"CRTIME", storing, clock, "", shown, "Time of creation"},
	{"CURDEPTH", local, count, "0", shown, "Messages on the queue"},
	{"CUSTOM", queues, text(128), "", kept, "Settings that have no attribute of their own; Siding reads none"},
	{"DEFBIND", with(clusterable, KindQCluster), choice("OPEN", "NOTFIXED", "GROUP"), "OPEN", acts, "Whether an instance is chosen once for a handle, for each message, or once for a group"},
	{"DEFPRTY", with(queues, KindQCluster), digit, "0", acts, "Priority of a message that states none"},
	{"DEFPSIST", with(queues, KindQCluster), yesNo, "NO", acts, "Persistence of a message that states none"},
	{"DEFPRESP", queues, choice("SYNC", "ASYNC"), "SYNC", kept, "Whether a put waits for its answer; the client decides"},
	{"DEFREADA", readable, choice("NO", "YES", "DISABLED"), "NO", kept, "Read-ahead; the client's credit decides"},
	{"DEFSOPT", storing, choice("SHARED", "EXCL"), "SHARED", acts, "EXCL allows one consumer at a time"},
	{"DEFTYPE", local, choice("PREDEFINED", "TEMPDYN", "PERMDYN"), "PREDEFINED", shown, "How the queue was made"},
	{"DEFTYPE", model, choice("TEMPDYN", "PERMDYN"), "TEMPDYN", acts, "Whether a queue made from this model goes when its creator closes it (TEMPDYN) or stays"},
	{"DESCR", with(queues, KindQCluster), text(64), "", acts, "A description"},
	{"DISTL", storing, yesNo, "NO", kept, "Whether the partner has distribution lists"},
	{"FILTER", advertised, text(maxFilter), "", acts, "A selector: the queue takes only the messages that match it"},
	{"GET", readable, enabled, "ENABLED", acts, "Whether messages may be got; on a transmission queue, whether they are sent"},
	{"HARDENBO", storing, flag, yes, kept, "Whether counts of failed deliveries are written to disk"},
	{"IMGRCOVQ", storing, choice("QMGR", yes, no), "QMGR", kept, "Media recovery"},
	{"INITQ", storing, queueName, "", kept, "The queue for trigger messages; Siding writes none"},
	{"IPPROCS", local, count, "0", shown, "Consumers"},
	{"IPPROCS", instance, count, "", shown, "Its consumers; blank while no channel to that member is running"},
	{"MAXDEPTH", storing, count, "5000", acts, "Most messages on the queue"},
	{"MAXMSGL", storing, number(0, maxMessage), "4194304", acts, "Largest message, in bytes"},
	{"MAXFSIZE", storing, number(20, 267386880, "DEFAULT"), "DEFAULT", kept, "Most megabytes on disk; only MAXDEPTH and free space bound a queue"},
	{"MONQ", storing, ownLevel, "QMGR", kept, "Monitoring; status is always collected"},
	{"MSGDLVSQ", storing, choice("PRIORITY", "FIFO"), "PRIORITY", acts, "Order of delivery: by priority then arrival, or by arrival alone"},
	{"TRIGGER", storing, flag, no, acts, "On a transmission queue, a message starts its channel; on any other it has no effect"},
	{"NPMCLASS", storing, choice("NORMAL", "HIGH"), "NORMAL", kept, "Whether non-persistent messages outlast a restart; they never do"},
	{"OPPROCS", local, count, "0", shown, "Producers"},
	{"OTELPCTL", queues, choice("QMGR", "MANUAL", "AUTO"), "QMGR", kept, "OpenTelemetry propagation"},
	{"OTELTRAC", queues, ownOnOff, "QMGR", kept, "OpenTelemetry tracing"},
	{"PROCESS", storing, objectName, "", kept, "The process that a trigger starts"},
	{"PUT", with(queues, KindQCluster), enabled, "ENABLED", acts, "Whether messages may be put"},
	{"PROPCTL", readable, choice("COMPAT", "NONE", "ALL", "FORCE", "V6COMPAT"), "COMPAT", kept, "Which properties consumers see; they see all"},
	{"QDEPTHHI", storing, number(0, 100), "80", kept, "Percentage full for a depth-high event"},
	{"QDEPTHLO", storing, number(0, 100), "20", kept, "Percentage full for a depth-low event"},
	{"QDPHIEV", storing, enabled, "DISABLED", kept, "Depth-high events" + noEvents},
	{"QDPLOEV", storing, enabled, "DISABLED", kept, "Depth-low events" + noEvents},
	{"QDPMAXEV", storing, enabled, "ENABLED", kept, "Queue-full events"},
	{"QMID", instance, memberID, "", shown, "The identifier of the member that hosts it"},
	{"QSVCIEV", storing, choice("NONE", "HIGH", "OK"), "NONE", kept, "Service-interval events" + noEvents},
	{"QSVCINT", storing, count, "999999999", kept, "Service interval, in milliseconds"},
	{"REDISTDL", local, number(0, most, never, inherit), inherit, acts, "Milliseconds before a message that no local consumer wants moves to one elsewhere; INHERIT as for CLWLMODE"},
	{"RETINTVL", storing, count, "999999999", kept, "Hours for which the queue is needed"},
	{"RQMNAME", remote, memberName, "", acts, "The queue manager that hosts RNAME"},
	{"RNAME", remote, anyQueueName, "", acts, "The queue there; if blank, this definition is an alias of the queue manager RQMNAME"},
	{"ROUTING", advertised, choice("ANYCAST", "MULTICAST"), "ANYCAST", acts, "ANYCAST queues share their address's messages; each MULTICAST queue name gets a copy"},
	{"SCOPE", clusterable, choice("QMGR", "CELL"), "QMGR", kept, "Scope of the definition"},
	{"SHARE", storing, flag, yes, acts, "NOSHARE allows one consumer at a time"},
	{"STATQ", storing, ownOnOff, "QMGR", kept, "Statistics"},
	{"STREAMQ", storing, queueName, "", kept, "The queue for a copy of each message; Siding makes no copies"},
	{"STRMQOS", storing, choice("BESTEF", "MUSTDUP"), "BESTEF", kept, "Whether the copy must succeed"},
	{"SUBUSER", local, text(64), "", acts, "On a durable subscription's queue, the only user but an admin who may resume, replace or end it; if blank, any subscriber may"},
	{"TARGET", alias, anyQueueName, "", acts, "The queue that the alias stands for; TARGQ is the same"},
	{"TARGTYPE", alias, choice("QUEUE", "TOPIC"), "QUEUE", acts, "What TARGET names; an alias of a topic cannot be opened"},
	{"TRIGDATA", storing, text(64), "", acts, "On a transmission queue, the channel that TRIGGER starts"},
	{"TRIGDPTH", storing, number(1, most), "1", kept, "Depth that triggers"},
	{"TRIGMPRI", storing, digit, "0", kept, "Lowest priority that triggers"},
	{"TRIGTYPE", storing, choice("FIRST", "EVERY", "DEPTH", "NONE"), "FIRST", acts, "On a transmission queue, NONE turns triggering off; the others all mean the first message"},
	{"USAGE", storing, choice("NORMAL", "XMITQ"), "NORMAL", acts, "XMITQ marks a transmission queue, on which messages wait for a channel"},
	{"XMITQ", remote, queueName, "", acts, "The transmission queue; if blank, the one named RQMNAME, else the cluster, else DEFXMITQ"},
}
