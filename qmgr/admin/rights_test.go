package admin

import (
	"context"
	"strings"
	"testing"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

const refused = int(reason.NotAuthorized)

// secured has the channel APP, and the users app (in the group staff) and root (an admin), whose password is "pw".
func secured(t *testing.T, commands ...string) fixture {
	f := start(t)
	f.user(qmgr.UserChange{Action: qmgr.AddUser, Name: "app", Password: "pw", Groups: []string{"staff"}})
	f.user(qmgr.UserChange{Action: qmgr.AddUser, Name: "root", Password: "pw", Admin: true})
	f.all("DEF AUTHINFO(QUICK) AUTHTYPE(IDPWOS) CHCKCLNT(OPTIONAL) ADOPTCTX(YES) FAILDLAY(0)", "ALTER QMGR CONNAUTH(QUICK)",
		"DEF CHL(APP) CHLTYPE(AMQP)", "SET AUTHREC OBJTYPE(QMGR) GROUP('staff') AUTHADD(CONNECT)")
	f.all(commands...)
	return f
}

func (f fixture) all(commands ...string) {
	f.Helper()
	for _, command := range commands {
		f.expect(command, 0)
	}
}

func (f fixture) user(change qmgr.UserChange) {
	f.Helper()
	if err := f.manager.ChangeUser(change); err != nil {
		f.Fatal(err)
	}
}

// client is a connection that can run commands, and that learns when it is ended.
type client struct {
	*qmgr.Connection
	admin *Admin
	ended chan error
}

func (c client) Execute(ctx context.Context, text string, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	return c.admin.ExecuteAs(ctx, c.Connection, text, emit)
}

func (f fixture) login(user, password, host string) (client, error) {
	ended := make(chan error, 1)
	login := qmgr.Login{Door: qmgr.DoorAMQP, Channel: "APP", Address: host + ":4000", User: user, Password: password, Application: "till"}
	c, err := f.manager.Connect(f.Context(), login, func(err error) { ended <- err })
	if err == nil {
		f.Cleanup(c.Close)
	}
	return client{c, f.Admin, ended}, err
}

func (f fixture) as(user string) client {
	f.Helper()
	c, err := f.login(user, "pw", "192.0.2.1")
	if err != nil {
		f.Fatal(err)
	}
	return c
}

func grant(profile, of, rights string) string {
	return "SET AUTHREC PROFILE('" + profile + "') OBJTYPE(" + of + ") PRINCIPAL('app') AUTHADD(" + rights + ")"
}

func TestEachCommandNeedsItsRight(t *testing.T) {
	f := secured(t, "DEF QL(Q)", "DEF QL(OLD)", "DEF LISTENER(L) TRPTYPE(TCP)")
	app := f.as("app")
	for _, c := range []struct{ command, grant string }{
		{"DIS QL(Q)", grant("Q", "QUEUE", "DSP")},
		{"DIS QS(Q)", grant("Q", "QUEUE", "ALLADM")},
		{"ALTER QL(Q) MAXDEPTH(7)", grant("Q", "QUEUE", "CHG")},
		{"CLEAR QL(Q)", grant("*", "QUEUE", "CLR")},
		{"DEF QL(NEW)", grant("@class", "QUEUE", "CRT")},
		{"DEF QL(NEWER)", grant("@CLASS", "QUEUE", "CRT")},
		{"DEF QL(OLD) REPLACE", grant("OLD", "QUEUE", "CRT,CHG")},
		{"DELETE QL(OLD)", grant("O*", "QUEUE", "DLT")},
		{"START LISTENER(L)", grant("L", "LISTENER", "CTRL")},
		{"ALTER CHL(APP) CHLTYPE(AMQP) DESCR(X)", grant("APP", "CHANNEL", "CHG")},
		{"DIS CONN(*)", "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('app') AUTHADD(DSP)"},
		{"ALTER QMGR DESCR(X)", "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('app') AUTHADD(CHG)"},
	} {
		if report, outcome := f.reply(app, c.command); outcome.Reason != refused {
			t.Errorf("%s with no grant: %s", c.command, report)
		}
		f.all(c.grant)
		if report, outcome := f.reply(app, c.command); outcome.Reason != 0 {
			t.Errorf("%s after %s: %s", c.command, c.grant, report)
		}
		f.all(strings.Replace(strings.Split(c.grant, " AUTHADD")[0], "SET", "DELETE", 1))
	}
	for _, line := range []string{
		`msg="command ran" user=app command="ALTER QLOCAL(Q) MAXDEPTH(7)" address=192.0.2.1:4000`,
		`msg="command not authorized" user=app command="CLEAR QLOCAL(Q)"`,
	} {
		if !strings.Contains(f.logged.String(), line) {
			t.Errorf("no %s in\n%s", line, f.logged)
		}
	}
}

func TestOnlyAnAdminChangesWhoMayDoWhat(t *testing.T) {
	f := secured(t, grant("**", "CHANNEL", "ALL,CRT"), grant("**", "QUEUE", "ALL,CRT"), grant("**", "AUTHINFO", "ALL,CRT"),
		"SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('app') AUTHADD(ALL)")
	app, root := f.as("app"), f.as("root")
	for _, command := range []string{
		grant("X", "TOPIC", "PUB"), "DIS AUTHREC", "SET CHLAUTH(B) TYPE(ADDRESSMAP) ADDRESS('*') MCAUSER('root')",
		"DEF CHL(B) CHLTYPE(AMQP) MCAUSER('root')", "DEF CHL(C) CHLTYPE(AMQP) LIKE(B)", "ALTER QMGR CHLAUTH(DISABLED)",
		"ALTER AUTHINFO(QUICK) AUTHTYPE(IDPWOS) FAILDLAY(0)", "REFRESH SECURITY TYPE(SSL)",
	} {
		if report, outcome := f.reply(app, command); outcome.Reason != refused {
			t.Errorf("%s as app: %s", command, report)
		}
		if report, outcome := f.reply(root, command); outcome.Reason != 0 {
			t.Errorf("%s as root: %s", command, report)
		}
	}
}

func TestDisplayShowsOnlyWhatTheUserMaySee(t *testing.T) {
	f := secured(t, "DEF QL(APP.IN)", "DEF QL(APP.PAY)", "DEF QL(OTHER)", grant("APP.**", "QUEUE", "DSP"), grant("APP.PAY", "QUEUE", "PUT"))
	app := f.as("app")
	if report, _ := f.reply(app, "DIS QL(*)"); strings.Count(report, "QUEUE(") != 1 || !strings.Contains(report, "APP.IN") {
		t.Error(report)
	}
	exists, _ := f.reply(app, "DIS QL(OTHER)")
	if absent, _ := f.reply(app, "DIS QL(NEVER)"); strings.ReplaceAll(absent, "NEVER", "OTHER") != exists {
		t.Errorf("the refusals differ:\n%s%s", exists, absent)
	}
}

func TestTheLogOfChangesHidesSecrets(t *testing.T) {
	f := start(t)
	f.all("ALTER QMGR KEYRPWD('hunter2')")
	if log := f.logged.String(); strings.Contains(log, "hunter2") || !strings.Contains(log, "KEYRPWD(********)") {
		t.Error(log)
	}
	if err := f.Apply(t.Context(), "setup.mqsc", []byte("ALTER QMGR KEYRPWD('hunter2' X")); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a start-up file's error: %v", err)
	}
}

func TestRightsAreCheckedOnTheNameUsed(t *testing.T) {
	f := secured(t, "DEF QL(Q)", "DEF QL(SECRET)", "DEF QA(ALIAS) TARGET(SECRET)", "DEF QL(SUB) ADDRESS(NEWS) ROUTING(MULTICAST)",
		"DEF ADDRSET('AUTO.#') AUTOCRT(YES)", grant("Q", "QUEUE", "PUT"), grant("ALIAS", "QUEUE", "PUT,GET"), grant("AUTO.MINE", "QUEUE", "GET"),
		grant("**", "TOPIC", "PUB"), grant("SYSTEM.CLUSTER.TRANSMIT.QUEUE", "QUEUE", "PUT"))
	app := f.as("app")
	for name, want := range map[string]reason.Code{
		"Q": 0, "Q@QM1": 0, "ALIAS": 0, "NEWS": 0,
		"SECRET": 2035, "SECRET@QM1": 2035, "Q::SECRET@QM1": 2035, "Q@QM9": 2035, "SUB": 2035, "NEWS::SUB": 2035,
		"ABSENT": 2035, "AUTO.NEW": 2035, "SYSTEM.CLUSTER.TRANSMIT.QUEUE": 2035,
	} {
		p, err := app.OpenProducer(name)
		if err == nil {
			p.Close()
		}
		if reason.Of(err) != want {
			t.Errorf("put to %s: %v, want %d", name, err, want)
		}
	}
	for name, want := range map[string]reason.Code{"ALIAS": 0, "AUTO.MINE": 0, "Q": 2035, "SECRET": 2035, "AUTO.THEIRS::AUTO.MINE": 2035} {
		c, err := app.OpenConsumer(name, qmgr.ConsumerOptions{})
		if err == nil {
			err = c.Close()
		}
		if reason.Of(err) != want {
			t.Errorf("get from %s: %v, want %d", name, err, want)
		}
	}
	f.expect("DIS QL(AUTO.NEW)", int(reason.UnknownObject))
}

func TestRevocationReachesOpenHandles(t *testing.T) {
	f := secured(t, "DEF QL(Q)", "SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) GROUP('readers') AUTHADD(GET,PUT)")
	f.user(qmgr.UserChange{Action: qmgr.JoinGroups, Name: "app", Groups: []string{"readers"}})
	app := f.as("app")
	producer, err := app.OpenProducer("Q")
	if err != nil {
		t.Fatal(err)
	}
	consumer, err := app.OpenConsumer("Q", qmgr.ConsumerOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := consumer.Take(1); len(got) > 0 || err != nil {
		t.Fatal(got, err)
	}
	f.expect("DIS QS(Q) TYPE(HANDLE) WHERE(OUTPUT EQ YES)", 0, "USERID(app)", "INPUT(NO)", "CHANNEL(APP)", "CONNAME(192.0.2.1(4000))")
	f.expect("DIS CONN(*) TYPE(ALL)", 0, "APPLTAG(till)", "TYPE(CONN)", "OBJNAME(Q)", "OPENOPTS(MQOO_INPUT_AS_Q_DEF)")

	f.user(qmgr.UserChange{Action: qmgr.LeaveGroups, Name: "app", Groups: []string{"readers"}})
	<-consumer.Ready()
	if _, err := consumer.Take(1); reason.Of(err) != reason.NotAuthorized {
		t.Errorf("take: %v", err)
	}
	if err := producer.Put(t.Context(), qmgr.Message{}, func(error) {}); reason.Of(err) != reason.NotAuthorized {
		t.Errorf("put: %v", err)
	}
	producer.Close()
	if err := consumer.Close(); err != nil {
		t.Error(err)
	}
	f.expect("DIS QS(Q) TYPE(HANDLE)", int(reason.UnknownObject))
	f.expect("DIS CONN(*) HANDLES", 0, "HANDLES(0)")
}

func TestTheGrantThatARefusalSuggestsHoldsTheClientsNameAsText(t *testing.T) {
	f := secured(t)
	app, err := f.login("app", "pw", "192.0.2.1")
	if err != nil {
		t.Fatal(err)
	}
	const name = "**') GROUP('staff"
	refusal := app.Allow(auth.Put, auth.Queue, name)
	_, advice, _ := strings.Cut(refusal.Error(), "grant it with ")
	if command, err := (mqsc.Statement{Text: advice}).Parse(); err != nil || command.Option("PROFILE") != name || command.Option("GROUP") != "" {
		t.Errorf("the advice is %s (%v)", advice, err)
	}
}
