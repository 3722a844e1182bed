package mqsc

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Failures of SET and DELETE on records. Any other error of Edit is a bad value.
var (
	ErrRecordExists   = errors.New("to change that rule, add ACTION(REPLACE)")
	ErrRecordNotFound = errors.New("there is no such record; DISPLAY shows those that exist")
)

const none = "NONE"

// Records are the stored objects that a command may change.
type Records interface {
	Object(Family, string) (Object, bool)
	Objects(Family) []Object
}

// Edit is what a command does to the records of one family.
type Edit struct{ Store, Remove []Object }

// EditsRecords reports whether the command is one for Edit.
func (c *Command) EditsRecords() bool { return c.Verb == Set || c.Action() == "DELETE AUTHREC" }

// Edit works out what SET or DELETE AUTHREC does. It changes nothing itself.
func (c *Command) Edit(records Records) (Edit, error) {
	switch c.Noun {
	case "AUTHREC":
		return c.editGrants(records)
	case "POLICY":
		return c.editPolicy(records)
	}
	return c.editRule(records)
}

// Profile returns the name by which DISPLAY shows a CHLAUTH or AUTHREC record. Its
// Name, under which it is stored, also holds all else that tells it from another.
func (o Object) Profile() string { return o.Text(schemas[o.Kind].nameAttr) }

// ruleShapes gives, for each TYPE of CHLAUTH rule, the attributes that say whom it is about. The first is required.
var ruleShapes = map[string][]Attr{
	"BLOCKUSER": {"USERLIST"}, "BLOCKADDR": {"ADDRLIST"}, "ADDRESSMAP": {"ADDRESS"},
	"SSLPEERMAP": {"SSLPEER", "SSLCERTI", "ADDRESS"}, "USERMAP": {"CLNTUSER", "ADDRESS"}, "QMGRMAP": {"QMNAME", "ADDRESS"},
}

func blocksList(ruleType string) bool { return strings.HasPrefix(ruleType, "BLOCK") }

func isChannelProfile(profile string) bool {
	return namePattern.MatchString(strings.ReplaceAll(profile, "*", ""))
}

// newRule returns a rule that holds every attribute of its TYPE and no other.
func newRule(profile string, given map[Attr]string) Object {
	ruleType, source := given["TYPE"], Object{Kind: KindChlAuth, Values: given}
	rule := Object{KindChlAuth, profile + " " + ruleType, map[Attr]string{"CHLAUTH": profile}}
	attrs := append([]Attr{"TYPE", "DESCR", "CUSTOM", "WARN"}, ruleShapes[ruleType]...)
	if !blocksList(ruleType) {
		attrs = append(attrs, "USERSRC", "MCAUSER", "CHCKCLNT")
		for _, attr := range ruleShapes[ruleType] {
			if given[attr] != "" {
				rule.Name += fmt.Sprintf(" %s(%s)", attr, quote(given[attr]))
			}
		}
	}
	for _, attr := range attrs {
		rule.Values[attr] = source.Text(attr)
	}
	return rule
}

func (c *Command) editRule(records Records) (Edit, error) {
	ruleType, action := c.values["TYPE"], c.Option("ACTION")
	if ruleType == "" {
		return Edit{}, fmt.Errorf("a rule needs TYPE: %s", ruleTypes)
	}
	if action == "REMOVEALL" {
		return Edit{Remove: slices.DeleteFunc(records.Objects(FamilyChlAuth), func(o Object) bool {
			return o.Profile() != c.Name || o.Text("TYPE") != ruleType
		})}, nil
	}
	rule, subject := newRule(c.Name, c.values), ruleShapes[ruleType][0]
	for _, attr := range slices.Sorted(maps.Keys(c.values)) {
		if c.values[attr] != rule.Text(attr) {
			return Edit{}, fmt.Errorf("%s does not go with TYPE(%s)", attr, ruleType)
		}
	}
	old, exists := records.Object(FamilyChlAuth, rule.Name)
	switch {
	case ruleType == "BLOCKADDR" && c.Name != "*":
		return Edit{}, errors.New("TYPE(BLOCKADDR) applies before the channel is known, so its profile must be '*'")
	case rule.Text(subject) == "" && (!blocksList(ruleType) || action != "REPLACE"):
		return Edit{}, fmt.Errorf("TYPE(%s) needs %s", ruleType, subject)
	case blocksList(ruleType):
		return c.editBlockList(rule, old, subject)
	case action == "REMOVE" && !exists:
		return Edit{}, ErrRecordNotFound
	case action == "REMOVE":
		return Edit{Remove: []Object{old}}, nil
	case action == "ADD" && exists:
		return Edit{}, ErrRecordExists
	case rule.Text("USERSRC") == "MAP" && rule.Text("MCAUSER") == "":
		return Edit{}, errors.New("USERSRC(MAP), the default, needs MCAUSER; or write USERSRC(CHANNEL) or USERSRC(NOACCESS)")
	}
	return Edit{Store: []Object{rule}}, nil
}

// editBlockList changes the one list that a profile has. To remove what is not on
// it succeeds, since scripts remove IBM MQ's block on *MQADMIN, which Siding lacks.
func (c *Command) editBlockList(rule, old Object, list Attr) (Edit, error) {
	action := c.Option("ACTION")
	items := editList(action, splitList(old.Values[list], ","), splitList(rule.Text(list), ","))
	switch {
	case len(items) == 0 && old.Kind == "":
		return Edit{}, nil
	case len(items) == 0:
		return Edit{Remove: []Object{old}}, nil
	case old.Kind != "" && action != "REPLACE":
		rule = old.With(c.values)
	}
	return Edit{Store: []Object{rule.With(map[Attr]string{list: strings.Join(items, ",")})}}, nil
}

func (c *Command) editPolicy(records Records) (Edit, error) {
	action := c.Option("ACTION")
	old, exists := records.Object(FamilyPolicy, c.Name)
	if !exists && action == "REMOVE" {
		return Edit{}, ErrRecordNotFound
	}
	if !exists || action == "REPLACE" {
		old = Object{Kind: KindPolicy, Name: c.Name}
	}
	policy := old.With(c.values)
	for _, list := range []Attr{"SIGNER", "RECIP"} {
		policy.Values[list] = strings.Join(editList(action, splitList(old.Text(list), repeatMark), splitList(c.values[list], repeatMark)), repeatMark)
	}
	if c.Flag("TOLERATE") {
		policy.Values["ENFORCE"] = no
	}
	return Edit{Store: []Object{policy}}, nil
}

func splitList(list, separator string) []string {
	return slices.DeleteFunc(strings.Split(list, separator), func(item string) bool { return item == "" })
}

// editList applies ADD, REPLACE or REMOVE. The result holds no item twice.
func editList(action string, old, given []string) []string {
	seen := map[string]bool{}
	switch action {
	case "REPLACE":
		old = given
	case "ADD":
		old = append(old, given...)
	default:
		for _, item := range given {
			seen[item] = true
		}
	}
	return slices.DeleteFunc(old, func(item string) bool {
		again := seen[item]
		seen[item] = true
		return again
	})
}

var (
	channelWildcards = strings.NewReplacer(`\*`, ".*")
	profileWildcards = strings.NewReplacer(`\.\*\*`, `(\..*)?`, `\*\*\.`, `(.*\.)?`, `\*\*`, ".*", `\*`, `[^.]*`, `\?`, ".")
)

func fits(profile, name string, wildcards *strings.Replacer) bool {
	matched, _ := regexp.MatchString("^"+wildcards.Replace(regexp.QuoteMeta(profile))+"$", name) // quoted text always compiles
	return matched
}

// WantsRecord reports whether DISPLAY CHLAUTH or AUTHREC asks for a record, going by its name and options.
func (c *Command) WantsRecord(record Object) bool {
	profile, match := record.Profile(), c.Option("MATCH")
	if record.Kind == KindChlAuth {
		return profile == c.Name || match == "GENERIC" && matches(c.Name, profile) || match == "ALL" && fits(profile, c.Name, channelWildcards)
	}
	asked, objectType := c.Option("PROFILE"), c.Option("OBJTYPE")
	entities := splitList(c.Option(Attr(record.Text("ENTTYPE"))), ",")
	return (objectType == "" || objectType == record.Text("OBJTYPE")) &&
		(c.Option("PRINCIPAL")+c.Option("GROUP") == "" || slices.Contains(entities, record.Text("ENTITY"))) &&
		(asked == "" || asked == profile || match != "EXACT" && fits(profile, asked, profileWildcards))
}
