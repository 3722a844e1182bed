package channel

import (
	"crypto"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/quic-go/quic-go"
)

const alpn = "siding-channel"

// Trust is a queue manager's certificate, and the authority that its peers' must come from.
type Trust struct {
	name    string
	keyFile string
	// ownKey is what the cluster keys certify. It stays when they change.
	ownKey crypto.Signer
	inUse  atomic.Pointer[credentials]
	// checkRevoked is as given to SetRevocations, or nil.
	checkRevoked atomic.Pointer[func([][]*x509.Certificate) error]
	// resetKey outlives a restart, so that a peer learns at once that its connection is gone.
	resetKey quic.StatelessResetKey
}

type credentials struct {
	certificate tls.Certificate
	// roots are an operator's authorities. Without them there are cluster keys, and the authority that each stands for.
	roots       *x509.CertPool
	keys        []ed25519.PrivateKey
	authorities []*x509.Certificate
	// replaced is closed once others are in use.
	replaced chan struct{}
}

// LoadTrust issues the named queue manager a certificate from each cluster key in
// keyFile, which it creates if there is none.
func LoadTrust(keyFile, name string) (*Trust, error) {
	keys, err := readKeys(keyFile)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createKey(keyFile); err == nil {
			keys, err = readKeys(keyFile)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cluster key: %w", err)
	}
	t := &Trust{name: name, keyFile: keyFile}
	mac := hmac.New(sha256.New, keys[0].Seed())
	mac.Write([]byte("stateless reset " + name))
	copy(t.resetKey[:], mac.Sum(nil))
	if _, t.ownKey, err = ed25519.GenerateKey(rand.Reader); err == nil {
		err = t.useKeys(keys)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Trust) use(next *credentials) {
	next.replaced = make(chan struct{})
	if old := t.inUse.Swap(next); old != nil {
		close(old.replaced)
	}
}

// UseOperator replaces the cluster key with an operator's certificate and authorities for new
// connections. Without either it uses the keys that are in the key file now. An error changes nothing.
func (t *Trust) UseOperator(own *tls.Certificate, authorities *x509.CertPool) error {
	switch {
	case own == nil && authorities == nil:
		keys, err := readKeys(t.keyFile)
		if err != nil {
			return fmt.Errorf("cluster key: %w", err)
		}
		return t.useKeys(keys)
	case own == nil || authorities == nil:
		return errors.New("a certificate, its key and the authorities are needed together")
	case own.Leaf.Subject.CommonName != t.name:
		return fmt.Errorf("the certificate's CN is %q, and must be the queue manager's name, %s", own.Leaf.Subject.CommonName, t.name)
	}
	t.use(&credentials{certificate: *own, roots: authorities})
	return nil
}

// SetRevocations has Verify show check each way in which a certificate leads to an operator's authority. An error refuses it.
func (t *Trust) SetRevocations(check func(chains [][]*x509.Certificate) error) {
	t.checkRevoked.Store(&check)
}

// Operator reports whether an operator's authorities are in use.
func (t *Trust) Operator() bool { return t.inUse.Load().roots != nil }

// Verify checks a peer's chain, leaf first, against the authorities now in use.
// Each queue manager both dials and listens, so extended key usage plays no part.
func (t *Trust) Verify(chain []*x509.Certificate) error {
	inUse := t.inUse.Load()
	switch {
	case len(chain) > 0 && inUse.roots != nil:
	case inUse.sharesKey(chain):
		return nil
	default:
		return errStranger
	}
	options := x509.VerifyOptions{Roots: inUse.roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	chains, err := chain[0].Verify(options)
	if err != nil {
		return unverified(chain[0], err)
	}
	if check := t.checkRevoked.Load(); check != nil {
		if err := (*check)(chains); err != nil {
			return &distrust{err, alertRevoked}
		}
	}
	return nil
}

// Certificates returns the peer's chain, leaf first, and then any that it has shown since the handshake.
func (l *Link) Certificates() []*x509.Certificate {
	chain := l.conn.ConnectionState().TLS.PeerCertificates
	if since := l.shownSince.Load(); since != nil {
		return slices.Concat(chain, *since)
	}
	return chain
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
