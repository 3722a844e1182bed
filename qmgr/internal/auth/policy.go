// Package auth decides who may connect, and what each may do.
//
// It is closed by default: a client needs a password, a certificate or an MCAUSER,
// and none but an admin may do what no record grants. A restriction that cannot be
// understood admits nobody. A Policy never changes, so a change of definitions makes
// a new one. No error or log line holds a password or its hash.
package auth

import (
	"fmt"
	"slices"
	"time"

	"github.com/siding-mq/siding/mqsc"
)

// Definitions are a queue manager's objects.
type Definitions interface {
	Object(mqsc.Family, string) (mqsc.Object, bool)
	Objects(mqsc.Family) []mqsc.Object
}

// GoverningFamilies are those whose objects the policy is made from.
var GoverningFamilies = []mqsc.Family{mqsc.FamilyAuthRec, mqsc.FamilyChlAuth, mqsc.FamilyAuthInfo, mqsc.FamilyQMgr, mqsc.FamilyChannel}

// Governs reports whether a change to an object of this family can change the policy.
func Governs(family mqsc.Family) bool { return slices.Contains(GoverningFamilies, family) }

// Policy is the users, grants and rules at one moment. It is safe for concurrent use.
type Policy struct {
	users    map[string]User
	grants   map[grantee]*profiles
	rules    []rule // the most specific first
	channels map[string]restrictions
	// clusterReceivers names the CLUSRCVR channels that are in a cluster.
	clusterReceivers []string
	logins           loginSettings
}

// restrictions is what a channel's own definition asks of those who use it.
type restrictions struct {
	kind mqsc.Kind
	user string
	// subject is nil if there is no SSLPEER.
	subject          *subjectPattern
	needsCertificate bool
	// unenforced is a restriction that Siding cannot apply, such as SCYEXIT. While there is one, nobody is admitted.
	unenforced mqsc.Attr
	limit      int // MAXINST
}

// receives reports whether the channel is one that queue managers send to.
func (g restrictions) receives() bool {
	return g.kind == mqsc.KindRcvr || g.kind == mqsc.KindRqstr || g.kind == mqsc.KindClusRcvr
}

// loginSettings is the AUTHINFO that CONNAUTH names.
type loginSettings struct {
	check string // CHCKCLNT
	// adopt is ADOPTCTX(YES): the user who logged in counts, and not the channel's MCAUSER.
	adopt bool
	delay time.Duration
	// broken says why no client can be checked as the operator asked.
	broken error
}

// NewPolicy reads the definitions. It keeps users, which must not change afterwards.
func NewPolicy(d Definitions, users map[string]User) *Policy {
	manager, _ := d.Object(mqsc.FamilyQMgr, "")
	p := &Policy{
		users: users, grants: grantsOf(d.Objects(mqsc.FamilyAuthRec)),
		channels: map[string]restrictions{}, logins: loginSettingsOf(d, manager.Text("CONNAUTH")),
	}
	if manager.Text("CHLAUTH") != "DISABLED" {
		p.rules = rulesOf(d.Objects(mqsc.FamilyChlAuth))
	}
	for _, o := range d.Objects(mqsc.FamilyChannel) {
		p.channels[o.Name] = restrictionsOf(o)
		if o.Kind == mqsc.KindClusRcvr && o.Text("CLUSTER")+o.Text("CLUSNL") != "" {
			p.clusterReceivers = append(p.clusterReceivers, o.Name)
		}
	}
	return p
}

func restrictionsOf(o mqsc.Object) restrictions {
	g := restrictions{
		kind: o.Kind, user: o.Text("MCAUSER"),
		needsCertificate: o.Text("SSLCIPH") != "" && o.Text("SSLCAUTH") == "REQUIRED",
		limit:            o.Int("MAXINST"),
	}
	for _, lapse := range o.Lapses() {
		if lapse.Harm == mqsc.Closed {
			g.unenforced = lapse.Attr
		}
	}
	if text := o.Text("SSLPEER"); text != "" {
		g.subject = parseSubject(text)
	}
	return g
}

func loginSettingsOf(d Definitions, name string) loginSettings {
	l := loginSettings{check: "OPTIONAL", adopt: true, delay: time.Second}
	if name == "" {
		return l
	}
	switch o, exists := d.Object(mqsc.FamilyAuthInfo, name); {
	case !exists:
		l.broken = fmt.Errorf("CONNAUTH names the AUTHINFO %s, which does not exist", name)
	case o.Kind != mqsc.KindIDPWOS:
		l.broken = fmt.Errorf("CONNAUTH names %s, which is not AUTHTYPE(IDPWOS), the only type that Siding can check", name)
	default:
		l.check, l.adopt, l.delay = o.Text("CHCKCLNT"), o.Text("ADOPTCTX") != "NO", time.Duration(o.Int("FAILDLAY"))*time.Second
	}
	return l
}

// LoginProblem says why no client can log in, if CONNAUTH names something that Siding cannot follow.
func (p *Policy) LoginProblem() error { return p.logins.broken }

// FailureDelay is how long a failed login waits for its answer.
func (p *Policy) FailureDelay() time.Duration { return p.logins.delay }

// MaxInstances returns the most connections that a client channel takes.
func (p *Policy) MaxInstances(channel string) int { return p.channels[channel].limit }

// User returns a user, or the zero User if there is none of that name.
func (p *Policy) User(name string) User { return p.users[name] }
