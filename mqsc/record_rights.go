package mqsc

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// rightWords are the rights, in the order that DISPLAY shows them.
var rightWords = strings.Fields("ALTUSR BROWSE CHG CLR CONNECT CRT DLT DSP GET INQ PUT PASSALL PASSID SET SETALL SETID CTRL CTRLX PUB SUB RESUME SYSTEM")

// rightSets gives ALLMQI and ALLADM for each OBJTYPE that has more than the usual.
var rightSets = map[string]struct{ messaging, administrative string }{
	"QUEUE":    {"BROWSE GET INQ PUT PASSALL PASSID SET SETALL SETID", "CLR"},
	"RQMNAME":  {"BROWSE GET INQ PUT PASSALL PASSID SET SETALL SETID", "CLR"},
	"QMGR":     {"ALTUSR CONNECT INQ SET SETALL SETID", "CTRL CTRLX"},
	"TOPIC":    {"ALTUSR PASSALL PASSID SETALL SETID PUB SUB RESUME", "CLR CTRL"},
	"CHANNEL":  {"", "CTRL CTRLX"},
	"LISTENER": {"", "CTRL"},
	"SERVICE":  {"", "CTRL"},
	"PROCESS":  {"INQ SET", ""},
	"NAMELIST": {"INQ", ""},
	"AUTHINFO": {"INQ", ""},
}

// expandRights spells out the sets in a list of rights.
func expandRights(list, objectType string) []string {
	messaging, administrative := rightSets[objectType].messaging, "CHG DLT DSP "+rightSets[objectType].administrative
	return strings.Fields(strings.NewReplacer(",", " ", "PASSALL", "PASSALL", "SETALL", "SETALL",
		"ALLMQI", messaging, "ALLADM", administrative, "ALL", messaging+" "+administrative).Replace(list))
}

// isClassProfile reports whether a profile stands for a whole type of object. IBM MQ on Windows writes it in capitals.
func isClassProfile(profile string) bool { return strings.EqualFold(profile, "@class") }

// grantsNamed returns an empty record for each principal and group of the command.
func (c *Command) grantsNamed() ([]Object, error) {
	objectType, profile := c.Option("OBJTYPE"), c.Option("PROFILE")
	if objectType == "QMGR" && !isClassProfile(profile) {
		profile = "self"
	}
	if profile == "" {
		return nil, fmt.Errorf("OBJTYPE(%s) needs PROFILE", objectType)
	}
	var named []Object
	for _, entityType := range []Attr{"PRINCIPAL", "GROUP"} {
		for _, entity := range editList("REPLACE", nil, splitList(c.Option(entityType), ",")) {
			named = append(named, Object{KindAuthRec, fmt.Sprintf("%s %s %s(%s)", objectType, quote(profile), entityType, quote(entity)),
				map[Attr]string{"PROFILE": profile, "OBJTYPE": objectType, "ENTTYPE": string(entityType), "ENTITY": entity}})
		}
	}
	if named == nil {
		return nil, errors.New("a record of rights needs PRINCIPAL or GROUP")
	}
	return named, nil
}

func (c *Command) editGrants(records Records) (Edit, error) {
	named, err := c.grantsNamed()
	if err != nil {
		return Edit{}, err
	}
	if c.Verb == Set && c.Option("AUTHADD")+c.Option("AUTHRMV") == "" {
		return Edit{}, errors.New("SET AUTHREC needs AUTHADD or AUTHRMV")
	}
	added, removed := expandRights(c.Option("AUTHADD"), c.Option("OBJTYPE")), expandRights(c.Option("AUTHRMV"), c.Option("OBJTYPE"))
	if slices.Contains(splitList(c.Option("AUTHRMV"), ","), "ALL") {
		removed = rightWords
	}
	var edit Edit
	for _, grant := range named {
		old, exists := records.Object(FamilyAuthRec, grant.Name)
		if c.Verb == Delete {
			if exists {
				edit.Remove = append(edit.Remove, old)
			} else if !c.Flag("IGNSTATE") {
				return Edit{}, ErrRecordNotFound
			}
			continue
		}
		granted := splitList(old.Values["AUTHLIST"], ",")
		rights := slices.DeleteFunc(slices.Clone(rightWords), func(right string) bool {
			return !slices.Contains(added, right) && (!slices.Contains(granted, right) || slices.Contains(removed, right))
		})
		grant.Values["AUTHLIST"] = cmp.Or(strings.Join(rights, ","), none)
		edit.Store = append(edit.Store, grant)
	}
	return edit, nil
}
