package amqp

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

const password = "correct horse"

// open starts channel APP on a free port, with an admin named app, and returns its address.
func (r *rig) open(values attrs) string {
	r.Helper()
	r.check(r.manager.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "app", Password: password, Admin: true}))
	r.alterChannel(values)
	r.check(r.manager.StartChannel("APP"))
	return strings.NewReplacer("(", ":", ")", "").Replace(r.manager.Channels()[0].Conname)
}

func (r *rig) alterChannel(values attrs) {
	r.Helper()
	all := attrs{"PORT": "0", "SSLCAUTH": "OPTIONAL"}
	maps.Copy(all, values)
	r.check(r.manager.Define(mqsc.Object{Kind: mqsc.KindAMQP, Name: "APP", Values: all}))
}

// certify gives the queue manager a certificate that is also its clients' authority. It
// returns a client's settings, and a certificate for the user app.
func (r *rig) certify() (*tls.Config, tls.Certificate) {
	r.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	r.check(err)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	own, err := x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key)
	r.check(err)
	user, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{Subject: pkix.Name{CommonName: "app"}, NotAfter: authority.NotAfter}, authority, key.Public(), key)
	r.check(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	r.check(err)
	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own})
	r.check(os.MkdirAll(filepath.Join(r.dir, "tls"), 0o700))
	for name, data := range map[string][]byte{
		"server.crt": public, "client-ca.crt": public, "server.key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	} {
		r.check(os.WriteFile(filepath.Join(r.dir, "tls", name), data, 0o600))
	}
	r.check(r.manager.RefreshCertificates())
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "localhost"}
	config.RootCAs.AppendCertsFromPEM(public)
	return config, tls.Certificate{Certificate: [][]byte{user}, PrivateKey: key}
}

func (r *rig) dialPort(address string, secure *tls.Config) net.Conn {
	r.Helper()
	socket, err := net.Dial("tcp", address)
	r.check(err)
	r.Cleanup(func() { _ = socket.Close() })
	if secure != nil {
		return tls.Client(socket, secure)
	}
	return socket
}

func (r *rig) logIn(address string, secure *tls.Config, sasl goamqp.SASLType) (*goamqp.Session, error) {
	r.Helper()
	conn, err := goamqp.NewConn(r.ctx, r.dialPort(address, secure), &goamqp.ConnOptions{SASLType: sasl})
	if err != nil {
		return nil, err
	}
	return conn.NewSession(r.ctx, nil)
}

func TestOnlyAPasswordACertificateOrAnMCAUSERLetsAClientIn(t *testing.T) {
	t.Parallel()
	r := start(t)
	secure, certificate := r.certify()
	certified := secure.Clone()
	certified.Certificates = []tls.Certificate{certificate}
	address := r.open(nil)
	plain := goamqp.SASLTypePlain("app", password)
	for _, c := range []struct {
		name     string
		channel  attrs
		secure   *tls.Config
		sasl     goamqp.SASLType
		admitted bool
	}{
		{"password", nil, nil, plain, true},
		{"wrong password", nil, nil, goamqp.SASLTypePlain("app", "wrong"), false},
		{"anonymous", nil, nil, goamqp.SASLTypeAnonymous(), false},
		{"no SASL", nil, nil, nil, false},
		{"anonymous as MCAUSER", attrs{"MCAUSER": "app"}, nil, goamqp.SASLTypeAnonymous(), true},
		{"no SASL as MCAUSER", attrs{"MCAUSER": "app"}, nil, nil, true},
		{"password over TLS", attrs{"SSLCIPH": "ANY"}, secure, plain, true},
		{"password without the TLS that is due", attrs{"SSLCIPH": "ANY"}, nil, plain, false},
		{"certificate", attrs{"SSLCIPH": "ANY"}, certified, goamqp.SASLTypeExternal(""), true},
		{"EXTERNAL with no certificate", attrs{"SSLCIPH": "ANY"}, secure, goamqp.SASLTypeExternal(""), false},
	} {
		r.alterChannel(c.channel)
		session, err := r.logIn(address, c.secure, c.sasl)
		if err == nil {
			_, err = session.NewSender(r.ctx, "Q", nil)
		}
		if (err == nil) != c.admitted {
			t.Errorf("%s: got %v, want admitted to be %t", c.name, err, c.admitted)
		}
	}
	r.awaitLog("the channel needs TLS")
}

func TestPlainAsksForAPasswordThatDidNotComeAtOnce(t *testing.T) {
	r := start(t)
	w := r.wireOn(r.dialPort(r.open(nil), nil))
	w.write(headerSASL)
	w.wantBytes(headerSASL)
	var last frame
	for _, step := range []struct {
		want   codec.Descriptor
		answer []byte
	}{
		{codec.SASLMechanisms, performative(codec.SASLInit).Symbol(saslPlain).Done()},
		{codec.SASLChallenge, performative(codec.SASLResponse).Binary([]byte("\x00app\x00" + password)).Done()},
		{codec.SASLOutcome, nil},
	} {
		var err error
		if last, err = w.frames.next(frameSASL); err != nil || last.performative != step.want {
			t.Fatalf("got %#x, %v; want %#x", last.performative, err, step.want)
		}
		if step.answer != nil {
			var out writeBuffer
			out.add(frameSASL, 0, step.answer)
			r.check(out.flush(w.socket))
		}
	}
	if code := last.fields.Uint(saslRefused); code != saslOK {
		t.Errorf("the outcome is %d", code)
	}
}

func TestMessagesOfEverySizeCrossTLSUnchanged(t *testing.T) {
	r := start(t)
	secure, _ := r.certify()
	session := r.portSession(r.open(attrs{"SSLCIPH": "ANY", "MCAUSER": "app"}), secure)
	bodies := []string{"short", strings.Repeat("ab", copyBelowBytes), strings.Repeat("cde", maxFrameBytes)}
	r.put("Q", bodies...)
	receiver, err := session.NewReceiver(r.ctx, "Q", &goamqp.ReceiverOptions{Credit: 10})
	r.check(err)
	for _, body := range bodies {
		r.receive(receiver, body, 0)
	}
}

func TestAStalledTLSHandshakeEndsAndOthersCarryOn(t *testing.T) {
	r := start(t, func(l *limits) { l.handshake = time.Second })
	secure, _ := r.certify()
	address := r.open(attrs{"SSLCIPH": "ANY", "MCAUSER": "app"})
	r.dialPort(address, nil)
	r.await("another client get in", func() bool {
		_, err := r.logIn(address, secure, nil)
		return err == nil
	})
	r.awaitLog("did not open the connection within 1s")
}

func TestTheChannelBoundsMessagesAndSilence(t *testing.T) {
	r := start(t)
	address := r.open(attrs{"MCAUSER": "app", "MAXMSGL": "100", "AMQPKA": "1000"})
	w := r.wireOn(r.dialPort(address, nil))
	w.open(performative(codec.Open).String("test"))
	w.producer(0)
	w.send(transferOf(0, false), dataSection(strings.Repeat("x", 100)))
	w.wantDetach(messageSizeExceeded, "MAXMSGL of channel APP is 100")
	w.wantClose(resourceLimit, "sent nothing for 1s")
}

func TestAnOperatorEndsClientsAndWhatTheyHeldReturns(t *testing.T) {
	r := start(t)
	address := r.open(attrs{"MCAUSER": "app"})
	for attempt, end := range []struct {
		act  func() error
		told string
	}{
		{func() error { all := r.manager.Connections(); return r.manager.StopConnection(all[len(all)-1].ID) }, "STOP CONN"},
		{func() error { return r.manager.StopChannel("APP", qmgr.StopOptions{}) }, "channel APP was stopped"},
	} {
		if attempt == 0 {
			r.put("Q", "unsettled")
		}
		session, err := r.logIn(address, nil, nil)
		r.check(err)
		receiver, err := session.NewReceiver(r.ctx, "Q", nil)
		r.check(err)
		r.receive(receiver, "unsettled", uint32(attempt))
		r.check(end.act())
		_, err = receiver.Receive(r.ctx, nil)
		r.wantError(err, connectionForced, end.told)
	}
	if status := r.status("Q"); status.Depth != 1 || status.Unsettled != 0 {
		t.Errorf("after the stop: %+v", status)
	}
}
