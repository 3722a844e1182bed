package auth

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// ruleType is a CHLAUTH record's TYPE.
type ruleType string

const (
	blockAddress ruleType = "BLOCKADDR"
	blockUser    ruleType = "BLOCKUSER"
	subjectMap   ruleType = "SSLPEERMAP"
	userMap      ruleType = "USERMAP"
	managerMap   ruleType = "QMGRMAP"
	addressMap   ruleType = "ADDRESSMAP"
)

// precedence orders the rules of one channel profile.
var precedence = []ruleType{subjectMap, userMap, managerMap, addressMap}

// admins stands for every admin in a USERLIST.
const admins = "*MQADMIN"

// rule is a CHLAUTH record.
type rule struct {
	record  mqsc.Object
	profile string
	kind    ruleType
	channel namePattern
	// addresses is ADDRLIST, or else ADDRESS alone.
	addresses       []addressPattern
	subject, issuer *subjectPattern
	manager         namePattern
	client          string
	users           []string
	// blocks and warns say what a match does; otherwise user, unless blank, is the MCAUSER that it gives.
	blocks, warns bool
	user          string
	check         string // CHCKCLNT
	// revokes marks a block on a certificate's serial number for all channels. It stands
	// in for a revocation list, so no more specific rule and no other door gets round it.
	revokes bool
	// blocksSome marks a block on some queue managers and not on all, which stops messages to them too.
	blocksSome bool
}

func rulesOf(records []mqsc.Object) []rule {
	var rules []rule
	for _, o := range records {
		rules = append(rules, ruleOf(o))
	}
	slices.SortStableFunc(rules, func(a, b rule) int {
		return cmp.Or(
			a.channel.compare(b.channel),
			slices.Index(precedence, a.kind)-slices.Index(precedence, b.kind),
			a.subject.compare(b.subject), a.issuer.compare(b.issuer), a.manager.compare(b.manager),
			slices.Compare(a.addresses[0].vagueness(), b.addresses[0].vagueness()),
		)
	})
	return rules
}

func ruleOf(o mqsc.Object) rule {
	r := rule{
		record: o, profile: o.Text("CHLAUTH"), kind: ruleType(o.Text("TYPE")),
		subject: parseSubject(cmp.Or(o.Text("SSLPEER"), "*")), issuer: parseSubject(cmp.Or(o.Text("SSLCERTI"), "*")),
		manager: parseGeneric(o.Text("QMNAME")), client: o.Text("CLNTUSER"), users: splitCommas(o.Text("USERLIST")),
		warns: o.Text("WARN") == "YES", check: o.Text("CHCKCLNT"),
	}
	r.channel = parseGeneric(r.profile)
	r.blocks = r.kind == blockAddress || r.kind == blockUser || o.Text("USERSRC") == "NOACCESS"
	// An unreadable pattern that was meant for a serial number fails closed at every door.
	namesSerial := r.subject.values[serialAttribute] != nil || r.subject.invalid && strings.Contains(strings.ToUpper(o.Text("SSLPEER")), serialAttribute)
	r.revokes = r.kind == subjectMap && r.blocks && r.profile == "*" && namesSerial
	if o.Text("USERSRC") != "CHANNEL" {
		r.user = o.Text("MCAUSER")
	}
	for _, text := range splitCommas(o.Text("ADDRLIST")) {
		r.addresses = append(r.addresses, parseAddress(text))
	}
	switch {
	case r.addresses != nil:
	case r.kind == blockAddress:
		r.addresses = []addressPattern{{spans: []span{}}} // an empty list blocks nobody
	default:
		r.addresses = []addressPattern{parseAddress(o.Text("ADDRESS"))}
	}
	r.blocksSome = r.blocks && !r.warns && r.isSelective()
	return r
}

func (r *rule) String() string { return fmt.Sprintf("CHLAUTH(%s) TYPE(%s)", r.profile, r.kind) }

// fits reports whether a BLOCKADDR or mapping rule is about a caller. A pattern
// that could not be read fits everyone in a rule that blocks, and nobody in any other.
func (r *rule) fits(c Caller) bool {
	if !r.channel.matches(c.Channel) || !slices.ContainsFunc(r.addresses, func(p addressPattern) bool { return p.matches(c.Address, r.blocks) }) {
		return false
	}
	switch r.kind {
	case subjectMap:
		return c.Certificate != nil && r.subject.matches(c.Certificate.Subject, r.blocks) && r.issuer.matches(c.Certificate.Issuer, r.blocks)
	case userMap:
		return c.User != "" && c.User == r.client
	case managerMap:
		return c.Manager != "" && r.manager.matches(c.Manager)
	}
	return true
}

// firstFitting returns the most specific rule that fits and does more than warn, or nil.
func (p *Policy) firstFitting(v *Verdict, fits func(*rule) bool) *rule {
	for i := range p.rules {
		switch r := &p.rules[i]; {
		case !fits(r):
		case r.blocks && r.warns:
			v.Warnings = append(v.Warnings, r.String())
		default:
			v.Rule = r.record
			return r
		}
	}
	return nil
}

// admittingRule returns the rule that admits a caller, if there is one, or an error if a rule
// blocks it. HTTP has no channel, so only BLOCKADDR and revocations apply to it.
func (p *Policy) admittingRule(c Caller, v *Verdict) (*rule, error) {
	r := p.firstFitting(v, func(r *rule) bool { return (r.kind == blockAddress || r.revokes) && r.fits(c) })
	if r == nil && c.Channel != "" {
		r = p.firstFitting(v, func(r *rule) bool { return slices.Contains(precedence, r.kind) && r.fits(c) })
	}
	if r != nil && r.blocks {
		return nil, Blocked{r.String()}
	}
	return r, nil
}

// blockedUser applies the USERLIST of the most specific channel profile that has one.
func (p *Policy) blockedUser(channel string, v *Verdict) error {
	i := slices.IndexFunc(p.rules, func(r rule) bool { return r.kind == blockUser && r.channel.matches(channel) })
	if i < 0 || channel == "" {
		return nil
	}
	listed := slices.Contains(p.rules[i].users, v.User) || p.users[v.User].Admin && slices.Contains(p.rules[i].users, admins)
	if r := p.firstFitting(v, func(r *rule) bool { return listed && r == &p.rules[i] }); r != nil {
		return userBlocked{v.User, r.String()}
	}
	return nil
}
