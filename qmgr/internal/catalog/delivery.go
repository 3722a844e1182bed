package catalog

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"github.com/siding-mq/siding/mqsc"
)

// Delivery is the part of a Policy that a local queue acts on. The zero value delivers plainly, and limits nothing.
type Delivery struct {
	Redelivery Redelivery
	// Exclusive is EXCLCONS(YES), and IgnoresGroups is GROUPING(NO).
	Exclusive, IgnoresGroups bool
	// Lifetime is EXPIRYDL, or zero.
	Lifetime time.Duration
	// DeadAddress and ExpiryAddress come before the policy's DeadQueue and ExpiryQueue.
	DeadAddress, ExpiryAddress string
	Limit                      AddressLimit
	AutoDelete                 AutoDelete

	keepsLastValues bool
	lastValueKey    string
}

// LastValueKey returns the property by which a message replaces an earlier one, or "" if none does.
func (d *Delivery) LastValueKey() string {
	if !d.keepsLastValues {
		return ""
	}
	return cmp.Or(d.lastValueKey, "_AMQ_LVQ_NAME")
}

// Redelivery is RDLVDLY, RDLVMULT and RDLVMAX.
type Redelivery struct {
	first, longest time.Duration
	multiplier     float64
}

// After returns how long a message waits when so many attempts have failed.
func (r Redelivery) After(attempts int) time.Duration {
	if r.first == 0 {
		return 0
	}
	grown := float64(r.first) * math.Pow(max(1, r.multiplier), float64(attempts-1))
	return time.Duration(min(grown, float64(cmp.Or(r.longest, 10*r.first))))
}

// WhenFull is ADDRFULL. It is blank for PAGE, with which an address is never full.
type WhenFull string

// The values of ADDRFULL that act.
const (
	Fail  WhenFull = "FAIL"
	Block WhenFull = "BLOCK"
	Drop  WhenFull = "DROP"
)

// AddressLimit is MAXADDRM, MAXADDRB and ADDRFULL.
type AddressLimit struct {
	WhenFull        WhenFull
	Messages, Bytes Most
}

// Most is a limit. The zero value is none.
type Most struct {
	limit int
	isSet bool
}

// Left returns how much more fits.
func (m Most) Left(used int) int {
	if !m.isSet {
		return math.MaxInt
	}
	return max(0, m.limit-used)
}

// AutoDelete is AUTODEL, AUTODLY and AUTODCNT.
type AutoDelete struct {
	On           bool
	Delay        time.Duration
	MostMessages int
}

// deliveryOverrides returns the edits of Policy.Delivery that an object makes.
func deliveryOverrides(o mqsc.Object) (edits overrides) {
	number := func(attr mqsc.Attr, edit func(*Policy, int)) {
		if n, err := strconv.Atoi(o.Text(attr)); err == nil {
			edits = append(edits, func(p *Policy) { edit(p, n) })
		}
	}
	millis := func(attr mqsc.Attr, edit func(*Policy, time.Duration)) {
		number(attr, func(p *Policy, n int) { edit(p, time.Duration(n)*time.Millisecond) })
	}
	text := func(attr mqsc.Attr, edit func(*Policy, string)) {
		if value := o.Text(attr); value != "" {
			edits = append(edits, func(p *Policy) { edit(p, value) })
		}
	}
	word := func(attr mqsc.Attr, value string, edit func(*Policy)) {
		if o.Text(attr) == value {
			edits = append(edits, edit)
		}
	}
	yesOrNo := func(attr mqsc.Attr, edit func(*Policy, bool)) {
		word(attr, "YES", func(p *Policy) { edit(p, true) })
		word(attr, "NO", func(p *Policy) { edit(p, false) })
	}

	millis("RDLVDLY", func(p *Policy, d time.Duration) { p.Redelivery.first = d })
	millis("RDLVMAX", func(p *Policy, d time.Duration) { p.Redelivery.longest = d })
	if n, err := strconv.ParseFloat(o.Text("RDLVMULT"), 64); err == nil {
		edits = append(edits, func(p *Policy) { p.Redelivery.multiplier = n })
	}
	yesOrNo("EXCLCONS", func(p *Policy, on bool) { p.Exclusive = on })
	yesOrNo("GROUPING", func(p *Policy, on bool) { p.IgnoresGroups = !on })
	yesOrNo("LASTVAL", func(p *Policy, on bool) { p.keepsLastValues = on })
	text("LVKEY", func(p *Policy, key string) { p.lastValueKey = key })
	millis("EXPIRYDL", func(p *Policy, d time.Duration) { p.Lifetime = d })
	word("EXPIRYDL", "NEVER", func(p *Policy) { p.Lifetime = 0 })
	text("DEADADDR", func(p *Policy, address string) { p.DeadAddress = address })
	text("EXPADDR", func(p *Policy, address string) { p.ExpiryAddress = address })

	word("ADDRFULL", "PAGE", func(p *Policy) { p.Limit.WhenFull = "" })
	for _, when := range []WhenFull{Fail, Block, Drop} {
		word("ADDRFULL", string(when), func(p *Policy) { p.Limit.WhenFull = when })
	}
	number("MAXADDRM", func(p *Policy, n int) { p.Limit.Messages = Most{n, true} })
	word("MAXADDRM", "NOLIMIT", func(p *Policy) { p.Limit.Messages = Most{} })
	number("MAXADDRB", func(p *Policy, n int) { p.Limit.Bytes = Most{n, true} })
	word("MAXADDRB", "NOLIMIT", func(p *Policy) { p.Limit.Bytes = Most{} })

	// Nearly every queue is AUTODEL(NO). Queue.Permanent says so, which spares them all an edit.
	if o.Kind == mqsc.KindAddrSet || o.Text("AUTODEL") != "NO" {
		yesOrNo("AUTODEL", func(p *Policy, on bool) { p.AutoDelete.On = on })
	}
	millis("AUTODLY", func(p *Policy, d time.Duration) { p.AutoDelete.Delay = d })
	number("AUTODCNT", func(p *Policy, n int) { p.AutoDelete.MostMessages = n })
	word("AUTODCNT", "NOLIMIT", func(p *Policy) { p.AutoDelete.MostMessages = math.MaxInt })
	return edits
}
