package qmgr

import (
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

const clientMoveTable store.Table[ClientMove] = "client-move"

// ClientMove says whether a drain sends the applications on its AMQP channels to other members.
type ClientMove struct {
	On bool
	// To lists where to, as a CONNAME does. If it is blank, each goes to the next address that it knows.
	To string `json:",omitempty"`
}

// clientMove is the one in force. The queue manager's lock guards it.
type clientMove struct {
	ClientMove
	changed chan struct{}
}

func (m *QueueManager) loadClientMove() error {
	m.clientMove.changed = make(chan struct{})
	return clientMoveTable.Load(m.store, func(_ string, move ClientMove) { m.clientMove.ClientMove = move })
}

// MoveClients changes what the drain in force does with applications. That lasts across restarts, until the drain ends.
func (m *QueueManager) MoveClients(move ClientMove) error {
	return m.change(func() error {
		if move.On && !m.directory.Draining() {
			return reason.BadValue.Refuse("moving the clients was", "%s is not draining", m.identity.Name)
		}
		m.setClientMove(move)
		return nil
	})
}

func (m *QueueManager) setClientMove(move ClientMove) {
	if move == m.clientMove.ClientMove {
		return
	}
	close(m.clientMove.changed)
	m.clientMove = clientMove{move, make(chan struct{})}
	clientMoveTable.Save(m.store, "", move)
}

// ClientMove returns the one in force, and a channel that is closed when it changes.
func (m *QueueManager) ClientMove() (ClientMove, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.clientMove.ClientMove, m.clientMove.changed
}
