package brokerxml

import (
	"math"
	"strconv"

	"github.com/siding-mq/siding/mqsc"
)

// deliveryFields say which attribute a child of <address-setting> stands for, and the attribute of <queue> that does
// the same, if there is one. Where two rows give one MQSC attribute a value, the first counts.
var deliveryFields = []struct {
	setting, ofQueue string
	attr             mqsc.Attr
	convert          conversion
}{
	{"redelivery-delay", "", "RDLVDLY", wholeNumber(0, maxNumber, "0")},
	{"redelivery-delay-multiplier", "", "RDLVMULT", multiplier},
	// RDLVMAX(0) would mean ten times the delay, where Artemis does not wait at all.
	{"max-redelivery-delay", "", "RDLVMAX", wholeNumber(1, maxNumber, "1")},
	{"no-expiry", "", "EXPIRYDL", noExpiry},
	{"expiry-delay", "", "EXPIRYDL", wholeNumber(1, 1<<40, "NEVER")},

	{"default-exclusive-queue", "exclusive", "EXCLCONS", either("YES", "NO")},
	{"default-group-buckets", "group-buckets", "GROUPING", grouping},
	{"default-last-value-key", "last-value-key", "LVKEY", lastValueKey},
	{"default-last-value-queue", "last-value", "LASTVAL", either("YES", "NO")},
	{"last-value-queue", "", "LASTVAL", either("YES", "NO")},

	{"max-size-bytes", "", "MAXADDRB", size},
	{"max-size-messages", "", "MAXADDRM", wholeNumber(0, maxNumber, "NOLIMIT")},
	{"address-full-policy", "", "ADDRFULL", oneOf("PAGE", "FAIL", "BLOCK", "DROP")},

	{"auto-delete-queues", "", "AUTODEL", either("YES", "NO")},
	{"auto-delete-queues-delay", "", "AUTODLY", wholeNumber(0, maxNumber, "0")},
	{"auto-delete-queues-message-count", "", "AUTODCNT", wholeNumber(0, maxNumber, "NOLIMIT")},

	{"default-address-routing-type", "", "DEFROUTE", defaultRouting},
	{"send-to-dla-on-no-route", "", "NOROUTE", noRoute},
}

// addressDelivery reads the deliveryFields of an <address-setting>.
func (r *reader) addressDelivery(e *element) attributes {
	values := attributes{}
	for _, row := range deliveryFields {
		if f, ok := r.childField(e, row.setting); ok {
			values.fillIn(attributes{row.attr: row.convert(r, f)})
		}
	}
	return withLastValue(values)
}

// queueDelivery reads the deliveryFields of a <queue>.
func (r *reader) queueDelivery(e *element) attributes {
	values := attributes{}
	for _, row := range deliveryFields {
		if f, ok := r.attributeField(e, row.ofQueue); ok {
			values[row.attr] = row.convert(r, f)
		}
	}
	return withLastValue(values)
}

// withLastValue follows Artemis, in which a key alone makes a last-value queue.
func withLastValue(values attributes) attributes {
	if values["LVKEY"] != "" {
		values["LASTVAL"] = "YES"
	}
	return values
}

func lastValueKey(r *reader, f field) string {
	if !isCommand("ALTER QLOCAL(Q) LVKEY(" + quote(f.text) + ")") {
		return r.badField(f, "the name of a property, of up to 255 characters")
	}
	return onlyIf(f.text != "", quote(f.text))
}

func multiplier(r *reader, f field) string {
	n, err := strconv.ParseFloat(f.text, 64)
	if err != nil || math.IsNaN(n) || n <= 0 {
		return r.badField(f, "a number above 0, such as 1.5")
	}
	taken := min(max(n, 1), 1000)
	if taken != n {
		r.addNotice(f.at, "%s is taken as %v; write a number from 1 to 1000", f.label, taken)
	}
	return strconv.FormatFloat(taken, 'g', 10, 64)
}

// grouping takes a number of buckets for YES, which keeps each group with one consumer as they do.
func grouping(r *reader, f field) string {
	switch wholeNumber(0, math.MaxInt64, "-1")(r, f) {
	case "":
		return ""
	case "0":
		return "NO"
	}
	return "YES"
}

func noExpiry(r *reader, f field) string {
	value := either("NEVER", "")(r, f)
	if value != "" {
		r.addNotice(f.at, "%s only turns off <expiry-delay>: a message with a time to live of its own still expires, so have its producer set none", f.label)
	}
	return value
}

func defaultRouting(r *reader, f field) string {
	value := oneOf("ANYCAST", "MULTICAST")(r, f)
	if value == "MULTICAST" {
		r.addNotice(f.at, "%s makes a new name a topic for siding put too, and what is put before anybody subscribes is lost; declare the queues that you put to", f.label)
	}
	return value
}

// noRoute refuses what Artemis would dead-letter, since to discard it would lose a message that Artemis kept.
func noRoute(r *reader, f field) string {
	value := either("REFUSE", "DISCARD")(r, f)
	if value == "REFUSE" {
		r.addNotice(f.at, "%s becomes NOROUTE(REFUSE): a send that no queue's filter passes is refused, not dead-lettered; "+
			"have the producer handle that, or add a queue whose filter takes the rest", f.label)
	}
	return value
}
