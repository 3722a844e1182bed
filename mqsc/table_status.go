package mqsc

import (
	"slices"
	"strings"
)

var (
	queueStatus    = on(KindQStatus)
	channelStatus  = on(KindChStatus)
	listenerStatus = on(KindLsStatus)
	managerStatus  = on(KindQMStatus)
)

// unmeasured returns rows for IBM MQ's status attributes that have no meaning here. They are accepted, so
// that a monitor which asks for one still gets the other attributes that it names.
func unmeasured(kinds []Kind, names string) []attribute {
	var rows []attribute
	for _, name := range strings.Fields(names) {
		rows = append(rows, attribute{Attr(name), kinds, text(64), "", shown, "Accepted, and never shown"})
	}
	return rows
}

var statusAttributes = slices.Concat(measured,
	unmeasured(queueStatus, "CURFSIZE CURMAXFS MEDIALOG QTIME"),
	unmeasured(channelStatus, `BATCHSZ BUFSRCVD BUFSSENT COMPHDR COMPMSG COMPRATE COMPTIME CURLUWID CURSEQNO CURSHCNV EXITTIME HBINT JOBNAME
		LOCLADDR LSTLUWID LSTSEQNO MAXSHCNV MCASTAT MONCHL NETTIME NPMSPEED RAPPLTAG RPRODUCT SECPROT
		SSLCIPH SSLKEYDA SSLKEYTI SSLRKEYS STATCHL STOPREQ XBATCHSZ XQTIME`),
	unmeasured(holderStatus, "APPLDESC APPLTYPE ASTATE HSTATE PID TID"),
	unmeasured(clientStatus, "CONNOPTS EXTURID QMURID UOWLOG UOWLOGDA UOWLOGTI UOWSTATE UOWSTDA UOWSTTI URTYPE"),
	unmeasured(member, "CERTLABL KAINT LOCLADDR MCAUSER NPMSPEED SSLCAUTH SSLCIPH SSLPEER"),
	unmeasured(managerStatus, "ARCHLOG CURRLOG INSTDESC INSTNAME INSTPATH LDAPCONN LOGINUSE LOGPATH LOGUTIL MEDIALOG RECLOG STANDBY"),
)

var measured = []attribute{
	{"TYPE", queueStatus, choice("QUEUE", "HANDLE"), "", always, "The type of status; HANDLE shows who has the queue open"},
	{"CURDEPTH", queueStatus, count, "", always, "Messages on the queue"},
	{"HELD", queueStatus, count, "", shown, "On the cluster transmission queue, the messages that wait for a consumer under ON_DEMAND"},
	{"IPPROCS", queueStatus, count, "", shown, "Consumers"},
	{"LGETDATE", queueStatus, date, "", shown, "Date of the last get since the queue manager started"},
	{"LGETTIME", queueStatus, clock, "", shown, "Time of that get"},
	{"LPUTDATE", queueStatus, date, "", shown, "Date of the last put since the queue manager started"},
	{"LPUTTIME", queueStatus, clock, "", shown, "Time of that put"},
	{"MONQ", queueStatus, ownLevel, "", shown, "The queue's MONQ, or the queue manager's"},
	{"MSGAGE", queueStatus, count, "", shown, "Seconds since the oldest ready message came; 0 if there is none"},
	{"MSGSIN", queueStatus, count, "", shown, "Messages that have arrived since the queue manager started; for a transmission queue, see its channels' MSGS"},
	{"MSGSOUT", queueStatus, count, "", shown, "Messages that consumers have accepted since then"},
	{"OPPROCS", queueStatus, count, "", shown, "Producers"},
	{"REDISTIN", queueStatus, count, "", shown, "Messages redistributed to this queue since the queue manager started"},
	{"REDISTOUT", queueStatus, count, "", shown, "Messages redistributed from it"},
	{"UNCOM", queueStatus, number(0, most, no), "", shown, "Messages that are delivered and not yet settled, or put in a unit of work that is still open"},

	{"CHLTYPE", channelStatus, choice(kindsTypedBy("CHLTYPE")...), "", always, "Which end this is"},
	{"BATCHES", channelStatus, count, "", shown, "Batches carried"},
	{"BYTSRCVD", channelStatus, count, "", shown, "Bytes of messages received"},
	{"BYTSSENT", channelStatus, count, "", shown, "Bytes of messages sent"},
	{"CERTEXDA", channelStatus, date, "", shown, "Date when the other end's certificate expires; blank under the cluster key"},
	{"CERTEXTI", channelStatus, clock, "", shown, "Time when it expires"},
	{"CHSTADA", channelStatus, date, "", shown, "Date when the channel started"},
	{"CHSTATI", channelStatus, clock, "", shown, "Time when the channel started"},
	{"CONNAME", channelStatus, text(264), "", always, "The address of the other end; for an AMQP channel, where it listens"},
	{"CONNECTIONS", channelStatus, count, "", always, "Clients connected to an AMQP channel"},
	{"CURMSGS", channelStatus, count, "", shown, "Messages in doubt: sent and not yet confirmed"},
	{"CURRENT", channelStatus, flag, "", always, "This is the present state, not a saved one"},
	{"INDOUBT", channelStatus, yesNo, "", shown, "Whether any message is in doubt"},
	{"LASTERR", channelStatus, text(1024), "", always, "The last error, or why messages wait, if there is anything to say"},
	{"LONGRTS", channelStatus, count, "", shown, "Long attempts left"},
	{"LSTMSGDA", channelStatus, date, "", shown, "Date of the last message"},
	{"LSTMSGTI", channelStatus, clock, "", shown, "Time of the last message"},
	{"MSGS", channelStatus, count, "", shown, "Messages carried"},
	{"NEXTRTY", channelStatus, clock, "", shown, "Time of the next attempt to connect"},
	{"RQMNAME", channelStatus, memberName, "", always, "The queue manager at the other end"},
	{"RVERSION", channelStatus, text(64), "", shown, "The release of Siding at the other end; blank for the first release"},
	{"SHORTRTS", channelStatus, count, "", shown, "Short attempts left"},
	{"SSLCERTI", channelStatus, text(1024), "", shown, "The issuer of the other end's certificate"},
	{"SSLPEER", channelStatus, text(1024), "", shown, "The serial number and subject of that certificate"},
	{"STATUS", channelStatus, channelState, "", always, "The state of the channel"},
	{"SUBSTATE", channelStatus, text(16), "", always, "For a running channel: MQGET (nothing to send), SEND or RECEIVE"},
	{"TRANSPORT", channelStatus, choice("UDP", "TCP"), "", shown, "What carries a connected channel; TCP means that UDP got no answer"},
	{"UNRESOLV", channelStatus, count, "", always, "Messages that wait for RESOLVE CHANNEL, if there are any"},
	{"XMITQ", channelStatus, queueName, "", always, "Where a sender's messages wait"},
	{"XQMSGSA", channelStatus, count, "", shown, "Messages on the transmission queue for this channel"},

	{"STATUS", listenerStatus, choice("RUNNING"), "", always, "The state of the listener"},
	{"PID", listenerStatus, count, "", always, "The queue manager's process"},
	{"STARTDA", listenerStatus, date, "", shown, "Date when the listener started"},
	{"STARTTI", listenerStatus, clock, "", shown, "Time when the listener started"},
	{"DESCR", listenerStatus, text(64), "", shown, "Its description"},
	{"TRPTYPE", listenerStatus, transport, "", shown, alwaysQUIC},
	{"CONTROL", listenerStatus, choice("MANUAL", "QMGR", "STARTONLY"), "", shown, "How it is started"},
	{"IPADDR", listenerStatus, hostName, "", shown, "The address in use"},
	{"PORT", listenerStatus, number(0, 65535), "", shown, "The port in use"},
	{"TRANSPORT", listenerStatus, text(16), "", shown, "UDP,TCP, or only UDP if another program has the TCP port"},
	{"BACKLOG", listenerStatus, count, "", shown, "Its BACKLOG"},

	{"STATUS", managerStatus, choice("RUNNING"), "", always, "The state of the queue manager"},
	{"CONNS", managerStatus, count, "", shown, "Open producers and consumers"},
	{"DISCARDS", managerStatus, count, "", always, "Messages that it has discarded since it started"},
	{"DISCWHY", managerStatus, text(512), "", shown, "How many for each reason, such as EXPIRED=10,CLEARED=3"},
	{"DUPIDS", managerStatus, count, "", shown, "Duplicate ids that it remembers"},
	{"LANES", managerStatus, count, "", shown, "Ends of lanes, sending and receiving, that it keeps"},
	{"QMID", managerStatus, memberID, "", shown, "The queue manager's identifier"},
	{"STARTDA", managerStatus, date, "", shown, "Date when it started"},
	{"STARTTI", managerStatus, clock, "", shown, "Time when it started"},
}
