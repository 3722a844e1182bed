package auth

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Keyring is an operator's certificate, and the authorities for the other end's. Either may be nil.
type Keyring struct {
	Own         *tls.Certificate
	Authorities *x509.CertPool
	Expiries    []Expiry
	Revocations Revocations
}

// LoadKeyring reads the PEM files STEM.crt and STEM.key, and a file of authorities. Any may be absent.
func LoadKeyring(stem, authoritiesFile string) (k Keyring, err error) {
	if !absent(stem+".crt") || !absent(stem+".key") {
		own, err := tls.LoadX509KeyPair(stem+".crt", stem+".key")
		if err != nil {
			return k, fmt.Errorf("cannot use %s.crt with %[1]s.key: %w", stem, err)
		}
		k.Own = &own
		for _, der := range own.Certificate {
			k.noteExpiry(stem+".crt", der, false)
		}
	}
	if absent(authoritiesFile) {
		return k, nil
	}
	text, err := os.ReadFile(authoritiesFile)
	if err != nil {
		return k, err
	}
	k.Authorities = x509.NewCertPool()
	if !k.Authorities.AppendCertsFromPEM(text) {
		return k, fmt.Errorf("%s holds no certificate in PEM form", authoritiesFile)
	}
	k.noteAuthorities(authoritiesFile, text)
	return k, nil
}

// absent reports whether there is no such file. A dangling link is not absent: it is a mistake, and must not turn TLS off.
func absent(file string) bool {
	_, err := os.Lstat(file)
	return errors.Is(err, fs.ErrNotExist)
}

// VerifyClient checks the chain that a client presented, leaf first.
func (k Keyring) VerifyClient(chain []*x509.Certificate) error {
	if k.Authorities == nil {
		return errors.New("it gave a certificate, but there is no client-ca.crt to check it with")
	}
	options := x509.VerifyOptions{Roots: k.Authorities, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	chains, err := chain[0].Verify(options)
	if err != nil {
		return fmt.Errorf("its certificate, for %q, is not trusted: %w", chain[0].Subject.CommonName, err)
	}
	return k.Revocations.Check(chains)
}
