package mqsc

import (
	"cmp"
	"slices"
	"strings"
)

// KindEntAuth is the record of DISPLAY ENTAUTH.
const KindEntAuth Kind = "ENTAUTH"

var entityRights = on(KindEntAuth)

var auditKinds = []kindRow{
	{kind: KindEntAuth, nameAttr: "OBJNAME", nameType: objectProfile, help: "What one principal or group may do to one object, by all the records that count"},
}

var auditAttributes = []attribute{
	{"ENTITY", entityRights, entityName, "", always, "The principal or group"},
	{"ENTTYPE", entityRights, choice("PRINCIPAL", "GROUP"), "", always, "Which of the two it is"},
	{"OBJTYPE", entityRights, objectTypes, "", always, "The type of the object"},
	{"AUTHLIST", entityRights, listOf(append([]string{none}, rightWords...)...), none, always, "The rights; a principal's include those of its groups, and an admin has all"},
}

var auditForms = []form{
	{verb: Display, noun: "ENTAUTH", kinds: entityRights, needs: [][]Attr{{"OBJTYPE"}, {"PRINCIPAL", "GROUP"}}, options: []attribute{
		option("PRINCIPAL", entityName, "", "The user"), option("GROUP", entityName, "", "The group"),
		option("OBJNAME", objectProfile, "", "The object, which need not exist; QMGR needs none"), grantType, grantService,
	}, done: say("AMQ8866I", "Display entity authority details."), help: "Show the rights that a user or group has on an object"},
	// IBM MQ has no such command, so the number is Siding's own.
	{verb: "CLEAR", noun: "ROLLBACK", naming: exactOrAll, nameType: memberName,
		done: say("AMQ8977I", "Siding rollback cleared."), help: "Have the doctor forget that another queue manager went back in time, and may have lost messages"},
}

// RightsOn returns, as an AUTHLIST, the rights on a type of object for which has is true. Of an admin's it lists only those that suit the type.
func RightsOn(objectType string, admin bool, has func(right string) bool) string {
	suitable := append(expandRights("ALL", objectType), "CRT")
	held := slices.DeleteFunc(slices.Clone(rightWords), func(right string) bool { return !has(right) || admin && !slices.Contains(suitable, right) })
	return cmp.Or(strings.Join(held, ","), none)
}
