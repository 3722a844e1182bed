package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
)

// A guarded queue manager is the real program, with the AMQP channel APP and HTTP open.
type guarded struct {
	*testing.T
	home, amqpPort, httpPort string
	process                  *daemonProcess
}

// startGuarded serves TLS if it is given a function, which must write the certificates.
func startGuarded(t *testing.T, certify func(folder string)) *guarded {
	g := &guarded{T: t, home: t.TempDir(), amqpPort: reserveTCPPort(t), httpPort: reserveTCPPort(t)}
	g.launch()
	channel := "DEF CHL(APP) CHLTYPE(AMQP) PORT(" + g.amqpPort + ")"
	if certify != nil {
		certify(filepath.Join(g.home, "QM1", "tls"))
		g.check(g.process.terminate())
		g.launch()
		channel += " SSLCIPH(ANY)"
	}
	g.mqsc(channel, "START CHL(APP)", "DEF AUTHINFO(QUICK) AUTHTYPE(IDPWOS) FAILDLAY(0)", "ALTER QMGR CONNAUTH(QUICK)")
	return g
}

func (g *guarded) check(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

func (g *guarded) command(args ...string) *exec.Cmd {
	cmd := exec.Command(sidingBinary(g), args...)
	cmd.Env = append(os.Environ(), "SIDING_HOME="+g.home, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func (g *guarded) launch() {
	process, err := launch("QM1", g.command("run", "QM1", "--http", g.httpPort))
	g.check(err)
	g.process = process
	g.Cleanup(func() { g.check(process.terminate()) })
	g.check(process.awaitServing())
}

func (g *guarded) siding(stdin string, args ...string) string {
	g.Helper()
	cmd := g.command(args...)
	cmd.Stdin = strings.NewReader(stdin + "\n")
	out, err := cmd.CombinedOutput()
	if err != nil {
		g.Fatalf("siding %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (g *guarded) mqsc(commands ...string) string {
	g.Helper()
	return g.siding(strings.Join(commands, "\n"), "mqsc", "QM1")
}

// A visitor is what a client presents.
type visitor struct {
	user, password string
	tls            *tls.Config
}

var errShutOut, errNoRight = errors.New("the login was refused"), errors.New("a right was missing")

func (g *guarded) dial(v visitor) (*amqp.Conn, error) {
	scheme, options := "amqp", &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous(), TLSConfig: v.tls}
	if v.tls != nil {
		scheme, options.SASLType = "amqps", amqp.SASLTypeExternal("")
	}
	if v.user != "" {
		options.SASLType = amqp.SASLTypePlain(v.user, v.password)
	}
	conn, err := amqp.Dial(g.Context(), scheme+"://127.0.0.1:"+g.amqpPort, options)
	if err != nil && (strings.Contains(err.Error(), "auth failed") || strings.Contains(err.Error(), "no supported auth mechanism")) {
		return nil, errShutOut
	}
	return conn, err
}

func amqpVerdict(err error) error {
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Condition == amqp.ErrCondUnauthorizedAccess {
		return errNoRight
	}
	return err
}

// An operation is one thing that a client tries, through one door.
type operation func(g *guarded, v visitor) error

func overAMQP(use func(context.Context, *amqp.Session) error) operation {
	return func(g *guarded, v visitor) error {
		conn, err := g.dial(v)
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }()
		ctx, cancel := context.WithTimeout(g.Context(), patience)
		defer cancel()
		session, err := conn.NewSession(ctx, nil)
		g.check(err)
		return amqpVerdict(use(ctx, session))
	}
}

func sendAMQP(target, to string, options *amqp.SenderOptions) operation {
	return overAMQP(func(ctx context.Context, s *amqp.Session) error {
		sender, err := s.NewSender(ctx, target, options)
		if err != nil {
			return err
		}
		return sender.Send(ctx, &amqp.Message{Value: "hello", Properties: &amqp.MessageProperties{To: &to}}, nil)
	})
}

func receiveAMQP(source string, options *amqp.ReceiverOptions) operation {
	return overAMQP(func(ctx context.Context, s *amqp.Session) error {
		receiver, err := s.NewReceiver(ctx, source, options)
		if err == nil && source == "Q" {
			_, err = receiver.Receive(ctx, nil)
		}
		return err
	})
}

func overHTTP(method, path, contentType, body string) operation {
	return func(g *guarded, v visitor) error {
		scheme, transport := "http", &http.Transport{TLSClientConfig: v.tls, DisableKeepAlives: true}
		if v.tls != nil {
			scheme = "https"
		}
		request, err := http.NewRequestWithContext(g.Context(), method, scheme+"://127.0.0.1:"+g.httpPort+"/ibmmq/rest/v3"+path, strings.NewReader(body))
		g.check(err)
		request.Header.Set("ibm-mq-rest-csrf-token", "1")
		request.Header.Set("Content-Type", contentType)
		if v.user != "" {
			request.SetBasicAuth(v.user, v.password)
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		reply, err := io.ReadAll(response.Body)
		g.check(errors.Join(err, response.Body.Close()))
		text := strings.Join(strings.Fields(string(reply)), "")
		switch status := response.StatusCode; {
		case status == http.StatusUnauthorized:
			return errShutOut
		case status == http.StatusForbidden, strings.Contains(text, `"reasonCode":2035`):
			return errNoRight
		case status > http.StatusCreated, strings.HasSuffix(path, "mqsc") && !strings.Contains(text, `"overallReasonCode":0`):
			return fmt.Errorf("%s: %s", response.Status, reply)
		}
		return nil
	}
}

func messageHTTP(method, resource, body string) operation {
	return overHTTP(method, "/messaging/qmgr/QM1/queue/Q/"+resource, "text/plain", body)
}

func commandHTTP(body string) operation {
	return overHTTP("POST", "/admin/action/qmgr/QM1/mqsc", "application/json", body)
}

func mqscHTTP(command string) operation {
	return commandHTTP(`{"type":"runCommand","parameters":{"command":` + strconv.Quote(command) + `}}`)
}

func TestEachDoorChecksEachOperation(t *testing.T) {
	t.Parallel()
	g := startGuarded(t, nil)
	g.siding("open sesame", "user", "add", "QM1", "app")
	g.mqsc("DEF QL(Q)", "DEF QL(OLD)", "DEF QL(SUB) ADDRESS(NEWS) ROUTING(MULTICAST)", "DEF CHL(IDLE) CHLTYPE(RCVR)")
	g.siding("1\n2\n3\n4\n5", "put", "QM1", "Q")
	const onQ, connect = "PROFILE(Q) OBJTYPE(QUEUE)", "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('app') AUTHADD(CONNECT)"
	app := visitor{user: "app", password: "open sesame"}
	for i, c := range []struct {
		name          string
		try           operation
		object, right string
	}{
		{"AMQP put", sendAMQP("Q", "Q", nil), onQ, "PUT"},
		{"AMQP put by relay", sendAMQP("", "Q", nil), onQ, "PUT"},
		{"AMQP get", receiveAMQP("Q", nil), onQ, "GET"},
		{"AMQP browse", receiveAMQP("Q", &amqp.ReceiverOptions{SourceDistributionMode: amqp.SourceDistributionModeCopy}), onQ, "BROWSE"},
		{"AMQP publish", sendAMQP("NEWS", "NEWS", &amqp.SenderOptions{TargetCapabilities: []string{"topic"}}), "PROFILE(NEWS) OBJTYPE(TOPIC)", "PUB"},
		{"AMQP subscribe", receiveAMQP("NEWS", &amqp.ReceiverOptions{SourceCapabilities: []string{"topic"}}), "PROFILE(NEWS) OBJTYPE(TOPIC)", "SUB"},
		{"AMQP temporary queue", receiveAMQP("", &amqp.ReceiverOptions{DynamicAddress: true}), "PROFILE(SYSTEM.DEFAULT.MODEL.QUEUE) OBJTYPE(QUEUE)", "GET"},
		{"REST put", messageHTTP("POST", "message", "hello"), onQ, "PUT"},
		{"REST get", messageHTTP("DELETE", "message", ""), onQ, "GET"},
		{"REST browse", messageHTTP("GET", "message", ""), onQ, "BROWSE"},
		{"REST list", messageHTTP("GET", "messagelist", ""), onQ, "BROWSE"},
		{"MQSC display", mqscHTTP("DISPLAY QLOCAL(Q)"), onQ, "DSP"},
		{"MQSC display in JSON", commandHTTP(`{"type":"runCommandJSON","command":"display","qualifier":"qlocal","name":"Q"}`), onQ, "DSP"},
		{"MQSC alter", mqscHTTP("ALTER QLOCAL(Q) MAXDEPTH(99)"), onQ, "CHG"},
		{"MQSC define", mqscHTTP("DEFINE QLOCAL(NEW)"), "PROFILE(NEW) OBJTYPE(QUEUE)", "CRT"},
		{"MQSC clear", mqscHTTP("CLEAR QLOCAL(OLD)"), "PROFILE(OLD) OBJTYPE(QUEUE)", "CLR"},
		{"MQSC delete", mqscHTTP("DELETE QLOCAL(OLD) AUTHREC(NO)"), "PROFILE(OLD) OBJTYPE(QUEUE)", "DLT"},
		{"MQSC stop", mqscHTTP("STOP CHANNEL(IDLE)"), "PROFILE(IDLE) OBJTYPE(CHANNEL)", "CTRL"},
		{"MQSC connections", mqscHTTP("DISPLAY CONN(*)"), "OBJTYPE(QMGR)", "DSP"},
	} {
		expect := func(when string, v visitor, want error) {
			if err := c.try(g, v); !errors.Is(err, want) {
				t.Errorf("%s %s: %v, want %v", c.name, when, err, want)
			}
		}
		expect("as nobody", visitor{}, errShutOut)
		expect("with a wrong password", visitor{user: "app", password: "open barley"}, errShutOut)
		if i == 0 {
			expect("without CONNECT", app, errShutOut)
			g.mqsc(connect)
		}
		record := "SET AUTHREC " + c.object + " PRINCIPAL('app') "
		expect("with no grant", app, errNoRight)
		g.mqsc(record + "AUTHADD(" + c.right + ")")
		expect("with the grant", app, nil)
		g.mqsc(record + "AUTHRMV(" + c.right + ")")
		expect("after its revocation", app, errNoRight)
	}
	if log := g.process.log(); strings.Contains(log, "sesame") || strings.Contains(log, "barley") || !strings.Contains(log, "login failed") {
		t.Errorf("the log must show failed logins, and no password:\n%s", log)
	}
}

func TestRevocationEndsOpenLinks(t *testing.T) {
	t.Parallel()
	g := startGuarded(t, nil)
	g.siding("pw", "user", "add", "QM1", "app")
	const record = "SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) PRINCIPAL('app') "
	g.mqsc("DEF QL(Q)", "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('app') AUTHADD(CONNECT)", record+"AUTHADD(PUT,GET)")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	conn, err := g.dial(visitor{user: "app", password: "pw"})
	g.check(err)
	defer func() { _ = conn.Close() }()
	session, err := conn.NewSession(ctx, nil)
	g.check(err)
	sender, err := session.NewSender(ctx, "Q", nil)
	g.check(err)
	receiver, err := session.NewReceiver(ctx, "Q", nil)
	g.check(err)
	g.check(sender.Send(ctx, &amqp.Message{Value: "unsettled"}, nil))
	_, err = receiver.Receive(ctx, nil)
	g.check(err)

	g.mqsc(record + "AUTHRMV(ALL)")
	if err := sender.Send(ctx, &amqp.Message{Value: "late"}, nil); !errors.Is(amqpVerdict(err), errNoRight) {
		t.Errorf("send: %v", err)
	}
	if _, err := receiver.Receive(ctx, nil); !errors.Is(amqpVerdict(err), errNoRight) {
		t.Errorf("receive: %v", err)
	}
	if got := g.siding("", "get", "QM1", "Q", "--count", "1", "--wait", patience.String()); got != "unsettled\n" {
		t.Errorf("the unsettled message came back as %q", got)
	}

	_, id, _ := strings.Cut(g.mqsc("DIS CONN(*) WHERE(CHANNEL EQ APP)"), "   CONN(")
	g.mqsc("STOP CONN(" + id[:16] + ")")
	select {
	case <-conn.Done():
	case <-ctx.Done():
		t.Error("STOP CONN left the connection open")
	}
}

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	keys, folder := t.TempDir(), ""
	issue := func(stem, issuer, name, unit string) {
		if err := issueCertificate(stem, issuer, pkix.Name{CommonName: name, OrganizationalUnit: []string{unit}}, nil); err != nil {
			t.Fatal(err)
		}
	}
	authority := func() string { return filepath.Join(folder, "client-ca") }
	renew := func(tlsFolder string) {
		folder = tlsFolder
		issue(authority(), "", "Authority", "Keys")
		issue(filepath.Join(folder, "server"), authority(), "QM1", "Brokers")
	}
	g := startGuarded(t, renew)
	holder := func(name, unit string) visitor {
		stem := filepath.Join(keys, name)
		issue(stem, authority(), name, unit)
		own, errOwn := tls.LoadX509KeyPair(stem+".crt", stem+".key")
		root, errRoot := os.ReadFile(authority() + ".crt")
		g.check(errors.Join(errOwn, errRoot))
		config := &tls.Config{Certificates: []tls.Certificate{own}, RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
		config.RootCAs.AppendCertsFromPEM(root)
		return visitor{tls: config}
	}
	expect := func(what string, v visitor, byAMQP, byHTTP error) {
		t.Helper()
		if err := sendAMQP("Q", "Q", nil)(g, v); !errors.Is(err, byAMQP) {
			t.Errorf("%s by AMQP: %v, want %v", what, err, byAMQP)
		}
		if err := messageHTTP("POST", "message", "hello")(g, v); !errors.Is(err, byHTTP) {
			t.Errorf("%s by HTTP: %v, want %v", what, err, byHTTP)
		}
	}
	g.siding("pw", "user", "add", "QM1", "till")
	g.mqsc("DEF QL(Q)", "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('till') AUTHADD(CONNECT)", "SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) PRINCIPAL('till') AUTHADD(PUT)")
	till, stranger := holder("till", "Shops"), holder("desk", "Offices")
	password := visitor{"till", "pw", &tls.Config{RootCAs: till.tls.RootCAs, ServerName: "127.0.0.1"}}

	expect("a user's certificate", till, nil, nil)
	expect("no user's certificate", stranger, errShutOut, errShutOut)
	expect("a password under SSLCAUTH(REQUIRED)", password, errShutOut, nil)
	g.mqsc("ALTER CHL(APP) CHLTYPE(AMQP) SSLCAUTH(OPTIONAL)", "SET CHLAUTH(APP) TYPE(SSLPEERMAP) SSLPEER('OU=Offices') MCAUSER('till')")
	expect("a password under SSLCAUTH(OPTIONAL)", password, nil, nil)
	expect("a mapped certificate", stranger, nil, errShutOut)
	g.mqsc("ALTER CHL(APP) CHLTYPE(AMQP) SSLPEER('OU=Shops')")
	expect("a certificate outside SSLPEER", stranger, errShutOut, errShutOut)

	conn, err := g.dial(till)
	g.check(err)
	defer func() { _ = conn.Close() }()
	renew(folder)
	expect("before the refresh", till, nil, nil)
	g.mqsc("REFRESH SECURITY TYPE(SSL)")
	<-conn.Done()
	renewed := holder("till", "Shops")
	expect("a certificate from the new authority", renewed, nil, nil)
	till.tls.RootCAs = renewed.tls.RootCAs
	expect("one from the old", till, errShutOut, errShutOut)
}
