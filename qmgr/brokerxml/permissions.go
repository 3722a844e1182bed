package brokerxml

import (
	"regexp"
	"slices"
)

// permissions are a set of those that a <security-setting> gives.
type permissions uint8

const (
	send permissions = 1 << iota
	consume
	browse
	createTemporaryQueue
	createDurableQueue
	createAddress

	// messaging are those that a right on a queue stands for.
	messaging = send | consume | browse
	creating  = createTemporaryQueue | createDurableQueue | createAddress
)

// permissionTypes has no permission for the types that need no right here: a client deletes only its own subscriptions and temporary queues.
var permissionTypes = map[string]permissions{
	"send": send, "consume": consume, "browse": browse, "createAddress": createAddress, "createDurableQueue": createDurableQueue,
	"createNonDurableQueue": createTemporaryQueue, "createTempQueue": createTemporaryQueue,
	"deleteAddress": 0, "deleteDurableQueue": 0, "deleteNonDurableQueue": 0, "deleteTempQueue": 0,
}

// groupName is what siding user takes for the name of a group.
var groupName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}$`)

// byRole holds the permissions of each role.
type byRole map[string]permissions

// meet returns what both give.
func (a byRole) meet(b byRole) byRole {
	both := byRole{}
	for role, given := range a {
		both[role] = given & b[role]
	}
	return both
}

// keepingSend returns what both give, and besides that a's permissions to send.
func (a byRole) keepingSend(b byRole) byRole {
	both := a.meet(b)
	for role, given := range a {
		both[role] |= given & send
	}
	return both
}

// exceeds reports whether a lets some role send, consume or browse where b does not.
func (a byRole) exceeds(b byRole) bool {
	for role, given := range a {
		if given&messaging&^b[role] != 0 {
			return true
		}
	}
	return false
}

func (r *reader) permissions(setting *element) byRole {
	roles := byRole{}
	for _, e := range setting.childrenNamed("permission") {
		kind, hasKind := r.attributeField(e, "type")
		list, hasList := r.attributeField(e, "roles")
		given, known := permissionTypes[kind.text]
		switch {
		case !hasKind || !hasList:
			r.addNotice(e, "this <permission> grants nothing; give it a type and roles")
			continue
		case slices.Contains([]string{"manage", "view", "edit"}, kind.text):
			r.addNotice(e, "the permission %s grants nothing: Siding is managed with MQSC; add its operators with siding user add --admin, or grant them rights such as DSP", kind.text)
		case !known:
			r.addNotice(e, "the permission %q grants nothing: Siding does not know it; check its spelling", shorten(kind.text))
		}
		for _, role := range splitList(list.text) {
			if groupName.MatchString(role) {
				roles[role] |= given
			} else {
				r.addNotice(e, "the role %q gets no rights, since a group's name has up to 64 letters, digits and _ . @ -; rename it", shorten(role))
			}
		}
	}
	return roles
}
