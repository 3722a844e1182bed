package mqsc

import (
	"strconv"
)

const noLimit = "NOLIMIT"

var (
	// delivering attributes are read from a queue, else from the most specific ADDRSET that sets them.
	delivering = on(KindQLocal, KindAddrSet)

	ownSwitch  = rare(choice(yes, no, inherit))
	ownMillis  = rare(number(0, most, inherit))
	multiplier = rare(valueType{max: 16, about: "a number from 1 to 1000, such as 1.5", valid: func(s string) bool {
		n, err := strconv.ParseFloat(s, 64)
		return err == nil && n >= 1 && n <= 1000
	}})
)

var deliveryAttributes = []attribute{
	{"ADDRFULL", addressSet, rare(choice("PAGE", "FAIL", "BLOCK", "DROP", inherit)), inherit, acts, "What a put meets at MAXADDRM or MAXADDRB: nothing (PAGE, if no pattern says), a refusal, a wait, or a counted discard"},
	{"AUTODCNT", delivering, rare(number(0, most, noLimit, inherit)), inherit, acts, "Most messages that AUTODEL deletes with a queue; 0 if no pattern says"},
	{"AUTODEL", addressSet, ownSwitch, inherit, acts, "AUTODEL for queues whose own is INHERIT, as that of an automatic queue is; NO if no pattern says"},
	{"AUTODEL", local, ownSwitch, no, acts, "Whether the queue is deleted once nobody has used it for AUTODLY"},
	{"AUTODLY", delivering, ownMillis, inherit, acts, "Milliseconds without use before AUTODEL acts: at least 1 s, and 30 s for a queue with messages"},
	{"DEADADDR", addressSet, rare(queueName), "", acts, "The address whose local queues get these addresses' dead letters, by their filters; DEADQ gets what none takes"},
	{"EXCLCONS", delivering, ownSwitch, inherit, acts, "Whether one consumer gets every message until it leaves, while the others stand by; NO if no pattern says"},
	{"EXPADDR", addressSet, rare(queueName), "", acts, "The address whose local queues get these addresses' expired messages, by their filters; EXPIRYQ gets what none takes"},
	{"EXPIRYDL", delivering, rare(number(1, 1<<40, never, inherit)), inherit, acts, "Milliseconds that a message with no expiry of its own lives once it is on the queue"},
	{"GROUPING", delivering, ownSwitch, inherit, acts, "Whether the messages of one group go to one consumer; YES if no pattern says"},
	{"LASTVAL", delivering, ownSwitch, inherit, acts, "Whether a message replaces the waiting one that has the same value of LVKEY; NO if no pattern says"},
	{"LVKEY", delivering, rare(text(maxLongName)), "", acts, "The application property that LASTVAL compares; if blank, it is inherited, or else _AMQ_LVQ_NAME"},
	{"MAXADDRB", addressSet, rare(number(0, 1<<50, noLimit, inherit)), inherit, acts, "Bytes of messages at which one of these addresses is full; see ADDRFULL"},
	{"MAXADDRM", addressSet, rare(number(0, most, noLimit, inherit)), inherit, acts, "Messages at which one of these addresses is full; see ADDRFULL"},
	{"RDLVDLY", delivering, ownMillis, inherit, acts, "Milliseconds before a message is delivered again after its first failed attempt; 0 if no pattern says"},
	{"RDLVMAX", delivering, ownMillis, inherit, acts, "The longest that RDLVMULT makes the delay, in milliseconds; 0, as if no pattern says, is ten times RDLVDLY"},
	{"RDLVMULT", delivering, multiplier, "", acts, "What the delay is multiplied by at each further failed attempt; if blank, it is inherited, or else 1"},

	{"ADDRFULL", queueStatus, choice("NO", "FAIL", "BLOCK", "DROP"), "", shown, "NO, or what a put now meets because the queue's address is full"},
	{"GROUPS", queueStatus, count, "", shown, "Message groups that a consumer has"},
	{"NEXTDUE", queueStatus, count, "", shown, "Seconds until the first message of SCHEDULED or REDELIV is due; blank if there is none"},
	{"REDELIV", queueStatus, count, "", shown, "Messages that wait out a redelivery delay"},
	{"SCHEDULED", queueStatus, count, "", shown, "Messages whose producer has asked for a later delivery"},
}
