package brokerxml

import (
	"maps"
	"slices"
	"strings"
)

// security is what a file's <security-settings> stand for.
type security struct {
	// given is false if the file has none.
	given  bool
	grants []grant
}

// A securityRule is a <security-setting> whose match has a wildcard.
type securityRule struct {
	*element
	match string
	roles byRole
	// pattern and profile fit every address that the match does, and each of those starts with prefix.
	pattern         pattern
	profile, prefix string
	// unsure means that the pattern may fit addresses that the match does not, and tooWide that the profile may.
	// Such a rule can take rights away, but gives none.
	unsure, tooWide bool
}

// securityRules are all of a file's. For each address, Artemis goes by the most specific alone.
type securityRules struct {
	signs   wildcards
	generic []*securityRule
	// named holds those whose match is one address, or one address::queue.
	named map[string]byRole
}

func (r *reader) security(top *element, signs wildcards, qs *queues) security {
	rules := securityRules{signs: signs, named: map[string]byRole{}}
	elements := top.entries("security-settings", "security-setting")
	for _, e := range elements {
		r.securityRule(e, &rules)
	}
	s := security{given: top.has("security-settings") || len(elements) > 0}
	if len(elements) > 0 {
		s.grants = r.grants(elements[0], rules, qs)
	}
	return s
}

func (r *reader) securityRule(e *element, rules *securityRules) {
	raw, _ := e.rawAttribute("match")
	match, signs := r.expand(raw), rules.signs
	// A property with no value may stand for anything, as a wildcard does.
	known, _, hasProperty := strings.Cut(match, "${")
	prefix := known
	if i := strings.IndexAny(known, signs.anyWords+signs.oneWord); i >= 0 {
		prefix = known[:i]
	}
	address, queue, qualified := strings.Cut(match, "::")
	switch roles := r.permissions(e); {
	case prefix == match && (usableName(match) || qualified && usableName(address) && usableName(queue)):
		if earlier, repeated := rules.named[match]; repeated {
			r.addNotice(e, "an earlier <security-setting> has the match %q, so a role gets only what both give; make one of the two", match)
			roles = roles.meet(earlier)
		}
		rules.named[match] = roles
	case prefix == match || !usableName(prefix+"x"):
		r.addNotice(e, "<security-setting> for %q grants nothing: %s", shorten(match), nameRule)
	default:
		rule := newSecurityRule(match, prefix, signs, hasProperty)
		rule.element, rule.roles = e, roles
		rules.generic = append(rules.generic, rule)
		if !isCommand("DISPLAY AUTHREC PROFILE(" + quote(rule.profile) + ")") {
			r.fail(e, "<security-setting> for %q: expected a shorter match, since a profile has up to 255 characters", shorten(match))
		} else if rule.unsure || rule.tooWide {
			r.addNotice(e, "<security-setting> for %q grants nothing, since no profile is sure to fit the same names, and a role that it leaves out has no rights on %s; "+
				"name the addresses instead, or use SET AUTHREC", shorten(match), rule.profile)
		}
	}
}

// newSecurityRule finds the profile for a match, given its text up to the first wildcard.
func newSecurityRule(match, prefix string, signs wildcards, hasProperty bool) *securityRule {
	words, ok := signs.parse(match)
	rule := &securityRule{match: match, pattern: words, prefix: strings.TrimSuffix(prefix, signs.delimiter), profile: prefix + "**"}
	if !ok || hasProperty || !usableName("x"+strings.NewReplacer("*", "x", "#", "x").Replace(signs.join(words))) {
		rule.pattern, rule.profile, rule.unsure, rule.tooWide = pattern{"#"}, rule.prefix+"**", true, true
		return rule
	}
	// Against its manual, Artemis seems to match nothing to a # that has words after it and none before.
	rule.unsure = len(words) > 1 && words[0] == "#"
	if signs.delimiter == "." {
		rule.profile = strings.ReplaceAll(signs.join(words), "#", "**")
	} else {
		// A profile's * stops only at a dot, so nothing but a final # can be said.
		rule.tooWide = slices.IndexFunc(words, isWildcard) != len(words)-1 || words[len(words)-1] != "#"
	}
	return rule
}

// all returns the permissions that each rule gives.
func (rules securityRules) all() []byRole {
	all := slices.Collect(maps.Values(rules.named))
	for _, rule := range rules.generic {
		all = append(all, rule.roles)
	}
	return all
}

// fitting returns the generic rules that may fit an address.
func (rules securityRules) fitting(address string) []*securityRule {
	words := rules.signs.split(address)
	return slices.DeleteFunc(slices.Clone(rules.generic), func(rule *securityRule) bool {
		return !strings.HasPrefix(address, rule.prefix) || !rule.pattern.overlaps(words)
	})
}

// on returns the permissions that Artemis is sure to give on an address.
func (rules securityRules) on(address string) byRole {
	if roles, ok := rules.named[address]; ok {
		return roles
	}
	fitting := rules.fitting(address)
	var best *securityRule
	for _, rule := range fitting {
		if !rule.unsure && (best == nil || rule.pattern.outranks(best.pattern)) {
			best = rule
		}
	}
	if best == nil {
		return byRole{}
	}
	roles := best.roles
	for _, rule := range fitting {
		if rule.mayOverrule(best) {
			roles = roles.meet(rule.roles)
		}
	}
	return roles
}

// mayOverrule reports whether there may be an address that both rules fit, and for which Artemis goes by this one.
func (rule *securityRule) mayOverrule(other *securityRule) bool {
	return rule != other && (rule.unsure || !other.pattern.outranks(rule.pattern)) &&
		(strings.HasPrefix(rule.prefix, other.prefix) || strings.HasPrefix(other.prefix, rule.prefix)) && rule.pattern.overlaps(other.pattern)
}
