package channel

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func newKeyText(t *testing.T) string {
	file := filepath.Join(t.TempDir(), "key")
	check(t, createKey(file))
	text, err := os.ReadFile(file)
	check(t, err)
	return string(text)
}

// rekey gives a network a key file of its own with that text, and has it read.
func rekey(t *testing.T, n *Network, text string) error {
	n.trust.keyFile = filepath.Join(t.TempDir(), "key")
	check(t, os.WriteFile(n.trust.keyFile, []byte(text), 0o600))
	return n.trust.UseOperator(nil, nil)
}

func TestALinkOutlivesTheKeyThatItWasOpenedUnder(t *testing.T) {
	inMemory(t, func(d *dialTest) {
		old, next := newKeyText(d.t), newKeyText(d.t)
		check(d.t, rekey(d.t, d.sender, old))
		check(d.t, rekey(d.t, d.receiver, old))
		d.listen("192.0.2.1")
		d.connect("192.0.2.1:1414")
		link := d.runsTo("192.0.2.1:1414", time.Second)
		opened := link.Certificates()
		for _, step := range []struct {
			on   *Network
			keys string
		}{{d.sender, old + next}, {d.receiver, old + next}, {d.sender, next}, {d.receiver, next}} {
			check(d.t, rekey(d.t, step.on, step.keys))
			synctest.Wait()
			check(d.t, link.Ping(d.t.Context()))
			check(d.t, d.sender.trust.Verify(link.Certificates()))
			_, err := d.sender.Call(d.t.Context(), Target{Addresses: []string{"192.0.2.1:1414"}})
			check(d.t, err)
		}
		if d.sender.trust.Verify(opened) == nil {
			d.t.Error("a certificate from the old key alone still passes")
		}
	})
}

// Certificates are no secret, so whoever has only the old key could show another's beside its own.
func TestACertificateFromASharedKeyCountsOnlyForItsOwnHolder(t *testing.T) {
	key := filepath.Join(t.TempDir(), "key")
	judge, member, outsider := network(t, key, "A", "A"), network(t, key, "B", "B"), network(t, key+"2", "B", "B")
	var chain []*x509.Certificate
	for _, n := range []*Network{outsider, member} {
		c, err := x509.ParseCertificate(n.trust.inUse.Load().certificate.Certificate[0])
		check(t, err)
		chain = append(chain, c)
	}
	check(t, judge.trust.Verify(chain[1:]))
	if judge.trust.Verify(chain) == nil {
		t.Error("the outsider passed")
	}
}

func TestKeyFilesAreReadAsUsersJoinThem(t *testing.T) {
	n := network(t, filepath.Join(t.TempDir(), "key"), "A", "A")
	a, b := newKeyText(t), newKeyText(t)
	windows := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
	for _, text := range []string{a + b, strings.TrimSpace(a) + b, windows(a) + windows(b), "# old\n" + a + "\n# new\n" + b} {
		if err := rekey(t, n, text); err != nil || len(n.trust.Keys()) != 2 {
			t.Errorf("got %v and the keys %v", err, n.trust.Keys())
		}
	}
	for want, text := range map[string]string{"what follows key 1": a + b[:60], "the limit is 8": strings.Repeat(a, 9)} {
		if err := rekey(t, n, text); err == nil || !strings.Contains(err.Error(), want) || len(n.trust.Keys()) != 2 {
			t.Errorf("got %v and the keys %v, want %q and no change", err, n.trust.Keys(), want)
		}
	}
}

func TestACertificateThatIsOutOfDateIsNamedAtEitherEnd(t *testing.T) {
	authorityKey := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := certificateFor("Authority")
	template.IsCA, template.BasicConstraintsValid = true, true
	authority, err := issue(template, template, authorityKey, authorityKey)
	check(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(authority)
	certify := func(n *Network, from, to int) {
		template := certificateFor(n.self.Name)
		template.NotBefore, template.NotAfter = time.Date(from, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(to, 1, 1, 0, 0, 0, 0, time.UTC)
		leaf, err := issue(template, authority, n.trust.ownKey, authorityKey)
		check(t, err)
		check(t, n.trust.UseOperator(&tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: n.trust.ownKey, Leaf: leaf}, roots))
	}
	key := filepath.Join(t.TempDir(), "key")
	caller, receiver := network(t, key, "A", "A"), network(t, key, "B", "B")
	target := listen(t, receiver)
	for want, c := range map[string]struct {
		spoilt   *Network
		from, to int
	}{
		`the certificate of "B" expired at 2001-01-01T00:00:00Z`:                           {receiver, 2000, 2001},
		`the certificate of "B" is not valid until 2998-01-01T00:00:00Z`:                   {receiver, 2998, 2999},
		`the other end refuses the certificate of "A": it expired at 2001-01-01T00:00:00Z`: {caller, 2000, 2001},
	} {
		certify(caller, 2000, 2999)
		certify(receiver, 2000, 2999)
		certify(c.spoilt, c.from, c.to)
		if _, err := caller.Call(t.Context(), target); !IsDistrust(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "CRYPTO_ERROR") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
