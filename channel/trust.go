package channel

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
)

const alpn = "siding-channel"

var errStranger = errors.New("the two ends do not share a cluster.key; copy that file from one host to the other, and run REFRESH SECURITY TYPE(SSL) there")

// Trust is a queue manager's certificate, and the authority that its peers' must come from.
type Trust struct {
	name    string
	keyFile string
	inUse   atomic.Pointer[credentials]
	// resetKey outlives a restart, so that a peer learns at once that its connection is gone.
	resetKey quic.StatelessResetKey
}

type credentials struct {
	certificate tls.Certificate
	roots       *x509.CertPool
	// operator is false if they come from the cluster key.
	operator bool
}

// LoadTrust issues the named queue manager a certificate from the cluster key in
// keyFile, which it creates if there is none.
func LoadTrust(keyFile, name string) (*Trust, error) {
	authorityKey, err := readKey(keyFile)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createKey(keyFile); err == nil {
			authorityKey, err = readKey(keyFile)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cluster key: %w", err)
	}
	t := &Trust{name: name, keyFile: keyFile}
	mac := hmac.New(sha256.New, authorityKey.Seed())
	mac.Write([]byte("stateless reset " + name))
	copy(t.resetKey[:], mac.Sum(nil))
	if err := t.useKey(authorityKey); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Trust) useKey(authorityKey ed25519.PrivateKey) error {
	// Every holder of the key derives the same authority, so the key is all that hosts share.
	template := certificateFor("Siding cluster")
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	authority, err := issue(template, template, authorityKey, authorityKey)
	if err != nil {
		return err
	}
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return err
	}
	own, err := issue(certificateFor(t.name), authority, key, authorityKey)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AddCert(authority)
	t.inUse.Store(&credentials{certificate: tls.Certificate{Certificate: [][]byte{own.Raw}, PrivateKey: key}, roots: roots})
	return nil
}

// UseOperator replaces the cluster key with an operator's certificate and authorities for new
// connections. Without either it uses the key that is in the key file now. An error changes nothing.
func (t *Trust) UseOperator(own *tls.Certificate, authorities *x509.CertPool) error {
	switch {
	case own == nil && authorities == nil:
		authorityKey, err := readKey(t.keyFile)
		if err != nil {
			return fmt.Errorf("cluster key: %w", err)
		}
		return t.useKey(authorityKey)
	case own == nil || authorities == nil:
		return errors.New("a certificate, its key and the authorities are needed together")
	case own.Leaf.Subject.CommonName != t.name:
		return fmt.Errorf("the certificate's CN is %q, and must be the queue manager's name, %s", own.Leaf.Subject.CommonName, t.name)
	}
	t.inUse.Store(&credentials{certificate: *own, roots: authorities, operator: true})
	return nil
}

// Operator reports whether an operator's authorities are in use.
func (t *Trust) Operator() bool { return t.inUse.Load().operator }

// Verify checks a peer's chain, leaf first, against the authorities now in use.
// Each queue manager both dials and listens, so extended key usage plays no part.
func (t *Trust) Verify(chain []*x509.Certificate) error {
	if len(chain) == 0 {
		return errStranger
	}
	options := x509.VerifyOptions{Roots: t.inUse.Load().roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	switch _, err := chain[0].Verify(options); {
	case err == nil:
		return nil
	case t.Operator():
		return fmt.Errorf("the certificate of %q does not pass channel-ca.crt: %w", chain[0].Subject.CommonName, err)
	}
	return errStranger
}

// Certificates returns the peer's chain, leaf first.
func (l *Link) Certificates() []*x509.Certificate {
	return l.conn.ConnectionState().TLS.PeerCertificates
}

// certificateFor has no useful dates: a certificate lives as long as its process,
// and a wrong clock should not part a cluster.
func certificateFor(name string) *x509.Certificate {
	return &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: name},
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
	}
}

func issue(template, issuer *x509.Certificate, key, issuerKey ed25519.PrivateKey) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey)
	if err != nil {
		return nil, fmt.Errorf("issue a certificate: %w", err)
	}
	return x509.ParseCertificate(der)
}

func readKey(file string) (ed25519.PrivateKey, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s is not an Ed25519 private key in PEM form; copy it again, unchanged, from another member", file)
}

// createKey links a finished file into place, so that of several queue managers
// that start together all read the same whole key.
func createKey(file string) error {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), ".cluster.key-*")
	if err != nil {
		return err
	}
	err = errors.Join(pem.Encode(draft, &pem.Block{Type: "PRIVATE KEY", Bytes: der}), draft.Sync(), draft.Close())
	if err == nil {
		if err = os.Link(draft.Name(), file); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	// If a power cut took the name away, the next start would make another key, which no copy of this one matches.
	return errors.Join(err, os.Remove(draft.Name()), syncFolder(filepath.Dir(file)))
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// config is that of channels, whose hello is then compared with the certificate.
func (t *Trust) config() *tls.Config { return t.TLSConfig(alpn) }

// TLSConfig serves both ends of a protocol. Peers are known by queue manager name, not host
// name, so VerifyConnection stands in for the usual check, and the caller must look at the name.
func (t *Trust) TLSConfig(protocol string) *tls.Config {
	own := func() (*tls.Certificate, error) { return &t.inUse.Load().certificate, nil }
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		NextProtos:             []string{protocol},
		ServerName:             protocol,
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return own() },
		GetClientCertificate:   func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own() },
		ClientAuth:             tls.RequireAnyClientCert,
		InsecureSkipVerify:     true,
		SessionTicketsDisabled: true,
		VerifyConnection:       func(state tls.ConnectionState) error { return t.Verify(state.PeerCertificates) },
	}
}

func checkName(conn *quic.Conn, claimed string) error {
	if name := conn.ConnectionState().TLS.PeerCertificates[0].Subject.CommonName; name != claimed {
		return fmt.Errorf("the peer says that it is %q, but its certificate is for %q", claimed, name)
	}
	return nil
}
