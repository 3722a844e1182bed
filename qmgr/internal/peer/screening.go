package peer

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"sync"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/member"
)

// Keys, revocation lists and rules are each queue manager's own. So to learn whether
// a member has been shut out everywhere, its certificate is shown to all the others.

// One question has at most so many suspects, with so many bytes of certificates, and so fits a hello.
const (
	maxSuspects     = 16
	maxSuspectBytes = 32 << 10
)

// Screening is what the members say of those that should be shut out.
type Screening struct {
	// Suspects were removed by an operator, or have a certificate that is revoked or blocked here.
	Suspects []member.Bearer
	// Replies are by member, this one included. That of one which is down, refuses or is of the first release is nil.
	Replies map[string]*Reply
}

// Reply is one member's. It is sent as it is.
type Reply struct {
	// Keys are the cluster keys that it trusts.
	Keys []channel.KeyID
	// Stances has one for each suspect.
	Stances []Stance
}

// Stance is what a member would do if a suspect called. Both are true where a rule blocks the name, but its key would let it take another.
type Stance struct {
	Admits bool `json:",omitempty"`
	// Expels means that the certificate does not pass, or that a rule singles it out.
	Expels bool `json:",omitempty"`
}

// suspect is a member.Bearer as it is sent.
type suspect struct {
	Chain   []byte
	Address netip.Addr
}

// Keys returns the cluster keys in use.
func (c *Channels) Keys() []channel.KeyID { return c.config.Trust.Keys() }

// Screen asks every member about the suspects and its keys. It asks nobody if there is
// no suspect and only one key. The caller does not hold the lock.
func (c *Channels) Screen(ctx context.Context) Screening {
	c.config.Lock.Lock()
	bearers, policy := c.config.Directory.Bearers(), c.config.Guard.Policy()
	c.config.Lock.Unlock()
	var screening Screening
	asked, size := []suspect{}, 0
	for _, b := range bearers {
		if chain := b.Certificate.Chain; len(asked) < maxSuspects && size+len(chain) <= maxSuspectBytes && c.suspects(policy, b) {
			screening.Suspects, asked, size = append(screening.Suspects, b), append(asked, suspect{chain, b.Address}), size+len(chain)
		}
	}
	if len(asked) == 0 && len(c.Keys()) < 2 {
		return screening
	}
	screening.Replies = map[string]*Reply{c.config.Self.Name: c.reply(policy, asked)}
	question, _ := json.Marshal(asked) // bytes and addresses always encode
	var calls sync.WaitGroup
	c.config.Lock.Lock()
	for _, s := range c.senders {
		if s.record == nil || !c.online || s.blocked() != nil {
			continue
		}
		name, target := s.record.Name, s.target(s.Settings().Conname)
		target.Hello.Purpose, target.Hello.Question = channel.Survey, string(question)
		screening.Replies[name] = nil
		calls.Go(func() {
			var reply Reply
			answer, err := c.network.Call(ctx, target)
			if err != nil || answer.From.Name != name || json.Unmarshal([]byte(answer.Report), &reply) != nil || len(reply.Stances) != len(asked) {
				return
			}
			c.config.Lock.Lock()
			defer c.config.Lock.Unlock()
			screening.Replies[name] = &reply
		})
	}
	c.config.Lock.Unlock()
	calls.Wait()
	return screening
}

// suspects reports whether someone is meant to be shut out. Under the cluster key only a removal says so, since all hold the same.
func (c *Channels) suspects(policy *auth.Policy, b member.Bearer) bool {
	chain, err := x509.ParseCertificates(b.Certificate.Chain)
	switch {
	case err != nil || len(chain) == 0:
		return false
	case !b.Removed.IsZero():
		return true
	case !c.config.Trust.Operator():
		return false
	}
	err = c.config.Trust.Verify(chain)
	return errors.As(err, new(auth.Revoked)) || err == nil && policy.CheckMember(b.Caller) != nil
}

// answerScreening returns a Reply, or nothing to a question that it cannot read.
func (c *Channels) answerScreening(question string) string {
	var asked []suspect
	if json.Unmarshal([]byte(question), &asked) != nil || len(asked) > maxSuspects {
		return ""
	}
	text, _ := json.Marshal(c.reply(c.config.Guard.Policy(), asked)) // strings and booleans always encode
	return string(text)
}

func (c *Channels) reply(policy *auth.Policy, asked []suspect) *Reply {
	reply := &Reply{Keys: c.Keys()}
	for _, s := range asked {
		reply.Stances = append(reply.Stances, c.stance(policy, s))
	}
	return reply
}

func (c *Channels) stance(policy *auth.Policy, s suspect) Stance {
	chain, err := x509.ParseCertificates(s.Chain)
	if err != nil || c.config.Trust.Verify(chain) != nil {
		return Stance{Expels: true}
	}
	caller := auth.Caller{Manager: chain[0].Subject.CommonName, Address: s.Address, Certificate: auth.Describe(chain[0])}
	return Stance{
		Admits: !c.config.Trust.Operator() || policy.AdmitsPeerAnywhere(caller, true),
		Expels: policy.CheckMember(caller) != nil,
	}
}

// Members returns, in order, the names of those whose reply passes a test. It is given nil for one that gave none.
func (s Screening) Members(passes func(*Reply) bool) (names []string) {
	for name, reply := range s.Replies {
		if passes(reply) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
