package admin

import (
	"strings"
	"testing"
)

func TestEntityRightsAreThoseThatCount(t *testing.T) {
	f := secured(t, grant("APP.**", "QUEUE", "PUT,GET"), grant("APP.AUDIT", "QUEUE", "BROWSE"),
		"SET AUTHREC PROFILE('**') OBJTYPE(QUEUE) GROUP('staff') AUTHADD(DSP)")
	for options, want := range map[string]string{
		"PRINCIPAL('app') OBJTYPE(QUEUE) OBJNAME(APP.IN)":    "AUTHLIST(DSP,GET,PUT)",
		"PRINCIPAL('app') OBJTYPE(QUEUE) OBJNAME(APP.AUDIT)": "AUTHLIST(BROWSE,DSP)",
		"PRINCIPAL('app') OBJTYPE(QMGR) AUTHLIST":            "AUTHLIST(CONNECT)",
		"GROUP('staff') OBJTYPE(QUEUE) OBJNAME(APP.IN) ALL":  "AUTHLIST(DSP)",
		"GROUP('root') OBJTYPE(QUEUE) OBJNAME(APP.IN)":       "AUTHLIST(NONE)",
		"PRINCIPAL('root') OBJTYPE(CHANNEL) OBJNAME(APP)":    "AUTHLIST(CHG,CRT,DLT,DSP,CTRL,CTRLX)",
	} {
		f.expect("DISPLAY ENTAUTH "+options, 0, "AMQ8866I", want)
	}
	f.expect("DISPLAY ENTAUTH PRINCIPAL('app') OBJTYPE(QUEUE)", 4005, "needs OBJNAME")
	f.expect("DISPLAY ENTAUTH OBJTYPE(QMGR)", 3008, "AMQ8405I")
	if _, outcome := f.reply(f.Admin, "DISPLAY ENTAUTH PRINCIPAL(app) OBJTYPE(QMGR)"); !strings.Contains(strings.Join(outcome.Notices, " "), "write 'app'") {
		t.Errorf("a name that was folded draws %q", outcome.Notices)
	}
	if report, outcome := f.reply(f.as("app"), "DISPLAY ENTAUTH PRINCIPAL('root') OBJTYPE(QMGR)"); outcome.Reason != refused {
		t.Errorf("a user who is no admin gets %s", report)
	}
}
