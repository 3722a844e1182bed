package auth

import "slices"

// CHLAUTH rules are written for those who call in. A rule that blocks a queue manager by
// its name, address or certificate also keeps messages from going out to it. A rule that
// blocks everyone does not: it is the usual backstop behind the rules that admit, and a
// queue manager may well send to others from which it takes nothing.

// Blocked is the refusal of a caller by a CHLAUTH rule.
type Blocked struct{ Rule string }

func (b Blocked) Error() string { return "it is blocked by " + b.Rule }

// userBlocked is Blocked for a BLOCKUSER rule.
type userBlocked struct{ user, rule string }

func (b userBlocked) Error() string { return "user " + b.user + " is blocked by " + b.rule }
func (b userBlocked) Unwrap() error { return Blocked{b.rule} }

// anyChannel is a name that only the profile * fits.
const anyChannel = "*"

// BlocksPeers reports whether any rule could keep messages from going to a queue manager.
func (p *Policy) BlocksPeers() bool {
	return slices.ContainsFunc(p.rules, func(r rule) bool { return r.blocksSome })
}

// CheckMember says why a cluster member is to get nothing: no cluster receiver
// here would admit it, and a rule singles it out. The caller's Channel plays no part.
func (p *Policy) CheckMember(c Caller) (err error) {
	receivers := p.clusterReceivers
	if len(receivers) == 0 {
		receivers = []string{anyChannel}
	}
	for _, c.Channel = range receivers {
		if _, refusal := p.admittingRule(c, &Verdict{}); refusal == nil {
			return nil
		}
		if r := p.selectiveBlock(c); r != nil {
			err = Blocked{r.String()}
		}
	}
	return err
}

// CheckDestination says why an SDR or SVR is to send nothing to the queue manager that has answered it.
func (p *Policy) CheckDestination(c Caller) error {
	r := p.selectiveBlock(c)
	if _, refusal := p.admittingRule(c, &Verdict{}); r == nil || refusal == nil {
		return nil
	}
	if r.profile != c.Channel && p.admitsByRule(c) {
		return nil
	}
	return Blocked{r.String()}
}

// admitsByRule reports whether the operator has made an exception for a queue manager on some receiving channel.
func (p *Policy) admitsByRule(c Caller) bool {
	for name, g := range p.channels {
		if !g.receives() {
			continue
		}
		c.Channel = name
		if r, _ := p.admittingRule(c, &Verdict{}); r != nil {
			return true
		}
	}
	return false
}

// selectiveBlock returns a rule that blocks the caller but not everyone, or nil.
func (p *Policy) selectiveBlock(c Caller) *rule {
	return p.firstFitting(&Verdict{}, func(r *rule) bool { return r.blocksSome && r.fits(c) })
}

// isSelective reports whether a rule fits some queue managers and not others.
func (r *rule) isSelective() bool {
	if r.kind == blockUser || r.kind == userMap || r.subject.invalid || r.issuer.invalid {
		return false
	}
	if slices.ContainsFunc(r.addresses, func(p addressPattern) bool { return p.invalid }) {
		return false
	}
	return !slices.ContainsFunc(r.addresses, addressPattern.matchesAll) ||
		r.kind == managerMap && !r.manager.matchesAll() ||
		r.kind == subjectMap && (!r.subject.matchesAll() || !r.issuer.matchesAll())
}
