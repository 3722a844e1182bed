package mqsc

// KindHealthAck says that a finding of the doctor is intended.
const KindHealthAck Kind = "HEALTHACK"

var (
	acknowledgement = on(KindHealthAck)
	findingID       = name(48, source{"DISPLAY HEALTHACK(*)", "HEALTHACK"})
)

var healthKinds = []kindRow{
	{kind: KindHealthAck, family: Family(KindHealthAck), nameAttr: "HEALTHACK", nameType: findingID,
		help: "Says that the doctor's finding with this ID is intended, so that it no longer counts"},
}

var healthAttributes = []attribute{
	{"ID", healthRecord, findingID, "", always, "The name of the HEALTHACK that would acknowledge it"},
	{"DESCR", healthRecord, text(256), "", always, "Why it was acknowledged"},

	{"DESCR", acknowledgement, text(256), "", acts, "Why it is intended"},
	{"ALTDATE", acknowledgement, date, "", shown, "Date of the last change"},
	{"ALTTIME", acknowledgement, clock, "", shown, "Time of the last change"},
}

// IBM MQ has no HEALTHACK, so the numbers are Siding's own.
var healthForms = append(
	lifecycle(form{noun: "HEALTHACK", kinds: acknowledgement}, "the acknowledgement of a finding; only for an admin",
		say("AMQ8473I", "Siding acknowledgement created."), say("AMQ8474I", "Siding acknowledgement changed."), say("AMQ8475I", "Siding acknowledgement deleted.")),
	form{verb: Display, noun: "HEALTHACK", naming: generic, kinds: acknowledgement,
		done: say("AMQ8476I", "Display acknowledgement details."), help: "Show which of the doctor's findings are acknowledged here"},
)
