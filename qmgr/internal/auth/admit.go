package auth

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// Caller is what is known, and has been verified, of the other end of a connection.
type Caller struct {
	// Channel is blank for HTTP.
	Channel     string
	Address     netip.Addr
	Certificate *Certificate
	// User is the client whose password was right.
	User string
	// Manager is the queue manager at the other end; it is blank for a client.
	Manager string
}

// Verdict is the outcome of applying the rules, also when they refuse.
type Verdict struct {
	// User is the one whose rights count. It may be blank for a queue manager.
	User string
	// Rule is the CHLAUTH record that decided. Its Kind is blank if none did.
	Rule mqsc.Object
	// Warnings name the rules that would have blocked but for WARN(YES).
	Warnings []string
}

// CheckAddress applies only the BLOCKADDR rules. It comes before the password
// is checked, so that a blocked host costs no hashing.
func (p *Policy) CheckAddress(address netip.Addr) error {
	_, err := p.admittingRule(Caller{Address: address}, &Verdict{})
	return err
}

// ScreenPeer applies the rules that need no channel's name: BLOCKADDR and revocations.
func (p *Policy) ScreenPeer(c Caller) error {
	c.Channel = ""
	_, err := p.admittingRule(c, &Verdict{})
	return err
}

// Match applies the CHLAUTH records alone, as DISPLAY CHLAUTH MATCH(RUNCHECK) does.
func (p *Policy) Match(c Caller) (Verdict, error) {
	v, _, err := p.match(c)
	return v, err
}

func (p *Policy) match(c Caller) (v Verdict, r *rule, err error) {
	if r, err = p.admittingRule(c, &v); err != nil {
		return v, nil, err
	}
	own, channel := c.User, p.channels[c.Channel].user
	if c.Manager == "" && c.Certificate != nil && own == "" {
		// The user must exist, so that removing it shuts out its certificate.
		own = p.users[c.Certificate.Subject.CommonName()].Name
	}
	switch {
	case r != nil && r.user != "":
		v.User = r.user
	case p.logins.adopt && c.User != "":
		v.User = own
	default:
		v.User = cmp.Or(channel, own)
	}
	if c.Manager == "" {
		err = p.blockedUser(c.Channel, &v)
	}
	return v, r, err
}

// AdmitClient says as whom a client may connect. An error is for the log, not for the client.
func (p *Policy) AdmitClient(c Caller) (Verdict, error) {
	if err := cmp.Or(p.logins.broken, p.CheckRestrictions(c)); err != nil {
		return Verdict{}, err
	}
	v, r, err := p.match(c)
	if err != nil {
		return v, err
	}
	requires := func(check string) bool {
		return check == "REQUIRED" || check == "REQDADM" && p.users[v.User].Admin
	}
	switch {
	case v.User == "" && c.Certificate != nil:
		return v, fmt.Errorf("its certificate is for %q, which is not a user; add one, or map it with SET CHLAUTH TYPE(SSLPEERMAP)", c.Certificate.Subject.CommonName())
	case v.User == "":
		return v, errors.New("it gave no password or certificate, and has no MCAUSER")
	case c.User == "" && (requires(p.logins.check) || r != nil && requires(r.check)):
		return v, errors.New("it gave no password, and CHCKCLNT requires one")
	case !p.Allows(v.User, Connect, Manager, ""):
		return v, NoConnect{v.User}
	}
	return v, nil
}

// NoConnect refuses a client that is known but has not been granted CONNECT.
type NoConnect struct{ User string }

func (e NoConnect) Error() string {
	return fmt.Sprintf("user %s lacks CONNECT; grant it with SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('%s') AUTHADD(CONNECT)",
		e.User, strings.ReplaceAll(e.User, "'", "''"))
}

// AdmitPeer says whether a queue manager may use a receiving channel, and under which
// user, if any. With an operator's CA, which may vouch for anyone, a rule or SSLPEER must name it.
func (p *Policy) AdmitPeer(c Caller, operatorCA bool) (Verdict, error) {
	if err := p.CheckRestrictions(c); err != nil {
		return Verdict{}, err
	}
	v, r, err := p.match(c)
	if err == nil && operatorCA && r == nil && p.channels[c.Channel].subject == nil {
		err = errors.New("with an operator's CA, a CHLAUTH rule or the channel's SSLPEER must admit it")
	}
	return v, err
}

// AdmitsPeerAnywhere reports whether AdmitPeer would let a queue manager use any receiving channel.
func (p *Policy) AdmitsPeerAnywhere(c Caller, operatorCA bool) bool {
	for name, g := range p.channels {
		if !g.receives() {
			continue
		}
		c.Channel = name
		if _, err := p.AdmitPeer(c, operatorCA); err == nil {
			return true
		}
	}
	return false
}

// CheckRestrictions applies the channel's own SSLPEER, SSLCAUTH and the restrictions that cannot be enforced.
func (p *Policy) CheckRestrictions(c Caller) error {
	switch g, exists := p.channels[c.Channel]; {
	case !exists && c.Channel != "" && c.Manager == "":
		return errors.New("the channel does not exist")
	case g.unenforced != "":
		return fmt.Errorf("the channel's %s cannot be enforced", g.unenforced)
	case c.Certificate == nil && (g.needsCertificate || g.subject != nil):
		return errors.New("it gave no certificate, and the channel has SSLCAUTH(REQUIRED) or an SSLPEER")
	case g.subject != nil && !g.subject.matches(c.Certificate.Subject, false):
		return fmt.Errorf("its certificate, for %q, does not fit the channel's SSLPEER", c.Certificate.Subject.CommonName())
	}
	return nil
}
