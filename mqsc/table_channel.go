package mqsc

var (
	channels = on(KindClusSdr, KindClusRcvr)
	sender   = on(KindClusSdr)
	receiver = on(KindClusRcvr)
	member   = on(KindClusQMgr)
	// A receiver publishes these to the cluster, and automatic senders follow them.
	published = on(KindClusRcvr, KindClusQMgr)
	// These also govern a hand-defined sender, until it has learnt its receiver's values.
	bootstrap = on(KindClusSdr, KindClusRcvr, KindClusQMgr)

	channelState = choice("RUNNING", "BINDING", "RETRYING", "STOPPED", "INACTIVE")
	transport    = choice("TCP", "LU62", "NETBIOS", "SPX")
)

const (
	receiverCounts = "; only the value on the destination's CLUSRCVR counts"
	alwaysQUIC     = "Transport; it is always QUIC, so the UDP port must be open"
)

var channelAttributes = []attribute{
	{"ALTDATE", channels, date, "", shown, "Date of the last change"},
	{"ALTTIME", channels, clock, "", shown, "Time of the last change"},
	{"BATCHHB", channels, number(0, 999999), "0", kept, "Milliseconds of silence before a batch is preceded by a probe; Siding probes by itself"},
	{"BATCHINT", channels, count, "0", kept, "Milliseconds that a batch stays open; Siding never waits to fill one"},
	{"BATCHLIM", channels, number(0, 999999), "5000", kept, "Most kilobytes in a batch"},
	{"BATCHSZ", published, number(1, 9999), "50", acts, "Most messages in a batch"},
	{"BATCHSZ", sender, number(1, 9999), "50", kept, "Most messages in a batch" + receiverCounts},
	{"CERTLABL", receiver, text(64), "", missed, "Certificate label" + noKeystore},
	{"CHANNEL", member, channelName, "", always, "The member's receiver"},
	{"CLUSDATE", member, date, "", shown, "Date when the member's record last changed here"},
	{"CLUSNL", channels, objectName, "", missed, "Namelist of the channel's clusters" + noNamelists},
	{"CLUSTER", channels, clusterName, "", acts, "The cluster to which the channel belongs"},
	{"CLUSTER", member, clusterName, "", always, "The cluster"},
	{"CLUSTIME", member, clock, "", shown, "Time when the member's record last changed here"},
	{"CLWLPRTY", published, digit, "0", acts, "Preference among members that can be reached; the highest wins"},
	{"CLWLPRTY", sender, digit, "0", missed, "Workload priority" + receiverCounts},
	{"CLWLRANK", published, digit, "0", acts, "Only members of the highest rank get messages, reachable or not"},
	{"CLWLRANK", sender, digit, "0", missed, "Workload rank" + receiverCounts},
	{"CLWLWGHT", published, number(1, 99), "50", acts, "Share of the messages among members that are otherwise equal"},
	{"CLWLWGHT", sender, number(1, 99), "50", missed, "Workload weight" + receiverCounts},
	{"COMPHDR", channels, listOf("NONE", "SYSTEM"), "NONE", kept, "Compression of headers"},
	{"COMPMSG", channels, listOf("NONE", "RLE", "ZLIBFAST", "ZLIBHIGH", "LZ4FAST", "LZ4HIGH", "ANY"), "NONE", missed, "Compression of messages; Siding sends them as they are"},
	{"CONNAME", published, connection, "", acts, "Where other members reach this one; if blank, its listener"},
	{"CONNAME", sender, connection, "", acts, "Where the full repository listens"},
	{"CONTACT", sender, yesNo, no, acts, "YES swaps cluster records with whichever member answers at CONNAME, so the name need not match a receiver's"},
	{"CONVERT", channels, yesNo, "NO", missed, "Conversion of message data; Siding sends it as it is"},
	{"DEFTYPE", member, choice("CLUSSDR", "CLUSSDRA", "CLUSSDRB", "CLUSRCVR"), "", shown, "The sender is hand-defined (CLUSSDR), automatic (CLUSSDRA) or both (CLUSSDRB); CLUSRCVR is this queue manager"},
	{"DESCR", bootstrap, text(64), "", acts, "A description"},
	{"DISCINT", published, number(0, 999999), "6000", acts, "Idle seconds before a sender disconnects; 0 is never"},
	{"DISCINT", sender, number(0, 999999), "6000", kept, "Idle seconds before disconnecting" + receiverCounts},
	{"HBINT", bootstrap, number(0, 999999), "300", acts, "Seconds between heartbeats; it can only make a failure show sooner than PEERTMO"},
	{"KAINT", channels, number(0, 99999, "AUTO"), "AUTO", kept, "Seconds between TCP keep-alives"},
	{"LASTERR", member, text(1024), "", always, "What is wrong with the member, if anything"},
	{"LOCLADDR", channels, text(48), "", missed, "Local address for outgoing connections; Siding chooses it"},
	{"LONGRTY", bootstrap, count, "999999999", acts, "Attempts to connect after the short ones"},
	{"LONGTMR", bootstrap, count, "1200", acts, "Seconds between long attempts"},
	{"MAXMSGL", published, number(0, maxMessage), "4194304", acts, "Largest message, in bytes; 0 is the queue manager's MAXMSGL"},
	{"MAXMSGL", sender, number(0, maxMessage), "4194304", missed, "Largest message" + receiverCounts},
	{"MCANAME", channels, text(20), "", kept, "Name of the channel agent"},
	{"MCATYPE", channels, choice("THREAD", "PROCESS"), "THREAD", kept, "How the channel agent runs"},
	{"MCAUSER", receiver, text(64), "", closes, "The user whose rights limit arriving messages"},
	{"MCAUSER", sender, text(64), "", kept, "The user of the channel agent"},
	{"MODENAME", channels, text(8), "", kept, "LU 6.2 mode"},
	{"MONCHL", channels, ownLevel, "QMGR", kept, "Monitoring; status is always collected"},
	{"MRDATA", receiver, text(32), "", kept, "Data for the message-retry exit"},
	{"MREXIT", receiver, text(128), "", missed, "Message-retry exit" + noExits},
	{"MRRTY", published, count, "999999999", acts, "Attempts to put to a full queue before DEADQ is used; 999999999 is endless"},
	{"MRTMR", published, count, "1000", acts, "Milliseconds between those attempts"},
	{"MSGDATA", channels, text(999), "", kept, "Data for the message exit"},
	{"MSGEXIT", channels, text(999), "", missed, "Message exit" + noExits},
	{"NETPRTY", published, digit, "0", acts, "Preference among the receivers of one member; the highest wins"},
	{"NPMSPEED", channels, choice("FAST", "NORMAL"), "FAST", missed, "Care for non-persistent messages; they are always sent at most once"},
	{"PASSWORD", sender, secret(12), "", kept, "LU 6.2 password"},
	{"PROPCTL", channels, choice("COMPAT", "NONE", "ALL"), "COMPAT", kept, "Which properties are sent; all are"},
	{"PUTAUT", receiver, choice("DEF", "CTX"), "DEF", missed, "Whose rights arriving messages use; an admitted peer may put to any queue but the SYSTEM ones"},
	{"QMID", member, memberID, "", shown, "What tells the member from an earlier one of the same name"},
	{"QMTYPE", member, choice("REPOS", "NORMAL"), "", shown, "Whether the member is a full repository"},
	{"RCVDATA", channels, text(999), "", kept, "Data for the receive exit"},
	{"RCVEXIT", channels, text(999), "", missed, "Receive exit" + noExits},
	{"RESETSEQ", channels, number(1, most, no), no, shown, "A pending sequence number; Siding never needs one"},
	{"SCYDATA", channels, text(32), "", kept, "Data for the security exit"},
	{"SCYEXIT", channels, text(128), "", closes, "Security exit"},
	{"SENDDATA", channels, text(999), "", kept, "Data for the send exit"},
	{"SENDEXIT", channels, text(999), "", missed, "Send exit" + noExits},
	{"SEQWRAP", channels, number(100, most), "999999999", kept, "Where sequence numbers wrap; Siding's do not"},
	{"SHORTRTY", bootstrap, count, "10", acts, "Attempts to connect at SHORTTMR"},
	{"SHORTTMR", bootstrap, count, "60", acts, "Seconds between short attempts, which back off to it from 100 ms"},
	{"SSLCAUTH", receiver, choice("REQUIRED", "OPTIONAL"), "REQUIRED", missed, "Whether a peer needs a certificate; it always does"},
	{"SSLCIPH", channels, text(32), "", missed, "Cipher" + noKeystore},
	{"SSLPEER", channels, text(1024), "", closes, "Pattern for a peer's certificate"},
	{"STATCHL", channels, ownLevel, "QMGR", kept, "Statistics"},
	{"STATUS", member, channelState, "", shown, "The state of the channel to the member"},
	{"SUSPEND", member, yesNo, "", shown, "Whether the member is suspended"},
	{"TPNAME", channels, text(64), "", kept, "LU 6.2 program"},
	{"TRPTYPE", channels, transport, "TCP", missed, alwaysQUIC},
	{"USEDLQ", receiver, yesNo, yes, acts, "Whether messages that cannot be delivered go to DEADQ"},
	{"USEDLQ", sender, yesNo, yes, missed, "Use of DEADQ" + receiverCounts},
	{"USERID", sender, text(12), "", kept, "LU 6.2 user"},
	{"XMITQ", member, queueName, "", shown, "Where messages for the member wait"},
}

var listener = on(KindListener)

var listenerAttributes = []attribute{
	{"CONTROL", listener, choice("MANUAL", "QMGR", "STARTONLY"), "MANUAL", acts, "QMGR and STARTONLY start the listener with the queue manager"},
	{"TRPTYPE", listener, transport, "TCP", missed, alwaysQUIC},
	{"PORT", listener, number(0, 65535), "0", acts, "The UDP port; 0 is 1414"},
	{"IPADDR", listener, hostName, "", acts, "The address to listen on; if blank, that of siding run --bind"},
	{"BACKLOG", listener, count, "0", kept, "Connections that may wait to be accepted"},
	{"DESCR", listener, text(64), "", acts, "A description"},
	{"ALTDATE", listener, date, "", shown, "Date of the last change"},
	{"ALTTIME", listener, clock, "", shown, "Time of the last change"},
}
