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

// grantee is whom an AUTHREC is for, a principal or a group, with the type of object that it is about.
type grantee struct {
	name  string
	group bool
	of    ObjectType
}

// profiles are the AUTHRECs of one grantee.
type profiles struct {
	exact   map[string][]Right
	generic []genericGrant // the most specific first
}

type genericGrant struct {
	namePattern
	rights []Right
}

func grantsOf(records []mqsc.Object) map[grantee]*profiles {
	grants := map[grantee]*profiles{}
	for _, o := range records {
		h := grantee{o.Text("ENTITY"), o.Text("ENTTYPE") == "GROUP", ObjectType(o.Text("OBJTYPE"))}
		if grants[h] == nil {
			grants[h] = &profiles{exact: map[string][]Right{}}
		}
		var rights []Right
		for _, word := range splitCommas(o.Text("AUTHLIST")) {
			rights = append(rights, Right(word))
		}
		switch granted, profile := grants[h], o.Text("PROFILE"); {
		case strings.EqualFold(profile, classProfile): // IBM MQ on Windows writes it in capitals
			granted.exact[classProfile] = append(granted.exact[classProfile], rights...)
		case h.of == Manager:
			granted.exact[""] = rights
		case strings.ContainsAny(profile, "*?"):
			granted.generic = append(granted.generic, genericGrant{parseProfile(profile), rights})
		default:
			granted.exact[profile] = rights
		}
	}
	for _, granted := range grants {
		slices.SortStableFunc(granted.generic, func(a, b genericGrant) int { return a.compare(b.namePattern) })
	}
	return grants
}

// allow looks only at the most specific profile that fits, so a narrow one can take away what a wide one gives.
func (granted *profiles) allow(right Right, name string) bool {
	if granted == nil {
		return false
	}
	if right == Create && slices.Contains(granted.exact[classProfile], Create) {
		return true
	}
	if rights, ok := granted.exact[name]; ok {
		return slices.Contains(rights, right)
	}
	for _, grant := range granted.generic {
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
	return u.Admin || p.grants[grantee{user, false, of}].allow(right, name) ||
		slices.ContainsFunc(u.Groups, func(group string) bool { return p.grants[grantee{group, true, of}].allow(right, name) })
}

// Entity is a user or a group.
type Entity struct {
	Name  string
	Group bool
}

// AllowsEntity is Allows for either.
func (p *Policy) AllowsEntity(e Entity, right Right, of ObjectType, name string) bool {
	if e.Group {
		return p.grants[grantee{e.Name, true, of}].allow(right, name)
	}
	return p.Allows(e.Name, right, of, name)
}

func splitCommas(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}
