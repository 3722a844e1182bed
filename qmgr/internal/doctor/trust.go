package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

const (
	checkKey      Check = "key"
	checkExpelled Check = "expelled"

	// remindOfRemoval is how long a removal draws a warning where nobody has shut the member out. Most are retirements, which need no more.
	remindOfRemoval = 24 * time.Hour
)

func (e *examination) revocations() {
	hasAuthority := slices.ContainsFunc(e.Certificates, func(c auth.Expiry) bool { return c.Authority })
	for _, list := range e.Revocations {
		switch {
		case !hasAuthority:
			f := e.find("certificate", Warning, "The revocation list %s on %s does nothing, since there is no channel-ca.crt or client-ca.crt.", list.File, e.name)
			f.Advice = "To shut out a holder of cluster.key, replace that key."
		case !list.NextUpdate.IsZero() && time.Now().After(list.NextUpdate):
			f := e.find("certificate", Warning, "The revocation list %s on %s was to be replaced by %s. It still holds, but has no later revocation.", list.File, e.name, list.NextUpdate.UTC().Format(time.RFC3339))
			f.Advice = "Fetch the latest list of " + list.Issuer + ", then have it read."
			f.Run(e.name, "REFRESH SECURITY TYPE(SSL)")
		}
	}
}

// keys finds a change of the cluster key that is not finished.
func (e *examination) keys() {
	if keys := e.Channels.Keys(); len(keys) > 1 {
		f := e.find(checkKey, Warning, "The cluster keys %v are all trusted, so a change of key is not finished.", keys)
		f.Key = f.Explanation
		f.Advice = "Once every member has the new key, leave only that one in cluster.key on each host, and run REFRESH SECURITY TYPE(SSL) there."
	}
}

// Screened returns a finding for the members that lack a new key, and one for those that would admit each who should be shut out.
func Screened(p Patient, s peer.Screening) []Finding {
	return p.run(func(e *examination) {
		if own := s.Replies[e.name]; own != nil && len(own.Keys) > 1 {
			newest := own.Keys[len(own.Keys)-1]
			if behind := s.Members(func(r *peer.Reply) bool { return r == nil || !slices.Contains(r.Keys, newest) }); len(behind) > 0 {
				f := e.find(checkKey, Warning, "Not known to have the new cluster key, %s, and so cut off if the old one goes: %s.", newest, strings.Join(behind, ", "))
				f.Members, f.Advice = behind, "Add the key to cluster.key there, and have it read. A member of the first release reads only one key, so upgrade it first."
				for _, name := range behind {
					f.Run(name, "REFRESH SECURITY TYPE(SSL)")
				}
			}
		}
		for i, suspect := range s.Suspects {
			e.expelled(s, i, suspect)
		}
	})
}

func (e *examination) expelled(s peer.Screening, i int, suspect member.Bearer) {
	others := func(passes func(*peer.Reply) bool) []string {
		return slices.DeleteFunc(s.Members(passes), func(name string) bool { return name == suspect.Manager && !suspect.Former })
	}
	admit := others(func(r *peer.Reply) bool { return r != nil && r.Stances[i].Admits })
	expel := others(func(r *peer.Reply) bool { return r != nil && r.Stances[i].Expels })
	unasked := others(func(r *peer.Reply) bool { return r == nil })
	if len(admit)+len(unasked) == 0 || len(expel) == 0 && time.Since(suspect.Removed) > remindOfRemoval {
		return
	}
	byKey, serial := len(s.Replies[e.name].Keys) > 0, suspect.Certificate.Serial()
	severity, who := Warning, suspect.Manager
	if len(admit) > 0 && len(expel) > 0 {
		severity = Problem
	}
	if suspect.Former {
		who = fmt.Sprintf("The earlier certificate of %s, number %s,", who, serial)
	}
	f := e.find(checkExpelled, severity, "%s is shut out by %s.", who, strings.Join(expel, ", "))
	f.Members = slices.Concat(admit, unasked)
	if len(expel) == 0 {
		f.Explanation, f.Advice = who+" has been removed, but not shut out.", "If it was retired and its keys are safe, do nothing; this warning lasts a day. "
	}
	if len(admit) > 0 {
		f.Explanation += fmt.Sprintf(" It would still be admitted by %s.", strings.Join(admit, ", "))
	}
	if len(unasked) > 0 {
		f.Explanation += fmt.Sprintf(" It may still be admitted by %s, which could not say: a member must be reachable, and later than the first release.", strings.Join(unasked, ", "))
	}
	if byKey {
		f.Advice += "Whoever has its cluster.key can take any name, so replace that key on each of them."
		return
	}
	f.Advice += "Put a revocation list that names it in tls/ on each of them and run REFRESH SECURITY TYPE(SSL), or block it by a rule."
	for _, name := range f.Members {
		f.Run(name, "SET CHLAUTH(*) TYPE(SSLPEERMAP) SSLPEER('SERIALNUMBER=%s') USERSRC(NOACCESS)", serial)
	}
}
