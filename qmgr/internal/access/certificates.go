package access

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/siding-mq/siding/qmgr/internal/auth"
)

// ChannelTrust takes the operator's certificates for the channels between queue managers. Either may be nil.
type ChannelTrust interface {
	UseOperator(own *tls.Certificate, authorities *x509.CertPool) error
	SetRevocations(check func(chains [][]*x509.Certificate) error)
}

// Certificates are those that the operator has put in a folder. Its methods need no lock.
type Certificates struct {
	folder string
	trust  ChannelTrust
	// clients has those for the client ports.
	clients  atomic.Pointer[auth.Keyring]
	expiries atomic.Pointer[[]auth.Expiry]
}

// LoadCertificates reads a folder, which need not exist.
func LoadCertificates(folder string, trust ChannelTrust) (*Certificates, error) {
	c := &Certificates{folder: folder, trust: trust}
	return c, c.Reload()
}

// Reload reads the folder again. It changes nothing unless every file is sound.
func (c *Certificates) Reload() error {
	clients, err := auth.LoadKeyring(filepath.Join(c.folder, "server"), filepath.Join(c.folder, "client-ca.crt"))
	if err != nil {
		return err
	}
	if old := c.clients.Load(); old != nil && old.Own != nil && clients.Own == nil {
		return fmt.Errorf("server.crt has gone from %s; to go without it, restart the queue manager", c.folder)
	}
	peers, err := auth.LoadKeyring(filepath.Join(c.folder, "channel"), filepath.Join(c.folder, "channel-ca.crt"))
	if err != nil {
		return err
	}
	if clients.Revocations, err = auth.LoadRevocations(c.folder); err != nil {
		return err
	}
	if err := c.trust.UseOperator(peers.Own, peers.Authorities); err != nil {
		if peers.Own == nil && peers.Authorities == nil {
			return err
		}
		return fmt.Errorf("cannot use the channel certificates in %s: %w", c.folder, err)
	}
	c.trust.SetRevocations(clients.Revocations.Check)
	expiries := slices.Concat(clients.Expiries, peers.Expiries)
	c.clients.Store(&clients)
	c.expiries.Store(&expiries)
	return nil
}

// Expiries says when each certificate in use expires.
func (c *Certificates) Expiries() []auth.Expiry { return *c.expiries.Load() }

// Revocations returns the lists in use, which hold for clients and for channels.
func (c *Certificates) Revocations() auth.Revocations { return c.clients.Load().Revocations }

// ErrNoCertificate is wrapped by ServerTLS's error when the operator has supplied no certificate.
var ErrNoCertificate = errors.New("TLS needs a certificate")

// ServerTLS returns the settings for a client port. Each handshake uses the certificates last loaded, and
// asks cipher for the port's SSLCIPH. A client's certificate is asked for, and left to Connect to verify.
func (c *Certificates) ServerTLS(cipher func() string) (*tls.Config, error) {
	if c.clients.Load().Own == nil {
		return nil, fmt.Errorf("%w: put server.crt and server.key in %s, then run REFRESH SECURITY TYPE(SSL)", ErrNoCertificate, c.folder)
	}
	config := &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.clients.Load().Own, nil },
	}
	// net/http adds its protocols to a copy, so one that is made here speaks HTTP/1.1.
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		now := config.Clone()
		if authorities := c.clients.Load().Authorities; authorities != nil {
			now.ClientAuth, now.ClientCAs = tls.RequestClientCert, authorities
		}
		if needsTLS13(cipher()) {
			now.MinVersion = tls.VersionTLS13
		}
		return now, nil
	}
	return config, nil
}

func needsTLS13(cipher string) bool {
	return strings.HasPrefix(cipher, "ANY_TLS13") || strings.HasPrefix(cipher, "TLS_AES_") || strings.HasPrefix(cipher, "TLS_CHACHA20_")
}
