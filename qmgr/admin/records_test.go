package admin

import (
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr"
)

func (f fixture) expectNotice(command, want string) {
	f.Helper()
	report, outcome := f.reply(f.Admin, command)
	if got := strings.Join(outcome.Notices, "\n"); outcome.Reason != 0 || !strings.Contains(got, want) || want == "" && got != "" {
		f.Errorf("%s: notices %q, want %q\n%s", command, got, want, report)
	}
}

func TestRulesAreToldApartByWhomTheyAreAbout(t *testing.T) {
	f := start(t)
	const rule = "SET CHLAUTH('APP.*') TYPE(ADDRESSMAP) "
	f.expect(rule+"ADDRESS('10.*') MCAUSER('a')", 0, "AMQ8877I")
	f.expect(rule+"ADDRESS('11.*') USERSRC(NOACCESS)", 0)
	f.expect(rule+"ADDRESS('10.*') MCAUSER('b')", 3337, "AMQ8883E", "ACTION(REPLACE)")
	f.expect(rule+"ADDRESS('10.*') MCAUSER('b') ACTION(REPLACE)", 0)
	f.expect("DIS CHLAUTH(APP.ONE) MATCH(ALL)", 0, "CHLAUTH(APP.*)", "MCAUSER(b)", "ADDRESS(11.*)")
	f.expect("DIS CHLAUTH(APP.ONE)", 3338, "AMQ8884E")
	f.expect(rule+"ADDRESS('10.*') ACTION(REMOVE)", 0)
	f.expect(rule+"ADDRESS('10.*') ACTION(REMOVE)", 3338)
	f.expect("DIS CHLAUTH(A*) TYPE(ADDRESSMAP)", 0, "USERSRC(NOACCESS)")
	f.expect(rule+"ACTION(REMOVEALL)", 0)
	f.expect("DIS CHLAUTH(A*)", 3338)

	f.expect(rule+"ADDRESS(*)", 4005, "needs MCAUSER")
	f.expect(rule+"USERSRC(CHANNEL)", 4005, "needs ADDRESS")
	f.expect(rule+"ADDRESS(*) USERSRC(CHANNEL) CLNTUSER('a')", 4005, "CLNTUSER does not go with")
	f.expect("SET CHLAUTH(A) TYPE(BLOCKADDR) ADDRLIST('10.*')", 4005, "must be '*'")
	f.expect("SET CHLAUTH(A) USERLIST('a')", 4005, "needs TYPE")
}

func TestAddAndRemoveChangeAListOfBlockedUsers(t *testing.T) {
	f := start(t)
	const rule = "SET CHLAUTH(*) TYPE(BLOCKUSER) "
	f.expect(rule+"USERLIST(*MQADMIN) ACTION(REMOVE)", 0)
	f.expect(rule+"USERLIST('a','b') DESCR('kept')", 0)
	f.expect(rule+"USERLIST('b','c')", 0)
	f.expect(rule+"USERLIST('a') ACTION(REMOVE)", 0)
	f.expect("DIS CHLAUTH(*) MATCH(EXACT)", 0, "USERLIST(b,c)", "DESCR(kept)")
	f.expect(rule+"USERLIST('b','c') ACTION(REMOVE)", 0)
	f.expect("DIS CHLAUTH(*) MATCH(EXACT)", 3338)
}

func TestRightsAreAddedAndRemoved(t *testing.T) {
	f := start(t)
	const record = " AUTHREC PROFILE('APP.**') OBJTYPE(QUEUE) GROUP('apps') "
	f.expect("SET"+record+"AUTHADD(ALLMQI,DSP)", 0, "AMQ8862I")
	f.expect("SET"+record+"AUTHRMV(PASSALL,PASSID,SET,SETID,GET)", 0)
	f.expect("DIS AUTHREC PROFILE(APP.IN.ONE)", 0, "ENTITY(apps)", "ENTTYPE(GROUP)", "AUTHLIST(BROWSE,DSP,INQ,PUT,SETALL)")
	f.expect("DIS AUTHREC PROFILE(APP.IN.ONE) MATCH(EXACT)", 3200)
	f.expect("DIS AUTHREC PRINCIPAL('apps')", 3200)
	f.expect("SET"+record+"AUTHADD(GET) AUTHRMV(ALL)", 0)
	f.expect("DIS"+record, 0, "AUTHLIST(GET)")
	f.expect("DELETE"+record, 0)
	f.expect("DELETE"+record, 3200)
	f.expect("DELETE"+record+"IGNSTATE(YES)", 0)

	f.expect("SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('a','b') AUTHADD(CONNECT)", 0)
	f.expect("DELETE AUTHREC OBJTYPE(QMGR) PRINCIPAL('a','c')", 3200)
	f.expect("DIS AUTHREC OBJTYPE(QMGR)", 0, "PROFILE(self)", "ENTITY(a)", "ENTITY(b)")
	f.expect("SET AUTHREC OBJTYPE(QUEUE) GROUP('a') AUTHADD(GET)", 4005, "needs PROFILE")
	f.expect("SET AUTHREC OBJTYPE(QMGR) AUTHADD(CONNECT)", 4005, "PRINCIPAL or GROUP")
}

func TestWhatIsOnlyKeptSaysSo(t *testing.T) {
	f := start(t)
	f.expectNotice("DEF SERVICE(S) STARTCMD('/bin/true') STARTARG(+QMNAME+) CONTROL(QMGR)", "never runs a program")
	f.expectNotice("START SERVICE(S)", "START SERVICE(S) has no effect")
	f.expect("START SERVICE(NONE)", 2085)
	f.expectNotice("DEF CHL(APP) CHLTYPE(SVRCONN)", "IBM MQ's client protocol")
	f.expectNotice("START CHL(APP)", "has no effect")
	f.expectNotice("DEF TOPIC(SYSTEM.BASE.TOPIC) REPLACE", "")
	f.expectNotice("SET POLICY(Q) SIGNER('CN=a,O=x') SIGNER('CN=b') TOLERATE", "neither signs nor encrypts")
	f.expect("DIS POLICY(Q)", 0, "SIGNER(CN=a,O=x;CN=b)", "NOENFORCE")
}

func TestAClientChannelHasANamespaceOfItsOwn(t *testing.T) {
	f := start(t)
	f.expect("DEF CHL(APP) CHLTYPE(SVRCONN)", 0)
	f.expect("DEF CHL(APP) CHLTYPE(CLNTCONN) CONNAME('h(1)')", 0)
	f.expect("DIS CHL(APP)", 0, "CHLTYPE(SVRCONN)", "CHLTYPE(CLNTCONN)")
	f.expect("DELETE CHL(APP) CHLTABLE(CLNTTBL)", 0)
	f.expect("DIS CHL(APP) TYPE(CLNTCONN)", 2085)
	f.expect("DIS CHL(APP) TYPE(SVRCONN)", 0)
}

func TestAnAlterWithNoTypeIsCheckedAgainstTheChannel(t *testing.T) {
	f := start(t)
	f.expect("DEF CHL(A) CHLTYPE(SDR) CONNAME('h(1)') XMITQ(X)", 0)
	f.expect("ALTER CHL(A) CONNAME('h(99999)')", 4005, "on a SDR, CONNAME must be")
}

func TestRetargetingAnOpenAliasNeedsForce(t *testing.T) {
	f := start(t)
	f.expect("DEF QL(ONE)", 0)
	f.expect("DEF QA(A) TARGQ(ONE)", 0)
	connection, err := f.manager.Connect(t.Context(), qmgr.Login{Door: qmgr.DoorOwner}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	producer, err := connection.OpenProducer("A")
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	f.expect("ALTER QA(A) DESCR('free')", 0)
	f.expect("ALTER QA(A) TARGET(TWO)", 2042, "FORCE")
	f.expect("DEF QA(A) TARGET(TWO) REPLACE", 2042)
	f.expect("ALTER QA(A) TARGET(TWO) FORCE", 0)
}

func TestSecretsAreInNoDisplayOrLog(t *testing.T) {
	f := start(t)
	f.expect("DEF AUTHINFO(L) AUTHTYPE(IDPWLDAP) LDAPPWD('hush')", 0)
	f.expect("DEF CHL(C) CHLTYPE(CLNTCONN) CONNAME(H) PASSWORD('hush')", 0)
	f.expect("ALTER QMGR KEYRPWD('hush') SSLCRYP('hush')", 0)
	for _, command := range []string{"DIS AUTHINFO(L)", "DIS CHL(C)", "DIS QMGR"} {
		if report, _ := f.reply(f.Admin, command); !strings.Contains(report, "(********)") || strings.Contains(report+f.logged.String(), "hush") {
			t.Errorf("%s:\n%s\nlog:\n%s", command, report, f.logged)
		}
	}
}
