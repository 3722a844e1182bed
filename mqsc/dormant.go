package mqsc

import "slices"

// The first release stored some settings without acting on them. To act on them after an upgrade could
// drop or refuse messages, so such an object is marked INERT(YES). DEFINE and ALTER clear the mark.

const inertMark Attr = "INERT"

// awakened are those settings, besides all of a TOPIC or SUB.
var awakened = attrs("CAPEXPRY STREAMQ TARGTYPE AUTHOREV CHLEV CMDEV CONFIGEV PERFMEV")

var dormantAttributes = []attribute{
	{inertMark, with(queues, KindQMgr, KindTopic, KindSub), rare(yesNo), no, shown,
		"YES if an earlier release stored settings that did nothing then; they act once the object is defined or altered again"},
}

// Dormant reports whether an attribute does nothing, because an earlier release stored it so.
func (o Object) Dormant(attr Attr) bool {
	return o.Values[inertMark] == yes && (o.Kind == KindTopic || o.Kind == KindSub || slices.Contains(awakened, attr))
}

// MarkDormant returns the object as it is to be kept if the first release stored it.
func (o Object) MarkDormant() Object { return o.With(map[Attr]string{inertMark: yes}) }

// DormantSettings spells the settings that are dormant and not at their defaults.
func (o Object) DormantSettings() (settings []string) {
	if o.Values[inertMark] != yes {
		return nil
	}
	for _, row := range schemas[o.Kind].rows {
		if value := o.Text(row.name); row.use == acts && value != row.initial && o.Dormant(row.name) {
			settings = append(settings, row.spell(value, Quoted))
		}
	}
	return settings
}
