package qmgr

import (
	"context"
	"crypto/tls"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

type (
	// User is one of the queue manager's own users.
	User = access.User
	// UserChange is a change to one user.
	UserChange = access.UserChange
	// UserAction says what a UserChange does.
	UserAction = access.UserAction
	// Caller describes a login or a peer, for MatchRules.
	Caller = auth.Caller
	// ClientPort is the TCP port of a started AMQP channel.
	ClientPort = access.ClientPort
)

// The actions.
const (
	AddUser     = access.AddUser
	RemoveUser  = access.RemoveUser
	SetPassword = access.SetPassword
	JoinGroups  = access.JoinGroups
	LeaveGroups = access.LeaveGroups
)

// Users lists the users, by name.
func (m *QueueManager) Users() []User { return m.clients.Users() }

// ChangeUser makes a change, which reaches open connections: a new password ends those that gave the old one.
func (m *QueueManager) ChangeUser(c UserChange) error {
	return m.By(Author{Party: access.Party{Door: DoorOwner, User: Owner}}).ChangeUser(c)
}

// ChangeUser is as QueueManager.ChangeUser.
func (e Editor) ChangeUser(c UserChange) error {
	return e.clients.ChangeUser(e.by.Party, c, func(before, after User) {
		e.events.Record(e.by, func() { e.events.UserChanged(before, after, c.Action == SetPassword) })
	})
}

// MatchRules returns the CHLAUTH record that would decide on a caller, whose Kind
// is blank if none would, and the user that the caller would have unless it is blocked.
func (m *QueueManager) MatchRules(c Caller) (rule mqsc.Object, user string, blocked bool) {
	verdict, err := locked(m, m.clients.Policy).Match(c)
	return verdict.Rule, verdict.User, err != nil
}

// RefreshCertificates reads the operator's certificates again, and ends the
// connections of those that are no longer trusted. On an error the old ones stay in use.
func (m *QueueManager) RefreshCertificates() error {
	if err := m.certificates.Reload(); err != nil {
		return reason.Failed.Refuse("REFRESH SECURITY", "the certificates in use stay: %v", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.channels.TrustChanged()
	m.clients.PolicyChanged()
	return nil
}

// ErrNoCertificate is wrapped by ServerTLS's error when the operator has supplied no certificate.
var ErrNoCertificate = access.ErrNoCertificate

// ServerTLS returns the settings for a client channel's port, or with "" for HTTP's.
// They follow RefreshCertificates. A client's certificate is asked for, and left to Connect to verify.
func (m *QueueManager) ServerTLS(channelName string) (*tls.Config, error) {
	return m.ports.ServerTLS(channelName)
}

// ServePorts gives the front door for AMQP channels, before Start. Serve is
// called for each port, and must close it and return once its context has ended.
func (m *QueueManager) ServePorts(serve func(context.Context, ClientPort)) { m.ports.ServeWith(serve) }
