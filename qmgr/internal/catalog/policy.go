package catalog

import (
	"slices"
	"strconv"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
)

// Never is the REDISTDL that turns redistribution off.
const Never time.Duration = -1

// maxPolicies bounds the cache, whose keys clients choose.
const maxPolicies = 1 << 16

// LongestCachedName keeps long topic strings, which clients choose, out of caches.
const LongestCachedName = 600

// Policy is what a queue, the ADDRSETs and the queue manager together say about an address.
type Policy struct {
	Mode cluster.Mode
	// ModeIsDefault means that nothing asks for this mode: it is STRICT, from the queue manager.
	ModeIsDefault bool
	// Delay is REDISTDL.
	Delay                  time.Duration
	DeadQueue, ExpiryQueue string
	BackoutThreshold       int
	AutoCreate             bool
	// MustExist is AUTOADDR(NO): clients may use the address only while it has a queue.
	MustExist bool
	// DuplicateWindow is DUPWIN, and ChecksMessageID is DUPMSGID(YES).
	DuplicateWindow int
	ChecksMessageID bool
	Addressing
	Delivery
}

// KeepsExpired reports whether there is somewhere for expired messages to go.
func (p Policy) KeepsExpired() bool { return p.ExpiryQueue != "" || p.ExpiryAddress != "" }

// Redistributes reports whether messages that no local consumer wants may move.
func (p Policy) Redistributes() bool { return p.Mode.Redistributes() && p.Delay != Never }

// overrides has one edit for each field that an object sets and does not inherit.
type overrides []func(*Policy)

func (edits overrides) apply(p Policy) Policy {
	if len(edits) == 0 {
		return p
	}
	edited := p
	for _, edit := range edits {
		edit(&edited)
	}
	return edited
}

var modes = map[string]cluster.Mode{
	"STRICT": cluster.Strict, "ON_DEMAND": cluster.OnDemand, "OFF": cluster.Off, "OFF_WITH_REDISTRIBUTION": cluster.OffWithRedistribution,
}

func overridesOf(o mqsc.Object) (edits overrides) {
	set := func(given bool, edit func(*Policy)) {
		if given {
			edits = append(edits, edit)
		}
	}
	mode, given := modes[o.Text("CLWLMODE")]
	set(given, func(p *Policy) { p.Mode, p.ModeIsDefault = mode, o.Kind == mqsc.KindQMgr && mode == cluster.Strict })
	delay, err := strconv.Atoi(o.Text("REDISTDL"))
	set(err == nil, func(p *Policy) { p.Delay = max(Never, time.Duration(delay)*time.Millisecond) })
	set(o.Text("REDISTDL") == "NEVER", func(p *Policy) { p.Delay = Never })
	// A queue cannot say BOTHRESH(INHERIT), so there BOTHRESH(0) means to inherit.
	threshold, err := strconv.Atoi(o.Text("BOTHRESH"))
	set(err == nil && (threshold > 0 || o.Kind == mqsc.KindAddrSet), func(p *Policy) { p.BackoutThreshold = threshold })
	dead, expiry, create := o.Text("DEADQ"), o.Text("EXPIRYQ"), o.Text("AUTOCRT")
	set(dead != "", func(p *Policy) { p.DeadQueue, p.DeadAddress = dead, "" })
	set(expiry != "", func(p *Policy) { p.ExpiryQueue, p.ExpiryAddress = expiry, "" })
	set(create == "YES" || create == "NO", func(p *Policy) { p.AutoCreate = create == "YES" })
	addresses := o.Text("AUTOADDR")
	set(addresses == "YES" || addresses == "NO", func(p *Policy) { p.MustExist = addresses == "NO" })
	window, err := strconv.Atoi(o.Text("DUPWIN"))
	set(err == nil, func(p *Policy) { p.DuplicateWindow = window })
	messageIDs := o.Text("DUPMSGID")
	set(messageIDs == "YES" || messageIDs == "NO", func(p *Policy) { p.ChecksMessageID = messageIDs == "YES" })
	return slices.Concat(edits, addressingOverrides(o), deliveryOverrides(o))
}

// Policy returns an address's policy: for each field, the most specific ADDRSET that sets it, else the queue manager.
func (c *Catalog) Policy(address string) Policy {
	p, known := c.policies[address]
	if known {
		return p
	}
	p = c.Manager.policy.apply(p)
	matching := c.patterns.Match(address)
	slices.SortFunc(matching, bySpecificity)
	for _, pattern := range matching {
		p = pattern.policy.apply(p)
	}
	if len(address) > LongestCachedName {
		return p
	}
	if len(c.policies) >= maxPolicies {
		clear(c.policies)
	}
	c.policies[address] = p
	return p
}

// PolicyOf returns the policy of a queue's address, overridden by what the queue itself sets.
func (c *Catalog) PolicyOf(q *Queue) Policy { return q.policy.apply(c.Policy(q.BoundTo())) }

func (c *Catalog) forgetPolicies() {
	clear(c.policies)
	c.PolicyVersion++
}
