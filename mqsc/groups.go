package mqsc

import (
	"maps"
	"slices"
)

// attributeGroup is a word of DISPLAY that asks for several attributes at once.
type attributeGroup struct {
	about   string
	members []Attr
}

// managerGroups are IBM MQ's, with Siding's own attributes where they belong. SYSTEM has those that no other group has.
var managerGroups = withRest(KindQMgr, "SYSTEM", "the settings that are in no other group", map[Attr]attributeGroup{
	"CHINIT": {"the settings for channels", attrs(`CERTLABL CERTVPOL CHAD CHADEV CHADEXIT CHLAUTH CHLEV DEFXMITQ IPADDRV KEYRPWD MONACLS MONCHL PEERTMO
		REVDNS SCHINIT SSLCRLNL SSLCRYP SSLEV SSLFIPS SSLKEYR SSLRKEYC STATACLS STATCHL SUITEB`)},
	"CLUSTER": {"the settings for clusters", attrs(`CHADEXIT CLWLDATA CLWLEXIT CLWLLEN CLWLMODE CLWLMRUC CLWLUSEQ DEFCLXQ MONACLS PSCLUS QMID REDISTDL
		REPOS REPOSNL STATACLS`)},
	"EVENT":  {"the settings for events", attrs("AUTHEVSC AUTHOREV CHADEV CHLEV CMDEV CONFIGEV INHIBTEV LOCALEV LOGGEREV PARKEV PARKINT PERFMEV REMOTEEV SSLEV STRSTPEV")},
	"PUBSUB": {"the settings for publish/subscribe", attrs("PARENT PSCLUS PSMODE PSNPMSG PSNPRES PSRTYCNT PSSYNCPT TREELIFE")},
})

var managerStatusGroups = map[Attr]attributeGroup{
	"LOG": {"the state of the commit log and its disk", attrs("LOGFSSZ LOGFSUSE LOGTYPE")},
}

var subscriptionGroups = map[Attr]attributeGroup{
	"SUMMARY": {"the topic, the queue and the user", attrs("DEST DESTQMGR SUBUSER TOPICOBJ TOPICSTR")},
}

// withRest adds a group of the kind's attributes that the other groups leave out.
func withRest(kind Kind, name Attr, about string, groups map[Attr]attributeGroup) map[Attr]attributeGroup {
	var grouped, rest []Attr
	for _, group := range groups {
		grouped = append(grouped, group.members...)
	}
	for _, row := range schemas[kind].rows {
		if !slices.Contains(grouped, row.name) {
			rest = append(rest, row.name)
		}
	}
	groups[name] = attributeGroup{about, rest}
	return groups
}

// groupOptions returns the words by which a command asks for its groups.
func (f *form) groupOptions() (options []attribute) {
	for _, name := range slices.Sorted(maps.Keys(f.groups)) {
		options = append(options, option(name, bare, no, "Show "+f.groups[name].about))
	}
	return options
}

// groupMembers returns the attributes of the groups that a DISPLAY asks for.
func (c *Command) groupMembers() (members []Attr) {
	for name, group := range c.form.groups {
		if c.Flag(name) {
			members = append(members, group.members...)
		}
	}
	return members
}
