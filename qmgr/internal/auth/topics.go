package auth

import "slices"

// AllowsTopic reports whether a user or a group may publish or subscribe to a topic string: by a profile that fits the
// string, or by one that fits a TOPIC at or above it. Those are named in above, and one grant among them suffices.
func (p *Policy) AllowsTopic(e Entity, right Right, text string, above []string) bool {
	allows := func(granted *profiles) bool {
		return slices.ContainsFunc(above, func(object string) bool { return granted.allowThrough(right, object, text) })
	}
	if p.AllowsEntity(e, right, Topic, text) || allows(p.grants[grantee{e.Name, e.Group, Topic}]) {
		return true
	}
	return !e.Group && slices.ContainsFunc(p.users[e.Name].Groups, func(group string) bool { return allows(p.grants[grantee{group, true, Topic}]) })
}

// allowThrough is allow for a TOPIC above a string. It leaves out a generic profile that fits the string
// too, such as **, since a narrower one has then taken the right away and is not to be overruled.
func (granted *profiles) allowThrough(right Right, object, text string) bool {
	if granted == nil {
		return false
	}
	if rights, ok := granted.exact[object]; ok {
		return slices.Contains(rights, right)
	}
	for _, grant := range granted.generic {
		if grant.matches(object) {
			return slices.Contains(grant.rights, right) && !grant.matches(text)
		}
	}
	return false
}
