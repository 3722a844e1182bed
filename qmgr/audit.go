package qmgr

import (
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

// AuditStatus is what a monitor watches of logins, certificates and lost messages.
type AuditStatus struct {
	// FailedLogins and RollbacksFound count since the start.
	FailedLogins   map[Door]uint64
	RollbacksFound uint64
	// Rollbacks are those that may have lost messages, and have not been cleared.
	Rollbacks    []transmit.Rollback
	Certificates []auth.Expiry
}

// AuditStatus reads only counters.
func (m *QueueManager) AuditStatus() AuditStatus {
	s := AuditStatus{FailedLogins: m.clients.FailedLogins(), Certificates: m.certificates.Expiries()}
	m.mu.Lock()
	defer m.mu.Unlock()
	s.Rollbacks, s.RollbacksFound = m.lanes.Rollbacks()
	return s
}

// ClearRollback has the doctor forget that a queue manager, or with "*" any, may have lost messages that this one sent.
func (m *QueueManager) ClearRollback(peer string) error {
	return m.change(func() error {
		if !m.lanes.ClearRollback(peer) && peer != "*" {
			return reason.UnknownObject.Refuse("CLEAR ROLLBACK", "%s has found no rollback of %s; siding doctor says which queue manager has", m.Name(), peer)
		}
		return nil
	})
}

// Rights returns, as an AUTHLIST, what a user or group may do to an object. The queue manager has no name.
func (m *QueueManager) Rights(e auth.Entity, of ObjectType, name string) string {
	policy := locked(m, m.clients.Policy)
	admin := !e.Group && policy.User(e.Name).Admin
	text, above := m.placeOfTopic(of, name)
	return mqsc.RightsOn(string(of), admin, func(word string) bool {
		right := Right(word)
		inherited := (right == auth.Publish || right == auth.Subscribe) && policy.AllowsTopic(e, right, text, above)
		return inherited || policy.AllowsEntity(e, right, of, name)
	})
}

// placeOfTopic returns the string of a TOPIC, or takes the name for one, and names the TOPICs at and above it.
func (m *QueueManager) placeOfTopic(of ObjectType, name string) (text string, above []string) {
	if of != auth.Topic {
		return name, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	text, isObject := m.catalog.Topics.String(name)
	if !isObject {
		text = name
	}
	return text, m.catalog.Topics.NamesAbove(text)
}
