package qmgr

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"weak"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// access is who may connect and who has. The queue manager's lock guards users and what follows.
type access struct {
	log      *slog.Logger
	verifier *auth.Verifier
	trust    *channel.Trust
	// folder holds the operator's certificates, and clients those for client ports.
	folder   string
	clients  atomic.Pointer[auth.Keyring]
	expiries atomic.Pointer[[]auth.Expiry]

	// users is replaced, never changed, since policies share it.
	users map[string]auth.User
	// policy is nil from a change until it is next needed, so a long script builds it once.
	policy      *auth.Policy
	connections map[*Connection]struct{}
	// instances counts each channel's connections.
	instances map[string]int
	lastID    uint64
	tickets   []weak.Pointer[Ticket]
}

func (m *QueueManager) loadAccess(c Config, trust *channel.Trust) error {
	a := &m.access
	a.log, a.verifier, a.trust, a.folder = c.Log, auth.NewVerifier(), trust, filepath.Join(c.Dir, "tls")
	a.users, a.connections, a.instances = map[string]auth.User{}, map[*Connection]struct{}{}, map[string]int{}
	if err := a.loadCertificates(); err != nil {
		return err
	}
	return userTable.Load(m.store, func(name string, u auth.User) { a.users[name] = u })
}

// loadCertificates changes nothing unless every file is sound.
func (a *access) loadCertificates() error {
	clients, err := auth.LoadKeyring(filepath.Join(a.folder, "server"), filepath.Join(a.folder, "client-ca.crt"))
	if err != nil {
		return err
	}
	if old := a.clients.Load(); old != nil && old.Own != nil && clients.Own == nil {
		return fmt.Errorf("server.crt has gone from %s; to go without it, restart the queue manager", a.folder)
	}
	peers, err := auth.LoadKeyring(filepath.Join(a.folder, "channel"), filepath.Join(a.folder, "channel-ca.crt"))
	if err != nil {
		return err
	}
	if err := a.trust.UseOperator(peers.Own, peers.Authorities); err != nil {
		if peers.Own == nil && peers.Authorities == nil {
			return err
		}
		return fmt.Errorf("cannot use the channel certificates in %s: %w", a.folder, err)
	}
	expiries := slices.Concat(clients.Expiries, peers.Expiries)
	a.clients.Store(&clients)
	a.expiries.Store(&expiries)
	return nil
}

// RefreshCertificates reads the operator's certificates again, and ends the
// connections of those that are no longer trusted. On an error the old ones stay in use.
func (m *QueueManager) RefreshCertificates() error {
	if err := m.access.loadCertificates(); err != nil {
		return reason.Failed.Refuse("REFRESH SECURITY", "the certificates in use stay: %v", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.channels.TrustChanged()
	m.accessChanged()
	return nil
}

// ErrNoCertificate is wrapped by ServerTLS's error when the operator has supplied no certificate.
var ErrNoCertificate = errors.New("TLS needs a certificate")

// ServerTLS returns the settings for a client channel's port, or with "" for HTTP's.
// They follow RefreshCertificates. A client's certificate is asked for, and left to Connect to judge.
func (m *QueueManager) ServerTLS(channelName string) (*tls.Config, error) {
	a := &m.access
	if a.clients.Load().Own == nil {
		return nil, fmt.Errorf("%w: put server.crt and server.key in %s, then run REFRESH SECURITY TYPE(SSL)", ErrNoCertificate, a.folder)
	}
	config := &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return a.clients.Load().Own, nil },
	}
	// net/http adds its protocols to a copy, so one that is made here speaks HTTP/1.1.
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		now := config.Clone()
		if authorities := a.clients.Load().Authorities; authorities != nil {
			now.ClientAuth, now.ClientCAs = tls.RequestClientCert, authorities
		}
		if o, _ := m.Object(mqsc.FamilyChannel, channelName); needsTLS13(o.Text("SSLCIPH")) {
			now.MinVersion = tls.VersionTLS13
		}
		return now, nil
	}
	return config, nil
}

func needsTLS13(cipher string) bool {
	return strings.HasPrefix(cipher, "ANY_TLS13") || strings.HasPrefix(cipher, "TLS_AES_") || strings.HasPrefix(cipher, "TLS_CHACHA20_")
}

// policy returns the policy in force. The caller holds the lock.
func (m *QueueManager) policy() *auth.Policy {
	if m.access.policy == nil {
		m.access.policy = auth.NewPolicy(m.catalog, m.access.users)
	}
	return m.access.policy
}

// accessChanged holds every connection, handle and channel to the new policy. The caller holds the lock.
func (m *QueueManager) accessChanged() {
	m.access.policy = nil
	m.access.reviewTickets()
	for c := range m.access.connections {
		c.review()
	}
	m.channels.AccessChanged()
	m.upkeep.tendSoon()
}

// guard lets channels between queue managers use the same policy as clients.
type guard struct{ m *QueueManager }

func (g guard) Policy() *auth.Policy { return g.m.policy() }

func (g guard) MayPut(user, queue, manager string) *Refusal {
	if manager != "" {
		queue += "@" + manager
	}
	refusal, _ := (&Connection{m: g.m, user: user}).mayPut(queue)
	return refusal
}

// Caller describes a login or a peer, for MatchRules.
type Caller = auth.Caller

// MatchRules returns the CHLAUTH record that would decide on a caller, whose Kind
// is blank if none would, and the user that the caller would have unless it is blocked.
func (m *QueueManager) MatchRules(c Caller) (rule mqsc.Object, user string, blocked bool) {
	verdict, err := read(m, m.policy).Match(c)
	return verdict.Rule, verdict.User, err != nil
}
