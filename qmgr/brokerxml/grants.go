package brokerxml

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	// systemProfile fits the queue manager's own queues, which no match was written for.
	// PUT on the cluster's transmission queue would stand in for PUT on every remote queue.
	systemProfile = "SYSTEM.**"
	// GET on modelQueue lets a client make a temporary queue.
	modelQueue = "SYSTEM.DEFAULT.MODEL.QUEUE"
	// temporaryAddress is like the names that Artemis gives to temporary queues.
	temporaryAddress = "00000000-0000-0000-0000-000000000000"
)

// queueRights holds what each role gets on each profile. A role that is there with
// no permission gets a record too, which hides what a wider profile grants it.
type queueRights map[string]byRole

func (qr queueRights) set(profile, role string, given permissions) {
	if qr[profile] == nil {
		qr[profile] = byRole{}
	}
	qr[profile][role] = given & messaging
}

// grants turns rules into records. Artemis goes by the one most specific match of an address. Siding goes by each
// group's most specific profile, in an order of its own, and by the name that a client opens. Where those
// could differ, a group gets only what it would get either way.
func (r *reader) grants(first *element, rules securityRules, qs *queues) []grant {
	rights := queueRights{}
	for _, rule := range rules.generic {
		r.grantGeneric(rule, rules, rights)
	}
	hidesConsumers := false
	for _, rule := range rules.generic {
		hidesConsumers = hideWider(rule, rules, rights)&consume != 0 || hidesConsumers
	}
	for name, roles := range r.namedRights(first, rules, qs) {
		hidesConsumers = grantNamed(name, roles, rules, rights)&consume != 0 || hidesConsumers
	}
	for role, given := range rules.on(temporaryAddress) {
		if given&createTemporaryQueue != 0 && given&consume != 0 {
			rights.set(modelQueue, role, consume)
		}
	}
	if hidesConsumers {
		r.addNotice(first, "rights go by the name that a client opens, so a role that may consume under a wide match can open, by its own name, "+
			"an undeclared queue of an address that a narrower match keeps from it; declare such queues, or start their names with their address's")
	}
	return append(r.connectGrants(first, rules), rights.grants()...)
}

// grantGeneric gives a rule's permissions on its profile, less those that an overruling rule could not take away again.
func (r *reader) grantGeneric(rule *securityRule, rules securityRules, rights queueRights) {
	if rule.unsure || rule.tooWide {
		return
	}
	roles := rule.roles
	for _, other := range rules.generic {
		if !other.mayOverrule(rule) || slices.Compare(vagueness(other.profile), vagueness(rule.profile)) < 0 {
			continue
		}
		if rule.roles.exceeds(other.roles) || other.roles.exceeds(rule.roles) {
			r.addNotice(rule.element, "<security-setting> for %q grants only what that for %q does too, and hides the rest, since for a name that fits both Siding would go by the first; "+
				"write matches that do not cross", shorten(rule.match), shorten(other.match))
		}
		roles = roles.meet(other.roles)
	}
	for role, given := range roles {
		if given&messaging != 0 {
			rights.set(rule.profile, role, given)
			if rule.prefix == "" {
				rights.set(systemProfile, role, 0)
			}
		}
	}
}

// vagueness orders generic profiles as a queue manager does: the least vague at the first difference counts.
func vagueness(profile string) []int {
	const literal, end, oneWord, anyWords = 0, 1, 2, 3
	var ranks []int
	for i, c := range profile {
		switch {
		case strings.HasPrefix(profile[i:], "**"):
			ranks = append(ranks, anyWords)
		case c == '*':
			ranks = append(ranks, oneWord)
		default:
			ranks = append(ranks, literal)
		}
	}
	return append(ranks, end)
}

// hideWider gives an empty record to each role that has none on a rule's profile, and gets more
// from a rule that this one may overrule. It returns the permissions that the rule withholds.
func hideWider(rule *securityRule, rules securityRules, rights queueRights) (withheld permissions) {
	for _, wider := range rules.generic {
		if !rule.mayOverrule(wider) {
			continue
		}
		for role, given := range rights[wider.profile] {
			lost := given &^ rule.roles[role]
			if _, has := rights[rule.profile][role]; !has && lost != 0 {
				rights.set(rule.profile, role, 0)
			}
			withheld |= lost
		}
	}
	return withheld
}

// grantNamed gives permissions on one name, and hides those of the generic rules. It returns the ones that it withholds.
func grantNamed(name string, roles byRole, rules securityRules, rights queueRights) (withheld permissions) {
	for _, wider := range rules.fitting(name) {
		for role, given := range rights[wider.profile] {
			if given != 0 {
				rights.set(name, role, 0)
			}
			withheld |= given &^ roles[role]
		}
	}
	for role, given := range roles {
		if given&messaging != 0 {
			rights.set(name, role, given)
		}
	}
	return withheld
}

// namedRights returns the permissions on each name for which the generic profiles are not enough.
func (r *reader) namedRights(first *element, rules securityRules, qs *queues) map[string]byRole {
	named := map[string]byRole{}
	limit := func(name string, roles byRole) {
		if earlier, ok := named[name]; ok {
			roles = roles.meet(earlier)
		}
		named[name] = roles
	}
	for _, rule := range rules.generic {
		// a/# fits a, and the profile a/** does not.
		if rules.signs.delimiter != "." && !rule.tooWide && usableName(rule.prefix) {
			limit(rule.prefix, rules.on(rule.prefix))
		}
	}
	declared := map[string]bool{}
	for _, q := range qs.list {
		declared[q.address+"::"+q.name] = true
		roles, hasOwn := rules.named[q.address+"::"+q.name]
		switch {
		case hasOwn:
		case q.gathers != nil:
			roles = rules.onAll(q.gathers)
			if rules.on(rules.signs.join(q.gathers)).exceeds(roles) {
				r.addNotice(qs.byName[q.name], "queue %q gets the messages of many addresses, so a role has on it only the rights that it has on all of them; "+
					"grant more with SET AUTHREC", q.name)
			}
		default:
			roles = rules.on(cmp.Or(q.standsInFor, q.address))
		}
		if own := rules.on(q.name); !maps.Equal(roles, own) {
			limit(q.name, roles)
			if qs.byAddress[q.name] != nil {
				limit(q.name, own)
			}
		}
		if hasOwn && !q.multicast {
			// A consumer that opens the address may get this queue.
			limit(q.address, rules.on(q.address).keepingSend(roles))
		}
	}
	for match, roles := range rules.named {
		_, queue, qualified := strings.Cut(match, "::")
		switch {
		case !qualified:
			limit(match, roles)
		case declared[match]:
			r.addNotice(first, "the rights for %q are given on %q; a client with none on the address must open the queue by that name", match, queue)
		default:
			limit(queue, roles.meet(rules.on(queue)))
			r.addNotice(first, "the rights for %q are only taken away, since the file does not declare that queue; declare it", match)
		}
	}
	return named
}

// connectGrants lets every role connect, as Artemis lets every user.
func (r *reader) connectGrants(first *element, rules securityRules) []grant {
	roles, cannotCreate := map[string]bool{}, false
	for _, rule := range rules.all() {
		for role, given := range rule {
			roles[role] = true
			cannotCreate = cannotCreate || given&(send|consume) != 0 && given&creating != creating
		}
	}
	if cannotCreate {
		r.addNotice(first, "Siding has no right to create: a role that may consume may also subscribe, and one that may send or consume gets an automatic queue; "+
			"to stop the latter, set <auto-create-queues> and <auto-create-addresses> to false")
	}
	var grants []grant
	names := slices.Sorted(maps.Keys(roles))
	for _, role := range names {
		grants = append(grants, grant{on: managerObject, profile: managerProfile, group: role, rights: "CONNECT"})
	}
	if len(names) > 0 {
		r.addNotice(first, "each role is now a group, but users are not in this file; add each with siding user add QM NAME --group ROLE, for: %s", shorten(strings.Join(names, ", ")))
	}
	return grants
}

func (qr queueRights) grants() (grants []grant) {
	for _, profile := range slices.Sorted(maps.Keys(qr)) {
		for _, role := range slices.Sorted(maps.Keys(qr[profile])) {
			grants = append(grants, grant{on: queueObject, profile: profile, group: role, rights: qr[profile][role].rights()})
		}
	}
	return grants
}

// rights returns the list for AUTHADD. Rights on a QUEUE profile serve for a topic too.
func (p permissions) rights() string {
	return strings.Join(strings.Fields(onlyIf(p&browse != 0, "BROWSE ")+onlyIf(p&consume != 0, "GET ")+onlyIf(p&send != 0, "PUT")), ",")
}
