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
	"time"

	"github.com/quic-go/quic-go"
)

const alpn = "siding-channel"

var errStranger = errors.New("the two ends do not share a cluster.key; copy that file from one host to the other and restart")

// Trust is a queue manager's certificate, and the authority that its peers' must come from.
type Trust struct {
	certificate tls.Certificate
	roots       *x509.CertPool
	// resetKey outlives a restart, so that a peer learns at once that its connection is gone.
	resetKey quic.StatelessResetKey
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
	// Every holder of the key derives the same authority, so the key is all that hosts share.
	template := certificateFor("Siding cluster")
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	authority, err := issue(template, template, authorityKey, authorityKey)
	if err != nil {
		return nil, err
	}
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	own, err := issue(certificateFor(name), authority, key, authorityKey)
	if err != nil {
		return nil, err
	}
	t := &Trust{certificate: tls.Certificate{Certificate: [][]byte{own.Raw}, PrivateKey: key}, roots: x509.NewCertPool()}
	t.roots.AddCert(authority)
	mac := hmac.New(sha256.New, authorityKey.Seed())
	mac.Write([]byte("stateless reset " + name))
	copy(t.resetKey[:], mac.Sum(nil))
	return t, nil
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
	return errors.Join(err, os.Remove(draft.Name()))
}

// config serves both ends. Peers are known by queue manager name, not host name,
// so VerifyConnection stands in for the usual check, and the hello is then
// compared with the certificate.
func (t *Trust) config() *tls.Config {
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		NextProtos:             []string{alpn},
		ServerName:             alpn,
		Certificates:           []tls.Certificate{t.certificate},
		ClientAuth:             tls.RequireAnyClientCert,
		InsecureSkipVerify:     true,
		SessionTicketsDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 {
				return errStranger
			}
			if _, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: t.roots}); err != nil {
				return errStranger
			}
			return nil
		},
	}
}

func checkName(conn *quic.Conn, claimed string) error {
	if name := conn.ConnectionState().TLS.PeerCertificates[0].Subject.CommonName; name != claimed {
		return fmt.Errorf("the peer says that it is %q, but its certificate is for %q", claimed, name)
	}
	return nil
}
