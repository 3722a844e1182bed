package auth

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// opensslList is from openssl ca -gencrl, which writes version 1. In it CN=Authority,O=Example revokes 1AB1.
const opensslList = `-----BEGIN X509 CRL-----
MIHAMGkwCgYIKoZIzj0EAwIwJjEQMA4GA1UECgwHRXhhbXBsZTESMBAGA1UEAwwJ
QXV0aG9yaXR5Fw0yNjEyMzExMjE5NTJaFw0yNzAxMzAxMjE5NTJaMBUwEwICGrEX
DTI2MDEwMTAwMDAwMFowCgYIKoZIzj0EAwIDRwAwRAIgLdYhiwlCaPBDLuO4kSyB
OGWM0fVR7hTDSe1WFrIq0jACIGE3FLcardZipBVibN+txAxyDMIw093mw5VdbF4G
1RuM
-----END X509 CRL-----
`

var anyKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

// certificate returns one that can issue others. With no issuer it is an authority's.
func certificate(t *testing.T, name string, serial int64, issuer *x509.Certificate) *x509.Certificate {
	template := &x509.Certificate{
		SerialNumber: big.NewInt(serial), Subject: pkix.Name{CommonName: name, Organization: []string{"Example"}},
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = template
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, anyKey.Public(), anyKey)
	parsed, errParse := x509.ParseCertificate(der)
	if err := errors.Join(err, errParse); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func loadList(t *testing.T, name, text string) (Revocations, error) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadRevocations(folder)
}

func TestAListRefusesTheClientsThatItNamesAndThoseBelowThem(t *testing.T) {
	authority, other := certificate(t, "Authority", 1, nil), certificate(t, "Other", 1, nil)
	keyring := Keyring{Authorities: x509.NewCertPool()}
	keyring.Authorities.AddCert(authority)
	keyring.Authorities.AddCert(other)
	revoked := certificate(t, "X", 0x1ab1, authority)
	for name, text := range map[string]string{
		"pem.crl": opensslList, "DER.CRL": string(listsInPEM([]byte(opensslList))[0]),
		"windows.crl": "\uFEFF" + strings.ReplaceAll(opensslList, "\n", "\r\n"), "crl.pem": "other text\n" + opensslList,
	} {
		var err error
		if keyring.Revocations, err = loadList(t, name, text); err != nil {
			t.Fatal(err)
		}
		for _, chain := range [][]*x509.Certificate{{revoked}, {certificate(t, "below", 7, revoked), revoked}} {
			if err := keyring.VerifyClient(chain); !errors.Is(err, Revoked{"X", "1A:B1", name}) {
				t.Errorf("%s: %s got %v", name, chain[0].Subject, err)
			}
		}
		for _, sound := range []*x509.Certificate{certificate(t, "X", 0x1ab2, authority), certificate(t, "X", 0x1ab1, other)} {
			if err := keyring.VerifyClient([]*x509.Certificate{sound}); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestAListThatIsCutIsAnError(t *testing.T) {
	for _, text := range []string{"", opensslList[:100], opensslList + opensslList[:100]} {
		if _, err := loadList(t, "ca.crl", text); err == nil {
			t.Errorf("%q was read", text)
		}
	}
}
