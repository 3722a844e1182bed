package auth

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// Right is a word of an AUTHREC's list.
type Right string

// The rights that are checked.
const (
	Connect   Right = "CONNECT"
	Put       Right = "PUT"
	Get       Right = "GET"
	Browse    Right = "BROWSE"
	Publish   Right = "PUB"
	Subscribe Right = "SUB"

	Create   Right = "CRT"
	Delete   Right = "DLT"
	Change   Right = "CHG"
	Display  Right = "DSP"
	Clear    Right = "CLR"
	Control  Right = "CTRL"
	ControlX Right = "CTRLX"
)

// ObjectType is an AUTHREC's OBJTYPE.
type ObjectType string

// The types on which messaging rights are granted.
const (
	Manager       ObjectType = "QMGR"
	Queue         ObjectType = "QUEUE"
	Topic         ObjectType = "TOPIC"
	RemoteManager ObjectType = "RQMNAME"
)

// classProfile is the profile under which IBM MQ's dumps grant CRT for a whole type.
const classProfile = "@class"

// holder is a principal or group, with one type of object.
type holder struct {
	name  string
	group bool
	of    ObjectType
}

// profiles are one holder's records.
type profiles struct {
	exact   map[string][]Right
	generic []genericGrant // the most specific first
}

type genericGrant struct {
	namePattern
	rights []Right
}

func grantsOf(records []mqsc.Object) map[holder]*profiles {
	grants := map[holder]*profiles{}
	for _, o := range records {
		h := holder{o.Text("ENTITY"), o.Text("ENTTYPE") == "GROUP", ObjectType(o.Text("OBJTYPE"))}
		if grants[h] == nil {
			grants[h] = &profiles{exact: map[string][]Right{}}
		}
		var rights []Right
		for _, word := range list(o.Text("AUTHLIST")) {
			rights = append(rights, Right(word))
		}
		switch held, profile := grants[h], o.Text("PROFILE"); {
		case strings.EqualFold(profile, classProfile): // IBM MQ on Windows writes it in capitals
			held.exact[classProfile] = append(held.exact[classProfile], rights...)
		case h.of == Manager:
			held.exact[""] = rights
		case strings.ContainsAny(profile, "*?"):
			held.generic = append(held.generic, genericGrant{parseProfile(profile), rights})
		default:
			held.exact[profile] = rights
		}
	}
	for _, held := range grants {
		slices.SortStableFunc(held.generic, func(a, b genericGrant) int { return a.compare(b.namePattern) })
	}
	return grants
}

// allow looks only at the most specific profile that fits, so a narrow one can take away what a wide one gives.
func (held *profiles) allow(right Right, name string) bool {
	if held == nil {
		return false
	}
	if right == Create && slices.Contains(held.exact[classProfile], Create) {
		return true
	}
	if rights, ok := held.exact[name]; ok {
		return slices.Contains(rights, right)
	}
	for _, grant := range held.generic {
		if grant.matches(name) {
			return slices.Contains(grant.rights, right)
		}
	}
	return false
}

// Allows reports whether a user is an admin, or has a right itself or through a group.
// The queue manager has no name. The user need not exist, since an MCAUSER need not.
func (p *Policy) Allows(user string, right Right, of ObjectType, name string) bool {
	u := p.users[user]
	return u.Admin || p.grants[holder{user, false, of}].allow(right, name) ||
		slices.ContainsFunc(u.Groups, func(group string) bool { return p.grants[holder{group, true, of}].allow(right, name) })
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}
