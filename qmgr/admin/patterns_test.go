package admin

import (
	"strings"
	"testing"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func revocation(pattern string) string {
	return "SET CHLAUTH('*') TYPE(SSLPEERMAP) SSLPEER('" + pattern + "') USERSRC(NOACCESS)"
}

func (f fixture) revokes(serial string) bool {
	report, _ := f.reply(f.Admin, "DIS CHLAUTH(APP) MATCH(RUNCHECK) ADDRESS('192.0.2.1') SSLPEER('CN=x,SERIALNUMBER="+serial+"')")
	return strings.Contains(report, "NOACCESS")
}

func TestEveryUsualSpellingOfASerialNumberMatches(t *testing.T) {
	f := start(t)
	for serial, spellings := range map[string][]string{
		"1A:B1": {"1AB1", "1ab1", "1a:b1", "0x1AB1", "1A B1", "1A-B1", "001AB1", "\u200e1a b1", "serial=1AB1", "6833 (0x1ab1)", "1AB*", "1A:*", "*:B1"},
		"01:AB": {"01AB", "1AB", "1:AB", "01A*"},
		"9A:B1": {"00:9a:b1", "00:9A:*"},
		"10":    {"10"},
		// Java and Go print a number in decimal.
		"01:23:45:67:89:AB": {"1250999896491"},
	} {
		for _, spelling := range spellings {
			f.expect(revocation("SERIALNUMBER="+spelling), 0)
			if !f.revokes(serial) || f.revokes("2A:B2") || f.revokes("0A") {
				t.Errorf("%q does not revoke %s and no other", spelling, serial)
			}
			f.expect("SET CHLAUTH('*') TYPE(SSLPEERMAP) ACTION(REMOVEALL)", 0)
		}
	}
}

func TestAPatternThatCanNeverMatchIsRefused(t *testing.T) {
	f := start(t)
	for _, command := range []string{
		revocation("SERIALNUMBER=1AG1"), revocation("SERIALNUMBER="), revocation("SERIALNUMBER=0x"),
		revocation("SERIALNUMBER=01,SERIALNUMBER=02"), revocation("SERIALNUMER=01"), revocation("1AB1"), revocation("CN="),
		revocation("CN=x") + " SSLCERTI('SERIALNUMBER=01')",
		"SET CHLAUTH('*') TYPE(BLOCKADDR) ADDRLIST('192.0.2.1','192.0.2.256')",
		"SET CHLAUTH('APP') TYPE(ADDRESSMAP) ADDRESS('192.0.2.9-1') USERSRC(CHANNEL)",
		"DEFINE CHANNEL(IN) CHLTYPE(RCVR) SSLPEER('SERIALNUMBER=none')",
	} {
		f.expect(command, int(reason.BadValue), "can never match")
	}
	f.expect("SET CHLAUTH('APP') TYPE(ADDRESSMAP) ADDRESS('*.example.com') USERSRC(CHANNEL)", 0)
}

func TestAStoredPatternThatCanNeverMatchIsReported(t *testing.T) {
	f := start(t)
	f.expect(revocation("SERIALNUMBER=1AB1"), 0)
	rule := f.manager.Objects(mqsc.FamilyChlAuth)[0]
	stored := rule.With(map[mqsc.Attr]string{"SSLPEER": "SERIALNUMBER=1AG1"})
	stored.Name = strings.Replace(rule.Name, "1AB1", "1AG1", 1)
	if err := f.manager.ReplaceRecords([]mqsc.Object{rule}, []mqsc.Object{stored}); err != nil {
		t.Fatal(err)
	}
	reported := func() bool {
		findings, _ := f.manager.Examine(f.Context(), false)
		return len(findings) > 0 && findings[0].Check == "pattern" && strings.Contains(findings[0].Explanation, "1AG1")
	}
	if !reported() || f.revokes("1A:B1") {
		t.Error("it must be reported first, and block nobody")
	}
	f.expect(revocation("SERIALNUMBER=1AG1")+" ACTION(REMOVE)", 0)
	if reported() {
		t.Error("it is still reported")
	}
}
