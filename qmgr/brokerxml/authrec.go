package brokerxml

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// An objectType is an AUTHREC's OBJTYPE.
type objectType string

const (
	managerObject objectType = "QMGR"
	queueObject   objectType = "QUEUE"
	// managerProfile is the PROFILE under which rights on the queue manager are stored.
	managerProfile = "self"
)

// fileRights are the rights that a file decides. Any others in the same record are an operator's, and stay.
var fileRights = map[objectType]string{managerObject: "CONNECT", queueObject: "BROWSE,GET,PUT"}

// A grant is one AUTHREC of a group.
type grant struct {
	on                     objectType
	profile, group, rights string
}

func (g grant) id() string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", g.on, g.profile, g.group))
	return fmt.Sprintf("%x", digest[:8])
}

// record returns the part of a command that names the record.
func (g grant) record() string {
	return onlyIf(g.on != managerObject, quotedAttribute("PROFILE", g.profile)+" ") + bareAttribute("OBJTYPE", string(g.on)) + " " + quotedAttribute("GROUP", g.group)
}

func (s *script) grant(g grant) {
	all := fileRights[g.on]
	s.add("SET AUTHREC", g.record(), onlyIf(g.rights != all, bareAttribute("AUTHRMV", all)), bareAttribute("AUTHADD", g.rights))
}

// Grants returns an id for each AUTHREC that is the file's once it has been applied, given those from before. A record
// has no DESCR to say where it came from, so the caller keeps the ids for Revoke. They are hexadecimal, and the same in every release.
func (t *Translation) Grants(earlier []string) []string {
	if !t.whole && !t.broker.security.given {
		return earlier
	}
	var ids []string
	for _, g := range t.broker.security.grants {
		ids = append(ids, g.id())
	}
	return ids
}

// Revoke returns the commands that take back, from the given AUTHRECs, what an earlier
// version of the file granted in records that this one no longer sets. They go before Script.
func (t *Translation) Revoke(earlier []string, existing []mqsc.Object) []byte {
	dropped := map[string]bool{}
	for _, id := range earlier {
		dropped[id] = true
	}
	for _, id := range t.Grants(earlier) {
		delete(dropped, id)
	}
	var s script
	for _, o := range existing {
		g := grant{on: objectType(o.Text("OBJTYPE")), profile: o.Text("PROFILE"), group: o.Text("ENTITY")}
		if o.Text("ENTTYPE") != "GROUP" || !dropped[g.id()] {
			continue
		}
		isOperators := func(right string) bool {
			return right != "NONE" && !slices.Contains(strings.Split(fileRights[g.on], ","), right)
		}
		if slices.ContainsFunc(splitList(o.Text("AUTHLIST")), isOperators) {
			s.grant(g)
		} else {
			s.add("DELETE AUTHREC", g.record())
		}
	}
	return s.text.Bytes()
}
