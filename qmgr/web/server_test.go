package web

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// certify gives the queue manager a certificate, and has the client trust it.
func (f *fixture) certify() *tls.Config {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	f.check(os.MkdirAll(filepath.Join(f.dir, "tls"), 0o700))
	for name, block := range map[string]*pem.Block{
		"server.crt": {Type: "CERTIFICATE", Bytes: certificate},
		"server.key": {Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))},
	} {
		f.check(os.WriteFile(filepath.Join(f.dir, "tls", name), pem.EncodeToMemory(block), 0o600))
	}
	f.check(f.manager.RefreshCertificates())
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	config.RootCAs.AddCert(must(x509.ParseCertificate(certificate)))
	f.client.Transport = &http.Transport{TLSClientConfig: config}
	return config
}

func TestBeyondLoopbackNeedsTLS(t *testing.T) {
	// The refusal comes before any port is opened.
	_, err := open(t).listen(Config{Address: netip.MustParseAddrPort("0.0.0.0:9443")})
	equal(t, errors.Is(err, ErrNeedsTLS), true)
}

func TestCertificateTurnsTLSOn(t *testing.T) {
	f := open(t)
	config := f.certify()
	f.serve(standardLimits)
	contains(t, f.server.URL(), "https://")
	equal(t, f.expect(204, "POST", v3+"/login", `{"username":"root","password":"`+password+`"}`).Cookies()[0].Secure, true)

	conn := tls.Client(f.dial(), config)
	f.check(f.request("DELETE", queueURL+"?wait=300000", "").Write(conn))
	f.awaitQueue(0, 1)
	f.check(conn.Close())
	f.putData([]byte("kept"))
	f.awaitQueue(1, 0)
	equal(t, f.expect(200, "DELETE", queueURL, "").body, "kept")

	waived := must(f.listen(Config{Address: loopback, Plaintext: true}))
	defer waived.Close()
	contains(t, waived.URL(), "http://")
}

func TestPortInUse(t *testing.T) {
	f := start(t)
	_, err := f.listen(Config{Address: netip.MustParseAddrPort(f.server.listener.Addr().String())})
	contains(t, fmt.Sprint(err), "is in use")
}

func TestSurplusConnectionsAreRefused(t *testing.T) {
	few := standardLimits
	few.connections, few.refusing, few.header = 2, 1, time.Minute
	f := open(t).serve(few)
	connected := func(n int64) {
		f.until(fmt.Sprint(n, " are connected"), func() bool { return f.server.connections.Load() == n })
	}
	idle := []net.Conn{f.dial(), f.dial()}
	connected(2)
	contains(t, f.expect(503, "GET", queueURL, "").body, "limit of 2 connections")
	connected(2)
	idle = append(idle, f.dial())
	connected(3)
	equal(t, len(must(io.ReadAll(f.dial()))), 0)
	for _, conn := range idle {
		f.check(conn.Close())
	}
	connected(0)
	f.expect(204, "GET", queueURL, "")
}

// startPut sends the headers of a put and the start of its body, and returns the status line.
func (f *fixture) startPut(framing, body string) string {
	conn := f.dial()
	var headers strings.Builder
	f.check(f.request("POST", queueURL, "").Header.Write(&headers))
	must(fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: test\r\n%s\r\n%s\r\n%s", queueURL, framing, &headers, body))
	return must(bufio.NewReader(conn).ReadString('\n'))
}

func TestStallsMeetALimit(t *testing.T) {
	quick := standardLimits
	quick.header, quick.stall = 500*time.Millisecond, 500*time.Millisecond
	f := open(t).serve(quick)
	silent := f.dial()
	contains(t, f.startPut("Content-Length: 10", "half"), "408")
	equal(t, len(must(io.ReadAll(silent))), 0)
	// A wait is no stall, with or without a body.
	f.expect(204, "DELETE", queueURL+"?wait=700", "")
	f.expect(204, "DELETE", queueURL+"?wait=700", "{}")
}

func TestSizesMeetALimit(t *testing.T) {
	small := standardLimits
	small.bodyBytes = 10 << 10
	f := open(t).serve(small)
	contains(t, f.startPut("Content-Length: 999999999999", ""), "413")
	contains(t, f.startPut("X: "+strings.Repeat("x", 2*maxHeaderBytes), ""), "431")
	contains(t, f.startPut("Transfer-Encoding: chunked", "2\r\nok\r\nnonsense\r\n"), "400")
	equal(t, f.expect(503, "DELETE", queueURL, strings.Repeat("x", 11<<10)).problem().ReasonCode, 2102)
	f.until("no body is in memory", func() bool { return f.server.bodyBytes.Load() == 0 })
	f.mqsc("ALTER QMGR MAXMSGL(32768)")
	contains(t, f.startPut("Transfer-Encoding: chunked", "8001\r\n"+strings.Repeat("x", 32769)+"\r\n0\r\n\r\n"), "413")
	f.expect(413, "POST", v3+"/login", strings.Repeat(" ", maxLoginBytes+1))
	f.awaitQueue(0, 0)
}
