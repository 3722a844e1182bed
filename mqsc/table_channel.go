package mqsc

var (
	sender    = on(KindClusSdr)
	serverEnd = on(KindSvrConn)
	clientEnd = on(KindClntConn)
	amqp      = on(KindAMQP)
	mqtt      = on(KindMQTT)
	member    = on(KindClusQMgr)

	clustered      = on(KindClusSdr, KindClusRcvr)
	pointSending   = on(KindSdr, KindSvr)
	pointReceiving = on(KindRcvr, KindRqstr)
	ibmClient      = on(KindSvrConn, KindClntConn)
	// A cluster receiver counts as sending too, since automatic senders take their values from it.
	sending   = with(pointSending, clustered...)
	receiving = with(pointReceiving, KindClusRcvr)
	dialling  = with(sending, KindRqstr, KindClntConn)
	// carrying channels run between queue managers.
	carrying = with(pointReceiving, sending...)
	classic  = with(ibmClient, carrying...)
	channels = with(on(KindMQTT, KindAMQP), classic...)
	// A receiver publishes these to the cluster, and automatic senders follow them.
	published = on(KindClusRcvr, KindClusQMgr)

	exitList     = valueType{max: 999, several: true}
	required     = choice("REQUIRED", "OPTIONAL")
	channelState = choice("RUNNING", "BINDING", "RETRYING", "STOPPED", "INACTIVE")
	transport    = choice("TCP", "LU62", "NETBIOS", "SPX")
)

const (
	receiverCounts = "; only the value on the destination's CLUSRCVR counts"
	alwaysQUIC     = "Transport; it is always QUIC, over UDP or, where that is blocked, over TCP"
)

var channelAttributes = []attribute{
	{"AFFINITY", clientEnd, choice("PREFERRED", "NONE"), "PREFERRED", kept, "Whether a client keeps to one queue manager"},
	{"ALTDATE", channels, date, "", shown, "Date of the last change"},
	{"ALTTIME", channels, clock, "", shown, "Time of the last change"},
	{"AMQPKA", amqp, number(0, 99999999, "AUTO"), "AUTO", acts, "Milliseconds of silence after which a client has failed; AUTO and 0 mean 60000"},
	{"ANYPFX", amqp, rare(text(64)), "", acts, "What a client puts before an address to mean a queue; commas separate several"},
	{"BACKLOG", mqtt, count, "4096", kept, "Connections that may wait to be accepted"},
	{"BATCHHB", sending, number(0, 999999), "0", kept, "Milliseconds of silence before a batch is preceded by a probe; Siding probes by itself"},
	{"BATCHINT", sending, count, "0", kept, "Milliseconds that a batch stays open; Siding never waits to fill one"},
	{"BATCHLIM", sending, number(0, 999999), "5000", kept, "Most kilobytes in a batch"},
	{"BATCHSZ", with(published, KindSdr, KindSvr), number(1, 9999), "50", acts, "Most messages in a batch"},
	{"BATCHSZ", pointReceiving, number(1, 9999), "50", kept, "Most messages in a batch; the sender's value counts"},
	{"BATCHSZ", sender, number(1, 9999), "50", kept, "Most messages in a batch" + receiverCounts},
	{"CERTLABL", with(receiving, KindSdr, KindSvr, KindSvrConn, KindClntConn, KindAMQP), text(64), "", kept, "Certificate label" + noKeystore},
	{"CHANNEL", member, channelName, "", always, "The member's receiver"},
	{"CHCKUSER", amqp, choice("NONE", "OPTIONAL", "REQUIRED"), "NONE", acts, "Whether a message's user-id must be the client's user; OPTIONAL also takes a message with none"},
	{"CLNTWGHT", clientEnd, number(0, 99), "0", kept, "Share of a client's connections"},
	{"CLUSDATE", member, date, "", shown, "Date when the member's record last changed here"},
	{"CLUSNL", clustered, namelistName, "", acts, "A namelist of the clusters to which the channel belongs"},
	{"CLUSTER", clustered, clusterName, "", acts, "The cluster to which the channel belongs"},
	{"CLUSTER", member, clusterName, "", always, "The cluster"},
	{"CLUSTIME", member, clock, "", shown, "Time when the member's record last changed here"},
	{"CLWLPRTY", published, digit, "0", acts, "Preference among members that can be reached; the highest wins"},
	{"CLWLPRTY", sender, digit, "0", kept, "Workload priority" + receiverCounts},
	{"CLWLRANK", published, digit, "0", acts, "Only members of the highest rank get messages, reachable or not"},
	{"CLWLRANK", sender, digit, "0", kept, "Workload rank" + receiverCounts},
	{"CLWLWGHT", published, number(1, 99), "50", acts, "Share of the messages among members that are otherwise equal"},
	{"CLWLWGHT", sender, number(1, 99), "50", kept, "Workload weight" + receiverCounts},
	{"COMPHDR", classic, listOf("NONE", "SYSTEM"), "NONE", kept, "Compression of headers"},
	{"COMPMSG", classic, listOf("NONE", "RLE", "ZLIBFAST", "ZLIBHIGH", "LZ4FAST", "LZ4HIGH", "ANY"), "NONE", kept, "Compression of messages; Siding sends them as they are"},
	{"CONNAME", published, connection, "", acts, "Where other members reach this one; if blank, its listener"},
	{"CONNAME", sender, connection, "", acts, "Where the full repository listens"},
	{"CONNAME", on(KindSdr, KindSvr, KindRqstr), connection, "", acts, "Where the other end listens"},
	{"CONNAME", clientEnd, text(264), "", kept, "Where the queue manager listens"},
	{"CONTACT", sender, yesNo, no, acts, "YES swaps cluster records with whichever member answers at CONNAME, so the name need not match a receiver's"},
	{"CONVERT", sending, yesNo, "NO", kept, "Conversion of message data; Siding sends it as it is"},
	{"DEFRECON", clientEnd, choice(no, yes, "QMGR", "DISABLED"), no, kept, "Whether a client reconnects"},
	{"DEFTYPE", member, choice("CLUSSDR", "CLUSSDRA", "CLUSSDRB", "CLUSRCVR"), "", shown, "The sender is hand-defined (CLUSSDR), automatic (CLUSSDRA) or both (CLUSSDRB); CLUSRCVR is this queue manager"},
	{"DESCR", with(channels, KindClusQMgr), text(64), "", acts, "A description"},
	{"DISCINT", with(published, KindSdr, KindSvr), number(0, 999999), "6000", acts, "Idle seconds before a sender disconnects; 0 is never"},
	{"DISCINT", sender, number(0, 999999), "6000", kept, "Idle seconds before disconnecting" + receiverCounts},
	{"DISCINT", serverEnd, number(0, 999999), "0", kept, "Idle seconds before a client is disconnected"},
	{"HBINT", with(carrying, KindClusQMgr), number(0, 999999), "300", acts, "Seconds between heartbeats; it can only make a failure show sooner than PEERTMO"},
	{"HBINT", ibmClient, number(0, 999999), "300", kept, "Seconds between heartbeats"},
	{"JAASCFG", mqtt, text(1024), "", kept, "How clients log in"},
	{"KAINT", classic, number(0, 99999, "AUTO"), "AUTO", kept, "Seconds between TCP keep-alives"},
	{"LASTERR", member, text(1024), "", always, "What is wrong with the member, if anything"},
	{"LOCLADDR", amqp, text(48), "", acts, "The address to listen on; blank means that of --bind"},
	{"LOCLADDR", with(dialling, KindMQTT), text(48), "", kept, "Local address for outgoing connections; Siding chooses it"},
	{"LONGRTY", with(sending, KindClusQMgr), count, "999999999", acts, "Attempts to connect after the short ones"},
	{"LONGTMR", with(sending, KindClusQMgr), count, "1200", acts, "Seconds between long attempts"},
	{"MAXINST", amqp, count, "999999999", acts, "Most connections"},
	{"MAXINST", on(KindSvrConn), count, "999999999", kept, "Most connections"},
	{"MAXINSTC", serverEnd, count, "999999999", kept, "Most connections from one address"},
	{"MAXMSGL", with(receiving, KindClusQMgr), number(0, maxMessage), "4194304", acts, "Largest message, in bytes; 0 is the queue manager's MAXMSGL"},
	{"MAXMSGL", pointSending, number(0, maxMessage), "4194304", kept, "Largest message; the receiver's value counts"},
	{"MAXMSGL", amqp, number(0, maxMessage), "4194304", acts, "Largest message that a client may put, in bytes; 0 means the queue manager's"},
	{"MAXMSGL", ibmClient, number(0, maxMessage), "4194304", kept, "Largest message, in bytes"},
	{"MAXMSGL", sender, number(0, maxMessage), "4194304", kept, "Largest message" + receiverCounts},
	{"MCANAME", with(sending, KindRqstr), text(20), "", kept, "Name of the channel agent"},
	{"MCATYPE", clustered, choice("THREAD", "PROCESS"), "THREAD", kept, "How the channel agent runs"},
	{"MCATYPE", on(KindSdr, KindSvr, KindRqstr), choice("THREAD", "PROCESS"), "PROCESS", kept, "How the channel agent runs"},
	{"MCAUSER", receiving, text(64), "", acts, "The user whose rights limit arriving messages"},
	{"MCAUSER", amqp, text(64), "", acts, "The user whose rights a client gets if it gives no password"},
	{"MCAUSER", on(KindSdr, KindSvr, KindClusSdr, KindSvrConn, KindMQTT), text(64), "", kept, "The user of the channel agent"},
	{"MODENAME", dialling, text(8), "", kept, "LU 6.2 mode"},
	{"MONCHL", with(carrying, KindSvrConn), ownLevel, "QMGR", kept, "Monitoring; status is always collected"},
	{"MRDATA", receiving, text(32), "", kept, "Data for the message-retry exit"},
	{"MREXIT", receiving, text(128), "", kept, "Message-retry exit" + noExits},
	{"MRRTY", with(receiving, KindClusQMgr), count, "999999999", acts, "Attempts to put to a full queue before DEADQ is used; 999999999 is endless"},
	{"MRTMR", with(receiving, KindClusQMgr), count, "1000", acts, "Milliseconds between those attempts"},
	{"MSGCTX", amqp, choice("ANNOTATE", "JMS"), "ANNOTATE", acts, "How a consumer is told who put a message and when; JMS also sets its user-id and JMS_SIDING_PutTime"},
	{"MSGDATA", carrying, exitList, "", kept, "Data for the message exit"},
	{"MSGEXIT", carrying, exitList, "", kept, "Message exit" + noExits},
	{"MULTIPFX", amqp, rare(text(64)), "", acts, "What a client puts before an address to mean a topic; commas separate several"},
	{"NETPRTY", published, digit, "0", acts, "Preference among the receivers of one member; the highest wins"},
	{"NPMSPEED", carrying, choice("FAST", "NORMAL"), "FAST", kept, "Care for non-persistent messages; they are always sent at most once"},
	{"PASSWORD", on(KindSdr, KindSvr, KindRqstr, KindClusSdr, KindClntConn), secret(12), "", kept, "LU 6.2 password"},
	{"PLAINTXT", amqp, yesNo, no, acts, "Whether it may listen beyond loopback without TLS"},
	{"PORT", amqp, number(1, 65535), "5672", acts, "The TCP port"},
	{"PORT", mqtt, number(1, 65535), "1883", kept, "The TCP port"},
	{"PROPCTL", sending, choice("COMPAT", "NONE", "ALL"), "COMPAT", kept, "Which properties are sent; all are"},
	{"PROTOCOL", mqtt, listOf("MQTTV311", "MQTTV3", "HTTP"), "MQTTV311", kept, "The protocols on the port"},
	{"PUTAUT", receiving, choice("DEF", "CTX"), "DEF", closes, "Whose rights arriving messages use; Siding can check only those of MCAUSER"},
	{"QMID", member, memberID, "", shown, "What tells the member from an earlier one of the same name"},
	{"QMNAME", clientEnd, text(48), "", kept, "The queue manager, or group of them, that a client asks for"},
	{"QMTYPE", member, choice("REPOS", "NORMAL"), "", shown, "Whether the member is a full repository"},
	{"RCVDATA", classic, exitList, "", kept, "Data for the receive exit"},
	{"RCVEXIT", classic, exitList, "", kept, "Receive exit" + noExits},
	{"RESETSEQ", carrying, number(1, most, no), no, shown, "A pending sequence number; Siding never needs one"},
	{"SCYDATA", classic, text(32), "", kept, "Data for the security exit"},
	{"SCYEXIT", carrying, text(128), "", closes, "Security exit" + noExits},
	{"SCYEXIT", ibmClient, text(128), "", kept, "Security exit" + noExits},
	{"SENDDATA", classic, exitList, "", kept, "Data for the send exit"},
	{"SENDEXIT", classic, exitList, "", kept, "Send exit" + noExits},
	{"SEQWRAP", carrying, number(100, most), "999999999", kept, "Where sequence numbers wrap; Siding's do not"},
	{"SHARECNV", ibmClient, count, "10", kept, "Conversations on one socket"},
	{"SHORTRTY", with(sending, KindClusQMgr), count, "10", acts, "Attempts to connect at SHORTTMR"},
	{"SHORTTMR", with(sending, KindClusQMgr), count, "60", acts, "Seconds between short attempts, which back off to it from 100 ms"},
	{"SPLPROT", on(KindSdr, KindSvr, KindRcvr, KindRqstr), choice("PASSTHRU", "REMOVE", "ASPOLICY"), "PASSTHRU", kept, "Message protection; Siding neither adds nor removes any"},
	{"SSLCAUTH", with(receiving, KindSvr), required, "REQUIRED", kept, "Whether a peer needs a certificate; it always does"},
	{"SSLCAUTH", amqp, required, "REQUIRED", acts, "Whether a TLS client needs a certificate"},
	{"SSLCAUTH", on(KindSvrConn, KindMQTT), choice("REQUIRED", "OPTIONAL", "NEVER"), "REQUIRED", kept, "Whether a TLS client needs a certificate"},
	{"SSLCIPH", amqp, text(32), "", acts, "Anything but blank turns TLS on; ANY_TLS13, or a cipher of TLS 1.3, demands that version"},
	{"SSLCIPH", with(classic, KindMQTT), text(32), "", kept, "Cipher" + noKeystore},
	{"SSLKEYP", mqtt, secret(1024), "", kept, "Password of the key repository"},
	{"SSLKEYR", mqtt, text(256), "", kept, "Key repository"},
	{"SSLPEER", with(carrying, KindAMQP), text(1024), "", acts, "Pattern that the other end's certificate must fit, such as 'CN=app*,O=Example'"},
	{"SSLPEER", ibmClient, text(1024), "", kept, "Pattern for a peer's certificate"},
	{"STATCHL", carrying, ownLevel, "QMGR", kept, "Statistics"},
	{"STATUS", member, channelState, "", shown, "The state of the channel to the member"},
	{"SUSPEND", member, yesNo, "", shown, "Whether the member is suspended"},
	{"VERSION", member, text(64), "", shown, "The release of Siding that the member runs; blank for the first release"},
	{"TMPMODEL", amqp, queueName, "SYSTEM.DEFAULT.MODEL.QUEUE", acts, "The model of temporary queues"},
	{"TMPQPRFX", amqp, text(32), "AMQP.*", kept, "How the names of temporary queues begin"},
	{"TPNAME", dialling, text(64), "", kept, "LU 6.2 program"},
	{"TPROOT", amqp, objectName, "SYSTEM.BASE.TOPIC", kept, "The topic under which clients publish"},
	{"TRPTYPE", with(classic, KindMQTT), transport, "TCP", kept, alwaysQUIC},
	{"USEDLQ", receiving, yesNo, yes, acts, "Whether messages that cannot be delivered go to DEADQ"},
	{"USEDLQ", sender, yesNo, yes, kept, "Use of DEADQ" + receiverCounts},
	{"USEDLQ", pointSending, yesNo, yes, kept, "Use of DEADQ; the receiver's value counts"},
	{"USECLTID", on(KindAMQP, KindMQTT), yesNo, no, kept, "Whether a client's identifier is its user; it never is"},
	{"USERID", on(KindSdr, KindSvr, KindRqstr, KindClusSdr, KindClntConn), text(12), "", kept, "LU 6.2 user"},
	{"XMITQ", member, queueName, "", shown, "Where messages for the member wait"},
	{"XMITQ", pointSending, queueName, "", acts, "The transmission queue from which it sends"},
}

var listener = on(KindListener)

var listenerAttributes = []attribute{
	{"CONTROL", listener, choice("MANUAL", "QMGR", "STARTONLY"), "MANUAL", acts, "QMGR and STARTONLY start the listener with the queue manager"},
	{"TRPTYPE", listener, transport, "TCP", kept, alwaysQUIC},
	{"PORT", listener, number(0, 65535), "0", acts, "The port, for UDP and TCP; 0 is 1414"},
	{"IPADDR", listener, hostName, "", acts, "The address to listen on; if blank, that of siding run --bind"},
	{"BACKLOG", listener, count, "0", kept, "Connections that may wait to be accepted"},
	{"ADAPTER", listener, rare(count), "0", kept, "NetBIOS adapter"},
	{"COMMANDS", listener, rare(count), "0", kept, "NetBIOS commands"},
	{"LOCLNAME", listener, rare(text(48)), "", kept, "NetBIOS name"},
	{"NTBNAMES", listener, rare(count), "0", kept, "NetBIOS names"},
	{"SESSIONS", listener, rare(count), "0", kept, "NetBIOS sessions"},
	{"SOCKET", listener, rare(count), "0", kept, "SPX socket"},
	{"TPNAME", listener, rare(text(64)), "", kept, "LU 6.2 program"},
	{"DESCR", listener, text(64), "", acts, "A description"},
	{"ALTDATE", listener, date, "", shown, "Date of the last change"},
	{"ALTTIME", listener, clock, "", shown, "Time of the last change"},
}
