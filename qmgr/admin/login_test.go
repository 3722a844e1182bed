package admin

import (
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func TestWhoALoginBecomes(t *testing.T) {
	const (
		guest     = "ALTER CHL(APP) CHLTYPE(AMQP) MCAUSER('guest')"
		backstop  = "SET CHLAUTH('*') TYPE(ADDRESSMAP) ADDRESS('*') USERSRC(NOACCESS)"
		authinfo  = "ALTER AUTHINFO(QUICK) AUTHTYPE(IDPWOS) "
		subnet    = "SET CHLAUTH('APP') TYPE(ADDRESSMAP) ADDRESS('192.0.2.*') "
		blockHost = "SET CHLAUTH('*') TYPE(BLOCKADDR) ADDRLIST('198.51.100.7','192.0.2.1-9')"
	)
	f := secured(t, "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('guest') AUTHADD(CONNECT)")
	for _, c := range []struct {
		about, login, want string
		setup              []string
	}{
		{"nobody", ":", "", nil},
		{"a password", "app:pw", "app", nil},
		{"a wrong password", "app:PW", "", nil},
		{"a name alone", "root:", "", nil},
		{"an unknown user", "guest:pw", "", nil},
		{"the owner's name", "(owner):pw", "", nil},
		{"an MCAUSER", ":", "guest", []string{guest}},
		{"an MCAUSER without CONNECT", ":", "", []string{"ALTER CHL(APP) CHLTYPE(AMQP) MCAUSER('other')"}},
		{"a wrong password with an MCAUSER", "app:no", "", []string{guest}},
		{"ADOPTCTX(YES)", "app:pw", "app", []string{guest}},
		{"ADOPTCTX(NO)", "app:pw", "guest", []string{guest, authinfo + "ADOPTCTX(NO)"}},
		{"CHCKCLNT(REQUIRED)", ":", "", []string{guest, authinfo + "CHCKCLNT(REQUIRED)"}},
		{"CHCKCLNT(REQDADM)", ":", "", []string{subnet + "MCAUSER('root')", authinfo + "CHCKCLNT(REQDADM)"}},
		{"CHCKCLNT(NONE) still checks", "root:no", "", []string{authinfo + "CHCKCLNT(NONE)"}},
		{"SSLPEER without a certificate", "app:pw", "", []string{"ALTER CHL(APP) CHLTYPE(AMQP) SSLPEER('CN=*')"}},
		{"a backstop", "root:pw", "", []string{backstop}},
		{"CHLAUTH(DISABLED)", "app:pw", "app", []string{backstop, "ALTER QMGR CHLAUTH(DISABLED)"}},
		{"a more specific channel", "app:pw", "app", []string{backstop, subnet + "USERSRC(CHANNEL)"}},
		{"a narrower address", "app:pw", "", []string{subnet + "USERSRC(CHANNEL)", "SET CHLAUTH('APP') TYPE(ADDRESSMAP) ADDRESS('192.0.2.1-3') USERSRC(NOACCESS)"}},
		{"a mapped address", ":", "guest", []string{subnet + "MCAUSER('guest')"}},
		{"a rule's CHCKCLNT", ":", "", []string{subnet + "MCAUSER('guest') CHCKCLNT(REQUIRED)"}},
		{"USERMAP before ADDRESSMAP", "root:pw", "guest", []string{subnet + "USERSRC(NOACCESS)", "SET CHLAUTH('APP') TYPE(USERMAP) CLNTUSER('root') MCAUSER('guest')"}},
		{"USERMAP needs the password", "root:", "", []string{"SET CHLAUTH('APP') TYPE(USERMAP) CLNTUSER('root') MCAUSER('guest')"}},
		{"BLOCKADDR", "app:pw", "", []string{blockHost, subnet + "USERSRC(CHANNEL)"}},
		{"WARN(YES)", "app:pw", "app", []string{blockHost + " WARN(YES)"}},
		{"BLOCKUSER of admins", "root:pw", "", []string{"SET CHLAUTH('*') TYPE(BLOCKUSER) USERLIST('*MQADMIN')"}},
		{"BLOCKUSER overridden", "root:pw", "root", []string{"SET CHLAUTH('*') TYPE(BLOCKUSER) USERLIST('*MQADMIN')", "SET CHLAUTH('A*') TYPE(BLOCKUSER) USERLIST('nobody')"}},
		{"a host name that blocks", "app:pw", "", []string{"SET CHLAUTH('APP') TYPE(ADDRESSMAP) ADDRESS('*.example.com') USERSRC(NOACCESS)"}},
		{"a host name that maps", ":", "", []string{"SET CHLAUTH('APP') TYPE(ADDRESSMAP) ADDRESS('*.example.com') MCAUSER('guest')"}},
	} {
		f.all(c.setup...)
		user, password, _ := strings.Cut(c.login, ":")
		if got, err := f.login(user, password, "192.0.2.1"); err == nil {
			got.Close()
			if got.User() != c.want {
				t.Errorf("%s: came in as %s, want %q", c.about, got.User(), c.want)
			}
		} else if c.want != "" || reason.Of(err) != reason.NotAuthorized {
			t.Errorf("%s: %v", c.about, err)
		}
		f.all("DEF CHL(APP) CHLTYPE(AMQP) REPLACE", "ALTER QMGR CHLAUTH(ENABLED)", authinfo+"CHCKCLNT(OPTIONAL) ADOPTCTX(YES)")
		for _, rule := range f.manager.Objects("CHLAUTH") {
			if err := f.manager.Delete("CHLAUTH", rule.Name, false); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestAConnectionEndsWhenItCouldNoLongerBeMade(t *testing.T) {
	for about, change := range map[string]func(fixture, client){
		"STOP CONN": func(f fixture, c client) { f.all("STOP CONN(" + c.ID() + ")") },
		"CONNECT":   func(f fixture, _ client) { f.all("SET AUTHREC OBJTYPE(QMGR) GROUP('staff') AUTHRMV(CONNECT)") },
		"CHLAUTH":   func(f fixture, _ client) { f.all("SET CHLAUTH('APP') TYPE(BLOCKUSER) USERLIST('app')") },
		"remove":    func(f fixture, _ client) { f.user(qmgr.UserChange{Action: qmgr.RemoveUser, Name: "app"}) },
		"passwd": func(f fixture, _ client) {
			f.user(qmgr.UserChange{Action: qmgr.SetPassword, Name: "app", Password: "new"})
		},
	} {
		t.Run(about, func(t *testing.T) {
			f := secured(t, "DEF QL(Q)", grant("Q", "QUEUE", "ALL"))
			app, root := f.as("app"), f.as("root")
			change(f, app)
			told := <-app.ended
			if _, err := app.OpenProducer("Q"); err == nil || err.Error() != told.Error() {
				t.Errorf("told %v, but the open gave %v", told, err)
			}
			if err := root.AllowAdmin(); err != nil {
				t.Errorf("another's connection: %v", err)
			}
		})
	}
}

func TestMaxInstBoundsAChannel(t *testing.T) {
	f := secured(t, "ALTER CHL(APP) CHLTYPE(AMQP) MAXINST(2)")
	first := f.as("app")
	f.as("root")
	if _, err := f.login("app", "pw", "192.0.2.9"); reason.Of(err) != reason.ResourceProblem || !strings.Contains(err.Error(), "MAXINST of 2") {
		t.Errorf("third: %v", err)
	}
	first.Close()
	f.as("app")
}

func TestOnlyIDPWOSCanBeChecked(t *testing.T) {
	f := secured(t, "ALTER QMGR CONNAUTH(SYSTEM.DEFAULT.AUTHINFO.IDPWLDAP)")
	if _, err := f.login("root", "pw", "192.0.2.1"); reason.Of(err) != reason.NotAuthorized {
		t.Errorf("login: %v", err)
	}
}

func TestRunCheckShowsTheRuleThatDecides(t *testing.T) {
	f := secured(t, "SET CHLAUTH('A*') TYPE(ADDRESSMAP) ADDRESS('192.0.2.*') USERSRC(NOACCESS)",
		"SET CHLAUTH('APP') TYPE(SSLPEERMAP) SSLPEER('O=Example') MCAUSER('any')",
		"SET CHLAUTH('APP') TYPE(SSLPEERMAP) SSLPEER('CN=till*,O=Example') MCAUSER('till')",
		"SET CHLAUTH('TO.*') TYPE(QMGRMAP) QMNAME('QM*') MCAUSER('peer')")
	const check = "DIS CHLAUTH(APP) MATCH(RUNCHECK) CLNTUSER('app') ADDRESS"
	f.expect(check+"('192.0.2.1')", 0, "CHLAUTH(A*)", "USERSRC(NOACCESS)")
	f.expect(check+"('192.0.2.1') SSLPEER('CN=till7,O=Example')", 0, "MCAUSER(till)")
	f.expect(check+"('192.0.2.1') SSLPEER('CN=desk,O=Example')", 0, "MCAUSER(any)")
	f.expect(check+"('198.51.100.1')", 0, "AMQ9783I: Channel will run using MCAUSER('app').")
	f.expect(check+"('host.example')", int(reason.BadValue), "IP address")
	f.expect("DIS CHLAUTH(TO.QM1) MATCH(RUNCHECK) QMNAME(QM2) ADDRESS('192.0.2.1')", 0, "MCAUSER(peer)")
}
